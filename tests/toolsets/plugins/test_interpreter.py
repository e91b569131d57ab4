"""Plugins in an interpreter of the user's own."""

import json
import sys

import pytest

from tests.support.environment import write_file
from tests.support.interpreters import make_environment, site_packages
from toolchat.toolsets.environment import Runtime
from toolchat.toolsets.plugins import interpreter
from toolchat.toolsets.plugins.folder import PluginFolder

EVALUATE = '''
    @tool(effect="read")
    def evaluate(expression: str):
        """Evaluate it.

        Args:
            expression: Some Python.
        """
        import importlib.util, shutil
        return [eval(expression)]
'''


@pytest.fixture
def venv(tools):
    folder = make_environment(tools.workspace / ".venv")
    tools.runtime = Runtime(folder)
    return folder


async def evaluate(tools, expression):
    tools.plugin("a.py", EVALUATE)
    await tools.load()
    return json.loads(await tools.text("a.evaluate", expression=expression))[0]


async def fail_to_load(tools, python, source=""):
    tools.runtime = Runtime(python)
    tools.plugin("a.py", source)
    await tools.load()
    assert tools.namespace("a").state == "failed"
    return tools.namespace("a").error


def write_program(path, script):
    write_file(path, f"#!/bin/sh\n{script}\n").chmod(0o755)
    return path


@pytest.mark.parametrize("inside", ["", "bin/python"])
async def test_an_environment_or_its_interpreter_runs_the_plugin(tools, venv, inside):
    tools.runtime = Runtime(venv / inside)
    assert await evaluate(tools, "sys.prefix") == str(venv)


async def test_a_script_may_start_the_interpreter(tools, venv, tmp_path):
    tools.runtime = Runtime(write_program(tmp_path / "shim", f'exec {venv}/bin/python "$@"'))
    assert await evaluate(tools, "sys.prefix") == str(venv)


@pytest.mark.parametrize("library", ["textual", "docstring_parser", "start_host"])
async def test_nothing_else_of_toolchats_can_be_imported_there(tools, venv, library):
    assert await evaluate(tools, f"importlib.util.find_spec({library!r})") is None


async def test_the_host_reads_docstrings_whatever_parser_the_project_has(tools, venv):
    write_file(site_packages(venv) / "docstring_parser.py", "OWNER = 'project'")
    assert await evaluate(tools, "__import__('docstring_parser').OWNER") == "project"
    expression = tools.spec("a.evaluate").parameters["properties"]["expression"]
    assert expression["description"] == "Some Python."


async def test_the_environments_programs_come_first(tools, venv):
    assert await evaluate(tools, "shutil.which('python')") == str(venv / "bin/python")


async def test_shipped_tools_get_neither_the_interpreter_nor_the_env_file(tools, venv):
    tools.runtime = Runtime(venv, {"DATABASE_URL": "sqlite://"})
    tools.folders = [PluginFolder(tools.plugin_folder, shipped=True)]
    assert await evaluate(tools, "[sys.prefix, os.getenv('DATABASE_URL')]") == [sys.prefix, None]


async def test_the_env_file_wins_over_an_inherited_variable(tools):
    tools.runtime = Runtime(None, {"HOME": "/from/the/file"})
    assert await evaluate(tools, "os.environ['HOME']") == "/from/the/file"


async def test_a_changed_runtime_restarts_only_the_users_plugins(tools, venv):
    tools.folders.append(PluginFolder(tools.workspace / "shipped", shipped=True))
    write_file(tools.workspace / "shipped/b.py", "")
    tools.plugin("a.py", EVALUATE)
    await tools.load()
    tools.runtime = Runtime(venv, {"REGION": "north"})
    assert await tools.load() == ["a"]
    assert await tools.text("a.evaluate", expression="os.environ['REGION']") == '["north"]'


@pytest.mark.parametrize("folder", [".", "src"])
async def test_a_plugin_in_the_workspace_can_import_the_project(tools, venv, folder):
    tools.plugin_folder = tools.workspace / "tools"
    tools.folders = [PluginFolder(tools.plugin_folder)]
    write_file(tools.workspace / folder / "shop/__init__.py", "VAT = 7")
    assert await evaluate(tools, "__import__('shop').VAT") == 7


async def test_no_file_of_the_workspace_stands_in_for_a_library(tools, venv):
    tools.plugin_folder = tools.workspace / "tools"
    tools.folders = [PluginFolder(tools.plugin_folder)]
    write_file(site_packages(venv) / "rates.py", "OWNER = 'library'")
    write_file(tools.workspace / "rates.py", "OWNER = 'workspace'")
    assert await evaluate(tools, "__import__('rates').OWNER") == "library"


async def test_a_plugin_from_elsewhere_runs_nothing_of_the_workspace(tools, venv):
    write_file(tools.workspace / "optional.py", "")
    assert await evaluate(tools, "importlib.util.find_spec('optional') is None")


async def test_without_pydantic_the_command_that_adds_it_is_named(tools, tmp_path):
    bare = make_environment(tmp_path / "my env", with_pydantic=False)
    error = await fail_to_load(tools, bare)
    assert error.endswith(f"uv pip install --python '{bare}/bin/python' 'pydantic>=2.7'")


@pytest.mark.parametrize("version", ["1.10.15", "2.6.4"])
async def test_an_old_pydantic_is_named(tools, tmp_path, version):
    bare = make_environment(tmp_path / "bare", with_pydantic=False)
    info = site_packages(bare) / f"pydantic-{version}.dist-info"
    write_file(info / "METADATA", f"Name: pydantic\nVersion: {version}\n")
    assert f"has pydantic {version}, and plugins need 2.7" in await fail_to_load(tools, bare)


async def test_an_old_python_is_named(tools, tmp_path):
    facts = json.dumps({"version": [3, 9], "executable": "p", "prefix": "/", "pydantic": "2.9"})
    program = write_program(tmp_path / "python", f"echo '{facts}'")
    assert "is Python 3.9, and plugins need 3.10" in await fail_to_load(tools, program)


@pytest.mark.parametrize(
    ("script", "told"),
    [
        ("echo 'pyenv: no such version' >&2", "It said: pyenv: no such version"),
        ("echo 5", "does not work as a Python"),
        ("yes", "does not work as a Python"),
    ],
)
async def test_another_program_is_refused(tools, tmp_path, script, told):
    assert told in await fail_to_load(tools, write_program(tmp_path / "python", script))


async def test_a_program_that_hangs_is_given_up(tools, tmp_path, monkeypatch):
    monkeypatch.setattr(interpreter, "MAX_ANSWER_SECONDS", 0.1)
    program = write_program(tmp_path / "python", "sleep 600")
    assert "did not answer" in await fail_to_load(tools, program)


async def test_a_folder_that_is_no_environment_is_refused(tools):
    assert "is not a virtual environment" in await fail_to_load(tools, tools.workspace)


async def test_an_environment_whose_python_is_gone_says_so(tools, tmp_path):
    (tmp_path / "old/bin").mkdir(parents=True)
    (tmp_path / "old/bin/python").symlink_to(tmp_path / "gone")
    assert "a Python that is gone" in await fail_to_load(tools, tmp_path / "old")


async def test_the_workspaces_environment_is_suggested_and_not_run(tools):
    write_file(tools.workspace / ".venv/pyvenv.cfg", "")
    write_program(tools.workspace / ".venv/bin/python", "touch ran")
    assert (await fail_to_load(tools, None, "import absent")).endswith("--python .venv")
    assert not (tools.workspace / "ran").exists()


async def test_the_environment_in_use_is_not_suggested(tools, venv):
    error = await fail_to_load(tools, venv, "import absent")
    assert error.endswith(f"uv pip install --python {venv}/bin/python absent")


async def test_a_plugin_loads_once_its_missing_library_is_installed(tools, venv):
    await fail_to_load(tools, venv, "import absent\n@tool\ndef f(): ...")
    write_file(site_packages(venv) / "absent/__init__.py", "")
    await tools.load()
    assert tools.spec("a.f")
