"""Patterns for shell commands, which are matched against each simple command of a chain."""

import re
import shlex
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import chain, dropwhile
from posixpath import basename

from toolchat.gate.rules import command_words, value
from toolchat.gate.rules.shell import list_inputs, parse_script, remove_redirects
from toolchat.gate.rules.spellings import from_windows

# These programs run the command that follows their own options.
_WRAPPERS = frozenset(
    """
    arch builtin bunx busybox caffeinate chroot chrt command coproc doas env exec flock gtimeout
    ionice nice nohup npx parallel setsid stdbuf strace sudo taskset time timeout unbuffer uvx watch
    xargs xcrun
    """.split()  # noqa: SIM905 (As a list, it would take a line for each word.)
)
# These do so after a word such as `run`.
_LAUNCHERS = {
    **dict.fromkeys(["uv", "poetry", "pipenv", "pdm", "pipx", "conda"], "run"),
    **dict.fromkeys(["bundle", "npm", "pnpm", "yarn"], "exec"),
}
_PYTHON = re.compile(r"python[\d.]*")
_FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "csh", "tcsh", "fish", "su")
# These take a command as several words or as one, and WSL can start them.
_WINDOWS_SHELLS = ("cmd", "powershell", "pwsh", "wsl")
# It needs a name before it, or the pattern `*.exe` would become `*`.
_WINDOWS_SUFFIX = re.compile(r"(?<=\w)\.(exe|cmd|bat)\Z", re.IGNORECASE)
_SCRIPT_OPTION = re.compile(r"-[a-z]*c[a-z]*")
_JOINT = re.compile(r"&&|\|\|?|;")
_REDIRECT = re.compile(r" ?([<>]+) ?")

_MAX_PROGRAM_POSITIONS = 32
MAX_NESTED_SCRIPTS = 64


def allows(pattern: str, simple_command: str) -> bool:
    return fnmatchcase(simple_command, pattern)


def denies(pattern: str, script: str) -> bool:
    """Match the whole text, and each command in it however it is quoted, prefixed or wrapped."""
    scripts = [script]
    for position, text in enumerate(scripts):  # The list grows as nested scripts are found.
        if position > MAX_NESTED_SCRIPTS:  # What is not looked at might be anything.
            return True
        commands = _list_commands(text)
        if _matches_text(pattern, text) or _matches_chain(_split_chain(pattern), commands):
            return True
        scripts += _find_scripts(text, commands)
    return False


def _matches_text(pattern: str, script: str) -> bool:
    if value.denies_phrase(pattern, script.strip()):
        return True
    if not _REDIRECT.search(pattern):
        return False
    # Spaces beside a redirect mean nothing, and other commands may come before and after.
    tight_pattern = _REDIRECT.sub(r"\1", pattern)
    tight_script = _REDIRECT.sub(r"\1", " ".join(script.split()))
    return fnmatchcase(f" {tight_script} ", f"*[ ;&|(]{tight_pattern}[ ;&|)]*")


def _split_chain(pattern: str) -> list[str]:
    if re.search(r"""['"\\]""", pattern):  # A joint may be quoted.
        return [pattern]
    return [part.strip() for part in _JOINT.split(pattern)]


def _matches_chain(patterns: list[str], commands: list[str]) -> bool:
    """Tell whether each pattern matches a command, in this order."""
    remaining = iter(commands)
    return all(any(_matches_command(each, command) for command in remaining) for each in patterns)


def _matches_command(pattern: str, command: str) -> bool:
    if value.denies_phrase(pattern, command):
        return True
    pattern_words = _split(pattern)
    if pattern_words and not pattern_words[0].startswith("-"):
        pattern_words[0] = _WINDOWS_SUFFIX.sub("", pattern_words[0])
    for written in _list_invocations(command):
        for program in {written[0], _name_program(written[0])}:
            words = [program, *written[1:]]
            if value.denies_phrase(pattern, " ".join(words)):
                return True
            if command_words.matches(pattern_words, words):
                return True
    return False


def _list_commands(script: str) -> list[str]:
    tidied = remove_redirects(script.replace("\\\n", ""))
    commands = parse_script(tidied).commands
    if tidied == script:
        return commands
    # In a comment, a backslash joins no lines.
    known = set(commands)
    return commands + [each for each in parse_script(script).commands if each not in known]


def _list_invocations(command: str) -> Iterator[list[str]]:
    """Yield the words of each program that may run: unquoted, and without the program's folder."""
    words = _split(command)
    for position in _find_program_positions(words):
        yield [basename(words[position]), *words[position + 1 :]]


def _name_program(word: str) -> str:
    """On macOS `GIT` is git, and under WSL so is `git.exe`."""
    return _WINDOWS_SUFFIX.sub("", basename(from_windows(word)).lower())


def _split(command: str) -> list[str]:
    try:
        return shlex.split(re.sub(r"\$(?=['\"])", "", command))
    except ValueError:
        return command.split()


def _find_program_positions(words: list[str]) -> list[int]:
    """Find the first word, the programs that it may run, those that they may run, and so on."""
    positions = [0] if words else []
    for position in positions:  # The list grows as programs are found.
        for offset in _find_inner_programs(words[position:]):
            if position + offset not in positions and len(positions) < _MAX_PROGRAM_POSITIONS:
                positions.append(position + offset)
    return positions


def _find_inner_programs(words: list[str]) -> Iterable[int]:
    program = _name_program(words[0])
    if words[:2] == ["command", "-v"]:
        return []
    if program in _WRAPPERS or program in _WINDOWS_SHELLS:
        # We do not know each one's operands, so any word may be the program.
        return range(1, len(words))
    if program == "find":
        return [place + 1 for place, word in enumerate(words[:-1]) if word in _FIND_ACTIONS]
    if program in _LAUNCHERS:
        after_verb = command_words.find_operand(_LAUNCHERS[program], words, {1}, is_anchored=True)
        after_program = command_words.find_operand("*", words, after_verb, is_anchored=True)
        return sorted(end - 1 for end in after_program)
    if _PYTHON.fullmatch(program) and "-m" in words[:-1]:
        return [words.index("-m") + 1]
    return []


def _find_scripts(script: str, commands: list[str]) -> list[str]:
    """Return the texts that `eval` or a shell would run."""
    scripts = []
    may_run_input = False
    for words in chain.from_iterable(map(_list_invocations, commands)):
        program = _name_program(words[0])
        if program == "eval":
            scripts.append(" ".join(words[1:]))
        elif program in _WINDOWS_SHELLS:
            may_run_input = True
            scripts += [from_windows(word) for word in words[1:] if " " in word]
        elif program in _SHELLS:
            may_run_input = True
            from_option = dropwhile(lambda word: not _SCRIPT_OPTION.fullmatch(word), words)
            scripts += [word for word in from_option if not word.startswith("-")][:1]
    if may_run_input:
        scripts += list_inputs(script)
    return scripts
