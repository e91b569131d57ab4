"""What front ends drive: a `Workspace`, which has the tools, policy and store, and its
`Conversation`s, each of which has one model and one session.
"""
