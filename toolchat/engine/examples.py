"""The example turns without which a very small model would not call tools."""

from collections.abc import Collection
from dataclasses import dataclass

from toolchat.core import events as ev
from toolchat.core.history import Entry, Round, UserMessage
from toolchat.core.tools import Json
from toolchat.util.text import to_json


@dataclass(frozen=True, kw_only=True)
class _Example:
    message: str
    tool: str
    arguments: Json
    result: str
    answer: str


_EXAMPLES = (
    _Example(
        message="What does todo.txt say?",
        tool="fs.read",
        arguments={"path": "todo.txt"},
        result="Call the dentist on Monday.",
        answer="It says: Call the dentist on Monday.",
    ),
    _Example(
        message="What is the weather in Lima?",
        tool="weather.current",
        arguments={"city": "Lima"},
        result='{"place":"Lima, Peru","sky":"fog","temperature":"17 °C"}',
        answer="In Lima it is 17 °C, with fog.",
    ),
    _Example(
        message="Run the command whoami",
        tool="shell.run",
        arguments={"command": "whoami"},
        result="guest",
        answer="The command printed: guest",
    ),
    _Example(
        message="Write good morning into a.txt",
        tool="fs.write",
        arguments={"path": "a.txt", "content": "good morning"},
        result="Created a.txt.",
        answer="I created a.txt.",
    ),
    _Example(
        message="Run the command reboot",
        tool="shell.run",
        arguments={"command": "reboot"},
        result="[error] denied by the user",
        answer="You denied that, so it did not run.",
    ),
    _Example(
        message="Read the file port.cfg",
        tool="fs.read",
        arguments={"path": "port.cfg"},
        result="The port is 5120.",
        answer="It says: The port is 5120.",
    ),
)


def example_turns(listed_tools: Collection[str]) -> list[Entry]:
    """Return the turns that use these tools, to stand before the real history."""
    turns: list[Entry] = []
    for position, example in enumerate(_EXAMPLES, start=1):
        if example.tool in listed_tools:
            turns += _to_entries(example, position)
    if not turns:  # The greeting alone would teach the model never to call.
        return []
    greeting = Round(ev.ReplyEnded(text="Hello! What can I do for you?"))
    return [UserMessage("Hello!"), greeting, *turns]


def _to_entries(example: _Example, position: int) -> list[Entry]:
    number = -position  # Real calls are numbered from 1 upwards.
    call = ev.Call(
        number=number,
        id=f"example0{position}",
        name=example.tool,
        arguments=to_json(example.arguments),
    )
    result = ev.CallEnded(number, "done", example.result)
    return [
        UserMessage(example.message),
        Round(ev.ReplyEnded(calls=[call]), results={number: result}),
        Round(ev.ReplyEnded(text=example.answer)),
    ]
