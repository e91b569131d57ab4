import pytest

from toolchat.config.profiles import LOCAL_SERVERS


@pytest.fixture
def first_start(world):
    """Return the options of a launch that names no server. Only the mock is ever looked at."""
    del world.variables["TOOLCHAT_API_KEY"]
    absent = f"{world.server.address}/absent"
    tables = [f'[profiles.{name}]\nbase_url = "{absent}"\n' for name in LOCAL_SERVERS]
    world.configure("".join(tables))
    return {"base_url": None, "model": None}
