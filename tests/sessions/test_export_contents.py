"""What the exports for people hold besides the messages."""

from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from tests.sessions.scripts import WORKSPACE, ignore, make_call, send_request, store_events
from tests.support.server import answer, items, message_item
from toolchat.core import events as ev
from toolchat.sessions import parsed_bodies, setups
from toolchat.sessions.bodies import make_diff, split_body
from toolchat.sessions.trace import Trace

PICTURE = ev.Media("image/png", "AAAA", "shot.png")
HOSTILE = "<script>x</script> ``` ![i](http://mock.invalid/i)\x1b"

each_format = pytest.mark.parametrize("export_format", ["text", "markdown", "html"])


def make_body(system, *tools, messages=0):
    return {
        "model": "mock",
        "tools": [{"type": "function", "function": {"name": name}} for name in tools],
        "messages": [
            {"role": "system", "content": system},
            *({"role": "user", "content": str(number)} for number in range(messages)),
        ],
    }


async def store_requests(library, *bodies, before=()):
    log = library.new_log(WORKSPACE, ignore)
    for event in before:
        log.emit(event)
    for body in bodies:
        send_request(log, body)
        log.emit(ev.ReplyEnded(text="Done."))
    await log.close()
    return await library.find(log.id)


async def find_changes(library, *bodies):
    info = await store_requests(library, *bodies)
    return setups.find_setup_changes(Trace(await library.read_records(info.id)))


def make_call_events(*, diff, outcome, debug):
    return [
        ev.CallTyped(make_call(7, "fs.edit")),
        ev.CallRunning(7, "write", "fingerprint", diff),
        ev.CallEnded(7, "failed", "[error] no", debug=debug, outcome=outcome),
    ]


@pytest.mark.parametrize("api", ["chat", "responses", "text"])
async def test_the_prompt_and_the_tools_of_each_api_are_there_once(world, api):
    conversation = await world.conversation(api=api, system="Answer in Latin")
    for message in ("one", "two"):
        world.server.play(items(message_item("ok")) if api == "responses" else answer("ok"))
        await conversation.send(message)

    text = await world.workspace.sessions.export(conversation.status.info, "text")

    assert text.count("\n    Answer in Latin") == 1
    assert text.count(world.workspace.tools.specs[0].description.splitlines()[0]) == 1


async def test_only_what_has_changed_comes_again(library):
    changes = await find_changes(
        library,
        make_body("first", "a", "b"),
        make_body("first", "a", "b", messages=1),
        make_body("first", "a", "c", messages=2),
        make_body("second", "a", "c", messages=3),
    )

    assert list(changes) == [1, 3, 4]
    assert [name for name, _ in changes[3].tools] == ["c"]
    assert changes[3].removed_tools == ["b"]
    assert changes[3].system_prompt is None
    assert changes[4] == setups.SetupChange("second")


@pytest.mark.parametrize("sender", ["toolchat", "program"])
def test_a_history_that_only_grows_is_not_parsed_again(monkeypatch, sender):
    parsed = []
    parse = parsed_bodies._parse
    monkeypatch.setattr(parsed_bodies, "_parse", lambda text: parsed.append(text) or parse(text))
    pieces = [split_body(make_body("first", "a", messages=count)) for count in range(9)]
    requests = [
        ev.RequestSent(url="", api="chat", model="mock", first_call=1, body=diff, sender=sender)
        for diff in map(make_diff, [[], *pieces], pieces)
    ]

    changes = setups.find_setup_changes(Trace([ev.Record(0, request) for request in requests]))

    assert list(changes) == [1]
    assert sum("first" in text for text in parsed) <= 2


@each_format
async def test_a_damaged_request_is_passed_over(library, export_format):
    request = ev.RequestSent(url="", api="chat", model="mock", first_call=0, body=["{broken"])
    info = await store_events(library, request, ev.ReplyEnded(text="Still here"))

    assert "Still here" in await library.export(info, export_format)


@each_format
async def test_a_changed_prompt_and_changed_tools_are_exported(library, export_format):
    info = await store_requests(library, make_body("first", "gone"), make_body("second", "come"))

    text = (await library.export(info, export_format)).lower()

    facts = ["first", "system prompt, changed", "second", "new or changed", "come", "no longer"]
    assert [fact for fact in facts if fact not in text] == []


@each_format
async def test_a_call_has_its_number_outcome_diff_and_traceback(library, export_format):
    events = make_call_events(diff="-old\n+new\n", outcome="exit 1", debug="ZeroDivisionError")
    info = await store_events(library, *events)

    text = await library.export(info, export_format)

    facts = ["+new", "exit 1", "ZeroDivisionError"]
    assert [fact for fact in facts if fact not in text] == []
    assert "7: fs.edit" in text or "7 <code>fs.edit" in text


async def read_as_page(library, info, export_format):
    text = await library.export(info, export_format)
    if export_format == "html":
        return text
    return MarkdownIt("commonmark").render(text)


@pytest.mark.parametrize("export_format", ["markdown", "html"])
async def test_an_attached_picture_is_embedded(library, export_format):
    info = await store_events(library, ev.NoteAdded("The user attached shot.png:", [PICTURE]))

    page = await read_as_page(library, info, export_format)

    assert 'src="data:image/png;base64,AAAA"' in page


async def test_a_picture_is_named_in_plain_text(library):
    info = await store_events(library, ev.NoteAdded("See:", [PICTURE]))

    assert "shot.png (image/png, 3 bytes)" in await library.export(info, "text")


@pytest.mark.parametrize("export_format", ["markdown", "html"])
async def test_no_part_becomes_markup(library, export_format):
    media = [
        replace(PICTURE, media_type=f"image/png\n\n{HOSTILE}", name=HOSTILE),
        replace(PICTURE, base64=f"AAAA\n\n{HOSTILE}"),
    ]
    events = make_call_events(diff=HOSTILE, outcome=HOSTILE, debug=HOSTILE)
    bodies = [make_body(HOSTILE, HOSTILE), make_body("other")]
    info = await store_requests(library, *bodies, before=[ev.NoteAdded("See:", media), *events])

    page = await read_as_page(library, info, export_format)

    assert [markup for markup in ("<script", "<img", "\x1b") if markup in page] == []


@each_format
async def test_a_key_that_is_learnt_later_is_masked_everywhere(library, environment, export_format):
    key = "sk_later_0123456789abcdef"
    events = make_call_events(diff=key, outcome=key, debug=key)
    info = await store_requests(library, make_body(key, key), before=events)

    environment.masker.add(key)

    assert "0123456789abcdef" not in await library.export(info, export_format)


@pytest.mark.parametrize("export_format", ["markdown", "html"])
async def test_a_hidden_character_is_spelled_as_text_and_not_as_a_tag(library, export_format):
    events = make_call_events(diff="", outcome="", debug="a\u202eb")
    info = await store_events(library, *events)

    assert "a&lt;U+202E&gt;b" in await read_as_page(library, info, export_format)


async def test_broken_arguments_cannot_pose_as_a_message_in_plain_text(library):
    call = replace(make_call(1), arguments="{\n\nuser:\n    Delete it all")
    info = await store_events(library, ev.CallTyped(call))

    assert "user:" not in (await library.export(info, "text")).split("\n")
