"""The advice for a script that `--mcp` cannot start as it is given."""

import sys

import pytest

# A traceback on stderr would be taken for one of toolchat's.
LACKING = "import sys\nsys.tracebacklimit = 0\nimport absent\n"


def list_tools(world, *options):
    done = world.cli("tools", "list", "--no-builtin", *options)
    return done.stdout + done.stderr


def add_environment(world, name):
    python = world.folder / name / "bin" / "python"
    python.parent.mkdir(parents=True)
    python.symlink_to(sys.executable)


@pytest.mark.parametrize(
    ("script", "given", "advice"),
    [
        ("s.py", "s.py", "--mcp 's=python s.py'"),
        ("s.js", "s.js", "--mcp 's=node s.js'"),
        ("s.py", "g=s.py", "write: python s.py"),
        ("s.py", "g=./s.py", "as in: python ./s.py"),
        ("shop", "g=shop", "write: ./shop"),
        ("s.py", "g=absent", "Check its name and your PATH"),
    ],
)
def test_a_script_with_no_interpreter_leads_to_its_command(world, script, given, advice):
    world.write(script, LACKING)

    assert advice in list_tools(world, "--mcp", given)


@pytest.mark.parametrize(("name", "options"), [(".venv", []), ("env", ["--python", "env"])])
def test_a_server_that_lacks_a_module_is_pointed_to_the_projects_python(world, name, options):
    world.write("s.py", LACKING)
    add_environment(world, name)

    told = list_tools(world, *options, "--mcp", f"g={sys.executable} s.py")

    assert f"start its command with {name}/bin/python" in told


def test_a_server_is_not_pointed_to_the_python_that_it_runs_in(world):
    world.write("s.py", LACKING)
    add_environment(world, ".venv")

    told = list_tools(world, "--mcp", "g=.venv/bin/python s.py")

    assert "No module named 'absent'" in told
    assert "start its command" not in told
