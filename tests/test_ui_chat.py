"""The main screen and the approval dialog."""

import threading

import pytest
from textual import events

from tests.support.pilot import Driver, driven
from tests.support.server import answer, asking, delta, fragment, refusal
from tests.support.terminal import Terminal
from tests.support.world import LAB, until
from toolchat import events as ev
from toolchat.config.reading import read_config
from toolchat.config.settings import Options
from toolchat.ui.app import ToolchatApp

SEND = ("lab.send", {"to": "ada"})


async def test_interleaved_arguments_grow_as_decoded_values(world):
    release = threading.Event()
    opening = [fragment(0, '{"text": "one\\ntwo\\nthr', "lab__echo"), fragment(1, '{"text": "\\u4eac', "lab__echo")]
    world.server.play(
        [*opening, release.wait, fragment(1, '"}'), fragment(0, 'ee"}'), delta("stop")], answer("Finished")
    )
    async with driven(world) as ui:
        await ui.say("go")
        for text in ("[0] lab.echo", "3 lines", "│ thr▌", "[1] lab.echo", '"京▌', "streaming"):
            await ui.see(text)
        await ui.say("meanwhile")
        await ui.see("queued (1): meanwhile")
        world.server.play(answer("Second answer"))
        release.set()
        await ui.see("Second answer")


async def test_typing_never_decides_and_reaches_the_draft(world):
    world.server.play(asking(SEND), answer("Finished"))
    async with driven(world, (80, 24)) as ui:
        await ui.say("go")
        await ui.dialog()
        await ui.press("y", "enter", "tab", "tab", "д", "enter", "space", "enter")
        ui.app.post_message(events.Paste("yes\n"))
        await ui.see("Your draft: yд yes")
        assert "Approve lab.send?" in ui.text
        await ui.press("down", "enter")
        await ui.see("Finished")
        assert world.runs == [] and "denied" in ui.text and "✓" not in ui.text and ui.composer.text == "yд yes\n"


async def test_a_key_already_on_its_way_does_not_approve(world, monkeypatch):
    monkeypatch.setattr("toolchat.ui.screens.approval.GUARD_SECONDS", 600)
    world.server.play(asking(SEND, ("lab.count", {})))
    async with driven(world) as ui:
        await ui.say("go")
        await ui.dialog()
        await ui.press("ctrl+y", "ctrl+s", "ctrl+c")
        await ui.see("stopped the turn")
        assert world.runs == [] and len(world.server.bodies) == 1


async def test_every_character_is_reachable_at_80_by_24(world):
    body = "".join(f"<{n:04}>" for n in range(1700))
    world.server.play(asking(("lab.send", {"to": "ada", "body": body}), size=999))
    async with driven(world, (80, 24)) as ui:
        await ui.say("go")
        await ui.dialog()
        rows = {}
        for _ in range(20):
            assert "Deny all, stop" in ui.text and ("below" in ui.text or "above" in ui.text)
            rows |= {row.split("│")[2].strip(" ▐"): None for row in ui.text.split("\n") if row.startswith("│ │")}
            await ui.press("pagedown")
        assert "".join(rows) == body


async def test_edit_then_grant_then_revoke_then_deny_with_a_reason(world):
    world.server.play(asking(SEND, ("lab.send", {"to": "bob"})), answer("First"), asking(SEND), answer("Second"))
    async with driven(world) as ui:
        await ui.say("go")
        await ui.dialog()
        await ui.press("f2")
        for text, expected in (("{}", "Field required"), ('{"to": "grace"}', "edited by you")):
            ui.app.screen.query_one("TextBox").replace_all(text)
            await ui.press("ctrl+s")
            await ui.see(expected)
        await ui.dialog()
        await ui.see("grants lab.send, for all its calls")
        await ui.press("ctrl+s")
        await ui.see("First")
        assert world.runs == ["send grace", "send bob"]
        await ui.say("/rules")
        await ui.see("granted for this session")
        await ui.press("delete", "escape")
        await ui.say("again")
        await ui.dialog()
        await ui.press("f4", *"no", "enter")
        await ui.see("Second")
        assert world.server.results[-1] == "[error] denied by the user: no"


async def test_a_rule_can_be_edited_and_kept_for_the_workspace(world):
    world.server.play(asking(("fs.write", {"path": "docs/a", "content": "x"})), answer("Finished"))
    async with driven(world, shipped=True) as ui:
        await ui.say("go")
        await ui.dialog()
        await ui.press("f3")
        box = ui.app.screen.query_one("TextBox")
        assert box.text == "fs.write(docs/a)"
        box.replace_all("fs.write(docs/**)")
        await ui.press("f5")
        await ui.see("Finished")
        assert ui.app.chat.bench.state.grants() == ["fs.write(docs/**)"]
        await ui.say("/undo")
        await ui.see("Restored: docs/a")


async def test_it_follows_the_stream_unless_scrolled_up_and_text_can_be_copied(world):
    release = threading.Event()
    world.server.play(
        [*answer("".join(f"row {n}\n\n" for n in range(90)))[:-1], release.wait, *answer("```py\nx = 1\n```")]
    )
    async with driven(world) as ui:
        await ui.say("go")
        await ui.see("row 89")
        await ui.press("pageup")
        release.set()
        await ui.idle()
        assert "row 89" not in ui.text and "x = 1" not in ui.text
        await ui.press("pagedown", "pagedown")
        await ui.see("x = 1")
        y = next(n for n, row in enumerate(ui.text.split("\n")) if "row 89" in row)
        await ui.pilot.mouse_down(offset=(6, y))
        await ui.pilot.hover(offset=(9, y + 2))
        await ui.pilot.mouse_up(offset=(9, y + 2))
        await until(lambda: ui.app.clipboard)
        assert ui.app.clipboard == "89\n\nx = 1"
        await ui.say("/copy code")
        await until(lambda: ui.app.clipboard == "x = 1\n")


async def test_retry_offers_and_the_model_picker(world):
    world.server.play(refusal(400, "it does not support tools"), answer("By markers"), answer("Another try"))
    async with driven(world) as ui:
        await ui.say("go")
        await ui.see("Ctrl+R retries")
        await ui.press("ctrl+r")
        await ui.see("By markers")
        await ui.idle()
        await ui.press("f3")
        await ui.see("other")
        await ui.press("down", "enter", "ctrl+r")
        await ui.see("Another try")
        assert "By markers" not in ui.text and len(ui.app.chat.bench.store.sessions()) == 2
        assert (world.server.last["model"], "tools" in world.server.last) == ("other", False)


async def test_completion_attachments_history_and_typed_calls(world):
    world.write("docs/my notes.txt", "attached words")
    world.server.play(answer("Finished"))
    async with driven(world) as ui:
        await ui.press(*"/lab.ec", "tab", "tab", "tab")
        assert ui.composer.text.startswith('/lab.echo {"t')
        ui.composer.replace_all('/lab.echo {"text": "typed"}')
        await ui.press("enter")
        await ui.see("→ typed")
        await ui.say("/add")
        await ui.press(*"see @d", "tab", "tab", "enter")
        await ui.see("Finished")
        assert "attached words" in world.server.bodies[0] and "The user called lab.echo" in world.server.bodies[0]
        await ui.press("up")
        assert ui.composer.text == 'see @"docs/my notes.txt" '
        ui.composer.clear()
        await ui.say("/nonsense")
        await ui.see("no command or tool")
        assert ui.composer.text == "/nonsense"


async def test_the_palette_and_the_banner(world):
    async with driven(world) as ui:
        await ui.press("ctrl+p", *"/theme")
        await ui.see("Switch between")
        await ui.pilot.pause(0.5)
        await ui.press("enter")
        await until(lambda: ui.app.theme == "light")
        ui.app.chat.listener(ev.SavingChanged("the disk is [full]"))
        await ui.see("the disk is [full]")


@pytest.mark.parametrize("way", ["running server", "pasted key"])
async def test_a_first_start_offers_a_way_in(world, monkeypatch, way):
    monkeypatch.delenv("TOOLCHAT_API_KEY")
    monkeypatch.setattr("toolchat.providers.discovery.LOCAL_SERVERS", ["ollama"])  # Only the mock is asked.
    mock = f'base_url = "{world.server.url}"\n'
    world.configure(f'[profiles.ollama]\n{mock}[profiles.mine]\n{mock}model = "m"\nkey_env = "MY_KEY"')
    world.server.play(answer("Finished"))
    async with ToolchatApp(Options(workspace=world.workspace), read_config(), None).run_test(size=(100, 30)) as pilot:
        ui = Driver(pilot)
        await ui.see("a weak demo")
        if way == "running server":
            await ui.press("enter")
            await ui.see("other")
            await ui.press("enter")
        else:
            await ui.press(*"paste", "enter")
            await ui.see("Whose key?")
            await ui.press(*"mine", "enter")
            await ui.see("Key for mine")
            await ui.press(*"k1", "enter")
            await ui.see("MY_KEY")
        await ui.see("This is now the default")
        await ui.say("go")
        await ui.see("Finished")
    assert read_config().profile == ("ollama" if way == "running server" else "mine")
    assert world.server.headers[0]["Authorization"] == (None if way == "running server" else "Bearer k1")


def test_in_a_real_terminal_no_control_gets_through_and_the_editor_works(home, monkeypatch):
    editor = home.write("editor", '#!/bin/sh\nprintf "from the editor" > "$1"\n')
    editor.chmod(0o755)
    monkeypatch.setenv("VISUAL", str(editor))
    odd = "\x1b]0;title\x07 \x9b2J &#x202e; [/b]"
    home.server.play(asking(("lab.send", {"to": odd, "body": "\n" + odd}), size=2), answer(f"{odd}\n\nFinished", 1))
    with Terminal(*home.on_mock, "--tools", str(LAB), cwd=home.workspace) as terminal:
        terminal.see("mock")
        terminal.type(f"\x1b[200~{odd[-20:]}\x1b[201~\r")
        terminal.see("Approve lab.send?")
        terminal.type("\x1b")
        terminal.see("Finished")
        terminal.see("quit")
        terminal.type("\x07")
        terminal.see("from the editor")
        terminal.type("\x1bOQ")
        terminal.see("Inspector")
    assert not [bad for bad in ("\x1b]0;title", "\x9b", "\u202e") if bad.encode() in terminal.output]
    assert b"\x07" in terminal.output  # The bell, when the dialog opened.


async def test_keys_that_arrive_together_keep_their_order(world):
    world.server.play(answer("Finished"))
    async with driven(world) as ui:
        for key in ("a", "x", "backspace", "b", "enter", "c"):
            ui.app.post_message(events.Key(key, key if len(key) == 1 else None))
        await ui.see("Finished")
        assert (world.server.last["messages"][-1]["content"], ui.composer.text) == ("ab", "c")


async def test_a_command_typed_before_the_engine_has_loaded_is_still_a_command(world):
    app = ToolchatApp(*world.launch())
    app.main.queue.append("/theme")
    async with app.run_test():
        await until(lambda: app.theme == "light")
    assert world.server.bodies == []
