"""Draws what an open card has under its heading."""

from collections.abc import Iterator

from textual.strip import Strip

from toolchat.core.events import CallEnded
from toolchat.core.result_sources import describe_source
from toolchat.core.tools import Json
from toolchat.core.traffic_text import summarize_frames, write_output
from toolchat.ui.render.call_facts import CallFacts
from toolchat.ui.render.call_summary import main_argument_name
from toolchat.ui.render.card_arguments import draw_arguments
from toolchat.ui.render.diff import first_changes
from toolchat.ui.render.excerpts import Excerpt, take_first_rows, take_head, take_tail
from toolchat.ui.render.line import make_line, to_strip
from toolchat.ui.render.printed import keep_last_redraws
from toolchat.ui.render.results import Formatted, format_result
from toolchat.ui.render.text_blocks import wrapped_blocks
from toolchat.ui.theme import EFFECT_STYLES, MUTED
from toolchat.util.formatting import format_duration, pluralize

MAX_NOTE_ROWS = 3
MAX_DEBUG_ROWS = 4

_WRAPPED = "The above exception was the direct"


def draw_body(call: CallFacts, width: int, max_rows: int, *, hides_main: bool) -> Iterator[Strip]:
    """The output takes up to `max_rows`. The main argument can be left to the heading."""
    is_growing = call.state == "streaming" and not call.arguments_text.endswith('"}')
    yield from draw_arguments(_pick_arguments(call, hides_main), width, is_growing=is_growing)
    for note in call.notes:
        source = Formatted(note, lambda text: wrapped_blocks(text, MUTED))
        yield from _draw_head(source, width, MAX_NOTE_ROWS)

    if call.shows_diff:
        yield from _draw_changes(call, width, max_rows)
    elif call.output.strip():
        source_words = describe_source(call.ended)
        if source_words:
            yield _draw_muted(f"{source_words}:", width)
        yield from _draw_output(call, width, max_rows)
    if call.printed.text.strip():
        yield from _draw_printed(call.printed.text, width, max_rows, call.printed.lines_above)
    if call.ended is not None:
        yield from _draw_extras(call.ended, width)
    yield from _draw_traffic(call, width, max_rows)


def draw_remarks(call: CallFacts, width: int) -> Iterator[Strip]:
    """Say what a call could do, and who let it run."""
    if call.was_passed_on:
        approval = f" · approved: {call.approved_by}" if call.approved_by else ""
        yield _draw_muted(f"passed on{approval}", width)
        return
    if call.effect is None or describe_source(call.ended):
        return
    remarks = []
    if call.ended is not None and call.ended.seconds:
        remarks.append(format_duration(call.ended.seconds))
    if call.approved_by and call.effect != "read":
        remarks.append(f"approved: {call.approved_by}")
    rest = "".join(f" · {remark}" for remark in remarks)
    yield to_strip(make_line((call.effect, EFFECT_STYLES[call.effect]), (rest, MUTED)), width)


def _pick_arguments(call: CallFacts, hides_main: bool) -> Json:
    hidden = main_argument_name(call.arguments) if hides_main else None
    arguments = {name: value for name, value in call.arguments.items() if name != hidden}
    if not call.shows_diff:
        return arguments
    return {name: value for name, value in arguments.items() if not _is_in_diff(value, call.diff)}


def _is_in_diff(value: object, diff: str) -> bool:
    if not isinstance(value, str):
        return False
    first_line, _, _ = value.strip().partition("\n")
    return first_line.strip() in diff


def _draw_changes(call: CallFacts, width: int, max_rows: int) -> Iterator[Strip]:
    blocks, change_count = first_changes(call.diff, call.path, max_rows)
    if not blocks:
        return
    excerpt = take_first_rows(blocks, change_count, width, max_rows)
    yield from excerpt.rows
    yield from _count_rest(excerpt, "{} changed below", call.diff, width)


def _draw_output(call: CallFacts, width: int, max_rows: int) -> Iterator[Strip]:
    """A command, an error and live output matter most at their end."""
    source = call.format_output()
    if call.progress is not None:
        return _draw_tail(source, width, max_rows, call.progress.lines_above)
    if call.is_command or call.state == "failed":
        return _draw_tail(source, width, max_rows)
    return _draw_head(source, width, max_rows)


def _draw_extras(ended: CallEnded, width: int) -> Iterator[Strip]:
    for media in ended.media:
        yield _draw_muted(f"{media.media_type} {media.name}", width)
    if ended.whole is not None:
        share = f"{len(ended.shown):,} of {pluralize(len(ended.whole), 'character')}"
        yield _draw_muted(f"the model saw {share}", width)
    if ended.debug.strip():
        yield from _draw_printed(ended.debug, width, MAX_DEBUG_ROWS)


def _draw_traffic(call: CallFacts, width: int, max_rows: int) -> Iterator[Strip]:
    """The frames take one row, and the pager has them whole."""
    output = write_output(call.traffic)
    # The SDK wraps a tool's exception in its own, which is printed last and says nothing.
    output, *wrapper = output.rsplit(_WRAPPED, 1) if call.state == "failed" else [output]
    if output.strip():
        yield from _draw_printed(output, width, max_rows)
    if wrapper:
        yield _draw_muted("… 1 more exception below", width)
    frames = summarize_frames(call.traffic)
    if frames:
        yield _draw_muted(frames, width)


def _draw_printed(text: str, width: int, max_rows: int, lines_above: int = 0) -> Iterator[Strip]:
    yield _draw_muted("not sent to the model:", width)
    source = format_result(keep_last_redraws(text).rstrip())
    yield from _draw_tail(source, width, max_rows, lines_above)


def _draw_head(source: Formatted, width: int, max_rows: int) -> Iterator[Strip]:
    excerpt = take_head(source, width, max_rows)
    yield from excerpt.rows
    yield from _count_rest(excerpt, "{} below", source.text, width)


def _draw_tail(
    source: Formatted, width: int, max_rows: int, lines_above: int = 0
) -> Iterator[Strip]:
    excerpt = take_tail(source, width, max_rows)
    excerpt = excerpt._replace(hidden_lines=excerpt.hidden_lines + lines_above)
    yield from _count_rest(excerpt, "{} above", source.text, width)
    yield from excerpt.rows


def _count_rest(excerpt: Excerpt, template: str, text: str, width: int) -> Iterator[Strip]:
    if excerpt.hidden_lines:
        lines = pluralize(excerpt.hidden_lines, "line")
        yield _draw_muted(f"… {template.format(lines)}", width)
    elif excerpt.has_cut_line:
        yield _draw_muted(f"… {pluralize(len(text), 'character')} in all", width)


def _draw_muted(text: str, width: int) -> Strip:
    return to_strip(make_line((text, MUTED)), width)
