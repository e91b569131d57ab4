"""/set and /system."""

import pytest

from tests.support.environment import KEY
from tests.support.pilot import driven
from tests.support.server import refusal
from toolchat.config.set_fields import SetField
from toolchat.engine.prompt import DEFAULT_SYSTEM_PROMPT
from toolchat.ui.commands.request import MAX_SHOWN_CHARS

WARM = (SetField("temperature", "0.2"),)


async def command(ui, *lines):
    for line in lines:
        await ui.say(line)
        await ui.wait_until_idle()


def sent_prompt(world):
    first = world.server.last["messages"][0]
    return first["content"] if first["role"] == "system" else None


async def test_a_set_field_is_sent_and_shown_after_a_change_of_model(world):
    async with driven(world) as ui:
        await command(ui, "/set temperature = 0.2", "/set service_tier=default", "/model other")
        await ui.finish_turn()

        assert world.server.last["temperature"] == 0.2
        assert world.server.last["service_tier"] == "default"
        await ui.see("2 fields set")


@pytest.mark.parametrize("line", ["/set temperature default", "/set default"])
async def test_default_unsets_a_field_that_came_from_an_option(world, line):
    async with driven(world, set_fields=WARM) as ui:
        await command(ui, line)
        await ui.finish_turn()

        assert "temperature" not in world.server.last


async def test_the_list_tells_set_fields_from_the_profiles(world):
    world.configure("[profiles.generic]\nextra_body = { seed = 7 }")
    async with driven(world, set_fields=WARM) as ui:
        await command(ui, "/set")

        await ui.see("seed = 7 (from the profile)")
        await ui.see("temperature = 0.2")


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("/set stream=false", "Use --no-stream"),
        ("/set seed=", "Give seed a value"),
        ("/set seed=1 top_p=0.5", "Set one field at a time"),
        ('/set stop = ["a"], text.verbosity = low', "Set one field at a time"),
        ("/set seed default", "You have not set seed."),
    ],
)
async def test_a_mistake_changes_nothing(world, line, told):
    async with driven(world, set_fields=WARM) as ui:
        await command(ui, line)

        await ui.see(told)
        assert ui.conversation.model.choice.set_fields == WARM


@pytest.mark.parametrize(("typed", "sent"), [("Ada L", "Ada L"), ('"a b=c"', "a b=c")])
async def test_a_value_may_have_spaces(world, typed, sent):
    async with driven(world) as ui:
        await command(ui, f"/set user={typed}")
        await ui.finish_turn()

        assert world.server.last["user"] == sent


async def test_completion_offers_to_unset_a_field(world):
    async with driven(world, set_fields=WARM) as ui:
        await ui.press(*"/set temp")

        await ui.see("now 0.2")
        await ui.see("temperature default")


async def test_a_key_in_a_field_is_never_shown(world):
    async with driven(world, set_fields=(SetField("user", KEY),)) as ui:
        await command(ui, "/set")

        await ui.see('user = "[masked key]"')
        await ui.see("set: user=[masked key]")


async def test_a_refused_field_is_reported_and_kept(world):
    world.server.fallback = refusal(400, "reasoning_effort is not supported")
    async with driven(world) as ui:
        await command(ui, "/set reasoning_effort=low", "go")

        await ui.see("reasoning_effort is not supported")
        assert len(world.server.bodies) == 1


async def test_the_editor_starts_with_the_prompt_and_changes_the_next_request(world):
    world.write("AGENTS.md", "Use tabs.")
    async with driven(world, system="Be brief.") as ui:
        await ui.say("/system")
        await ui.see("Be brief.")
        ui.write_in_editor("Be [kind].\nAlways.")
        await ui.press("ctrl+s")
        await ui.see("the system prompt is: Be [kind]. Always.")
        await ui.finish_turn()

        guide = "The workspace's AGENTS.md says:\nUse tabs."
        assert sent_prompt(world) == f"Be [kind].\nAlways.\n\n{guide}"


@pytest.mark.parametrize(
    ("key", "prompt"), [("escape", "Be brief."), ("f5", DEFAULT_SYSTEM_PROMPT), ("ctrl+s", None)]
)
async def test_an_emptied_editor_can_be_left_in_three_ways(world, key, prompt):
    async with driven(world, system="Be brief.") as ui:
        await ui.say("/system")
        await ui.see("Be brief.")
        ui.write_in_editor("\n")
        await ui.press(key)
        await ui.finish_turn()

        assert sent_prompt(world) == prompt


@pytest.mark.parametrize("key", ["escape", "f5"])
async def test_up_recalls_an_edit_of_the_prompt_that_was_not_used(world, key):
    async with driven(world, system="Be brief.") as ui:
        await ui.say("/system")
        await ui.see("Be brief.")
        ui.write_in_editor("Be kind.\nAlways.")
        await ui.press(key)
        await ui.see("Up recalls it.")
        await ui.press("up", "enter")
        await ui.see("the system prompt is: Be kind. Always.")

        assert ui.conversation.system_prompt == "Be kind.\nAlways."


@pytest.mark.parametrize(
    ("typed", "prompt"), [("Be kind.", "Be kind."), ("none", None), ("default", "Be plain.")]
)
async def test_a_typed_prompt_replaces_the_options(world, typed, prompt):
    world.configure('system = "Be plain."')
    async with driven(world, system="Be brief.") as ui:
        await command(ui, f"/system {typed}")
        await ui.finish_turn()

        assert sent_prompt(world) == prompt


@pytest.mark.parametrize("line", ["/system Be kind.", "/set seed=1"])
async def test_nothing_changes_under_a_turn(world, release, line):
    async with driven(world) as ui:
        await ui.start_stalled_turn(release)
        await ui.say(line)
        await ui.wait_for_actions()

        assert ui.composer.text == line
        assert ui.conversation.system_prompt == DEFAULT_SYSTEM_PROMPT
        assert ui.conversation.model.choice.set_fields == ()


@pytest.mark.parametrize("lines", [("/set user={}", "/set"), ("/system {}",)])
async def test_a_key_is_masked_before_a_long_value_is_shortened(world, lines):
    value = "x" * (MAX_SHOWN_CHARS - len(KEY) + 2) + KEY + "y" * 20
    async with driven(world, (300, 24)) as ui:
        await command(ui, *(line.format(value) for line in lines))

        await ui.see("xxx[masked")
        assert KEY[:8] not in ui.text
