import json

import pytest

from tests.devtools.experiments.requests import CHAT, EXCHANGES, MESSAGES, RESPONSES
from tests.support.server import Server, answer, asking
from toolchat.config.server import ServerChoice
from toolchat.config.set_fields import SetField
from toolchat.core.errors import ConfigError, ToolchatError
from toolchat.devtools.experiments.changes import Changes
from toolchat.devtools.experiments.reading import list_cautions, list_spread


@pytest.fixture
def other_server():
    server = Server()
    server.fallback = answer("From elsewhere.")
    yield server
    server.close()


async def test_a_request_is_asked_again_as_it_was_and_no_tool_runs(world, chat, experiment_on):
    experiment = await experiment_on(await chat())
    world.server.fallback = asking(("lab.echo", {"text": "hi"}))

    await experiment.run()

    assert world.server.bodies[1:] == [world.server.bodies[0]] * 3
    assert [row.outcome.label for row in list_spread(experiment)] == ['lab.echo text="hi"']
    assert world.runs == []
    assert len(await world.workspace.sessions.list_sessions()) == 1


@pytest.mark.parametrize("api", EXCHANGES)
async def test_a_variant_changes_only_what_it_names(world, load, experiment_on, api):
    body, world.server.fallback = EXCHANGES[api]
    experiment = await experiment_on(await load(body))
    changes = Changes(prompt="New prompt.", message="Where is B2?")
    changes = changes.with_description("get__order", "New words.")
    await experiment.add(changes.with_field(SetField.parse("temperature=1")), model="other")

    await experiment.run()

    reworded = json.dumps(body).replace("Old ", "New ").replace("A1", "B2")
    changed = json.loads(reworded) | {"temperature": 1, "model": "other"}
    sent = list(map(json.loads, world.server.bodies))
    assert (sent.count(body), sent.count(changed)) == (3, 3)
    assert [row.outcome.label for row in list_spread(experiment)] == ['get__order id="A1"']


async def test_with_text_markers_a_description_changes_in_the_prompt(world, chat, experiment_on):
    experiment = await experiment_on(await chat(api="text"))
    variant = await experiment.add(Changes().with_description("lab.echo", "Say it back."))
    world.server.fallback = answer('<tool>lab.echo({"text": "hi", "times": 1})</tool>')

    await experiment.run()

    recorded = world.server.bodies[0]
    assert variant.body == json.loads(recorded.replace("Repeat a text.", "Say it back."))
    assert [row.outcome.label for row in list_spread(experiment)] == ['lab.echo text="hi"']


async def test_a_variant_that_changes_nothing_is_refused(load, experiment_on):
    experiment = await experiment_on(await load(CHAT))

    with pytest.raises(ToolchatError, match="the same as A"):
        await experiment.add(Changes(prompt="Old prompt."))


async def test_a_label_starts_where_a_long_text_was_changed(load, experiment_on):
    experiment = await experiment_on(await load(RESPONSES | {"instructions": "You sell teapots."}))

    variant = await experiment.add(Changes(prompt="You sell teapots. Look orders up."))

    assert variant.label == "prompt: …Look orders up."


async def test_a_variant_goes_to_its_own_profile(world, load, experiment_on, other_server):
    world.configure(f'[profiles.near]\nbase_url = "{other_server.url}"')
    experiment = await experiment_on(await load(CHAT))
    near = experiment.destinations.find(ServerChoice(profile="near"), experiment.source.dialect)
    variant = await experiment.add(Changes(), near, "small")
    world.server.fallback = answer("From here.")

    await experiment.run()

    assert variant.label == "small at near"
    assert list(map(json.loads, other_server.bodies)) == [CHAT | {"model": "small"}] * 3
    assert len(world.server.bodies) == 3


async def test_an_experiment_that_is_opened_again_goes_on_at_each_server(
    world, load, experiment_on, other_server
):
    world.configure(f'[profiles.near]\nbase_url = "{other_server.url}"')
    world.server.fallback = answer("From here.")
    conversation = await load(CHAT)
    kept = []
    first = await experiment_on(conversation, kept=kept)
    near = first.destinations.find(ServerChoice(profile="near"), first.source.dialect)
    await first.add(Changes(), near, "small")
    await first.run()
    await first.close()

    again = await experiment_on(conversation, kept=kept)
    await again.run()

    assert [list_spread(again)[0].counts[variant] for variant in again.variants] == [6, 6]
    assert (len(world.server.bodies), len(other_server.bodies)) == (6, 6)


async def test_after_a_change_of_server_an_experiment_starts_anew(
    load, experiment_on, other_server
):
    conversation = await load(CHAT)
    kept = []
    first = await experiment_on(conversation, kept=kept)

    await conversation.model.switch(ServerChoice(base_url=other_server.url))

    assert await experiment_on(conversation, kept=kept) is not first


async def test_a_profile_that_lacks_the_api_is_refused(load, experiment_on):
    experiment = await experiment_on(await load(MESSAGES))

    with pytest.raises(ConfigError, match="does not have"):
        experiment.destinations.find(ServerChoice(profile="openai"), experiment.source.dialect)


async def test_an_imported_session_chooses_no_server(world, chat, experiment_on, other_server):
    theirs = await chat(base_url=other_server.url, model="theirs")
    library = world.workspace.sessions
    path = await library.export_to_file(theirs.status.info, world.folder, "theirs.json")
    imported = await library.import_file(path, world.folder)
    experiment = await experiment_on(await world.conversation(tools=()), imported)
    world.server.fallback = answer("From here.")

    await experiment.run()

    assert len(other_server.bodies) == 1
    assert [json.loads(body)["model"] for body in world.server.bodies] == ["mock"] * 3
    assert experiment.variants[0].label == "mock"


async def test_a_session_names_no_local_model_to_load(world, load, experiment_on):
    theirs = await load(CHAT | {"model": "their/model.gguf"})
    mine = await world.conversation(profile="local", base_url=None, model=None, tools=())

    experiment = await experiment_on(
        mine, await world.workspace.sessions.refresh(theirs.status.info)
    )

    assert experiment.variants[0].model == mine.model.profile.model


async def test_hosted_tools_are_left_out_and_the_user_is_told(world, load, experiment_on):
    body = RESPONSES | {"tools": [*RESPONSES["tools"], {"type": "web_search"}]}
    experiment = await experiment_on(await load(body))

    world.server.fallback = EXCHANGES["responses"][1]

    await experiment.run()

    assert world.server.last == RESPONSES
    assert "provider would run them: web_search" in " ".join(list_cautions(experiment))


async def test_a_conversation_that_the_server_holds_is_not_asked_again(load, experiment_on):
    conversation = await load(RESPONSES | {"conversation": "conv_1"})

    with pytest.raises(ToolchatError, match="Every run would add to that"):
        await experiment_on(conversation)
