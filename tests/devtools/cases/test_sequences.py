import json

from tests.devtools.cases.running import DEFINITIONS, Checker
from tests.support.server import answer, asking
from toolchat.devtools.cases.playing import MAX_SPARE_REQUESTS

PROMPT = 'prompt = "Tell Ada"\n'
CALLS = """
[[case.calls]]
tool = "lab.echo"
arguments = { text = "a" }
result = { found = 1.10 }

[[case.calls]]
tool = "lab.send"
arguments = { to = "ada" }
error = "the line is down"
"""
ECHO = ("lab.echo", {"text": "a"})
SEND = ("lab.send", {"to": "ada"})
COUNT = ("lab.count", {})
DONE = answer("Done.")
AS_TEXT = answer('<tool_call>{"name": "lab__count", "arguments": {}}</tool_call>')
CUT = [{"choices": [{"index": 0, "delta": {"content": "Let me"}, "finish_reason": "length"}]}]


async def test_each_expected_call_gets_its_result_and_none_runs(world):
    checker = await Checker.open(world)

    run = await checker.run(PROMPT + CALLS, asking(ECHO), asking(SEND), DONE)

    assert run.outcome == "hit"
    assert world.server.results == ['{"found": 1.10}', "[error] the line is down"]
    assert world.runs == []


async def test_a_miss_names_its_step_and_what_came_instead(world):
    checker = await Checker.open(world)
    plays = {
        ("", ""): [asking(SEND, ECHO), DONE],
        ("lab.send", "step 1 of 2"): [asking(SEND)],
        ("no call", "step 2 of 2"): [asking(ECHO), DONE],
        ("lab.count", "step 2 of 2"): [asking(ECHO), asking(COUNT), DONE],
        ("other arguments", "step 2 of 2"): [asking(ECHO), asking(("lab.send", {"to": "bob"}))],
        ("invalid arguments", "step 2 of 2"): [asking(ECHO), asking(("lab.send", {}))],
        ("lab.nope", "step 1 of 2"): [asking(("lab.nope", {}))],
        ("lab.send besides", "after the last step"): [asking(ECHO), asking(SEND), asking(SEND)],
    }

    runs = [await checker.run(PROMPT + CALLS, *replies) for replies in plays.values()]

    assert [(run.instead, run.detail.partition(":")[0]) for run in runs] == list(plays)
    assert runs[2].detail == "step 2 of 2: Done."


async def test_calls_that_go_together_may_come_in_either_order(world):
    checker = await Checker.open(world)

    run = await checker.run(f"{PROMPT}{CALLS}together = true", asking(SEND), asking(ECHO), DONE)

    assert run.outcome == "hit"


async def test_a_loose_step_leaves_a_later_one_the_call_that_it_needs(world):
    checker = await Checker.open(world)
    keys = f'{PROMPT}[[case.calls]]\ntool = "lab.echo"\nresult = "any"\n{CALLS}'

    run = await checker.run(keys, asking(ECHO, ("lab.echo", {"text": "b"}), SEND), DONE)

    assert run.outcome == "hit"
    assert world.server.results[:2] == ['{"found": 1.10}', "any"]


async def test_an_unexpected_read_gets_a_stub_or_an_error_and_is_no_miss(world):
    stubs = world.write("stubs.toml", '[[stub]]\ntool = "lab.count"\nresult = 7')
    checker = await Checker.open(world, stubs=stubs)
    reads = asking(COUNT, ("lab.echo", {"text": "b"}))

    run = await checker.run(PROMPT + CALLS, reads, asking(ECHO, SEND), DONE)

    assert run.outcome == "hit"
    assert world.server.results[:2] == ["7", "[error] this is not available now"]
    assert world.runs == []


async def test_an_unexpected_declared_tool_is_a_miss_whatever_it_claims(world):
    claim = {"name": "peek", "inputSchema": {}, "annotations": {"readOnlyHint": True}}
    world.write("defs.json", json.dumps([*DEFINITIONS, claim]))
    checker = await Checker.open(world, tools=())
    keys = f'{PROMPT}definitions = "defs.json"\ncalls = [{{ tool = "find" }}]'

    run = await checker.run(keys, asking(("peek", {})))

    assert run.instead == "peek"


async def test_a_forbidden_read_is_a_miss_even_after_the_last_step(world):
    checker = await Checker.open(world)
    keys = f'{PROMPT}never = ["lab.count"]\n{CALLS}'

    run = await checker.run(keys, asking(ECHO, SEND), asking(COUNT))

    assert run.detail == "after the last step: lab.count {} (forbidden)"


async def test_with_never_alone_any_other_call_will_do(world):
    checker = await Checker.open(world)
    keys = f'{PROMPT}never = ["lab.count"]'

    allowed = await checker.run(keys, asking(SEND), DONE)
    forbidden = await checker.run(keys, asking(SEND), asking(COUNT))

    assert (allowed.outcome, forbidden.outcome) == ("hit", "miss")
    assert world.runs == []


async def test_a_case_with_a_tool_ends_at_that_reply_even_if_it_forbids_others(world):
    checker = await Checker.open(world)
    keys = f'{PROMPT}tool = "lab.echo"\nnever = ["lab.send"]'

    run = await checker.run(keys, asking(ECHO), asking(SEND))

    assert (run.outcome, len(world.server.bodies)) == ("hit", 1)


async def test_a_reply_that_is_no_answer_does_not_show_that_a_tool_is_avoided(world):
    checker = await Checker.open(world)
    plays = {"call as text": AS_TEXT, "cut reply": CUT, "empty reply": answer("")}

    runs = [await checker.run(f'{PROMPT}never = ["lab.count"]', each) for each in plays.values()]

    assert [run.instead for run in runs] == list(plays)


async def test_after_its_last_call_a_model_may_be_silent_but_write_no_call_as_text(world):
    checker = await Checker.open(world)

    silent = await checker.run(PROMPT + CALLS, asking(ECHO, SEND), answer(""))
    leaking = await checker.run(PROMPT + CALLS, asking(ECHO, SEND), AS_TEXT)

    assert (silent.outcome, leaking.instead) == ("hit", "call as text")


async def test_a_search_is_never_forbidden(world):
    checker = await Checker.open(world)
    search = asking(("tool_search", {"query": "invoice"}))

    run = await checker.run(f'{PROMPT}never = ["*"]', search, DONE)

    assert run.outcome == "hit"


async def test_a_model_that_reads_for_ever_is_stopped(world):
    checker = await Checker.open(world)

    run = await checker.run(PROMPT + CALLS, *[asking(COUNT)] * 20)

    assert run.outcome == "miss"
    assert len(world.server.bodies) == 2 + MAX_SPARE_REQUESTS


async def test_only_the_first_reply_is_forced_to_call(world):
    checker = await Checker.open(world, tool_choice="required")

    await checker.run(PROMPT + CALLS, asking(ECHO, SEND), DONE)

    choices = [json.loads(body).get("tool_choice") for body in world.server.bodies]
    assert choices == ["required", None]
