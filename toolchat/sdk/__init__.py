"""All that a plugin's interpreter needs: the plugin API, the host and its protocol.

This package imports nothing else of toolchat, and no compiled library but pydantic.
"""
