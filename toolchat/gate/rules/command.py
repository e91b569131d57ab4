"""Patterns for shell commands, which are matched against each simple command of a chain."""

import re
import shlex
from collections.abc import Iterator
from fnmatch import fnmatchcase
from posixpath import basename

from toolchat.gate.rules import command_words, value
from toolchat.gate.rules.shell import parse_script, remove_redirects

# These programs run the command that follows their own options.
_WRAPPERS = frozenset(
    """
    builtin bunx busybox caffeinate chroot chrt command coproc doas env exec flock ionice nice nohup
    npx parallel setsid stdbuf strace sudo taskset time timeout unbuffer uvx watch xargs
    """.split()  # noqa: SIM905 (As a list, it would take a line for each word.)
)
# These do so after a word such as `run`.
_LAUNCHER = re.compile(r"(uv|poetry|pipenv|pdm|pipx|conda) run|(bundle|npm|pnpm|yarn) (exec|dlx)")
_PYTHON_MODULE = re.compile(r"python[\d.]* -m")
_FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "su")
_SCRIPT_OPTION = re.compile(r"-[a-z]*c[a-z]*")

_MAX_PROGRAM_POSITIONS = 32
MAX_NESTED_SCRIPTS = 64


def allows(pattern: str, simple_command: str) -> bool:
    return fnmatchcase(simple_command, pattern)


def denies(pattern: str, script: str) -> bool:
    """Match the whole text, and each command in it however it is quoted, prefixed or wrapped."""
    pattern_words = _split(pattern)
    scripts = [script]
    for position, text in enumerate(scripts):  # The list grows as nested scripts are found.
        if position > MAX_NESTED_SCRIPTS:  # What is not looked at might be anything.
            return True
        commands = _list_commands(text)
        if any(value.denies_phrase(pattern, each) for each in (text.strip(), *commands)):
            return True
        for words in _list_invocations(commands):
            if value.denies_phrase(pattern, " ".join(words)):
                return True
            if command_words.matches(pattern_words, words):
                return True
            scripts += _find_scripts(words)
    return False


def _list_commands(script: str) -> list[str]:
    joined = script.replace("\\\n", "")
    commands = []
    for text in dict.fromkeys([script, remove_redirects(joined)]):
        commands += parse_script(text).commands
    return list(dict.fromkeys(commands))


def _list_invocations(commands: list[str]) -> Iterator[list[str]]:
    """Yield the words of each program that may run: unquoted, and without the program's folder."""
    for command in commands:
        words = _split(command)
        for position in _find_program_positions(words):
            yield [basename(words[position]), *words[position + 1 :]]


def _split(command: str) -> list[str]:
    try:
        return shlex.split(re.sub(r"\$(?=['\"])", "", command))
    except ValueError:
        return command.split()


def _find_program_positions(words: list[str]) -> list[int]:
    if not words:
        return []
    program = basename(words[0])
    start = " ".join([program, *words[1:2]])
    if program in _WRAPPERS or _LAUNCHER.fullmatch(start) or _PYTHON_MODULE.fullmatch(start):
        # We do not know each wrapper's options, so any of the first words may be the program.
        return list(range(min(len(words), _MAX_PROGRAM_POSITIONS)))
    if program == "find":
        actions = [place + 1 for place, word in enumerate(words[:-1]) if word in _FIND_ACTIONS]
        return [0, *actions[:_MAX_PROGRAM_POSITIONS]]
    return [0]


def _find_scripts(words: list[str]) -> list[str]:
    """Return the text that `eval` or a shell's `-c` would run."""
    if words[0] == "eval":
        return [" ".join(words[1:])]
    if words[0] not in _SHELLS:
        return []
    for position, word in enumerate(words):
        if _SCRIPT_OPTION.fullmatch(word):
            return [each for each in words[position + 1 :] if not each.startswith("-")][:1]
    return []
