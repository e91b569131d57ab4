"""Shrinking finds what the real llama.cpp refuses among sixty tools."""

import json

import pytest

from tests.devtools.why.shrinking.bodies import follow, make_body, make_tool

pytestmark = pytest.mark.real

# llama.cpp turns each schema into a grammar, and wants a pattern to be anchored.
PATTERN = "[0-9]{4}-[0-9]{2}"


def test_the_pattern_that_llama_server_refuses_is_found_among_sixty_tools(world, llama_server):
    body = make_body("chat")
    body["tools"][41] = make_tool("chat", "tool_41", month={"type": "string", "pattern": PATTERN})
    file = world.write("request.json", json.dumps(body))

    done = world.cli("why", str(file), "--shrink", "--json", *llama_server.flags)

    report = json.loads(done.stdout)
    assert [follow(body, finding["where"]) for finding in report["findings"]] == [PATTERN]
    [tool] = report["smallest"]["tools"]
    assert list(tool["function"]["parameters"]["properties"]) == ["month"]
    assert len(report["smallest"]["messages"]) == 1
