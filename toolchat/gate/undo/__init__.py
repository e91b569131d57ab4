"""Keeps files as they were before a call, and takes a turn's changes back."""
