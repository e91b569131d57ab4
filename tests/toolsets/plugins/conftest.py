import pytest

from tests.toolsets.plugins.life import Life


@pytest.fixture
async def life(tmp_path, environment):
    harness = Life(tmp_path, environment)
    yield harness
    await harness.catalog.close()
