"""The parameter types that rules look at: paths, shell commands and web addresses."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

ResourceKind = Literal["path", "entry", "command", "url"]

# A marked type has its kind under this key in pydantic's core schema.
KIND_KEY = "toolchat_resource"


@dataclass(frozen=True)
class Resources:
    """Everything that one call touches, for the rules to match."""

    paths: list[str] = field(default_factory=list)
    """The paths are resolved, absolute and inside the workspace."""
    commands: list[str] = field(default_factory=list)
    urls: list[str] = field(default_factory=list)
    aliases: dict[str, str] = field(default_factory=dict)
    """Where a link led elsewhere, this maps the real path to the name that the model wrote."""

    @property
    def is_empty(self) -> bool:
        return not (self.paths or self.commands or self.urls)


@dataclass(frozen=True)
class ResourceMarker:
    """Marks a parameter's type as a resource.

    The host puts a collector into pydantic's validation context, under this class as its key.
    It gets the kind and value of each marked parameter, at any depth, and returns the value to use.
    """

    kind: ResourceKind

    def __get_pydantic_core_schema__(self, source: type, handler: Callable[[type], Any]) -> Any:
        from pydantic_core import core_schema

        def collect(value: Any, info: Any) -> Any:
            collector = (info.context or {}).get(ResourceMarker)
            if collector is None:
                return value
            return collector(self.kind, value)

        return core_schema.with_info_after_validator_function(
            collect, handler(source), metadata={KIND_KEY: self.kind}
        )


WorkspacePath = Annotated[Path, ResourceMarker("path")]
# A path that ends in a link stands for the link itself, which is what deleting or renaming needs.
WorkspaceEntry = Annotated[Path, ResourceMarker("entry")]
ShellCommand = Annotated[str, ResourceMarker("command")]
WebUrl = Annotated[str, ResourceMarker("url")]
