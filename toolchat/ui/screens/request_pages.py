"""The inspector's pages for a request: one for reading, and then the exact forms."""

import re
from functools import partial

from toolchat.config.setup_text import describe_setup
from toolchat.core import events as ev
from toolchat.core.diagnosis import Diagnosis
from toolchat.core.errors import ToolchatError
from toolchat.sdk.exact_json import read_json
from toolchat.sessions.trace import RequestStep, Trace
from toolchat.ui.render.block import Block
from toolchat.ui.render.marks import mark_lines
from toolchat.ui.render.text_blocks import verbatim_blocks, wrapped_blocks
from toolchat.ui.screens.body_outline import outline_body
from toolchat.ui.screens.page import Page, exact_page, format_size, text_section
from toolchat.ui.screens.section import Section
from toolchat.ui.theme import BAD, CAUTION, MUTED
from toolchat.util.text import one_line, to_json

MAX_CHANGE_CHARS = 400

REQUEST_PAGE = "Request"
RECEIVED_PAGE = "Received"

_LINE_END = re.compile(r"\r\n|\r|\n")


def list_request_pages(
    trace: Trace, step: RequestStep, fault: Diagnosis | None = None
) -> list[Page]:
    """The pages mark the places that a fault points to."""
    pointer = "" if fault is None else fault.pointer
    line = 0 if fault is None else fault.line
    body = partial(trace.body, step)
    return [
        Page(REQUEST_PAGE, partial(_describe_request, trace, step, pointer), body, "copy body"),
        exact_page("Sent", lambda: to_json(read_json(body()), indent=2), "json"),
        exact_page("Sent, exactly", body),
        Page(RECEIVED_PAGE, partial(_describe_stream, step, line), partial(_join_stream, step)),
        exact_page("Setup", partial(_list_setup, step)),
    ]


def _list_setup(step: RequestStep) -> str:
    if step.setup is None:
        return "No setup was saved with this request."
    return "\n".join(describe_setup(step.setup))


def _describe_request(trace: Trace, step: RequestStep, pointer: str) -> list[Block]:
    blocks = wrapped_blocks(step.summary) + wrapped_blocks(f"POST {step.sent.url}", MUTED)
    if step.reply is not None:
        blocks += _describe_reply(step.reply)
    try:
        body = read_json(trace.body(step))
    except ToolchatError as error:
        return blocks + wrapped_blocks(str(error), BAD)
    return blocks + _describe_changes(trace, step) + outline_body(body, pointer)


def _describe_reply(reply: ev.ReplyEnded) -> list[Block]:
    hosted = "\n".join(f"{name}: {details}" for name, details in reply.hosted)
    return [
        *_prose_section("Problem", reply.problem, BAD, is_open=True),
        *_prose_section("Reasoning", reply.reasoning, MUTED, is_open=False),
        *_prose_section("Reply", reply.text, "", is_open=True),
        *text_section("Run by the provider", hosted),
    ]


def _prose_section(title: str, text: str, style: str, *, is_open: bool) -> list[Block]:
    if not text:
        return []
    make_content = partial(wrapped_blocks, text, style, ("  ", ""))
    return [Section(title, text, make_content, is_open=is_open, size=format_size(text))]


def _describe_changes(trace: Trace, step: RequestStep) -> list[Block]:
    changes = trace.changes(step)
    if not changes.lines:
        return wrapped_blocks(changes.verdict, MUTED)

    def make_content() -> list[Block]:
        lines = "\n".join(one_line(line, MAX_CHANGE_CHARS) for line in changes.lines)
        verdict = wrapped_blocks(changes.verdict, style, ("  ", ""))
        return verdict + verbatim_blocks(lines, "diff", "  ")

    style = CAUTION if changes.breaks_cache else MUTED
    section = Section(
        "Changes",
        "\n".join(changes.lines),
        make_content,
        is_open=changes.breaks_cache,
        preview=changes.verdict,
    )
    return [section]


def _describe_stream(step: RequestStep, faulty_line: int) -> list[Block]:
    rows: list[str] = []
    marked = range(0)
    first_line = 1
    for seconds, chunk in step.chunks:
        lines = _LINE_END.split(chunk)
        for number, line in enumerate(lines, first_line):
            if line and number <= faulty_line:  # A blank line has no row to mark.
                marked = range(len(rows), len(rows) + 1)
            if line:
                rows.append(f"{seconds:8.3f}  {line}")
        first_line += len(lines) - 1
    if marked:
        return mark_lines(rows, marked)
    return verbatim_blocks("\n".join(rows) or "Nothing was received.")


def _join_stream(step: RequestStep) -> str:
    return "".join(lines for _, lines in step.chunks)
