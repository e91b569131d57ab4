"""Reads a session back from its JSON export."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from toolchat.config.text_files import read_user_text
from toolchat.core import events as ev
from toolchat.core.approval import Rule, RuleSource
from toolchat.core.errors import ConfigError, ToolchatError
from toolchat.sdk.exact_json import read_json
from toolchat.sessions.codec import decode_event
from toolchat.sessions.export import JSON_FORMAT, JSON_VERSION
from toolchat.sessions.repair import LOST_REQUEST
from toolchat.sessions.saved_setup import SetupSaved, without_setups
from toolchat.sessions.trace import Trace
from toolchat.util.text import repair_surrogates, to_json

_FOR_CASES = "To run a file of cases, give it to `toolchat tools check`."
_FOR_OTHER_FORMATS = "To get one, add --format json to `toolchat sessions export ID`."


class ExportedSession(NamedTuple):
    """What an import keeps of a session. The totals follow from the records."""

    title: str
    records: list[ev.Record]


def read_export(path: Path) -> ExportedSession:
    """Read and check a file, which anyone may have written or edited."""
    return parse_export(read_user_text(path), path)


def parse_export(text: str, path: Path) -> ExportedSession:
    if not text.lstrip().startswith("{"):
        advice = _FOR_CASES if path.suffix.lower() == ".toml" else _FOR_OTHER_FORMATS
        raise ToolchatError(f"{path} is not a session's JSON export. {advice}")
    try:
        return _parse(text, path)
    except KeyError as error:
        cause = f"{error} is missing or unknown"
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        cause = str(error).partition("\n")[0]
    raise ToolchatError(f"{path} is not a session exported by `toolchat sessions export`: {cause}.")


def _parse(text: str, path: Path) -> ExportedSession:
    document = read_json(text)
    if document["format"] != JSON_FORMAT:
        raise ValueError(f"its format is not {JSON_FORMAT!r}")
    if document["version"] > JSON_VERSION:
        raise ToolchatError(
            f"{path} has version {document['version']}, from a newer toolchat. Upgrade this one."
        )

    records = []
    for entry in document["events"]:
        at = float(entry["at"])
        records.append(ev.Record(at, decode_event(entry["type"], to_json(entry))))
    # A setup among the events could name any code or server, and no export of ours has one there.
    records = without_setups(records)
    if records and "setup" in document:
        records.append(ev.Record(records[-1].at, _read_setup(document["setup"])))
    title = repair_surrogates(str(document["session"]["title"]))

    # Each body builds on the one before, so a broken chain shows in the last.
    trace = Trace(records)
    was_damaged = any(request.sent == LOST_REQUEST for request in trace.requests)
    if trace.requests and not was_damaged:
        try:
            trace.body(trace.requests[-1])
        except ToolchatError:
            raise ValueError("its requests do not follow from each other") from None
    return ExportedSession(title, records)


def _read_setup(written: object) -> SetupSaved:
    event = decode_event(SetupSaved.kind, to_json({"setup": written}))
    assert isinstance(event, SetupSaved)
    setup = event.setup.portable()
    try:
        for rule in setup.deny:
            Rule.parse(rule, RuleSource.DENY_OPTION)
    except ConfigError:
        raise ValueError("one of its deny rules is mistyped") from None
    return SetupSaved(replace(setup, origin="imported"))
