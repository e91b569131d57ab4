"""The user's own interpreter, which cannot import toolchat, runs these by their paths."""
