"""The one path of every call: validate it, decide on it, record it, run it, and cut its result."""
