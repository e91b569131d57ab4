"""Keeps one odd resource or prompt from failing the library's check of its whole list."""

from typing import Any

from mcp.client import MCPMessage, SendNext

from toolchat.core.tools import Json

# Each method has the key of its list, and the key without which an entry cannot be asked for.
_LISTS = {
    "resources/list": ("resources", "uri"),
    "resources/templates/list": ("resourceTemplates", "uriTemplate"),
    "prompts/list": ("prompts", "name"),
}


async def shield_offerings(message: MCPMessage[Any], call_next: SendNext) -> Json:
    """Client middleware that gives the library only the sound fields that toolchat uses."""
    result = await call_next(message)
    if message.method not in _LISTS:
        return result
    list_key, id_key = _LISTS[message.method]
    entries = result.get(list_key) or []
    if not isinstance(entries, list):
        return result
    return result | {list_key: _keep_sound(entries, id_key)}


def _keep_sound(entries: list[Any], id_key: str) -> list[Json]:
    kept = []
    for entry in entries:
        if not isinstance(entry, dict) or not isinstance(entry.get(id_key), str):
            continue
        sound = {"name": ""} | _pick_texts(entry, id_key)
        if isinstance(entry.get("arguments"), list):
            sound["arguments"] = [
                _pick_texts(each, "name") | {"required": each.get("required") is True}
                for each in entry["arguments"]
                if isinstance(each, dict) and isinstance(each.get("name"), str)
            ]
        kept.append(sound)
    return kept


def _pick_texts(entry: Json, id_key: str) -> Json:
    keys = (id_key, "name", "title", "description")
    return {key: entry[key] for key in keys if isinstance(entry.get(key), str)}
