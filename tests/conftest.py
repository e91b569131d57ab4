import asyncio

import pytest
from hypothesis import settings

from tests.support.environment import KEY, make_environment
from tests.support.server import Server
from tests.support.sound_sessions import examine_store
from tests.support.world import World
from toolchat.util.folders import Folders

SOUND_SESSIONS = "sound_sessions"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
async def start_tasks_as_the_chat_does():
    """From Python 3.12 on, Textual makes tasks start eagerly, though not in its test mode."""
    factory = getattr(asyncio, "eager_task_factory", None)
    asyncio.get_running_loop().set_task_factory(factory)


@pytest.fixture
def environment(tmp_path, request):
    cache = None
    if request.node.get_closest_marker("real"):  # A model is too large to fetch for every test.
        cache = Folders.of_current_user().cache
    made = make_environment(tmp_path / "home", cache=cache, TOOLCHAT_API_KEY=KEY)
    yield made
    if request.node.get_closest_marker("planted_fault"):
        return
    sound_count, false_alarms = examine_store(made.folders.data / "sessions.sqlite3")
    request.node.user_properties.append((SOUND_SESSIONS, sound_count))
    assert false_alarms == [], "`why` faults a sound session. If it should, mark `planted_fault`."


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "planted_fault: its session ends well, yet has a fault that `why` should find"
    )


def pytest_terminal_summary(terminalreporter):
    reports = terminalreporter.stats.get("", [])
    counts = [dict(report.user_properties).get(SOUND_SESSIONS, 0) for report in reports]
    if any(counts):
        terminalreporter.write_line(f"`toolchat why` examined {sum(counts):,} sound sessions.")


@pytest.fixture
def server():
    scripted = Server()
    yield scripted
    scripted.close()


@pytest.fixture
async def world(environment, server, request):
    made = World(environment, server)
    yield made
    await made.close()
    # toolchat survives its own faults, so they would otherwise go unnoticed here.
    if not request.node.get_closest_marker("internal_error"):
        assert made.read_log() == ""
