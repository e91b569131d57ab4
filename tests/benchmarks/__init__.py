"""Measurements, not tests: nothing here is collected. docs/performance.md has the commands."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from tests.support.world import World, isolated_environment


@contextmanager
def fresh_world():
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, isolated_environment(Path(folder, "home"))):
        world = World(Path(folder).resolve())
        try:
            yield world
        finally:
            world.server.close()
