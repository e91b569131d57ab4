"""What the approval dialog says about a call."""

from pathlib import Path

from textual.content import Content

from toolchat.core.approval import ApprovalRequest
from toolchat.ui.render.block import GAP, Block
from toolchat.ui.render.line import safe_content
from toolchat.ui.render.text_blocks import CODE_GUTTER, WrappedText, verbatim_blocks
from toolchat.ui.theme import ACCENT
from toolchat.util.text import one_line, to_json

MAX_REASON_CHARS = 150
MAX_NOTE_CHARS = 200
MAX_INLINE_ARGUMENT_CHARS = 59

# Rules that cannot be read in full in the dialog are granted only from their editor.
MAX_OFFERED_RULE_CHARS = 160

_EFFECT_COLOURS = {"read": "$text-muted", "write": "$warning", "irreversible": "$error"}


def offered_rules(request: ApprovalRequest) -> tuple[str, ...]:
    """Return the rules that the dialog shows, and that one key grants."""
    rules = request.verdict.suggested_rules
    if len(", ".join(rules)) > MAX_OFFERED_RULE_CHARS:
        return ()
    return rules


def describe_grant(request: ApprovalRequest) -> Content:
    rules = offered_rules(request)
    if not rules:
        return safe_content("No narrow rule can be offered for this call.")
    text = f"^s grants {', '.join(rules)}"
    if rules == (request.call.spec.name,):
        text += ", for all its calls"
    return safe_content(text)


def describe_reason(request: ApprovalRequest) -> Content:
    """Name the call's effect and why it asks, above the note from its preview."""
    effect = request.call.spec.effect
    reason = request.verdict.reason
    if request.edited:
        reason = f"edited by you; {reason}"
    content = Content.assemble(
        (effect, f"bold {_EFFECT_COLOURS[effect]}"),
        safe_content(f" · {one_line(reason, MAX_REASON_CHARS)}", "$text-muted"),
    )
    if request.preview is not None and request.preview.note:
        content += safe_content(f"\n{one_line(request.preview.note, MAX_NOTE_CHARS)}", "bold")
    return content


def describe_call(request: ApprovalRequest, workspace: Path) -> list[Block]:
    """Show where links lead, the preview, and every character of every value that will run."""
    blocks: list[Block] = []
    for real_path, written_path in request.call.resources.aliases.items():
        target = Path(real_path).relative_to(workspace)
        blocks.append(WrappedText(f"{written_path} is a link to {target}", "bold"))

    preview = request.preview
    if preview is not None and preview.text:
        blocks += verbatim_blocks(preview.text, preview.language)
        blocks.append(GAP)

    for name, value in request.call.values.items():
        if not _is_previewed_command(request, value):
            blocks += _describe_argument(name, value, is_default=name not in request.call.arguments)

    if not blocks:
        return [WrappedText("No arguments.")]
    if blocks[-1] is GAP:
        blocks.pop()
    return blocks


def _is_previewed_command(request: ApprovalRequest, value: object) -> bool:
    if request.preview is None or not request.call.resources.commands:
        return False
    return request.preview.text == value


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
