"""Shows what a workspace's MCP files would run, before the user trusts them."""

import re
import shlex
from dataclasses import dataclass, field

from toolchat.config.mcp.entry import Entry
from toolchat.config.mcp.filling import list_variables
from toolchat.config.mcp.secrets import hide_in_words
from toolchat.config.schema import UnusableServer
from toolchat.gate.mcp_trust import McpFile
from toolchat.util.text import one_line, repair_surrogates, visible

MAX_NAMES_CHARS = 80


@dataclass(frozen=True)
class ServerReview:
    """The files that are not trusted, as they were at one moment."""

    files: list[McpFile]
    problems: list[str]
    """Each tells of a file that cannot be read."""
    owners: dict[str, str] = field(default_factory=dict)
    """Each server's name has the file that wins it."""

    @property
    def names(self) -> str:
        return ", ".join(file.name for file in self.files)

    def describe(self) -> str:
        """Placeholders stay as written, so that no variable's value is shown."""
        return "\n\n".join(_describe_file(file, self.owners) for file in self.files)


def describe_new_files(files: list[McpFile]) -> str:
    names = {name: None for file in files for name, _ in _list_enabled(file)}
    servers = one_line(_escape(", ".join(names)), MAX_NAMES_CHARS)
    return (
        f"This workspace has MCP servers in {', '.join(file.name for file in files)}: {servers}. "
        "They are off until you review them and run `toolchat trust`."
    )


def _list_enabled(file: McpFile) -> list[tuple[str, Entry]]:
    return [(name, entry) for name, entry in file.entries.items() if not entry.is_disabled]


def _describe_file(file: McpFile, owners: dict[str, str]) -> str:
    lines = [f"{file.name}, which has changed:" if file.state == "changed" else f"{file.name}:"]
    digests = file.digests
    for name, entry in _list_enabled(file):
        first, *details = _describe_entry(entry)
        if owners[name] != file.name:
            details.append(f"not used while {owners[name]} has a server of this name")
        mark = ""
        if file.state == "changed" and file.trusted_digests.get(name) != digests[name]:
            mark = " (changed)" if name in file.trusted_digests else " (new)"
        lines.append(f"  {name}{mark}: {first}")
        lines += (f"      {detail}" for detail in details)
    # An input's default can be any part of a command.
    inputs = next(iter(file.entries.values())).origin.inputs.values()
    lines += (
        f"  ${{input:{each.id}}} defaults to {each.default}" for each in inputs if each.default
    )
    return "\n".join(map(_escape, lines))


def _describe_entry(entry: Entry) -> list[str]:
    server = entry.server
    if isinstance(server, UnusableServer):
        return [f"will not start: {server.problem}"]
    references = entry.references
    words = [server.url] if server.url else [server.command, *server.args]
    lines = [" ".join(map(_quote, words, hide_in_words(words, only_keys=True)))]
    lines += (f"env {name}={_hide(name, value)}" for name, value in server.env.items())
    lines += (f"header {name}: {_hide(name, value)}" for name, value in server.headers.items())
    lines += (f"header {name}: ${each}" for name, each in references.env_http_headers.items())
    oauth = server.oauth
    others = {
        "cwd": server.cwd,
        "env file": references.env_file,
        "bearer token from": references.bearer_token_env_var,
        "client id": oauth.client_id,
        "client secret": _hide("client_secret", oauth.client_secret),
        "scopes": " ".join(oauth.scopes),
        "effects": ", ".join(f"{tools} = {effect}" for tools, effect in server.effects.items()),
        # A placeholder is easily missed in a long line, and a mask may have covered its name.
        "gets your variables": ", ".join(list_variables(entry)),
    }
    lines += (f"{title} {value}" for title, value in others.items() if value)
    return lines


def _quote(word: str, hidden: str) -> str:
    """The mask's own brackets and space need no quotes."""
    return hidden if shlex.quote(word) == word else shlex.quote(hidden)


def _hide(name: str, value: str) -> str:
    flag = "--" + re.sub(r"\W", "-", name)
    return hide_in_words([flag, value], only_keys=True)[1]


def _escape(line: str) -> str:
    """A line break in a value must not pose as the next server."""
    return visible(repair_surrogates(line)).replace("\n", "\\n")
