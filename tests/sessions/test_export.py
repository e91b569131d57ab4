"""Exports are safe to show, and the JSON one comes back whole."""

import json
import os
import subprocess

import pytest

from tests.sessions.scripts import WORKSPACE, count_rows, store_turn
from toolchat.core.errors import ToolchatError


@pytest.fixture
async def hostile(library):
    reply = "<script>x</script> [a](javascript:x) **bold** ![i](http://mock.invalid/i)"
    return await store_turn(library, "go", "```<b>\x1b", reply=reply)


@pytest.mark.parametrize("export_format", ["text", "markdown", "html", "json"])
async def test_no_export_holds_a_terminal_control(library, hostile, export_format):
    assert "\x1b" not in await library.export(hostile, export_format)


async def test_a_result_cannot_close_its_fence(library, hostile):
    assert "````\n```<b>" in await library.export(hostile, "markdown")


async def test_a_reply_is_rendered_in_html(library, hostile):
    assert "<strong>bold" in await library.export(hostile, "html")


@pytest.mark.parametrize("markup", ["<script", "<b>", 'href="java', "<img"])
async def test_html_holds_no_markup_from_the_session(library, hostile, markup):
    assert markup not in await library.export(hostile, "html")


@pytest.mark.parametrize(("name", "start"), [("a.md", "# go"), (" a.HTML ", "<!"), ("a.json", "{")])
async def test_a_file_gets_the_format_of_its_suffix(library, hostile, tmp_path, name, start):
    path = await library.export_to_file(hostile, tmp_path, name)

    assert path == tmp_path / name.strip()
    assert path.read_text().startswith(start)


@pytest.mark.parametrize("name", ["taken.md", "new.txt"])
async def test_an_export_needs_a_new_file_of_a_known_format(library, hostile, tmp_path, name):
    (tmp_path / "taken.md").write_text("mine")

    with pytest.raises(ToolchatError, match="name of a new file"):
        await library.export_to_file(hostile, tmp_path, name)
    assert (tmp_path / "taken.md").read_text() == "mine"


async def test_an_export_into_a_missing_folder_names_the_folder(library, hostile, tmp_path):
    with pytest.raises(ToolchatError, match=r"There is no folder .*missing\."):
        await library.export_to_file(hostile, tmp_path, "missing/a.md")


async def test_an_export_does_not_follow_a_dangling_link(library, hostile, tmp_path):
    (tmp_path / "link.md").symlink_to("elsewhere")

    with pytest.raises(ToolchatError, match="exists already"):
        await library.export_to_file(hostile, tmp_path, "link.md")
    assert not (tmp_path / "elsewhere").exists()


async def test_an_import_has_the_records_of_its_export(library, hostile, tmp_path):
    path = await library.export_to_file(hostile, tmp_path, "session.json")

    imported = await library.import_file(path, WORKSPACE)

    assert imported.id != hostile.id
    assert await library.read_records(imported.id) == await library.read_records(hostile.id)


def without_first_request(document):
    kinds = [event["type"] for event in document["events"]]
    del document["events"][kinds.index("request_sent")]
    return document


@pytest.mark.parametrize(
    ("spoil", "told"),
    [
        (lambda document: [], "not a session"),
        (lambda document: document | {"version": 2}, "newer"),
        (lambda document: document | {"format": "other"}, "its format is not"),
        (lambda document: document | {"events": [{"at": 0, "type": "odd"}]}, "'odd' is missing"),
        (without_first_request, "not a session"),
    ],
)
async def test_a_bad_import_is_refused(library, hostile, tmp_path, spoil, told):
    document = json.loads(await library.export(hostile, "json"))
    path = tmp_path / "session.json"
    path.write_text(json.dumps(spoil(document)))

    with pytest.raises(ToolchatError, match=told):
        await library.import_file(path, WORKSPACE)
    assert count_rows(library, "sessions") == 1


@pytest.mark.real
async def test_the_html_export_in_a_real_browser(library, server, tmp_path):
    script = "<script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">"
    reply = f"{script} ![i]({server.address}/i) **Казань**"
    info = await store_turn(library, "the title", script, reply=reply)
    page = await library.export_to_file(info, tmp_path, "page.html")
    command = [
        "chromium",
        "--headless",
        "--disable-gpu",
        "--disable-background-networking",
        "--disable-component-update",
        "--no-first-run",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        f"--user-data-dir={tmp_path}/browser",
    ]
    if os.geteuid() == 0:
        command.append("--no-sandbox")

    dom = subprocess.check_output([*command, "--dump-dom", page.as_uri()], text=True, timeout=120)

    assert "<title>the title</title>" in dom
    assert "<strong>Казань</strong>" in dom
    assert server.fetched == []
