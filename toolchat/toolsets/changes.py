"""Tells the user how a namespace's tools differ after a reload, or after a server's new list."""

import asyncio
import textwrap
from collections.abc import Callable, Iterable
from itertools import takewhile
from operator import eq

from toolchat.core.tools import Json, Namespace, ToolSpec

# Some servers add tools just after the handshake. That is a part of their start, and no change.
SETTLING_SECONDS = 0.5
MAX_NAMED = 8
MAX_QUOTED_CHARS = 200


class ChangeReporter:
    def __init__(
        self,
        list_namespaces: Callable[[], Iterable[Namespace]],
        notify: Callable[[str], None],
    ) -> None:
        self._list_namespaces = list_namespaces
        self._notify = notify
        self._known: dict[str, list[ToolSpec]] = {}
        self._timer: asyncio.TimerHandle | None = None

    def report_soon(self) -> None:
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(SETTLING_SECONDS, self.report)

    def report(self) -> None:
        """Compare with the tools as they last worked, however many loads have failed since."""
        self.cancel()
        for namespace in self._list_namespaces():
            if namespace.state != "ready":
                continue
            before = self._known.get(namespace.name, namespace.tools)
            self._known[namespace.name] = namespace.tools
            changes = describe_changes(before, namespace.tools)
            if changes:
                self._notify(
                    "\n  ".join([f"The tools of {namespace.name} have changed:", *changes])
                )

    def cancel(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None


def describe_changes(before: list[ToolSpec], after: list[ToolSpec]) -> list[str]:
    """Write a line for what was added, one for what was removed, and one for each other change."""
    if before is after:
        return []
    old = {spec.short_name: spec for spec in before}
    new = {spec.short_name: spec for spec in after}
    lines = []
    if new.keys() - old.keys():
        lines.append(f"+ {', '.join(_shorten(name for name in new if name not in old))}")
    if old.keys() - new.keys():
        lines.append(f"− {', '.join(_shorten(name for name in old if name not in new))}")

    changes = {name: _compare_tools(old[name], new[name]) for name in new if name in old}
    changed = [
        f"~ {name}: {', '.join(_shorten(parts))}" for name, parts in changes.items() if parts
    ]
    return lines + _shorten(changed)


def _compare_tools(old: ToolSpec, new: ToolSpec) -> list[str]:
    parts = []
    if old.full_description != new.full_description:
        parts.append(_quote_description(old.full_description, new.full_description))
    parts += _compare_parameters(old.checked_parameters, new.checked_parameters)
    if old.effect != new.effect:
        parts.append(f"effect {old.effect} → {new.effect}")
    if old.grammar != new.grammar:
        parts.append("grammar")

    old_listed = old.listed or {}
    new_listed = new.listed or {}
    for key in old_listed | new_listed:
        is_told = key in ("name", "description", "inputSchema")
        if not is_told and old_listed.get(key) != new_listed.get(key):
            parts.append(key)
    return parts


def _quote_description(old: str, new: str) -> str:
    """Quote it from the first word that differs. No word is cut, so a key can still be masked."""
    words = new.split()
    same_count = sum(takewhile(bool, map(eq, old.split(), words)))
    rest = textwrap.shorten(
        " ".join(words[same_count:]),
        MAX_QUOTED_CHARS,
        placeholder=" …",
        break_long_words=False,
        break_on_hyphens=False,
    )
    if not rest:
        return "description"
    return f'description now "{"… " if same_count else ""}{rest}"'


def _compare_parameters(old: Json, new: Json) -> list[str]:
    old_properties = old.get("properties", {})
    new_properties = new.get("properties", {})
    parts = []
    for name in old_properties | new_properties:
        is_required = name in new.get("required", ())
        if name not in old_properties:
            parts.append(f"parameter {name} added")
        elif name not in new_properties:
            parts.append(f"parameter {name} removed")
        elif is_required != (name in old.get("required", ())):
            parts.append(f"parameter {name} now {'required' if is_required else 'optional'}")
        elif old_properties[name] != new_properties[name]:
            parts.append(f"parameter {name} changed")
    if old != new and not parts:
        return ["input schema"]
    return parts


def _shorten(items: Iterable[str]) -> list[str]:
    named = list(items)
    if len(named) <= MAX_NAMED:
        return named
    return [*named[:MAX_NAMED], f"and {len(named) - MAX_NAMED} more"]
