"""What the user has granted and trusted in a workspace. It is kept outside, where no tool can reach it."""

import difflib
import hashlib
import json
import os
from pathlib import Path
from typing import Any

from toolchat import paths
from toolchat.errors import ToolchatError
from toolchat.files import replace_file
from toolchat.masking import Masker

MOST_PROJECT_FILES = 2000
MOST_PROJECT_BYTES = 20_000_000


class WorkspaceState:
    def __init__(self, workspace: Path, masker: Masker) -> None:
        self._workspace, self._masker = workspace, masker
        self._folder = paths.data_folder() / "workspaces" / hashlib.sha256(os.fsencode(workspace)).hexdigest()[:24]

    def _read(self, name: str) -> Any:
        path = self._folder / f"{name}.json"
        try:
            return json.loads(path.read_bytes())[name]
        except FileNotFoundError:
            return None
        except (OSError, ValueError, LookupError, TypeError):
            raise ToolchatError(f"{path} is damaged. Remove it to start this workspace's {name} afresh.") from None

    def _write(self, name: str, value: object) -> None:
        path = self._folder / f"{name}.json"
        try:
            replace_file(path, json.dumps({"workspace": str(self._workspace), name: value}, indent=1).encode())
        except OSError as error:
            raise ToolchatError(f"{path} could not be saved: {error.strerror}.") from None

    def grants(self) -> list[str]:
        return list(self._read("grants") or [])

    def set_grants(self, rules: list[str]) -> None:
        self._write("grants", list(dict.fromkeys(rules)))

    def project_files(self) -> dict[str, dict[str, str]]:
        """The hash and text of each file in `.toolchat/`, through links, as Python would import them."""
        root, found, total = self._workspace / paths.PROJECT_FOLDER, {}, 0
        for count, (folder, subfolders, names) in enumerate(os.walk(root, followlinks=True)):
            subfolders[:] = [name for name in subfolders if name != "__pycache__"]  # Never loaded.
            for path in filter(Path.is_file, (Path(folder, name) for name in names)):
                total += path.stat().st_size
                if total > MOST_PROJECT_BYTES:
                    break
                data = path.read_bytes()
                text = self._masker.mask(data.decode(errors="replace"))
                found[path.relative_to(root).as_posix()] = {"sha256": hashlib.sha256(data).hexdigest(), "text": text}
            if total > MOST_PROJECT_BYTES or max(count, len(found)) > MOST_PROJECT_FILES:
                limit = f"{MOST_PROJECT_FILES:,} files or {MOST_PROJECT_BYTES // 10**6} MB"
                raise ToolchatError(f"{root} is past the limit of {limit}, so it cannot be reviewed or trusted.")
        return found

    def is_trusted(self) -> bool:
        """True too when there is nothing to trust."""
        try:
            now = self.project_files()
            return not now or _hashes(now) == _hashes(self._read("trust") or {})
        except (ToolchatError, OSError):
            return False

    def trust(self, reviewed: dict[str, dict[str, str]]) -> None:
        """Trust the files as they were shown, not as they may have become since."""
        self._write("trust", reviewed)

    def changes(self, now: dict[str, dict[str, str]]) -> str:
        before, lines = self._read("trust") or {}, []
        for name in sorted(before.keys() | now.keys()):
            old, new = (side.get(name, {}).get("text", "").split("\n") for side in (before, now))
            label = f"{paths.PROJECT_FOLDER}/{name}"
            diff = list(difflib.unified_diff(old if name in before else [], new, label, label, lineterm=""))
            lines += diff or ([] if _hashes(before).get(name) == _hashes(now).get(name) else [f"+++ {label} changed"])
        return "\n".join(lines)


def _hashes(files: dict[str, dict[str, str]]) -> dict[str, str]:
    return {name: file["sha256"] for name, file in files.items()}
