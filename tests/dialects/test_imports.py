"""A chat loads only what its own API needs."""

import subprocess
import sys

import pytest

CHAT = """
import sys
from toolchat.config.schema import Profile
from toolchat.core.history import UserMessage
from toolchat.core.tools import ToolSpec
from toolchat.dialects import client_calls
from toolchat.dialects.calls import conform
from toolchat.dialects import dialect_for
from toolchat.dialects.writing.request import Request

profile = Profile(api=sys.argv[1], strict=True)
tool = ToolSpec(name="a.b", parameters={"type": "object", "properties": {"c": {"type": "string"}}})
dialect = dialect_for(profile)
dialect.build_body(Request(profile=profile, entries=[UserMessage("Hi")], tools=[tool]))
dialect.new_decoder(1)
print(*sys.modules)
"""
APIS = {"chat", "responses", "messages", "markers"}
FEATURES = {"bodies", "delivery", "forms", "pieces", "reader", "request_rules", "reply_rules"}


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_a_request_and_its_decoder_load_no_other_api_and_no_unused_feature(api):
    loaded = subprocess.check_output([sys.executable, "-c", CHAT, api], text=True).split()
    names = [name.split(".")[2:] for name in loaded if name.startswith("toolchat.dialects.")]

    assert {name[0] for name in names if name[-1] in ("decoder", "request")} & APIS == {api}
    assert FEATURES.isdisjoint(part for name in names for part in name)
    assert "regex" not in loaded
