"""Runs many cases many times on several models, for `tools check`."""
