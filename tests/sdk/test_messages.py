import json
import subprocess
import sys
from dataclasses import fields

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolchat import Preview
from toolchat.core import tools
from toolchat.sdk import messages, protocol
from toolchat.sdk.messages import Envelope
from toolchat.sdk.paths import PathFilter
from toolchat.sdk.resources import Resources

INVOCATION = messages.Invocation(
    tool="a.b",
    arguments="{}",
    resources=Resources(["/a"], ["ls"], ["https://a.example"], {"/a": "link"}),
    settings={"type": "Shutdown", "body": {}, "region": None},
    result_chars=1,
    sandbox=["confine"],
    denied_paths=[PathFilter("a", absolute=True)],
    withheld_variables=["GITHUB_TOKEN"],
)


@pytest.mark.parametrize(
    "message",
    [
        messages.Run(INVOCATION),
        messages.Returned("text", [messages.Attachment("image/png", "ZG90", "")]),
        messages.Progress("two\nlines, and half a pair: \ud800"),
        messages.Shutdown(),
        Preview("text", "diff", "note"),
    ],
    ids=lambda message: type(message).__name__,
)
def test_a_message_travels_unchanged_as_one_line(message):
    envelope = Envelope(7, message)
    [line] = envelope.encode().splitlines()
    assert Envelope.decode(line) == envelope


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=4,
)


@given(st.sampled_from(["media_type", "base64", "name"]), JSON.filter(lambda v: type(v) is not str))
def test_a_field_of_another_type_is_refused_under_its_requests_number(field, value):
    attachment = {"media_type": "image/png", "base64": "ZG90", "name": "", field: value}
    body = {"text": "a", "attachments": [attachment]}
    with pytest.raises(protocol.ProtocolError, match=field) as refusal:
        Envelope.decode(json.dumps({"id": 7, "type": "Returned", "body": body}).encode())
    assert refusal.value.request_id == 7


@given(st.binary() | JSON.map(json.dumps).map(str.encode))
def test_any_other_line_is_refused_under_no_number(line):
    with pytest.raises(protocol.ProtocolError) as refusal:
        Envelope.decode(line)
    assert refusal.value.request_id is None


def test_a_description_has_the_fields_of_a_spec():
    described = {field.name for field in fields(protocol.ToolDescription)} - {"has_plain_schema"}
    set_by_toolchat = {"exact_parameters", "schema_mends", "is_strict_refused"}
    set_by_toolchat |= {"listed", "server_identity", "declaration"}
    set_by_toolchat |= {"hinted_effect", "is_hinted_idempotent", "effect_source"}
    assert described == {field.name for field in fields(tools.ToolSpec)} - set_by_toolchat


def test_the_catalog_imports_no_heavy_library_before_it_needs_one():
    code = "import sys, toolchat.toolsets.catalog; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"pydantic", "mcp", "llguidance", "psutil", "jsonschema"}.isdisjoint(modules)


def test_shortened_progress_counts_the_lines_that_it_loses():
    tail = "x" * protocol.MAX_PROGRESS_CHARS

    assert messages.Progress(f"a\nb\n{tail}", 5).shortened() == messages.Progress(tail, 7)
