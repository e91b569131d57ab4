"""Finds the body, the path and the keys in a `curl` command."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from toolchat.dialects.foreign.parsed import RequestError
from toolchat.dialects.request_files.shell import Command, Word, split_commands
from toolchat.util.masking import is_secret_name
from toolchat.util.urls import list_query_secrets, split_query

_PROGRAM = re.compile(r"(.*[/\\])?curl(\.exe)?", re.IGNORECASE)
_DATA_OPTIONS = ("-d", "--data", "--data-ascii", "--data-binary", "--data-raw", "--json")
_HEADER_OPTIONS = ("-H", "--header")
_BETA_HEADERS = ("anthropic-beta", "openai-beta")
_KEY_OPTIONS = ("-u", "--user", "-b", "--cookie", "--oauth2-bearer")
# An option that is not listed costs nothing, unless its value looks like a request's address.
_VALUE_OPTIONS = (
    *(*_DATA_OPTIONS, *_HEADER_OPTIONS, *_KEY_OPTIONS),
    *("--url", "-X", "--request", "-o", "--output", "-e", "--referer", "-x", "--proxy"),
)
_SHORT_OPTION = re.compile(r"-[#:0-6BfgGiIjJkLlnNOpqRsSvVZ]*([A-Za-z])(.*)", re.DOTALL)
_CMD_START = re.compile(r'\s*curl(\.exe)? (?:[^\n]*\^\n|\^")')
_CMD_ESCAPE = re.compile(r"\^\n(?!\n)|\^\n?(.)", re.DOTALL)


@dataclass(frozen=True)
class CurlRequest:
    body: str
    paths: list[str]
    """These are the words that may be its address, each without its query."""
    secrets: list[str]
    beta_headers: list[str] = field(default_factory=list)
    """These name its headers that switch on features of the API."""


def read_curl(text: str, read_file: Callable[[str], str]) -> CurlRequest:
    """Read the one `curl` command that has a body, or raise RequestError.

    No error quotes the command, since it may hold a key.
    """
    if _CMD_START.match(text):
        text = _translate_cmd(text)
    commands = _list_curl_commands(text) if "curl" in text.lower() else []
    if not commands:
        raise RequestError(
            "It holds neither a JSON object nor a curl command. "
            "`toolchat tap -- COMMAND` records what a program really sends."
        )
    posting = [command for command in commands if _list_data(command)]
    if not posting:
        raise RequestError(
            "Its curl command has no body. Add -d, and end each line but the last with \\."
        )
    if len(posting) > 1:
        raise RequestError(f"It holds {len(posting)} curl commands with a body. Keep only one.")

    [command] = posting
    options = list(_read_options(command))
    addresses = [value.text for option, value in options if option in ("", "--url")]
    secrets = [secret for address in addresses for secret in list_query_secrets(address)]
    secrets += [_find_secret(option, value.text) for option, value in options if value.is_literal]
    headers = [value.text for option, value in options if option in _HEADER_OPTIONS]
    names = [header.partition(":")[0].strip().lower() for header in headers]
    return CurlRequest(
        body=_read_body(command, read_file),
        paths=[split_query(address)[0] for address in addresses],
        secrets=[secret for secret in secrets if secret],
        beta_headers=[name for name in _BETA_HEADERS if name in names],
    )


def _translate_cmd(text: str) -> str:
    """On Windows, a browser escapes with carets, and `$` means nothing."""
    return re.sub("[$`]", r"\\\g<0>", _CMD_ESCAPE.sub(r"\1", text))


def _list_curl_commands(text: str) -> list[Command]:
    commands = []
    try:
        for command in split_commands(text):
            # A prompt, a variable or `time` may come first.
            starts = (at for at, word in enumerate(command.words) if _PROGRAM.fullmatch(word.text))
            start = next(starts, None)
            if start is not None:
                command.words = command.words[start + 1 :]
                commands.append(command)
    except RequestError:
        # What follows the command may be its output, pasted with it.
        if not any(map(_list_data, commands)):
            raise
    return commands


def _read_options(command: Command) -> Iterator[tuple[str, Word]]:
    """Yield each option that has a value, with that. A word by itself has "" for its option."""
    words = iter(command.words)
    for word in words:
        if short := _SHORT_OPTION.fullmatch(word.text):
            option, attached = f"-{short[1]}", short[2]
        elif word.text.startswith("--"):
            option, _, attached = word.text.partition("=")
        else:
            yield "", word
            continue
        if option in _VALUE_OPTIONS:
            yield option, Word(attached, word.is_literal) if attached else next(words, Word(""))


def _list_data(command: Command) -> list[tuple[str, Word]]:
    return [(option, value) for option, value in _read_options(command) if option in _DATA_OPTIONS]


def _read_body(command: Command, read_file: Callable[[str], str]) -> str:
    data = _list_data(command)
    if len(data) > 1 and any(option != "--json" for option, _ in data):
        raise RequestError("Its curl command has several bodies, which curl would send as a form.")
    pieces = []
    for option, value in data:
        text = _take_literal(value)
        if option == "--data-raw" or not text.startswith("@"):
            pieces.append(text)
        elif text in ("@-", "@/dev/stdin"):
            pieces.append(_read_input(command, read_file))
        else:
            pieces.append(read_file(text[1:]))
    return "".join(pieces)


def _read_input(command: Command, read_file: Callable[[str], str]) -> str:
    source = command
    if command.piped_from and not (command.input_text or command.input_file):
        source = command.piped_from
        words = [_take_literal(word) for word in source.words if word.text != "$"]
        match words:
            case ["echo", text] | ["echo", "-n", text] | ["printf", "%s" | "%s\\n", text]:
                return text
            case ["cat", name] if name != "-":
                return read_file(name)
            case ["cat"] | ["cat", "-"]:
                pass
            case _:
                raise RequestError("Its body comes from another command, and toolchat runs none.")
    if source.input_text:
        return _take_literal(source.input_text)
    if source.input_file:
        return read_file(_take_literal(source.input_file))
    raise RequestError("Its curl command reads the body from its input, which the file lacks.")


def _take_literal(word: Word) -> str:
    if not word.is_literal:
        raise RequestError(
            "A shell would put a variable or a command's output into its body, and toolchat "
            "runs no shell. Write the value out, or put the body in single quotes."
        )
    return word.text


def _find_secret(option: str, value: str) -> str:
    if option in _KEY_OPTIONS:
        return value.rpartition(":")[2]
    name, _, content = value.partition(":")
    if option in _HEADER_OPTIONS and is_secret_name(name):
        return content.strip().rpartition(" ")[2]  # A scheme such as Bearer may come first.
    return ""
