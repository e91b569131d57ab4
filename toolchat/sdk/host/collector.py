"""Finds the paths, commands and addresses among a call's values."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from toolchat.sdk.host.closing import create_validator
from toolchat.sdk.host.hint_parts import has_resource
from toolchat.sdk.host.values import COLLECTIONS, Member, list_members
from toolchat.sdk.resources import ResourceKind, ResourceMarker, Resources


class ResourceCollector:
    """Notes each marked value that pydantic meets while it validates one call."""

    def __init__(self, workspace: Path) -> None:
        self.resources = Resources()
        self._workspace = workspace
        self._seen_paths: set[str] = set()

    @property
    def context(self) -> dict[type, Any]:
        """This is the context for pydantic, through which a marked type finds the collector."""
        return {ResourceMarker: self._collect}

    def collect_defaults(self, value: object, *, within_default: bool = False) -> None:
        """Resolve and note the marked defaults at any depth, which pydantic does not validate."""
        if isinstance(value, Mapping):
            value = list(value.values())
        if isinstance(value, COLLECTIONS):
            for item in value:
                self.collect_defaults(item, within_default=within_default)
            return

        # pydantic does not pass its context on through a model's own `__init__`.
        within_default = within_default or getattr(type(value), "__pydantic_custom_init__", False)
        for member in list_members(value) or ():
            is_default = within_default or member.may_be_unvalidated
            if is_default and member.value is not None and has_resource(member.hint):
                self._validate_in_place(value, member)
            self.collect_defaults(member.value, within_default=is_default)

    def _validate_in_place(self, owner: object, member: Member) -> None:
        validator = create_validator(member.hint)
        resolved = validator.validate_python(member.value, context=self.context)
        object.__setattr__(owner, member.attribute, resolved)  # The owner may be frozen.

    def _collect(self, kind: ResourceKind, value: Any) -> Any:
        if kind in ("path", "entry"):
            return self._collect_path(value, follow_last_link=kind == "path")
        if kind == "command":
            self.resources.commands.append(str(value))
        else:
            self.resources.urls.append(str(value))
        return value

    def _collect_path(self, written: Path, *, follow_last_link: bool) -> Path:
        """Return where a path really leads, which must be inside the workspace."""
        try:
            absolute = self._workspace / written.expanduser()
            if follow_last_link or not os.path.islink(absolute):  # noqa: PTH114 (It never raises.)
                real = absolute.resolve()
            else:
                real = absolute.parent.resolve() / absolute.name
        except (OSError, RuntimeError) as error:
            raise ValueError(f"{written} cannot be resolved ({error})") from None
        if not real.is_relative_to(self._workspace):
            raise ValueError(f"{written} is outside the workspace; use a path inside it")

        if str(real) not in self._seen_paths:
            self._seen_paths.add(str(real))
            self.resources.paths.append(str(real))
        if str(real) != os.path.normpath(absolute):
            self.resources.aliases[str(real)] = str(written)
        return real
