"""The process in which plugins run. toolchat starts it, and never imports it."""
