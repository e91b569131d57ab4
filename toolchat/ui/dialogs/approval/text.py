"""What the approval dialog says about a call."""

from collections.abc import Container
from pathlib import Path

from textual.content import Content

from toolchat.core.approval import ApprovalRequest
from toolchat.core.hints import find_adoptable_hint
from toolchat.core.toolset import ValidatedCall
from toolchat.sdk.api import Effect
from toolchat.ui.dialogs.approval.entry import Entry
from toolchat.ui.dialogs.approval.folding import list_folded_texts, list_unset_flags
from toolchat.ui.render.block import GAP, Block
from toolchat.ui.render.diff import diff_blocks
from toolchat.ui.render.line import safe_content
from toolchat.ui.render.text_blocks import (
    CODE_GUTTER,
    WrappedText,
    verbatim_blocks,
    wrapped_blocks,
)
from toolchat.ui.theme import ACCENT, BAD
from toolchat.util.text import one_line, to_json

MAX_REASON_CHARS = 150
MAX_NOTE_CHARS = 200
MAX_INLINE_ARGUMENT_CHARS = 59

_ADOPT_HINT = "its server hints that it only reads: E in /tools adopts that"
_EFFECT_COLOURS = {"read": "$text-muted", "write": "$warning", "irreversible": "$error"}


def describe_reason(request: ApprovalRequest) -> Content:
    """Name the call's effect and why it asks, and give the note from its preview."""
    reason = request.verdict.reason
    if request.edited:
        reason = f"edited by you; {reason}"
    if request.has_changed:
        reason = f"it has changed since you approved it; {reason}"
    if request.is_foreign:
        return describe_foreign(reason)
    content = describe_effect(request.call, reason)
    if request.preview is not None and request.preview.note:
        content += Content.styled(" · ", "$text-muted")
        content += safe_content(one_line(request.preview.note, MAX_NOTE_CHARS), "bold")
    if find_adoptable_hint(request.call.spec) == "read":
        content += Content.styled(f" · {_ADOPT_HINT}", "$text-muted")
    return content


def describe_effect(call: ValidatedCall, remark: str) -> Content:
    if call.spec.declaration:
        return _make_heading("no code", "$primary", remark)
    effect = call.spec.effect
    return _make_heading(effect, _EFFECT_COLOURS[effect], remark)


def describe_foreign(remark: str) -> Content:
    return _make_heading("held from the program", "$warning", remark)


def choose_border(call: ValidatedCall, *, is_foreign: bool) -> Effect:
    """Red is for what cannot be undone, which is not known of a call that toolchat never runs."""
    if is_foreign:
        return "write"
    return "read" if call.spec.declaration else call.spec.effect


def describe_problem(entry: Entry) -> list[Block]:
    if not entry.real_tool_problem:
        return []
    return [*wrapped_blocks(entry.real_tool_problem, BAD), GAP]


def _make_heading(label: str, colour: str, remark: str) -> Content:
    return Content.assemble(
        (label, f"bold {colour}"),
        safe_content(f" · {one_line(remark, MAX_REASON_CHARS)}", "$text-muted"),
    )


def describe_call(request: ApprovalRequest, workspace: Path, *, unfolded: bool) -> list[Block]:
    """Show where links lead, the preview, and every value that the preview does not stand for."""
    call = request.call
    blocks = _describe_links(call, workspace)
    preview = request.preview
    if preview is not None and len(preview.note) > MAX_NOTE_CHARS:
        blocks += wrapped_blocks(preview.note)
    if preview is None or not preview.text:
        return blocks + describe_arguments(call)

    if preview.language == "diff":
        folded = list_folded_texts(request) + list_unset_flags(request)
        # The arguments come first, where a long diff cannot push them out of sight.
        blocks += _describe_values(call, left_out=() if unfolded else folded)
        path = next(iter(call.resources.paths), "")
        return blocks + diff_blocks(preview.text, path)

    blocks += verbatim_blocks(preview.text, preview.language)
    commands = [name for name, value in call.values.items() if value == preview.text]
    if call.resources.commands == [preview.text] and len(commands) == 1:
        return blocks + _describe_values(call, left_out=commands)
    return [*blocks, GAP, *describe_arguments(call)]


def describe_arguments(call: ValidatedCall) -> list[Block]:
    """Show every character of every value that will run."""
    return _describe_values(call, left_out=()) or [WrappedText("No arguments.")]


def _describe_links(call: ValidatedCall, workspace: Path) -> list[Block]:
    blocks: list[Block] = []
    for real_path, written_path in call.resources.aliases.items():
        target = Path(real_path).relative_to(workspace)
        blocks.append(WrappedText(f"{written_path} is a link to {target}", "bold"))
    return blocks


def _describe_values(call: ValidatedCall, left_out: Container[str]) -> list[Block]:
    blocks = []
    for name, value in call.values.items():
        if name not in left_out:
            blocks += _describe_argument(name, value, is_default=name not in call.arguments)
    return blocks


def _describe_argument(name: str, value: object, *, is_default: bool) -> list[Block]:
    if isinstance(value, str):
        text = value
        inline_text = f'"{value}"'
        language = ""
    else:
        text = to_json(value, indent=2)
        inline_text = text
        language = "json"

    remark = " (default)" if is_default else ""
    is_short = len(name) + len(text) <= MAX_INLINE_ARGUMENT_CHARS
    # A prefix is drawn as it is, so only a plain name may become one.
    if is_short and text.isprintable() and name.isidentifier():
        return [WrappedText(inline_text + remark, prefix=(f"{name:<10} ", ACCENT))]
    return [WrappedText(name + remark, ACCENT), *verbatim_blocks(text, language, CODE_GUTTER)]
