"""What toolchat's decoder forgives in any API, but the official SDKs and their users do not."""

from collections.abc import Iterable, Iterator

from toolchat.core.diagnosis import Diagnosis
from toolchat.core.tools import Json
from toolchat.dialects.reply_rules.faults import UNSTREAM, blame_server
from toolchat.dialects.reply_rules.reading import Reading

_UPDATE = "Update the server or gateway, or mend the call in the program before it is used."


def check_framing(reading: Reading, body: Json) -> Iterator[Diagnosis]:
    if body.get("stream") and not reading.is_stream:
        yield blame_server(
            "not-streamed",
            "A stream was asked for and one JSON body came, in which an SDK finds no call.",
            "Ask without streaming when the request has tools.",
            reading.events[0].line,
        )
    for event in reading.events[:-1]:
        if not event.is_closed:
            problem = "No blank line ends this event, so an SDK joins it to the next and fails."
            yield blame_server("joined-events", problem, UNSTREAM, event.line)


def check_ids(ids: Iterable[tuple[object, int]]) -> Iterator[Diagnosis]:
    """Check the id that the server gave each call. Each comes with its line."""
    seen = set()
    for call_id, line in ids:
        if not call_id:
            problem = "A call has no id, so a program cannot say which call a result answers."
            yield blame_server("call-id", problem, _UPDATE, line)
        elif str(call_id) in seen:
            problem = "Two calls have one id, so a program cannot tell their results apart."
            yield blame_server("call-id", problem, _UPDATE, line)
        seen.add(str(call_id))


def blame_arguments_type(came: str, wanted: str, line: int) -> Diagnosis:
    problem = f"A call's arguments come as {came}, where the API and its SDKs have {wanted}."
    return blame_server("arguments-type", problem, _UPDATE, line)
