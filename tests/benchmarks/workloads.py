"""The streams and stores that the benchmarks use."""

from tests.support.server import answer, asking, slices, sse
from toolchat import events as ev
from toolchat.sessions.store import SessionInfo, Store
from toolchat.wire import bodies

_SECTION = "## Part\n\nSome **bold** and `coded` words, long enough to wrap in a pane of the usual width.\n\n"
_SECTION += "- one\n- two\n\n```python\ndef f(x):\n    return x + 1\n```\n\n"
SHAPES = {
    "mixed": ("", _SECTION),
    "one fence": ("```python\n", "total = sum(range(10))  # add\n"),
    "one paragraph": ("", "many plain words "),
    "one table": ("| a | b |\n|---|---|\n", "| left | right |\n"),
}
END = "THE-END"


def text(shape, size):
    head, unit = SHAPES[shape]
    return f"{head}{unit * (size // len(unit))}\n\n{END}\n"


def encoded(events):
    """Ahead of time, so that the server takes little of the CPU."""
    return [sse(batch).encode() for batch in slices(events, 200)]


def long_answer(shape, size):
    return encoded(answer(text(shape, size), 4))


def big_call(size):
    content = "a line of the file, about fifty characters long..\n" * (size // 50)
    return encoded(asking(("fs.write", {"path": "big.txt", "content": content}), size=12))


def long_session(workspace, messages):
    """Recorded as a chat would record it."""
    events, pieces = [], 2
    for turn in range(messages // 2):
        question, reply = f"Question {turn}, in a few words?", f"{_SECTION}Answer-{turn}."
        added = bodies.split_body(
            {"": [{"role": "user", "content": question}, {"role": "assistant", "content": reply}]}
        )
        body = [(0, pieces - 1), *added[1:3], "]}"] if turn else ['{"messages":[', "{}", *added[2:3], "]}"]
        pieces += 2
        events += [
            ev.TurnStarted(question),
            ev.RequestSent(url="", api="chat", model="mock", first_call=1, body=body),
            ev.StreamReceived([(0.1, sse(answer(reply, 40)))]),
            ev.ReplyEnded(text=reply),
            ev.TurnEnded("done"),
        ]
    store, info = Store(str), SessionInfo.new(workspace)
    store.append(info, [ev.Record(info.created, event) for event in events or [ev.Notice("Answer--1.")]])
    store.close()
    return info.id, store.database.path.stat().st_size


def many_sessions(workspace, count):
    store = Store(str)
    store.database.connection.execute("PRAGMA synchronous = OFF")
    for n in range(count):
        events = [ev.TurnStarted(f"Question {n}"), ev.ReplyEnded(text=_SECTION), ev.TurnEnded("done")]
        store.append(SessionInfo.new(workspace), [ev.Record(n, event) for event in events])
    store.close()


def many_tools(count):
    source = (
        '@tool(effect="read")\ndef job{0}(name: str, size: int = 1) -> str:\n    "Do chore {0}."\n    return name\n'
    )
    return "".join(map(source.format, range(count)))
