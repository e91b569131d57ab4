"""Writes a call's arguments for its host."""

from toolchat.core.tools import Json
from toolchat.sdk.exact_json import write_json


def write_arguments(arguments: Json) -> str:
    return write_json(arguments)
