"""Whatever crosses from a host is checked, and a bad message costs only its call."""

import json
from dataclasses import fields

import pytest

from toolchat.core.errors import CallError
from toolchat.sdk.protocol import MAX_PROGRESS_CHARS, ToolDescription
from toolchat.toolsets.plugins.replies import to_spec

# It gets round the host's own checks, as a faulty library could, by writing to the pipe.
ROGUE = """
    import gc, json
    from toolchat.sdk.host.caller import Caller

    def _find_caller():
        callers = [each for each in gc.get_objects() if isinstance(each, Caller)]
        return max(callers, key=lambda each: each.request_id)

    def _write(data):
        pipe = _find_caller()._channel._outgoing
        pipe.write(data)
        pipe.flush()

    @tool(effect="read")
    def send(kind: str, body: str):
        message = {"id": _find_caller().request_id, "type": kind, "body": json.loads(body)}
        _write(json.dumps(message).encode() + b"\\n")
        return "true result"

    @tool(effect="read")
    def litter():
        _write(b"\\xff not JSON\\n[]\\n" + b"[" * 100_000 + b"\\nhalf a line")
        return "true result"

    @tool(effect="read")
    def flood(ending: str):
        while True:
            _write((b"y" + ending.encode()) * 500_000)

    @tool(effect="read")
    def fork():
        child = os.fork()
        if child == 0:
            return "child"
        os.waitpid(child, 0)
        return "parent"

    @tool(effect="read")
    def ask(context: Context):
        return context.secret(None)

    @tool(effect="read")
    def album():
        return [Image(bytes(10**7), "image/png")] * 8

    @tool(effect="read", preview=lambda: Preview("half \\ud800", note="\\udc00"))
    def pid(limit: float = float("inf")):
        return os.getpid()
"""


@pytest.fixture
async def rogue(tools):
    tools.plugin("rogue.py", ROGUE)
    await tools.load()
    return tools


def returning(**attachment):
    usual = {"media_type": "image/png", "base64": "ZG90", "name": ""}
    return {"text": "a", "attachments": [usual | attachment]}


@pytest.mark.parametrize(
    ("kind", "body", "told"),
    [
        ("Returned", returning(media_type=None), "media_type cannot be NoneType"),
        ("Returned", returning(media_type="image/<b>"), "its media type is not one"),
        ("Returned", returning(base64="<b>"), "it is not base64"),
        ("Returned", {"text": 7, "attachments": []}, "text cannot be int"),
        ("Progress", {"text": None}, "text cannot be NoneType"),
        ("SecretWanted", {"namespace": "rogue", "name": []}, "name cannot be list"),
        ("Failure", None, "Failure cannot be NoneType"),
        ("Shutdown", {}, "a reply of the wrong kind"),
    ],
)
async def test_a_bad_message_fails_its_call_and_spares_the_host(rogue, kind, body, told):
    pid = await rogue.text("rogue.pid")
    assert told in str(await rogue.error("rogue.send", kind=kind, body=json.dumps(body)))
    assert await rogue.text("rogue.pid") == pid


async def test_progress_is_cut_and_made_encodable(rogue):
    await rogue.text("rogue.send", kind="Progress", body=json.dumps({"text": "\ud800" * 9000}))
    assert rogue.progress == ["\ufffd" * MAX_PROGRESS_CHARS]


async def test_a_preview_is_made_encodable(rogue):
    preview = await rogue.preview(await rogue.validate("rogue.pid"))
    assert (preview.text, preview.note) == ("half \ufffd", "\ufffd")


async def test_stray_bytes_in_the_pipe_cost_nothing(rogue):
    assert await rogue.text("rogue.litter") == "true result"


@pytest.mark.parametrize(("ending", "told"), [("", "over 100 MB"), ("\n", "over 1,000 lines")])
async def test_a_flood_costs_only_its_call(rogue, ending, told):
    assert told in str(await rogue.error("rogue.flood", ending=ending))
    assert (await rogue.text("rogue.pid")).isdigit()


async def test_a_result_that_is_too_large_in_all_is_explained(rogue):
    assert "its answer is over 100 MB in all" in str(await rogue.error("rogue.album"))


async def test_a_forked_child_does_not_answer(rogue):
    assert await rogue.text("rogue.fork") == "parent"


async def test_a_secrets_name_must_be_text(rogue):
    assert "a secret's name must be" in str(await rogue.error("rogue.ask"))


async def test_a_schema_holds_only_what_json_can(rogue):
    assert rogue.spec("rogue.pid").parameters["properties"]["limit"] == {"type": "number"}


@pytest.mark.parametrize(
    ("flaw", "told"),
    [
        ({"name": "fs.read"}, "cannot be the name"),
        ({"timeout": float("nan")}, "its timeout is not"),
        ({"parameters": json.loads('{"a":' * 99 + "1" + "}" * 99)}, "nested past"),
    ],
)
async def test_a_bad_description_is_refused(rogue, flaw, told):
    spec = rogue.spec("rogue.pid")
    names = {field.name for field in fields(ToolDescription)} - {"has_plain_schema"}
    described = {name: getattr(spec, name) for name in names}
    description = ToolDescription(**described | flaw)
    with pytest.raises(CallError, match=told):
        to_spec(description, "rogue")
