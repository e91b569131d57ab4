from dataclasses import replace

import pytest

from tests.support.server import answer, asking, blocks, items
from toolchat.devtools.experiments.changes import Changes
from toolchat.devtools.experiments.reading import list_cautions
from toolchat.engine.refused_tools import loosen_tool

REPLIES = {"chat": answer("Hi."), "responses": items(), "messages": blocks()}
LOUD = {"type": "object", "properties": {"loud": {"type": "boolean"}}, "required": ["loud"]}


def edit(world, **changes):
    specs = world.workspace.tools.specs
    return [replace(spec, **changes) if spec.name == "lab.echo" else spec for spec in specs]


@pytest.mark.parametrize("api", REPLIES)
@pytest.mark.parametrize(
    "features", ["", "strict = true\nnamespaces = true"], ids=["lax", "strict"]
)
async def test_only_a_tool_that_was_edited_is_pointed_out(
    world, chat, experiment_on, api, features
):
    world.configure(f'[profiles.near]\nbase_url = "{world.server.url}"\n{features}')
    experiment = await experiment_on(await chat(reply=REPLIES[api], api=api, profile="near"))

    await experiment.compare_tools(edit(world, description="Say it back."))

    assert list(experiment.edited_tools) == ["lab.echo"]
    assert list(experiment.edited_tools["lab.echo"]) == ["description"]
    assert "Edited since this request: lab.echo." in list_cautions(experiment)[0]
    variant = await experiment.add(Changes().with_definitions(experiment.edited_tools))
    assert str(variant.body) == str(experiment.source.body).replace(
        "Repeat a text.", "Say it back."
    )
    assert list_cautions(experiment) == []


async def test_a_variants_calls_are_checked_by_its_own_schemas(world, chat, experiment_on):
    experiment = await experiment_on(await chat())
    await experiment.compare_tools(edit(world, parameters=LOUD))
    await experiment.add(Changes().with_definitions(experiment.edited_tools))
    world.server.fallback = asking(("lab.echo", {"loud": True}))

    await experiment.run()

    assert [variant.outcomes[0].kind for variant in experiment.variants] == ["invalid", "calls"]


async def test_a_tool_that_was_sent_in_a_looser_form_was_not_edited(world, chat, experiment_on):
    experiment = await experiment_on(await chat())
    schema = {"type": "object", "properties": {"text": {"type": "string", "pattern": "^a"}}}
    loaded = edit(world, parameters=schema)
    [echo] = [spec for spec in loaded if spec.name == "lab.echo"]
    experiment.source.tools["lab.echo"].fields["parameters"] = loosen_tool(echo).parameters

    await experiment.compare_tools(loaded)

    assert loosen_tool(echo).parameters != schema
    assert experiment.edited_tools == {}
