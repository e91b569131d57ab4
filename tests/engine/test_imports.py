"""A plain chat imports none of the engine's other features."""

import subprocess
import sys

SELDOM_USED = [
    "toolchat.engine.builtin_toolset",
    "toolchat.engine.examples",
    "toolchat.engine.file_list",
    "toolchat.engine.onboarding",
    "toolchat.engine.rehearsals",
    "toolchat.engine.request_loading",
    "toolchat.engine.resender",
    "toolchat.engine.resuming",
    "toolchat.engine.server_messages",
    "toolchat.engine.serving",
    "toolchat.engine.sign_in",
    "toolchat.engine.tool_trials",
    "toolchat.engine.trials",
    "toolchat.sessions.export",
    "toolchat.sessions.fork",
    "toolchat.sessions.importing",
    "toolchat.sessions.replay",
    "toolchat.sessions.trace",
    "filelock",
    "pydantic",
]


def test_the_workspace_imports_no_feature_before_its_use():
    code = "import sys, toolchat.engine.workspace; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)

    assert set(done.stdout.split()) & set(SELDOM_USED) == set()
