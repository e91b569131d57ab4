"""Fills in the placeholders of one text, and keeps track of those that have no value."""

import os
import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from toolchat.config.mcp.entry import Input, Origin
from toolchat.util.masking import is_secret_name

INPUT_PREFIX = "TOOLCHAT_INPUT_"

_PLACEHOLDER = re.compile(
    r"""\$\{(?:
        (?P<kind>env|input|config|command|file|workspaceFolder):(?!-)(?P<id>[^${}]+?)
        | (?P<name>[A-Za-z_]\w*|/)
    )(?::-(?P<default>(?:[^${}]|\$(?!\{)|\$\{[^${}]*\})*))?\}
    | \$(?P<bare>[A-Za-z_]\w*)""",
    re.ASCII | re.VERBOSE,
)
# Elsewhere, a `$` before a name that is not set is likelier to be part of a password.
_ONLY_A_BARE_NAME = re.compile(r"(\w+ )?\$[A-Z][A-Z0-9_]*")


@dataclass(frozen=True)
class Need:
    """A value that an entry refers to."""

    variable: str
    """This variable supplies it."""
    written: str = field(compare=False)
    input: Input | None = field(default=None, compare=False)

    @property
    def is_secret(self) -> bool:
        return (self.input is not None and self.input.password) or is_secret_name(self.variable)


@dataclass(frozen=True)
class Values:
    """What placeholders are filled from."""

    variables: Mapping[str, str] = field(repr=False)
    home: Path
    takes_input_defaults: bool = True
    """There is nobody to ask for an input, so its default will do."""


class Filler:
    """It serves one entry. A placeholder with no value stays as it is, and goes into `missing`."""

    def __init__(self, origin: Origin, values: Values) -> None:
        self.missing: list[Need] = []
        self.used: dict[Need, str] = {}
        self.looked_up: list[Need] = []
        self._origin = origin
        self._values = values

    def fill(
        self,
        text: str,
        *,
        has_bare_names: bool = False,
        own_variables: Container[str] = (),
        is_script: bool = False,
        may_be_code: bool = False,
    ) -> str:
        """What is not set is left to the server if it is among its own, or in a shell script.

        Where the text may be code, so is a name that is not in capitals.
        """

        def replace(match: re.Match[str]) -> str:
            if match["bare"]:
                return self._fill_bare(match) if has_bare_names else match[0]
            value = self._find_folder(match)
            if value is not None:
                return value
            is_own = match["name"] in own_variables
            if is_own and is_script:
                return match[0]
            need = self._read_need(match)
            value = self.look_up(need)
            if not value and match["default"] is not None:
                return self.fill(match["default"])
            if value is not None:
                return value
            name = match["name"]
            is_code = name and (is_script or (may_be_code and not name.isupper()))
            if not is_own and not is_code:
                self.missing.append(need)
            return match[0]

        return _PLACEHOLDER.sub(replace, text)

    def look_up(self, need: Need) -> str | None:
        self.looked_up.append(need)
        value = self._values.variables.get(need.variable)
        if value is None and need.input is not None and self._values.takes_input_defaults:
            value = need.input.default
        if value is not None:
            self.used[need] = value
        return value

    def _fill_bare(self, match: re.Match[str]) -> str:
        need = Need(match["bare"], match[0])
        value = self.look_up(need)
        if value is not None:
            return value
        if _ONLY_A_BARE_NAME.fullmatch(match.string):
            self.missing.append(need)
        return match[0]

    def _find_folder(self, match: re.Match[str]) -> str | None:
        project = self._origin.project
        folders = {
            "workspaceFolder": project,
            "workspaceRoot": project,
            "workspaceFolderBasename": project.name,
            "cwd": self._origin.folder,
            "CLAUDE_PROJECT_DIR": self._origin.folder,
            "userHome": self._values.home,
            "pathSeparator": os.sep,
            "/": os.sep,
        }
        found = folders.get(match["name"])
        if match["kind"] == "workspaceFolder":
            found = ({project.name: project} | dict(self._origin.named_projects)).get(match["id"])
        return None if found is None else str(found)

    def _read_need(self, match: re.Match[str]) -> Need:
        if match["kind"] in (None, "env"):
            return Need(match["name"] or match["id"], match[0])
        # Only the editor knows a `${config:...}` or a `${command:...}`, so they are inputs too.
        variable = INPUT_PREFIX + re.sub(r"\W", "_", match["id"]).upper()
        described = self._origin.inputs.get(match["id"]) if match["kind"] == "input" else None
        return Need(variable, match[0], described)
