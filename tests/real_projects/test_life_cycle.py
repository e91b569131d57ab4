"""The life cycle of a plugin in the oldest and the newest interpreter, with real libraries."""

import pytest

pytestmark = pytest.mark.real

PLUGIN = """
    import asyncio, atexit, logging, sqlite3
    import sqlalchemy

    log = logging.getLogger(__name__)
    shared = sqlite3.connect(":memory:")
    engine = sqlalchemy.create_engine("sqlite://", creator=lambda: shared)
    connection = engine.connect()
    atexit.register(print, "closing")

    @tool(effect="read")
    async def query():
        log.info("querying")
        return connection.scalar(sqlalchemy.text("select 7"))

    @tool(effect="read")
    def plain(x: int = 2):
        breakpoint()
        x += 1
        return x

    @tool(effect="read")
    async def awaited(x: int = 2):
        breakpoint()
        await asyncio.sleep(0.01)
        x += 1
        return x
"""
DJANGO = """
    import django.conf, django.db

    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": "shop.db"}
    django.conf.settings.configure(DATABASES={"default": database})
    connection = django.db.connections["default"]

    @tool(effect="read")
    async def query():
        connection.validate_thread_sharing()
"""


@pytest.fixture(params=["pinned", "newest"])
def call(request, world):
    python = request.getfixturevalue(request.param)

    def call_tool(name, stdin=""):
        return world.cli("tools", "call", name, "{}", "--python", python, stdin=stdin)

    return call_tool


@pytest.fixture(autouse=True)
def plugin(world):
    world.plugin("own.py", PLUGIN)


def test_sqlalchemys_error_names_the_remedy(call):
    assert "TOOLCHAT_SINGLE_THREAD = True" in call("own.query").stderr


def test_the_remedy_works_and_only_the_plugins_log_shows(call, world):
    world.plugin("own.py", f"{PLUGIN}\n    TOOLCHAT_SINGLE_THREAD = True\n")
    done = call("own.query")
    assert done.stdout == "7\n"
    assert done.stderr == "INFO own: querying\nown printed this as it closed:\nclosing\n"


@pytest.mark.parametrize("name", ["own.plain", "own.awaited"])
def test_stepping_to_the_end(call, name):
    done = call(name, "x = 40\n" + "n\n" * 20)
    assert "-> return x" in done.stderr
    assert "no more commands" not in done.stderr
    assert done.stdout == "41\n"


@pytest.mark.parametrize("name", ["own.plain", "own.awaited"])
def test_quitting(call, name):
    assert "aborted in the debugger" in call(name, "q\n").stderr


def test_djangos_error_names_the_remedy(world, newest):
    world.plugin("own.py", DJANGO)
    done = world.cli("tools", "call", "own.query", "{}", "--python", newest)
    assert "TOOLCHAT_SINGLE_THREAD = True" in done.stderr
