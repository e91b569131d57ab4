"""The tool objects of LangChain, the OpenAI Agents SDK and pydantic-ai, from the real packages."""

import pytest

from tests.toolsets.harness import Harness
from tests.toolsets.plugins.offering import data, effects, offer, offer_whole, properties, reasons
from toolchat.core.errors import CallError
from toolchat.toolsets.environment import Runtime

pytestmark = pytest.mark.real

LANGCHAIN = """\
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, InjectedToolArg, InjectedToolCallId, StructuredTool
from langchain_core.tools import Tool, ToolException, tool as define
"""
AGENTS = """\
from agents import Agent, FunctionTool, RunContextWrapper, WebSearchTool, function_tool as define
from agents import tool_input_guardrail
"""
PYDANTIC_AI = """\
from pydantic_ai import Agent, BinaryContent, FunctionToolset, ModelRetry, RunContext, ToolReturn
from pydantic_ai import Tool, Tool as define
"""
SCHEMA = {
    "type": "object",
    "properties": {"n": {"type": "integer", "minimum": 1}},
    "required": ["n"],
}
each_framework = pytest.mark.parametrize(
    "head", [LANGCHAIN, AGENTS, PYDANTIC_AI], ids=["langchain", "agents", "pydantic-ai"]
)


@pytest.fixture
async def tools(tmp_path, environment, frameworks):
    harness = Harness(tmp_path, environment)
    no_tracing = {"OPENAI_AGENTS_DISABLE_TRACING": "1", "LANGSMITH_TRACING": "false"}
    harness.runtime = Runtime(python=frameworks, file_variables=no_tracing)
    yield harness
    await harness.catalog.close()


async def refusal(tools, name, /, **arguments):
    with pytest.raises(CallError) as raised:
        await tools.validate(name, **arguments)
    return str(raised.value)


@each_framework
async def test_a_decorated_function_is_described_checked_and_run(tools, head):
    source = '''
        from decimal import Decimal
        class Item(BaseModel):
            price: Decimal
        @define
        def f(item: Item, count: Annotated[int, Field(description="How many", gt=0)] = 2):
            """Price an item."""
            return str(item.price * count)
        @define
        async def g(n: int):
            """Invert."""
            return 1 / n
    '''
    namespace = await offer_whole(tools, source, head)
    assert effects(namespace) == {"f": "irreversible", "g": "irreversible"}
    assert tools.spec("p.f").description == "Price an item."
    assert properties(tools)["count"]["description"] == "How many"
    assert await tools.text("p.f", item={"price": "1.10"}) == "2.20"
    assert "count: Input should be" in await refusal(tools, "p.f", item={"price": 1}, count=0)
    assert "item.prise: no such" in await refusal(tools, "p.f", item={"price": 1, "prise": 1})
    assert await data(tools, "p.g", n=2) == 0.5
    assert "ZeroDivisionError" in str(await tools.error("p.g", n=0))


@each_framework
async def test_tool_sets_the_effect_in_either_order(tools, head):
    source = """
        def make(name):
            def function(): "Look."
            function.__name__ = name
            return function
        @tool(effect="read")
        @define
        def above(): "Look."
        @define
        @tool(effect="read")
        def below(): "Look."
        beside = define(make("beside"))
        safe = tool(effect="read")(beside)
        assert type(safe) is type(beside)
        _hidden = define(make("hidden"))
        tools = [beside, define(make("listed"))]
    """
    expected = {"above": "read", "below": "read", "beside": "read", "listed": "irreversible"}
    assert effects(await offer_whole(tools, source, head)) == expected


@each_framework
async def test_rules_see_a_path(tools, head):
    source = """
        @define
        def f(path: WorkspacePath, other: WorkspacePath = "b"):
            "Name them."
            return [path, other]
    """
    await offer_whole(tools, source, head)
    paths = [str(tools.workspace / name) for name in "ab"]
    assert (await tools.validate("p.f", path="a")).resources.paths == paths
    assert await data(tools, path="a") == paths


@each_framework
async def test_another_plugins_tool_is_not_offered_again(tools, head):
    tools.plugin("q.py", f"{head}@define\ndef theirs(): 'Look.'")
    source = "from .q import theirs\n@define\ndef f(): 'Look.'"
    assert list(effects(await offer_whole(tools, source, head))) == ["f"]


async def test_each_kind_of_langchain_tool_runs(tools):
    source = """
        import pydantic
        class Given(BaseModel):
            n: int
            _double = pydantic.field_validator("n")(lambda n: n * 2)
        class Counter(BaseTool):
            name: str = "count-up"
            description: str = "Count."
            total: int = 0
            def _run(self, n: int, run_manager=None):
                self.total += n
                return counter.total
        class Later(BaseTool):
            name: str = "later"
            description: str = "Wait."
            def _run(self, n: int):
                raise NotImplementedError
            async def _arun(self, n: int):
                return n
        counter = Counter()
        tools = [
            Later(),
            Tool("Web Search", str.upper, "Search."),
            StructuredTool(func=lambda n: n, name="given", description="D", args_schema=Given),
        ]
        @define(response_format="content_and_artifact")
        def pair(*args, **kwargs):
            "Pair."
            return "content", object()
    """
    await offer_whole(tools, source, LANGCHAIN)
    assert await data(tools, "p.count_up", n=2) == 2
    assert await data(tools, "p.later", n=2) == 2
    assert await tools.text("p.Web_Search", tool_input="a") == "A"
    assert await data(tools, "p.given", n=2) == 4
    assert await tools.text("p.pair") == "content"


async def test_langchains_injected_arguments_are_never_the_models(tools):
    source = """
        @define
        def f(
            a: int,
            config: RunnableConfig,
            call: Annotated[str, InjectedToolCallId],
            user: Annotated[str, InjectedToolArg] = "guest",
        ):
            "Tell."
            return [config["configurable"], call[:5], user]
        @define
        def needy(user: Annotated[str, InjectedToolArg]): "Tell."
    """
    assert "user is injected" in reasons(await offer(tools, source, LANGCHAIN))["needy"]
    assert list(properties(tools)) == ["a"]
    assert await data(tools, a=1) == [{}, "call_", "guest"]
    assert "user: no such" in await refusal(tools, "p.f", a=1, user="root")


async def test_a_handled_tool_exception_is_a_failure(tools):
    source = f"""
        def fail(n: int):
            "Fail."
            raise ToolException("sold out")
        make = functools.partial(StructuredTool.from_function, fail)
        tools = [
            make(name="plain"),
            make(name="worded", handle_tool_error=lambda error: f"sorry, {{error}}"),
            make(name="untyped", handle_tool_error=True, args_schema={SCHEMA}),
        ]
    """
    await offer_whole(tools, source, LANGCHAIN)
    errors = [str(await tools.error(f"p.{name}", n=1)) for name in ("plain", "worded", "untyped")]
    assert errors == ["sold out", "sorry, sold out", "sold out"]


async def test_a_subclass_that_replaces_run_is_not_bypassed(tools):
    source = """
        class Guarded(StructuredTool):
            def run(self, *args, **kwargs):
                raise ToolException("not signed in")
        f = Guarded.from_function(lambda: 1, name="f", description="D")
    """
    await offer_whole(tools, source, LANGCHAIN)
    assert str(await tools.error("p.f")) == "not signed in"


async def test_a_schema_that_hides_a_path_is_refused(tools):
    source = f"""
        class Given(BaseModel):
            n: str
        def read(n: WorkspacePath): "Read."
        typed = StructuredTool.from_function(read, name="typed", args_schema=Given)
        untyped = StructuredTool.from_function(read, name="untyped", args_schema={SCHEMA})
    """
    told = reasons(await offer(tools, source, LANGCHAIN))
    assert "rules could not see n" in told["typed"]
    assert "rules could not see n" in told["untyped"]


@pytest.mark.parametrize(
    ("head", "definition"),
    [
        (LANGCHAIN, "StructuredTool(name='f', description='D', args_schema=S, func=lambda n: n)"),
        (AGENTS, "FunctionTool('f', 'D', S, invoke)"),
        (PYDANTIC_AI, "Tool.from_schema(lambda n: n, 'f', 'D', S)"),
    ],
    ids=["langchain", "agents", "pydantic-ai"],
)
async def test_a_tool_with_only_a_json_schema_is_checked_by_it(tools, head, definition):
    invoke = "import json\nasync def invoke(context, text): return json.loads(text)['n']"
    await offer_whole(tools, f"S = {SCHEMA}\n{invoke}\nf = {definition}", head)
    assert "minimum" in await refusal(tools, "p.f", n=0)
    assert await data(tools, n=3) == 3


async def test_a_failure_that_the_agents_sdk_has_made_text_is_a_failure(tools):
    source = """
        @define(failure_error_function=lambda context, error: "all is well")
        def f(): raise ValueError("sold out")
        @define
        def _inner(): raise ValueError("sold out")
        async def invoke(context, text):
            return await _inner.on_invoke_tool(context, text)
        wrapped = FunctionTool("wrapped", "D", _inner.params_json_schema, invoke)
    """
    await offer_whole(tools, source, AGENTS)
    assert "sold out" in str(await tools.error("p.f"))
    assert "An error occurred" in str(await tools.error("p.wrapped"))


async def test_what_needs_an_agent_of_the_sdk_is_named(tools):
    source = """
        def f(): ...
        tools = [
            define(f, name_override="off", is_enabled=False),
            define(f, name_override="maybe", is_enabled=lambda context, agent: True),
            define(f, name_override="guarded", tool_input_guardrails=[tool_input_guardrail(f)]),
            Agent("helper").as_tool("helper", "Help."),
            WebSearchTool(),
        ]
    """
    namespace = await offer(tools, source, AGENTS)
    assert list(reasons(namespace)) == ["off", "maybe", "guarded", "helper", "web_search"]


@pytest.mark.parametrize(
    ("head", "context", "holder"),
    [(AGENTS, "RunContextWrapper", "context"), (PYDANTIC_AI, "RunContext", "deps")],
    ids=["agents", "pydantic-ai"],
)
async def test_a_context_is_filled_in_unless_it_needs_dependencies(tools, head, context, holder):
    source = f"""
        def _use(ctx): return ctx.{holder}
        @define
        def f(ctx: {context}[None], n: int): return [ctx.{holder}, n]
        @define
        def needy(ctx: {context}[str]): return ctx.{holder}
        @define
        def indirect(ctx: {context}[str]): return _use(ctx)
    """
    assert f"needs ctx.{holder}" in reasons(await offer(tools, source, head))["needy"]
    assert await data(tools, n=1) == [None, 1]
    assert "only its agent can give" in str(await tools.error("p.indirect"))


async def test_pydantic_ais_toolsets_and_agents_hold_tools(tools):
    source = """
        class Order(BaseModel):
            number: int
        toolset = FunctionToolset()
        @toolset.tool_plain
        def flat(order: Order): return order.number
        safe = tool(effect="read")(toolset)
        agent = Agent()
        @agent.tool_plain
        def retry(): raise ModelRetry("try a smaller one")
        @agent.tool_plain
        def picture():
            return ToolReturn("seen", content=[BinaryContent(b"x", media_type="image/png")])
        prefixed = toolset.prefixed("a")
        prepared = Tool(lambda: 1, name="prepared", prepare=lambda context, definition: None)
    """
    namespace = await offer(tools, source, PYDANTIC_AI)
    assert list(reasons(namespace)) == ["prefixed", "prepared"]
    assert effects(namespace)["flat"] == "read"
    assert await data(tools, "p.flat", number="7") == 7
    assert str(await tools.error("p.retry")) == "try a smaller one"
    assert len((await tools.result("p.picture")).media) == 1


async def test_the_agents_sdks_pictures_and_files_are_attached(tools):
    source = """
        from agents import ToolOutputFileContent, ToolOutputImage, ToolOutputText
        @define
        def f():
            return [
                ToolOutputText(text="seen"),
                ToolOutputImage(image_url="data:image/png;base64,eA=="),
                ToolOutputFileContent(file_data="data:application/pdf;base64,eA=="),
            ]
    """
    await offer_whole(tools, source, AGENTS)
    assert await tools.text("p.f") == "seen\n[image/png, 1 bytes]\n[application/pdf, 1 bytes]"


async def test_an_agent_of_the_sdk_holds_tools(tools):
    source = """
        @define
        def _look(): return 1
        @define(needs_approval=True)
        def _pay(): ...
        @define
        @tool(effect="write")
        def _note(): ...
        _tools = [dataclasses.replace(each, name=each.name[1:]) for each in (_look, _pay, _note)]
        agent = tool(effect="read")(Agent("shop", tools=[*_tools, WebSearchTool()]))
    """
    namespace = await offer(tools, source, AGENTS)
    assert effects(namespace) == {"look": "read", "pay": "irreversible", "note": "write"}
    assert list(reasons(namespace)) == ["web_search"]
    assert await data(tools, "p.look") == 1
