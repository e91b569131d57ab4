"""Runs a saved session's calls again on today's tools, and finds what differs."""
