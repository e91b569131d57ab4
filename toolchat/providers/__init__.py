"""Reaching a model: keys, HTTP, prices and the embedded server."""
