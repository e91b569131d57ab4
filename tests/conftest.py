import asyncio

import pytest
from hypothesis import settings

from tests.support.environment import KEY, make_environment
from tests.support.server import Server
from tests.support.world import World
from toolchat.util.folders import Folders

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
    return make_environment(tmp_path / "home", cache=cache, TOOLCHAT_API_KEY=KEY)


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
