import sqlite3
import sys
import tomllib
from contextlib import closing
from pathlib import Path

import pytest

from tests.devtools.doctor.test_probe import obey
from tests.support.environment import KEY, write_file
from tests.support.server import answer, refusal
from toolchat.devtools.doctor import Check, Doctor
from toolchat.providers.credentials import Keyring


async def new_doctor(world, **options):
    conversation = await world.conversation(tools=(), **options)
    return Doctor(world.workspace, conversation.model)


async def examine(doctor, probe=False):
    return {check.topic: check async for check in doctor.examine(probe=probe)}


async def check_of(world, topic, **options):
    checks = await examine(await new_doctor(world, **options))
    return checks[topic]


async def test_the_machine_comes_first_then_the_tools_by_name_then_the_server(world):
    world.plugin("zoo.py", "@tool\ndef feed(): ...\n")
    world.configure('[mcp.art]\ncommand = "./absent"\n')

    checks = await examine(await new_doctor(world))

    machine = ["config", "sessions", "log", "keyring", "sandbox"]
    assert list(checks) == [*machine, "art", "zoo", "key", "server", "next"]


async def test_a_missing_config_is_no_fault(world):
    text = "~/config/toolchat/config.toml (none; the defaults apply)"

    assert await check_of(world, "config") == Check("good", "config", text)


async def test_a_config_is_named(world):
    world.configure("")

    assert (await check_of(world, "config")).text == "~/config/toolchat/config.toml"


async def test_a_sound_store_is_named(world):
    text = "~/data/toolchat/sessions.sqlite3: ok"

    assert await check_of(world, "sessions") == Check("good", "sessions", text)


async def test_an_inconsistent_store_is_a_fault(world):
    doctor = await new_doctor(world)
    with closing(sqlite3.connect(world.workspace.sessions.path)) as connection:
        connection.executescript("""
            CREATE TABLE odd (value);
            INSERT INTO odd VALUES (NULL);
            PRAGMA writable_schema = ON;
            UPDATE sqlite_master SET sql = 'CREATE TABLE odd (value NOT NULL)' WHERE name = 'odd';
        """)

    check = (await examine(doctor))["sessions"]

    assert check.status == "bad"
    assert "odd.value" in check.text


@pytest.mark.internal_error
async def test_a_log_that_has_entries_is_pointed_out(world):
    write_file(world.folders.data / "toolchat.log", "Traceback")
    text = "~/data/toolchat/toolchat.log holds internal errors. Report them, or delete it."

    assert await check_of(world, "log") == Check("note", "log", text)


async def test_a_keyring_that_answers_is_good(world):
    assert (await check_of(world, "keyring")).status == "good"


async def test_a_broken_keyring_is_noted_with_the_alternative(world):
    world.keyring = Keyring(backend=object())

    check = await check_of(world, "keyring")

    assert check.status == "note"
    assert "TOOLCHAT_API_KEY" in check.text


async def test_a_missing_sandbox_is_noted(world):
    world.variables["PATH"] = str(world.folder)

    check = await check_of(world, "sandbox")

    assert check.status == "note"
    assert check.text.startswith("no sandbox: ")
    assert "apt install bubblewrap" in check.text


async def test_an_api_key_that_cannot_be_passed_to_commands_is_noted(world):
    world.variables |= {"STRIPE_API_KEY": KEY, "NPM_TOKEN": "passed"}
    world.configure('sandbox_env = ["STRIPE_API_KEY", "NPM_TOKEN"]')

    assert (await check_of(world, "sandbox_env")).text.startswith("STRIPE_API_KEY holds")


async def test_a_plugin_is_listed_with_its_file(world):
    world.plugin("zoo.py", "@tool\ndef feed(): ...\n")
    text = "1 tool from ~/config/toolchat/tools/zoo.py"

    assert await check_of(world, "zoo") == Check("good", "zoo", text)


async def test_a_plugin_that_does_not_load_is_a_fault(world):
    world.plugin("zoo.py", "1 / 0\n")

    check = await check_of(world, "zoo")

    assert check.status == "bad"
    assert "ZeroDivisionError" in check.text
    assert check.text.endswith("Mend or remove ~/config/toolchat/tools/zoo.py")


async def test_an_mcp_server_that_does_not_start_is_shown_with_its_command(world):
    world.configure('[mcp.art]\ncommand = "./absent"\n')

    check = await check_of(world, "art")

    assert check.text.endswith("Mend the MCP server or its entry: ./absent")


async def test_the_shipped_tools_take_one_line(world):
    conversation = await world.conversation(tools=(), no_builtin=False)

    checks = await examine(Doctor(world.workspace, conversation.model))

    assert checks["shipped tools"].text.startswith("fs, net, ")
    assert "fs" not in checks


async def test_having_no_server_is_noted(world):
    check = await check_of(world, "server", base_url=None, model=None)

    assert check.status == "note"
    assert "none is chosen" in check.text


async def test_the_keys_source_is_named(world):
    assert await check_of(world, "key") == Check("good", "key", "TOOLCHAT_API_KEY")


async def test_having_no_key_is_fine_on_an_unknown_server(world):
    del world.variables["TOOLCHAT_API_KEY"]

    assert (await check_of(world, "key")).status == "good"


async def test_a_provider_with_no_key_is_told_how_to_give_one(world):
    del world.variables["TOOLCHAT_API_KEY"]

    checks = await examine(await new_doctor(world, profile="openai", base_url=None))

    assert "set OPENAI_API_KEY" in checks["key"].text
    assert checks["next"].text.startswith("Give openai a key")


async def test_the_local_model_needs_no_key(world):
    doctor = await new_doctor(world, profile="local", base_url=None, model=None)

    assert "key" not in await examine(doctor)


async def test_without_a_probe_the_server_is_sent_nothing(world):
    doctor = await new_doctor(world, model=None)

    await examine(doctor)

    assert world.server.bodies == []
    assert world.server.fetched == []
    assert doctor.suggested_config is None


async def test_a_servers_refusal_is_a_fault_that_shows_no_key(world):
    world.server.play(refusal(400, f"who is {KEY}"))

    check = (await examine(await new_doctor(world), probe=True))["server"]

    assert check.status == "bad"
    assert "who is" in check.text
    assert KEY not in check.text


async def test_a_bare_address_gets_a_new_profile(world):
    world.server.play(answer("Sunny."))
    doctor = await new_doctor(world)

    await examine(doctor, probe=True)

    profile = {"base_url": world.server.url, "model": "mock", "api": "text"}
    assert tomllib.loads(doctor.suggested_config) == {"profiles": {"mine": profile}}


async def test_a_named_profile_gets_additions(world):
    world.configure(f'[profiles.desk]\nbase_url = "{world.server.url}"\n')
    world.server.play(answer("Sunny."))
    doctor = await new_doctor(world, profile="desk", base_url=None)

    checks = await examine(doctor, probe=True)

    assert doctor.suggested_config == '# In your [profiles.desk]:\nmodel = "mock"\napi = "text"'
    assert checks["profile"].status == "note"
    assert checks["next"].text.startswith("Set the keys above in the config's [profiles.desk]")


async def test_a_built_in_profile_with_no_table_gets_one(world):
    world.server.play(answer("Sunny."))
    doctor = await new_doctor(world, profile="vllm")

    await examine(doctor, probe=True)

    assert doctor.suggested_config.startswith("[profiles.vllm]\n")


async def test_a_new_profile_takes_no_name_that_is_in_use(world):
    world.configure('[profiles.mine]\nmodel = "other"\n')
    world.server.play(answer("Sunny."))
    doctor = await new_doctor(world)

    await examine(doctor, probe=True)

    assert doctor.suggested_config.startswith("[profiles.mine2]\n")


async def test_the_headers_are_named_without_their_values(world):
    world.configure(f'[profiles.team]\nbase_url = "{world.server.url}"\nheaders.api-key = "hush"')

    assert await check_of(world, "headers", profile="team") == Check("good", "headers", "api-key")


async def test_a_proxy_is_named_without_its_password(world):
    world.variables["HTTPS_PROXY"] = "http://me:hush@proxy.test:3128"

    check = await check_of(world, "proxy", base_url="https://llm.test/v1")

    assert check.text == "requests go through the proxy proxy.test:3128 in HTTPS_PROXY"


@pytest.mark.parametrize("variable", ["HTTPS_PROXY", "SSL_CERT_FILE"])
async def test_a_wrong_variable_on_the_way_is_a_fault(world, variable):
    world.variables[variable] = "wrong://value"

    check = await check_of(world, "server", base_url="https://llm.test/v1")

    assert check.status == "bad"
    assert check.text.startswith(variable)


async def test_the_interpreter_is_shown_with_its_version(world):
    check = await check_of(world, "python", python=Path(sys.executable))

    assert f": 3.{sys.version_info.minor}, pydantic 2." in check.text


async def test_an_untrusted_projects_interpreter_is_not_run(world):
    world.write("python", "#!/bin/sh\ntouch ran\n").chmod(0o755)
    world.write(".toolchat/config.toml", 'python = "python"')

    assert "not trusted" in (await check_of(world, "project")).text
    assert not (world.folder / "ran").exists()


async def test_the_env_file_is_shown_without_its_values(world):
    check = await check_of(world, "env file", env_file=world.write("vars", "A=1\nB=2"))

    assert check == Check("good", "env file", "~/work/vars: 2 variables")


async def test_a_malformed_env_file_does_not_end_the_examination(world):
    checks = await examine(await new_doctor(world, env_file=world.write("vars", "A='1")))

    assert checks["env file"].status == "bad"
    assert "server" in checks


async def test_a_server_that_fails_is_never_called_good(world):
    world.server.play(refusal(404, "Not Found"))
    doctor = await new_doctor(world)

    checks = [check async for check in doctor.examine(probe=True)]

    assert [check.status for check in checks if check.topic == "server"] == ["bad"]


async def test_with_nothing_set_up_the_next_step_is_the_guided_start(world):
    check = await check_of(world, "next", base_url=None, model=None)

    assert check.text.startswith("Start `toolchat`. It guides you")


async def test_a_fault_is_the_next_step_before_a_missing_server(world):
    world.plugin("zoo.py", "1 / 0\n")

    check = await check_of(world, "next", base_url=None, model=None)

    assert check.text.startswith('Mend the fault marked "zoo"')


async def test_of_several_faults_the_servers_is_the_next_step(world):
    world.plugin("zoo.py", "1 / 0\n")
    world.server.play(refusal(404, "Not Found"))

    checks = await examine(await new_doctor(world), probe=True)

    assert checks["next"].text.startswith('Mend the fault marked "server"')


async def test_an_untrusted_project_is_the_next_step_once_there_is_a_server(world):
    world.write(".toolchat/tools/zoo.py", "")

    assert "`toolchat trust`" in (await check_of(world, "next")).text


async def test_a_server_that_was_not_tried_is_the_next_step(world):
    assert "without --no-probe" in (await check_of(world, "next")).text


async def test_a_new_profile_is_the_next_step_and_allows_for_what_is_ignored(world):
    world.server.play(answer("Sunny."))

    checks = await examine(await new_doctor(world), probe=True)

    assert checks["native calls"].text == "ignored; the profile can do without it"
    assert "`toolchat --profile mine`" in checks["next"].text


async def test_a_profile_that_matches_needs_no_change(world):
    world.server.fallback = obey
    first = await new_doctor(world)
    await examine(first, probe=True)
    world.configure(first.suggested_config)
    doctor = await new_doctor(world, profile="mine", base_url=None)

    checks = await examine(doctor, probe=True)

    assert checks["next"].text.startswith("All is well.")
    assert doctor.suggested_config is None
