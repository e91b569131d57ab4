"""Whom `why` blames for a call that went wrong, in the chat's own sessions and in tapped ones."""

import pytest

from tests.devtools.why.examining import examine_own, examine_tapped, tap, verdicts
from tests.support.environment import KEY
from tests.support.server import answer, asking, blocks, text_block, tool_use
from tests.tap.fake_flows import called, chat, result, user
from toolchat.core import events as ev
from toolchat.core.approval import Deny
from toolchat.core.controls import ToolChoice, ToolControls
from toolchat.core.errors import CallError
from toolchat.devtools.why.calls import CallJudge
from toolchat.devtools.why.offered_tools import OfferedTools
from toolchat.devtools.why.sessions import examine_session
from toolchat.gate.validate import find_objection
from toolchat.sessions.trace import Trace
from toolchat.toolsets.plugins.requests import timeout_error
from toolchat.toolsets.schemas.validation import check_arguments
from toolchat.util.masking import Masker

SHOP = '''
@tool(effect="read")
def find(order: int) -> str:
    """Find an order."""
    return {1: "shipped"}[order]

@tool(effect="irreversible")
def cancel(order: int) -> str:
    """Cancel an order."""
    return "cancelled"
'''
ORDER = ("get_order", {"id": "A1"})
SCHEMA = {"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}
COUNTER = {"type": "function", "function": {"name": "count", "parameters": SCHEMA}}


async def examine_turn(world, *replies, approver=None, **options):
    world.plugin("shop.py", SHOP)
    conversation = await world.conversation(approver, tools=(), **options)
    world.server.play(*replies, answer("ok"))
    await conversation.send("go")
    return await examine_own(world, conversation)


async def test_each_fault_of_a_turn_is_found_once_and_in_order(world):
    examination = await examine_turn(
        world,
        asking(("shop.fnd", {}), ("shop.find", {"order": 1})),
        asking(("shop.fnd", {"again": True})),
        asking(("shop.find", {"order": "one"})),
        asking(("shop.find", {"order": 2})),
        *[asking(("shop.find", {"order": 1}))] * 4,
    )

    invented, misfit, failed, loop = examination.findings
    assert verdicts(examination) == [
        ("model", "invented-tool"),
        ("model", "bad-arguments"),
        ("tool", "tool-failed"),
        ("model", "loop"),
    ]
    assert (invented.calls, loop.calls) == ([1, 3], [7, 8, 9])
    assert "shop__find" in invented.diagnosis.fix
    assert misfit.excerpt.lines == ['shop__find {"order": "one"}']
    assert failed.diagnosis.problem == "shop.find failed: KeyError: 2."
    assert "shop.py, line 6" in failed.diagnosis.fix


async def test_a_denial_and_a_stubs_error_are_no_fault(world):
    async def deny(request):
        return Deny()

    stubs = world.write("stubs.toml", '[[stub]]\ntool = "shop.find"\nerror = "down"')
    calls = asking(("shop.find", {"order": 1}), ("shop.cancel", {"order": 1}))

    examination = await examine_turn(world, calls, approver=deny, stubs=stubs)

    assert [text.split()[1] for text in world.server.results] == ["down", "denied"]
    assert examination.findings == []
    assert examination.summary == "Examined 2 requests with what the server answered, and 2 calls."


async def test_a_call_against_the_turns_controls_is_the_models(world):
    examination = await examine_turn(world, asking(("shop.find", {"order": 1})), tool_choice="none")

    assert verdicts(examination) == [("model", "forbidden-call")]


def judge_ending(state, message):
    call = ev.Call(number=1, id="c0", name="shop__find", arguments="{}")
    events = [ev.CallTyped(call), ev.CallEnded(1, state, f"[error] {message}")]
    step = Trace([ev.Record(0, event) for event in events]).find_call(1)
    judge = CallJudge(OfferedTools(), Masker({}))
    return (judge.find_model_fault(step) or judge.find_tool_fault(step)).rule


@pytest.mark.parametrize(
    "controls",
    [
        ToolControls(choice=ToolChoice("required", "shop.cancel")),
        ToolControls(allowed=frozenset({"shop.cancel"})),
        ToolControls(parallel=False),
    ],
)
def test_each_objection_of_the_gate_is_known_by_its_words(controls):
    objection = find_objection(controls, "shop.find", 1)

    assert judge_ending("not_run", f"not run: {objection}") == "forbidden-call"


def test_a_tool_that_cannot_check_its_arguments_is_known_by_the_gates_words():
    with pytest.raises(CallError) as unusable:
        check_arguments({"$ref": "#/gone"}, {})

    assert judge_ending("invalid", unusable.value) == "tool-failed"
    assert judge_ending("invalid", timeout_error(5)) == "tool-failed"


CHECKED = '''
from typing import Annotated
from pydantic import AfterValidator

def check(order):
    if order < 0:
        raise ValueError("it is negative")
    return {1: 1}[order]

@tool(effect="read")
def find(order: Annotated[int, AfterValidator(check)]) -> str:
    """Find an order."""
'''


async def test_a_validator_that_crashes_is_the_tools_and_one_that_refuses_is_not(world):
    world.plugin("stock.py", CHECKED)
    calls = [asking(("stock.find", {"order": order})) for order in (2, -1)]

    examination = await examine_turn(world, *calls)

    assert verdicts(examination) == [("tool", "tool-failed"), ("model", "bad-arguments")]


async def test_a_tapped_call_to_a_tool_that_was_not_offered_is_pointed_at(world):
    call = ("get_ordr", {})

    examination = await examine_tapped(
        world, (chat("go"), asking(call)), (chat("go", called(call), result("?")), answer("ok"))
    )

    [finding] = examination.findings
    assert verdicts(examination) == [("model", "invented-tool")]
    assert finding.where == "/messages/1/tool_calls/0"
    assert "get_order" in finding.diagnosis.fix


@pytest.mark.parametrize(
    ("arguments", "told", "is_fault"),
    [
        ({"count": 3}, "3", False),
        ({"count": "3"}, "3", False),
        ({"count": "3"}, "TypeError: str and int", True),
        ({"count": "three"}, "0", True),
        ({}, "An error occurred while running the tool.", True),
    ],
)
@pytest.mark.planted_fault
async def test_a_tapped_call_is_checked_by_the_requests_schema(world, arguments, told, is_fault):
    call = ("count", arguments)
    tools = {"tools": [COUNTER]}

    examination = await examine_tapped(
        world,
        (chat("go") | tools, asking(call)),
        (chat("go", called(call), result(told)) | tools, answer("ok")),
    )

    assert verdicts(examination) == [("model", "bad-arguments")] * is_fault


@pytest.mark.parametrize("arguments", ["{'id': 'A1'}", '{"id": "A\n1"}', '"{\\"id\\": 1}"', "[1]"])
async def test_arguments_that_a_program_could_not_parse_are_the_models(world, arguments):
    examination = await examine_tapped(world, (chat("go"), asking(("get_order", arguments))))

    assert verdicts(examination) == [("model", "bad-arguments")]


async def examine_messages_result(world, content, **tool):
    tool = tool or {"name": "get_order", "input_schema": {"type": "object"}}
    first = {"model": "m", "max_tokens": 9, "stream": True, "tools": [tool]}
    call = tool_use(tool["name"], {"id": "A1"})
    block = {"type": "tool_result", "tool_use_id": "c0", "content": content, "is_error": True}
    history = [user("go"), {"role": "assistant", "content": [call]}, user([block])]
    return await examine_tapped(
        world,
        (first | {"messages": history[:1]}, blocks(call)),
        (first | {"messages": history}, blocks(text_block("ok"))),
        api="messages",
    )


async def test_a_programs_error_result_is_the_tools_and_names_the_exception(world):
    traceback = (
        'Traceback (most recent call last):\n  File "a.py", line 3, in f\n    x\nOSError: no'
    )

    [finding] = (await examine_messages_result(world, traceback)).findings

    assert (finding.diagnosis.culprit, finding.where) == ("tool", "/messages/2/content/0")
    assert finding.diagnosis.problem == "get_order failed: OSError: no."


@pytest.mark.parametrize(
    ("told", "is_fault"),
    [
        ('Traceback (most recent call last):\n  File "a.py", line 3\nOSError: no', True),
        ("Error executing tool get_order: no", True),
        ("Error: this is the first line of a log", False),
    ],
)
@pytest.mark.planted_fault
async def test_a_result_with_no_mark_is_an_error_only_in_known_words(world, told, is_fault):
    examination = await examine_tapped(
        world, (chat("go"), asking(ORDER)), (chat("go", called(ORDER), result(told)), answer("ok"))
    )

    assert verdicts(examination) == [("tool", "tool-failed")] * is_fault


async def test_a_tool_that_the_api_defines_is_not_invented(world):
    examination = await examine_messages_result(world, "exit 1", type="bash_20250124", name="bash")

    assert verdicts(examination) == [("tool", "tool-failed")]


async def test_a_denial_in_a_program_is_no_fault(world):
    denial = "The user doesn't want to proceed with this tool use."

    assert verdicts(await examine_messages_result(world, denial)) == []


@pytest.mark.planted_fault
async def test_a_key_that_is_known_only_now_is_masked_before_a_cause_is_cut(world):
    key = KEY.replace("canary", "later")
    told = "An error occurred while running the tool." + "x" * 345 + key + "y" * 400
    trace = await tap(
        world,
        (chat("go"), asking(ORDER)),
        (chat("go", called(ORDER), result(told)), answer("ok")),
    )

    [finding] = examine_session(trace, Masker({"X_API_KEY": key})).findings

    assert key[:8] not in repr(finding)


@pytest.mark.parametrize(
    ("rounds", "is_loop"),
    [
        ("a=1 a=1", False),
        ("a=1 a=1 a=1", True),
        ("a=1 b=1 a=1 b=1 a=1 b=1", True),
        ("a=1 a=1 a=1 a=1 a=2", False),
        ("a=1 b=1 a=1 c=1 a=1 d=1 a=1", False),
        ("a=pending " * 3, False),
        ("a=pending " * 10, True),
    ],
    ids=["twice", "thrice", "two-in-turn", "polling", "work-between", "not-ready", "never-ready"],
)
@pytest.mark.planted_fault
async def test_a_loop_is_the_same_calls_with_nothing_new(world, rounds, is_loop):
    history = ["go"]
    exchanges = []
    for each in rounds.split():
        order, told = each.split("=")
        call = ("get_order", {"id": order})
        exchanges.append((chat(*history), asking(call)))
        history += [called(call), result(told)]

    examination = await examine_tapped(world, *exchanges, (chat(*history), answer("ok")))

    assert verdicts(examination) == [("model", "loop")] * is_loop
