"""The order of the verdict's steps, and the places that always ask."""

import pytest

from tests.gate.harness import judge, make_call, make_parts
from tests.support.world import deny
from toolchat.gate.state_file import StateFile
from toolchat.gate.undo import snapshots

SEND = make_call("lab.send")


def on_path(world, path, effect="write"):
    return make_call(f"fs.{effect}", effect, paths=[str(world.folder / path)])


@pytest.mark.parametrize(
    ("ask", "actions"),
    [
        ("all", ["ask", "ask", "ask"]),
        ("changes", ["run", "ask", "ask"]),
        ("irreversible", ["run", "run", "ask"]),
    ],
)
def test_with_no_rule_the_effect_decides(world, ask, actions):
    calls = [make_call("a.b", effect) for effect in ("read", "write", "irreversible")]

    assert [judge(world, call, attended=False, ask=ask).action for call in calls] == actions


@pytest.mark.parametrize(("attended", "action"), [(True, "ask"), (False, "run")])
def test_ask_all_overrides_rules_only_if_someone_is_there(world, attended, action):
    assert judge(world, SEND, attended=attended, ask="all", allow=("lab.*",)).action == action


def test_a_verdict_reads_the_grants_once(world, monkeypatch):
    parts = make_parts(world)
    reads = []
    monkeypatch.setattr(StateFile, "read_as", lambda file, parse: reads.append(file.name))

    parts.gate.policy.judge(SEND, parts.new_grants(), attended=True)

    assert reads.count("grants") == 1


def test_deny_wins_over_allow(world):
    assert judge(world, SEND, allow=("lab.send",), deny=("*",)).action == "deny"


def test_rules_that_cannot_be_read_deny_everything(world):
    parts = make_parts(world, allow=("*",))
    world.configure("deny = [")

    verdict = parts.gate.policy.judge(SEND, parts.new_grants(), attended=True)

    assert verdict.action == "deny"


async def test_a_tool_that_is_switched_off_is_not_asked_about(open_gate):
    harness = open_gate(deny)
    harness.switch_off("stub.send")

    assert await harness.reply(("stub.send", {})) == ["[error] denied: the tool is switched off"]


@pytest.mark.parametrize(
    ("path", "rule", "action"),
    [
        ("docs/a/b.md", "fs.write(docs/**)", "run"),
        ("docs/a/b.md", "fs.write(docs/*)", "ask"),
        ("docs2/b.md", "fs.write(docs/**)", "ask"),
        (".git/hooks/x", "fs.*", "ask"),
        ("sub/.GIT/config", "fs.*", "ask"),
        (".toolchat/tools/a.py", "fs.*", "ask"),
        ("sub/.toolchat/config.toml", "fs.*", "ask"),
        ("lib/own/a.py", "fs.*", "ask"),
        ("lib/OWN/a.py", "fs.*", "ask"),
        ("lib", "fs.*", "ask"),
        ("lib/other.py", "fs.*", "run"),
        (".", "fs.*", "run"),
        (".env", "fs.*", "ask"),
        (".ssh/config", "fs.*", "ask"),
        (".env", "fs.write(.e*)", "ask"),
        (".env", "fs.write(.env)", "run"),
        (".env", "fs.write(./.env)", "run"),
        ("*.key", "fs.write(*.key)", "ask"),
        (".env.example", "fs.write", "run"),
        ("a/Private/b", "fs.write", "deny"),
    ],
)
def test_path_rules_and_guarded_places(world, path, rule, action):
    options = {"allow": (rule,), "deny": ("fs.*(private)",), "tools": (world.folder / "lib/own",)}

    assert judge(world, on_path(world, path), **options).action == action


def test_a_secret_that_is_spelled_out_for_another_tool_still_asks(world):
    verdict = judge(world, on_path(world, ".env"), allow=("fs.read(.env)", "fs.write"))

    assert verdict.reason == ".env is a secret file"


def test_a_protected_place_can_be_read(world):
    assert judge(world, on_path(world, ".git/config", "read")).action == "run"


@pytest.mark.parametrize("allow", [(), ("fs.write(.env)",)])
def test_a_verdict_on_a_secret_is_sensitive_whyever_it_asks(world, allow):
    assert judge(world, on_path(world, ".env"), ask="all", allow=allow).sensitive


@pytest.mark.parametrize(("link", "target"), [(".env", "notes"), ("notes", ".env")])
async def test_a_secret_name_asks_at_either_end_of_a_link(world, link, target):
    (world.folder / link).symlink_to(world.write(target, "hidden words"))
    conversation = await world.conversation(deny, shipped=True)

    results = await world.turn(conversation, ("fs.read", {"path": link}))

    assert results == ["[error] denied by the user"]


def test_a_change_through_a_link_with_a_protected_name_asks(world):
    target = str(world.folder / "scripts/hook")
    call = make_call("fs.write", "write", paths=[target], aliases={target: ".git/hooks/hook"})

    assert judge(world, call, allow=("fs.*",)).action == "ask"


def test_a_write_that_is_too_large_to_undo_asks(world, monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_BYTES", 3)
    world.write("large", "1234")

    verdict = judge(world, on_path(world, "large"), ask="irreversible")

    assert verdict.action == "ask"
    assert verdict.reason.startswith("it cannot be undone")
