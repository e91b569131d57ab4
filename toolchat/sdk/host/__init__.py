"""The process that plugins run in. Only `__main__` and what it imports run there."""
