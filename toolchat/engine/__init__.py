"""Front ends drive a `Workspace` and its `Conversation`s.

A message goes from `conversation` to a `turn`. The turn gets each reply from the `requester`, which
makes an `exchange` for each request, and hands the reply's calls to the gate through `dispatch`.
"""
