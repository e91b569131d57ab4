"""Scripts a server that has resources, prompts and instructions."""

import json
import sys
from base64 import b64encode
from pathlib import Path

SERVER = Path(__file__).with_name("offering_server.py")
PNG = b64encode(b"\x89PNG\r\n\x1a\n" + bytes(20)).decode()
PICTURE = {"type": "image", "data": PNG, "mimeType": "image/png"}
REVIEW = {
    "name": "review",
    "description": "Reviews a file",
    "arguments": [{"name": "file", "required": True}, {"name": "tone"}],
}


def text_at(uri, text):
    return {"contents": [{"uri": uri, "text": text}]}


def listed(*uris):
    return {"resources": [{"uri": uri, "name": f"Page {at}"} for at, uri in enumerate(uris)]}


def said(*messages):
    """Each message is a role, and then a text or a block."""
    return {
        "messages": [
            {"role": role, "content": {"type": "text", "text": it} if isinstance(it, str) else it}
            for role, it in messages
        ]
    }


def failure(message):
    return {"error": {"code": -32603, "message": message}}


class OfferingServer:
    def __init__(self, world, name="docs", *, instructions="", has="tools resources prompts"):
        self._script = world.folders.home / f"{name}-script.json"
        self._answers = {}
        config = world.folders.home / f"{name}-mcp.json"
        entry = {"command": sys.executable, "args": ["-S", str(SERVER), str(self._script)]}
        config.write_text(json.dumps({"mcpServers": {name: entry}}))
        self.options = {"tools": (), "mcp": (config,)}
        self.words = ["--no-builtin", "--mcp", config]

        greeting = {
            "protocolVersion": "2025-06-18",
            "capabilities": {capability: {} for capability in has.split()},
            "serverInfo": {"name": name, "version": "1"},
            "instructions": instructions,
        }
        self.answer("initialize", greeting)
        if "tools" in has:
            self.answer("tools/list", {"tools": [{"name": "poke", "inputSchema": {}}]})
        self.answer("resources/list", listed("doc://guide"))
        self.answer("resources/read", failure("No such page"))
        self.answer("resources/read doc://guide", text_at("doc://guide", "Be kind."))
        self.answer("prompts/list", {"prompts": [REVIEW, {"name": "hello"}]})
        self.answer("prompts/get", said(("user", "Please review it.")))

    def answer(self, key, answer):
        self._answers[key] = answer
        draft = self._script.with_suffix(".draft")
        draft.write_text(json.dumps(self._answers))
        draft.replace(self._script)

    def asked(self, method):
        log = self._script.with_suffix(".log")
        lines = log.read_text().split("\n")[:-1] if log.exists() else []
        return [params for name, params in map(json.loads, lines) if name == method]
