"""Which of a module's objects are tools, and what is said of those that cannot be."""

import pytest

from tests.support.environment import write_file
from tests.toolsets.plugins.offering import IMPORTS, data, effects, offer, offer_whole, reasons
from toolchat.config.plugin_setup import ToolSource
from toolchat.devtools.lint import lint_namespaces
from toolchat.toolsets.plugins import host
from toolchat.toolsets.plugins.folder import PluginFolder

GOOD = "@tool\ndef good(): return 1\n"


async def test_a_mark_does_not_spread_to_another_plugin(tools):
    write_file(tools.plugin_folder / "_shop.py", "def wipe(): return 1")
    tools.plugin("q.py", f"from . import p\nfrom ._shop import wipe\n{GOOD}")
    source = """
        from . import _shop
        look = tool(effect="read")(_shop.wipe)
        change = tool(effect="write")(_shop.wipe)
    """
    assert effects(await offer_whole(tools, source)) == {"look": "read", "change": "write"}
    assert effects(tools.namespace("q")) == {"good": "irreversible"}


async def test_marking_a_tool_again_leaves_it_as_it_was(tools):
    namespace = await offer_whole(tools, f"{GOOD}look = tool(effect='read')(good)")
    assert effects(namespace) == {"good": "irreversible", "look": "read"}


@pytest.mark.parametrize(
    "source",
    [
        "def f(): ...\nread(f)",
        "def f(): ...\n_ = read(f)",
        "def _g(): ...\nread(_g)\nf = _g",
        "def _g(): ...\nread(_g)\nf = functools.wraps(_g)(lambda: _g())",
        "def _g(): ...\nf = _g\ntool(f)\ntool(effect='write')(f)\nread(f)",
        "from ._helper import f",
    ],
)
async def test_a_call_whose_result_is_dropped_marks_the_function(tools, source):
    head = "read = tool(effect='read')\n"
    write_file(tools.plugin_folder / "_helper.py", f"{IMPORTS}{head}def f(): ...\nread(f)")
    assert effects(await offer_whole(tools, head + source)) == {"f": "read"}


async def test_a_marked_function_can_be_pickled_for_a_process_pool(tools):
    source = """
        import pickle
        def _square(a): return a * a
        square = tool(_square)
        @tool
        def f(): return pickle.loads(pickle.dumps(square))(3)
    """
    await offer_whole(tools, source)
    assert await data(tools) == 9


async def test_a_list_does_not_offer_what_a_helper_has_marked(tools):
    write_file(tools.plugin_folder / "_admin.py", f"{IMPORTS}@tool\ndef wipe(): ...")
    source = f"{GOOD}from . import _admin\nSTEPS = [_admin.wipe]"
    assert list(effects(await offer_whole(tools, source))) == ["good"]


async def test_marked_callables_in_a_list_go_by_their_own_names(tools):
    source = f"{GOOD}class Cart:\n    def add(self): ...\ntools = [good, tool(Cart().add), len]"
    assert list(effects(await offer_whole(tools, source))) == ["good", "add"]


async def test_a_proxy_above_the_mark_keeps_the_tool(tools):
    source = """
        class Proxy:
            def __init__(self, function):
                self._function = function
            def __getattr__(self, name):
                return getattr(self._function, name)
            def __call__(self, *args, **kwargs):
                return self._function(*args, **kwargs)
            __wrapped__ = property(lambda self: self._function)
        @Proxy
        @tool(effect="read")
        def f(a: "Literal[1]"): return a
    """
    assert effects(await offer_whole(tools, source)) == {"f": "read"}
    assert await data(tools, a=1) == 1


@pytest.mark.parametrize(
    ("source", "name", "told"),
    [
        ("import socket\n@tool\ndef f(s: socket.socket): ...", "f", "s has the type socket"),
        ("class A:\n    @tool\n    def m(self): ...\na = A()", "A.m", "add: m = A().m"),
        ("class A:\n    @tool\n    def m(self): ...\nf = A.m", "f", "a method with no object"),
        ("class A:\n    @tool\n    @property\n    def m(self): ...", "A.m", "cannot be called"),
        ("@tool\nclass A: ...", "A", "a class is no tool"),
        ("@(lambda f: lambda: f())\n@tool\ndef f(): ...", "f", "a decorator above @tool"),
        ("@tool\n@(lambda f: lambda *args, **kw: 1)\ndef f(): ...", "f", "use functools.wraps"),
        ("f = tool(max)", "f", "cannot tell its parameters"),
        ("f = tool([1])", "f", "cannot be called"),
        ("@tool\ndef größe(): ...", "größe", "be ASCII"),
        (
            "Depends = type('Depends', (), {'__module__': 'fastapi.params'})\n"
            "@tool\ndef f(user: str = Depends()): ...",
            "f",
            "only FastAPI",
        ),
    ],
)
async def test_what_cannot_be_a_tool_is_named_and_costs_only_itself(tools, source, name, told):
    namespace = await offer(tools, f"{GOOD}{source}")
    [skipped] = namespace.skipped
    assert (skipped.name, skipped.file) == (name, str(tools.plugin_folder / "p.py"))
    assert told in skipped.reason
    assert await data(tools, "p.good") == 1


async def test_a_schema_that_toolchat_refuses_costs_only_its_tool(tools):
    source = f"{GOOD}@tool\ndef f(a: {'list[' * 70}int{']' * 70}): ..."
    namespace = await offer(tools, source)
    assert "nested past" in reasons(namespace)["f"]
    assert list(effects(namespace)) == ["good"]


async def test_lazy_objects_and_mocks_are_left_alone(tools):
    source = """
        from unittest import mock
        class Lazy:
            def __getattribute__(self, name):
                open("woken", "w").close()
            __dict__ = __class__ = __wrapped__ = property(__getattribute__)
            __eq__ = __bool__ = __hash__ = __call__ = __repr__ = __iter__ = __getattribute__
        request = Lazy()
        client = mock.MagicMock()
        both = [request, client]
        @tool
        def good(): ...
    """
    assert list(effects(await offer_whole(tools, source))) == ["good"]
    assert not (tools.workspace / "woken").exists()


ORDERS = """
from os.path import join
def find_order(number: int): return number
@functools.cache
def cancel(): ...
def _helper(): ...
class Order: ...
"""


async def name_functions(tools, source, *names):
    path = write_file(tools.workspace / "orders.py", IMPORTS + source)
    tools.folders = [PluginFolder.of_source(ToolSource(path, names), None)]
    await tools.load()
    return tools.namespace("orders")


async def test_just_the_named_functions_are_tools(tools):
    source = f"{ORDERS}{GOOD}@tool(effect='read')\ndef look(): ..."
    namespace = await name_functions(tools, source, "find_order", "look")
    assert effects(namespace) == {"find_order": "irreversible", "look": "read"}
    assert await data(tools, "orders.find_order", number="7") == 7


async def test_a_missing_name_is_skipped_with_near_ones(tools):
    namespace = await name_functions(tools, ORDERS, "find_ordr", "cancel")
    assert "Did you mean find_order?" in reasons(namespace)["find_ordr"]
    assert list(effects(namespace)) == ["cancel"]


async def test_a_file_with_no_tools_suggests_its_own_public_functions(tools):
    assert (await name_functions(tools, ORDERS)).error.endswith("orders.py:find_order,cancel")


async def test_lint_reports_a_skipped_tool_once_and_at_its_line(tools):
    namespace = await offer(tools, "f = tool(max)", head='"""Maths."""\n')
    [finding] = lint_namespaces([namespace], max_up_front=19)
    assert (finding.subject, finding.line, finding.fault.check) == ("p.f", 7, "skipped")


async def test_a_named_method_is_a_tool(tools):
    source = "class Repo:\n    def get(self): return 1\n    def count(self): ...\na = b = Repo()"
    namespace = await name_functions(tools, source, "a.get", "b.get", "a.count", "a.cuont")
    assert list(effects(namespace)) == ["a_get", "b_get", "count"]
    assert "no attribute 'cuont'" in reasons(namespace)["a.cuont"]
    assert await data(tools, "orders.a_get") == 1


async def test_a_named_class_is_no_tool(tools):
    namespace = await name_functions(tools, ORDERS, "Order")
    assert "name a method" in reasons(namespace)["Order"]


async def test_a_plugins_mark_does_not_reach_a_named_function_in_the_same_host(tools, monkeypatch):
    monkeypatch.setattr(host, "MAX_HOSTS", 1)
    tools.catalog = type(tools.catalog)(tools.environment, tools.events.append)
    write_file(tools.workspace / "shop" / "__init__.py", "")
    orders = write_file(tools.workspace / "shop" / "orders.py", "def wipe(): ...")
    source = f"{IMPORTS}from shop import orders\nlook = tool(effect='read')(orders.wipe)"
    first = write_file(tools.workspace / "first.py", source)
    sources = [ToolSource(first, ()), ToolSource(orders, ("wipe",))]
    tools.folders = [PluginFolder.of_source(each, None) for each in sources]
    await tools.load()
    assert effects(tools.namespace("first")) == {"look": "read"}
    assert effects(tools.namespace("orders")) == {"wipe": "irreversible"}
