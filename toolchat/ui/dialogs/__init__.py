"""Modal screens. Each is given what it shows, and is dismissed with the user's answer."""
