"""Cases, which say what a model should call: their file, and making one from a session."""
