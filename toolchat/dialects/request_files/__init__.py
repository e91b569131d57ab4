"""Reads a request that the user has saved, as JSON or as a `curl` command. Nothing is run."""
