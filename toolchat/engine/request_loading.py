"""Loads the file that `--request` names."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from toolchat.config.schema import Api
from toolchat.core.errors import ConfigError
from toolchat.dialects.foreign.parsed import RequestError
from toolchat.dialects.request_files.reader import RequestFile, read_request_file

MAX_REQUEST_FILE_MB = 32


def load_request_file(
    path: Path, api: Api | None, check_named: Callable[[Path], None] = lambda _path: None
) -> RequestFile:
    """Read a request file, or raise ConfigError. `api` is the one that the user has named.

    `check_named` may raise for the file that a curl command names. This blocks.
    """
    return parse_request_text(read_request_text(path), path, api, check_named)


def read_request_text(path: Path) -> str:
    with _naming(path):
        return _read_text(path, "It")


def parse_request_text(
    text: str, path: Path, api: Api | None, check_named: Callable[[Path], None] = lambda _path: None
) -> RequestFile:
    with _naming(path):
        return read_request_file(text, api, partial(_read_named_file, path, check_named))


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except RequestError as error:
        raise ConfigError(f"{path} cannot be used. {error}") from None


def _read_named_file(request_path: Path, check: Callable[[Path], None], name: str) -> str:
    """Read the file in `-d @name`. It is beside the request file, or where curl would look."""
    for path in (request_path.parent / name, Path(name)):
        with suppress(OSError):  # The name may be too long for a file.
            if path.is_file():  # A pipe or a device could keep toolchat waiting.
                check(path)
                return _read_text(path, "The file with its body")
    raise RequestError("The file that its curl command names after @ is missing.")


def _read_text(path: Path, subject: str) -> str:
    max_bytes = MAX_REQUEST_FILE_MB * 1_000_000
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
        if len(data) > max_bytes:
            raise RequestError(f"{subject} is past the limit of {MAX_REQUEST_FILE_MB} MB.")
        return data.decode(json.detect_encoding(data))
    except OSError as error:
        raise RequestError(f"{subject} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise RequestError(f"{subject} is not UTF-8 text. Save it as UTF-8.") from None
