import os

import pytest
from hypothesis import settings

from tests.support.world import KEY, World, isolated_environment

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("seeded")


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A world in which no real key, config or server can be found."""
    for name in list(os.environ):
        if name.endswith("API_KEY") or name.startswith(("OPENAI_", "TOOLCHAT_")) or name == "NO_COLOR":
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CACHE_HOME", os.environ.get("XDG_CACHE_HOME", os.path.expanduser("~/.cache")))  # noqa: PTH111
    for name, value in (isolated_environment(tmp_path / "home") | {"TOOLCHAT_API_KEY": KEY}).items():
        monkeypatch.setenv(name, value)
    world = World(tmp_path)
    yield world
    world.server.close()


@pytest.fixture
async def world(home):
    yield home
    for chat in home.chats:
        await chat.close()
