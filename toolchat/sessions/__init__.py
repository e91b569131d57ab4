"""Keeps sessions: the live log, the store, and all that is made from their events.

A conversation writes to a `log.SessionLog`. Everything else goes through `library.SessionLibrary`.
A front end may also use the plain values of `info`, `trace`, `replay` and `export`.
"""
