"""The inspector's pages for a call: one for reading, and then the exact forms."""

from functools import partial

from toolchat.core import events as ev
from toolchat.core.tools import Json
from toolchat.core.traffic_text import write_output
from toolchat.sessions.trace import CallStep
from toolchat.ui.render.ansi import strip_colours
from toolchat.ui.render.block import Block
from toolchat.ui.render.call_states import choose_style
from toolchat.ui.render.diff import diff_blocks
from toolchat.ui.render.fields import field_blocks
from toolchat.ui.render.results import result_blocks
from toolchat.ui.render.text_blocks import verbatim_blocks, wrapped_blocks
from toolchat.ui.screens.page import Page, exact_page, format_size, text_section
from toolchat.ui.screens.section import Section
from toolchat.ui.screens.traffic_page import make_traffic_page
from toolchat.ui.theme import CAUTION, MUTED
from toolchat.util.text import to_json

_RESULT = "Result"


def list_call_pages(step: CallStep) -> list[Page]:
    describe = partial(describe_call, step)
    arguments = exact_page("Arguments", lambda: step.call.arguments, "json")
    fragments = exact_page("Fragments", partial(_list_fragments, step))
    ended = step.ended
    if ended is None:
        pages = [Page("Call", describe, lambda: step.arguments, "copy arguments"), arguments]
    else:
        # What went wrong is the last thing that a command prints.
        section = _RESULT if ended.state == "failed" else ""
        pages = [Page("Call", describe, lambda: ended.result, "copy result", section), arguments]
    if ended is not None and ended.traffic:
        pages.insert(1, make_traffic_page(step))
    if step.request is not None:
        pages.append(fragments)
    if ended is not None:
        pages.append(exact_page("Result", lambda: ended.result))
    if ended is not None and ended.whole is not None:
        pages.append(exact_page("As the model saw it", lambda: ended.shown))
    return pages


def describe_call(step: CallStep) -> list[Block]:
    style = choose_style(step.state, step.ended)
    prefix = (f"{style.shape} ", style.colour)
    blocks = wrapped_blocks(f"{step.tool} · {step.summary}", prefix=prefix)
    if step.ended is not None:
        for fault in step.ended.faults:
            blocks += wrapped_blocks(f"Fault: {fault}", CAUTION)
        blocks += _describe_result(step, step.ended)
    if step.running is not None and step.running.diff:
        diff = step.running.diff
        path = _find_path(step)
        make_diff = partial(diff_blocks, diff, path)
        blocks.append(Section("Change", diff, make_diff, is_open=True, preview=path))
    if step.ended is not None:
        blocks += text_section("Traceback and output", step.ended.debug, "pytb")
        blocks += text_section("Stderr and log", strip_colours(write_output(step.ended.traffic)))
    return blocks + _describe_arguments(step) + _describe_mends(step)


def _describe_result(step: CallStep, ended: ev.CallEnded) -> list[Block]:
    def make_content() -> list[Block]:
        # Only what a read returns is the file's own text.
        is_read = step.ready is not None and step.ready.effect == "read"
        path = _find_path(step) if is_read and ended.state == "done" else ""
        blocks = result_blocks(ended.result, path)
        for media in ended.media:
            blocks += wrapped_blocks(f"With {media.media_type} {media.name}", MUTED)
        return blocks

    size = format_size(ended.result)
    if ended.whole is not None:
        size += f", of which the model saw {format_size(ended.shown)}"
    return [Section(_RESULT, ended.result, make_content, is_open=True, size=size)]


def _find_path(step: CallStep) -> str:
    values = step.values or {}
    path = values.get("path", values.get("file_path"))
    return path if isinstance(path, str) else ""


def _describe_arguments(step: CallStep) -> list[Block]:
    values = step.values
    if values is None:
        return text_section("Arguments as they came", step.arguments)
    if step.ready is None:
        return [_make_fields_section("Arguments", values, is_open=True)]

    blocks: list[Block] = []
    if step.decided is not None and step.decided.edited is not None:
        blocks.append(_make_fields_section("Arguments, as you edited them", values, is_open=True))
        blocks.append(_make_fields_section("Before the edit", step.ready.arguments, is_open=False))
    else:
        blocks.append(_make_fields_section("Arguments", values, is_open=True))
    if step.ready.guess:
        blocks += wrapped_blocks(f"Guessed: {step.ready.guess}", CAUTION)
    return blocks


def _describe_mends(step: CallStep) -> list[Block]:
    event = step.ready or step.ended
    if event is None:
        return []
    blocks: list[Block] = []
    for mend in event.mends:
        blocks += wrapped_blocks(f"Mended: {mend}", CAUTION)
    for mend in event.schema_mends:
        blocks += wrapped_blocks(f"Schema mended: {mend}", MUTED)
    return blocks


def _make_fields_section(title: str, values: Json, *, is_open: bool) -> Section:
    def make_content() -> list[Block]:
        return field_blocks(values) or verbatim_blocks("{}", gutter="  ")

    return Section(title, to_json(values), make_content, is_open=is_open)


def _list_fragments(step: CallStep) -> str:
    """List the fragments of all the reply's calls, so that interleaving shows."""
    deltas = [] if step.request is None else step.request.decode_deltas()
    indexes = {}
    rows = [f"id {step.call.id}, index {step.call.index}", "", "  seconds  [index] fragment"]
    for seconds, event in deltas:
        if isinstance(event, ev.CallStarted):
            indexes[event.call] = event.index
            text = f"name {event.name}"
        elif isinstance(event, ev.ArgumentsDelta):
            text = to_json(event.text)
        else:
            continue
        mark = "›" if event.call == step.call.number else " "
        rows.append(f"{mark} {seconds:7.3f}  [{indexes[event.call]}] {text}")
    return "\n".join(rows)
