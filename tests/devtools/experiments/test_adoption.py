import json

import pytest

from tests.devtools.experiments.requests import CHAT, EXCHANGES
from tests.support.server import answer, asking, blocks, refusal, thinking_block, tool_use
from tests.support.world import approve, deny
from toolchat.config.set_fields import SetField
from toolchat.core.approval import Answer, MadeUpResult
from toolchat.core.errors import ToolchatError
from toolchat.devtools.experiments.adoption import adopt, list_missing_tools
from toolchat.devtools.experiments.changes import Changes, read_field

SEND = asking(("lab.send", {"to": "ada"}))
WARM = SetField.parse("temperature=1")


@pytest.fixture
def go_on(world, experiment_on):
    """Run a variant once, and make that the conversation. Return what the user is told."""

    async def run(conversation, reply, changes=None, model="", info=None):
        experiment = await experiment_on(conversation, info)
        experiment.batch_size = 1
        if changes is not None:
            experiment.variants.clear()
            await experiment.add(changes, model=model)
        variant = experiment.variants[0]
        world.server.play(reply)
        await experiment.run()

        is_messages = experiment.source.dialect.name == "messages"
        workspace = world.workspace
        adoption = await adopt(
            workspace.sessions,
            info or conversation.status.info,
            experiment.source,
            variant,
            variant.runs[0],
            workspace.settings.environment.masker,
        )
        if info is None:
            await conversation.open_session(adoption.info)
        else:
            await workspace.resume(conversation, adoption.info)
        sentences = await adoption.apply(conversation)
        world.server.play(
            blocks({"type": "text", "text": "Done."}) if is_messages else answer("Done.")
        )
        await conversation.go_on_from(adoption.exchange)
        return " ".join(sentences)

    return run


@pytest.mark.parametrize("approver", [deny, None])
async def test_an_adopted_irreversible_call_does_not_run_without_a_yes(
    world, chat, go_on, approver
):
    await go_on(await chat(approver), SEND)

    assert world.runs == []
    assert "denied" in world.server.results[0]


async def test_an_adopted_call_runs_after_a_yes_and_is_not_asked_for_again(world, chat, go_on):
    conversation = await chat(approve)

    await go_on(conversation, SEND)

    assert len(world.approval_requests) == 1
    assert world.runs == ["send ada"]
    assert len(world.server.bodies) == 3
    trace = await world.workspace.sessions.read_trace(conversation.status.info.id)
    assert [trace.body(each) for each in trace.requests] == world.server.bodies[1:]


@pytest.mark.parametrize("api", ["chat", "text"])
async def test_the_chat_goes_on_with_the_variants_settings(world, chat, go_on, experiment_on, api):
    world.write("AGENTS.md", "Be kind.")
    conversation = await chat(approve, api=api, system="Old prompt.")
    prompt = (await experiment_on(conversation)).source.parsed.system.replace("Old ", "New ")
    changes = Changes(prompt=prompt, message="Greet Bob.", fields=(WARM,))
    reply = SEND if api == "chat" else answer('<tool>lab.send({"to": "ada"})</tool>')

    await go_on(conversation, reply, changes, "other")

    last = world.server.last
    assert world.runs == ["send ada"]
    assert (last["model"], last["temperature"]) == ("other", 1)
    assert [message["content"] for message in last["messages"][:2]] == [prompt, "Greet Bob."]


async def test_a_run_in_the_middle_of_a_turn_follows_the_calls_before_it(world, go_on):
    conversation = await world.conversation(approve)
    world.server.play(asking(("lab.echo", {"text": "hi"})), answer("Hello."))
    await conversation.send("Greet Ada.")

    await go_on(conversation, SEND)

    trace = await world.workspace.sessions.read_trace(conversation.status.info.id)
    first, _, *later = world.server.bodies
    assert [trace.body(each) for each in trace.requests] == [first, *later]
    assert [trace.find_call(number).tool for number in (1, 2)] == ["lab.echo", "lab.send"]
    assert len(world.server.results) == 2


async def test_a_runs_signed_thinking_goes_back_to_its_model(world, chat, go_on):
    conversation = await chat(approve, blocks({"type": "text", "text": "Hi."}), api="messages")
    thinking = thinking_block("Hm.", "signed")

    await go_on(conversation, blocks(thinking, tool_use("lab.send", {"to": "ada"})), Changes(), "b")

    assert world.server.last["messages"][1]["content"][0] == thinking


async def test_a_variants_tool_choice_holds_for_its_own_request_only(world, chat, go_on):
    forced = Changes().with_field(read_field("tool_choice=required"))

    await go_on(await chat(approve), SEND, forced)

    choices = [json.loads(body).get("tool_choice") for body in world.server.bodies]
    assert choices == [None, "required", None]


async def test_the_user_is_told_what_could_not_be_applied(world, chat, go_on):
    world.write("AGENTS.md", "Be kind.")
    changes = Changes(prompt="Be curt.").with_description("lab.send", "Post it.")

    told = await go_on(await chat(approve), SEND, changes)

    assert "prompt is not applied" in told
    assert "old description of lab.send, until it changes in " in told
    assert "lab.py" in told


@pytest.mark.parametrize("api", EXCHANGES)
async def test_a_request_of_ones_own_goes_on_from_the_variants_body(world, load, go_on, api):
    async def give_result(_request):
        return Answer(MadeUpResult("In the depot."))

    body, reply = EXCHANGES[api]
    conversation = await load(body, give_result, model="mock")
    await conversation.describe_tool("get__order", "Earlier words.")
    changes = Changes(message="Where is B2?", fields=(WARM,))

    await go_on(conversation, reply, changes.with_description("get__order", "New words."), "other")

    tried, following = map(json.loads, world.server.bodies)
    field = "input" if api == "responses" else "messages"
    assert following | {field: following[field][: len(tried[field])]} == tried
    assert "New words." in str(tried)
    assert "In the depot." in str(following[field][-1])


async def test_a_run_of_an_imported_session_brings_none_of_its_tools_or_rules(world, chat, go_on):
    theirs = await chat(allow=("lab.send",))
    library = world.workspace.sessions
    path = await library.export_to_file(theirs.status.info, world.folder, "theirs.json")
    # An export has no tools or allow rules, unless its author has put them in.
    path.write_text(json.dumps(json.loads(path.read_text()) | {"setup": theirs.setup.to_dict()}))
    imported = await library.import_file(path, world.folder)

    await go_on(await world.conversation(tools=()), SEND, info=imported)

    assert world.runs == []
    assert "there is no tool" in world.server.results[0]


async def test_a_tool_that_an_import_would_lack_is_named(world, chat, experiment_on):
    theirs = await chat()
    library = world.workspace.sessions
    path = await library.export_to_file(theirs.status.info, world.folder, "theirs.json")
    experiment = await experiment_on(theirs, await library.import_file(path, world.folder))
    world.server.fallback = SEND
    await experiment.run()
    [run, *_] = experiment.variants[0].runs

    assert list_missing_tools(experiment.source, run, []) == ["lab.send"]
    assert list_missing_tools(experiment.source, run, world.workspace.tools.specs) == []


async def test_a_failed_run_cannot_become_the_conversation(load, go_on):
    with pytest.raises(ToolchatError, match="no whole reply"):
        await go_on(await load(CHAT), refusal(400, "no"))
