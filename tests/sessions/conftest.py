import pytest

from toolchat.sessions.library import SessionLibrary


@pytest.fixture
async def library(environment):
    opened = SessionLibrary(environment)
    yield opened
    await opened.close()


@pytest.fixture
async def other_library(environment):
    """This is the same store, as a second toolchat sees it."""
    opened = SessionLibrary(environment)
    yield opened
    await opened.close()


@pytest.fixture
def published():
    return []


@pytest.fixture
def log(library, published, tmp_path):
    return library.new_log(tmp_path / "workspace", published.append)
