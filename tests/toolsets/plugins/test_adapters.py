"""Frameworks' tools, made of look-alike classes. `tests/real_projects` tries the real ones."""

import textwrap

import pytest

from tests.toolsets.plugins.offering import data, effects, offer, offer_whole, reasons
from toolchat.core.errors import CallError

LOOK_ALIKES = """
import types

def make(module, kind, **attributes):
    return type(kind, (types.SimpleNamespace,), {"__module__": module})(**attributes)

class Given(BaseModel):
    n: int

def langchain(function, name="f", **more):
    usual = dict(args_schema=Given, tool_call_schema=Given, handle_tool_error=False)
    usual |= dict(name=name, description="Theirs.", func=function, response_format="content")
    return make("langchain_core.tools", "BaseTool", **usual | more)

def pydantic_ai(function, name="f", **more):
    schema = types.SimpleNamespace(validator=None, json_schema=None, single_arg_name=None)
    usual = dict(name=name, description="Theirs.", function=function, takes_ctx=False)
    return make("pydantic_ai.tools", "Tool", function_schema=schema, **usual | more)

def agents(function, name="f", **more):
    module = {"__name__": "agents.tool"}
    exec("def decorate(the_func, schema): return lambda: (the_func, schema)", module)
    invoker = module["decorate"](function, types.SimpleNamespace(takes_context=False))
    usual = dict(name=name, description="Theirs.", params_json_schema=None)
    return make("agents.tool", "FunctionTool", on_invoke_tool=invoker, **usual | more)

def invert(n: int):
    return 1 / n
"""
each_framework = pytest.mark.parametrize("make", ["langchain", "pydantic_ai", "agents"])


@each_framework
async def test_a_tool_in_a_list_is_irreversible_and_has_its_own_words(tools, make):
    namespace = await offer_whole(tools, f"{LOOK_ALIKES}tools = [{make}(invert, 'one-over')]")
    assert effects(namespace) == {"one_over": "irreversible"}
    assert tools.spec("p.one_over").description == "Theirs."
    assert await data(tools, "p.one_over", n="2") == 0.5


@each_framework
async def test_bad_arguments_are_refused_before_the_call(tools, make):
    await offer_whole(tools, f"{LOOK_ALIKES}f = {make}(invert)")
    with pytest.raises(CallError, match="n: Field required; m: no such parameter"):
        await tools.validate("p.f", m=1)


async def test_tool_sets_the_effect_of_a_copy(tools):
    source = (
        "f = agents(invert)\nsafe = tool(effect='read')(f)\nassert '__toolchat__' not in vars(f)"
    )
    assert effects(await offer_whole(tools, LOOK_ALIKES + source)) == {"f": "read"}


async def test_two_tools_cannot_share_a_name(tools):
    namespace = await offer(tools, f"{LOOK_ALIKES}tools = [agents(invert), agents(lambda: 0)]")
    assert "the same name" in reasons(namespace)["f"]
    assert await data(tools, n=2) == 0.5


@pytest.mark.parametrize(
    ("definition", "told"),
    [
        ("agents(invert, is_enabled=False)", "is_enabled is False"),
        ("agents(invert, is_enabled=len)", "is_enabled is a function"),
        ("agents(invert, tool_input_guardrails=[len])", "tool_input_guardrails"),
        ("agents(invert, tool_output_guardrails=[len])", "tool_output_guardrails"),
        ("pydantic_ai(invert, prepare=len)", "prepare"),
        ("pydantic_ai(invert, args_validator=len)", "args_validator"),
        ("langchain(read)", "rules could not see n"),
        ("langchain(read, args_schema={'type': 'object'})", "rules could not see n"),
        ("langchain(lambda n, state: 0)", "state is injected"),
    ],
)
async def test_a_tool_never_runs_without_its_checks(tools, definition, told):
    source = f"{LOOK_ALIKES}def read(n: WorkspacePath): ...\nf = {definition}"
    assert told in reasons(await offer(tools, source))["f"]


async def test_a_plain_schema_is_checked_and_rules_see_its_defaults(tools):
    schema = {"type": "object", "properties": {"n": {"type": "integer", "default": 3}}}
    definition = f"langchain(invert, args_schema={schema}, tool_call_schema={schema}, invoke=len)"
    await offer_whole(tools, f"{LOOK_ALIKES}f = {definition}")
    assert (await tools.validate("p.f")).canonical_arguments == '{"n": 3}'
    with pytest.raises(CallError, match="is not of type 'integer'"):
        await tools.validate("p.f", n="a")


async def test_a_toolsets_mark_does_not_loosen_a_tool_that_speaks_for_itself(tools):
    source = """
        _tools = dict(
            look=pydantic_ai(invert, "look"),
            marked=pydantic_ai(tool(lambda: 0), "marked"),
            approved=pydantic_ai(invert, "approved", requires_approval=True),
        )
        toolset = tool(effect="read")(make("pydantic_ai", "FunctionToolset", tools=_tools))
    """
    namespace = await offer_whole(tools, LOOK_ALIKES + textwrap.dedent(source))
    expected = {"look": "read", "marked": "irreversible", "approved": "irreversible"}
    assert effects(namespace) == expected


async def test_a_marked_function_is_not_offered_beside_its_tool(tools):
    source = f"{LOOK_ALIKES}@tool\ndef f(): ...\ntools = [pydantic_ai(f, prepare=len)]"
    assert effects(await offer(tools, source)) == {}
