"""Splits a shell script into the simple commands that it would run."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

# Any other node is a redirect, an expansion, an assignment, control flow or an error.
_STRUCTURE_NODES = {"program", "list", "pipeline", "command", "command_name", "comment"}
_WORD_NODES = {"word", "number", "raw_string", "string", "string_content", "concatenation"}
_PUNCTUATION_NODES = {"&&", "||", "|", ";", "&", '"'}
_PLAIN_NODES = _STRUCTURE_NODES | _WORD_NODES | _PUNCTUATION_NODES

_COMMAND_NODES = {"command", "declaration_command", "unset_command"}


@dataclass(frozen=True)
class Script:
    commands: list[str]
    """Each simple command is as it was written, but with single spaces between its words."""
    is_plain: bool
    """The script is nothing but such commands, chained. Only then can a pattern allow it."""


def parse_script(text: str) -> Script:
    source = text.encode()
    root = _parse(source)
    nodes = list(_walk(root))
    commands = [_spell(node, source) for node in nodes if node.type in _COMMAND_NODES]

    is_plain = (
        bool(commands)
        and not root.has_error
        and all(node.type in _PLAIN_NODES for node in nodes)
        and not _has_odd_whitespace(text)
        and not _has_skipped_text(nodes, source)
        and not _has_comment_inside_word(nodes, source)
    )
    return Script(commands, is_plain)


def remove_redirects(text: str) -> str:
    """The parser takes the words after a redirect for its own, where to bash they are arguments."""
    source = bytearray(text.encode())
    for node in _walk(_parse(bytes(source))):
        if node.type not in ("file_redirect", "herestring_redirect"):
            continue
        destination = node.child_by_field_name("destination") or node
        length = destination.end_byte - node.start_byte
        source[node.start_byte : destination.end_byte] = b" " * length
    return source.decode()


def list_inputs(text: str) -> list[str]:
    """Return the text of each here-document and here-string."""
    inputs = []
    for node in _walk(_parse(text.encode())):
        if node.type in ("heredoc_body", "herestring_redirect") and node.text:
            inputs.append(node.text.decode().removeprefix("<<<").strip(" '\""))
    return inputs


def _parse(source: bytes) -> "Node":
    from tree_sitter import Parser

    return Parser(_bash_language()).parse(source).root_node


@cache
def _bash_language() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def _walk(root: "Node") -> Iterator["Node"]:
    """Yield the nodes in the order of the text. Recursion would fail on deep nesting."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.children)


def _spell(command: "Node", source: bytes) -> str:
    words = [child for child in command.children if child.type != "variable_assignment"]
    return " ".join(source[word.start_byte : word.end_byte].decode() for word in words)


def _has_odd_whitespace(text: str) -> bool:
    """The parser and bash disagree about odd whitespace, and about a backslash at a line's edge."""
    if "\\\n" in text or "\n\\" in text:
        return True
    return any(not character.isprintable() and character not in "\n\t" for character in text)


def _has_skipped_text(nodes: list["Node"], source: bytes) -> bool:
    """The parser passes over an escaped space, which to bash is a word."""
    read_up_to = 0
    for node in nodes:
        if node.children:
            continue
        if source[read_up_to : node.start_byte].strip():
            return True
        read_up_to = node.end_byte
    return bool(source[read_up_to:].strip())


def _has_comment_inside_word(nodes: list["Node"], source: bytes) -> bool:
    """To bash, `#` starts a comment only at the start of a word."""
    for node in nodes:
        if node.type != "comment" or node.start_byte == 0:
            continue
        if source[node.start_byte - 1] not in b" \t\n":
            return True
    return False
