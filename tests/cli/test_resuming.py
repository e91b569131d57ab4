"""`run --continue` and `--resume`, each in a process of its own."""

import json

from tests.support.server import answer
from tests.support.world import LAB


def run(world, *words):
    world.server.play(answer("ok"))
    return world.cli("run", "go", *words)


def test_continue_needs_no_option_and_says_on_stderr_what_came_back(world):
    run(world, *world.on_mock, "--no-builtin", "--tools", LAB, "--system", "Be brief.")

    done = run(world, "--continue")

    assert done.stdout == "ok\n"
    assert "Restored from the session: --base-url" in done.stderr
    assert world.server.offered() == world.server.offered(0)
    assert world.server.last["messages"][0]["content"] == "Be brief."


def test_a_relative_path_holds_from_another_folder(world):
    world.write("own/shop.py", "from toolchat import tool\n@tool\ndef total(): return 1\n")
    run(world, *world.on_mock, "--no-builtin", "--tools", "own/shop.py")
    (session,) = json.loads(world.cli("sessions", "list", "--json").stdout)
    world.folder = world.folders.home

    run(world, "--resume", session["id"])

    assert len(world.server.bodies) == 2
    assert list(world.server.offered()) == ["shop__total"]


def test_the_sessions_server_and_model_win_over_variables(world):
    run(world, *world.on_mock, "--no-builtin")
    world.variables |= {"TOOLCHAT_BASE_URL": f"{world.server.address}/b", "TOOLCHAT_MODEL": "b"}

    done = run(world, "--continue")

    assert world.server.last["model"] == "mock"
    assert "TOOLCHAT_API_KEY is not sent" in done.stderr


def test_json_output_has_no_record_of_the_setup(world):
    done = run(world, *world.on_mock, "--no-builtin", "--json")

    assert '"turn_ended"' in done.stdout
    assert "setup" not in {json.loads(line)["type"][:5] for line in done.stdout.splitlines()}


def test_forget_needs_a_session(world):
    done = run(world, *world.on_mock, "--forget", "tools")

    assert done.returncode == 2
    assert "--forget needs --continue or --resume" in done.stderr
