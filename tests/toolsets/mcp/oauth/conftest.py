from contextlib import closing

import pytest

from tests.support.oauth_server import OAuthServer
from tests.support.signing_in import User


@pytest.fixture
def crm():
    with closing(OAuthServer()) as server:
        yield server


@pytest.fixture
async def user(world, crm):
    yield User(world, crm)
    await world.close()
