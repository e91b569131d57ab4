"""The tap's keys. None is one that approves a call, since a dialog can open at any moment."""

from toolchat.ui.widgets.key_hint import KeyHint

SWITCH_KEY = "ctrl+s"

# The tap gives its own meaning to some keys of the chat's commands.
COMMAND_KEYS = {
    "conversation": "f3",
    "output": "f4",
    "variables": "f9",
    "rerun": "ctrl+n",
    "chat": SWITCH_KEY,
}

QUIT = KeyHint("^q", "quit", "app.quit")
RETRY = KeyHint("^r", "retry in a fork", "app.command('retry')")
SEND = KeyHint("enter", "send in a fork")
CALLS = KeyHint("tab", "calls", "screen.focus_calls")
INSPECT = KeyHint("f2", "inspect", "app.command('inspect')")
STEP = KeyHint("←→", "tabs")
LIST = KeyHint("f3", "list", "app.command('conversation')")
FOLLOW = KeyHint("esc", "follow", "screen.stop")
OUTPUT = KeyHint("f4", "output", "app.command('output')")
VARIABLES = KeyHint("f9", "copy the variables", "app.command('variables')")
RERUN = KeyHint("^n", "run again", "app.command('rerun')")
TO_CHAT = KeyHint("^s", "chat", "app.command('chat')")
TO_TAP = KeyHint("^s", "tap", "app.show_tap")
TOOLS = KeyHint("^t", "prompt and tools", "app.command('tools')")
SEARCH = KeyHint("^f", "search", "screen.search")
SESSIONS = KeyHint("^o", "sessions", "app.command('sessions')")
COMMANDS = KeyHint("^p", "commands", "app.command_palette")
IN_OUTPUT = (
    KeyHint("esc", "back"),
    KeyHint("↑↓", "scroll"),
    KeyHint("/", "search"),
    KeyHint("z", "zoom"),
    KeyHint("f4", "resize", "app.command('output')"),
)

HELP = {
    "Ctrl+R": "Retry the selected call's request, or else the latest, in a fork in the chat",
    "Enter": "Send your message in a fork, in the chat. The program never gets it.",
    "Ctrl+S": "Go to that chat, and back to the tap, which keeps running",
    "Left, Right": "Show another conversation, while the draft is empty (or Alt+Up, Alt+Down)",
    "Escape": "Follow the active conversation again; else go to the chat",
    "Tab": "Go to the calls (Shift+Tab: to the program's output)",
    "PgUp, PgDn": "Scroll; dragging with the mouse selects and copies",
    "Ctrl+F": "Search the conversation, or the pane that has the focus",
    "Ctrl+P": "The command palette",
    "Ctrl+Q": "Quit; twice if that would stop the program",
}
CALL_HELP = {
    "Up, Down": "Select (or j, k, Home, End, or a click)",
    "Enter, i": "Open in the pager; inspect",
    "y, c": "Copy the program's result; the arguments",
    "f, w": "Go to the previous failure; say why it failed",
}
HELD_HELP = {
    "Ctrl+Y": "Pass it on to the program",
    "Escape, F4": "Deny; deny with a reason",
    "F2": "Edit the arguments",
    "F6, F3": "Pass it on, and grant the rule shown; change that rule",
}
