"""Patterns for shell commands, which are matched against each simple command of a chain."""

import shlex
from pathlib import PurePosixPath

from toolchat.gate.rules import value
from toolchat.gate.rules.shell import parse_script

# These programs run the command that follows their own options.
_WRAPPERS = {"sudo", "env", "command", "exec", "nohup", "nice", "time", "timeout", "xargs"}
_MAX_WRAPPER_WORDS = 8


def allows(pattern: str, simple_command: str) -> bool:
    return value.allows(pattern, simple_command)


def denies(pattern: str, script: str) -> bool:
    """Match the whole text, and each command in it however it is quoted, prefixed or wrapped."""
    spellings = [script.strip()]
    for command in parse_script(script).commands:
        spellings.append(command)
        spellings += _bare_spellings(command)
    return any(value.denies(pattern, spelling) for spelling in spellings)


def _bare_spellings(command: str) -> list[str]:
    """Spell a command without its quotes, the program's folder, and any wrapper."""
    try:
        words = shlex.split(command)
    except ValueError:
        return []
    if not words:
        return []

    # We do not know each wrapper's options, so any of the first words may be the program.
    possible_programs = 1
    if PurePosixPath(words[0]).name in _WRAPPERS:
        possible_programs = min(len(words), _MAX_WRAPPER_WORDS)

    spellings = []
    for position in range(possible_programs):
        program = PurePosixPath(words[position]).name
        spellings.append(" ".join([program, *words[position + 1 :]]))
    return spellings
