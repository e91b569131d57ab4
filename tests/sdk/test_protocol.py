import subprocess
import sys
from dataclasses import fields

import pytest

from toolchat import Preview
from toolchat.core import tools
from toolchat.sdk import protocol
from toolchat.sdk.paths import PathFilter
from toolchat.sdk.protocol import Envelope
from toolchat.sdk.resources import Resources

INVOCATION = protocol.Invocation(
    tool="a.b",
    arguments={"type": "Shutdown", "body": {}},
    resources=Resources(["/a"], ["ls"], ["https://a.example"], {"/a": "link"}),
    settings={"region": None},
    result_chars=1,
    sandbox=["confine"],
    denied_paths=[PathFilter("a", absolute=True)],
    withheld_variables=["GITHUB_TOKEN"],
)


@pytest.mark.parametrize(
    "message",
    [
        protocol.Run(INVOCATION),
        protocol.Returned("text", [protocol.Attachment("image/png", "ZG90", "")]),
        protocol.Progress("two\nlines, and half a pair: \ud800"),
        protocol.Shutdown(),
        Preview("text", "diff", "note"),
    ],
    ids=lambda message: type(message).__name__,
)
def test_a_message_travels_unchanged_as_one_line(message):
    envelope = Envelope(7, message)
    [line] = envelope.encode().splitlines()
    assert Envelope.decode(line) == envelope


def test_a_description_has_the_fields_of_a_spec():
    described = {field.name for field in fields(protocol.ToolDescription)}
    assert described == {field.name for field in fields(tools.ToolSpec)}


def test_the_catalog_imports_no_heavy_library_before_it_needs_one():
    code = "import sys, toolchat.toolsets.catalog; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"pydantic", "mcp", "llguidance", "psutil", "jsonschema"}.isdisjoint(modules)
