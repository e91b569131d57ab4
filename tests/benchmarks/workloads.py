"""The streams, stores and plugins that the benchmarks use."""

from contextlib import closing

from tests.support.server import answer, asking, slices, sse
from toolchat.core import events as ev
from toolchat.sessions.bodies import split_body
from toolchat.sessions.database import Database
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.store import Store
from toolchat.util.masking import Masker

END = "THE-END"

_SECTION = (
    "## Part\n\n"
    "Some **bold** and `coded` words, long enough to wrap in a pane of the usual width.\n\n"
    "- one\n- two\n\n"
    "```python\ndef f(x):\n    return x + 1\n```\n\n"
)

# An answer of each shape has this head, and then repeats this unit.
SHAPES = {
    "mixed": ("", _SECTION),
    "one fence": ("```python\n", "total = sum(range(10))  # add\n"),
    "one paragraph": ("", "many plain words "),
    "one table": ("| a | b |\n|---|---|\n", "| left | right |\n"),
}

_TOOL = """\
@tool(effect="read")
def job{number}(name: str, size: int = 1) -> str:
    "Do chore {number}."
    return name
"""


def text(shape, size):
    head, unit = SHAPES[shape]
    return f"{head}{unit * (size // len(unit))}\n\n{END}\n"


def long_answer(shape, size):
    return _encode(answer(text(shape, size), 4))


def big_call(size):
    content = "a line of the file, about fifty characters long..\n" * (size // 50)
    return _encode(asking(("fs.write", {"path": "big.txt", "content": content}), size=12))


def _encode(events):
    """Encode a stream ahead of time, so that the server takes little of the CPU."""
    return [sse(batch).encode() for batch in slices(events, 200)]


def many_tools(count):
    return "".join(_TOOL.format(number=number) for number in range(count))


def last_words(messages):
    """Return the words that end a session with this many messages."""
    return f"Answer-{messages // 2 - 1}."


def store_long_session(world, messages):
    """Store a session as a chat would record it. Return its id and the store's size in bytes."""
    events = []
    for turn in range(messages // 2):
        events += _record_turn(turn)
    if not events:
        events.append(ev.Notice(last_words(messages)))

    info = SessionInfo.new(world.folder)
    with closing(Database(world.folders)) as database:
        store = Store(database, Masker({}))
        store.append(info, [ev.Record(info.created, event) for event in events])
    return info.id, database.path.stat().st_size


def _record_turn(turn):
    question = f"Question {turn}, in a few words?"
    reply = f"{_SECTION}Answer-{turn}."
    messages = [{"role": "user", "content": question}, {"role": "assistant", "content": reply}]
    _, question_piece, reply_piece, *_ = split_body({"": messages})
    if turn == 0:
        body = ['{"messages":[', "{}", reply_piece, "]}"]
    else:
        pieces_before_closing = 2 * turn + 1
        body = [(0, pieces_before_closing), question_piece, reply_piece, "]}"]
    return [
        ev.TurnStarted(question),
        ev.RequestSent(url="", api="chat", model="mock", first_call=1, body=body),
        ev.StreamReceived([(0.1, sse(answer(reply, 40)))]),
        ev.ReplyEnded(text=reply),
        ev.TurnEnded("done"),
    ]


def store_many_sessions(world, count):
    with closing(Database(world.folders)) as database:
        store = Store(database, Masker({}))
        for number in range(count):
            events = [
                ev.TurnStarted(f"Question {number}"),
                ev.ReplyEnded(text=_SECTION),
                ev.TurnEnded("done"),
            ]
            records = [ev.Record(number, event) for event in events]
            store.append(SessionInfo.new(world.folder), records)
