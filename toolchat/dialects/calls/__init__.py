"""Reads a call's arguments, and mends them by its tool's schema."""
