"""Reads why a server has refused a request, and finds a way round it."""
