"""The screen on which a request is sent many times, as it was and changed."""
