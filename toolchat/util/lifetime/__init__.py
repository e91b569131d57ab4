"""However toolchat ends, its children end and the terminal comes back.

`signals` turns a signal into an orderly exit. For a kill or a crash there are two helpers, which
need nothing of toolchat's process: a `watcher` beside a child, or a `keeper` around it.
"""
