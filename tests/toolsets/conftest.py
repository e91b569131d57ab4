import pytest

from tests.toolsets.harness import Harness


@pytest.fixture
async def tools(tmp_path, environment):
    harness = Harness(tmp_path, environment)
    yield harness
    await harness.catalog.close()


@pytest.fixture
async def lab(tools):
    """The harness, with the tools of `tests/support/plugins/lab.py` loaded."""
    tools.add_lab()
    await tools.load()
    return tools
