"""Writes the command that opens a session again."""

import shlex
from dataclasses import fields
from pathlib import Path
from urllib.parse import urlsplit

from toolchat.config.options import Options, Resumption
from toolchat.util.environment import Environment
from toolchat.util.text import visible

_VARIABLES = {
    "profile": "TOOLCHAT_PROFILE",
    "base_url": "TOOLCHAT_BASE_URL",
    "model": "TOOLCHAT_MODEL",
}
_FLAGS = {"set_fields": "set"}


def write_resume_command(resumption: Resumption, environment: Environment, folder: Path) -> str:
    """Write `toolchat --resume ID` and the other options, as they are needed in this folder."""
    options = resumption.options
    defaults = Options(workspace=folder)
    words = [*_write_unsetting(resumption, environment), "toolchat"]
    words += ["--resume", str(options.resume)]
    for field in fields(Options):
        value = getattr(options, field.name)
        is_default = value == getattr(defaults, field.name)
        variable = _VARIABLES.get(field.name)
        is_in_variable = variable is not None and value == environment.variables.get(variable)
        if field.name != "resume" and not is_default and not is_in_variable:
            words += _write_option(field.name, value)
    return visible(shlex.join(map(environment.masker.mask, words)))


def _write_unsetting(resumption: Resumption, environment: Environment) -> list[str]:
    names = list(resumption.unset_variables)
    for option, variable in _VARIABLES.items():
        # The user has moved away from what this variable chose.
        if getattr(resumption.options, option) is None and environment.variables.get(variable):
            names.append(variable)
    if not names:
        return []
    return ["env", *(word for name in names for word in ("-u", name))]


def _write_option(name: str, value: object) -> list[str]:
    flag = _FLAGS.get(name, name.replace("_", "-"))
    match value:
        case True:
            return [f"--{flag}"]
        case False:
            return [f"--no-{flag}"]
        case tuple():
            return [word for each in value for word in (f"--{flag}", str(each))]
        case str() if name == "base_url" and urlsplit(value).query:
            # Some servers take their key in the query.
            return [f"--{flag}", "URL"]
        case _:
            return [f"--{flag}", str(value)]
