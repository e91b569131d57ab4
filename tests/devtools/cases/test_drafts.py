import json
from dataclasses import replace

import pytest

from tests.devtools.cases.running import DEFINITIONS, Checker
from tests.support.server import answer, asking, blocks, items, message_item, refusal, text_block
from toolchat.config.setup import Setup
from toolchat.core import events as ev
from toolchat.core.errors import ConfigError
from toolchat.devtools.cases.command import write_command
from toolchat.devtools.cases.drafts import make_draft
from toolchat.devtools.cases.saving import save_case
from toolchat.sessions.trace import CallStep, Trace

ECHO = ("lab.echo", {"text": "a"})
SEND = ("lab.send", {"to": "ada"})
TAPPED = {
    "model": "theirs",
    "stream": True,
    "tools": [{"type": "function", "function": each} for each in DEFINITIONS],
    "messages": [
        {"role": "user", "content": "Find Ada"},
        {
            "role": "assistant",
            "tool_calls": [
                {"id": "x", "type": "function", "function": {"name": "find", "arguments": "{}"}}
            ],
        },
        {"role": "tool", "tool_call_id": "x", "content": "here"},
    ],
}


async def read_trace(world, conversation):
    return await world.workspace.sessions.read_trace(conversation.status.info.id)


def tap(body, api, url=""):
    pieces = [json.dumps(body)]
    sent = ev.RequestSent(url=url, api=api, model="", first_call=1, body=pieces, sender="program")
    return Trace([ev.Record(0, sent)])


async def send_again(world, draft, reply=None, **options):
    """Save a draft's case, check it in a new workspace, and return the body that is sent."""
    save_case(world.folder / "cases.toml", replace(draft.given.case, name="it"), str, replaces=True)
    checker = await Checker.open(world, **options)
    await checker.run_file(reply or answer("ok"))
    return world.server.last


def without_ids(body):
    text = json.dumps(body)
    for message in body["messages"]:
        if "tool_call_id" in message:
            text = text.replace(f'"{message["tool_call_id"]}"', '"id"')
    return json.loads(text)


async def test_a_case_from_the_middle_of_a_turn_sends_what_the_session_sent(world):
    world.write("AGENTS.md", "Be kind.")
    (world.folder / "dot.png").write_bytes(b"\x89PNG\r\n\x1a\n dot")
    conversation = await world.conversation(system="Be brief.")
    await world.workspace.tools.load_all()
    world.workspace.tools.set_enabled("lab.stamp", False)
    world.server.play(asking(ECHO, SEND), answer("One."), asking(("lab.count", {})), answer("Two."))
    await conversation.send("See @dot.png", await world.workspace.read_attachments("@dot.png"))
    await conversation.send("Count")
    original = without_ids(world.server.last)
    trace = await read_trace(world, conversation)

    draft = make_draft(trace, trace.steps[-1], world.workspace)

    assert draft.is_answer
    assert without_ids(await send_again(world, draft)) == original


@pytest.mark.parametrize(
    ("options", "reply"),
    [
        ({"api": "responses", "profile": "openai"}, items(message_item("ok"))),
        ({"api": "messages"}, blocks(text_block("ok"))),
        ({"api": "text"}, answer("ok")),
    ],
    ids=["responses", "messages", "text"],
)
async def test_the_tools_are_found_in_the_request_of_any_api(world, options, reply):
    definitions = world.write("defs.json", json.dumps(DEFINITIONS))
    tools = (*world.settings().options.tools, definitions)
    conversation = await world.conversation(tools=tools, **options)
    world.server.play(reply)
    await conversation.send("Hi")
    original = world.server.last
    trace = await read_trace(world, conversation)

    draft = make_draft(trace, trace.steps[0], world.workspace)

    assert draft.given.case.tools == ["lab.*"]
    assert await send_again(world, draft, reply, **options) == original


async def test_a_case_starts_before_a_search_and_leaves_wrong_calls_out_of_its_sequence(world):
    conversation = await world.conversation()
    search = asking(("tool_search", {"query": "invoice"}))
    world.server.play(search, asking(("lab.invoice", "{")), asking(SEND))
    await world.turn(conversation, ("lab.invoice", {"number": 7}))
    trace = await read_trace(world, conversation)
    calls = [step for step in trace.steps if isinstance(step, CallStep)]

    drafts = [make_draft(trace, step, world.workspace) for step in calls]

    assert [each.calls[0].fault for each in drafts] == ["was invalid"] * 2 + ["was denied", ""]
    assert (drafts[1].given.case.prompt, drafts[1].given.case.history) == ("go", [])
    assert [call.result.text for call in drafts[0].sequence] == ["invoice 7"]


async def test_history_that_was_trimmed_is_not_kept(world):
    conversation = await world.conversation(tools=())
    world.server.play(answer("ok"), refusal(400, "maximum context length exceeded"), answer("ok"))
    await conversation.send("x" * 7000)
    await conversation.send("second")
    trace = await read_trace(world, conversation)

    case = make_draft(trace, trace.steps[-1], world.workspace).given.case

    assert (case.prompt, case.history) == ("second", [])


async def test_an_imported_session_keeps_the_definitions_of_tools_that_are_not_here(world):
    conversation = await world.conversation()
    await world.turn(conversation, ECHO)
    info = conversation.status.info
    export = world.write("s.json", await world.workspace.sessions.export(info, "json"))
    other = await world.open(tools=())
    trace = await other.sessions.read_trace(
        (await other.sessions.import_file(export, other.path)).id
    )

    draft = make_draft(trace, trace.steps[0], other)

    assert [(each.call.tool, each.fault) for each in draft.calls] == [("lab__echo", "")]
    await send_again(world, draft, tools=())
    assert "lab__echo" in world.server.offered()


async def test_a_call_that_a_request_quotes_gives_the_request_before_it(world):
    conversation = await world.conversation(
        tools=(), request=world.write("r.json", json.dumps(TAPPED))
    )
    await world.workspace.open_request(conversation)
    trace = await read_trace(world, conversation)

    draft = make_draft(trace, trace.find_call(1), world.workspace)

    assert [call.result.text for call in draft.sequence] == ["here"]
    sent = await send_again(world, draft, tools=(), model=None)
    assert sent == TAPPED | {"messages": TAPPED["messages"][:1]}


@pytest.mark.parametrize(
    ("base_url", "is_named"), [("http://localhost:9/v1", True), ("https://a.example/v1", False)]
)
async def test_a_tapped_session_cannot_name_an_unknown_server(world, base_url, is_named):
    trace = tap(TAPPED, "chat", f"{base_url}/chat/completions")

    draft = make_draft(trace, trace.steps[0], await world.open())

    assert draft.server.base_url == (base_url if is_named else world.server.url)


async def test_a_providers_tool_is_not_kept_since_it_may_hold_a_key(world):
    hosted = {"type": "mcp", "server_label": "crm", "authorization": "hunter2"}
    trace = tap({"input": "Hi", "tools": [hosted]}, "responses")

    draft = make_draft(trace, trace.steps[0], await world.open(tools=()))

    assert "hunter2" not in json.dumps(draft.given.case.request.body)


async def test_no_case_is_made_of_a_conversation_that_the_server_holds(world):
    trace = tap({"input": "Hi", "conversation": "conv_1"}, "responses")

    with pytest.raises(ConfigError, match="that the server holds"):
        make_draft(trace, trace.steps[0], await world.open(tools=()))


async def test_a_draft_knows_which_request_forced_a_call(world):
    conversation = await world.conversation(tool_choice="required")
    await world.turn(conversation, ECHO)
    trace = await read_trace(world, conversation)

    drafts = [make_draft(trace, step, world.workspace) for step in trace.requests]

    assert [draft.given.was_forced for draft in drafts] == [True, False]


def test_the_command_loads_the_tools_of_every_case_and_takes_no_other_option(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sources = ["--no-builtin --tools 'a b'", "--tools c --base-url http://a.example ; ls", "'"]

    command = write_command(tmp_path / "my cases.toml", sources, Setup(model="m"), tmp_path)

    assert command == "toolchat tools check 'my cases.toml' --tools 'a b' --tools c --model m"


async def test_a_file_alone_starts_no_code(world):
    world.write("tools/mine.py", "")
    checker = await Checker.open(world, tools=())

    await checker.run('prompt = "Hi"\ntools_from = "--tools tools"', answer("Hello"))

    assert world.workspace.tools.namespaces == []
