"""Allow and deny rules. An allow rule must cover all that a call touches; a deny rule, any of it."""

import glob
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from toolchat.errors import ConfigError
from toolchat.files import path_forbidden, path_matches
from toolchat.gate.commands import parse_command
from toolchat.specs import Subjects, dotted_name

NEVER_ALLOWED_BY_WILDCARD = {"shell.unconfined"}
_RULE = re.compile(r"\s*([\w*.-]+)\s*(?:\((.+)\))?\s*", re.DOTALL)


@dataclass(frozen=True)
class Touch:
    """One thing that a call touches."""

    kind: str
    value: str
    """Empty if no pattern can vouch for it."""


@dataclass(frozen=True)
class Rule:
    name: str
    pattern: str | None
    source: str

    @classmethod
    def parse(cls, text: str, source: str) -> "Rule":
        if not (match := _RULE.fullmatch(text)):
            raise ConfigError(f"{text!r} ({source}) is not a rule. Write crm.refund, crm.* or fs.write(docs/**).")
        return cls(dotted_name(match[1]), match[2] and match[2].strip(), source)

    def __str__(self) -> str:
        return self.name if self.pattern is None else f"{self.name}({self.pattern})"

    def may_allow(self, tool: str) -> bool:
        return self.name == tool if tool in NEVER_ALLOWED_BY_WILDCARD else self.may_deny(tool)

    def may_deny(self, tool: str) -> bool:
        return fnmatchcase(tool.lower(), self.name.lower()) or tool.lower().startswith(f"{self.name.lower()}.")

    def covers(self, touch: Touch, workspace: Path) -> bool:
        if self.pattern is None:
            return True
        if not touch.value:
            return False
        if touch.kind == "path":
            whole = str(workspace / touch.value) if self.pattern.startswith("/") else touch.value
            return path_matches(re.sub("/$", "/**", self.pattern.removeprefix("./")), whole)
        if touch.kind == "url":
            return _url_matches(self.pattern, touch.value)
        return fnmatchcase(touch.value, self.pattern)

    def spells_out(self, path: str) -> bool:
        return self.pattern is not None and self.pattern.removeprefix("./") == glob.escape(path)

    def forbids(self, subjects: Subjects, arguments: dict[str, Any], workspace: Path) -> bool:
        if (pattern := self.pattern) is None:
            return True
        texts = [spelling for command in subjects.commands for spelling in parse_command(command).spellings]
        if not (subjects.paths or subjects.commands or subjects.urls):
            texts = [str(value) for value in arguments.values()]
        return (
            any(path_forbidden(pattern, Path(path), workspace) for path in subjects.paths)
            or any(fnmatchcase(text, pattern) or fnmatchcase(f"{text} ", pattern) for text in texts)
            or any(not host_of(url) or _url_matches(pattern, url) for url in subjects.urls)
        )


def host_of(url: str) -> str:
    """Host and port, or nothing if two parsers might read the address differently."""
    try:
        netloc = urlsplit(url).netloc.lower()
    except ValueError:
        return ""
    return netloc if url.isprintable() and re.fullmatch(r"([a-z0-9_.-]+|\[[0-9a-f:]+\])(:\d+)?", netloc) else ""


def _url_matches(pattern: str, url: str) -> bool:
    if "/" in pattern:
        return fnmatchcase(url if "://" in pattern else url.partition("://")[2], pattern)
    host = host_of(url)
    return any(fnmatchcase(name, pattern.lower()) for name in (host, re.sub(r"\.?(:\d+)?$", "", host)))


def touches(subjects: Subjects, arguments: dict[str, Any], workspace: Path) -> list[Touch]:
    found = [Touch("path", Path(path).relative_to(workspace).as_posix()) for path in subjects.paths]
    for command in map(parse_command, subjects.commands):
        found += [Touch("command", part) for part in command.parts] if command.plain else [Touch("command", "")]
    found += [Touch("url", url if host_of(url) else "") for url in subjects.urls]
    # With no typed parameter, a pattern can only mean the call's one argument.
    return found or [Touch("argument", str(*arguments.values()) if len(arguments) == 1 else "")]


def narrowest_rules(tool: str, touched: list[Touch]) -> list[str]:
    """The rules that allow this call and as little else as a rule can. None if only the bare name would."""
    if touched[0].kind == "argument":
        return [tool]
    if not all(touch.value for touch in touched):
        return []
    values = (host_of(touch.value) if touch.kind == "url" else touch.value for touch in touched)
    return [f"{tool}({glob.escape(value)})" for value in dict.fromkeys(values)]
