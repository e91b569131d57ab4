"""The terminal UI. Until the first paint it imports nothing heavier than textual."""
