"""The ways in which model families write a call, for when a server passes one on as text."""
