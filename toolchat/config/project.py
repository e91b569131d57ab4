"""Reads a workspace's `.toolchat/config.toml`, whose deny rules hold even without trust."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from toolchat.config.document import Document
from toolchat.config.files import check_rules, find_misplaced_rules
from toolchat.config.schema import ProjectConfig
from toolchat.config.text_files import read_user_text
from toolchat.core.approval import Rule, RuleSource
from toolchat.core.errors import ConfigError
from toolchat.util.folders import PROJECT_FOLDER

_DENY_KEY = re.compile(r"^[^#\n]*\bdeny\b", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class ProjectSettings:
    """As much of a project's config as is in force."""

    config: ProjectConfig = field(default_factory=ProjectConfig)
    warnings: list[str] = field(default_factory=list)
    has_lost_denials: bool = False
    """The file may have deny rules that cannot be read, so no call may run."""


def read_project(workspace: Path, *, trusted: bool) -> ProjectSettings:
    """An untrusted project can only deny. A mistake in it is a warning, not a ConfigError."""
    path = workspace / PROJECT_FOLDER / "config.toml"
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
    return ProjectSettings(ProjectConfig(deny=config.deny), warnings)


@lru_cache(maxsize=1)  # The rules are read again for every call.
def _parse(path: Path, text: str) -> ProjectConfig:
    document = Document(path, text)
    config = document.validate(ProjectConfig, document.data)
    check_rules(document, config, RuleSource.PROJECT_CONFIG)
    return config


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
