"""Reads a workspace's `.toolchat/config.toml`, whose deny rules hold even without trust."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from toolchat.config.document import Document
from toolchat.config.files import list_server_mistakes, validate_config
from toolchat.config.plugin_setup import ToolSource
from toolchat.config.rules import check_rules, find_misplaced_rules
from toolchat.config.schema import ProjectConfig
from toolchat.config.text_files import read_user_text
from toolchat.core.approval import Rule, RuleSource
from toolchat.core.errors import ConfigError
from toolchat.util.folders import PROJECT_CONFIG

_DENY_KEY = re.compile(r"^[^#\n]*\bdeny\b", re.IGNORECASE | re.MULTILINE)
_CONTROL_CHARACTER = re.compile(r"[\0-\x1f]")
_MAX_NAME_BYTES = 255


@dataclass(frozen=True)
class ProjectSettings:
    """As much of a project's config as is in force."""

    config: ProjectConfig = field(default_factory=ProjectConfig)
    warnings: list[str] = field(default_factory=list)
    has_lost_denials: bool = False
    """The file may have deny rules that cannot be read, so no call may run."""


def read_project(workspace: Path, *, trusted: bool) -> ProjectSettings:
    """An untrusted project can only deny. A mistake in it is a warning, not a ConfigError."""
    path = workspace / PROJECT_CONFIG
    if not path.is_file():
        return ProjectSettings()
    text = None
    try:
        text = read_user_text(path)
        config = _parse(path, text)
    except ConfigError as error:
        if trusted:
            raise
        return _salvage(path, text, str(error))
    warnings = find_misplaced_rules(config)
    if trusted:
        return ProjectSettings(config, warnings)
    return ProjectSettings(ProjectConfig(deny=config.deny), warnings + list_server_mistakes(config))


@lru_cache(maxsize=1)  # The rules are read again for every call.
def _parse(path: Path, text: str) -> ProjectConfig:
    document = Document(path, text)
    _check_paths(document)
    config = validate_config(document, ProjectConfig)
    check_rules(document, config, RuleSource.PROJECT_CONFIG)
    return config


def _check_paths(document: Document) -> None:
    tools = document.data.get("tools", [])
    for written in tools if isinstance(tools, list) else [tools]:
        if not isinstance(written, str) or not written.strip():
            raise document.error_at(["tools"], "it must be a path, or a list of paths")
        _check_path(document, "tools", written)
    for key in ("python", "env_file"):
        _check_path(document, key, str(document.data.get(key, "")))


def _check_path(document: Document, key: str, written: str) -> None:
    if _CONTROL_CHARACTER.search(written):
        raise document.error_at([key], "a path holds no control character; write / for \\")
    path = os.fsencode(ToolSource.parse(Path(written)).path)
    if max(map(len, path.split(b"/"))) > _MAX_NAME_BYTES:
        raise document.error_at([key], "no file has so long a name")


def _salvage(path: Path, text: str | None, problem: str) -> ProjectSettings:
    """Keep the deny rules of a file that has a mistake in it."""
    if text is not None and not _DENY_KEY.search(text):
        return ProjectSettings(warnings=[problem])
    written = None
    if text is not None:
        with suppress(ConfigError):
            written = Document(path, text).data.get("deny")
    if isinstance(written, str):
        written = [written]
    if not isinstance(written, list):
        warning = f"{problem} Its deny rules cannot be read, so every call is denied for now."
        return ProjectSettings(warnings=[warning], has_lost_denials=True)

    deny = []
    warnings = [f"{problem} Its valid deny rules still hold."]
    for entry in map(str, written):
        try:
            deny.append(str(Rule.parse(entry, RuleSource.PROJECT_CONFIG)))
        except ConfigError as error:
            if str(error).rstrip(".") not in problem:
                warnings.append(str(error))
    return ProjectSettings(ProjectConfig(deny=deny), warnings)
