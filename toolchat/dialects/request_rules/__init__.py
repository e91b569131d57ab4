"""The rules on requests that the APIs share. Each dialect has its own in its `rules` module."""
