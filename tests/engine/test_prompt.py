"""The workspace's files that go into a prompt."""

import pytest

from tests.engine.support import NO_TOOLS, notices, say, user_messages
from tests.support.server import answer
from toolchat.core.errors import ToolchatError
from toolchat.engine.prompt import DEFAULT_SYSTEM_PROMPT, MAX_ATTACHED_BYTES


@pytest.fixture
async def workspace(world):
    return await world.open(**NO_TOOLS)


async def test_agents_md_joins_the_system_prompt(world):
    world.write("AGENTS.md", b"\xef\xbb\xbfUse tabs.\r\n")

    await say(world, await world.conversation(system="Be brief.", **NO_TOOLS))

    system = world.server.last["messages"][0]["content"]
    assert system == "Be brief.\n\nThe workspace's AGENTS.md says:\nUse tabs."


async def test_an_empty_option_keeps_the_default_prompt(world):
    await say(world, await world.conversation(system="", **NO_TOOLS))

    assert world.server.last["messages"][0]["content"] == DEFAULT_SYSTEM_PROMPT


async def test_a_blank_option_sends_no_prompt(world):
    await say(world, await world.conversation(system=" ", **NO_TOOLS))

    assert [message["role"] for message in world.server.last["messages"]] == ["user"]


async def test_agents_md_cannot_link_to_a_secret(world):
    (world.folder / "AGENTS.md").symlink_to(world.write(".env", "A=1"))

    await say(world, await world.conversation(**NO_TOOLS))

    assert "secret" in notices(world)[0]
    assert "A=1" not in world.server.last["messages"][0]["content"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param(b"caf\xe9", "not UTF-8", id="Latin-1"),
        pytest.param("x" * (MAX_ATTACHED_BYTES + 1), "100 KB", id="too large"),
    ],
)
async def test_an_unusable_agents_md_costs_one_warning_and_no_turn(world, content, cause):
    world.write("AGENTS.md", content)
    conversation = await world.conversation(**NO_TOOLS)

    endings = [await say(world, conversation), await say(world, conversation)]

    assert [ended.outcome for ended in endings] == ["done", "done"]
    [warning] = notices(world)
    assert warning.startswith("Going on without AGENTS.md.")
    assert cause in warning


async def test_an_agents_md_that_leads_nowhere_is_told_of(world):
    (world.folder / "AGENTS.md").symlink_to("gone.md")

    await say(world, await world.conversation(**NO_TOOLS))

    assert "a link that leads to none" in notices(world)[0]


async def test_a_denied_agents_md_is_not_sent(world):
    world.write("AGENTS.md", "Use tabs.")

    await say(world, await world.conversation(deny=("fs.read(*.md)",), **NO_TOOLS))

    assert "Use tabs." not in world.server.last["messages"][0]["content"]


@pytest.mark.parametrize("name", ["private/a.txt", "to-private", "private/to-public"])
async def test_a_denied_file_is_not_attached(world, name):
    (world.folder / "to-private").symlink_to(world.write("private/a.txt", "text"))
    (world.folder / "private/to-public").symlink_to(world.write("public.txt", "text"))
    workspace = await world.open(deny=("fs.read(private/**)",), **NO_TOOLS)

    with pytest.raises(ToolchatError, match="A rule denies"):
        await workspace.read_attachments(f"@{name}")


async def test_a_link_with_a_secret_name_is_not_attached(world, workspace):
    (world.folder / ".env").symlink_to(world.write("values.txt", "A=1"))

    with pytest.raises(ToolchatError, match="secret file"):
        await workspace.read_attachments("@.env")


async def test_an_attachment_reaches_the_model_before_its_message(world):
    world.write("a.txt", "alpha")
    conversation = await world.conversation(**NO_TOOLS)
    world.server.play(answer("ok"))

    await conversation.send("Read @a.txt", await world.workspace.read_attachments("Read @a.txt"))

    assert "\n\n".join(user_messages(world.server)) == (
        "The user attached a.txt:\nalpha\n\nRead @a.txt"
    )


@pytest.mark.parametrize(
    ("message", "names"),
    [
        ("Is it in @a.txt?", ["a.txt"]),
        ('@"b c.txt" and @a.txt, and @a.txt', ["b c.txt", "a.txt"]),
        ("@'b c.txt'", ["b c.txt"]),
        (r"See @b\ c.txt.", ["b c.txt"]),
        ("ada@a.txt", []),
        ("@absent @. @nul\0", []),
        ("@" + "x" * 300, []),
    ],
)
async def test_only_a_mention_of_a_file_attaches_it(world, workspace, message, names):
    world.write("a.txt", "text")
    world.write("b c.txt", "text")

    notes = await workspace.read_attachments(message)

    assert [note.text for note in notes] == [f"The user attached {name}:\ntext" for name in names]


@pytest.mark.parametrize("name", [".env", "../outside.txt", "link"])
async def test_a_secret_or_outside_file_is_not_attached(world, workspace, name):
    world.write(".env", "A=1")
    (world.folder / "link").symlink_to(world.write("../outside.txt", "text"))

    with pytest.raises(ToolchatError, match="secret file or is outside"):
        await workspace.read_attachments(f"@{name}")


async def test_a_large_file_is_not_attached(world, workspace):
    world.write("big", "x" * (MAX_ATTACHED_BYTES + 1))

    with pytest.raises(ToolchatError, match="100 KB"):
        await workspace.read_attachments("@big")
