"""The rows and the pages of the tools screen."""

from collections.abc import Callable, Iterable
from pathlib import Path

from rich.text import Text

from toolchat.core.controls import ToolControls
from toolchat.core.hints import find_adoptable_hint
from toolchat.core.tools import Namespace, ToolSpec
from toolchat.engine.toolbox import ToolListing
from toolchat.ui.render.block import GAP, Block
from toolchat.ui.render.line import align_ends, make_line
from toolchat.ui.render.side_by_side import side_by_side
from toolchat.ui.render.text_blocks import section_blocks, wrapped_blocks
from toolchat.ui.theme import ACCENT, BAD, CAUTION, EFFECT_STYLES, GOOD, MUTED
from toolchat.util.folders import Folders
from toolchat.util.formatting import pluralize
from toolchat.util.text import one_line, to_json

_STATE_SHAPES = {"on": "●", "deferred": "◌", "off": "○", "refused": "✗"}
_STATE_COLOURS = {
    "on": GOOD,
    "deferred": ACCENT,
    "off": MUTED,
    "refused": BAD,
    "failed": BAD,
    "loading": MUTED,
}
_LOOSENED = "The server refused it, so its constraints were moved into descriptions."

Mask = Callable[[str], str]


def count_sent_tokens(listings: Iterable[ToolListing]) -> int:
    return sum(listing.estimated_tokens for listing in listings if listing.state == "on")


def draw_namespace(namespace: Namespace, tokens: int, width: int, *, is_enabled: bool) -> Text:
    about = (one_line(namespace.description, width), MUTED)
    if namespace.error:
        about = (one_line(namespace.error, width), BAD)
    state: str = namespace.state
    if state == "ready":
        state = "" if is_enabled else "off"

    left = make_line((f"{namespace.name}  ", "bold"), about)
    right = make_line(
        (f"{_name_source(namespace):<13}", MUTED),
        (f"{state:<9}", _STATE_COLOURS.get(state, "")),
        (f"~{tokens}".rjust(6), MUTED),
    )
    return align_ends(left, right, width)


def _name_source(namespace: Namespace) -> str:
    if namespace.kind in ("shipped", "declared"):
        return namespace.kind
    if namespace.kind == "mcp":
        return "MCP"
    return Path(namespace.source).name


def draw_tool(listing: ToolListing, controls: ToolControls, width: int) -> Text:
    spec = listing.spec
    colour = _STATE_COLOURS[listing.state]
    left = make_line(
        (f"  {_STATE_SHAPES[listing.state]} ", colour),
        spec.name,
        (_describe_hint(spec), MUTED),
        (_describe_controls(spec, controls), CAUTION),
    )
    right = make_line(
        (f"{spec.effect:<13}", EFFECT_STYLES[spec.effect]),
        (f"{listing.state:<9}", colour),
        (f"~{listing.estimated_tokens}".rjust(6), MUTED),
    )
    return align_ends(left, right, width)


def _describe_hint(spec: ToolSpec) -> str:
    if spec.effect_source == "adopted":
        return "  adopted"
    if find_adoptable_hint(spec):
        return f"  hints {spec.hinted_effect}"
    return ""


def _describe_controls(spec: ToolSpec, controls: ToolControls) -> str:
    if controls.choice.tool == spec.name:
        return "  forced"
    if spec.name in (controls.allowed or ()):
        return "  allowed"
    return ""


def describe_namespace(namespace: Namespace, folders: Folders, mask: Mask) -> list[Block]:
    source = mask(folders.abbreviate(namespace.source))
    blocks = wrapped_blocks(f"{source} · {pluralize(len(namespace.tools), 'tool')}", MUTED)
    if namespace.python:
        blocks += wrapped_blocks(f"Runs in {folders.abbreviate(namespace.python)}", MUTED)
    if namespace.kind == "mcp":
        facts = [mask(namespace.protocol), f"/log {namespace.name} shows its log"]
        blocks += wrapped_blocks(" · ".join(filter(None, facts)), MUTED)
    return [
        *blocks,
        GAP,
        *section_blocks("Description", mask(_find_own_description(namespace))),
        *section_blocks("Instructions", mask(namespace.instructions)),
        *section_blocks("Skipped", _list_skipped(namespace, folders)),
        *section_blocks("Error", mask(_find_other_error(namespace))),
        *section_blocks("Traceback and output", mask(namespace.debug)),
    ]


def _find_own_description(namespace: Namespace) -> str:
    """A server with no description is given the start of its instructions as one."""
    start = namespace.description.removesuffix("…")
    instructions = " ".join(namespace.instructions.split())
    return "" if instructions.startswith(start) else namespace.description


def _list_skipped(namespace: Namespace, folders: Folders) -> str:
    lines = []
    for skipped in namespace.skipped:
        place = f" ({folders.abbreviate(skipped.file)}:{skipped.line})" if skipped.line else ""
        lines.append(f"{skipped.name}{place}: {skipped.reason}")
    return "\n".join(lines)


def _find_other_error(namespace: Namespace) -> str:
    """The error names the skipped functions too, and need not be read twice."""
    if namespace.skipped and not namespace.broken_tools and namespace.state == "ready":
        return ""
    return namespace.error


def describe_tool(listing: ToolListing, folders: Folders, mask: Mask) -> list[Block]:
    spec = listing.spec
    definition = listing.definition
    place = spec.file
    if spec.line:
        place = f"{folders.abbreviate(spec.file)}:{spec.line}"

    blocks = wrapped_blocks(mask(place), MUTED)
    for remark in listing.remarks:
        blocks += wrapped_blocks(remark, CAUTION)
    if listing.adapted != spec:
        blocks += wrapped_blocks(_LOOSENED, CAUTION)
    title = "What the model sees"
    if listing.refusal is not None:
        title = "What the server refused"
        blocks += wrapped_blocks(f"Not sent until it changes: {listing.refusal}", BAD)
    sent = section_blocks(title, mask(definition.render(indent=2)), definition.language)
    if spec.listed is None:
        return [*blocks, GAP, *sent]

    def show(title: str, value: object) -> list[Block]:
        return section_blocks(title, mask(to_json(value, indent=2)), "json")

    listed = {key: value for key, value in spec.listed.items() if key != "outputSchema"}
    blocks += [GAP, *side_by_side(show("What the server listed", listed), sent)]
    if spec.output_schema is not None:
        blocks += show("Output schema, which the model is not sent", spec.output_schema)
    return blocks
