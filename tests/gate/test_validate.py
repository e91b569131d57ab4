import pytest

from tests.gate.harness import READ, SEND, StubValidator
from tests.support.world import approve
from toolchat.core.controls import ToolChoice, ToolControls
from toolchat.core.tools import ToolSpec
from toolchat.gate.validate import find_objection, validate_call


@pytest.mark.parametrize(
    ("controls", "runs"),
    [
        (ToolControls(), ["stub.read", "stub.send"]),
        (ToolControls(choice=ToolChoice("none")), []),
        (ToolControls(choice=ToolChoice.forcing("stub.send")), ["stub.send"]),
        (ToolControls(allowed=("stub.read",)), ["stub.read"]),
        (ToolControls(parallel=False), ["stub.read"]),
    ],
)
async def test_the_turns_controls_are_enforced(open_gate, controls, runs):
    harness = open_gate(approve)

    await harness.reply(READ, SEND, controls=controls)

    assert harness.stub.runs == runs


def test_a_cut_result_can_be_paged_whatever_tools_are_allowed():
    assert find_objection(ToolControls(allowed=()), "result_read", 0) is None


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("send", "Did you mean stub__send?"),
        ("stub.sned", "Did you mean stub__send"),
        ("zzz", "Some that exist: stub__read, stub__poll, stub__write, stub__send"),
    ],
)
async def test_an_unknown_tool_gets_advice(open_gate, name, advice):
    [result] = await open_gate().reply((name, {}))

    assert result.startswith(f"[error] there is no tool {name!r}. {advice}")


async def test_advice_for_a_typed_call_has_dotted_names(open_gate):
    harness = open_gate()
    harness.budget = None

    [result] = await harness.reply(("send", {}))

    assert result.endswith("Did you mean stub.send?")


async def test_advice_leaves_out_what_is_switched_off(open_gate):
    harness = open_gate()
    harness.switch_off("stub")

    [result] = await harness.reply(("send", {}))

    assert result.endswith("Some that exist: none")


async def test_a_null_for_an_optional_parameter_is_dropped(tmp_path):
    parameters = {"type": "object", "properties": {"times": {"type": "integer"}}}
    spec = ToolSpec(name="stub.read", parameters=parameters)

    call = await validate_call(StubValidator(tmp_path), spec, {"times": None})

    assert call.arguments == {}


@pytest.mark.parametrize("path", ["../work2/a", "link/new", "~/a", "dangling"])
async def test_the_workspace_bounds_a_plugins_paths_too(world, path):
    outside = world.folders.home / "work2"
    outside.mkdir()
    (world.folder / "link").symlink_to(outside)
    (world.folder / "dangling").symlink_to(outside / "new")
    conversation = await world.conversation(approve)

    [result] = await world.turn(conversation, ("lab.stamp", {"paths": ["fine", path]}))

    assert "outside the workspace" in result
    assert list(outside.iterdir()) == []


async def test_the_workspaces_own_modules_are_not_imported(world):
    world.write("queue.py", "open('imported', 'w')")
    conversation = await world.conversation()

    ended = await conversation.call("lab.count", "{}")

    assert ended.shown == "1"
    assert not (world.folder / "imported").exists()
