"""Tool controls: how they are read, sent and enforced, and how long they last."""

import json

import pytest

from tests.engine.support import ECHO, NO_TOOLS, SEND, notices, say
from tests.support.server import answer, asking, refusal
from tests.support.world import approve
from toolchat.core import events as ev
from toolchat.core.controls import ToolChoice, ToolControls
from toolchat.core.errors import ConfigError
from toolchat.core.status import SettingsChanged
from toolchat.core.tools import ToolSpec
from toolchat.engine.controls import resolve_controls

TOOLS = [ToolSpec(name=name, parameters={}) for name in ("lab.echo", "lab.send", "fs.read")]
FORCE_ECHO = ToolControls(choice=ToolChoice.forcing("lab.echo"))


@pytest.mark.parametrize(
    ("written", "resolved"),
    [
        (ToolControls(), ToolControls()),
        (ToolControls(choice=ToolChoice.forcing("lab__echo")), FORCE_ECHO),
        (ToolControls(allowed=("lab.*",)), ToolControls(allowed=("lab.echo", "lab.send"))),
        (ToolControls(allowed=()), ToolControls(choice=ToolChoice("none"))),
    ],
)
def test_names_get_one_spelling_and_patterns_are_expanded(written, resolved):
    assert resolve_controls(written, TOOLS) == resolved


@pytest.mark.parametrize(
    ("controls", "told"),
    [
        (ToolControls(allowed=("lab.ecko",)), "Did you mean lab.echo?"),
        (ToolControls(choice=ToolChoice.forcing("zzz")), "The tools are lab.echo"),
        (ToolControls(choice=FORCE_ECHO.choice, allowed=("fs.*",)), "not among the allowed"),
    ],
)
def test_controls_that_cannot_be_met_are_refused(controls, told):
    with pytest.raises(ConfigError, match=told):
        resolve_controls(controls, TOOLS)


@pytest.mark.parametrize(
    ("options", "runs"),
    [
        ({"tool_choice": "none"}, []),
        ({"tool_choice": "lab.send"}, ["send ada"]),
        ({"allowed_tools": "lab.e*"}, ["echo a"]),
        ({"no_parallel": True}, ["echo a"]),
    ],
)
async def test_controls_hold_when_the_server_ignores_them(world, options, runs):
    await world.turn(await world.conversation(approve, **options), ECHO, SEND)

    assert world.runs == runs


async def test_no_tool_may_be_called_in_any_reply_of_the_turn(world):
    conversation = await world.conversation(tool_choice="none")
    world.server.play(asking(ECHO), asking(("lab.echo", {"text": "b"})))

    await say(world, conversation)

    assert world.runs == []


async def test_a_profile_that_forbids_parallel_calls_is_enforced(world):
    world.configure("[profiles.serial]\nparallel = false")

    await world.turn(await world.conversation(approve, profile="serial"), ECHO, SEND)

    assert world.runs == ["echo a"]


async def test_one_call_at_a_time_holds_where_the_server_refuses_the_field(world):
    conversation = await world.conversation(approve, no_parallel=True)
    world.server.play(refusal(400, "parallel_tool_calls is unknown"))

    await world.turn(conversation, ECHO, SEND)

    assert world.runs == ["echo a"]


async def test_a_call_is_required_only_of_the_first_reply(world):
    await world.turn(await world.conversation(tool_choice="required"), ECHO)

    choices = [json.loads(body).get("tool_choice") for body in world.server.bodies]
    assert choices == ["required", None]


async def test_a_server_that_ignores_a_required_call_brings_a_warning(world):
    await say(world, await world.conversation(tool_choice="lab.echo"))

    assert notices(world) == [
        "The server ignored tool_choice (lab.echo): the model called nothing."
    ]


async def test_a_forced_tool_that_is_switched_off_meanwhile_is_not_asked_for(world):
    conversation = await world.conversation(tool_choice="lab.echo", no_parallel=True)

    def switch_off(event):
        if isinstance(event, ev.ReplyEnded):
            world.workspace.tools.set_enabled("lab.echo", False)

    conversation.subscribe(switch_off)
    world.server.play(refusal(400, "parallel_tool_calls is unknown"))

    await say(world, conversation)

    assert "tool_choice" not in world.server.last


async def test_the_next_controls_last_one_turn(world):
    conversation = await world.conversation()
    await world.workspace.tools.load_all()
    conversation.set_next_controls(ToolControls(choice=ToolChoice("none")))

    await say(world, conversation)
    await say(world, conversation)

    choices = [json.loads(body).get("tool_choice") for body in world.server.bodies]
    assert choices == ["none", None]


async def test_using_up_the_next_controls_is_announced(world):
    conversation = await world.conversation(**NO_TOOLS)
    conversation.set_next_controls(ToolControls(parallel=False))
    world.events.clear()
    world.server.play(answer("ok"))

    await conversation.send("go")

    assert SettingsChanged() in world.events


async def test_the_next_controls_are_announced(world):
    conversation = await world.conversation(**NO_TOOLS)

    conversation.set_next_controls(ToolControls(parallel=False))

    assert world.events == [SettingsChanged()]
    assert conversation.controls == ToolControls(parallel=False)


async def test_next_controls_that_name_no_tool_are_refused_at_once(world):
    conversation = await world.conversation(**NO_TOOLS)

    with pytest.raises(ConfigError):
        conversation.set_next_controls(FORCE_ECHO)

    assert conversation.controls == ToolControls()


async def test_a_mistyped_control_fails_the_turn_for_a_user_to_correct(world):
    conversation = await world.conversation(approve, tool_choice="lab.echo", **NO_TOOLS)
    world.server.play(answer("never asked for"))

    ended = await conversation.send("go")

    assert "No tool is named" in ended.message
    assert world.server.bodies == []


async def test_a_mistyped_control_is_raised_where_nobody_can_correct_it(world):
    conversation = await world.conversation(tool_choice="lab.echo", **NO_TOOLS)

    with pytest.raises(ConfigError):
        await conversation.send("go")

    assert world.events_of(ev.TurnEnded)[0].outcome == "failed"


async def test_switching_off_the_only_allowed_tool_allows_no_other(world):
    conversation = await world.conversation()
    await world.workspace.tools.load_all()
    conversation.set_next_controls(ToolControls(allowed=("lab.send",)))
    world.workspace.tools.set_enabled("lab.send", False)

    await world.turn(conversation, ECHO)

    assert world.runs == []
    assert "lab.send. No tool is allowed" in notices(world)[0]


async def test_a_tool_forced_at_launch_may_go_once_it_has_worked(world):
    conversation = await world.conversation(approve, tool_choice="lab.echo")
    await world.turn(conversation, ECHO)
    world.workspace.tools.set_enabled("lab.echo", False)

    ended = await say(world, conversation)

    assert ended.outcome == "done"
    assert "No tool is forced" in notices(world)[0]
