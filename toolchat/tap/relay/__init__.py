"""The HTTP server that a tapped program talks to. It knows no API beyond its path and its errors.

It is a process of its own, which starts in `worker`: a thread would wait for the interpreter's
lock at each read and write while the engine parses or the UI paints. Only `relay`, `flows` and
`decoding` run beside the engine, and the two sides share `messages` and `channel`.
"""
