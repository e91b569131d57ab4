"""The requests that toolchat writes keep the rules of the provider that they go to."""

import json
import random
from dataclasses import replace

import pytest

from tests.dialects import helpers
from tests.dialects.helpers import CODE, COUNT, DOCUMENT, ECHO, ELSEWHERE, HERE, IMAGE, decode
from tests.support import server as script
from tests.support.server import Server
from toolchat.config.profiles import BUILT_IN, for_model
from toolchat.core import events as ev
from toolchat.core.controls import ToolChoice, ToolControls
from toolchat.core.history import Round, UserMessage
from toolchat.core.tools import ToolSpec
from toolchat.dialects import dialect_for
from toolchat.dialects.writing.request import Request
from toolchat.toolsets.schemas import mend_schema
from toolchat.util.text import to_json

TARGETS = [
    *((name, profile.api, profile.model or "m") for name, profile in BUILT_IN.items()),
    *(("openai", api, model) for api in ("chat", "responses") for model in ("gpt-4.1", "gpt-6")),
    ("anthropic", "messages", "claude-haiku-4-5"),
    ("generic", "chat", "kimi-k2"),
    *(("generic", api, "m") for api in ("responses", "messages", "text")),
]
NAMES = [
    "lab__echo",
    "lab.echo",
    "echo",
    "lab__echo<|channel|>",
    "no such tool",
    "x" * 200,
    "",
    "2",
]
IDS = ["c0", "c0", "", "functions.echo:0", "x" * 100, "abcDEF123"]
# A server gets its own ids back as they came, so these are such as any server takes.
OWN_IDS = ["", "abcDEF123", "abcDEF456"]
ARGUMENTS = ['{"text": "hi"}', "", '{"text": "cut', "[1]", "null", '{"text": "\\ud83d"}', "{}{}"]
TEXTS = ["", " \n", "Words.", "half \ud83d"]
PARAMETERS = [
    {"type": "array"},
    {"type": "str", "required": True},
    {"type": "object"},
    {"type": "string", "format": "uri", "pattern": "^(?!x)", "minLength": 1},
    {"type": "integer", "exclusiveMinimum": True, "minimum": 0, "default": float("inf")},
    {"type": "array", "items": [{"type": "string"}], "uniqueItems": True, "minItems": 2},
    {"oneOf": [{"type": "string"}, {"type": "object", "properties": {"a": {"const": 1}}}]},
    {"allOf": [{"$ref": "#/definitions/Name"}], "description": "A name."},
    {"type": ["string", "null"], "enum": ["a", None], "not": {"const": "b"}},
    {"$ref": "#/definitions/Gone"},
    {"type": "array", "items": {"$ref": "#"}},
    True,
]


def make_tools(chance):
    tools = [ECHO, COUNT, CODE]
    for name in ("web.fetch", "crm.find"):
        schema = {
            "properties": dict(zip(("a", "filter[id]"), chance.sample(PARAMETERS, 2), strict=True)),
            "required": chance.choice([[], ["a"], ["a", "other"]]),
            "definitions": {"Name": {"type": "string"}},
        }
        tools.append(ToolSpec(name=name, parameters=mend_schema(schema).sent))
    return tools[: chance.choice([0, 1, 5, 5])]


def make_stream(api, text, calls, thinks):
    """Make the reply of a server that signs its thinking."""
    if api == "responses":
        thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAA"}
        items = [
            {"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments}
            for call_id, name, arguments in calls
        ]
        return script.items(*[thought] * thinks, script.message_item(text), *items)
    if api == "messages":
        thought = script.thinking_block("Hm.", "c2ln")
        blocks = [script.tool_use(name, arguments, call_id) for call_id, name, arguments in calls]
        return script.blocks(*[thought] * thinks, script.text_block(text), *blocks)
    events = [script.delta(content=text, reasoning_content="Hm." * thinks)]
    for index, (call_id, name, arguments) in enumerate(calls):
        events.append(script.fragment(index, arguments, name, id=call_id))
    return [*events, script.delta("stop")]


def make_round(chance, profile, first_number):
    is_own = chance.random() < 0.5
    api = profile.api if is_own else chance.choice(["chat", "responses", "messages"])
    ids = OWN_IDS if is_own else IDS
    calls = [
        (chance.choice(ids), chance.choice(NAMES), chance.choice(ARGUMENTS))
        for _ in range(chance.randint(0, 3))
    ]
    stream = make_stream(api, chance.choice(TEXTS), calls, thinks=chance.random() < 0.5)
    reply = decode(stream[: chance.choice([None, None, -1, -3])], api)
    numbered = [replace(call, number=first_number + call.index) for call in reply.calls]
    entry = Round(replace(reply, calls=numbered, origin=HERE if is_own else ELSEWHERE))
    for call in numbered:
        media = chance.sample([IMAGE, DOCUMENT], chance.randint(0, 2))
        state = chance.choice(["done", "failed", "denied"])
        entry.results[call.number] = ev.CallEnded(
            call.number, state, chance.choice(TEXTS), media=media
        )
    return entry


def make_request(chance, profile):
    entries = [UserMessage("Go.")]
    for number in range(chance.randint(0, 4)):
        entries.append(make_round(chance, profile, first_number=number * 10))
        entries += [UserMessage(chance.choice(TEXTS))] * chance.randint(0, 2)

    dialect = dialect_for(profile)
    tools = make_tools(chance)
    choices = [
        ToolChoice(),
        ToolChoice("none"),
        ToolChoice("required"),
        ToolChoice("required", ECHO.name),
    ]
    can_limit = dialect.can_limit_tools(profile) and chance.random() < 0.3
    controls = ToolControls(
        choice=chance.choice(choices),
        parallel=chance.choice([None, False]),
        allowed=frozenset({ECHO.name}) if can_limit else None,
    )
    defers = dialect.can_search_tools(profile) and chance.random() < 0.5
    return Request(
        profile=profile,
        origin=HERE,
        system=chance.choice(TEXTS),
        entries=entries,
        tools=tools,
        deferred=frozenset(spec.name for spec in tools[3:] if defers),
        controls=controls,
    )


@pytest.mark.parametrize(("name", "api", "model"), TARGETS)
def test_an_awkward_history_is_written_soundly(name, api, model):
    profile = for_model(replace(BUILT_IN[name], api=api), model)
    dialect = dialect_for(profile)
    chance = random.Random(f"{name} {api} {model}")
    for _ in range(40):
        body = json.loads(to_json(dialect.build_body(make_request(chance, profile))))

        assert dialect.check_request(body, profile.base_url) == []


def build_forced(**settings):
    profile = replace(BUILT_IN["deepseek"], **settings)
    controls = ToolControls(choice=ToolChoice("required", ECHO.name))
    request = Request(
        profile=profile, entries=[UserMessage("Go.")], tools=[ECHO], controls=controls
    )
    return dialect_for(profile).build_body(request)


def test_a_thinking_deepseek_is_asked_for_a_call_in_words():
    body = build_forced()

    assert "tool_choice" not in body
    assert body["messages"][-1]["content"] == "[Call the tool lab__echo in your next reply.]"


@pytest.mark.parametrize(
    "settings", [{"model": "deepseek-chat"}, {"extra_body": {"thinking": {"type": "disabled"}}}]
)
def test_a_deepseek_that_does_not_think_is_forced(settings):
    assert build_forced(**settings)["tool_choice"]["function"]["name"] == "lab__echo"


def test_a_call_by_a_bare_name_goes_back_with_the_tools_namespace():
    entry = helpers.make_round(helpers.make_call(name="echo"))

    body = helpers.build_body("responses", entry, tools=[ECHO], features={"namespaces": True})

    assert (body["input"][0]["namespace"], body["input"][0]["name"]) == ("lab", "echo")


async def test_the_scripted_server_fails_a_test_in_which_toolchat_writes_a_fault(world):
    server = Server()
    server.play(script.answer("Hello."))
    world.configure('[profiles.odd]\nextra_body = { tool_choice = "always" }\n')
    conversation = await world.conversation(profile="odd", base_url=server.url)

    await conversation.send("Hi")

    with pytest.raises(AssertionError, match="tool-choice at /tool_choice"):
        server.close()
