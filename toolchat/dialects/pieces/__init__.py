"""Splits a body into the pieces that it can do without and still be well-formed.

The APIs' shapes do not clash, so one reading serves them all. No body that a dialect has read may
make anything here raise, since it is the faulty ones that are taken apart.
"""
