"""What the pager shows of a call, and what is copied of it."""

from functools import partial

from toolchat.core.result_sources import describe_source
from toolchat.core.traffic import TrafficLine
from toolchat.core.traffic_text import write_offset, write_output, write_traffic
from toolchat.ui.dialogs.pager import Page, Pager
from toolchat.ui.render.ansi import strip_colours
from toolchat.ui.render.block import Block
from toolchat.ui.render.call_facts import CallFacts
from toolchat.ui.render.call_states import choose_style
from toolchat.ui.render.call_summary import main_argument
from toolchat.ui.render.diff import diff_blocks
from toolchat.ui.render.fields import field_blocks
from toolchat.ui.render.printed import Printed, keep_last_redraws
from toolchat.ui.render.results import result_blocks
from toolchat.ui.render.text_blocks import section_blocks, verbatim_blocks, wrapped_blocks
from toolchat.ui.render.traffic import line_blocks
from toolchat.ui.theme import MUTED
from toolchat.util.formatting import pluralize

_REFRESH_SECONDS = 0.25


class CallPager(Pager):
    """Keeps up with its call until that has ended."""

    def __init__(self, call: CallFacts) -> None:
        super().__init__(_make_title(call), list_pages(call))
        self._call = call
        self._shown_texts = self._list_texts()

    def on_mount(self) -> None:
        if self._call.is_under_way:
            self._timer = self.set_interval(_REFRESH_SECONDS, self._catch_up)

    async def _catch_up(self) -> None:
        if not self._call.is_under_way:
            self._timer.pause()
        texts = self._list_texts()
        if texts != self._shown_texts:
            self._shown_texts = texts
            await self.show_pages(_make_title(self._call), list_pages(self._call))

    def _list_texts(self) -> tuple[object, ...]:
        call = self._call
        return (call.state, call.arguments_text, call.output, call.printed.text, len(call.traffic))


def _make_title(call: CallFacts) -> str:
    number = "" if call.number is None else f"{call.number} "
    shape = choose_style(call.state, call.ended).shape
    return f"{number}{shape} {call.name} {main_argument(call.arguments)}"


def list_pages(call: CallFacts) -> list[Page]:
    """The first page is the one that matters most, and there always is one."""
    pages = []
    if call.shows_diff:
        pages.append(Page("Diff", partial(diff_blocks, call.diff, call.path), call.diff))
    output = strip_colours(call.output)
    if call.state == "running":
        printed = strip_colours(_find_printed(call).text)
        so_far = "\n".join(filter(None, [output, printed]))
        pages.append(Page("Output so far", partial(_describe_output, call), so_far, follows=True))
    elif call.output:
        text, make_blocks = call.format_output()
        title = describe_source(call.ended).capitalize() or "Result"
        pages.append(Page(title, partial(make_blocks, text), output, follows=call.has_failed))

    ended = call.ended
    if ended is not None and ended.debug:
        pages.append(Page("Debug", partial(result_blocks, ended.debug), strip_colours(ended.debug)))
    said = write_output(call.traffic)
    if said and ended is not None:
        describe_said = partial(_describe_printed, Printed(said))
        pages.append(Page("Stderr and log", describe_said, strip_colours(said), follows=True))
    if call.traffic:
        describe = partial(_describe_traffic, call.traffic)
        pages.append(Page("Traffic", describe, write_traffic(call.traffic)))
    pages.append(Page("Arguments", partial(_describe_arguments, call), copy_arguments(call)))
    if ended is not None and (ended.whole is not None or call.was_edited):
        pages.append(
            Page("As the model saw it", partial(verbatim_blocks, ended.shown), ended.shown)
        )
    return pages


def copy_arguments(call: CallFacts) -> str:
    """A lone text, such as a command, is copied as itself. Anything else is JSON."""
    # Arguments that the gate has not read may be cut off, and are copied as they came.
    valid_arguments = call.valid_arguments or {}
    match list(valid_arguments.values()):
        case [str(text)]:
            return text
    return call.arguments_text


def _find_printed(call: CallFacts) -> Printed:
    return Printed(write_output(call.traffic)) if call.traffic else call.printed


def _describe_traffic(lines: list[TrafficLine]) -> list[Block]:
    blocks = []
    for line in lines:
        blocks += line_blocks(line, write_offset(line.at - lines[0].at))
    return blocks


def _describe_output(call: CallFacts) -> list[Block]:
    blocks = [*_describe_progress(call), *_describe_printed(_find_printed(call))]
    return blocks or wrapped_blocks("No output yet.", MUTED)


def _describe_printed(printed: Printed) -> list[Block]:
    if not printed.text:
        return []
    blocks = result_blocks(keep_last_redraws(printed.text))
    if printed.lines_above:
        earlier = pluralize(printed.lines_above, "earlier line")
        return [*wrapped_blocks(f"… {earlier} not kept", MUTED), *blocks]
    return blocks


def _describe_progress(call: CallFacts) -> list[Block]:
    if call.progress is None:
        return []
    blocks = result_blocks(call.progress.text)
    if call.progress.lines_above:
        earlier = pluralize(call.progress.lines_above, "earlier line")
        return [*wrapped_blocks(f"… {earlier} will come with the result", MUTED), *blocks]
    return blocks


def _describe_arguments(call: CallFacts) -> list[Block]:
    if call.valid_arguments is None:
        blocks = section_blocks("As they came", call.arguments_text)
    else:
        blocks = field_blocks(call.valid_arguments)
    for note in call.notes:
        blocks += wrapped_blocks(note)
    return blocks or wrapped_blocks("No arguments.")
