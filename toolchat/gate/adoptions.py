"""The hints of MCP servers that the user has adopted as the effects of their tools."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from toolchat.core.definitions import Definition, describe_change, describe_definition
from toolchat.core.hints import find_adoptable_hint
from toolchat.core.tools import Namespace, ToolSpec
from toolchat.gate.state_file import StateFile
from toolchat.util.folders import Folders

# An edit reads the file and writes it back, in a thread.
_EDITING = threading.Lock()


class Adoptions:
    """One workspace's. Each holds only while its tool, hints included, is as it was adopted.

    Only `apply` and `explain_lapse` do not block on the disk.
    """

    def __init__(self, workspace: Path, folders: Folders) -> None:
        self._file = StateFile("effects", workspace, folders)
        self._adopted: dict[str, Definition] = {}
        self._applied: dict[str, tuple[Namespace, dict[str, Definition], Namespace]] = {}
        self.refresh()

    def refresh(self) -> None:
        """Take in what another toolchat has adopted or taken back."""
        with _EDITING:
            stored = self._read()
            if stored != self._adopted:
                self._adopted = stored

    def adopt(self, tools: Sequence[ToolSpec]) -> None:
        with _EDITING:
            self._save(self._read() | {spec.name: describe_definition(spec) for spec in tools})

    def take_back(self, tools: Sequence[ToolSpec]) -> None:
        names = {spec.name for spec in tools}
        with _EDITING:
            self._save({name: each for name, each in self._read().items() if name not in names})

    def apply(self, namespace: Namespace) -> Namespace:
        """Return the namespace with the effects that were adopted."""
        adopted = self._adopted
        if not adopted or namespace.kind != "mcp":
            return namespace
        # The tools are listed many times in a turn, and each digest would be made again.
        last = self._applied.get(namespace.name)
        if last is not None and last[0] is namespace and last[1] is adopted:
            return last[2]
        applied = replace(namespace, tools=[_apply(spec, adopted) for spec in namespace.tools])
        self._applied[namespace.name] = (namespace, adopted, applied)
        return applied

    def explain_lapse(self, spec: ToolSpec) -> str | None:
        """If a tool has lost the effect that was adopted for it, say why."""
        definition = self._adopted.get(spec.name)
        if definition is None or spec.effect_source != "assumed":
            return None
        change = describe_change(definition, describe_definition(spec))
        return change and f"{change} since you adopted its hint"

    def _read(self) -> dict[str, Definition]:
        return self._file.read_as(_parse_document) or {}

    def _save(self, adopted: dict[str, Definition]) -> None:
        self._file.write(adopted)
        self._adopted = adopted


def _parse_document(document: Any) -> dict[str, Definition]:
    return {name: dict(definition) for name, definition in document["effects"].items()}


def _apply(spec: ToolSpec, adopted: dict[str, Definition]) -> ToolSpec:
    hint = find_adoptable_hint(spec)
    if hint is None or spec.name not in adopted:
        return spec
    if adopted[spec.name] != describe_definition(spec):
        return spec
    return replace(spec, effect=hint, effect_source="adopted")
