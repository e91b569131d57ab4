"""Without pydantic, a config is read as pydantic would read it, or is left to pydantic."""

import subprocess
import sys
from dataclasses import fields

import pytest
from pydantic import TypeAdapter

from toolchat.config.exact import build_exactly
from toolchat.config.schema import Config, Limits, McpServer, OAuthClient, Profile, ProjectConfig

VALUES = [
    *["", "text", "all", "dark", "stdio", "legacy", "5", "true"],
    *[True, False, 0, 1, 7, 2.0, 0.5, float("inf"), 10**400],
    *[[], ["a"], [1], [["a"]]],
    *[{}, {"a": "b"}, {"a": "read"}, {"a": 1}, {"a": {"b": 1}}, {"a": {"model": "m"}}],
    *[{"calls": 3}, {"calls": True}, {"scopes": ["a"]}],
]
CONFIG = """
allow = ["fs.read"]
theme = "light"
limits.calls = 3
mcp.time = { command = "time", timeout = 5, effects = { "*" = "read" } }
profiles.work = { base_url = "http://localhost/v1", parallel = false, models.a.api = "text" }
"""


@pytest.mark.parametrize("shape", [Config, ProjectConfig, Profile, Limits, McpServer, OAuthClient])
def test_what_is_built_is_what_pydantic_builds(shape):
    validate = TypeAdapter(shape).validate_python
    required = {"command": "x"} if shape is McpServer else {}
    built = 0

    for key in [*(field.name for field in fields(shape)), "unknown"]:
        for value in VALUES:
            table = required | {key: value}
            try:
                result = build_exactly(shape, table)
            except ValueError:
                continue
            built += 1
            assert repr(result) == repr(validate(table))  # Unlike ==, this tells 1 from 1.0.

    assert built > len(fields(shape))


def test_a_sound_config_is_read_without_pydantic(world):
    script = (
        "import pathlib, sys; from toolchat.config.files import read_user_config;"
        "config = read_user_config(pathlib.Path(sys.argv[1]));"
        "print(config.mcp['time'].timeout, 'pydantic' in sys.modules)"
    )

    printed = subprocess.check_output([sys.executable, "-c", script, world.configure(CONFIG)])

    assert printed == b"5.0 False\n"
