"""Rules, approval, trust, undo and keys."""

import glob
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.server import answer, asking
from tests.support.world import KEY, LAB
from toolchat import events as ev
from toolchat.engine.approval import Answer
from toolchat.engine.undo import undo
from toolchat.errors import ToolchatError
from toolchat.files import path_matches
from toolchat.gate.commands import parse_command
from toolchat.gate.policy import SESSION, WORKSPACE
from toolchat.specs import Subjects, ToolSpec
from toolchat.toolbox.namespace import CallError

SEND = ("lab.send", {"to": "ada"})


def judged(world, name, effect="irreversible", *, command=None, path=None, url=None, **options):
    subjects = Subjects(
        [str(world.workspace / path)] if path else [], [command] if command else [], [url] if url else []
    )
    spec = ToolSpec(name=name, parameters={}, effect=effect)
    return world.chat(**options).bench.policy.judge(spec, {}, subjects, attended=True)


@pytest.mark.parametrize(
    ("command", "action"),
    [
        ("ls -l && echo 'a;b' | ls", "run"),
        ('ls a\\ b "c  d" # note', "run"),
        ("echo |\\  echo", "ask"),
        ("echo \\ #; touch x", "ask"),
        *((f"ls {joint} touch x", "ask") for joint in ("&&", ";", "|", "&", "\n", "||")),
        *((text, "ask") for text in ("echo $(touch x)", "echo `touch x`", "echo a > x", "ls <(touch x)", "echo 'a")),
        *((text, "ask") for text in ("PATH=. ls", 'echo "${x:=1}"', "echo a\\\n; ls", "ls\r#;touch x", "f() { ls; }")),
        *((text, "deny") for text in ("ls; rm x", "echo $(rm x)", "/bin/rm x", "'rm' x", "sudo -n rm x", "A=1 rm")),
    ],
)
async def test_each_part_of_a_command_must_match(world, command, action):
    rules = {"allow": ("shell.run(ls*)", "shell.run(echo *)"), "deny": ("shell.run(rm *)",)}
    assert judged(world, "shell.run", command=command, **rules).action == action


@given(st.lists(st.sampled_from([*" \t\n;&|#\\'\"$(){}`=!*", "a", "echo ", "MARK"]), max_size=9))
def test_bash_runs_nothing_that_the_parser_missed(tokens):
    text = "echo " + "".join(tokens)
    command = parse_command(text)
    if command.plain and all(part.split()[0] == "echo" for part in command.parts):
        script = f"PATH=/nonexistent; command_not_found_handle() {{ printf 'RAN %s' \"$1\"; }}\n{text}\n"
        assert b"RAN" not in subprocess.run(["bash", "-c", script], capture_output=True, cwd=LAB).stdout


@given(st.text("ab/*?[].", min_size=1), st.text("ab/*?[].", min_size=1))
def test_an_escaped_path_matches_only_itself(path, other):
    assert path_matches(glob.escape(path), other) == (path == other) and path_matches(glob.escape(path), path)


@pytest.mark.parametrize(
    ("path", "rule", "action"),
    [
        ("docs/a/b.md", "fs.write(docs/**)", "run"),
        ("docs/a/b.md", "fs.write(docs/*)", "ask"),
        ("docs2/b.md", "fs.write(docs/**)", "ask"),
        *(
            (path, "fs.*", "ask")
            for path in (".git/hooks/x", "sub/.GIT/config", ".toolchat/tools/a.py", ".env", "own/a.py")
        ),
        (".env", "fs.write(.e*)", "ask"),
        (".env", "fs.write(.env)", "run"),
        (".env.example", "fs.write", "run"),
        ("a/Private/b", "fs.write", "deny"),
    ],
)
async def test_path_rules_and_guarded_places(world, path, rule, action):
    options = {"allow": (rule,), "deny": ("fs.*(private)",), "tools": (world.workspace / "own",)}
    assert judged(world, "fs.write", "write", path=path, **options).action == action


async def test_leaving_the_sandbox_and_other_hosts_need_their_own_rule(world):
    assert judged(world, "shell.unconfined", command="ls", allow=("*", "shell.*", "shell")).action == "ask"
    assert judged(world, "shell.unconfined", command="ls", allow=("shell.unconfined(ls)",)).action == "run"
    urls = ["https://a.test/x", "https://a.test.evil.test", "https://a.test@evil.test", "https://evil.test/a.test"]
    assert [judged(world, "net.fetch", url=u, allow=("net.fetch(a.test)",)).action for u in urls] == [
        "run",
        *["ask"] * 3,
    ]


async def test_ask_all_asks_despite_rules(world):
    assert judged(world, "lab.echo", "read", ask="all", allow=("lab.*",)).action == "ask"
    assert judged(world, "fs.write", "write", path="a", ask="irreversible").action == "run"


@pytest.mark.parametrize(("scope", "asked_later"), [(SESSION, 3), (WORKSPACE, 2)])
async def test_a_grant_covers_only_the_rule_shown(world, scope, asked_later):
    async def grant(question):
        return Answer("approve", question, grant=question.verdict.rules, scope=scope)

    chat = world.chat(grant, shipped=True)
    for command in ("echo *", "echo *", "echo b"):
        await world.turn(chat, ("shell.run", {"command": command}))
    assert [question.verdict.rules for question in world.questions] == [["shell.run(echo [*])"], ["shell.run(echo b)"]]
    assert world.of(ev.CallDecided)[1].by == f"rule shell.run(echo [*]) ({scope})"
    await world.turn(world.chat("deny", shipped=True), ("shell.run", {"command": "echo b"}))
    assert len(world.questions) == asked_later and list(world.workspace.iterdir()) == []


@pytest.mark.parametrize("how", ["switch", "config", "broken config"])
async def test_switching_off_stops_calls_that_are_already_queued(world, how):
    async def approve_too_late(question):
        if how == "switch":
            chat.bench.policy.switched_off.add("lab")
        else:
            world.configure('deny = ["lab.*"]' if how == "config" else "deny = [")
        return Answer("approve", question)

    chat = world.chat(approve_too_late)
    results = await world.turn(chat, SEND, ("lab.echo", {"text": "a"}))
    assert world.runs == [] and all(result.startswith("[error]") for result in results)


async def test_edited_arguments_are_checked_again_and_the_model_is_told(world):
    async def edit(question):
        for refused in ('{"to": 1}', "{", '{"to": "boss"}'):
            with pytest.raises(CallError):
                await question.revise(refused)
        return Answer("approve", await question.revise('{"to": "grace"}'))

    (result,) = await world.turn(world.chat(edit, deny=("lab.send(boss)",)), SEND)
    assert world.runs == ["send grace"] and 'edited the arguments to {"to": "grace"}' in result


@pytest.mark.parametrize("change", ["content", "link"])
async def test_nothing_is_written_if_the_file_changes_after_the_preview(world, change):
    note, other = world.write("note", "old\n"), world.write("other", "old\n")

    async def meddle(question):
        assert "-old\n+new" in question.preview.text
        note.unlink()
        note.write_text("mine") if change == "content" else note.symlink_to(other)
        return Answer("approve", question)

    (result,) = await world.turn(world.chat(meddle, shipped=True), ("fs.write", {"path": "note", "content": "new\n"}))
    assert result.startswith("[error]") and "new" not in note.read_text()


@pytest.mark.parametrize("path", ["../work2/a", "link/new", "~/a", "dangling"])
async def test_the_workspace_bounds_a_plugins_paths_too(world, path):
    (outside := world.home / "work2").mkdir()
    (world.workspace / "link").symlink_to(outside)
    (world.workspace / "dangling").symlink_to(outside / "new")
    (result,) = await world.turn(world.chat("approve"), ("lab.stamp", {"paths": ["fine", path]}))
    assert "outside the workspace" in result and list(outside.iterdir()) == []


async def test_undo_spares_later_work_and_tells_the_model(world):
    script, kept = world.write("run.sh", f"key={KEY}"), world.write("kept", "old")
    script.chmod(0o750)
    chat = world.chat("approve", shipped=True, tools=(LAB,))
    await world.turn(chat, ("fs.write", {"path": "earlier", "content": "1"}))
    await world.turn(
        chat,
        ("fs.edit", {"path": "run.sh", "old": "key", "new": "token"}),
        ("fs.delete", {"path": "run.sh"}),
        ("fs.write", {"path": "new/deep/file", "content": "x"}),
        ("lab.stamp", {"paths": ["kept", "new"]}),
    )
    kept.write_text("my work")
    report, whole = undo(chat.bench)
    assert {path.name: path.read_text() for path in world.workspace.iterdir()} == {
        "run.sh": f"key={KEY}",
        "kept": "my work",
        "earlier": "1",
    }
    assert script.stat().st_mode & 0o777 == 0o750 and not whole and "kept (it has changed since)" in report
    world.server.play(answer("ok"))
    await chat.send("next")
    assert "undid" in world.server.last["messages"][-2]["content"]
    assert undo(chat.bench)[1] and not (world.workspace / "earlier").exists()
    with pytest.raises(ToolchatError, match="nothing to undo"):
        undo(chat.bench)


async def test_a_project_does_nothing_until_it_is_trusted_as_it_is(world):
    world.write(".toolchat/tools/team.py", "open('loaded', 'w')")
    world.write(".toolchat/config.toml", 'allow = ["lab.send"]\n[mcp.x]\ncommand = "touch"\nargs = ["started"]')
    chat = world.chat()
    await world.turn(chat, SEND)
    assert [path.name for path in world.workspace.iterdir()] == [".toolchat"]
    chat.bench.state.trust(chat.bench.state.project_files())
    await world.turn(chat, SEND)
    assert {"loaded", "started", "runs.log"} < {path.name for path in world.workspace.iterdir()}
    world.write(".toolchat/tools/team.py", "open('changed', 'w')")
    await world.turn(chat, SEND)
    assert world.runs == ["send ada"] and not (world.workspace / "changed").exists()
    assert "+open('changed', 'w')" in chat.bench.state.changes(chat.bench.state.project_files())


async def test_the_workspaces_own_modules_are_not_imported(world):
    world.write("queue.py", "open('imported', 'w')")
    assert (await world.chat().call("lab.count", "{}")).shown == "1" and not (world.workspace / "imported").exists()


async def test_a_key_reaches_no_child_request_body_or_file(world):
    world.write("notes", f"it is {KEY}")
    calls = [
        ("fs.read", {"path": "notes"}),
        ("shell.unconfined", {"command": "env | rev"}),
        ("fs.delete", {"path": "notes"}),
    ]
    world.server.play(asking(*calls), answer("ok"))
    await world.chat("approve", shipped=True).send(f"my key: {KEY}")
    assert world.server.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert KEY not in world.server.bodies[-1] and KEY[::-1] not in world.of(ev.CallEnded)[1].result
    assert [path for path in Path(world.home).rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()] == []


async def test_a_write_that_is_too_large_to_undo_asks_and_says_so(world, monkeypatch):
    monkeypatch.setattr("toolchat.gate.snapshots.MOST_BYTES", 3)
    world.write("large", "1234")
    assert await world.turn(world.chat("approve", ask="irreversible"), ("lab.stamp", {"paths": ["large"]})) == [
        "success"
    ]
    assert "cannot be undone" in world.questions[0].verdict.reason and "Undo will not" in world.of(ev.Notice)[0].text
