"""The dialogs that save a step of a session as a case."""
