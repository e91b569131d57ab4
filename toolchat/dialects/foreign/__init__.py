"""Reads and changes the requests that other programs have written."""
