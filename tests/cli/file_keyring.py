"""A keyring that a child process can use, which keeps its entries in a file in the home folder."""

import json
from pathlib import Path

from keyring.backend import KeyringBackend

FILE_NAME = "keyring.json"


def read_entries(home):
    path = home / FILE_NAME
    return json.loads(path.read_text()) if path.exists() else {}


def use_file_keyring(world):
    """Give the world's processes this keyring, and no key in a variable."""
    del world.variables["TOOLCHAT_API_KEY"]
    world.variables["PYTHON_KEYRING_BACKEND"] = "file_keyring.FileKeyring"
    world.variables["PYTHONPATH"] = str(Path(__file__).parent)


class FileKeyring(KeyringBackend):
    priority = 0

    def get_password(self, service, account):
        return read_entries(Path.home()).get(account)

    def set_password(self, service, account, password):
        self._write(read_entries(Path.home()) | {account: password})

    def delete_password(self, service, account):
        entries = read_entries(Path.home())
        del entries[account]
        self._write(entries)

    def _write(self, entries):
        (Path.home() / FILE_NAME).write_text(json.dumps(entries))
