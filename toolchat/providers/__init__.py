"""Reaches a model: keys, transports, prices and the embedded server."""
