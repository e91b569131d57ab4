"""The system prompt, the example turns that a very small model needs, and files named with `@`."""

import re
from pathlib import Path

from toolchat import events as ev
from toolchat.errors import ToolchatError
from toolchat.files import is_secret, read_user_text
from toolchat.history import Entry, Message, Round
from toolchat.text import to_json

DEFAULT_SYSTEM = (
    "You help a developer in their terminal. Use the tools when they help. Paths are relative to the workspace."
)
MOST_ATTACHED_BYTES = 100_000
_MENTION = re.compile(r'(?<!\S)@(?:"([^"\n]+)"|(\S+))')
# The user's words, the tool, its arguments, its result, and the answer.
_EXAMPLES = [
    (
        "What does todo.txt say?",
        "fs.read",
        {"path": "todo.txt"},
        "Call the dentist on Monday.",
        "It says: Call the dentist on Monday.",
    ),
    (
        "What is the weather in Lima?",
        "weather.current",
        {"city": "Lima"},
        '{"place":"Lima, Peru","sky":"fog","temperature":"17 °C"}',
        "In Lima it is 17 °C, with fog.",
    ),
    ("Run the command whoami", "shell.run", {"command": "whoami"}, "guest", "The command printed: guest"),
    (
        "Write good morning into a.txt",
        "fs.write",
        {"path": "a.txt", "content": "good morning"},
        "Created a.txt.",
        "I created a.txt.",
    ),
    (
        "Run the command reboot",
        "shell.run",
        {"command": "reboot"},
        "[error] denied by the user",
        "You denied that, so it did not run.",
    ),
    ("Read the file port.cfg", "fs.read", {"path": "port.cfg"}, "The port is 5120.", "It says: The port is 5120."),
]


def _workspace_text(workspace: Path, name: str) -> str | None:
    """None if there is no such file. A link cannot make it a file from outside, or a secret."""
    try:
        path = (workspace / name).resolve()
        if not path.is_file():
            return None
    except (OSError, RuntimeError, ValueError):
        return None
    if not path.is_relative_to(workspace) or is_secret(path.relative_to(workspace)):
        raise ToolchatError(f"{name} is a secret file or is outside the workspace, so it is not sent.")
    if path.stat().st_size > MOST_ATTACHED_BYTES:
        raise ToolchatError(f"{name} is past the limit of {MOST_ATTACHED_BYTES // 1000} KB for a file in a prompt.")
    return read_user_text(path)


def system_prompt(own: str, workspace: Path) -> str:
    guide = (_workspace_text(workspace, "AGENTS.md") or "").strip()
    return (own or DEFAULT_SYSTEM) + (f"\n\nThe workspace's AGENTS.md says:\n{guide}" if guide else "")


def mentioned_files(message: str, workspace: Path) -> list[str]:
    """A note for each `@path` that names a file. Any other `@word` is left as it is."""
    names = dict.fromkeys(quoted or bare.rstrip(".,;:!?)") for quoted, bare in _MENTION.findall(message))
    texts = {name: _workspace_text(workspace, name) for name in names}
    return [f"The user attached {name}:\n{text}" for name, text in texts.items() if text is not None]


def example_turns(offered: set[str]) -> list[Entry]:
    entries: list[Entry] = [Message("Hello!"), Round(ev.ReplyEnded(text="Hello! What can I do for you?"))]
    for number, (words, tool, arguments, result, answer) in enumerate(_EXAMPLES, 1):
        if tool in offered:
            call = ev.Call(number=-number, id=f"example0{number}", name=tool, arguments=to_json(arguments))
            calling = Round(ev.ReplyEnded(calls=[call]), results={-number: ev.CallEnded(-number, "done", result)})
            entries += [Message(words), calling, Round(ev.ReplyEnded(text=answer))]
    return entries if len(entries) > 2 else []  # The greeting alone would teach it never to call.
