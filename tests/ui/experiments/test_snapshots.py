"""How an experiment looks. After a deliberate change: pytest --snapshot-update."""

import pytest

from tests.support.pilot import Driver, make_app
from tests.support.server import answer, asking, refusal, usage
from tests.support.world import World
from toolchat.config.set_fields import SetField
from toolchat.devtools.experiments.changes import Changes
from toolchat.devtools.experiments.destinations import Destination
from toolchat.devtools.experiments.outcomes import Hit
from toolchat.devtools.experiments.variants import Variant

USED = usage(900, 20, cost=0.0004)
REPLIES = {
    "s": [*asking(("lab.send", {"to": "ada"})), USED],
    "e": [*asking(("lab.echo", {"text": "Hello, Ada"})), USED],
    "i": [*asking(("lab.send", {})), USED],
    "n": [*answer("Hello, Ada!"), USED],
    "f": refusal(400, "temperature is out of range"),
}
# Each word is one run of the five variants.
SCRIPT = "esses esnes sssei nsses esses essef esses sssen esnes esses"


@pytest.mark.parametrize("size", [(80, 24), (120, 30)], ids=["narrow", "wide"])
def test_five_variants(environment, server, snap_compare, monkeypatch, size):
    # snap_compare runs its own event loop, which the `world` fixture cannot share.
    world = World(environment, server)
    monkeypatch.setattr("toolchat.devtools.experiments.experiment.MAX_PARALLEL", 1)
    monkeypatch.setattr(Destination, "place", "localhost:8080")
    monkeypatch.setattr(Variant, "seconds", 1.2)

    async def run_experiment(pilot):
        ui = Driver(pilot, world)
        await ui.wait_until_ready()
        await ui.finish_turn(message="Say hello to Ada.")
        await ui.press("f2", "a")
        await ui.see("r sends")
        experiment = ui.app.screen.experiment
        experiment.hit = Hit("lab.send")
        await experiment.add(Changes().with_description("lab.send", "Send a person a greeting."))
        await experiment.add(Changes(prompt="Prefer tools to words."))
        await experiment.add(Changes(fields=(SetField.parse("temperature=0"),)))
        await experiment.add(Changes(), model="other")
        server.play(*(REPLIES[letter] for letter in SCRIPT.replace(" ", "")))
        await experiment.run()
        await ui.press("down", "right")
        await ui.see("B2")

    assert snap_compare(make_app(world), terminal_size=size, run_before=run_experiment)
