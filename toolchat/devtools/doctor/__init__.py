"""Checks the machine, the tools and the server, for `toolchat doctor`."""

from toolchat.devtools.doctor.check import Check
from toolchat.devtools.doctor.doctor import Doctor

__all__ = ["Check", "Doctor"]
