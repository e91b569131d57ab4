import threading

import pytest

from tests.gate.harness import SEND
from toolchat.core import events as ev
from toolchat.core.approval import Approve, Grant, Rule, RuleSource
from toolchat.core.errors import ToolchatError
from toolchat.gate.grants import Grants
from toolchat.gate.state_file import StateFile

SESSION = RuleSource.SESSION_GRANT
WORKSPACE = RuleSource.WORKSPACE_GRANT
LAB_SEND = ("lab.send", {"to": "ada"})


def granting(scope):
    async def grant(request):
        return Approve(request, Grant(request.verdict.suggested_rules, scope))

    return grant


@pytest.fixture
def grants(world):
    return Grants(world.folder, world.folders)


@pytest.mark.parametrize("scope", [SESSION, WORKSPACE])
async def test_a_grant_covers_only_the_rule_shown(world, open_gate, scope):
    harness = open_gate(granting(scope))

    for command in ("echo *", "echo *", "echo b"):
        harness.start_turn()
        await harness.reply(("stub.send", {"command": command}))

    assert [event.by for event in world.events_of(ev.CallDecided)] == [
        f"the user, with stub.send(echo [*]) {scope}",
        f"rule stub.send(echo [*]) ({scope})",
        f"the user, with stub.send(echo b) {scope}",
    ]


@pytest.mark.parametrize(("scope", "times_asked"), [(SESSION, 2), (WORKSPACE, 1)])
async def test_only_a_workspace_grant_outlives_its_session(world, scope, times_asked):
    conversation = await world.conversation(granting(scope))
    await world.turn(conversation, LAB_SEND)
    await world.turn(conversation, LAB_SEND)

    await conversation.open_session(None)
    await world.turn(conversation, LAB_SEND)

    assert len(world.approval_requests) == times_asked


async def test_two_conversations_do_not_share_a_session_grant(world):
    await world.turn(await world.conversation(granting(SESSION)), LAB_SEND)

    await world.turn(world.workspace.new_conversation(), LAB_SEND)

    assert world.runs == ["send ada"]


@pytest.mark.parametrize(("scope", "runs"), [(SESSION, []), (WORKSPACE, ["stub.send"])])
async def test_only_a_workspace_grant_reaches_the_next_launch(open_gate, scope, runs):
    await open_gate(granting(scope)).reply(SEND)
    later = open_gate()

    await later.reply(SEND)

    assert later.stub.runs == runs


def test_a_grant_is_kept_outside_the_workspace(world, grants):
    grants.add(Grant(("a.b",), WORKSPACE))

    assert list(world.folder.iterdir()) == []
    assert world.folders.data.stat().st_mode & 0o777 == 0o700


def test_a_grant_does_not_reach_another_workspace(world, grants):
    grants.add(Grant(("a.b",), WORKSPACE))

    assert Grants(world.folder / "other", world.folders).read() == []


def test_a_rule_that_is_granted_twice_is_listed_once(grants):
    grants.add(Grant(("a.b", "a.b"), SESSION))

    assert len(grants.read()) == 1


@pytest.mark.parametrize("scope", [SESSION, WORKSPACE])
def test_revoking_a_grant_keeps_the_others(grants, scope):
    grants.add(Grant(("a__b(c)", "a.d"), scope))

    grants.revoke(Rule.parse("a__b(c)", scope))

    assert grants.read() == [Rule.parse("a.d", scope)]


def test_a_grant_in_one_session_does_not_bring_back_what_another_revokes(
    world,
    grants,
    monkeypatch,
):
    grants.add(Grant(("a.old",), WORKSPACE))
    other_session = Grants(world.folder, world.folders)
    old_rule = Rule.parse("a.old", WORKSPACE)
    revoking = threading.Thread(target=other_session.revoke, args=[old_rule])
    write = StateFile.write

    def write_late(file, value, **beside):
        if threading.current_thread() is not revoking:
            revoking.start()
            revoking.join(0.2)
        write(file, value, **beside)

    monkeypatch.setattr(StateFile, "write", write_late)

    grants.add(Grant(("a.new",), WORKSPACE))
    revoking.join()

    assert grants.read() == [Rule.parse("a.new", WORKSPACE)]


def test_a_rule_from_a_file_cannot_be_revoked(grants):
    with pytest.raises(ToolchatError, match=r"comes from config\.toml; remove it there"):
        grants.revoke(Rule.parse("a.b", RuleSource.USER_CONFIG))


@pytest.mark.parametrize("content", ["{", "{}", "[]"])
def test_a_damaged_file_of_grants_names_its_remedy(world, grants, content):
    grants.add(Grant(("a.b",), WORKSPACE))
    StateFile("grants", world.folder, world.folders).path.write_text(content)

    with pytest.raises(ToolchatError, match=r"is damaged\. Remove it"):
        grants.read()


def test_a_file_that_cannot_be_saved_says_so(world):
    (world.folders.ensure_data() / "workspaces").touch()

    with pytest.raises(ToolchatError, match="could not be saved"):
        StateFile("grants", world.folder, world.folders).write([])


def test_a_data_folder_that_is_a_file_is_not_mistaken_for_damaged_grants(world, grants):
    world.write(world.folders.data, "")

    assert grants.read() == []


def test_a_revoked_grant_does_not_live_on_among_the_sessions(grants):
    grants.add(Grant(("a.b",), WORKSPACE))
    grants.add(Grant(("a.c",), SESSION))

    grants.revoke(Rule.parse("a.b", WORKSPACE))

    assert grants.read() == [Rule.parse("a.c", SESSION)]
