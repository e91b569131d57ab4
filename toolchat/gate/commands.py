"""A shell command split into the simple commands that it would run."""

import shlex
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath
from typing import Any

# Any other node is a redirect, an expansion, an assignment, control flow or an error.
_PLAIN_NODES = {
    *("program", "list", "pipeline", "command", "command_name", "comment"),
    *("word", "number", "raw_string", "string", "string_content", "concatenation"),
    *("&&", "||", "|", ";", "&", '"'),
}
_WRAPPERS = {"sudo", "env", "command", "exec", "nohup", "nice", "time", "timeout", "xargs"}


@dataclass(frozen=True)
class Command:
    parts: list[str]
    """Each simple command as written, with single spaces between its words."""
    plain: bool
    """Nothing but such commands, chained. Only then can a pattern allow it."""
    spellings: list[str]
    """The parts also without quotes, folders and wrappers, for deny rules to match."""


@cache
def _parser() -> Any:
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))


def parse_command(text: str) -> Command:
    data, read_to = text.encode(), 0
    root = _parser().parse(data).root_node
    # The parser and bash disagree about odd whitespace and about a backslash before it.
    odd = any(not c.isprintable() and c not in "\n\t" for c in text) or "\\\n" in text or "\n\\" in text
    plain, parts, spellings, pending = not (root.has_error or odd), [], [text.strip()], [root]
    while pending:
        node = pending.pop()
        pending += reversed(node.children)
        plain &= node.type in _PLAIN_NODES
        if not node.children:  # The parser passes over an escaped space, which to bash is a word.
            plain &= not data[read_to : node.start_byte].strip()
            read_to = node.end_byte
        if node.type == "comment" and node.start_byte:
            plain &= data[node.start_byte - 1 : node.start_byte] in b" \t\n"
        if node.type in ("command", "declaration_command", "unset_command"):
            words = [child.text.decode() for child in node.children if child.type != "variable_assignment"]
            parts.append(" ".join(words))
            spellings += _bare_spellings(parts[-1])
    plain &= not data[read_to:].strip()
    return Command(parts, plain and bool(parts), parts + spellings)


def _bare_spellings(part: str) -> list[str]:
    try:
        words = shlex.split(part)
    except ValueError:
        return []
    wrapped = bool(words) and PurePosixPath(words[0]).name in _WRAPPERS
    starts = range(min(len(words), 8 if wrapped else 1))
    return [" ".join([PurePosixPath(words[start]).name, *words[start + 1 :]]) for start in starts]
