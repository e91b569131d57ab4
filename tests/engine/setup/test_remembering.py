import json
import sqlite3
import sys
from contextlib import closing
from dataclasses import fields, replace
from pathlib import Path

import pytest

from tests.engine.setup.support import notices, record, resume, say
from tests.support.world import LAB
from toolchat.config.options import Options
from toolchat.config.set_fields import SetField
from toolchat.config.setup import REMEMBERED_OPTIONS, SERVER_OPTIONS, Setup
from toolchat.core.errors import ConfigError
from toolchat.engine.workspace import WorkspaceReopened
from toolchat.sessions.setup_query import read_setup

WARM = (SetField("temperature", "0.9"),)


@pytest.fixture
def everything(world):
    """These give each remembered option a value."""
    return {
        "profile": "ollama",
        "base_url": world.server.url,
        "model": "other",
        "api": "chat",
        "strict": False,
        "effort": "low",
        "set_fields": WARM,
        "no_stream": True,
        "no_builtin": True,
        "tools": (LAB,),
        "mcp": (world.write("mcp.json", '{"mcpServers": {}}'),),
        "python": Path(sys.executable),
        "env_file": world.write("shop.env", "SHOP=1\n"),
        "stubs": world.write("stubs.toml", ""),
        "system": "Be brief.",
        "deny": ("lab.send",),
        "ask": "all",
    }


async def record_without_reply(world, **options):
    conversation = await world.conversation(**options)
    await conversation.call("nothing", "{}")
    return conversation.status.info


def test_a_remembered_option_has_the_default_of_the_option():
    assert Setup.from_options(Options()) == Setup()


def test_no_permission_is_among_the_remembered_options():
    assert "allow" not in {each.name for each in fields(Setup)}


async def test_every_option_comes_back(world, everything):
    await resume(world, await record_without_reply(world, **everything))

    options = world.workspace.settings.options
    assert {name: getattr(options, name) for name in REMEMBERED_OPTIONS} == everything


async def test_the_next_request_has_the_same_tools_prompt_and_fields(world):
    info = await record(world, system="Be brief.", set_fields=WARM)
    first = world.server.last

    await say(world, await resume(world, info))

    assert world.server.last["messages"][0] == first["messages"][0]
    assert world.server.last | {"messages": []} == first | {"messages": []}


async def test_resuming_says_what_came_back(world):
    await resume(world, await record(world, deny=("lab.send",)))

    assert (
        f"Restored from the session: --base-url {world.server.url} --model mock --no-builtin "
        f"--tools {LAB} --deny lab.send." in notices(world)
    )


async def test_a_remembered_rule_denies_a_call_that_an_option_allows(world):
    info = await record(world, deny=("lab.*",))
    conversation = await resume(world, info, allow=("lab.*",))

    await world.workspace.tools.load_all()
    ended = await conversation.call("lab.echo", '{"text": "hi"}')

    assert ended.state == "denied"


async def test_deny_adds_and_the_sum_is_remembered(world):
    info = await record(world, deny=("lab.send",))
    await resume(world, info, deny=("lab.echo", "lab.send"))

    await resume(world, info)

    assert world.workspace.settings.options.deny == ("lab.send", "lab.echo")


async def test_allow_rules_and_a_laxer_level_do_not_come_back(world):
    info = await record(world, allow=("lab.*",), ask="irreversible")

    conversation = await resume(world, info)

    assert (await conversation.read_rules()).allow == []
    assert world.workspace.ask_level == "changes"


async def test_changes_made_after_the_last_turn_are_remembered(world):
    conversation = await world.conversation()
    await say(world, conversation)
    await conversation.model.switch(replace(conversation.model.choice, model="b", set_fields=WARM))
    conversation.system_prompt = ""
    world.workspace.set_ask_level("all")
    world.workspace.tools.set_enabled("lab.echo", False)

    conversation = await resume(world, conversation.status.info)
    await say(world, conversation)

    assert (world.server.last["model"], world.server.last["temperature"]) == ("b", 0.9)
    assert world.server.last["messages"][0]["role"] == "user"
    assert world.workspace.ask_level == "all"
    assert "lab__echo" not in world.server.offered()


async def test_a_change_is_saved_before_toolchat_ends(world):
    conversation = await world.conversation()
    await say(world, conversation)

    world.workspace.set_ask_level("all")
    await conversation._session.flush()

    assert read_setup(world.workspace.sessions.database, conversation.status.info.id).ask == "all"


async def test_an_unchanged_setup_is_saved_once(world):
    info = await record(world)
    await say(world, await resume(world, info))

    records = await world.workspace.sessions.read_records(info.id)

    assert [event.kind for _, event in records].count("setup_saved") == 1


async def test_opening_a_session_with_other_options_does_not_make_it_the_latest(world):
    older = await record(world)
    newer = await record(world)
    await resume(world, older, model="other")
    await world.close()

    workspace = await world.open()

    assert (await workspace.sessions.find_latest(world.folder)).id == newer.id


async def test_a_given_option_replaces_the_remembered_one_and_says_so(world):
    info = await record(world, system="Be brief.", ask="all")
    other = world.write("other/none.py", "").parent

    conversation = await resume(world, info, tools=(other,), ask="changes", system="")

    assert world.workspace.settings.options.tools == (other,)
    assert world.workspace.ask_level == "changes"
    assert conversation.system_prompt == conversation.default_system_prompt
    assert "Your options replace the session's --tools, --system, --ask." in notices(world)


@pytest.mark.parametrize("given", [{"profile": "vllm"}, {"base_url": "http://127.0.0.1:1/v1"}])
async def test_another_server_drops_all_that_went_with_the_first(world, everything, given):
    await resume(world, await record_without_reply(world, **everything), **given)

    options = world.workspace.settings.options
    expected = replace(Setup(), **given)
    assert all(getattr(options, name) == getattr(expected, name) for name in SERVER_OPTIONS)
    assert options.system == "Be brief."


async def test_another_model_keeps_the_server_and_its_fields(world):
    conversation = await resume(world, await record(world, set_fields=WARM), model="other")

    await say(world, conversation)

    assert (world.server.last["model"], world.server.last["temperature"]) == ("other", 0.9)


async def test_the_configs_default_server_is_remembered_by_name(world):
    profiles = f'[profiles.mine]\nbase_url = "{world.server.url}"\nmodel = "mock"\n'
    world.configure(f'profile = "mine"\n{profiles}')
    info = await record(world, base_url=None, model=None)
    world.configure(f'profile = "vllm"\n{profiles.replace("mock", "newer")}')

    conversation = await resume(world, info)

    assert (conversation.model.server.name, conversation.model.profile.model) == ("mine", "mock")


async def test_what_the_users_config_gave_is_read_again(world):
    world.configure('system = "Old."\nask = "all"\ndeny = ["lab.send"]')
    info = await record(world)
    world.configure('system = "New."')

    conversation = await resume(world, info)

    assert (conversation.system_prompt, world.workspace.ask_level) == ("New.", "changes")
    assert (await conversation.read_rules()).deny == []


async def test_what_the_projects_config_gave_is_gone_with_its_trust(world):
    world.write("own.py", "from toolchat import tool\n@tool\ndef total(): return 1\n")
    world.write(".toolchat/config.toml", 'system = "Of the shop."\ntools = ["own.py"]')
    project = (await world.open()).project
    await project.trust(await project.read_files())
    info = await record(world, tools=())
    assert "Of the shop." in world.server.bodies[-1]
    assert "own__total" in world.server.offered()
    await project.trust({})

    await say(world, await resume(world, info))

    assert "Of the shop." not in world.server.bodies[-1]
    assert "own__total" not in world.server.offered()


async def test_trust_is_checked_again(world):
    plugin = world.write(".toolchat/tools/own.py", "")
    project = (await world.open()).project
    await project.trust(await project.read_files())
    info = await record(world)
    plugin.write_text('open("loaded", "w").close()')

    await say(world, await resume(world, info))

    assert not (world.folder / "loaded").exists()


async def test_forgetting_brings_the_shipped_tools_back_and_keeps_the_rest(world):
    info = await record(world, deny=("lab.send",))

    await say(world, await resume(world, info, forget=("no-builtin", "tools")))

    assert "fs__read" in world.server.offered()
    assert "lab__echo" not in world.server.offered()
    assert world.workspace.settings.options.deny == ("lab.send",)


async def test_forgetting_all_leaves_nothing(world, everything):
    info = await record_without_reply(world, **everything)

    assert (await resume(world, info, forget=("all",))).setup == Setup()


@pytest.mark.parametrize("name", ["mcp", "env_file"])
async def test_a_file_that_is_gone_is_named_with_a_way_on(world, everything, name):
    info = await record_without_reply(world, **everything)
    (path,) = everything[name] if name == "mcp" else [everything[name]]
    path.unlink()
    flag = name.replace("_", "-")

    with pytest.raises(ConfigError, match=f"--{flag} {path}.*--resume {info.id} --forget {flag}"):
        await resume(world, info)
    await resume(world, info, forget=(flag,))

    assert world.workspace.ask_level == "all"


async def test_a_file_with_named_functions_is_not_taken_for_gone(world):
    world.write("shop.py", 'def total() -> int:\n    """Sum up."""\n    return 1\n')
    info = await record(world, tools=(world.folder / "shop.py:total",))

    await resume(world, info)

    assert world.workspace.settings.options.tools == (world.folder / "shop.py:total",)


async def test_a_profile_that_is_gone_does_not_lead_to_another_server(world):
    world.configure(f'[profiles.mine]\nbase_url = "{world.server.url}"')
    info = await record(world, profile="mine", base_url=None)
    world.configure('profile = "vllm"')

    with pytest.raises(ConfigError, match=r"'mine' is no longer in the config.*--forget server"):
        await resume(world, info)


async def test_a_profile_that_has_moved_is_pointed_out(world):
    world.configure(f'[profiles.mine]\nbase_url = "{world.server.url}"')
    info = await record(world, profile="mine", base_url=None)
    world.configure('[profiles.mine]\nbase_url = "http://127.0.0.1:1/v1"')

    await resume(world, info)

    assert f"led to {world.server.url}, and now leads to http://127.0.0.1:1/v1" in notices(world)


async def test_a_local_models_relative_path_is_made_absolute(world):
    conversation = await world.conversation(profile="local", base_url=None, model="./tiny.gguf")

    assert conversation.setup.model == str(Path.cwd() / "tiny.gguf")


async def test_another_workspace_gets_the_same_tools_and_a_warning(world):
    elsewhere = world.write("../elsewhere/file", "").parent.resolve()

    await say(world, await resume(world, await record(world), workspace=elsewhere))

    assert "lab__echo" in world.server.offered()
    assert f"This session began in {world.folder}" in notices(world)


async def test_a_session_whose_setup_cannot_be_read_opens_only_if_it_is_given_up(world):
    info = await record(world, shipped=True, deny=("fs.*",))
    with closing(sqlite3.connect(world.folders.data / "sessions.sqlite3")) as store, store:
        store.execute("UPDATE events SET data = '{\"setup\": 1' WHERE kind = 'setup_saved'")
    fork = await (await world.open()).sessions.fork(info)

    for each in (info, fork):
        with pytest.raises(ConfigError, match=r"setup cannot be read.*--forget all"):
            await resume(world, each)
    await resume(world, info, forget=("all",), deny=("lab.send",))

    assert (await resume(world, info)).setup == Setup(deny=("lab.send",))


async def test_a_remembered_server_starts_where_it_did_and_not_in_another_workspace(world):
    def write_server(folder):
        world.write(f"{folder}/server.py", f"open('{world.folder}/ran', 'a').write('{folder} ')")

    write_server(".")
    write_server("../clone")
    servers = {"mcpServers": {"own": {"command": sys.executable, "args": ["server.py"]}}}
    info = await record(world, mcp=(world.write("mcp.json", json.dumps(servers)),))

    for _ in range(2):
        await say(world, await resume(world, info, workspace=world.folder.with_name("clone")))

    assert (world.folder / "ran").read_text().split() == [".", ".", "."]


async def test_an_mcp_file_that_is_given_anew_starts_in_the_current_workspace(world):
    file = world.write("mcp.json", '{"mcpServers": {}}')
    elsewhere = world.write("../elsewhere/file", "").parent.resolve()
    info = await record(world, mcp=(file,))

    conversation = await resume(world, info, workspace=elsewhere, mcp=(file,))

    assert conversation.setup.mcp_folder == elsewhere


async def test_a_plugin_has_ended_before_a_resumed_session_starts_it_again(world):
    source = """
        import atexit, time
        print("start", file=open("order", "a"), flush=True)

        @atexit.register
        def end():
            time.sleep(0.3)
            print("end", file=open("order", "a"), flush=True)
    """
    world.plugin("own.py", source)
    info = await record(world, system="Another.")
    conversation = await world.conversation()
    await world.workspace.tools.load_all()
    seen = []

    def note_order(event):
        if isinstance(event, WorkspaceReopened):  # The chat loads the tools when it hears this.
            seen.extend((world.folder / "order").read_text().split())

    conversation.subscribe(note_order)
    await world.workspace.resume(conversation, info)

    assert seen == ["start", "end", "start", "end"]


async def test_the_debugger_answers_the_restored_plugins(world):
    class Debugger:
        async def ask(self, pause):
            paused_in.append(pause.function)
            return "continue"

        def leave(self):
            pass

    paused_in = []
    world.plugin("own.py", '@tool(effect="read")\ndef stop():\n    breakpoint()\n    return 1')
    info = await record(world)
    conversation = await world.conversation()
    world.workspace.set_debugger(Debugger())
    await world.workspace.resume(conversation, info, at_launch=True)

    await conversation.call("own.stop", "{}")

    assert paused_in == ["stop"]
