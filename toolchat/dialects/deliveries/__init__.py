"""Reads a whole reply as another program would, for the tap's gate."""
