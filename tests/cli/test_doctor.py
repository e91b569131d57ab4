"""`toolchat doctor`. The checks themselves are tested with the devtools."""

import re

from tests.support.server import answer, asking, refusal


def test_the_suggested_profile_works_as_a_config(world):
    world.server.fallback = asking(("probe.weather", {"city": "Oslo"}))
    probed = world.cli("doctor", "--no-builtin", *world.on_mock)
    _, _, profile, last = probed.stdout.split("\n\n")
    world.configure(profile)

    done = world.cli("doctor", "--no-builtin", "--profile", "mine", "--no-probe")

    assert re.search("✓ native calls +honoured\n! one forced tool +ignored", probed.stdout)
    assert re.fullmatch("✓ next +Put the profile above .*\n", last)
    assert probed.returncode == 0
    assert "mock · chat (not contacted)" in done.stdout
    assert done.returncode == 0


def test_the_keys_that_are_suggested_for_a_saved_profile_make_it_match(world):
    table = f'[profiles."desk.lan"]\nbase_url = "{world.server.url}"\n'
    options = ("doctor", "--no-builtin", "--profile", "desk.lan", "--model", "mock")
    world.configure(table)
    world.server.fallback = answer("Sunny.")
    _, _, keys, last = world.cli(*options).stdout.split("\n\n")
    world.configure(table + keys)

    done = world.cli(*options)

    assert '[profiles."desk.lan"], keep its other keys' in last
    assert "desk.lan matches the server" in done.stdout


def test_the_log_is_named(world):
    done = world.cli("doctor", "--no-builtin")

    assert re.search(r"✓ log +~/data/toolchat/toolchat\.log \(none", done.stdout)


def test_a_failed_check_exits_1(world):
    world.server.play(refusal(401, "who are you"))

    done = world.cli("doctor", "--no-builtin", *world.on_mock)

    assert done.returncode == 1
    assert "✗ server" in done.stdout
    assert "[profiles" not in done.stdout


def test_what_a_check_reports_is_not_also_a_notice(world):
    world.plugin("zoo.py", "1 / 0\n")
    world.write(".toolchat/tools/art.py", "")

    done = world.cli("doctor", "--no-builtin", "--mcp", "shop=./absent")

    assert re.search("! project .*✗ shop .*✗ zoo ", done.stdout, re.DOTALL)
    assert done.stderr == ""


def test_a_projects_missing_files_are_reported_once(world):
    world.write(".toolchat/config.toml", 'tools = "gone"\nenv_file = "gone.env"\n')
    world.cli("trust")

    done = world.cli("doctor", "--no-builtin")

    assert re.search("✗ project .*✗ env file ", done.stdout, re.DOTALL)
    assert done.stderr == ""


def test_a_notice_that_no_check_reports_is_shown(world):
    world.configure('[settings.crm]\ndeny = ["fs.write"]\n')

    assert "move them above the first table" in world.cli("doctor", "--no-builtin").stderr
