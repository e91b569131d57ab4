"""Turns text into styled rows for the Line API, so that only what is on the screen is laid out.

Text from a user, model or tool is never read as markup here, and its controls are made visible.
"""
