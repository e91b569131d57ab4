"""Writes a request as a shell command. `request_files/` reads one."""

import json
import shlex

from toolchat.dialects.base import Dialect


def write_curl(dialect: Dialect, url: str, body: str) -> str:
    """Write a command that sends this JSON, with the key taken from the environment."""
    headers = {"Content-Type": "application/json"} | dialect.read_headers(json.loads(body))
    options = [f"-H {shlex.quote(f'{name}: {value}')}" for name, value in headers.items()]
    return (
        f"curl -N {shlex.quote(url)} {' '.join(options)} "
        "-H \"Authorization: Bearer $TOOLCHAT_API_KEY\" --data-binary @- <<'JSON'\n"
        f"{body}\n"
        "JSON"
    )
