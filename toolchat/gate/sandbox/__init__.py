"""Confines shell commands with bubblewrap."""
