"""What a server's hints do by themselves, and once the user has adopted them."""

import shutil
import subprocess

import pytest

from tests.support.hinted import ADD, PUT, SEND, STATUS, Desk
from tests.support.server import answer, asking, refusal
from tests.support.world import approve
from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.gate.state_file import StateFile

ALLOWED = {"allow": ("desk.*",)}
SKIPPED = "[error] not run again: the same call already ran in this turn. Use its result"
REFUSED = "[error] not run: it repeats an irreversible call of this turn"


@pytest.fixture
def desk(world):
    return Desk(world)


@pytest.mark.parametrize(
    ("calls", "last_result"),
    [
        pytest.param([STATUS, STATUS], "call 2", id="a poll runs"),
        pytest.param([STATUS, SEND, STATUS], "call 3", id="a read runs after a change"),
        pytest.param([SEND, STATUS, SEND], SKIPPED, id="a read excuses no repeat"),
        pytest.param([ADD, ADD], SKIPPED, id="a write is pointless twice"),
        pytest.param([ADD, SEND, ADD], "call 3", id="a write runs after a change"),
        pytest.param([PUT, SEND, PUT], "call 3", id="an idempotent call runs after a change"),
        pytest.param([SEND, ADD, SEND], REFUSED, id="a call with no hint asks"),
    ],
)
async def test_the_repeat_rule_believes_hints(world, desk, calls, last_result):
    results = await world.turn(await desk.launch(**ALLOWED), *calls)

    assert results[-1] == last_result


@pytest.mark.parametrize(
    ("calls", "last_result"),
    [
        ([STATUS, STATUS], SKIPPED),
        ([PUT, SEND, PUT], REFUSED),
        ([SEND, STATUS, SEND], REFUSED),
    ],
)
async def test_the_users_own_effects_win_in_the_repeat_rule(world, desk, calls, last_result):
    desk.configure(effects={"*": "irreversible"})

    results = await world.turn(await desk.launch(**ALLOWED), *calls)

    assert results[-1] == last_result


async def test_a_hinted_read_excuses_no_repeat_after_a_resume(world, desk):
    first = await desk.launch(**ALLOWED)
    world.server.play(asking(SEND, STATUS), refusal(400, "no"))
    await first.send("go")
    conversation = await desk.relaunch(**ALLOWED)
    await conversation.open_session(await world.workspace.sessions.find(first.status.info.id))

    world.server.play(asking(SEND, STATUS), answer("ok"))
    await conversation.retry()

    assert world.server.results[-2:] == [SKIPPED, "call 1"]


async def test_a_hinted_read_still_asks_and_runs_as_a_change(world, desk):
    await world.turn(await desk.launch(approve), STATUS)

    assert len(world.approval_requests) == 1
    assert world.events_of(ev.CallRunning)[0].effect == "irreversible"


async def test_an_adopted_read_runs_unasked_and_may_be_polled(world, desk):
    conversation = await desk.launch()

    await desk.adopt()

    assert sorted(await world.turn(conversation, STATUS, STATUS)) == ["call 1", "call 2"]
    assert world.events_of(ev.CallReady)[0].effect == "read"


async def test_adopted_effects_last_and_are_kept_outside_the_workspace(world, desk):
    await desk.launch()
    await desk.adopt()

    await desk.relaunch()

    effects = [desk.spec(name).effect for name, _ in (STATUS, ADD, PUT, SEND)]
    assert effects == ["read", "write", "irreversible", "irreversible"]
    assert list(world.folder.iterdir()) == []


async def test_an_adopted_effect_does_not_reach_another_workspace(world, desk):
    await desk.launch()
    await desk.adopt()

    await desk.relaunch(workspace=world.write("other/file", "").parent)

    assert desk.spec("desk.status").effect == "irreversible"


async def test_the_users_own_effects_win_over_an_adopted_hint(desk):
    await desk.launch()
    await desk.adopt()

    desk.configure(effects={"status": "write"})
    await desk.relaunch()

    assert desk.spec("desk.status").effect == "write"


async def test_a_hint_that_another_toolchat_takes_back_lets_no_call_run(world, desk):
    conversation = await desk.launch()
    await desk.adopt()
    specs = world.workspace.tools.specs

    await (await world.open()).effects.take_back(specs)

    assert await world.turn(conversation, STATUS) == [
        "[error] not run: its effect changed meanwhile. Send it again"
    ]


async def test_a_call_that_waits_still_runs_once_its_hint_is_adopted(world, desk):
    async def adopt_and_approve(request):
        await desk.adopt()
        return await approve(request)

    assert await world.turn(await desk.launch(adopt_and_approve), STATUS) == ["call 1"]


async def test_a_damaged_file_of_effects_names_its_remedy(world):
    StateFile("effects", world.folder, world.folders).write(["desk.status"])

    with pytest.raises(ToolchatError, match=r"effects\.json is damaged\. Remove it"):
        await world.open()


@pytest.mark.real
async def test_the_second_git_status_of_a_turn_gives_fresh_data(world):
    server = shutil.which("mcp-server-git")
    if server is None:
        pytest.skip("mcp-server-git is not installed")
    subprocess.run(["git", "init", "-q", world.folder], check=True)
    world.write("new.txt", "text")
    world.configure(f'[mcp.git]\ncommand = "{server}"')
    conversation = await world.conversation(allow=("git.*",))
    await world.workspace.tools.load_all()
    status = ("git.git_status", {"repo_path": str(world.folder)})
    add = ("git.git_add", {"repo_path": str(world.folder), "files": ["new.txt"]})

    before, _, after = await world.turn(conversation, status, add, status)

    assert "Untracked" in before
    assert "to be committed" in after
