"""Checks the machine, the tools and the server, for `toolchat doctor`."""

from toolchat.devtools.doctor.check import NEXT, Check
from toolchat.devtools.doctor.doctor import Doctor

__all__ = ["NEXT", "Check", "Doctor"]
