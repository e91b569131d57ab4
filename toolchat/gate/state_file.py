"""A file about one workspace. It is kept outside the workspace, where no tool can reach it."""

import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, TypeVar

from toolchat.core.errors import ToolchatError
from toolchat.sdk.files import replace_file
from toolchat.util.folders import Folders

Value = TypeVar("Value")


class StateFile:
    """Holds one JSON value. Reading and writing block on the disk."""

    def __init__(
        self,
        name: Literal["effects", "grants", "mcp-declined", "mcp-trust", "trust"],
        workspace: Path,
        folders: Folders,
    ) -> None:
        workspace_id = hashlib.sha256(os.fsencode(workspace)).hexdigest()[:24]
        self.path = folders.data / "workspaces" / workspace_id / f"{name}.json"
        self.name = name
        self._workspace = workspace
        self._folders = folders

    def read(self) -> Any:
        """Return the value, or None if none has been written."""
        return self.read_as(lambda document: document[self.name])

    def read_as(self, parse: Callable[[Any], Value]) -> Value | None:
        """Parse the whole document, if there is one. One of another shape counts as damaged."""
        try:
            return parse(json.loads(self.path.read_bytes()))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            raise ToolchatError(
                f"{self.path} is damaged. Remove it to start this workspace's {self.name} afresh."
            ) from None

    def write(self, value: object, **beside: object) -> None:
        """What is put `beside` the value does not disturb a release that reads only the value."""
        document = {"workspace": str(self._workspace), self.name: value, **beside}
        try:
            self._folders.ensure_data()
            replace_file(self.path, json.dumps(document, indent=1).encode())
        except OSError as error:
            raise ToolchatError(f"{self.path} could not be saved: {error.strerror}.") from None
