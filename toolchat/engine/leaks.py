"""Tells the user of a call that came as text and did not run, and what would make it run."""

from collections.abc import Sequence
from dataclasses import dataclass

from toolchat.core import events as ev
from toolchat.core.tools import ToolSpec
from toolchat.dialects.calls.arguments import is_whole_object
from toolchat.dialects.decoding.drafts import ReplyDraft
from toolchat.dialects.errors import StreamError
from toolchat.dialects.text_calls.formats import CallFormat
from toolchat.dialects.text_calls.leaks import find_leak, may_hold_call, shows_call

_MAX_TRIED_CHARS = 500_000


@dataclass(frozen=True)
class Leak:
    format_name: str
    explanation: str
    is_read_in_text_mode: bool = False


def explain_leak(
    reply: ev.ReplyEnded,
    tools: Sequence[ToolSpec],
    *,
    has_native_tools: bool,
) -> Leak | None:
    """Return the call that a reply holds as text, if it does. On a huge reply this blocks."""
    if not reply.text.strip() and not reply.calls:
        return _explain_call_in_reasoning(reply.reasoning, tools)
    leaked = find_leak(reply.text, tools)
    if leaked is None:
        return None

    fault = f"The model wrote a call as text ({leaked.name})"
    if not has_native_tools:
        return Leak(
            leaked.name,
            f"{fault} in a form or a place that text mode does not read, so nothing ran. "
            f"Try again, or use native calls with --api chat. {_advise_parser(leaked)}",
        )
    return Leak(
        leaked.name,
        f"{fault}, which the server did not parse, so nothing ran. {_advise_parser(leaked)}",
        _is_read_in_text_mode(reply.text),
    )


def explain_doubt(text: str, tools: Sequence[ToolSpec], *, has_native_tools: bool) -> str | None:
    """Return a warning for an answer that may have been meant as a call. This can block too."""
    if not tools:
        return None
    if not has_native_tools and shows_call(text, tools):
        return "A call in code or in a quotation was taken for an example, and is not run."
    if may_hold_call(text, tools):
        return "The answer holds what may be a call, written as text. It is not run."
    return None


def _explain_call_in_reasoning(reasoning: str, tools: Sequence[ToolSpec]) -> Leak | None:
    leaked = find_leak(reasoning, tools)
    if leaked is None:
        return None
    return Leak(
        leaked.name,
        f"The model left a call ({leaked.name}) in its reasoning, where none runs, and gave no "
        "answer. Try again. If you run the server, check its reasoning parser "
        "(vLLM: --reasoning-parser; llama-server: --reasoning-format), or turn thinking off.",
    )


def _advise_parser(leaked: CallFormat) -> str:
    return (
        "If you run the server, give it the model's own template and tool parser (vLLM: "
        f"--enable-auto-tool-choice --tool-call-parser {leaked.parser or 'NAME'}; "
        "llama-server: --jinja)."
    )


def _is_read_in_text_mode(text: str) -> bool:
    """Put the text through text mode's own reader, so that the offer of it is never false."""
    draft = ReplyDraft(first_call=1, reads_markers=True)
    try:
        draft.add_text(text[:_MAX_TRIED_CHARS])
        draft.flush()
    except StreamError:
        return False
    calls = draft.finish_calls()
    return bool(calls) and all(_is_well_formed(call) for call in calls)


def _is_well_formed(call: ev.Call) -> bool:
    if call.cut or not call.name:
        return False
    if call.written_as:
        return is_whole_object(call.arguments)
    return call.arguments.lstrip()[:1] in ("", "(", "{")
