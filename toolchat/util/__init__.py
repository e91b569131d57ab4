"""Plumbing that knows nothing of tools or models."""
