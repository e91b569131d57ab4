"""Takes the arguments of `toolchat tools call` from stdin."""

import codecs

from toolchat.cli.output import print_error
from toolchat.cli.peek import peek_at_stdin
from toolchat.cli.streams import read_stdin
from toolchat.core.errors import ConfigError
from toolchat.core.tools import ToolSpec

NO_ARGUMENTS = "{}"

# A script may have left stdin open with nothing to come. The longer wait is for a call that would
# fail without arguments anyway.
WAIT_SECONDS = 1
WAIT_FOR_REQUIRED_SECONDS = 5

# All but the first are mistakes, which are read so that the error can name them.
_JSON_STARTS = (b"{", b"[", b"'{", codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_ADVICE = "To read it in any case, give - in place of the JSON."


def read_requested_input() -> str:
    """Read stdin for `-`, however long it takes. Raise ConfigError if nothing comes."""
    text = _tidy(read_stdin())
    if not text.strip():  # The command before the pipe has probably failed.
        raise ConfigError("stdin is empty. For a call with no arguments, leave out the -.")
    return text


def read_offered_input(spec: ToolSpec) -> str:
    """Read stdin only if it holds the tool's arguments, as a loop's input does not. This blocks."""
    schema = spec.checked_parameters
    if not schema.get("properties") and schema.get("additionalProperties") is False:
        return NO_ARGUMENTS

    seconds = WAIT_FOR_REQUIRED_SECONDS if schema.get("required") else WAIT_SECONDS
    try:
        start = peek_at_stdin(seconds)
    except TimeoutError:
        print_error(f"Nothing came on stdin in {seconds} s, so there are no arguments. {_ADVICE}")
        return NO_ARGUMENTS
    if start == b"":
        return NO_ARGUMENTS
    if start is not None and not spec.custom and not start.startswith(_JSON_STARTS):
        print_error(f"stdin does not start as JSON, so there are no arguments. {_ADVICE}")
        return NO_ARGUMENTS

    text = _tidy(read_stdin())
    return text if text.strip() else NO_ARGUMENTS


def _tidy(text: str) -> str:
    """The newline that `echo` puts after a single line is no part of a custom tool's input."""
    text = text.replace("\r\n", "\n")
    if text.count("\n") == 1:
        return text.removesuffix("\n")
    return text
