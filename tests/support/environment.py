"""An account in a temporary folder, in which no real key, config or keyring can be found."""

import os
import textwrap
from pathlib import Path

from toolchat.util.environment import Environment
from toolchat.util.folders import Folders

KEY = "sk-canary-5f1c9a7e3b2d4086"

# Child processes need these to run at all, to be measured, or to download a model.
_INHERITED = ("PATH", "LANG", "LC_", "COVERAGE_", "HF_", "SSL_", "REQUESTS_CA_BUNDLE")


def make_environment(home, *, cache=None, **variables):
    """The variables lead a toolchat in a child process to the same folders."""
    folders = Folders(
        home=home,
        config=home / "config" / "toolchat",
        data=home / "data" / "toolchat",
        cache=cache or home / "cache" / "toolchat",
    )
    inherited = {name: value for name, value in os.environ.items() if name.startswith(_INHERITED)}
    isolated = {
        "HOME": str(home),
        "XDG_CONFIG_HOME": str(folders.config.parent),
        "XDG_DATA_HOME": str(folders.data.parent),
        "XDG_CACHE_HOME": str(folders.cache.parent),
        "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
    }
    return Environment(inherited | isolated | variables, folders)


def write_file(path: Path, content):
    """Write bytes as they are, and text without its indentation."""
    if isinstance(content, str):
        content = textwrap.dedent(content).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path
