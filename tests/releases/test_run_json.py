"""A script that reads the `run --json` of release 0.1.0 must be able to read every later one."""

import json

from tests.releases.shop import read_json, read_text
from tests.support.server import sse

# These fields differ from run to run, so only their types are compared. A read's fingerprint
# depends on when its files were written.
VARYING_FIELDS = {"session", "at", "seconds", "first_token_seconds", "fingerprint"}
NUMBER = "a number"


def parse_events(text):
    return [json.loads(line) for line in text.splitlines()]


def without_paging_words(value):
    """How the model is told to read a cut result is wording, which a release may improve."""
    if isinstance(value, list):
        return list(map(without_paging_words, value))
    if isinstance(value, str) and "result_read" in value:
        return "a text about paging"
    return value


def without_variation(event):
    steady = dict(event)
    for name in {"shown", "body"} & event.keys():
        steady[name] = without_paging_words(event[name])
    for name in VARYING_FIELDS & event.keys():
        steady[name] = NUMBER if isinstance(event[name], int | float) else type(event[name])
    if "chunks" in event:
        steady["chunks"] = "".join(lines for _, lines in event["chunks"])
    return steady


def without_added_fields(value, released):
    """A later release may add fields, at any depth."""
    if isinstance(value, dict) and isinstance(released, dict):
        names = value.keys() & released.keys()
        return {name: without_added_fields(value[name], released[name]) for name in names}
    if isinstance(value, list) and isinstance(released, list) and len(value) == len(released):
        return list(map(without_added_fields, value, released))
    return value


def test_the_same_run_prints_the_same_events(shop, world):
    script = read_json("run-script.json")
    released = parse_events(shop.relocate(read_text("run.jsonl")))
    for reply in script["replies"]:
        world.server.play([sse(reply).encode()])  # In one piece, it is recorded as one event.

    done = world.cli(*script["arguments"])

    printed = parse_events(done.stdout)
    assert done.returncode == 0
    assert [event["type"] for event in printed] == [event["type"] for event in released]
    for event, released_event in zip(printed, released, strict=True):
        expected = without_variation(released_event)
        assert without_added_fields(without_variation(event), expected) == expected
