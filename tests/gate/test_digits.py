"""A number's whole way: from each API to the tool, the dialog, the rules and the next request."""

import pytest

from tests.support import server
from tests.support.world import approve
from toolchat.core import events as ev
from toolchat.core.approval import Approve
from toolchat.dialects.calls.arguments import parse_object
from toolchat.dialects.calls.conform import conform
from toolchat.sdk.exact_json import write_json
from toolchat.util.text import to_json

LONG = "12345678901234567890.123456789"
TENTH = "0.10000000000000000001"
ARGUMENTS = f'{{"amount": {LONG}, "fees": [19.90, -{TENTH}]}}'
PAID = f"paid {LONG} 19.90 -{TENTH}"

PLUGIN = """
from decimal import Decimal

@tool
def pay(amount: Decimal = Decimal("0.1"), fees: list[Decimal] = []):
    return " ".join(["paid", *map(str, [amount, *fees])])

@tool
def weigh(grams: float):
    return repr(grams)
"""


def with_object(events):
    """Put the arguments into a stream as an object, as some servers do."""
    body = server.sse(events).replace('"OBJECT"', ARGUMENTS)
    return server.Http(200, body, {"Content_Type": "text/event-stream"})


def function_call(arguments):
    call = {"type": "function_call", "call_id": "c0", "name": "bank__pay", "arguments": arguments}
    return server.items(call)


WHOLE_BLOCK = [
    {
        "type": "content_block_start",
        "index": 0,
        "content_block": server.tool_use("bank.pay", "OBJECT"),
    },
    {"type": "content_block_stop", "index": 0},
]
ANSWERS = {
    "chat": server.answer("ok"),
    "text": server.answer("ok"),
    "responses": server.items(server.message_item("ok")),
    "messages": server.blocks(server.text_block("ok")),
}
CALLS = [
    ("chat", server.asking(("bank.pay", ARGUMENTS))),
    ("chat", server.asking(("bank.pay", f'{{"amount": {LONG}, "fees": "[19.90, -{TENTH}]"}}'))),
    ("chat", with_object([server.fragment(0, "OBJECT", "bank__pay"), server.delta("tool_calls")])),
    ("responses", function_call(ARGUMENTS)),
    ("responses", with_object(function_call("OBJECT"))),
    ("messages", server.blocks(server.tool_use("bank.pay", ARGUMENTS))),
    ("messages", with_object(server.message_events(WHOLE_BLOCK, "tool_use"))),
    ("text", server.answer(f"<tool>bank.pay({ARGUMENTS})</tool>")),
    ("text", server.answer(f"<tool>bank.pay(amount={LONG}, fees=[19.90, -{TENTH}])</tool>")),
    (
        "text",
        server.answer(f'<tool_call>{{"name": "bank.pay", "arguments": {ARGUMENTS}}}</tool_call>'),
    ),
]


@pytest.fixture(autouse=True)
def bank(world):
    world.plugin("bank.py", PLUGIN)


async def pay(world, *amounts, approver=None, **options):
    conversation = await world.conversation(approver, tools=(), **options)
    calls = [("bank.pay", f'{{"amount": {amount}}}') for amount in amounts]
    return await world.turn(conversation, *calls)


@pytest.mark.parametrize(("api", "reply"), CALLS)
async def test_the_digits_reach_the_tool_and_go_back_in_history(world, api, reply):
    conversation = await world.conversation(approve, api=api, tools=())
    world.server.play(reply, ANSWERS[api])

    await conversation.send("go")

    assert [ended.result for ended in world.events_of(ev.CallEnded)] == [PAID]
    assert LONG in world.server.bodies[-1].replace(PAID, "")


async def test_the_digits_go_back_after_a_restart(world):
    conversation = await world.conversation(approve, api="messages", tools=())
    world.server.play(
        server.blocks(server.tool_use("bank.pay", ARGUMENTS)), *[ANSWERS["messages"]] * 2
    )
    await conversation.send("go")
    info = conversation.status.info
    await world.close()

    resumed = await world.conversation(api="messages", tools=())
    await resumed.open_session(info)
    await resumed.send("again")

    assert f'"amount":{LONG}' in world.server.bodies[-1]


async def test_the_dialog_has_the_digits_that_run(world):
    await pay(world, "19.90", LONG, approver=approve)

    shown = [to_json(request.call.values["amount"]) for request in world.approval_requests]
    assert shown == ["19.90", LONG]


async def test_an_edit_of_a_far_digit_runs_and_is_told(world):
    async def edit(request):
        return Approve(await request.revise(f'{{"amount": {TENTH}}}'))

    [result] = await pay(world, "0.1", approver=edit)

    assert result.startswith(f"paid {TENTH}\n")
    assert f"amount is now {TENTH}" in result


async def test_only_an_equal_amount_is_a_repeat(world):
    await pay(world, "0.1", TENTH, "0.10", f"{TENTH}0", allow=("bank.pay",))

    ran = [running.call for running in world.events_of(ev.CallRunning)]
    assert ran == [1, 2]


@pytest.mark.parametrize(
    ("pattern", "amount", "runs"),
    [
        ("19.9", "19.90", True),
        (TENTH, TENTH, True),
        ("0.1", TENTH, False),
        (TENTH, "0.1", False),
        ("1??", "100.00", True),
        ("1??", "1e9", False),
    ],
)
async def test_an_allow_rule_goes_by_the_exact_value(world, pattern, amount, runs):
    [result] = await pay(world, amount, allow=(f"bank.pay({pattern})",))

    assert result.startswith("paid") is runs


async def test_an_amount_near_its_default_is_not_taken_for_it(world):
    conversation = await world.conversation(tools=(), allow=("bank.pay(5)",))

    [result] = await world.turn(conversation, ("bank.pay", f'{{"amount": {TENTH}, "fees": [5]}}'))

    assert result.startswith("[error]")


async def test_a_deny_rule_sees_through_a_final_zero(world):
    [result] = await pay(world, "19.90", allow=("bank.pay",), deny=("bank.pay(19.9)",))

    assert result.startswith("[error] denied")


async def test_rounding_is_told_only_of_a_float(world):
    conversation = await world.conversation(approve, tools=())
    calls = [("bank.weigh", f'{{"grams": {TENTH}}}'), ("bank.pay", f'{{"amount": {TENTH}}}')]

    assert await world.turn(conversation, *calls) == ["0.1", f"paid {TENTH}"]
    mends = [ready.mends for ready in world.events_of(ev.CallReady)]
    assert mends == [[f"rounded {TENTH} to 0.1"], []]


def test_tools_call_keeps_the_digits(world):
    assert PAID in world.cli("tools", "call", "bank.pay", ARGUMENTS, "--allow", "bank.pay").stdout


@pytest.mark.parametrize(
    ("text_schema", "sent"),
    [
        ({"type": "string"}, f'"{TENTH}"'),
        ({"type": "string", "pattern": r"^\d*\.?\d*$"}, f'"{TENTH}"'),
        ({"type": "string", "pattern": "^auto$"}, "0.1"),
        ({"enum": ["auto"]}, "0.1"),
        ({"type": "null"}, "0.1"),
    ],
)
def test_an_mcp_server_gets_a_long_number_as_text_or_else_rounded(text_schema, sent):
    schema = {"properties": {"a": {"anyOf": [{"type": "number"}, text_schema]}}}

    conformed = conform(parse_object(f'{{"a": {TENTH}}}'), schema)

    assert write_json(conformed.arguments["a"]) == sent
    assert len(conformed.mends) == 1
