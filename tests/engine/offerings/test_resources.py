"""Attaching an MCP server's resources with `@`."""

import json
from base64 import b64encode

import pytest

from tests.engine.offerings.support import fill_forms, send_line
from tests.support.offerings import PNG, OfferingServer, failure, listed, text_at
from toolchat.core.errors import ToolchatError


@pytest.fixture
def docs(world):
    return OfferingServer(world)


async def attach(world, docs, line, **options):
    workspace = await world.open(**docs.options, **options)
    return await workspace.offerings.attach_resources(line, await workspace.read_attachments(line))


def blob_at(uri, base64, media_type):
    return {"contents": [{"uri": uri, "blob": base64, "mimeType": media_type}]}


async def test_a_resource_reaches_the_model_before_the_message(world, docs):
    conversation = await world.conversation(**docs.options)

    sent = json.dumps(await send_line(world, conversation, "Read @docs:doc://guide."))

    assert sent.index("attached docs:doc://guide") < sent.index("Be kind.") < sent.index("Read @")


async def test_a_picture_is_sent_as_one(world, docs):
    docs.answer("resources/read", blob_at("doc://logo", PNG, "image/png"))
    conversation = await world.conversation(**docs.options)

    sent = await send_line(world, conversation, "@docs:doc://logo")

    assert f"data:image/png;base64,{PNG}" in json.dumps(sent)


async def test_a_blob_of_text_is_decoded(world, docs):
    docs.answer("resources/read", blob_at("doc://a", b64encode(b"a,b").decode(), "text/csv"))

    [note] = (await attach(world, docs, "@docs:doc://a")).attachments

    assert note.text.endswith("a,b")


async def test_a_key_in_a_resource_is_masked(world, docs):
    docs.answer("resources/read", text_at("doc://a", "use key-0123456789abcdef"))
    conversation = await world.conversation(**docs.options)
    world.workspace.settings.environment.masker.add("key-0123456789abcdef")

    sent = json.dumps(await send_line(world, conversation, "@docs:doc://a"))

    assert "use " in sent
    assert "0123456789abcdef" not in sent


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (failure("No such page"), "No such page"),
        ({"contents": []}, "the server gave nothing"),
        (text_at("doc://a", "é" * 50_001), "limit of 100 KB"),
        ({"contents": text_at("doc://a", "")["contents"] * 201}, "limit of 200 parts"),
        (blob_at("doc://a", "AAEC/w==", "application/zip"), "neither text, a picture nor a PDF"),
        ("exit", "exit|closed"),
    ],
    ids=["error", "empty", "long", "many", "binary", "dead"],
)
async def test_what_cannot_be_attached_is_an_error_that_names_the_cause(world, docs, reply, cause):
    docs.answer("resources/read", reply)

    with pytest.raises(ToolchatError, match=f"^@docs:doc://a is not attached: .*({cause})"):
        await attach(world, docs, "@docs:doc://a")


async def test_pictures_have_a_limit(world, docs, monkeypatch):
    monkeypatch.setattr("toolchat.engine.server_messages.MAX_PICTURE_BYTES", 10)
    docs.answer("resources/read", blob_at("doc://logo", PNG, "image/png"))

    with pytest.raises(ToolchatError, match="for pictures and documents"):
        await attach(world, docs, "@docs:doc://logo")


async def test_a_server_that_stays_silent_is_given_up_on(world, docs, monkeypatch):
    monkeypatch.setattr("toolchat.toolsets.mcp.offerings.MAX_READ_SECONDS", 0.05)
    docs.answer("resources/read", "silence")

    with pytest.raises(ToolchatError, match="did not answer in time"):
        await attach(world, docs, "@docs:doc://a")


async def test_words_that_only_look_like_resources_stay_text(world, docs):
    line = "ada@docs:doc://guide and @docs: and @docs:main and @other:doc://guide"

    message = await attach(world, docs, line)

    assert message.attachments == []
    assert message.unattached == ["other:doc://guide"]


async def test_a_uri_with_no_scheme_is_attached_if_the_server_lists_it(world, docs):
    docs.answer("resources/list", listed("readme"))
    docs.answer("resources/read", text_at("readme", "Hello"))

    [note] = (await attach(world, docs, "@docs:readme")).attachments

    assert note.text.endswith("Hello")


async def test_a_file_of_the_same_name_wins(world, docs):
    world.write("docs:doc:guide", "From the disk")
    docs.answer("resources/read", text_at("doc:guide", "From the server"))

    [note] = (await attach(world, docs, "@docs:doc:guide")).attachments

    assert note.text.endswith("From the disk")


async def test_the_variables_of_a_template_are_asked_for_and_encoded(world, docs):
    docs.answer("resources/read", text_at("doc://x", "Found"))
    workspace = await world.open(**docs.options)
    forms = fill_forms(world, city="New York")

    message = await workspace.offerings.attach_resources("@docs:doc://weather/{city}{?unit}")

    assert forms[0].schema["required"] == ["city"]
    assert message.attachments[0].attachment == "docs:doc://weather/New%20York"


async def test_a_server_without_resources_is_not_asked(world):
    docs = OfferingServer(world, has="tools")

    with pytest.raises(ToolchatError, match="docs has no resources"):
        await attach(world, docs, "@docs:doc://guide")


# Rules


async def test_a_server_that_is_switched_off_gives_no_resource(world, docs):
    workspace = await world.open(**docs.options)
    workspace.tools.set_enabled("docs", False)

    with pytest.raises(ToolchatError, match="docs is switched off"):
        await workspace.offerings.attach_resources("@docs:doc://guide")


@pytest.mark.parametrize("rule", ["docs", "docs.*", "docs(*guide)"])
async def test_a_rule_for_the_whole_server_denies_a_resource(world, docs, rule):
    with pytest.raises(ToolchatError, match=r"the rule docs.* denies it"):
        await attach(world, docs, "@docs:doc://guide", deny=(rule,))

    assert docs.asked("resources/read") == []


async def test_a_rule_for_one_tool_leaves_the_resources(world, docs):
    message = await attach(world, docs, "@docs:doc://guide", deny=("docs.poke",))

    assert len(message.attachments) == 1


@pytest.mark.parametrize(
    "uri",
    [
        "file://WORK/private/a.md",
        "FILE://localhostWORK/x/../%70rivate/a.md",
        "file://private/a.md",
        "file://WORK/link.md",
        "file:///srv/app/.env",
    ],
)
async def test_a_denied_or_secret_file_is_not_read_through_a_server(world, docs, uri):
    (world.folder / "link.md").symlink_to(world.write("private/a.md", "Wages"))
    line = f"@docs:{uri.replace('WORK', str(world.folder))}"

    with pytest.raises(ToolchatError, match=r"a rule denies .* to fs.read|is a secret file"):
        await attach(world, docs, line, deny=("fs.read(private/**)",))

    assert docs.asked("resources/read") == []


async def test_a_denied_file_inside_another_resource_is_refused(world, docs):
    docs.answer("resources/read", text_at((world.folder / "private/a.md").as_uri(), "Wages"))

    with pytest.raises(ToolchatError, match=r"a rule denies a\.md"):
        await attach(world, docs, "@docs:doc://folder", deny=("fs.read(private/**)",))


async def test_a_server_may_offer_a_file_outside_the_workspace(world, docs):
    docs.answer("resources/read", text_at("file:///srv/a.md", "Hello"))

    message = await attach(world, docs, "@docs:file:///srv/a.md")

    assert len(message.attachments) == 1
