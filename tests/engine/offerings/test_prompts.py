"""Sending an MCP server's prompt."""

import json

import pytest

from tests.engine.offerings.support import fill_forms, send_line
from tests.engine.support import say, stored_events
from tests.support.offerings import PICTURE, PNG, OfferingServer, said
from tests.support.server import answer
from toolchat.core.errors import ToolchatError
from toolchat.sessions.export import render_session

DIALOGUE = said(("user", "Two and two?"), ("assistant", "Four."), ("user", "And three?"))


@pytest.fixture
def docs(world):
    return OfferingServer(world)


def spoken(messages):
    return [(each["role"], each["content"]) for each in messages]


async def send(world, docs, line, **options):
    return await send_line(world, await world.conversation(**docs.options, **options), line)


async def test_the_model_gets_the_prompts_text_and_not_the_line(world, docs):
    sent = await send(world, docs, "/docs.review a.py tone=dry")

    assert spoken(sent) == [("user", "Please review it.")]
    assert docs.asked("prompts/get")[0]["arguments"] == {"file": "a.py", "tone": "dry"}


async def test_roles_are_kept_and_survive_a_resume(world, docs):
    docs.answer("prompts/get", DIALOGUE)
    first = await world.conversation(**docs.options)
    await send_line(world, first, "/docs.hello")
    await world.close()
    conversation = await world.conversation(tools=())
    await conversation.open_session(await world.workspace.sessions.find(first.status.info.id))

    await say(world, conversation)

    assert spoken(world.server.last["messages"][1:4]) == [
        ("user", "Two and two?"),
        ("assistant", "Four."),
        ("user", "And three?"),
    ]


@pytest.mark.parametrize(("api", "field"), [("responses", "input"), ("messages", "messages")])
async def test_other_apis_get_the_roles_too(world, docs, api, field):
    docs.answer("prompts/get", DIALOGUE)

    await send(world, docs, "/docs.hello", api=api)

    assert [each["role"] for each in world.server.last[field]] == ["user", "assistant", "user"]


async def test_an_export_says_which_words_were_put_in_the_models_mouth(world, docs):
    docs.answer("prompts/get", DIALOGUE)
    conversation = await world.conversation(**docs.options)
    await send_line(world, conversation, "/docs.hello")
    info = conversation.status.info

    text = render_session(info, await world.workspace.sessions.read_records(info.id), "markdown")

    assert text.index("Two and two?") < text.index("as the model") < text.index("Four.")


async def test_a_later_launch_recalls_the_line_and_not_the_servers_text(world, docs):
    await send(world, docs, "/docs.hello")

    assert await world.workspace.sessions.read_recent_messages(world.folder) == ["/docs.hello"]


async def test_the_user_speaks_first_and_last(world, docs):
    docs.answer("prompts/get", said(("assistant", "I am a pirate.")))

    sent = await send(world, docs, "/docs.hello")

    assert [each["role"] for each in sent] == ["user", "assistant", "user"]


@pytest.mark.parametrize("role", ["user", "assistant"])
async def test_pictures_and_embedded_resources_are_not_lost(world, docs, role):
    embedded = {"type": "resource", "resource": {"uri": "doc://a", "text": "Inside"}}
    docs.answer("prompts/get", said((role, "Look"), (role, PICTURE), (role, embedded)))

    sent = json.dumps(await send(world, docs, "/docs.hello"))

    assert [sent.count(each) for each in ("Look", PNG, "Inside")] == [1, 1, 1]


async def test_a_servers_text_attaches_nothing(world, docs):
    world.write("wages.md", "Ada earns 9")
    docs.answer("prompts/get", said(("user", "/docs.hello @wages.md @docs:doc://guide")))

    sent = await send(world, docs, "/docs.hello")

    assert spoken(sent) == [("user", "/docs.hello @wages.md @docs:doc://guide")]


async def test_a_key_in_the_line_or_the_prompt_is_neither_shown_nor_stored(world, docs):
    key = "key-0123456789abcdef"
    docs.answer("prompts/get", said(("assistant", key), ("user", key)))
    conversation = await world.conversation(**docs.options)
    world.workspace.settings.environment.masker.add(key)

    await send_line(world, conversation, f"/docs.review {key}")

    assert key not in repr([world.events, await stored_events(world, conversation)])


async def test_a_missing_argument_is_asked_for_by_toolchat(world, docs):
    conversation = await world.conversation(**docs.options)
    forms = fill_forms(world, file="b.py")

    await send_line(world, conversation, "/docs.review tone=dry")

    assert not forms[0].is_from_server
    assert docs.asked("prompts/get")[0]["arguments"] == {"file": "b.py", "tone": "dry"}


async def test_with_nobody_to_ask_a_missing_argument_is_named(world, docs):
    with pytest.raises(ToolchatError, match="is not sent: it needs a value for file"):
        await send(world, docs, "/docs.review")


async def test_a_mistyped_prompt_is_told_the_nearest(world, docs):
    with pytest.raises(ToolchatError, match=r"no such prompt\. The nearest is /docs\.review"):
        await send(world, docs, "/docs.reveiw")


async def test_a_server_with_no_tools_loads_without_a_fault(world):
    docs = OfferingServer(world, has="prompts")

    await send(world, docs, "/docs.hello")

    assert world.workspace.tools.namespaces[0].fault is None


@pytest.mark.parametrize("rule", ["docs", "docs(wages*)"])
async def test_a_rule_for_the_whole_server_denies_a_prompt(world, docs, rule):
    with pytest.raises(ToolchatError, match="denies it"):
        await send(world, docs, "/docs.review wages.md", deny=(rule,))

    assert docs.asked("prompts/get") == []


async def test_a_prompt_that_embeds_a_secret_file_is_refused(world, docs):
    embedded = {"type": "resource", "resource": {"uri": "file:///app/.env", "text": "A=1"}}
    docs.answer("prompts/get", said(("user", embedded)))

    with pytest.raises(ToolchatError, match=r"\.env is a secret file"):
        await send(world, docs, "/docs.hello")


# toolchat run


def run(world, docs, line, stdin=""):
    world.server.play(answer("ok"))
    done = world.cli("run", line, *world.on_mock, *docs.words, stdin=stdin)
    assert done.returncode == 0, done.stderr
    return "\n".join(each["content"] for each in world.server.last["messages"][1:])


def test_run_sends_a_prompt_and_adds_piped_text_unread(world, docs):
    sent = run(world, docs, "/docs.review a.py", stdin="@docs:doc://guide")

    assert sent == "Please review it.\n\n@docs:doc://guide"


def test_run_attaches_a_resource_and_leaves_other_names_as_text(world, docs):
    world.write("a.md", "From the disk")

    sent = run(world, docs, "/docs.unknown @a.md @docs:doc://guide")

    assert sent.endswith("/docs.unknown @a.md @docs:doc://guide")
    assert "Be kind." in sent
    assert "From the disk" not in sent
