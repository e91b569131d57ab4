"""Plugins, seen from toolchat. What runs in their own processes is in `sdk.host`."""
