"""Puts `desk_server.py` into a world's workspace, as the server that the user is writing."""

import json
import sys
import textwrap
from pathlib import Path

SOURCE = Path(__file__).with_name("desk_server.py").read_text()
ONLY_DESK = {"tools": (), "allow": ("desk.*",)}
PING = ("desk__ping", {})

TALKING = """
    def on_call():
        print("opening the ledger", file=sys.stderr, flush=True)
        send(method="notifications/message", params={"level": "info", "data": "3 rows read"})
"""


def save_desk(world, changes="", name="server.py"):
    """Save the server as editors do, by renaming a new file over the old one."""
    draft = world.write(f"{name}~", f"{SOURCE}\n{textwrap.dedent(changes)}\nserve()\n")
    draft.replace(world.folder / name)


def configure_desk(world, *arguments):
    words = ["-S", "-B", *(arguments or ["server.py"])]
    world.configure(
        f"[mcp.desk]\ncommand = {json.dumps(sys.executable)}\nargs = {json.dumps(words)}\n"
        'effects = { ping = "read" }'
    )


def count_starts(world):
    return len((world.folder / "starts.log").read_text().splitlines())
