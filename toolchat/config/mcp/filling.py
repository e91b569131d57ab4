"""Turns an entry into a server that can be started. Everything here blocks on the disk."""

import os
import re
import shlex
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from toolchat.config.env_file import read_env_file
from toolchat.config.mcp.entry import Entry
from toolchat.config.mcp.placeholders import INPUT_PREFIX, Filler, Need, Values
from toolchat.config.mcp.secrets import mask_server, mask_value
from toolchat.config.schema import McpServer
from toolchat.core.errors import ConfigError
from toolchat.util.masking import Masker

MAX_NAME_BYTES = 255
MAX_PATH_BYTES = 1024

_SHELL = re.compile(r"(.*/)?(ba|da|z|k|a)?sh")
_SCRIPT_FLAG = re.compile(r"-[a-z]*c[a-z]*")
_WEB_ADDRESS = re.compile(r"https?://[^\s/]", re.IGNORECASE)
_HEADER_VALUE = re.compile(r"[\t -~]*")


@dataclass(frozen=True)
class Draft:
    """A server with as many of its placeholders filled in as have a value."""

    server: McpServer
    env_file: Path | None
    missing: list[Need]
    used: dict[Need, str]

    def mask_secrets(self, masker: Masker, workspace: Path) -> None:
        mask_server(self.server, masker, workspace)
        for need, value in self.used.items():
            is_password = need.input is not None and need.input.password
            mask_value("password" if is_password else need.variable, value, masker, workspace)

    def finish(self, masker: Masker) -> McpServer:
        """Add the env file's variables, or raise ConfigError, which quotes no value."""
        server = self.server
        if self.missing:
            written = ", ".join(need.written for need in self.missing)
            variables = ", ".join(need.variable for need in self.missing)
            raise ConfigError(
                f"there is no value for {written}. "
                f"Set {variables} in the environment or in an --env-file."
            )
        if not (server.timeout > 0 and server.start_timeout > 0):  # This refuses `nan` too.
            raise ConfigError("its timeouts must be numbers of seconds above 0.")
        if server.url and not _WEB_ADDRESS.match(server.url):
            raise ConfigError("its url must start with http:// or https://.")
        for name, value in server.headers.items():
            if server.url and not _HEADER_VALUE.fullmatch(value):
                raise ConfigError(f"its header {name} holds a line break or a non-ASCII character.")
        if self.env_file is None:
            return server
        return replace(server, env=read_env_file(self.env_file, masker) | server.env)


def fill_entry(entry: Entry, values: Values) -> Draft:
    """Raise ConfigError for an entry that cannot be used, whatever else is supplied."""
    if not isinstance(entry.server, McpServer):
        raise ConfigError(entry.server.problem)
    return _EntryFiller(entry, entry.server, Filler(entry.origin, values), values.home).fill()


def list_variables(entry: Entry) -> list[str]:
    """Name the variables that an entry would take, if they were set. Inputs are not among them."""
    home = Path()
    filler = Filler(entry.origin, Values({}, home))
    if isinstance(entry.server, McpServer):
        with suppress(ConfigError):  # It is checked only once all has been looked up.
            _EntryFiller(entry, entry.server, filler, home).fill()
    # Any other `$name` is likelier to be the end of a password.
    names = {
        need.variable
        for need in filler.looked_up
        if need.variable.isupper() or need.written != f"${need.variable}"
    }
    return sorted(name for name in names if not name.startswith(INPUT_PREFIX))


class _EntryFiller:
    def __init__(self, entry: Entry, written: McpServer, filler: Filler, home: Path) -> None:
        self._written = written
        self._references = entry.references
        self._folder = entry.origin.folder
        self._syntax = entry.origin.syntax
        self._home = home
        self._filler = filler

    def fill(self) -> Draft:
        env_file = None
        if self._written.url:
            server = self._fill_remote()
        else:
            if self._references.env_file:
                env_file = self._folder / self._fill_path(self._references.env_file)
            server = self._fill_local()
            _check_paths(server, env_file)
        missing = list(dict.fromkeys(self._filler.missing))
        return Draft(server, env_file, missing, self._filler.used)

    def _fill_remote(self) -> McpServer:
        written = self._written
        headers = self._fill_table(written.headers)
        for name, variable in self._references.env_http_headers.items():
            value = self._look_up(variable)
            if value and value.strip():
                headers[name] = value
        variable = self._references.bearer_token_env_var
        if variable:
            token = self._look_up(variable)
            if not token:
                self._filler.missing.append(Need(variable, "its bearer token"))
            headers["Authorization"] = f"Bearer {token or ''}"

        oauth = replace(
            written.oauth,
            client_id=self._fill(written.oauth.client_id),
            client_secret=self._fill(written.oauth.client_secret, is_value=True),
            scopes=[self._fill(scope) for scope in written.oauth.scopes],
        )
        return replace(
            written,
            url=_require("url", self._fill(written.url).strip()),
            headers={name: value.strip() for name, value in headers.items()},
            oauth=oauth,
        )

    def _fill_local(self) -> McpServer:
        written = self._written
        inherited = {name: self._look_up(name) for name in self._references.env_vars}
        env = {name: value for name, value in inherited.items() if value is not None}
        folder = self._folder / self._fill_path(written.cwd)

        words = [written.command, *written.args]
        command = self._fill_path(written.command)
        # Cursor takes a whole command line as the command.
        is_line = " " in written.command and not written.args
        if is_line and not os.path.lexists(folder / command):
            with suppress(ValueError):
                words[:1] = shlex.split(written.command) or [""]
        return replace(
            written,
            args=[self._fill_argument(words, position) for position in range(1, len(words))],
            env=env | self._fill_table(written.env),
            command=_require("command", self._fill_path(words[0])),
            cwd=str(folder),
        )

    def _fill_argument(self, words: list[str], position: int) -> str:
        """A shell, or a program such as mcp-remote, fills in the variables that it is given."""
        word = words[position]
        if self._syntax.braces != "everywhere":
            return word
        has_flag = _SCRIPT_FLAG.fullmatch(words[position - 1]) is not None
        is_script = has_flag and any(map(_SHELL.fullmatch, words[:position]))
        if is_script and self._syntax.spares_scripts:
            return word
        word = self._filler.fill(
            word,
            own_variables=self._written.env,
            is_script=is_script,
            may_be_code=self._syntax.spares_scripts,
        )
        return self._expand_home(word) if self._syntax.has_home_in_args else word

    def _fill_table(self, table: dict[str, str]) -> dict[str, str]:
        return {name: self._fill(value, is_value=True) for name, value in table.items()}

    def _fill_path(self, written: str) -> str:
        return self._expand_home(self._fill(written))

    def _fill(self, text: str, *, is_value: bool = False) -> str:
        if is_value and self._syntax.braces != "nowhere":
            return self._filler.fill(text, has_bare_names=self._syntax.has_bare_names)
        return self._filler.fill(text) if self._syntax.braces == "everywhere" else text

    def _look_up(self, variable: str) -> str | None:
        return self._filler.look_up(Need(variable, variable))

    def _expand_home(self, word: str) -> str:
        return f"{self._home}{word[1:]}" if word == "~" or word.startswith("~/") else word


def _check_paths(server: McpServer, env_file: Path | None) -> None:
    """Refuse what the system would, before the gate looks for the server's code."""
    paths = [server.command, server.cwd, str(env_file)]
    try:
        text = os.fsencode("".join([*paths, *server.args, *server.env, *server.env.values()]))
    except UnicodeError:
        raise ConfigError("its entry holds half of a surrogate pair.") from None
    if b"\0" in text:
        raise ConfigError("its entry holds a NUL character.")
    for path in map(os.fsencode, paths):
        if len(path) > MAX_PATH_BYTES or max(map(len, path.split(b"/"))) > MAX_NAME_BYTES:
            raise ConfigError("its command, cwd or env file has a longer name than any file.")


def _require(key: str, value: str) -> str:
    if not value:
        raise ConfigError(f"its {key} is empty once its placeholders are filled in.")
    return value
