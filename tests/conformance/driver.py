"""The client that the official conformance suite starts, as `driver.py URL`.

It speaks no MCP. It runs the toolchat in $TOOLCHAT as a user would, in an account of its own.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

SCENARIO = os.environ.get("MCP_CONFORMANCE_SCENARIO", "")
CONTEXT = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))

# A server that moves to another authorization server asks a second time, in the same command.
MAX_LOGINS = 2
# The suite takes this address for granted, where a user would give that of their own document.
METADATA_DOCUMENT = "https://conformance-test.local/client-metadata.json"
ARGUMENTS = {"add_numbers": {"a": 2, "b": 3}, "valid_tool": {"region": "us-west1"}}

_BROWSER = "import sys, urllib.request; urllib.request.urlopen(sys.argv[1])"
_KEYRING_FOLDER = Path(__file__).parents[1] / "cli"


def describe_client():
    if SCENARIO == "auth/basic-cimd":
        return {"client_id": METADATA_DOCUMENT}
    return {name: CONTEXT[name] for name in ("client_id", "client_secret") if name in CONTEXT}


class User:
    def __init__(self, home, url):
        self._servers = home / "mcp.json"
        entry = {"url": url, "timeout": 20, "oauth": describe_client()}
        self._servers.write_text(json.dumps({"mcpServers": {"s": entry}}))
        self._workspace = home / "workspace"
        self._workspace.mkdir()
        inherited = {name: text for name, text in os.environ.items() if not name.startswith("XDG_")}
        self._variables = inherited | {
            "HOME": str(home),
            "BROWSER": f"{sys.executable} -c '{_BROWSER}' %s",
            "PYTHONPATH": str(_KEYRING_FOLDER),
            "PYTHON_KEYRING_BACKEND": "file_keyring.FileKeyring",
        }

    def run(self, *words):
        done = subprocess.run(
            [os.environ["TOOLCHAT"], *words, "--mcp", self._servers],
            cwd=self._workspace,
            env=self._variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        print(f"$ toolchat {' '.join(words)}\n{done.stdout}{done.stderr}", flush=True)
        return done

    def use_tools(self, *words):
        """Run a command of `toolchat tools`, and again after each sign-in that it asks for."""
        done = self.run("tools", *words, "--no-builtin")
        for _ in range(MAX_LOGINS):
            if (
                "toolchat auth login" not in done.stderr
                or self.run("auth", "login", "s").returncode
            ):
                break
            done = self.run("tools", *words, "--no-builtin")
        return done


def read_listed_schema(user, name):
    remarks = user.use_tools("show", f"s.{name}").stderr
    listed, _ = json.JSONDecoder().raw_decode(remarks.partition("As its server listed it:\n")[2])
    return listed["inputSchema"]


def choose_calls(user, names):
    if SCENARIO == "json-schema-2020-12-preservation":
        schema = read_listed_schema(user, "json_schema_2020_12_tool")
        return [("json_schema_echo", {"schema": schema})]
    if SCENARIO == "json-schema-ref-no-deref":
        return []
    if "toolCalls" in CONTEXT:
        return [(call["name"], call["arguments"]) for call in CONTEXT["toolCalls"]]
    return [(name, ARGUMENTS.get(name, {})) for name in names]


def succeeds(user):
    listed = user.use_tools("list", "--json")
    names = [tool["name"].removeprefix("s.") for tool in json.loads(listed.stdout or "[]")]
    if not names and "did not load" in listed.stderr:
        return False
    calls = [
        user.use_tools("call", f"s.{name}", json.dumps(arguments))
        for name, arguments in choose_calls(user, names)
    ]
    return listed.returncode == 0 and all(call.returncode == 0 for call in calls)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(0 if succeeds(User(Path(folder), sys.argv[-1])) else 1)
