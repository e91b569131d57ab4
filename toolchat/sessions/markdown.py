"""Writes foreign text into a Markdown page, where no renderer may run it or fetch anything for it.

Renderers disagree on odd input, such as where a code span ends. So a reply is not patched: it is
parsed with HTML switched off, and written again in a plain form that they all read alike.
"""

import re
from collections.abc import Sequence
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from toolchat.util.text import visible

# Past their own limits, parsers drop what is nested deeper.
_MAX_DEPTH = 16

_PARSER = MarkdownIt("js-default").disable("reference")

_SAFE_ADDRESS = re.compile(r"https?://|mailto:", re.IGNORECASE)
_BARE_ADDRESS = re.compile(r"://|www\.", re.IGNORECASE)
_MARKUP = re.compile(r"[\\*\[\]~|]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)")
_BLOCK_MARKER = re.compile(r"^(\d*)([#>+=:-]|(?<=\d)[.)](?!\S))")
_LANGUAGE = re.compile(r"[\w+#.-]*")
_ALIGNMENTS = {"text-align:left": ":--", "text-align:right": "--:", "text-align:center": ":-:"}


def write_line(text: str) -> str:
    """Write text on one line, with none of it read as markup."""
    # A # that follows & is a part of an entity, or is already harmless.
    return re.sub(r"(?<!&)#", r"\\#", _escape(" ".join(text.split())))


def write_fence(text: str, language: str = "") -> str:
    fence = _backticks_around(text, at_least=3)
    return f"{fence}{language}\n{visible(text)}\n{fence}"


def write_reply(text: str) -> str:
    """Quote a reply with its formatting. HTML is text, and an image is a link."""
    tokens = _PARSER.parse(visible(text.replace("\r\n", "\n")))
    inline_tokens = [child for token in tokens for child in token.children or ()]
    if any(token.level > _MAX_DEPTH for token in tokens + inline_tokens):
        return write_fence(text, "text")
    written = _write_blocks(SyntaxTreeNode(tokens).children)
    return _prefix_lines(written, "> ", "> ")


def _escape(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", visible(text).replace("\n", " "))
    # GFM takes a backslash after a bare address as part of it, so these two are entities.
    return escaped.replace("<", "&lt;").replace("`", "&#96;")


def _backticks_around(text: str, at_least: int) -> str:
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(at_least, longest_run + 1)


def _prefix_lines(text: str, first: str, others: str) -> str:
    return first + text.replace("\n", "\n" + others)


# Blocks


def _write_blocks(nodes: Sequence[SyntaxTreeNode]) -> str:
    parts: list[str] = []
    is_after_tight_text = False
    for node in nodes:
        block = _write_block(node)
        if not block:
            continue
        if parts:
            # A blank line would loosen a list, but few blocks can follow a paragraph without one.
            can_interrupt = block.startswith(("- ", "1. ", "```"))
            parts.append("\n" if is_after_tight_text and can_interrupt else "\n\n")
        parts.append(block)
        is_after_tight_text = node.type == "paragraph" and node.hidden
    return "".join(parts)


def _write_block(node: SyntaxTreeNode) -> str:
    match node.type:
        case "paragraph":
            return _write_paragraph(node)
        case "heading":
            title = _write_inline(node.children[0]).replace("\\\n", " ").replace("\n", " ")
            return f"{'#' * int(node.tag[1])} {title}"
        case "blockquote":
            return _prefix_lines(_write_blocks(node.children), "> ", "> ")
        case "bullet_list" | "ordered_list":
            return _write_list(node)
        case "table":
            return _write_table(node)
        case "hr":
            return "___"
    language = _LANGUAGE.findall(node.info.strip())[0]
    return write_fence(node.content.removesuffix("\n"), language)


def _write_paragraph(node: SyntaxTreeNode) -> str:
    lines = [line.strip() for line in _write_inline(node.children[0]).split("\n")]
    return "\n".join(_BLOCK_MARKER.sub(r"\1\\\2", line) for line in lines if line)


def _write_list(node: SyntaxTreeNode) -> str:
    items = []
    for item in node.children:
        marker = f"{item.info}. " if node.type == "ordered_list" else "- "
        # An empty item cannot follow a paragraph, and would turn it into a heading.
        content = _write_blocks(item.children) or "&nbsp;"
        items.append(_prefix_lines(content, marker, " " * len(marker)))
    blocks = [block for item in node.children for block in item.children]
    is_loose = any(block.type == "paragraph" and not block.hidden for block in blocks)
    return ("\n\n" if is_loose else "\n").join(items)


def _write_table(node: SyntaxTreeNode) -> str:
    rows = [row.children for section in node.children for row in section.children]
    cells = [[_write_inline(cell.children[0], in_table=True) for cell in row] for row in rows]
    cells.insert(1, [_ALIGNMENTS.get(str(cell.attrs.get("style")), "---") for cell in rows[0]])
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


# Inside a block


def _write_inline(node: SyntaxTreeNode, *, in_table: bool = False) -> str:
    parts: list[str] = []
    _add_inline(parts, node, in_table)
    return "".join(parts)


def _add_inline(parts: list[str], parent: SyntaxTreeNode, in_table: bool) -> None:
    for node in parent.children:
        match node.type:
            case "softbreak":
                parts.append("\n")
            case "hardbreak":
                parts.append("\\\n")
            case "em" | "strong" | "s":
                parts.append(node.markup)
                _add_inline(parts, node, in_table)
                parts.append(node.markup)
            case "link" | "image":
                _add_link(parts, node, in_table)
            # With and without tables, a bar in code is read differently.
            case "code_inline" if not (in_table and "|" in node.content):
                _add_code(parts, node.content)
            case _ if node.content:
                parts.append(_escape(node.content))


def _add_link(parts: list[str], node: SyntaxTreeNode, in_table: bool) -> None:
    address = str(node.attrs.get("href") or node.attrs.get("src") or "")
    is_safe = _SAFE_ADDRESS.match(address)
    if is_safe and parts and parts[-1].endswith("!"):
        parts[-1] = parts[-1].removesuffix("!") + "&#33;"

    parts.append("[" if is_safe else "\\[")
    if node.type == "image":
        parts.append("image: ")
    _add_inline(parts, node, in_table)
    if is_safe:
        parts.append(f"]({quote(address, safe='%/:?#=&@+,;')})")
    else:
        parts.append(f"\\]({_escape(address)})")


def _add_code(parts: list[str], code: str) -> None:
    # GFM would take the opening backtick as part of a bare address.
    if _ends_in_address(parts):
        parts.append(" ")
    fence = _backticks_around(code, at_least=1)
    padding = " " if code.strip() and code != code.strip("` ") else ""
    parts.append(f"{fence}{padding}{code}{padding}{fence}")


def _ends_in_address(parts: list[str]) -> bool:
    for part in reversed(parts):
        _, space, last_word = part.replace("\n", " ").rpartition(" ")
        if _BARE_ADDRESS.search(last_word):
            return True
        # Before an earlier code span, this has been asked already.
        if space or part.endswith("`"):
            return False
    return False
