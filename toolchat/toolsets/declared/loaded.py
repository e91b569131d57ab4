"""Files of declared tools, as the catalog holds them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from toolchat.core.tools import Namespace, ToolSpec
from toolchat.toolsets.declared.toolset import DeclaredToolset


@dataclass(frozen=True)
class ToolFile:
    path: Path
    tools: list[ToolSpec]
    warnings: list[str]
    text: str = field(repr=False)
    """With this, two readings differ even where Python takes true for 1."""


class FileToolset(DeclaredToolset):
    """It is listed as a namespace under its file's name, which is no part of its tools' names."""

    def __init__(self, name: str, file: ToolFile) -> None:
        self.namespace = Namespace(
            name=name,
            kind="declared",
            source=str(file.path),
            state="ready",
            description="Declared tools, with no code.",
            tools=file.tools,
        )

    async def load(self) -> None:
        pass

    async def close(self) -> None:
        pass


def name_files(files: Sequence[ToolFile], clashes: list[str]) -> dict[str, ToolFile]:
    """Give each file a name to be listed under. A later file's tool replaces an earlier one's."""
    owners = {spec.sent_name: file.path for file in files for spec in file.tools}
    named: dict[str, ToolFile] = {}
    for file in files:
        kept = []
        for spec in file.tools:
            owner = owners[spec.sent_name]
            if owner == file.path:
                kept.append(spec)
            else:
                clashes.append(f"{owner} replaces the tool {spec.name} of {file.path}.")
        named[_choose_name(file.path, named)] = replace(file, tools=kept)
    return named


def _choose_name(path: Path, taken: dict[str, ToolFile]) -> str:
    """With its dot, this cannot be the name of a plugin or a server."""
    for name in (path.name, f"{path.parent.name}/{path.name}"):
        if name not in taken:
            return name
    return str(path)
