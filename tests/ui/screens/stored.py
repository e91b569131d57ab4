"""A session with fixed times and texts, which looks the same in every run."""

import json

from toolchat.core import events as ev
from toolchat.sessions.bodies import make_diff, split_body
from toolchat.sessions.info import SessionInfo

DIFF = """\
--- a/prices.py
+++ b/prices.py
@@ -1,2 +1,2 @@
 def total(cents):
-    return cents / 100
+    return round(cents / 100)
"""
EDIT = {"path": "prices.py", "old": "cents / 100", "new": "round(\n    cents / 100\n)"}
TOOLS = [
    {"type": "function", "function": {"name": "fs__edit", "description": "Replace some text."}},
    {"type": "function", "function": {"name": "shell__run", "description": "Run a command."}},
]
MESSAGES = [
    {"role": "system", "content": 'You work in a shop.\nSay "please".\n' + "Be brief. " * 20},
    {"role": "user", "content": "Round the totals"},
]


def request(first_call=1, **body):
    pieces = split_body({"model": "mock", "messages": MESSAGES, "tools": TOOLS} | body)
    return ev.RequestSent(
        url="http://mock.invalid/v1/chat/completions",
        api="chat",
        model="mock",
        first_call=first_call,
        body=make_diff([], pieces),
    )


def call(number, name, arguments):
    return ev.Call(number=number, id=f"c{number}", name=name, arguments=json.dumps(arguments))


CALLS = [call(1, "fs__edit", EDIT), call(2, "shell__run", {"command": "pytest -q"})]
TRACEBACK = 'Traceback (most recent call last):\n  File "shell.py", line 9, in run\nCallError: 1'

# The user takes ten minutes over the edit.
SHOP = [
    (0, ev.TurnStarted("Round the totals")),
    (0, request()),
    (2, ev.ReplyEnded(text="I'll round them.", calls=CALLS, seconds=2)),
    (2, ev.CallReady(1, "fs.edit", "write", EDIT)),
    (2, ev.CallReady(2, "shell.run", "write", {"command": "pytest -q"})),
    (602, ev.CallDecided(1, True, "the user")),
    (602, ev.CallRunning(1, "write", "a", diff=DIFF)),
    (603, ev.CallEnded(1, "done", "Edited prices.py.", seconds=1, outcome="+1 −1")),
    (603, ev.CallDecided(2, True, "--allow")),
    (603, ev.CallRunning(2, "write", "b")),
    (
        606,
        ev.CallEnded(
            2, "failed", "FAILED test_total", seconds=3, debug=TRACEBACK, outcome="exit 1"
        ),
    ),
    (606, request(3)),
    (608, ev.ReplyEnded(text="One test expects fractions.", seconds=2)),
    (608, ev.TurnEnded("done")),
]


def store(ui, timed_events, session_id="5e5510000001"):
    workspace = ui.app.workspace
    info = SessionInfo(id=session_id, workspace=str(workspace.path))
    records = [ev.Record(at, event) for at, event in timed_events]
    workspace.sessions._store.append(info, records)
    return info


def read_footer(ui):
    return ui.text.split("\n")[-1]
