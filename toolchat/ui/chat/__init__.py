"""The chat screen, and what connects it to a conversation."""
