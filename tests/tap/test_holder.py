"""What a gated program gets, what the model is told, and what the user is asked."""

import asyncio
import json

import pytest

from tests.support.replies import (
    DONE,
    FORMS,
    REASONING,
    chat_call,
    chat_choices,
    frames,
    function_call,
    reply,
    response,
    whole,
)
from tests.support.server import delta, fragment
from tests.support.waiting import until
from tests.support.world import approve, deny
from tests.tap.fake_flows import FakeFlow
from tests.tap.gating import CANCEL, GET, PROGRAM_KEY, GatedTap, request
from toolchat.core import events as ev
from toolchat.core.approval import Approve, Deny, Grant, RuleSource
from toolchat.core.errors import CallError
from toolchat.dialects import DIALECTS
from toolchat.dialects.gating import read_delivery
from toolchat.sessions.database import StoreError
from toolchat.tap.flow import FlowError
from toolchat.util.masking import MASK

ANSWER = reply("chat", text="Very well.")
RESPONSE = reply("responses", text="Very well.")
NO_CANCEL = ("cancel_order",)


@pytest.fixture
async def open_tap(world):
    taps = []

    async def open_one(approver=None, **options):
        workspace = await world.open(**{"tools": ()} | options)
        taps.append(GatedTap(workspace, approver))
        return taps[-1]

    yield open_one
    for tap in taps:
        await tap.recorder.close()


def results_of(flow):
    return [each["content"] for each in flow.resent[-1]["messages"] if each["role"] == "tool"]


def calls_got(flow):
    calls = read_delivery(flow.request.api, 200, flow.released).calls
    return [(call.tool, json.loads(call.arguments)) for call in calls]


def editing(arguments):
    async def edit(question):
        return Approve(await question.revise(json.dumps(arguments)))

    return edit


def trying_edit(arguments, errors):
    async def edit(question):
        with pytest.raises(CallError) as caught:
            await question.revise(json.dumps(arguments))
        errors.append(str(caught.value))
        return Approve(question)

    return edit


# Rules


@pytest.mark.parametrize(("api", "stream"), FORMS)
async def test_deny_alone_passes_other_calls_byte_for_byte(open_tap, api, stream):
    tap = await open_tap(deny, deny=NO_CANCEL)
    sent = reply(api, GET, stream=stream)
    assert (await tap.play(api, sent)).released == sent
    assert len(await tap.stored(ev.CallPassedOn)) == 1


@pytest.mark.parametrize(("api", "stream"), FORMS)
async def test_after_a_denial_the_program_gets_the_next_reply(open_tap, api, stream):
    tap = await open_tap(deny=NO_CANCEL)
    replies = reply(api, GET, CANCEL, stream=stream), reply(api, GET, stream=stream)
    flow = await tap.play(api, *replies)
    assert calls_got(flow) == [GET]
    assert "denied: rule cancel_order (--deny)" in json.dumps(flow.resent)
    assert "not run: the call to cancel_order beside it was denied" in json.dumps(flow.resent)
    assert [each.state for each in await tap.stored(ev.CallEnded)] == ["not_run", "denied"]
    decided = [(each.call, each.approved) for each in await tap.stored(ev.CallDecided)]
    assert decided == [(2, False), (3, True)]


async def test_a_deny_rule_of_the_config_holds(world, open_tap):
    world.configure('deny = ["cancel_order"]')
    tap = await open_tap(approve, ask="all")
    assert (await tap.play("chat", reply("chat", GET, CANCEL), ANSWER)).released == ANSWER
    assert tap.questions == []


async def test_rules_that_cannot_be_read_deny_every_call(world, open_tap):
    tap = await open_tap(deny=NO_CANCEL)
    world.configure("deny = [")
    flow = await tap.play("chat", reply("chat", GET), ANSWER)
    assert "the rules cannot be read" in results_of(flow)[0]


@pytest.mark.parametrize("level", ["all", "changes", "irreversible"])
async def test_every_level_asks_about_what_no_allow_rule_covers(open_tap, level):
    tap = await open_tap(approve, ask=level, allow=("get_order(A*)",))
    await tap.play("chat", reply("chat", GET, ("get_order", {"id": "B2"})))
    assert [each.call.arguments for each in tap.questions] == [{"id": "B2"}]


async def test_what_allows_toolchats_own_tools_allows_no_programs(world, open_tap):
    world.configure('allow = ["*"]')
    tap = await open_tap(approve, ask="all")
    world.workspace.parts.new_grants().add(Grant(("get_order",), RuleSource.WORKSPACE_GRANT))
    await tap.play("chat", reply("chat", GET))
    assert len(tap.questions) == 1


async def test_with_nobody_to_ask_a_call_is_denied_and_the_user_told_once(open_tap):
    tap = await open_tap(ask="all")
    flow = await tap.play("chat", reply("chat", GET), reply("chat", GET), ANSWER)
    assert flow.released == ANSWER
    assert tap.notices == [
        "get_order was denied, with nobody to ask. To permit it: --allow get_order"
    ]


@pytest.mark.parametrize("arguments", [{"id": "B2"}, {"id": "B2", "shop": None}, "", "null"])
async def test_a_deny_rule_sees_a_default(open_tap, arguments):
    tap = await open_tap(deny=("cancel_order(live)",))
    assert (
        await tap.play("chat", reply("chat", ("cancel_order", arguments)), ANSWER)
    ).released == ANSWER


async def test_a_call_that_misfits_its_schema_is_neither_mended_nor_refused(open_tap):
    tap = await open_tap(approve, ask="all")
    sent = reply("chat", ("get_order", {"id": 7, "Shop": "x"}), ("invented", {}))
    assert (await tap.play("chat", sent)).released == sent
    assert tap.questions[0].call.arguments == {"id": 7, "Shop": "x"}


BROKEN = ['{"id": "B2"', '{"id": "A1", "id": "B2"}', json.dumps('{"id": "\\u00422"}'), "{'id': 1}"]


@pytest.mark.parametrize("text", BROKEN)
@pytest.mark.parametrize(
    "options",
    [{"deny": ("cancel_order(B2)",)}, {"ask": "all", "allow": ("cancel_order(*)",)}],
)
async def test_unreadable_arguments_are_withheld_where_they_matter(open_tap, options, text):
    tap = await open_tap(approve, **options)
    flow = await tap.play("chat", reply("chat", ("cancel_order", text)), ANSWER)
    assert flow.released == ANSWER
    assert flow.resent[0]["messages"][1]["tool_calls"][0]["function"]["arguments"] == "{}"


@pytest.mark.parametrize(
    "options",
    [{"deny": ("cancel_order(B2)",)}, {"ask": "all", "allow": ("get_order",)}],
)
async def test_unreadable_arguments_pass_where_no_rule_reads_them(open_tap, options):
    tap = await open_tap(**options)
    sent = reply("chat", ("get_order", BROKEN[0]))
    assert (await tap.play("chat", sent)).released == sent


IN_PIECES = frames(fragment(0, "", "cancel_", id="c0"), fragment(0, "{}", "order"), DONE)


@pytest.mark.parametrize("rule", ["cancel_order", "order"])
async def test_each_reading_of_a_name_in_pieces_can_be_denied(open_tap, rule):
    tap = await open_tap(deny=(rule,))
    assert (await tap.play("chat", IN_PIECES, ANSWER)).released == ANSWER


async def test_a_name_whose_pieces_name_another_tool_is_withheld(open_tap):
    tap = await open_tap(ask="all", allow=("cancel_order",))
    body = request("chat", tools=("cancel_order", "order"))
    assert "name different tools" in (await tap.play("chat", IN_PIECES, body=body)).refusal


async def test_a_made_up_namespace_does_not_borrow_its_allow_rule(open_tap):
    tap = await open_tap(approve, ask="all", allow=("get_order",))
    await tap.play("responses", whole(response(function_call(*CANCEL, namespace="get_order"))))
    assert [each.call.spec.name for each in tap.questions] == ["cancel_order"]


def with_namespaces(*names):
    body = request("responses")
    erase = {"type": "function", "name": "erase"}
    body["tools"] += [{"type": "namespace", "name": name, "tools": [erase]} for name in names]
    return body


@pytest.mark.parametrize(
    ("options", "name", "namespace"),
    [
        ({"deny": ("crm.erase",)}, "erase", ""),
        ({"ask": "all", "allow": ("get_*",)}, "erase", "get_it"),
        ({"deny": ("cancel_order",)}, "cancel_order<|channel|>commentary", ""),
        ({"deny": ("admin.*",)}, "get_order", "admin"),
    ],
)
async def test_a_misnamed_call_is_judged_as_a_lax_program_would_run_it(
    open_tap, options, name, namespace
):
    tap = await open_tap(**options)
    sent = whole(response(function_call(name, {}, namespace=namespace)))
    flow = await tap.play("responses", sent, RESPONSE, body=with_namespaces("crm"))
    assert flow.released == RESPONSE


async def test_a_name_that_fits_two_namespaces_is_withheld(open_tap):
    tap = await open_tap(deny=("crm.erase",))
    sent = whole(response(function_call("erase", {})))
    flow = await tap.play("responses", sent, body=with_namespaces("drafts", "crm"))
    assert "fits several tools" in flow.refusal


async def test_a_deny_rule_sees_a_command_that_is_a_list_of_words(open_tap):
    tap = await open_tap(deny=("local_shell(git push *)",))
    action = {"type": "exec", "command": ["git", "push", "--force"]}
    sent = whole(response({"type": "local_shell_call", "call_id": "c0", "action": action}))
    assert (await tap.play("responses", sent, RESPONSE)).released == RESPONSE


async def test_a_rule_that_names_no_offered_tool_is_warned_of_once(open_tap):
    tap = await open_tap(deny=("cancel_ordr", "get_order"))
    await tap.play("chat", ANSWER, body=request("chat", "A title, please", tools=()))
    assert tap.notices == []
    await tap.play("chat", ANSWER)
    await tap.play("chat", ANSWER, body=request("chat", tools=("other",)))
    assert tap.notices == [
        "Check the deny rule cancel_ordr: the program has offered no such tool so far. "
        "The nearest name is cancel_order."
    ]


async def test_a_rule_with_no_near_name_is_warned_of_with_those_offered(open_tap):
    tap = await open_tap(deny=("exec_command(rm *)",))
    await tap.play("chat", ANSWER, body=request("chat", tools=("exec", "wait")))
    assert tap.notices[0].endswith("It offers exec, wait.")


async def test_a_pattern_that_names_its_parameter_is_warned_of(open_tap):
    tap = await open_tap(deny=("cancel_order(id=B2)",))
    await tap.play("chat", ANSWER)
    assert "leave out the name id" in tap.notices[0]


async def test_a_rule_for_a_built_in_tool_is_no_typo(open_tap):
    tap = await open_tap(deny=("shell(rm *)",))
    body = request("responses")
    body["tools"].append({"type": "shell"})
    await tap.play("responses", RESPONSE, body=body)
    assert tap.notices == []


# Replies that are not passed on


async def test_an_unclear_reply_gives_the_program_an_error(open_tap):
    tap = await open_tap(deny=NO_CANCEL)
    flow = await tap.play("chat", frames(fragment(0, "{}", "get_order", id="c0")))
    assert flow.released is None
    assert "stops before its end" in flow.refusal
    assert [each.state for each in await tap.stored(ev.CallEnded)] == ["not_run"]
    assert "stops before its end" in (await tap.stored(ev.TurnEnded))[0].message


async def test_a_call_beside_a_servers_error_is_withheld(open_tap):
    tap = await open_tap(deny=NO_CANCEL)
    events = fragment(0, "{}", "get_order", id="c0"), {"error": {"message": "Overloaded"}}, DONE
    assert "Overloaded" in (await tap.play("chat", frames(*events))).refusal


async def test_a_reply_that_the_decoder_reads_as_more_calls_is_withheld(open_tap):
    tap = await open_tap(deny=NO_CANCEL)
    pieces = fragment(0, '{"id": "A1"}', "get_order"), fragment(0, '{"id": "B2"}', "get_order")
    assert "more calls" in (await tap.play("chat", frames(*pieces, delta("tool_calls")))).refusal


async def test_an_ordinary_error_passes(open_tap):
    tap = await open_tap(deny=NO_CANCEL)
    error = whole({"error": {"message": "Slow down"}})
    assert (await tap.play("chat", (429, error))).released == error


async def test_a_background_request_is_never_sent(open_tap):
    tap = await open_tap(deny=NO_CANCEL)
    # With no reply in its script, the flow would fail if it were sent.
    flow = await tap.play("responses", body=request("responses", background=True))
    assert "background" in flow.refusal


async def test_an_unreadable_request_is_never_sent(open_tap):
    tap = await open_tap(deny=NO_CANCEL)
    flow = await tap.play("chat", body=b"not JSON")
    assert "cannot be gated. The body is not JSON" in flow.refusal


@pytest.mark.internal_error
async def test_a_fault_of_toolchats_own_passes_nothing(open_tap, monkeypatch):
    tap = await open_tap(deny=NO_CANCEL)
    monkeypatch.setattr("toolchat.tap.held_reply.hold_calls", lambda *_: 1 / 0)
    flow = await tap.play("chat", reply("chat", GET))
    assert flow.released is None
    assert "internal error" in flow.refusal


async def test_a_full_disk_changes_no_decision(open_tap, monkeypatch):
    tap = await open_tap(deny=NO_CANCEL)
    fill_disk(monkeypatch)
    flow = await tap.play("chat", reply("chat", CANCEL), reply("chat", GET))
    assert not await tap.recorder.conversations[0].flush()
    assert calls_got(flow) == [GET]


def fill_disk(monkeypatch):
    def fail(*_, **__):
        raise StoreError("database or disk is full")

    monkeypatch.setattr("toolchat.sessions.store.Store.append", fail)


# The request after a denial


async def test_after_three_more_tries_the_program_gets_an_error(open_tap):
    tap = await open_tap(deny=NO_CANCEL)
    flow = await tap.play("chat", *[reply("chat", CANCEL)] * 5)
    assert flow.released is None
    assert [len(each["messages"]) for each in flow.resent] == [3, 5, 7]
    assert "cancel_order was denied" in flow.refusal


async def test_a_refusal_of_the_relays_own_request_is_not_blamed_on_the_program(open_tap):
    tap = await open_tap(deny=NO_CANCEL)
    refusal = (400, {"error": {"message": "messages.2 is too long"}})
    flow = await tap.play("chat", reply("chat", CANCEL), refusal)
    assert "the relay's own request" in flow.refusal
    assert "messages.2 is too long" in flow.refusal


async def test_a_rate_limit_after_a_denial_is_left_to_the_program(open_tap):
    tap = await open_tap(deny=NO_CANCEL)
    assert (await tap.play("chat", reply("chat", CANCEL), (429, b"Wait"))).released == b"Wait"


@pytest.mark.parametrize(
    ("api", "forced", "free"),
    [
        ("chat", {"type": "function", "function": {"name": "cancel_order"}}, "auto"),
        ("responses", "required", "auto"),
        ("messages", {"type": "tool", "name": "cancel_order"}, {"type": "auto"}),
    ],
)
async def test_a_forced_call_is_not_forced_again(open_tap, api, forced, free):
    tap = await open_tap(deny=NO_CANCEL)
    body = request(api, tool_choice=forced)
    flow = await tap.play(api, reply(api, CANCEL), reply(api), body=body)
    assert flow.resent[0]["tool_choice"] == free


async def test_a_call_in_a_second_choice_is_denied_and_told(open_tap):
    tap = await open_tap(deny=NO_CANCEL)
    choices = chat_choices({"tool_calls": [chat_call(*GET)]}, {"tool_calls": [chat_call(*CANCEL)]})
    flow = await tap.play("chat", choices, ANSWER)
    assert "denied: rule" in results_of(flow)[1]
    assert len({call["id"] for call in flow.resent[0]["messages"][1]["tool_calls"]}) == 2
    assert "cancel_order" in (await tap.stored(ev.Notice))[0].text


async def test_an_id_that_the_server_uses_again_is_not_sent_twice(open_tap):
    tap = await open_tap(deny=NO_CANCEL)
    flow = await tap.play("messages", *[reply("messages", CANCEL)] * 2, reply("messages"))
    _, first, _, second, _ = flow.resent[1]["messages"]
    assert first["content"][-1]["id"] != second["content"][-1]["id"]


@pytest.mark.parametrize("api", ["chat", "responses"])
async def test_only_a_made_up_name_is_respelled_for_the_server(open_tap, api):
    tap = await open_tap(deny=("*",))
    sent = reply(api, ("crm.find", {}), ("made.up", {}))
    flow = await tap.play(api, sent, reply(api), body=request(api, tools=("crm.find",)))
    said = DIALECTS[api].read_request(flow.resent[0]).parts[1]
    assert [call.name for call in said.calls] == ["crm.find", "made__up"]


async def test_a_calls_signature_goes_back_with_it(open_tap):
    tap = await open_tap(deny=NO_CANCEL)
    signed = chat_call(*CANCEL) | {"extra_content": {"google": {"thought_signature": "s"}}}
    flow = await tap.play("chat", chat_choices({"tool_calls": [signed]}), ANSWER)
    assert flow.resent[0]["messages"][1]["tool_calls"] == [signed]


async def test_thinking_goes_back_with_its_signature(open_tap):
    tap = await open_tap(deny=NO_CANCEL)
    flow = await tap.play("messages", reply("messages", CANCEL), reply("messages"))
    _, said, told = flow.resent[0]["messages"]
    assert said["content"][0] == {"type": "thinking", "thinking": "Hm.", "signature": "signed"}
    assert told["content"][0]["tool_use_id"] == said["content"][-1]["id"]


@pytest.mark.parametrize("stream", [True, False])
async def test_thinking_that_is_bound_to_a_withheld_reply_stays_behind(open_tap, stream):
    tap = await open_tap(deny=NO_CANCEL)
    replies = reply("messages", CANCEL), reply("messages", GET, stream=stream)
    flow = await tap.play("messages", *replies, body=request("messages", model="claude-opus-5-5"))
    assert b"signed" not in flow.released
    assert b'"index":2' not in flow.released.replace(b" ", b"")
    assert calls_got(flow) == [GET]


@pytest.mark.parametrize(
    ("model", "thinking"),
    [("claude-sonnet-4-5", "enabled"), ("deepseek-v4-pro", "adaptive")],
)
async def test_thinking_that_the_server_wants_back_is_passed_on(open_tap, model, thinking):
    tap = await open_tap(deny=NO_CANCEL)
    body = request("messages", model="claude-sonnet-4-5", thinking={"type": thinking})
    second = whole(json.loads(reply("messages", GET, stream=False)) | {"model": model})
    flow = await tap.play("messages", reply("messages", CANCEL), second, body=body)
    assert flow.released == second


async def retry_input(open_tap, *output, **fields):
    tap = await open_tap(deny=("*",))
    body = request("responses", **fields)
    flow = await tap.play("responses", whole(response(*output)), RESPONSE, body=body)
    assert {key: flow.resent[0][key] for key in fields} == fields
    return flow.resent[0]["input"]


@pytest.mark.parametrize("fields", [{"store": False}, {"previous_response_id": "resp_0"}])
async def test_reasoning_goes_back_before_its_call(open_tap, fields):
    items = await retry_input(open_tap, REASONING, function_call(*CANCEL), **fields)
    assert items[:3] == [{"role": "user", "content": "Hello"}, REASONING, function_call(*CANCEL)]
    assert (items[3]["type"], items[3]["call_id"]) == ("function_call_output", "c0")


async def test_reasoning_that_the_server_could_not_find_is_left_out(open_tap):
    bare = {"type": "reasoning", "id": "rs_1", "summary": []}
    items = await retry_input(open_tap, bare, function_call(*CANCEL), store=False)
    assert [item.get("type") for item in items] == [None, "function_call", "function_call_output"]
    assert "id" not in items[1]


async def test_a_conversation_is_sent_only_the_results(open_tap):
    items = await retry_input(open_tap, REASONING, function_call(*CANCEL), conversation="conv_1")
    assert [item["type"] for item in items] == ["function_call_output"]


@pytest.mark.parametrize(
    ("kind", "answer"),
    [
        ("shell_call", "shell_call_output"),
        ("local_shell_call", "local_shell_call_output"),
        ("apply_patch_call", "apply_patch_call_output"),
        ("custom_tool_call", "custom_tool_call_output"),
        ("mcp_approval_request", "mcp_approval_response"),
    ],
)
async def test_each_type_of_call_gets_its_own_type_of_result(open_tap, kind, answer):
    items = await retry_input(open_tap, {"type": kind, "call_id": "c0", "name": "run"})
    assert [item["type"] for item in items[1:]] == [kind, answer]
    assert "denied" in json.dumps(items[2])


CLICK = {"type": "computer_call", "call_id": "c0", "action": {"type": "click"}}


async def test_a_call_that_takes_no_words_is_answered_in_a_message(open_tap):
    _, told = await retry_input(open_tap, REASONING, CLICK)
    assert "denied" in told["content"]


async def test_such_a_call_in_a_conversation_ends_the_tries(open_tap):
    tap = await open_tap(deny=("computer",))
    body = request("responses", conversation="conv_1")
    flow = await tap.play("responses", whole(response(CLICK)), body=body)
    assert "cannot be told" in flow.refusal


# Asking


async def test_the_model_reads_the_users_reason(open_tap):
    async def refuse(question):
        return Deny("it has shipped") if question.position == 2 else Approve(question)

    tap = await open_tap(refuse, ask="all")
    flow = await tap.play("chat", reply("chat", GET, CANCEL, GET), ANSWER)
    assert results_of(flow)[1] == "[error] denied by the user: it has shipped"
    assert len(tap.questions) == 2
    assert [each.approved for each in await tap.stored(ev.CallDecided)] == [False]


async def test_deny_and_stop_gives_the_error_at_once(open_tap):
    async def stop(question):
        return Deny(stop_turn=True)

    tap = await open_tap(stop, ask="all")
    flow = await tap.play("chat", reply("chat", CANCEL), ANSWER)
    assert flow.resent == []
    assert "stopped the turn" in flow.refusal


async def test_later_calls_can_be_approved_beside_the_first(open_tap):
    async def approve_next(question):
        later = await question.list_later()
        return Approve(question, later=tuple([await each.prepare() for each in later[:1]]))

    tap = await open_tap(approve_next, ask="all")
    flow = await tap.play("chat", reply("chat", GET, CANCEL, GET))
    assert [each.number for each in tap.questions] == [1, 3]
    assert len(calls_got(flow)) == 3


async def test_a_grant_holds_for_the_whole_tap(open_tap):
    async def grant(question):
        return Approve(question, Grant(question.verdict.suggested_rules, RuleSource.SESSION_GRANT))

    tap = await open_tap(grant, ask="all")
    await tap.play("chat", reply("chat", GET, GET))
    await tap.play("chat", reply("chat", GET, CANCEL), body=request("chat", "Another"))
    assert [each.call.spec.name for each in tap.questions] == ["get_order", "cancel_order"]


async def test_a_deny_rule_that_is_saved_during_the_question_holds(world, open_tap):
    async def approve_too_late(question):
        world.configure('deny = ["cancel_order"]')
        return Approve(question)

    tap = await open_tap(approve_too_late, ask="all")
    assert (await tap.play("chat", reply("chat", CANCEL), ANSWER)).released == ANSWER


async def test_questions_take_turns_and_hold_up_no_other_reply(open_tap):
    answers = asyncio.Queue()

    async def wait(question):
        await answers.get()
        return Approve(question)

    def play(prompt, *calls):
        return tap.play("chat", reply("chat", *calls), body=request("chat", prompt))

    tap = await open_tap(wait, ask="all", allow=("get_order",))
    first = asyncio.create_task(play("First", CANCEL))
    await until(lambda: tap.questions)
    second = asyncio.create_task(play("Second", ("cancel_order", {"id": "C3"})))
    await until(lambda: tap.holder._asking._waiters or len(tap.questions) > 1)
    assert calls_got(await play("Third", GET)) == [GET]
    assert len(tap.questions) == 1

    answers.put_nowait(None)
    answers.put_nowait(None)
    await asyncio.gather(first, second)
    assert [each.call.arguments["id"] for each in tap.questions] == ["B2", "C3"]


async def test_a_program_that_gives_up_frees_the_dialog(open_tap):
    async def think_once(question):
        if len(tap.questions) == 1:
            await asyncio.Event().wait()
        return Approve(question)

    tap = await open_tap(think_once, ask="all")
    holding = asyncio.create_task(tap.play("chat", reply("chat", CANCEL)))
    await until(lambda: tap.questions)
    holding.cancel()
    await asyncio.wait([holding])
    assert [each.state for each in await tap.stored(ev.CallEnded)] == ["cancelled"]
    assert calls_got(await tap.play("chat", reply("chat", GET))) == [GET]


async def test_a_call_is_not_recorded_as_passed_on_to_a_program_that_has_left(open_tap):
    tap = await open_tap(deny=NO_CANCEL)

    class AbandonedFlow(FakeFlow):
        async def release(self, body=None):
            raise FlowError("The program has left.")

    flow = AbandonedFlow(request("chat"), reply("chat", GET))
    await tap.holder.hold(flow)
    assert await tap.stored(ev.CallPassedOn) == []


# Editing


@pytest.mark.parametrize(("api", "stream"), FORMS)
async def test_the_program_gets_the_edited_call(open_tap, api, stream):
    tap = await open_tap(editing({"id": "C3"}), ask="all", allow=("get_order",))
    flow = await tap.play(api, reply(api, GET, CANCEL, stream=stream))
    assert calls_got(flow) == [GET, ("cancel_order", {"id": "C3"})]
    assert [each.edited for each in await tap.stored(ev.CallDecided)] == [None, {"id": "C3"}]
    assert await tap.stored(ev.Notice) == []


CUSTOM_CALL = {"type": "custom_tool_call", "call_id": "c0", "name": "sql", "input": "DROP"}


async def test_a_custom_tool_gets_its_edited_text(open_tap):
    tap = await open_tap(editing({"input": "SELECT 1"}), ask="all")
    flow = await tap.play("responses", whole(response(CUSTOM_CALL)))
    assert json.loads(flow.released)["output"] == [CUSTOM_CALL | {"input": "SELECT 1"}]


@pytest.mark.parametrize(
    ("item", "edit", "error"),
    [
        (function_call(*CANCEL), {"id": 7}, "string"),
        (function_call(*CANCEL), {"id": "Z9"}, "denied: rule cancel_order(Z*)"),
        (function_call(*CANCEL), {"id": PROGRAM_KEY}, "holds a key"),
        (function_call("get_order", {"id": PROGRAM_KEY}), {"id": f"{MASK}!"}, "those words"),
        (CUSTOM_CALL, {"query": "SELECT 1"}, "one string"),
        (CLICK, {"action": {}}, "only be passed on or denied"),
    ],
)
async def test_a_bad_edit_is_refused(open_tap, item, edit, error):
    errors = []
    tap = await open_tap(trying_edit(edit, errors), ask="all", deny=("cancel_order(Z*)",))
    sent = whole(response(item))
    assert (await tap.play("responses", sent)).released == sent
    assert error in errors[0]


async def test_an_edit_is_judged_again_by_the_rules_at_its_release(world, open_tap):
    async def edit_then_forbid(question):
        revised = await question.revise('{"id": "Z9"}')
        world.configure('deny = ["cancel_order(Z9)"]')
        return Approve(revised)

    tap = await open_tap(edit_then_forbid, ask="all")
    assert (await tap.play("chat", reply("chat", CANCEL), ANSWER)).released == ANSWER


async def test_the_user_is_told_that_a_stored_reply_keeps_the_models_arguments(open_tap):
    tap = await open_tap(editing({"id": "C3"}), ask="all")
    await tap.play("responses", whole(response(function_call(*CANCEL), store=True)))
    assert "as the model wrote it" in (await tap.stored(ev.Notice))[0].text


async def test_a_key_in_a_call_is_judged_and_passed_on_but_never_shown(open_tap):
    tap = await open_tap(approve, ask="all", deny=("cancel_order(sk-*)",))
    arguments = {"id": PROGRAM_KEY}
    replies = reply("chat", ("cancel_order", arguments)), reply("chat", ("get_order", arguments))
    flow = await tap.play("chat", *replies)
    assert calls_got(flow) == [("get_order", arguments)]
    assert PROGRAM_KEY not in repr([tap.questions[0].call, await tap.stored()])
