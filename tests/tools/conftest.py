from http.server import BaseHTTPRequestHandler

import pytest

from toolchat import Context


@pytest.fixture
def workspace(tmp_path):
    folder = tmp_path.resolve() / "work"
    folder.mkdir()
    return folder


@pytest.fixture
def context(workspace):
    return Context(workspace=workspace)


@pytest.fixture
def user_agents(monkeypatch):
    """Record the User-Agent of each request that a test's server receives."""
    agents = []
    parse_request = BaseHTTPRequestHandler.parse_request

    def record(handler):
        is_parsed = parse_request(handler)
        agents.append(handler.headers["User-Agent"])
        return is_parsed

    monkeypatch.setattr(BaseHTTPRequestHandler, "parse_request", record)
    return agents
