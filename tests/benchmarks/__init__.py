"""Measurements, not tests: nothing here is collected. docs/performance.md has the commands."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.environment import make_environment
from tests.support.server import Server
from tests.support.world import World


@contextmanager
def fresh_world():
    """Give an account with no config, no key and no sessions, and a server of its own."""
    with tempfile.TemporaryDirectory() as folder:
        environment = make_environment(Path(folder).resolve() / "home")
        server = Server()
        try:
            yield World(environment, server)
        finally:
            server.close()
