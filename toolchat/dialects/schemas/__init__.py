"""Reads JSON schemas, and rewrites them for the servers that need it."""
