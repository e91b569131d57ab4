"""The account in which release 0.1.0 wrote its files, rebuilt in a test's own folders."""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

RELEASE = Path(__file__).parent.parent / "fixtures" / "release-0.1.0"
RELEASED_WORKSPACE = "/tmp/shop"
RELEASED_URL = "http://127.0.0.1:37041/v1"
SHOP_KEY = "sk-shop-3e1d7c5a9b2f4680"


def read_text(name):
    return (RELEASE / name).read_text(encoding="utf-8")


def read_json(name):
    return json.loads(read_text(name))


def state_folder_name(workspace):
    """Name the folder of a workspace's grants and trust as the release did."""
    return hashlib.sha256(str(workspace).encode()).hexdigest()[:24]


class Shop:
    """Only the workspace's path and the server's address differ from the release's files."""

    def __init__(self, world):
        self.world = world
        self.state_folder = world.folders.data / "workspaces" / state_folder_name(world.folder)

        del world.variables["TOOLCHAT_API_KEY"]
        world.variables |= {"SHOP_KEY": SHOP_KEY, "TOOLCHAT_SECRET_SHOP_TOKEN": "a-secret-token"}
        world.configure(self.relocate(read_text("config.toml")))
        shutil.copytree(RELEASE / "plugins", world.folders.plugins)
        shutil.copytree(RELEASE / "workspace", world.folder, dirs_exist_ok=True)
        released_state = RELEASE / "workspaces" / state_folder_name(RELEASED_WORKSPACE)
        shutil.copytree(released_state, self.state_folder)

    def relocate(self, text):
        return text.replace(RELEASED_URL, self.world.server.url)

    def copy_store(self):
        path = shutil.copy(RELEASE / "sessions.sqlite3", self.world.folders.data)
        places = (RELEASED_WORKSPACE, str(self.world.folder))
        addresses = (RELEASED_URL, self.world.server.url)
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.execute("UPDATE sessions SET workspace = replace(workspace, ?, ?)", places)
            connection.execute("UPDATE changes SET workspace = replace(workspace, ?, ?)", places)
            connection.execute("UPDATE changes SET path = replace(path, ?, ?)", places)
            # A reply's reasoning is sent back only to the server that it came from.
            connection.execute(
                "UPDATE events SET data = replace(data, ?, ?) WHERE kind = 'reply_ended'",
                addresses,
            )

    async def conversation(self, **options):
        """Start a conversation in which the config, and no option, chooses the server."""
        unset = {"base_url": None, "model": None, "tools": ()}
        return await self.world.conversation(**unset | options)
