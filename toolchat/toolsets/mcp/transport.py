"""Fills in the variables of a server's entry."""

import re
from collections.abc import Mapping

from toolchat.toolsets.environment import ToolEnvironment

_CREDENTIAL_NAME = re.compile("key|token|secret|password|authorization", re.IGNORECASE)
_VARIABLE = re.compile(r"\$(?:(?P<bare>\w+)|\{(?P<braced>[^}]*)\})", re.ASCII)


def expand_and_mask(values: Mapping[str, str], environment: ToolEnvironment) -> dict[str, str]:
    """Fill in `$NAME` and `${NAME}`, and mask from now on what is named like a credential."""
    variables = {**environment.variables, **environment.file_variables}

    def look_up(match: re.Match[str]) -> str:
        return variables.get(match["bare"] or match["braced"], match[0])

    expanded = {name: _VARIABLE.sub(look_up, value) for name, value in values.items()}
    for name, value in expanded.items():
        if _CREDENTIAL_NAME.search(name):
            environment.masker.add(value.removeprefix("Bearer "))
    return expanded
