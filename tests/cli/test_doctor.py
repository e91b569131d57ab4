"""`toolchat doctor`. The checks themselves are tested with the devtools."""

import re

from tests.support.server import asking, refusal


def test_the_suggested_profile_works_as_a_config(world):
    world.server.fallback = asking(("probe.weather", {"city": "Oslo"}))
    probed = world.cli("doctor", "--no-builtin", *world.on_mock)
    world.configure(probed.stdout.partition("in config.toml:")[2])

    done = world.cli("doctor", "--no-builtin", "--profile", "mine", "--no-probe")

    assert re.search("✓ native calls +honoured\n! one forced tool +ignored", probed.stdout)
    assert probed.returncode == 0
    assert "mock · chat (not contacted)" in done.stdout
    assert done.returncode == 0


def test_the_log_is_named(world):
    done = world.cli("doctor", "--no-builtin")

    assert re.search(r"✓ log +~/data/toolchat/toolchat\.log \(none", done.stdout)


def test_a_failed_check_exits_1(world):
    world.server.play(refusal(401, "who are you"))

    done = world.cli("doctor", "--no-builtin", *world.on_mock)

    assert done.returncode == 1
    assert "✗ server" in done.stdout
    assert "[profiles" not in done.stdout
