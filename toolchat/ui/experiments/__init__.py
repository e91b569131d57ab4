"""The screen on which a request is asked again, as it was and changed."""
