"""What the screen says until a conversation has arrived."""

from collections.abc import Mapping
from dataclasses import dataclass

from toolchat.tap.variables import write_exports
from toolchat.ui.render.block import GAP, Block
from toolchat.ui.render.text_blocks import verbatim_blocks, wrapped_blocks
from toolchat.ui.theme import CAUTION, MUTED
from toolchat.util.formatting import pluralize

_BULLET = ("  · ", MUTED)
_CAUSES_OF_NO_REQUEST = (
    "The program may set a base URL of its own, in code, config or a .env file.",
    'codex ignores the variable. Give it -c openai_base_url="$OPENAI_BASE_URL".',
    "A program in a container or on another machine cannot reach the relay.",
)
_CAUSES_OF_NO_REPLY = (
    "Only /chat/completions, /responses and /messages make a conversation. The rest is passed on.",
    "The program may have stopped at an error, such as a refused key, before it asked the model.",
    "Its replies may come from another client, whose base URL is set in code or config.",
)


@dataclass(frozen=True, kw_only=True)
class Wait:
    variables: Mapping[str, str]
    has_command: bool
    request_count: int
    is_overdue: bool
    has_ended: bool


def describe_silence(request_count: int, *, has_ended: bool) -> str:
    if request_count:
        return f"{pluralize(request_count, 'request')} came, but none for a model's reply."
    if has_ended:
        return "The program has ended, and nothing has arrived."
    return "Nothing has arrived yet."


def describe_wait(wait: Wait) -> list[Block]:
    blocks = [GAP]
    if not wait.has_command:
        blocks += wrapped_blocks("Set these in another terminal, and run your program there.")
        blocks += [GAP, *verbatim_blocks(write_exports(wait.variables), gutter="  "), GAP]
    if not wait.is_overdue and not wait.has_ended:
        return blocks + wrapped_blocks("Waiting for the program's first request.", MUTED)

    silence = describe_silence(wait.request_count, has_ended=wait.has_ended)
    blocks += wrapped_blocks(silence, CAUTION, ("! ", CAUTION))
    if wait.has_command and not wait.request_count:
        names = "OPENAI_BASE_URL and ANTHROPIC_BASE_URL"
        blocks += wrapped_blocks(f"The program was given {names}, and no input.", MUTED, _BULLET)
    for cause in _CAUSES_OF_NO_REPLY if wait.request_count else _CAUSES_OF_NO_REQUEST:
        blocks += wrapped_blocks(cause, MUTED, _BULLET)
    return blocks
