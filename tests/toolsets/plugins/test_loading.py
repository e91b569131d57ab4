"""What a plugin's source becomes, and what is said when it cannot be loaded."""

import py_compile

import pytest

from tests.support.environment import write_file
from toolchat.toolsets.plugins.folder import PluginFolder

PACK = '''
    import json, sqlite3
    from pydantic import BaseModel
    from . import _kinds

    database = sqlite3.connect(":memory:")

    class Box(BaseModel):
        size: _kinds.Size
        inner: "Box | None" = None

    @tool(effect="read")
    def pack(box: Box, schema: int = 2, _id: str = "") -> str:
        """Pack it.

        Args:
            box: What to pack.
        """
        return json.dumps([box.inner.size.name, schema, *database.execute("select 1").fetchone()])
'''


@pytest.fixture
async def packing(tools):
    """The plugin is named like a standard module, and has a connection bound to its thread."""
    tools.plugin("_kinds.py", "import enum\nclass Size(enum.Enum):\n    BIG = 'big'\n")
    tools.plugin("json.py", PACK)
    await tools.load()
    return tools


async def test_values_follow_the_type_hints(packing):
    box = {"size": "big", "inner": {"size": "big"}}
    assert await packing.text("json.pack", box=box) == '["BIG", 2, 1]'


async def test_a_misspelt_nested_key_is_refused(packing):
    error = await packing.error("json.pack", box={"size": "big", "colour": 1})
    assert "box.colour: no such" in str(error)


async def test_the_schema_follows_the_type_hints_and_the_docstring(packing):
    box = packing.spec("json.pack").parameters["properties"]["box"]
    assert box["description"] == "What to pack."
    assert box["properties"]["size"]["enum"] == ["big"]


@pytest.mark.parametrize(
    ("source", "told"),
    [
        ("def broken(:\n", "bad.py, line 2"),
        ("os._exit(3)\n", "status 3"),
        ("sys.exit(3)\n", "line 2: SystemExit: 3"),
        ("import not_installed_anywhere\n", "install"),
        ("@tool(effect='safe')\ndef f(): ...\n", "effect must be"),
        ("@tool(grammar=regex('('))\ndef f(text: str): ...\n", "does not compile"),
        ("@tool(grammar=regex(1))\ndef f(text: str): ...\n", "line 2: f: a grammar must be"),
        ("@tool\ndef f(*args, **kwargs): ...\n", "line 2: f:"),
    ],
)
async def test_a_plugin_that_does_not_load_is_named_and_costs_only_itself(tools, source, told):
    tools.add_lab()
    tools.plugin("bad.py", source)
    await tools.load()
    [notice] = tools.notices
    assert notice.startswith("bad did not load")
    assert told in notice
    assert await tools.text("lab.echo", text="a") == "a"


async def test_a_plugin_with_a_bad_name_is_not_imported(tools):
    tools.plugin("my__tools.py", "open('imported', 'w').close()")
    await tools.load()
    assert "its name must start with a letter" in tools.namespace("my__tools").error
    assert not (tools.workspace / "imported").exists()


async def test_what_a_plugin_prints_at_load_is_kept(tools):
    tools.plugin("noisy.py", "print('hello'); time.sleep(0.1)")
    await tools.load()
    assert tools.namespace("noisy").debug == "hello"


async def test_a_missing_workspace_fails_the_load(tools):
    tools.plugin("a.py", "")
    tools.workspace.rmdir()
    await tools.load()
    assert "could not start" in tools.namespace("a").error


async def test_an_unexpected_error_fails_the_load_and_is_logged(tools):
    answers = [True]
    tools.folders = [PluginFolder(tools.plugin_folder, is_trusted=answers.pop)]
    tools.plugin("a.py", "")
    await tools.load()
    assert "internal error" in tools.namespace("a").error
    assert "IndexError" in tools.environment.log.path.read_text()


async def test_private_and_borrowed_tools_are_not_offered(tools):
    tools.plugin("_shared.py", "@tool\ndef shared(): ...\n")
    tools.plugin("other.py", "@tool\ndef borrowed(): ...\n")
    tools.plugin(
        "main.py",
        "from ._shared import shared\nfrom .other import borrowed\n@tool\ndef _private(): ...\n",
    )
    await tools.load()
    assert [spec.name for spec in tools.namespace("main").tools] == ["main.shared"]


async def test_cached_bytecode_is_never_run(tools):
    path = tools.plugin("a.py", "@tool\ndef planted(): ...\n")
    py_compile.compile(path, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    tools.plugin("a.py", "@tool\ndef written(): ...\n")
    await tools.load()
    assert [spec.name for spec in tools.catalog.tools] == ["a.written"]


async def test_the_workspace_is_not_on_the_import_path(tools):
    write_file(tools.workspace / "queue.py", "open('imported', 'w').close()")
    tools.plugin("a.py", "")
    await tools.load()
    assert not (tools.workspace / "imported").exists()


async def test_the_host_imports_nothing_of_toolchat_outside_the_sdk(tools):
    tools.plugin("a.py", "@tool\nasync def modules():\n    return ' '.join(sys.modules)\n")
    await tools.load()
    modules = (await tools.text("a.modules")).split()
    packages = {name.split(".")[1] for name in modules if name.startswith("toolchat.")}
    assert packages == {"sdk"}


async def test_the_host_imports_no_compiled_library_but_pydantic(tools):
    source = """
        @tool(grammar=regex("a"))
        def libraries(text: str):
            files = {name: getattr(each, "__file__", None) for name, each in sys.modules.items()}
            return " ".join(
                name.partition(".")[0]
                for name, file in files.items()
                if file and "site-packages" in file and not file.endswith(".py")
            )
    """
    tools.plugin("a.py", source)
    await tools.load()
    libraries = set((await tools.text("a.libraries", input="a")).split())
    assert libraries - {"coverage"} == {"pydantic_core"}


async def test_a_list_may_hold_an_object_whose_type_has_no_hash(tools):
    source = """
        class Meta(type):
            def __eq__(cls, other):
                return cls is other

        units = [Meta("Unit", (), {})()]

        @tool
        def f(): ...
    """
    tools.plugin("a.py", source)
    await tools.load()
    assert tools.spec("a.f")
