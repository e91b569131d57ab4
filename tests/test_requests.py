"""History and schemas into requests."""

import json
import re
from typing import Literal

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from tests.support.server import answer, asking, delta, fragment, items, message_item, refusal
from toolchat import events as ev
from toolchat.text import head_and_tail
from toolchat.wire import bodies
from toolchat.wire.schemas import conform, simplify
from toolchat.wire.strict import strict_problem, to_strict


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int = 9


class Dog(BaseModel):
    kind: Literal["dog"]
    lives: int | None = 1


class Tree(BaseModel):
    title: str
    pet: Cat | Dog = Field(discriminator="kind")
    children: list["Tree"] = []


class Forest(BaseModel):
    root: Tree


def test_strict_schemas_are_nested_recursive_and_reversible():
    schema = simplify(Forest.model_json_schema())
    assert list(schema["$defs"]) == ["Tree"]
    leaf = {"title": "b", "pet": {"kind": "dog", "lives": None}, "children": None}
    sent = {"root": {"title": "a", "pet": {"kind": "cat", "lives": None}, "children": [leaf]}}
    jsonschema.validate(sent, to_strict(schema))
    for wrong in (sent | {"extra": 1}, {"root": {"title": "a", "pet": leaf["pet"]}}):
        assert not jsonschema.Draft202012Validator(to_strict(schema)).is_valid(wrong)
    root = Forest.model_validate(conform(sent, schema, schema)).root
    assert (root.pet.lives, root.children[0].pet.lives, root.children[0].children) == (9, None, [])


@pytest.mark.parametrize(
    ("schema", "reason"),
    [({"type": "object"}, "open dict"), ({}, "no type"), ({"type": "array", "prefixItems": []}, "prefixItems")],
)
def test_what_cannot_be_strict_says_why(schema, reason):
    assert re.search(f"field.*{reason}", strict_problem({"type": "object", "properties": {"field": schema}}))


def test_only_a_field_that_cannot_be_a_string_is_decoded():
    schema = {"properties": {"text": {"type": "string"}, "list": {"type": "array"}}}
    assert conform({"text": "[1]", "list": "[1]"}, schema, schema) == {"text": "[1]", "list": [1]}


@given(st.lists(st.fixed_dictionaries({"model": st.text(max_size=1), "messages": st.lists(st.integers(0, 4))})))
def test_every_body_is_rebuilt_from_its_differences(requests):
    rebuilt = []
    for body in requests:
        bodies.advance(rebuilt, bodies.difference(rebuilt, bodies.split_body(body)))
        assert json.loads("".join(rebuilt)) == body


@given(st.text(max_size=400), st.integers(1, 300))
def test_a_cut_text_fits_its_limit(text, limit):
    cut = head_and_tail(text, limit, "; advice")
    assert len(cut) <= limit and (cut == text) == (len(text) <= limit)


async def test_opaque_items_go_back_only_to_where_they_came_from(world):
    thought = {"type": "reasoning", "id": "r", "summary": [], "encrypted_content": "SEALED"}
    call = {
        "type": "function_call",
        "call_id": "long-" * 12,
        "namespace": "lab",
        "name": "echo",
        "arguments": '{"text":"a"}',
    }
    world.server.play(
        items(thought, {"type": "future_item"}, call), items(message_item("one")), answer("two"), answer("3")
    )
    chat = world.chat(profile="openai", model="gpt-5.4")
    await chat.send("go")
    assert world.server.last["input"][1:4] == [thought, {"type": "future_item"}, call]
    await chat.choose(profile="mistral", base_url=world.server.url)
    await chat.send("again")
    assert "SEALED" not in world.server.bodies[-1] and world.server.results == ["a"]
    assert re.fullmatch("[a-z0-9]{9}", world.server.last["messages"][2]["tool_calls"][0]["id"])
    await chat.choose(api="text")
    await chat.send("again")
    assert world.server.last["messages"][2]["content"] == '<tool>lab.echo({"text":"a"})</tool>'


async def test_reasoning_is_echoed_on_every_message_where_it_must_be(world):
    world.server.play([delta(reasoning_content="hm"), *asking(("lab.count", {}))], answer("a"), answer("b"))
    chat = world.chat(profile="deepseek")
    await chat.send("go")
    await chat.send("more")
    assert [m["reasoning_content"] for m in world.server.last["messages"] if m["role"] == "assistant"] == ["hm", " "]


async def test_broken_calls_are_harmless_in_the_history(world):
    world.server.play([fragment(0, "{oops", "no such/tool"), delta("tool_calls")], answer("ok"))
    await world.chat().send("go")
    assert world.server.last["messages"][2]["tool_calls"][0]["function"] == {"name": "no_such_tool", "arguments": "{}"}


async def test_router_keeps_tools_and_lists_able_models_with_prices(world):
    able = {"id": "a", "supported_parameters": ["tools"], "pricing": {"prompt": "0.000002", "completion": "0.00001"}}
    world.server.pages["/v1/models"].body = {"data": [able, {"id": "b", "supported_parameters": ["top_p"]}]}
    world.server.play(answer("ok"))
    chat = world.chat(profile="openrouter")
    await chat.send("go")
    assert world.server.last["provider"] == {"require_parameters": True}
    models = await (await chat.connection.transport()).models()
    assert [(model.name, model.price) for model in models] == [("a", "$2.00 in, $10.00 out per 1M")]


@pytest.mark.parametrize(
    ("sent", "complaint"),
    [
        ('"content":null', "content: field required"),
        ('"image_url"', "image input is not supported"),
        ("parallel_tool", "parallel_tool_calls is unknown"),
    ],
)
async def test_what_the_server_refuses_is_left_out_from_then_on(world, sent, complaint):
    script = iter([asking(("lab.picture", {})), answer("ok")])
    world.server.fallback = lambda _: refusal(400, complaint) if sent in world.server.bodies[-1] else next(script)
    assert (await world.chat(no_parallel=True).send("go")).outcome == "done"
    assert sum(sent in body for body in world.server.bodies) == 1


@pytest.mark.parametrize(
    "reply", [refusal(400, "mock does not support tools"), answer('<tool_call>{"name": "x"}</tool_call>')]
)
async def test_text_markers_are_offered(world, reply):
    world.server.play(reply)
    await world.chat().send("go")
    assert [notice.offer for notice in world.of(ev.Notice)] == ["/api text"]
