"""Writes a call's arguments for its host."""

import json

from toolchat.core.tools import Json


def write_arguments(arguments: Json) -> str:
    return json.dumps(arguments)
