"""How a call with a mended name is sent back."""

import json

import pytest

from tests.dialects.helpers import ECHO, HERE, build_body, make_call, make_round


@pytest.mark.parametrize("api", ["chat", "responses", "messages", "text"])
def test_a_mended_name_goes_back_as_the_tools_own(api):
    stray = make_round(make_call(name="lab__echo<|channel|>commentary"))
    tidy = make_round(make_call(name="lab__echo"))

    assert build_body(api, stray, tools=[ECHO]) == build_body(api, tidy, tools=[ECHO])


def test_a_mended_name_stays_in_its_namespace():
    names = {"namespace": "lab", "name": "echo<|channel|>commentary"}
    item = {"type": "function_call", **names}
    entry = make_round(make_call(**names), origin=HERE, opaque={"items": [item]})

    sent = build_body("responses", entry, tools=[ECHO])["input"][0]

    assert (sent["namespace"], sent["name"]) == ("lab", "echo")


def test_a_name_that_means_no_tool_goes_back_as_it_came():
    body = build_body("chat", make_round(make_call(name="lab__ecko")), tools=[ECHO])

    assert "lab__ecko" in json.dumps(body["messages"])
