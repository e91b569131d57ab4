"""Writes a setup as the options that would give it."""

import shlex
from collections.abc import Iterable
from pathlib import Path

from toolchat.config.setup import REMEMBERED_OPTIONS, Setup
from toolchat.util.text import one_line

MAX_PROMPT_CHARS = 40

_FLAGS = {"set_fields": "set"}


def flag_of(name: str) -> str:
    """Return the option of a field, without its dashes."""
    return _FLAGS.get(name, name.replace("_", "-"))


# `server` stands for the two options that choose one, and all that go with them.
_OWN_FLAGS = [flag_of(name) for name in REMEMBERED_OPTIONS if name not in ("profile", "base_url")]
FORGETTABLE = ("all", "server", *_OWN_FLAGS, "switched-off")


def write_option(name: str, value: object, folder: Path | None = None) -> list[str]:
    """Return an option's words, or none if it is not set. A path in `folder` is relative to it."""
    flag = flag_of(name)
    match value:
        case None:
            return []
        case True:
            return [f"--{flag}"]
        case False:
            return [] if flag.startswith("no-") else [f"--no-{flag}"]
        case tuple():
            return [word for each in value for word in write_option(name, each, folder)]
        case Path() if folder is not None and value.is_relative_to(folder):
            return [f"--{flag}", str(value.relative_to(folder))]
        case _:
            return [f"--{flag}", str(value)]


def describe_setup(
    setup: Setup,
    folder: Path | None = None,
    names: Iterable[str] = REMEMBERED_OPTIONS,
) -> list[str]:
    """Describe each of these options that is set, and the tools that are switched off."""
    parts = []
    for name in names:
        value = getattr(setup, name)
        if name == "system" and value is not None:
            value = one_line(value, MAX_PROMPT_CHARS) or " "
        words = write_option(name, value, folder)
        if words:
            parts.append(shlex.join(words))
    if setup.switched_off:
        parts.append(f"(switched off: {', '.join(setup.switched_off)})")
    return parts
