import asyncio
import json

import pytest

from tests.devtools.cases.running import DEFINITIONS, Checker
from tests.support.environment import KEY
from tests.support.server import answer, asking, blocks, refusal, tool_use
from toolchat.devtools.cases.case import Case
from toolchat.devtools.cases.playing import MAX_REQUESTS_FOR_A_CALL
from toolchat.devtools.checks import run_case

GREETING = 'prompt = "Hi"\n'
ECHO_ONCE = 'prompt = "Say a"\ntool = "lab.echo"\narguments = { text = "a", times = 1 }\n'
ECHO = ("lab.echo", {"text": "a"})
SEND = ("lab.send", {"to": "ada"})
SEARCH = asking(("tool_search", {"query": "invoice"}))
REQUEST = {
    "model": "theirs",
    "stream": True,
    "temperature": 0.5,
    "messages": [{"role": "user", "content": "Find Ada"}],
    "tools": [{"type": "function", "function": each} for each in DEFINITIONS],
}

# Files of the first format have always had these scores, which must never change.
FIRST_SCORES = [
    (GREETING, answer("Hello"), ""),
    (GREETING, answer('<tool_call>{"name": "lab__count", "arguments": {}}</tool_call>'), ""),
    (GREETING, asking(("lab.nope", {})), "lab.nope"),
    (ECHO_ONCE, asking(ECHO), ""),
    (ECHO_ONCE, asking(("lab.echo", {"text": "a", "times": "1"})), ""),
    (ECHO_ONCE, asking(SEND, ("lab.echo", "{"), ECHO), ""),
    (ECHO_ONCE.replace("lab.echo", "lab__echo"), asking(ECHO), ""),
    (ECHO_ONCE.replace("times = 1", "times = true"), asking(ECHO), ""),
    ('prompt = "Mail"\ntool = "lab.send"', asking(("lab.send", {"to": "a", "body": "b"})), ""),
    (ECHO_ONCE, answer("a"), "no call"),
    (ECHO_ONCE, asking(("lab.count", {}), ("lab.picture", {})), "lab.count"),
    (ECHO_ONCE, asking(("lab.echo", {"text": "a", "times": 2})), "other arguments"),
    (ECHO_ONCE, asking(("lab.echo", {"times": 1})), "invalid arguments"),
    (ECHO_ONCE, asking(("lab.echo", '{"text": ')), "invalid arguments"),
]


async def test_the_first_format_scores_as_it_always_has_in_one_request_and_runs_nothing(world):
    checker = await Checker.open(world)

    scores = [(await checker.run(keys, reply)).instead for keys, reply, _ in FIRST_SCORES]

    assert scores == [instead for _, _, instead in FIRST_SCORES]
    assert len(world.server.bodies) == len(FIRST_SCORES)
    assert world.runs == []
    assert await world.workspace.sessions.list_sessions() == []


async def test_a_table_among_the_arguments_is_still_matched_whole(world):
    world.write("defs.json", json.dumps(DEFINITIONS))
    checker = await Checker.open(world, tools=(world.folder / "defs.json",))

    run = await checker.run(
        f'{GREETING}tool = "find"\narguments = {{ by = {{ a = 1 }} }}',
        asking(("find", {"by": {"a": 1, "b": 2}})),
    )

    assert run.instead == "other arguments"


async def test_the_model_may_search_first_but_not_for_ever(world):
    checker = await Checker.open(world)
    keys = f'{GREETING}tool = "lab.invoice"'

    endless = await checker.run(keys, *[SEARCH] * MAX_REQUESTS_FOR_A_CALL)
    found = await checker.run(keys, SEARCH, asking(("lab.invoice", {"number": 7})))

    assert endless.instead == "tool_search"
    assert found.outcome == "hit"
    assert "lab__invoice" in world.server.offered()


async def test_a_forbidden_call_beside_the_expected_one_is_a_miss_with_its_masked_arguments(world):
    checker = await Checker.open(world)

    run = await checker.run(
        f'{ECHO_ONCE}never = ["lab.s*"]', asking(ECHO, ("lab.send", {"to": KEY}))
    )

    assert (run.outcome, run.instead) == ("miss", "lab.send")
    assert run.detail.startswith('lab.send {"to": ')
    assert KEY not in run.detail


@pytest.mark.parametrize(
    ("reply", "is_key_refused"),
    [(refusal(401, "Incorrect API key"), True), ([{"error": {"message": "overloaded"}}], False)],
)
async def test_a_failed_request_is_an_error_and_no_miss(world, reply, is_key_refused):
    checker = await Checker.open(world, tools=())

    run = await checker.run(GREETING, reply)

    assert (run.outcome, run.is_key_refused) == ("error", is_key_refused)


async def test_the_model_gets_the_system_prompt_the_history_and_only_the_tools_named(world):
    checker = await Checker.open(world)

    await checker.run(
        """
        prompt = "Again"
        system = "Be brief."
        tools = ["lab.echo", "lab.count"]
        history = [
            { user = "Say a" },
            { assistant = "At once." },
            { tool = "lab.echo", arguments = { text = "a" }, result = "a" },
            { tool = "lab.count", together = true, error = "broken" },
            { assistant = "Done." },
        ]
        """,
        answer("No."),
    )

    messages = world.server.last["messages"]
    said = ["Be brief.", "Say a", "At once.", "a", "[error] broken", "Done.", "Again"]
    assert [message["content"] for message in messages] == said
    called = [call["function"]["name"] for call in messages[2]["tool_calls"]]
    assert called == world.server.offered() == ["lab__echo", "lab__count"]


async def test_the_options_win_over_the_case(world):
    checker = await Checker.open(world, system="Mine.", tool_choice="required")

    await checker.run(f'{GREETING}system = "Theirs."', asking(ECHO))

    assert world.server.last["messages"][0]["content"] == "Mine."
    assert world.server.last["tool_choice"] == "required"


async def test_a_call_in_text_markers_is_scored(world):
    checker = await Checker.open(world, api="text")

    run = await checker.run(ECHO_ONCE, answer('<tool>lab.echo({"text": "a"})</tool>'))

    assert run.outcome == "hit"


async def test_a_request_is_sent_as_it_is_but_for_the_tools_that_its_provider_would_run(world):
    hosted = {"type": "web_search"}
    world.write("r.json", json.dumps(REQUEST | {"tools": [*REQUEST["tools"], hosted]}))
    checker = await Checker.open(world, tools=(), model=None)

    run = await checker.run('request = "r.json"\ntool = "find"', asking(("find", {})))

    assert (run.outcome, run.model) == ("hit", "theirs")
    assert world.server.last == REQUEST


async def test_loaded_definitions_replace_those_of_a_request_in_its_own_api(world):
    tools = [{"name": "find", "description": "Old words.", "input_schema": {"type": "object"}}]
    world.write("r.json", json.dumps(REQUEST | {"tools": tools, "max_tokens": 9}))
    newer = world.write("defs.json", json.dumps([DEFINITIONS[0] | {"description": "New words."}]))
    checker = await Checker.open(world, tools=(newer,))

    run = await checker.run('request = "r.json"\ntool = "find"', blocks(tool_use("find", {})))

    assert run.outcome == "hit"
    [sent] = world.server.last["tools"]
    assert (sent["description"], "input_schema" in sent) == ("New words.", True)


async def test_runs_at_once_keep_their_own_scenes(world):
    checker = await Checker.open(world, tools=())
    world.server.play(*[answer("ok")] * 8)
    cases = [Case(f"p{each}", system=f"s{each}") for each in range(8)]

    await asyncio.gather(*(run_case(case, checker.conversation) for case in cases))

    sent = [[m["content"] for m in json.loads(body)["messages"]] for body in world.server.bodies]
    assert sorted(sent) == [[case.system, case.prompt] for case in cases]


async def test_a_stored_miss_is_resumed_with_the_prompt_and_tools_of_its_case(world):
    world.write("defs.json", json.dumps(DEFINITIONS))
    checker = await Checker.open(world)
    keys = f'{GREETING}system = "Be brief."\ndefinitions = "defs.json"\ntools = ["lab.echo"]'
    run = await checker.run(keys, asking(("erase", {})))
    workspace = world.workspace
    info = await workspace.sessions.store_new(workspace.path, [each.event for each in run.records])

    await workspace.resume(checker.conversation, info)
    world.server.play(answer("Sorry."))
    await checker.conversation.send("Why?")

    assert world.server.last["messages"][0]["content"] == "Be brief."
    assert world.server.results == ["[error] not run: this was a check"]
    assert sorted(world.server.offered()) == ["erase", "find", "lab__echo"]
