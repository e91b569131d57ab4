"""A script that reads the `run --json` of release 0.1.0 must be able to read every later one."""

import json

from tests.releases.shop import read_json, read_text
from tests.support.server import sse
from toolchat.sessions.bodies import apply_diff

# These fields differ from run to run, so only their types are compared. A read's fingerprint
# depends on when its files were written.
VARYING_FIELDS = {"session", "at", "seconds", "first_token_seconds", "fingerprint"}
NUMBER = "a number"

# What the model is told about paging has changed since the release, in exactly these ways.
REWORDINGS = {
    "article 32\narti\n[224 of 759 characters cut; read them with result_read(call=4)]\n"
    "53\narticle 54\n": (
        "\n[253 of 759 characters cut; read them with result_read(call=4, offset=342, end=595)]\n"
    ),
}
ADVICE = "; read them with result_read(call=4, offset=342, end=595)"


def parse_events(text):
    """Each request gets its whole body, in place of the difference from the one before."""
    events = [json.loads(line) for line in text.splitlines()]
    pieces = []
    for event in events:
        if event["type"] == "request_sent":
            apply_diff(pieces, event["body"])
            event["body"] = "".join(pieces)
    return events


def without_paging(event):
    """The run has no shipped tools, so the model now gets neither the tool nor the advice."""
    if event["type"] != "request_sent":
        return event
    body = json.loads(event["body"].replace(ADVICE, ""))
    body["tools"] = [tool for tool in body["tools"] if tool["function"]["name"] != "result_read"]
    return event | {"body": json.dumps(body, ensure_ascii=False, separators=(",", ":"))}


def without_added_notices(events, released):
    texts = [event["text"] for event in released if event["type"] == "notice"]
    return [event for event in events if event["type"] != "notice" or event["text"] in texts]


def reword(text):
    """A text is escaped once in its event, and twice in a request's body."""
    for old, new in REWORDINGS.items():
        text = text.replace(escape(old), escape(new))
        text = text.replace(escape(escape(old)), escape(escape(new)))
    return text


def escape(text):
    return json.dumps(text)[1:-1]


def without_variation(event):
    steady = dict(event)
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
    released = parse_events(reword(shop.relocate(read_text("run.jsonl"))))
    for reply in script["replies"]:
        world.server.play([sse(reply).encode()])  # In one piece, it is recorded as one event.

    done = world.cli(*script["arguments"])

    printed = without_added_notices(parse_events(done.stdout), released)
    assert done.returncode == 0
    assert [event["type"] for event in printed] == [event["type"] for event in released]
    for event, released_event in zip(printed, released, strict=True):
        expected = without_variation(without_paging(released_event))
        assert without_added_fields(without_variation(event), expected) == expected
