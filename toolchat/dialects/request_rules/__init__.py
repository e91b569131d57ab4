"""The rules by which servers refuse a request. Nothing here sends one."""

from toolchat.core.diagnosis import Diagnosis
from toolchat.core.tools import Json


def check_request(api: str, body: Json, url: str = "") -> list[Diagnosis]:
    return []
