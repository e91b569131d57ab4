"""Rules on the content blocks of a Messages reply."""

from collections.abc import Iterator

from toolchat.core.diagnosis import Diagnosis
from toolchat.core.tools import Json
from toolchat.dialects.lenient import get_object, list_objects
from toolchat.dialects.reply_rules.faults import UNSTREAM, blame_server, quote
from toolchat.dialects.reply_rules.reading import Reading
from toolchat.dialects.reply_rules.sdk_reading import blame_arguments_type, check_ids

_WORD_BLOCKS = ("text", "thinking")


def find_faults(reading: Reading) -> Iterator[Diagnosis]:
    """Find arguments that are sent to a block which cannot take them."""
    kinds: dict[str, object] = {}
    for event in reading.events:
        index = str(event.data.get("index"))
        match event.data:
            case {"type": "message_start", "message": {"content": list(blocks)}}:
                kinds |= {str(at): each.get("type") for at, each in enumerate(list_objects(blocks))}
            case {"type": "content_block_start", "content_block": dict(block)}:
                kinds[index] = block.get("type")
            case {"type": "content_block_delta", "delta": {"type": "input_json_delta"} as delta}:
                is_lost = kinds.get(index) in _WORD_BLOCKS and delta.get("partial_json")
                if is_lost or index not in kinds:
                    problem = f"Arguments come for block {quote(index)}, never opened as a call."
                    calls = reading.reply.calls
                    emptied = next((call for call in calls if call.arguments in ("", "{}")), None)
                    yield blame_server("unopened-block", problem, UNSTREAM, event.line, emptied)
                    return


def find_quirks(reading: Reading) -> Iterator[Diagnosis]:
    if reading.is_stream:
        yield from _check_stream(reading)

    calls = [(block, line) for block, line in _list_blocks(reading) if _is_call(block)]
    for block, line in calls:
        if isinstance(block.get("input"), str) and not reading.is_stream:
            yield blame_arguments_type("a string", "an object", line)
    yield from check_ids((block.get("id"), line) for block, line in calls)


def _check_stream(reading: Reading) -> Iterator[Diagnosis]:
    """Anthropic's SDK appends each block to a list, and looks a delta's block up by its index."""
    events = [event for event in reading.events if event.data.get("type") not in (None, "ping")]
    if events and events[0].data["type"] != "message_start":
        problem = "The stream does not begin with `message_start`, so an SDK fails."
        yield blame_server("missing-event", problem, UNSTREAM, events[0].line)

    count = 0
    for event in events:
        index = event.data.get("index")
        match event.data["type"]:
            case "message_start":
                count = len(list_objects(get_object(event.data, "message").get("content")))
            case "content_block_start" if index == count:
                count += 1
            case "content_block_start":
                problem = (
                    f"A block has index {quote(str(index))} where {count} is due, so an SDK fails "
                    "or gives its deltas to another block."
                )
                yield blame_server("call-index", problem, UNSTREAM, event.line)
            case "content_block_delta" | "content_block_stop" if index not in range(count):
                problem = f"Block {quote(str(index))} was never opened, so an SDK fails."
                yield blame_server("unopened-block", problem, UNSTREAM, event.line)

    for event in events:
        if not event.name and _is_call(get_object(event.data, "content_block")):
            problem = "A call's event has no `event:` line, so Anthropic's SDK passes over it."
            yield blame_server("unnamed-event", problem, UNSTREAM, event.line)


def _list_blocks(reading: Reading) -> Iterator[tuple[Json, int]]:
    for event in reading.events:
        message = get_object(event.data, "message") or event.data
        for block in [
            get_object(event.data, "content_block"),
            *list_objects(message.get("content")),
        ]:
            yield block, event.find_line('"tool_use"')


def _is_call(block: Json) -> bool:
    return block.get("type") == "tool_use"
