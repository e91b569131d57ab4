"""Writes what a tool returns as JSON. A library's types are known by name, so none is imported."""
