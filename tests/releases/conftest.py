import pytest

from tests.releases.shop import Shop


@pytest.fixture
def shop(world):
    return Shop(world)
