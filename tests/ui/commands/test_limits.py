import re

import pytest

from tests.support.pilot import driven
from tests.support.server import answer, asking
from toolchat.config.files import read_user_config
from toolchat.config.schema import Limits

TWO_CALLS = asking(("lab.echo", {"text": "one"}), ("lab.echo", {"text": "two"}))


def read_saved_limits(world):
    return read_user_config(world.folders.config_file).limits


async def stop_at_one_call(ui):
    await ui.finish_turn(TWO_CALLS)
    await ui.say("/limits")
    await ui.see("the turn stopped at its limit of calls")


@pytest.mark.parametrize(
    ("argument", "limits"),
    [
        ("calls 40", Limits(calls=40)),
        ("TURN_CHARS 100K", Limits(turn_chars=100_000)),
        ("calls=2 result_chars=12,000", Limits(calls=2, result_chars=12_000)),
    ],
)
async def test_a_limit_is_changed_without_touching_the_config(world, argument, limits):
    async with driven(world) as ui:
        await ui.say(f"/limits {argument}")
        await ui.see("Until you quit")

        assert ui.app.workspace.limits == limits
    assert not world.folders.config_file.exists()


@pytest.mark.parametrize("argument", ["calls 40 turn_chars", "calls 40 banana 3", "calls 0", "="])
async def test_one_wrong_word_changes_no_limit(world, argument):
    async with driven(world) as ui:
        await ui.say(f"/limits {argument}")
        await ui.see(" takes ")

        assert ui.app.workspace.limits == Limits()


@pytest.mark.parametrize("argument", ["default", "calls default"])
async def test_a_limit_that_is_unset_is_the_configs_again(world, argument):
    world.configure("[limits]\ncalls = 3\n")
    async with driven(world) as ui:
        await ui.say("/limits calls 40")

        await ui.say(f"/limits {argument}")

        await ui.see("3 calls a turn")


async def test_a_limit_is_saved_and_removed_again(world):
    async with driven(world) as ui:
        await ui.say("/limits calls 40 save")
        await ui.see("Saved in ~/")
        assert read_saved_limits(world).calls == 40

        await ui.say("/limits default save")
        await ui.see("16 calls a turn")

    assert "calls" not in world.folders.config_file.read_text()


async def test_save_alone_keeps_the_limits_as_they_are_now(world):
    async with driven(world) as ui:
        await ui.say("/limits calls 40")

        await ui.say("/limits save")
        await ui.see("Saved in ~/")

    assert read_saved_limits(world) == Limits(calls=40)


@pytest.mark.parametrize(
    ("argument", "advice"),
    [("turn_chars 1m", "only 64,000 characters"), ("result_chars 50k", "turn_chars is lower")],
)
async def test_a_limit_that_another_makes_useless_is_pointed_out(world, argument, advice):
    async with driven(world, (200, 24)) as ui:
        await ui.say(f"/limits {argument}")

        await ui.see(advice)


async def test_the_picker_shows_what_the_turn_has_spent(world):
    async with driven(world, (80, 24)) as ui:
        await ui.finish_turn(TWO_CALLS)

        await ui.say("/limits")

        await ui.see("2 of 16 calls a turn")
        assert "characters of results a turn" in ui.text
        assert "go on" not in ui.text


async def test_the_picker_asks_for_an_amount_until_it_gets_one(world):
    async with driven(world) as ui:
        await ui.say("/limits")
        await ui.see("16 calls a turn")
        await ui.press("enter", "x", "enter")
        await ui.see("✗ calls takes a whole number")

        await ui.press("backspace", "7", "enter")

        await ui.see("Until you quit: 7 calls a turn.")


@pytest.mark.parametrize(("keys", "saved_calls"), [(["enter"], 1), (["down", "enter"], 50)])
async def test_at_a_limit_the_first_choices_raise_it_and_go_on(world, keys, saved_calls):
    world.configure("[limits]\ncalls = 1\n")
    async with driven(world) as ui:
        await stop_at_one_call(ui)
        more_calls = asking(("lab.echo", {"text": "two"}), ("lab.echo", {"text": "three"}))
        world.server.play(more_calls, answer("All finished."))

        await ui.press(*keys)
        await ui.see("All finished.")

    assert world.server.results[-2:] == ["two", "three"]
    assert read_saved_limits(world).calls == saved_calls


async def test_one_raise_lets_a_turn_read_a_file_of_3825_lines(world):
    world.write(
        "big.py", "".join(f"value_{n:04} = compute(first, second, {n:04})\n" for n in range(3825))
    )

    def read_on(request):
        results = [each["content"] for each in request["messages"] if each["role"] == "tool"]
        if "value_3824" in results[-1]:
            return answer("Read to the end.")
        if (
            "limit" in request["messages"][-1]["content"]
            and request["messages"][-1]["role"] == "tool"
        ):
            return answer("I had to stop.")
        starts = re.findall(r"start_line=(\d+)", "".join(results))
        return asking(("fs.read", {"path": "big.py", "start_line": int(starts[-1])}))

    world.server.play(asking(("fs.read", {"path": "big.py"})))
    world.server.fallback = read_on
    async with driven(world, shipped=True) as ui:
        await ui.say("read it")
        await ui.see("I had to stop.")
        await ui.wait_until_idle()
        await ui.say("/limits")
        await ui.see("turn_chars 200k, result_chars 20k")

        await ui.press("enter")

        await ui.see("Read to the end.")
