"""Asks a recorded request again, as it was and changed, and counts what the model does."""
