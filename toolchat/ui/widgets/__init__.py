"""Widgets that know nothing of the engine. Each owns its keys, and reports by messages."""
