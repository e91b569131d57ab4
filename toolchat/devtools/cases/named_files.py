"""Reads the files that a case names. Everything here blocks on the disk."""

from base64 import b64encode
from pathlib import Path

from toolchat.config.schema import Api
from toolchat.core.errors import ConfigError
from toolchat.core.events import Media
from toolchat.core.pictures import find_picture_type
from toolchat.core.tools import ToolSpec
from toolchat.dialects.request_files.reader import RequestFile
from toolchat.engine.request_loading import load_request_file
from toolchat.sdk.paths import is_secret
from toolchat.toolsets.declared.file import read_tool_file

MAX_ATTACHMENT_BYTES = 20_000_000


class NamedFiles:
    """Anyone may have written a case, and what it names goes to a server, so not all is read.

    Each method raises ConfigError or OSError.
    """

    def __init__(self, folder: Path, workspace: Path) -> None:
        self._folder = folder
        self._roots = (folder.resolve(), workspace.resolve())

    def read_request(self, name: str, api: Api | None) -> RequestFile:
        return load_request_file(self._find(name), api, self._require_sendable)

    def read_definitions(self, name: str) -> list[ToolSpec]:
        return read_tool_file(self._find(name)).tools

    def read_attachment(self, name: str) -> Media:
        path = self._find(name)
        if path.stat().st_size > MAX_ATTACHMENT_BYTES:
            raise ConfigError(f"{path} is past the limit of {MAX_ATTACHMENT_BYTES // 10**6} MB")
        data = path.read_bytes()
        media_type = find_media_type(data)
        if media_type is None:
            raise ConfigError(f"{path} is no PNG, JPEG, GIF, WebP or PDF file")
        return Media(media_type, b64encode(data).decode(), path.name)

    def _find(self, name: str) -> Path:
        path = self._folder / name
        if not path.is_file():  # A pipe or a device could keep toolchat waiting.
            raise ConfigError(f"there is no file {path}")
        self._require_sendable(path)
        return path

    def _require_sendable(self, path: Path) -> None:
        target = path.resolve()
        if not any(map(target.is_relative_to, self._roots)):
            raise ConfigError(f"{target} is outside the workspace and the case file's folder")
        if is_secret(target):
            raise ConfigError(f"{target} may hold credentials, so it is not sent")


def find_media_type(data: bytes) -> str | None:
    return "application/pdf" if data.startswith(b"%PDF-") else find_picture_type(data)
