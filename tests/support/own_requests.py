"""Holds the requests that toolchat writes to the rules by which it judges those of others."""

import json

from toolchat.dialects import DIALECTS

# A body that toolchat wrote begins with these keys, and ends with its history.
_FIRST_KEYS = {
    "chat": ["model", "stream"],
    "responses": ["model", "stream", "store"],
    "messages": ["model", "max_tokens", "stream"],
}


def find_own_faults(path, headers, data):
    """Describe the faults of a request, unless the tap relayed it or another program wrote it."""
    if not headers.get("User-Agent", "").startswith("AsyncOpenAI"):
        return []
    body = json.loads(data)
    keys = list(body)
    for api, first in _FIRST_KEYS.items():
        dialect = DIALECTS[api]
        is_own = keys[: len(first)] == first and keys[-1] == dialect.prompt_fields[-1]
        if is_own and path.partition("?")[0].endswith(dialect.path):
            faults = dialect.check_request(body)
            return [f"{fault.rule} at {fault.pointer}: {fault.problem}" for fault in faults]
    return []
