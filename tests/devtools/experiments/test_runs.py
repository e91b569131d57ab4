import asyncio
import threading

import pytest

from tests.devtools.experiments.requests import CHAT
from tests.support.server import Http, Server, answer, asking, delta, refusal, usage
from tests.support.waiting import until
from toolchat.devtools.experiments import reading
from toolchat.devtools.experiments.changes import Changes
from toolchat.devtools.experiments.experiment import MAX_PARALLEL
from toolchat.devtools.experiments.outcomes import Hit

RIGHT = asking(("get__order", {"id": "A1"}))
REJECTED = {"code": "tool_use_failed", "message": "bad call", "failed_generation": "get__order("}


@pytest.fixture
async def experiment(load, experiment_on):
    return await experiment_on(await load(CHAT))


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        (asking(("get__order", {"limit": 5, "id": "A1"})), 'get__order id="A1"'),
        (asking(("get__order", {"limit": "2", "id": "A1"})), 'get__order id="A1" limit=2'),
        (asking(("get__order", {"id": "B"}), ("get__order", {"id": "A"})), 'get__order id="A" + '),
        (asking(("get__order", {})), "invalid: get__order: "),
        (asking(("get__order", "{")), "invalid: get__order: "),
        (asking(("find", {})), "invalid: find: there is no tool 'find'."),
        (
            answer('<tool_call>{"name": "get__order", "arguments": {"id": "A1"}}</tool_call>'),
            "invalid: a call left as text",
        ),
        (Http(400, {"error": REJECTED}), "invalid: a call that the server rejected"),
        (answer("It has shipped."), "no call"),
        ([delta(refusal="I will not."), delta("stop")], "refused by the model"),
        ([delta(content="Let me"), delta("length")], "cut off before any call"),
        (refusal(400, "no such field"), "failed: The server answered 400: no such field."),
    ],
)
async def test_a_run_is_grouped_by_what_came(world, experiment, reply, label):
    experiment.batch_size = 1
    world.server.play(reply)

    await experiment.run()

    assert experiment.variants[0].outcomes[0].label.startswith(label)


async def test_another_hit_is_counted_with_no_new_request(world, experiment):
    world.server.play(RIGHT, asking(("get__order", {"id": "B2"})), answer("No idea."))
    await experiment.run()
    hits = [Hit("get__order"), Hit("get__order", {"id": "A1", "limit": 5}), Hit(), Hit("find")]

    scores = [str(experiment.variants[0].score(hit)) for hit in hits]

    assert experiment.hit is None
    assert scores == ["2/3", "1/3", "1/3", "0/3"]


async def test_a_typed_hit_needs_no_quotes_around_a_text_of_digits(world, experiment):
    world.server.fallback = asking(("get__order", {"id": "123"}))

    await experiment.run()

    assert str(experiment.variants[0].score(Hit.parse("get__order id=123"))) == "3/3"


async def test_a_failed_request_is_no_miss_and_is_not_hidden_by_a_retry(world, experiment):
    world.server.play(RIGHT, refusal(500, "a hiccup"), RIGHT)

    await experiment.run()

    assert str(experiment.variants[0].score(Hit("get__order"))) == "2/2"
    assert "Not counted: 1 failed request." in reading.list_cautions(experiment)


async def test_a_server_that_is_gone_is_not_asked_for_every_run(load, experiment_on):
    gone = Server()
    gone.close()
    experiment = await experiment_on(await load(CHAT, base_url=gone.url))
    experiment.batch_size = 50

    await experiment.run()

    assert len(experiment.variants[0].runs) <= MAX_PARALLEL
    assert experiment.stop_reason.startswith("Stopped A.")


async def test_a_rate_limit_that_passes_stops_nothing(world, experiment):
    world.server.play(refusal(429, "Too many requests"))
    world.server.fallback = RIGHT

    await experiment.run()

    assert str(experiment.variants[0].score(Hit("get__order"))) == "3/3"


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (refusal(402, "Insufficient credit"), "a problem with the account"),
        (Http(404, "404 page not found"), "does not speak the request's API, chat"),
    ],
)
async def test_what_no_other_request_would_get_past_stops_the_rest(
    world, experiment, reply, reason
):
    experiment.batch_size = 50
    world.server.fallback = reply

    await experiment.run()

    assert len(world.server.bodies) <= MAX_PARALLEL
    assert reason in experiment.stop_reason


async def test_a_stop_keeps_what_came_and_only_a_few_were_on_their_way(world, experiment):
    release = threading.Event()
    experiment.batch_size = 50
    variant = experiment.variants[0]
    world.server.play(RIGHT, RIGHT)
    world.server.fallback = [delta(content="Half"), release.wait]
    batch = asyncio.create_task(experiment.run())
    await until(lambda: sum(run.tail == "Half" for run in variant.runs) >= MAX_PARALLEL)

    await experiment.close()
    release.set()

    assert batch.cancelled()
    assert len(world.server.bodies) == 2 + MAX_PARALLEL
    assert [run.outcome.kind for run in variant.runs] == ["calls", "calls"]


async def test_a_new_variant_catches_up_before_all_get_more(world, experiment):
    world.server.fallback = RIGHT
    await experiment.run()
    await experiment.add(Changes(prompt="Other."))

    await experiment.run()
    assert [len(variant.runs) for variant in experiment.variants] == [3, 3]
    await experiment.run()
    assert [len(variant.runs) for variant in experiment.variants] == [6, 6]


async def test_variants_are_told_apart_only_once_their_intervals_part(world, experiment):
    await experiment.add(Changes(prompt="Use the tool."))
    experiment.hit = Hit("get__order")
    world.server.fallback = lambda body: RIGHT if "Use the" in str(body) else answer("No idea.")

    await experiment.run()
    assert reading.write_verdict(experiment) == "B cannot be told apart from A yet."
    await experiment.run()
    assert reading.write_verdict(experiment) == "B is ahead of A."
    assert "B: theirs · 6/6 hits (95%: 61–100%)" in reading.write_report(experiment)


@pytest.mark.parametrize(
    ("fields", "cautions"),
    [
        ({"temperature": 0.0}, ["With temperature 0, repeats of A prove little."]),
        ({"seed": 0}, ["With a fixed seed, repeats of A prove little."]),
        ({"temperature": 1, "seed": -1}, []),
    ],
)
async def test_fixed_sampling_is_pointed_out(load, experiment_on, fields, cautions):
    experiment = await experiment_on(await load(CHAT | fields))

    assert reading.list_cautions(experiment) == cautions


async def test_the_likely_cost_follows_what_the_runs_have_cost(world, experiment):
    assert reading.describe_plan(experiment).endswith("tokens, price unknown")
    world.server.fallback = [*RIGHT, usage(100, 10, cost=0.01)]

    await experiment.run()

    place = world.server.address.removeprefix("http://")
    assert reading.describe_plan(experiment) == f"3 requests to {place} · about $0.0300"


@pytest.mark.parametrize(
    ("text", "hit"),
    [
        ("get id=A1 limit=2", Hit("get", {"id": "A1", "limit": 2})),
        ('get id="a b=c" tags=[1, 2]', Hit("get", {"id": "a b=c", "tags": [1, 2]})),
        ("get id=1st", Hit("get", {"id": "1st"})),
        ("get the order", None),
    ],
)
def test_a_hit_can_be_typed(text, hit):
    assert Hit.parse(text) == hit
    assert hit is None or Hit.parse(str(hit)) == hit
