"""What the pager shows of a call, and what is copied of it."""

from functools import partial

from toolchat.core.tools import Json
from toolchat.ui.dialogs.pager import Page, Pager
from toolchat.ui.render.ansi import strip_colours
from toolchat.ui.render.block import Block
from toolchat.ui.render.call_facts import CallFacts
from toolchat.ui.render.call_summary import main_argument
from toolchat.ui.render.diff import diff_blocks
from toolchat.ui.render.results import result_blocks
from toolchat.ui.render.text_blocks import section_blocks, verbatim_blocks, wrapped_blocks
from toolchat.util.text import to_json


def make_pager(call: CallFacts) -> Pager:
    number = "" if call.number is None else f"{call.number} "
    title = f"{number}{call.name} {main_argument(call.arguments)}"
    return Pager(title, list_pages(call))


def list_pages(call: CallFacts) -> list[Page]:
    """The first page is the one that matters most, and there always is one."""
    pages = []
    if call.shows_diff:
        pages.append(Page("Diff", partial(diff_blocks, call.diff, call.path), call.diff))
    if call.output:
        title = "Output so far" if call.ended is None else "Result"
        text, make_blocks = call.format_output()
        pages.append(Page(title, partial(make_blocks, text), strip_colours(call.output)))

    ended = call.ended
    if ended is not None and ended.debug:
        pages.append(Page("Debug", partial(result_blocks, ended.debug), strip_colours(ended.debug)))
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


def _describe_arguments(call: CallFacts) -> list[Block]:
    if call.valid_arguments is None:
        blocks = section_blocks("As they came", call.arguments_text)
    else:
        blocks = _describe_values(call.valid_arguments)
    for note in call.notes:
        blocks += wrapped_blocks(note)
    return blocks or wrapped_blocks("No arguments.")


def _describe_values(arguments: Json) -> list[Block]:
    blocks = []
    for name, value in arguments.items():
        if isinstance(value, str) and value:
            blocks += section_blocks(name, value)
        else:
            blocks += section_blocks(name, to_json(value, indent=2), "json")
    return blocks
