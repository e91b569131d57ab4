import pytest

from tests.sessions.scripts import ignore, of_type, play_turn, read_events, store_turn
from toolchat.core import events as ev
from toolchat.core.history import UserMessage
from toolchat.sessions.trace import CallStep, MessageStep


@pytest.fixture
async def source(library, log):
    play_turn(log, "first", "one", "two", reply="First answer.")
    play_turn(log, "second", "three", reply="Second answer.")
    await log.close()
    return await library.find(log.id)


@pytest.fixture
async def trace(library, source):
    return await library.read_trace(source.id)


async def history_of(library, info):
    log, _ = await library.open_log(info.id, ignore)
    return log.history


def results_in(history):
    return [ended.shown for ended in history.results.values()]


async def test_a_whole_fork_is_a_copy_that_names_its_source(library, source):
    fork = await library.fork(source)

    original = await read_events(library, source.id)
    notice = ev.Notice(f"Forked from session {source.id}.")
    assert await read_events(library, fork.id) == [*original, notice]
    assert fork.parent == source.id


async def test_the_fork_of_a_fork_says_so_once(library):
    source = await store_turn(library, "The title")

    fork = await library.fork(await library.fork(source))

    assert fork.title == "The title (fork)"


async def test_a_fork_at_a_request_ends_before_it(library, source, trace):
    history = await history_of(library, await library.fork_at(source, trace, trace.requests[0]))

    assert history.entries == [UserMessage("first")]


async def test_a_fork_at_a_call_keeps_the_results_of_its_batch(library, source, trace):
    first_call = of_type(trace.steps, CallStep)[0]

    history = await history_of(library, await library.fork_at(source, trace, first_call))

    assert results_in(history) == ["one", "two"]
    assert history.awaits_reply


async def test_a_fork_within_a_turn_is_not_marked_as_interrupted(library, source, trace):
    fork = await library.fork_at(source, trace, trace.requests[1])

    assert of_type(await read_events(library, fork.id), ev.TurnEnded) == [ev.TurnEnded("done")]


async def test_a_fork_at_the_last_step_keeps_everything(library, source):
    fork = await library.fork(source)
    trace = await library.read_trace(fork.id)

    second = await library.fork_at(fork, trace, trace.steps[-1])

    assert (await library.read_records(second.id))[:-1] == trace.records


async def test_a_fork_before_a_message_leaves_it_out(library, source, trace):
    second = of_type(trace.steps, MessageStep)[1]

    history = await history_of(library, await library.fork_before_message(source, trace, second))

    assert history.entries[-1].reply.text == "First answer."


@pytest.mark.parametrize(("written", "shown"), [("edited", "edited"), (" \n", "(empty)")])
async def test_a_fork_can_edit_one_result(library, source, trace, written, shown):
    first_call = of_type(trace.steps, CallStep)[0]

    fork = await library.fork_with_result(source, trace, first_call, written)

    history = await history_of(library, fork)
    assert results_in(history) == [shown, "two"]
    assert "edited in a fork" in history.results[1].debug


async def test_a_fork_with_an_edited_result_leaves_the_original_whole(library, source, trace):
    await library.fork_with_result(source, trace, of_type(trace.steps, CallStep)[0], "edited")

    assert await library.read_records(source.id) == trace.records


async def test_asking_again_keeps_the_calls_before_the_last_answer(library, source):
    history = await history_of(library, await library.fork_before_last_answer(source))

    assert results_in(history) == ["one", "two", "three"]
    assert history.awaits_reply
