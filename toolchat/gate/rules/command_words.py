"""Matches a deny pattern word by word, since a program takes its options in any order."""

import posixpath
import re
from fnmatch import fnmatchcase

_SUBCOMMAND = re.compile(r"[a-z][a-z-]*\*?")
# These take their operands in any order, whatever they look like.
_WITHOUT_SUBCOMMANDS = {"rm", "rmdir", "mv", "cp", "cat", "chmod", "chown", "kill", "pkill"}
# The options that people most often deny have several names.
_SYNONYMS: dict[str, list[tuple[str, ...]]] = {
    "rm": [("-r", "-R", "--recursive"), ("-f", "--force")],
    "git": [("-f", "--force")],
}
_SHORT_OPTIONS = re.compile(r"-[A-Za-z]+")
# A longer word may be one option, such as find's -exec.
_PATTERN_OF_SHORT_OPTIONS = re.compile(r"-(?P<letters>[A-Za-z]{1,3})\*?")


def matches(pattern: list[str], words: list[str]) -> bool:
    """Tell whether a command has the pattern's program, options and operands, and maybe more."""
    if pattern and _is_option(pattern[0]):  # It is for any program.
        pattern = ["*", *pattern]
    if not pattern or not fnmatchcase(words[0].lower(), pattern[0].lower()):
        return False
    arguments = words[1:]
    options = [glob for glob in pattern[1:] if _is_option(glob)]
    operands = [glob for glob in pattern[1:] if not _is_option(glob)]
    spellings = arguments + _list_synonyms(words[0], arguments)
    if not all(_has_option(glob, spellings) for glob in options):
        return False

    # The next operand may be looked for from each of these positions.
    starts = {0}
    is_ordered = words[0] not in _WITHOUT_SUBCOMMANDS
    follows_star = False
    for glob in operands:
        if glob != "*":
            is_anchored = is_ordered and not follows_star and bool(_SUBCOMMAND.fullmatch(glob))
            starts = find_operand(glob, arguments, starts, is_anchored=is_anchored)
        follows_star = glob == "*"
    return bool(starts)


def _is_option(word: str) -> bool:
    return word.startswith("-")


def _list_synonyms(program: str, arguments: list[str]) -> list[str]:
    synonyms: list[str] = []
    for group in _SYNONYMS.get(program, ()):
        if any(_has_option(option, arguments) for option in group):
            synonyms += group
    return synonyms


def _has_option(glob: str, arguments: list[str]) -> bool:
    for argument in arguments:
        if fnmatchcase(argument, glob) or fnmatchcase(argument.partition("=")[0], glob):
            return True
    wanted = _PATTERN_OF_SHORT_OPTIONS.fullmatch(glob)
    given_letters = "".join(filter(_SHORT_OPTIONS.fullmatch, arguments))
    return wanted is not None and set(wanted["letters"]) <= set(given_letters)


def find_operand(
    glob: str,
    arguments: list[str],
    starts: set[int],
    *,
    is_anchored: bool,
) -> set[int]:
    """Return the positions after each match. Only options may come before an anchored operand.

    So `git push` is found in `git -C . push`, but not in `git stash push`.
    """
    ends = set()
    is_reachable = False
    may_be_a_value = False
    for position, argument in enumerate(arguments):
        is_reachable = is_reachable or position in starts
        if is_reachable and _is_same_operand(glob, argument):
            ends.add(position + 1)
        is_option = argument.startswith(("-", "+"))
        if is_anchored and not is_option and not may_be_a_value:
            is_reachable = False
        may_be_a_value = is_option and "=" not in argument and not argument.startswith("--no-")
    return ends


def _is_same_operand(glob: str, argument: str) -> bool:
    if fnmatchcase(argument, glob):
        return True
    # `./data/` and `data` are one folder.
    return "*" not in glob and posixpath.normpath(argument) == posixpath.normpath(glob)
