"""`why` on whole sessions: real servers', the last release's, forked and very long ones."""

import json
import shutil
from dataclasses import replace

import pytest

from tests.devtools.why.examining import examine_own, refused, tap, verdicts
from tests.real_servers.record import APIS, RECORDED
from tests.releases.shop import RELEASE
from tests.support.server import answer, asking, delta, fragment, sse, usage
from tests.support.sound_sessions import examine_store, is_sound, read_traces
from tests.tap.fake_flows import called, chat, result
from toolchat.core import events as ev
from toolchat.devtools.why.report import write_text
from toolchat.devtools.why.sessions import choose_request, examine_session
from toolchat.dialects import DIALECTS
from toolchat.engine.exchange import Exchange
from toolchat.sdk import exact_json
from toolchat.sessions import bodies, parsed_bodies
from toolchat.sessions.repair import LOST_REPLY, LOST_REQUEST
from toolchat.sessions.trace import Trace
from toolchat.util.masking import Masker

ORDER = ("get_order", {"id": "A1"})


async def tap_recording(world, path):
    api, step = path.stem.split("-")
    body = APIS[api][1](has_results=step == "answer")
    body |= {"model": "m", "stream": path.suffix == ".sse"}
    return await tap(world, (body, path.read_bytes()), api=api)


def as_the_chats_own(record):
    if isinstance(record.event, ev.RequestSent):
        return ev.Record(record.at, replace(record.event, sender="toolchat"))
    return record


@pytest.mark.parametrize("source", ["llamacpp", "ollama"])
async def test_real_servers_replies_raise_only_what_fails_an_sdk(world, source):
    paths = sorted((RECORDED / source).iterdir())
    tapped = {}
    own = []
    for path in paths:
        trace = await tap_recording(world, path)
        tapped[path.name] = verdicts(examine_session(trace, Masker({})))
        own_trace = Trace(list(map(as_the_chats_own, trace.records)))
        own += examine_session(own_trace, Masker({})).findings

    # Neither server gives the two calls of this stream an `output_index` each.
    assert tapped.pop("responses-calls.sse") == [("server", "merged-calls")]
    assert list(tapped.values()) == [[]] * 11
    assert own == []


def test_the_last_releases_sound_sessions_raise_nothing(tmp_path):
    store = shutil.copy(RELEASE / "sessions.sqlite3", tmp_path / "store")

    sound_count, false_alarms = examine_store(store)

    assert (sound_count, false_alarms) == (4, [])


def test_the_faults_in_the_last_releases_sessions_are_found(tmp_path):
    traces = read_traces(shutil.copy(RELEASE / "sessions.sqlite3", tmp_path / "store"))

    found = [verdicts(examine_session(each, Masker({}))) for each in traces if not is_sound(each)]

    assert found == [
        [("tool", "tool-failed"), ("model", "bad-arguments")],
        [("app", "overflow")],
        [],  # This one was killed in a call.
    ]


async def test_a_fork_before_a_programs_request_is_examined_as_that_request(world):
    trace = await tap(world, (chat("go", result("?"), "well?"), refused(400, "No")))
    library = world.workspace.sessions
    [info] = await library.list_sessions()
    fork = await library.fork_at(info, trace, trace.requests[0])

    [finding] = examine_session(await library.read_trace(fork.id), Masker({})).findings

    assert finding.diagnosis.culprit == "app"
    assert finding.where.startswith("/messages/1")


async def test_the_last_failed_request_is_the_one_to_shrink(world):
    busy = (chat("go"), refused(503, "Busy"))
    trace = await tap(world, busy, busy, (chat("go"), answer("ok")))

    assert choose_request(trace).number == 2


async def test_a_step_has_only_its_own_findings(world):
    trace = await tap(
        world,
        (chat("go"), refused(503, "Busy")),
        (chat("go"), asking(ORDER, ("teleport", {}))),
    )
    examination = examine_session(trace, Masker({}))
    outage, invented = examination.findings

    assert examination.about(trace.requests[0]) == [outage]
    assert examination.about(trace.find_call(2)) == [invented]
    assert examination.about(trace.find_call(1)) == []


def test_an_error_that_a_case_has_made_up_is_no_fault_and_its_miss_is_told():
    call = ev.Call(number=1, id="c0", name="zip", arguments="{}")
    events = [
        ev.ReplyEnded(calls=[call], is_quoted=True),
        ev.CallEnded(1, "failed", "bad", answered_by="program"),
        ev.TurnEnded("done", "This run is a miss.", is_check=True),
    ]
    records = [ev.Record(0, event) for event in events]

    examination = examine_session(Trace(records), Masker({}))

    assert examination.findings == []
    assert examination.summary.endswith("1 call. This run is a miss.")
    assert write_text(examination, 80).startswith("This run is a miss.\n\nExamined ")
    assert verdicts(examine_session(Trace(records[:-1]), Masker({}))) == [("tool", "tool-failed")]


async def test_a_cut_far_below_the_limit_is_the_servers_and_was_no_refusal(world):
    cut = [fragment(0, '{"id": "A', ORDER[0], id="c0"), delta("length"), usage(50, 9)]
    body = chat("go", max_tokens=8192)
    later = chat("go", called(ORDER), result("?"))
    trace = await tap(world, (body, cut), (later, answer("ok")))

    examination = examine_session(trace, Masker({}))

    assert verdicts(examination) == [("server", "token-limit")]
    assert not examination.findings[0].is_past


def test_a_request_that_is_lost_is_counted():
    examination = examine_session(Trace([ev.Record(0, LOST_REQUEST)]), Masker({}))

    assert examination.summary.endswith("1 of the requests could not be read.")


def test_a_reply_that_the_store_has_lost_is_not_blamed_on_the_server():
    trace = Trace([ev.Record(0, LOST_REQUEST), ev.Record(0, LOST_REPLY)])

    assert examine_session(trace, Masker({})).findings == []


@pytest.mark.internal_error
async def test_a_bug_of_toolchat_is_not_blamed_on_the_server(world, monkeypatch):
    conversation = await world.conversation(tools=())
    world.server.play(answer("ok"))
    monkeypatch.setattr(Exchange, "_decode", lambda *_: 1 / 0)
    await conversation.send("go")

    assert verdicts(await examine_own(world, conversation)) == [("app", "internal-error")]


def make_long_session(count, count_tokens=lambda number: number * 60, told="shipped"):
    events = []
    history = ["go"]
    pieces = []
    for number in range(1, count + 1):
        call = ("get_order", {"id": number})
        previous, pieces = pieces, bodies.split_body(chat(*history))
        diff = bodies.make_diff(previous, pieces)
        stream = sse([*asking(call), usage(count_tokens(number), 9)]) + "data: [DONE]\n\n"
        decoder = DIALECTS["chat"].new_decoder(number)
        decoder.read_literally()
        decoder.feed(stream)
        events += [
            ev.RequestSent(
                url="", api="chat", model="m", first_call=number, body=diff, sender="program"
            ),
            ev.StreamReceived([(0, stream)]),
            decoder.reply(),
            ev.CallEnded(number, "done", "shipped", answered_by="program"),
        ]
        history += [called(call), result(told)]
    return Trace([ev.Record(0, event) for event in events])


def test_twice_the_requests_take_twice_the_reading(monkeypatch):
    def count_chars(trace):
        sizes = []

        def read_json(text):
            sizes.append(len(text))
            return exact_json.read_json(text)

        def read_request(body):
            sizes.append(len(json.dumps(body)))
            return type(DIALECTS["chat"]).read_request(DIALECTS["chat"], body)

        monkeypatch.setattr(parsed_bodies, "read_json", read_json)
        monkeypatch.setattr(DIALECTS["chat"], "read_request", read_request)
        assert examine_session(trace, Masker({})).findings == []
        return sum(sizes)

    assert count_chars(make_long_session(80)) < 2.1 * count_chars(make_long_session(40))


def test_a_cut_prompt_is_found_late_in_a_session_whose_count_is_flat():
    trace = make_long_session(70, count_tokens=lambda number: 4096, told="word " * 80)

    [finding] = examine_session(trace, Masker({})).findings

    assert finding.diagnosis.rule == "cut-prompt"
    assert finding.requests[-1] == 70
    assert len(finding.requests) < 70 - finding.requests[0]


async def test_of_many_like_refusals_only_the_first_and_last_are_checked(world, monkeypatch):
    retries = [(chat("go"), refused(400, f"No (request r{number})")) for number in range(9)]
    trace = await tap(world, *retries)
    checked = []
    monkeypatch.setattr(DIALECTS["chat"], "check_request", lambda *each: checked.append(each) or [])

    [finding] = examine_session(trace, Masker({})).findings

    assert (len(checked), len(finding.requests)) == (2, 9)


async def test_refusals_between_accepted_requests_are_checked_only_so_often(world, monkeypatch):
    pair = [(chat("go"), refused(400, "No")), (chat("go"), answer("ok"))]
    once = (await tap(world, *pair)).records
    checked = []
    monkeypatch.setattr(DIALECTS["chat"], "check_request", lambda *each: checked.append(each) or [])

    [finding] = examine_session(Trace(once * 50), Masker({})).findings

    assert (len(checked), len(finding.requests)) == (31, 50)
