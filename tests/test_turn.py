"""The loop: results, limits, repeats, failures, deferral and the context."""

import asyncio
import threading

import pytest

from tests.support.server import answer, asking, refusal, usage
from tests.support.world import until
from toolchat import events as ev
from toolchat.engine.offer import Controls

ECHO, SEND = ("lab.echo", {"text": "a"}), ("lab.send", {"to": "ada"})


async def test_reads_overlap_and_a_change_waits_for_them(world):
    calls = [("lab.wait", {"name": "one", "until": "two"}), ("lab.wait", {"name": "two", "until": "one"}), SEND, ECHO]
    assert await world.turn(world.chat("approve"), *calls) == ["one", "two", "success", "a"]
    assert world.runs[2:] == ["send ada", "echo a"]


async def test_an_invalid_call_stops_its_batch_but_a_denied_one_does_not(world):
    chat = world.chat("deny")
    first, second = await world.turn(chat, ECHO, ("lab.echo", {"txt": "a"}))
    assert world.runs == [] and "not run" in first and "txt: no such parameter" in second
    assert await world.turn(chat, SEND, ECHO) == ["[error] denied by the user", "a"]


async def test_defaults_do_not_disguise_a_repeat(world):
    await world.turn(world.chat(), ECHO, ("lab.echo", {"times": 1, "text": "a"}), ("lab.count", {}), ("lab.count", {}))
    assert world.runs == ["echo a"]
    assert sorted(event.state for event in world.of(ev.CallEnded)) == ["done", "done", "done", "skipped"]


async def test_an_irreversible_repeat_asks_whatever_the_rules(world):
    await world.turn(world.chat("deny", allow=("lab.*",)), SEND, ("lab.send", {"to": "grace"}), SEND)
    assert world.runs == ["send ada", "send grace"] and "repeats" in world.questions[0].verdict.reason


async def test_the_limit_is_told_once_and_the_turn_can_go_on(world):
    world.configure("[limits]\ncalls = 1")
    echoes = [asking(("lab.echo", {"text": text})) for text in "abcd"]
    world.server.play(*echoes, answer("ok"))
    chat = world.chat()
    assert (await chat.send("go")).outcome == "limit" and world.runs == ["echo a"]
    assert (await chat.send(None)).outcome == "done" and world.runs == ["echo a", "echo d"]


async def test_a_cut_result_can_be_paged_through(world):
    chat = world.chat()
    (shown,) = await world.turn(chat, ("lab.echo", {"text": "0123456789", "times": 1000}))
    assert len(shown) <= 4000 and "result_read(call=1)" in shown and "result_read" in world.server.offered()
    (page,) = await world.turn(chat, ("result_read", {"call": 1, "offset": 9995}))
    assert page.startswith("56789\n") and "the end" in page


async def test_cancel_answers_every_call_and_stops_the_tool(world):
    chat = world.chat("approve")
    world.server.play(asking(("lab.wait", {"name": "started"}), SEND), answer("ok"))
    turn = asyncio.create_task(chat.send("go"))
    await until(lambda: world.runs)
    turn.cancel()
    await asyncio.wait([turn])
    await chat.send("and now?")
    assert ["while it was running" in world.server.results[0], "not run" in world.server.results[1]] == [True, True]
    assert [message["role"] for message in world.server.last["messages"][-3:]] == ["tool", "assistant", "user"]
    assert world.runs == ["started"]


async def test_cancel_in_a_stream_keeps_its_text_and_runs_nothing(world):
    release, chat = threading.Event(), world.chat("approve")
    world.server.play([*answer("So far")[:-1], *asking(SEND)[:-1], release.wait], answer("ok"))
    turn = asyncio.create_task(chat.send("go"))
    await until(lambda: world.of(ev.ArgumentsDelta))
    turn.cancel()
    await asyncio.wait([turn])
    release.set()
    await chat.send("next")
    assert world.server.last["messages"][2] == {"role": "assistant", "content": "So far"} and world.runs == []


@pytest.mark.parametrize(
    ("reply", "remedy"),
    [
        (refusal(401, "bad key"), "auth set"),
        (refusal(404, "no such model"), "--model"),
        (answer("Half")[:-1], "try again"),
    ],
)
async def test_a_failure_names_its_remedy_and_a_retry_sends_the_same(world, reply, remedy):
    world.server.play(reply, answer("ok"))
    chat = world.chat()
    assert remedy in (await chat.send("go")).message
    assert (await chat.send(None)).outcome == "done" and world.server.bodies[0] == world.server.bodies[1]


async def test_a_rate_limit_is_waited_out_visibly(world):
    world.server.play(refusal(429, "slow", Retry_After="0.05"), answer("ok"))
    assert (await world.chat().send("go")).outcome == "done"
    assert "Rate limited" in world.of(ev.Notice)[0].text


@pytest.mark.parametrize(
    ("controls", "runs"),
    [
        (Controls("none"), []),
        (Controls("lab.send"), ["send ada"]),
        (Controls(allowed=("lab.e*",)), ["echo a"]),
        (Controls(parallel=False), ["echo a"]),
    ],
)
async def test_controls_hold_when_the_server_ignores_them(world, controls, runs):
    world.server.play(asking(ECHO, SEND), answer("ok"))
    await world.chat("approve").send("go", controls)
    assert world.runs == runs


async def test_a_turn_starts_with_under_twenty_tools_however_many_were_loaded(world):
    tools = "".join(f'@tool(effect="read")\ndef job{n}():\n    "Chore group{n // 5}."\n' for n in range(60))
    world.plugin("big.py", tools)
    chat = world.chat()
    await world.turn(chat, *(("tool_search", {"query": f"group{n}"}) for n in range(6)))
    assert "big__job7" not in world.server.offered(0) and "big__job7" in world.server.offered()
    assert await world.turn(chat, ("lab.invoice", {"number": 1})) == ["invoice 1"]
    assert len(world.server.offered(-2)) == 19


async def test_a_full_context_loses_old_results_then_old_turns_but_not_the_record(world):
    world.configure(f'[profiles.small]\nbase_url = "{world.server.url}"\ncontext_window = 3000')
    chat = world.chat(profile="small")
    for _ in range(3):
        await world.turn(chat, ("lab.echo", {"text": "x", "times": 3000}))
    assert len(world.server.results[0]) < 300 and len(world.server.results[-1]) == 3000
    world.server.play(answer("ok"))
    await chat.send("y" * 7000)
    assert world.server.results == [] and "oldest 3 turns" in world.of(ev.Notice)[-1].text
    stored = chat.bench.store.records(chat.session.info.id)
    assert [len(event.result) for _, event in stored if isinstance(event, ev.CallEnded)] == [3000] * 3


async def test_cost_comes_from_the_server_or_from_published_prices(world):
    world.server.play([*answer("a"), usage(1000, 10, 400, cost=0.5)], [*answer("b"), usage(1_000_000, 0)])
    chat = world.chat(profile="openai", model="gpt-4o-mini", api="chat")
    await chat.send("go")
    await chat.send("go")
    assert chat.session.ledger.turn_usage.cost == pytest.approx(0.15)
    assert chat.session.ledger.session_usage == ev.Usage(1_001_000, 10, 400, pytest.approx(0.65))


async def test_agents_md_joins_the_system_prompt_but_cannot_link_to_a_secret(world):
    guide = world.write("AGENTS.md", b"\xef\xbb\xbfUse tabs.\r\n")
    world.server.play(answer("ok"))
    chat = world.chat(system="Be brief.")
    await chat.send("go")
    assert world.server.last["messages"][0]["content"] == "Be brief.\n\nThe workspace's AGENTS.md says:\nUse tabs."
    guide.unlink()
    guide.symlink_to(world.write(".env", "A=1"))
    assert "secret" in (await chat.send("go")).message
