"""`toolchat tools rerun`."""

import json
import signal
import time
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from tests.cli.in_process import invoke
from tests.cli.processes import LAB_ONLY, start
from tests.support.environment import KEY
from tests.support.world import LAB
from toolchat.config.setup import Setup
from toolchat.core import events as ev
from toolchat.core.approval import EDIT_NOTE_START
from toolchat.sessions.export import render_session
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.library import SessionLibrary
from toolchat.sessions.saved_setup import SetupSaved
from toolchat.util.masking import MASK

HI = {"text": "hi"}
ADA = {"to": "ada"}


def called(tool, arguments, result, state="done", *, edited=None, **ending):
    return tool, json.dumps(arguments), ev.CallEnded(0, state, result, **ending), edited


def list_events(calls):
    events = []
    for number, (tool, arguments, ended, edited) in enumerate(calls, 1):
        events.append(ev.CallTyped(ev.Call(number=number, id="c", name=tool, arguments=arguments)))
        if edited:
            events.append(ev.CallDecided(number, True, "the user", edited))
        events.append(replace(ended, call=number))
    return events


def write_export(world, events, name="saved.json", **more):
    records = [ev.Record(1, event) for event in events]
    document = json.loads(render_session(SessionInfo.new(world.folder), records, "json"))
    return world.write(name, json.dumps(document | more))


def export(world, *calls, **more):
    return write_export(world, list_events(calls), **more)


async def store(world, setup, *calls):
    library = SessionLibrary(world.settings().environment)
    info = await library.store_new(world.folder, [SetupSaved(setup), *list_events(calls)])
    await library.close()
    return info.id


async def rerun(world, *words):
    done = await invoke(world, "tools", "rerun", "--json", *words)
    return json.loads(done.stdout)


def statuses(rows):
    return [row["status"] for row in rows]


async def test_each_kind_of_difference_is_shown_and_fails_the_job(world):
    file = export(
        world,
        called("lab.echo", HI, "hi"),
        called("lab.echo", HI, "ho"),
        called("lab.fault", {"how": "lost"}, "fine"),
        called("lab.old", {}, "ok"),
        called("lab.echo", {"words": "hi"}, "hi"),
        called("lab.send", ADA, "ok"),
        called("lab.send", ADA, "[error] denied", "denied"),
    )
    report = world.folder / "reports" / "rerun.xml"

    done = await invoke(world, "tools", "rerun", file, "--junit", report, *LAB_ONLY)

    lines = done.stdout.splitlines()
    assert [line for line in lines if line[:4].strip().isdigit()] == [
        '   1  same          lab.echo {"text": "hi"}',
        '   2  other result  lab.echo {"text": "hi"}',
        '   3  other state   lab.fault {"how": "lost"}',
        "   4  gone          lab.old {}",
        '   5  invalid       lab.echo {"words": "hi"}',
        '   6  held back     lab.send {"to": "ada"}',
        '   7  skipped       lab.send {"to": "ada"}  (it was denied)',
    ]
    assert "      -ho\n      +hi\n" in done.stdout
    assert "\n      it needs approval" in done.stdout
    assert done.stdout.count("--allow lab.send") == 1
    assert "lab.send" not in done.stderr
    assert lines[-1] == "1 same, 4 different, 1 held back, 1 skipped"
    assert done.exit_code == 1
    assert world.runs == ["echo hi", "echo hi"]
    suite = ElementTree.parse(report).find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), suite.get("skipped")) == ("7", "5", "1")


async def test_a_call_that_never_ran_does_not_run_now_even_if_it_is_allowed(world):
    states = ["denied", "cancelled", "invalid", "not_run", "skipped", "unknown", "passed_on"]
    file = export(
        world,
        *[called("lab.send", ADA, "[error] no", state) for state in states],
        called("lab.send", ADA, "sent", answered_by="stub"),
        called("lab.send", ADA, "sent", answered_by="user"),
        called("lab.send", ADA, "[error] no server", "failed", did_not_run=True),
        called("lab.send", {"to": MASK}, "sent"),
        called("result_read", {"call": 1}, "more"),
        called("tool_search", {"query": "mail"}, "lab.send"),
        called("lab.echo", HI, "hi"),
    )

    rows = await rerun(world, file, "--allow", "lab.*", *LAB_ONLY)

    assert statuses(rows) == ["skipped"] * 13 + ["same"]
    assert world.runs == ["echo hi"]


async def test_edits_cuts_keys_and_repeats_make_no_difference(world):
    world.configure("[limits]\ncalls = 1\nturn_chars = 300\nresult_chars = 200")
    world.write("key.txt", KEY)
    file = export(
        world,
        called("lab.echo", HI, f"ho\n{EDIT_NOTE_START}: text]", edited={"text": "ho"}),
        *[called("lab.echo", HI | {"times": 3000}, "hi…", whole="hi" * 3000)] * 2,
        called("fs.read", {"path": "key.txt"}, KEY),
        called("fs.read", {"path": "key.txt"}, MASK),
    )

    rows = await rerun(world, file, "--tools", LAB)

    assert statuses(rows) == ["same"] * 5
    assert world.runs == ["echo ho", "echo hi", "echo hi"]


async def test_a_page_that_the_turns_limit_shortened_is_the_same_again(world):
    world.write("long.txt", "a line\n" * 1000)
    conversation = await world.conversation(shipped=True)
    world.workspace.set_limits(replace(world.workspace.limits, turn_chars=900))
    await world.turn(conversation, ("fs.read", {"path": "long.txt"}))
    session_id = conversation.status.info.id
    await world.close()

    assert statuses(await rerun(world, session_id)) == ["same"]


async def test_a_stored_session_brings_its_tools_and_deny_rules_but_no_server(world):
    setup = Setup(no_builtin=True, tools=(LAB,), deny=("lab.send",), profile="long-gone")
    session_id = await store(
        world, setup, called("lab.echo", HI, "hi"), called("lab.send", ADA, "ok")
    )

    rows = await rerun(world, session_id[:6], "--allow", "lab.send")

    assert statuses(rows) == ["same", "held_back"]
    assert world.runs == ["echo hi"]
    shown = await invoke(world, "sessions", "show", rows[0]["session"])
    assert rows[0]["session"] != session_id
    assert "lab.echo" in shown.stdout


async def test_a_projects_tools_are_gone_while_it_is_not_trusted(world):
    world.write(".toolchat/tools/lab.py", (LAB / "lab.py").read_text())
    session_id = await store(world, Setup(no_builtin=True), called("lab.echo", HI, "hi"))

    untrusted = await invoke(world, "tools", "rerun", session_id)
    await invoke(world, "trust")

    assert "gone because .toolchat/ is not trusted" in untrusted.stderr
    assert statuses(await rerun(world, session_id)) == ["same"]


async def test_a_file_starts_no_code_that_the_options_do_not_name(world):
    events = list_events([called("lab.echo", HI, "hi")])
    file = write_export(world, events, setup={"tools": [str(LAB)], "no_builtin": True})

    assert statuses(await rerun(world, file)) == ["gone"]
    assert world.runs == []


async def test_each_file_has_fresh_tools_and_only_its_own_rules(world):
    calls = [called("lab.count", {}, "1"), called("lab.echo", HI, "hi")]
    strict = export(world, *calls, name="strict.json", setup={"deny": ["lab.echo"]})
    lenient = export(world, *calls, name="lenient.json")

    rows = await rerun(world, strict, lenient, *LAB_ONLY)

    assert statuses(rows) == ["same", "held_back", "same", "same"]


async def test_a_programs_calls_go_to_the_plugins_of_the_same_names(world):
    tools = [{"type": "function", "function": {"name": "echo", "parameters": {"type": "object"}}}]
    body = {"model": "m", "messages": [{"role": "user", "content": "Hi"}], "tools": tools}
    sent = ev.RequestSent(
        url="", api="chat", model="m", first_call=1, body=[json.dumps(body)], sender="program"
    )
    written = [("echo", r'{"text": "{\"a\":1}"}'), ("echo", '{"text": '), ("send", '{"to": "a"}')]
    calls = [
        ev.Call(number=number, id="c", name=name, arguments=arguments, is_literal=True)
        for number, (name, arguments) in enumerate(written, 1)
    ]
    results = [ev.CallEnded(each, "done", "{'a': 1}", answered_by="program") for each in (1, 2, 3)]
    file = write_export(world, [ev.TurnStarted("Hi"), sent, ev.ReplyEnded(calls=calls), *results])

    rows = await rerun(world, file, "--allow", "lab.*", *LAB_ONLY)

    assert statuses(rows) == ["same", "skipped", "skipped"]


async def test_a_call_in_the_history_of_a_request_file_is_not_taken_to_have_run(world):
    call = ev.Call(number=1, id="c", name="echo", arguments=json.dumps(HI), is_literal=True)
    reply = ev.ReplyEnded(calls=[call], is_quoted=True)
    file = write_export(world, [reply, ev.CallEnded(1, "done", "hi", answered_by="program")])

    done = await invoke(world, "tools", "rerun", file, *LAB_ONLY)

    assert "it is only quoted" in done.stderr
    assert world.runs == []


async def test_what_varies_can_be_ignored(world):
    file = export(world, called("lab.count", {}, "41"))

    done = await invoke(world, "tools", "rerun", file, "--ignore", r"\d+", *LAB_ONLY)

    assert done.exit_code == 0


@pytest.mark.parametrize("calls", [[], [called("lab.send", ADA, "[error] no", "denied")]])
async def test_a_session_with_nothing_to_rerun_fails_the_job_but_stops_no_other(world, calls):
    sound = export(world, called("lab.echo", HI, "hi"), name="sound.json")
    report = world.folder / "rerun.xml"

    done = await invoke(
        world, "tools", "rerun", export(world, *calls), sound, "--junit", report, *LAB_ONLY
    )

    assert "saved.json has nothing to rerun" in done.stderr
    assert "nothing to rerun" in ElementTree.parse(report).find("testsuite/testcase/error").text
    assert (done.exit_code, world.runs) == (1, ["echo hi"])


async def test_a_file_that_cannot_be_read_is_refused_before_anything_runs(world):
    sound = export(world, called("lab.echo", HI, "hi"))

    done = await invoke(world, "tools", "rerun", sound, world.write("bad.json", "{"), *LAB_ONLY)

    assert "bad.json" in str(done.exception)
    assert world.runs == []


def test_the_report_of_a_rerun_that_was_stopped_does_not_pass(world):
    file = export(world, called("lab.echo", HI, "hi"), called("lab.wait", {"name": "w"}, "w"))

    with start(world, "tools", "rerun", file, "--junit", "rerun.xml", *LAB_ONLY) as process:
        while "w" not in world.runs and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        process.communicate()

    root = ElementTree.parse(world.folder / "rerun.xml").getroot()
    assert (root.get("tests"), root.get("errors")) == ("2", "1")
    assert process.returncode == 130


async def test_a_stub_does_not_answer_in_the_tools_place(world):
    stubs = world.write("stubs.toml", '[[stub]]\ntool = "lab.echo"\nresult = "ho"')
    setup = Setup(no_builtin=True, tools=(LAB,), stubs=stubs)
    session_id = await store(world, setup, called("lab.echo", HI, "ho"))

    done = await invoke(world, "--stubs", stubs, "tools", "rerun", session_id)

    assert done.exit_code == 1
    assert world.runs == ["echo hi"]


async def test_the_report_does_not_overwrite_an_export(world):
    file = export(world, called("lab.echo", HI, "hi"))
    before = file.read_text()

    done = await invoke(world, "tools", "rerun", "--junit", file, file)

    assert "not XML" in str(done.exception)
    assert file.read_text() == before


async def test_a_mistyped_pattern_is_named(world):
    done = await invoke(world, "tools", "rerun", "abc", "--ignore", "(")

    assert "'(' is no regular expression" in done.stderr


@pytest.mark.parametrize("command", [("tools", "rerun"), ("sessions", "import")])
@pytest.mark.parametrize("export_format", ["markdown", "text", "html"])
async def test_an_export_in_another_format_is_told_to_be_json(world, command, export_format):
    file = world.write("md.json", render_session(SessionInfo.new(world.folder), [], export_format))

    done = await invoke(world, *command, file)

    assert "add --format json" in str(done.exception)


async def test_a_file_of_cases_is_pointed_to_check(world):
    done = await invoke(world, "tools", "rerun", world.write("cases.toml", "[[case]]"))

    assert "`toolchat tools check`" in str(done.exception)


async def test_check_fails_the_job_if_any_tool_did_not_load(world):
    file = export(world, called("lab.echo", HI, "hi"))
    words = ["tools", "rerun", file, "--check", *LAB_ONLY]
    sound = await invoke(world, *words)
    world.plugin("shop.py", "import not_installed")

    broken = await invoke(world, *words)

    assert "Its calls do not run, since shop did not load" in broken.stderr
    assert (sound.exit_code, broken.exit_code, world.runs) == (0, 1, ["echo hi"])
