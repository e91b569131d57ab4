"""`toolchat tools check`, with several models, thresholds, reports and failures."""

import json
import signal
import threading
from fractions import Fraction
from xml.etree import ElementTree

import pytest

from tests.cli.in_process import invoke
from tests.cli.processes import start
from tests.support.server import answer, asking, refusal, usage
from tests.support.waiting import PATIENCE_SECONDS
from tests.support.world import LAB
from toolchat.config.schema import Profile
from toolchat.devtools.cases.case import Case
from toolchat.devtools.checks import Run
from toolchat.devtools.measuring.runner import choose_jobs
from toolchat.devtools.measuring.tally import MAX_EXAMPLES, Tally
from toolchat.sessions.library import SessionLibrary

# Declared tools start no process.
TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": {"type": "object"}}}
    for name in ("mail", "erase")
]
CASE = '[[case]]\nprompt = "Mail Ada"\ntool = "mail"\n'
HIT = asking(("mail", {}))
MISS = asking(("erase", {"id": 3}))


def check_words(world, *words, cases=CASE):
    tools = ["--no-builtin", "--tools", world.write("tools.json", json.dumps(TOOLS))]
    file = world.write("cases.toml", cases)
    return ["tools", "check", file, *tools, "--base-url", world.server.url, *words]


async def check(world, *words, cases=CASE):
    return await invoke(world, *check_words(world, "--model", "mock", *words, cases=cases))


async def check_rows(world, *words, cases=CASE):
    return json.loads((await check(world, "--json", *words, cases=cases)).stdout)


@pytest.fixture
async def library(world):
    opened = SessionLibrary(world.settings().environment)
    yield opened
    await opened.close()


async def test_models_stand_side_by_side(world):
    world.server.fallback = lambda body: HIT if body["model"] == "mock" else MISS

    done = await check(world, "--model", "rash", "--model", "mock", "-n", 2)

    assert done.stdout.splitlines() == [
        "HITS  INTERVAL  MODEL  EXPECTED  PROMPT    INSTEAD",
        "2/2   34–100%   mock   mail      Mail Ada",
        "0/2   0–66%     rash   mail      Mail Ada  erase ×2",
        "2 of 4 (50%)",
    ]
    assert done.exit_code == 1


async def test_the_runs_of_several_models_are_under_way_at_once(world):
    all_four = threading.Barrier(4, timeout=PATIENCE_SECONDS)
    world.server.fallback = [all_four.wait, *HIT]

    done = await check(world, "--model", "other", "-n", 2, "--jobs", 4)

    assert done.exit_code == 0


@pytest.mark.parametrize(
    ("profile", "given", "jobs"),
    [
        (Profile(base_url="https://api.example/v1"), None, 4),
        (Profile(base_url="http://localhost:11434/v1"), None, 1),
        (Profile(embedded=True), 8, 1),
    ],
)
def test_the_number_of_jobs_suits_the_server(profile, given, jobs):
    assert choose_jobs(profile, given) == jobs


@pytest.mark.parametrize(("threshold", "status"), [("50%", 0), ("0.6", 1), ("80", 2), ("nan", 2)])
async def test_the_threshold_holds_for_each_case(world, threshold, status):
    world.server.play(HIT, HIT, HIT, MISS)

    done = await check(world, "-n", 2, "--threshold", threshold, cases=CASE * 2)

    assert done.exit_code == status


async def test_what_came_instead_is_shown_with_its_session_and_the_cost(world, library):
    world.server.play([*MISS, usage(1000, 10, cost=0.25)], answer("I would rather not."))

    done = await check(world, "-n", 2)

    words, call = await library.list_sessions()
    assert f'×1  session {call.id}  erase {{"id": 3}}' in done.stderr
    assert f"×1  session {words.id}  no call: I would rather not." in done.stderr
    assert "mock: 0 of 2, 95% interval 0–66%" in done.stderr
    assert "Asking" not in done.stderr
    assert "1,000 tokens in, 10 out · $0.2500" in done.stderr


async def test_identical_misses_share_a_session(world, library):
    world.server.fallback = MISS

    (row,) = await check_rows(world, "-n", 6, "--jobs", 3)

    (kept,) = await library.list_sessions()
    assert [(each["count"], each["session"]) for each in row["examples"]] == [(6, kept.id)]


def test_of_many_different_misses_only_the_first_and_each_new_kind_are_kept():
    tally = Tally(number=1, case=Case("Hi"), model="mock", planned=1001)
    for number in range(1000):
        tally.add(Run(outcome="miss", instead="no call", detail=f"Answer {number}"))

    assert tally.add(Run(outcome="miss", instead="erase", detail="erase {}")) is not None
    assert len(tally.examples) == MAX_EXAMPLES + 1
    assert tally.is_below(Fraction(1, 100))


async def test_continue_passes_over_a_miss_until_the_user_goes_on_in_it(world, library):
    world.server.play(MISS, answer("Sorry."))
    (row,) = await check_rows(world, "-n", 1)
    session_id = row["examples"][0]["session"]
    assert await library.find_latest(world.folder) is None
    assert await library.read_recent_messages(world.folder) == []

    conversation = await world.conversation(tools=())
    await conversation.open_session(await library.find(session_id))
    await conversation.send("Why?")

    assert (await library.find_latest(world.folder)).id == session_id


async def test_a_store_that_cannot_be_written_costs_only_the_sessions(world, library):
    library.path.mkdir(parents=True)
    world.server.play(MISS, answer("No."), HIT)

    done = await check(world, "-n", 3, "--threshold", "30%")

    assert done.stderr.count("Misses are not kept as sessions.") == 1
    assert done.exit_code == 0


async def test_a_failed_request_is_an_error_and_no_miss(world):
    world.server.play(HIT, refusal(403, "not today"), HIT)
    report = world.folder / "check.xml"

    done = await check(world, "-n", 3, "--threshold", 0, "--junit", report)

    assert done.stdout.splitlines()[1:] == [
        "2/2   mail      Mail Ada  error ×1",
        "2 of 2 (100%), 1 error",
    ]
    assert done.exit_code == 1
    assert "not today" in ElementTree.parse(report).find("testsuite/testcase/error").text


async def test_a_model_that_only_fails_is_given_up_and_the_next_goes_on(world):
    world.server.fallback = lambda body: refusal(403, "no") if body["model"] == "mock" else HIT

    rows = await check_rows(world, "--model", "other", "-n", 4, cases=CASE * 3)

    assert [row["errors"] for row in rows if row["model"] == "mock"] == [3, 3, 0]
    assert [row["passed"] for row in rows] == [False, True] * 3


async def test_a_server_that_cannot_be_reached_is_given_up_after_one_run(world, monkeypatch):
    monkeypatch.setattr("toolchat.providers.retries.MAX_RETRIES", 0)
    world.server.close()

    rows = await check_rows(world, cases=CASE * 2)

    assert [row["errors"] for row in rows] == [1, 0]


async def test_a_refused_key_stops_at_once_and_loses_nothing(world):
    world.server.play(HIT)
    world.server.fallback = refusal(401, "bad key")

    done = await check(world, "-n", 9)

    assert "bad key" in str(done.exception)
    assert len(world.server.bodies) == 2
    assert done.stdout.splitlines()[-1] == "1 of 1 (100%), 8 not run"


def test_ctrl_c_prints_what_there_is(world):
    is_waiting, may_go_on = threading.Event(), threading.Event()
    world.server.play(HIT, [is_waiting.set, may_go_on.wait])

    with start(world, *check_words(world, "--model", "mock", "--json")) as process:
        is_waiting.wait(PATIENCE_SECONDS)
        process.send_signal(signal.SIGINT)
        stdout, _ = process.communicate()
    may_go_on.set()

    assert [(row["hits"], row["passed"]) for row in json.loads(stdout)] == [(1, False)]
    assert process.returncode == 130


async def test_junit_has_a_test_of_its_own_name_for_each_case(world):
    world.server.play(HIT, answer("\x1b[2J</failure>\0"))
    report = world.folder / "check.xml"

    await check(world, "-n", 1, "--junit", report, cases=CASE * 2)

    first, second = ElementTree.parse(report).iter("testcase")
    assert (first.get("name"), second.get("name")) == ("case 1: Mail Ada", "case 2: Mail Ada")
    assert first.find("failure") is None
    assert "␛[2J</failure>␀" in second.find("failure").text


async def test_the_chats_options_shape_the_request(world):
    world.server.play(HIT)
    options = ["--system", "Be brief.", "--set", "seed=7", "--tool-choice", "required"]

    await check(world, "-n", 1, *options)

    body = world.server.last
    assert body["messages"][0]["content"] == "Be brief."
    assert (body["seed"], body["tool_choice"]) == (7, "required")


async def test_a_prompt_is_added_to_the_users_own_request(world, library):
    earlier = {"role": "system", "content": "You run a shop."}
    request = {"model": "theirs", "messages": [earlier], "tools": TOOLS[:1], "stream": True}
    file = world.write("request.json", json.dumps(request))
    world.server.play(HIT)

    done = await invoke(world, *check_words(world, "-n", 1, "--json", "--request", file))

    asked = {"role": "user", "content": "Mail Ada"}
    assert world.server.last == request | {"messages": [earlier, asked]}
    assert [(row["model"], row["hits"]) for row in json.loads(done.stdout)] == [("theirs", 1)]
    assert await library.list_sessions() == []


def write_request(world, *tools):
    request = {"messages": [{"role": "user", "content": "Mail Ada"}], "tools": tools}
    return world.write("request.json", json.dumps(request))


async def test_the_users_own_request_needs_no_prompt_and_loses_its_hosted_tools_aloud(world):
    file = write_request(world, TOOLS[0], {"type": "web_search"})
    world.server.play(HIT)

    done = await check(world, "-n", 1, "--request", file, cases='[[case]]\ntool = "mail"')

    assert "so that the provider runs nothing: web_search." in done.stderr
    assert done.exit_code == 0


async def test_a_case_with_tools_of_its_own_is_not_scored_on_the_users_request(world):
    file = write_request(world, TOOLS[1])

    done = await check(world, "--request", file, cases=f'{CASE}definitions = "tools.json"')

    assert "--request has its own tools" in str(done.exception)
    assert world.server.bodies == []


async def test_a_hit_that_proves_little_is_pointed_out(world):
    world.server.play(answer(""), HIT, answer("I cannot."))
    cases = '[[case]]\nprompt = "Hi"\n[[case]]\nprompt = "Mail"\nnever = ["erase"]'

    done = await check(world, "-n", 1, "--json", cases=cases)

    assert "Case 1, Hi: in 1 hit, there was no answer (empty reply)." in done.stderr
    assert "Case 2, Mail: in 1 hit, the model got no real result" in done.stderr
    assert done.exit_code == 0


async def test_an_argument_that_the_tool_lacks_is_named_before_and_after_the_runs(world):
    parameters = {"type": "object", "properties": {"to": {"type": "string"}}}
    world.write("mail.json", json.dumps([{"name": "mail", "parameters": parameters}]))
    world.server.play(asking(("mail", {"to": "ada"})))
    cases = f'{CASE}definitions = "mail.json"\narguments = {{ whom = "ada" }}'

    done = await invoke(
        world,
        "tools",
        "check",
        world.write("c.toml", cases),
        "-n",
        1,
        "--no-builtin",
        *world.on_mock,
    )

    assert "Case 1 expects 'whom', but mail has no such parameter." in done.stderr
    assert 'mail {"to": "ada"} (expected {"whom": "ada"})' in done.stderr


async def test_a_plugin_that_did_not_load_is_warned_of_and_changes_no_score(world):
    world.plugin("shop.py", "import not_installed")
    world.server.play(HIT)

    done = await check(world, "-n", 1)

    assert "fewer tools to choose from, since shop did not load" in done.stderr
    assert done.exit_code == 0


async def test_with_check_a_plugin_that_did_not_load_stops_the_job_before_any_request(world):
    world.plugin("shop.py", "import not_installed")

    done = await check(world, "-n", 1, "--check")

    assert "Nothing is checked, since shop did not load" in str(done.exception)
    assert world.server.bodies == []


async def test_a_case_with_definitions_offers_only_those_and_says_that_plugins_go_unused(world):
    world.write("tools.json", json.dumps(TOOLS))
    file = world.write("cases.toml", f'{CASE}definitions = "tools.json"')
    world.server.play(HIT)

    done = await invoke(world, "tools", "check", file, "-n", 1, "--tools", LAB, *world.on_mock)

    assert world.server.offered() == ["mail", "erase"]
    assert "No case offers a tool of a plugin" in done.stderr


async def test_a_tool_that_newer_definitions_lack_is_said_to_be_replaced(world):
    world.write("old.json", json.dumps([TOOLS[0], {"name": "find"}]))
    cases = '[[case]]\nprompt = "Find Ada"\ntool = "find"\ndefinitions = "old.json"'

    done = await check(world, cases=cases)

    assert "tools.json has replaced all the tools of the case" in str(done.exception)


async def test_definitions_that_no_case_uses_get_a_warning_and_fail_a_strict_job(world):
    world.write("old.json", json.dumps([{"name": "find"}]))
    cases = '[[case]]\nprompt = "Find Ada"\ntool = "find"\ndefinitions = "old.json"'
    world.server.play(asking(("find", {})))

    lenient = await check(world, "-n", 1, cases=cases)
    strict = await check(world, "-n", 1, "--check", cases=cases)

    for said in (lenient.stderr, str(strict.exception)):
        assert "No case uses tools.json, which has mail, erase." in said
        assert "their names: find." in said
    assert (lenient.exit_code, strict.exit_code, len(world.server.bodies)) == (0, 1, 1)


@pytest.mark.parametrize("keys", ["", 'tools = ["mail"]', 'definitions = "old.json"'])
async def test_definitions_that_a_case_uses_pass_a_strict_job(world, keys):
    world.write("old.json", json.dumps(TOOLS[:1]))
    world.server.play(HIT)

    done = await check(world, "-n", 1, "--check", cases=CASE + keys)

    assert done.exit_code == 0, done.exception


@pytest.mark.parametrize(
    ("name", "text"), [("good.json", '{"format": "toolchat-session"}'), ("good.md", "# Hi\nHi")]
)
async def test_an_export_in_place_of_cases_is_pointed_to_rerun(world, name, text):
    done = await invoke(world, "tools", "check", world.write(name, text), *world.on_mock)

    assert "export to `toolchat tools rerun`" in str(done.exception)


@pytest.mark.parametrize(
    ("name", "advice"), [("3f2a", "`toolchat --resume 3f2a`"), ("lost.toml", "Give a TOML file")]
)
async def test_a_name_that_is_no_file_gets_the_next_step(world, name, advice):
    done = await invoke(world, "tools", "check", name)

    assert "does not exist" in done.stderr
    assert advice in done.stderr
