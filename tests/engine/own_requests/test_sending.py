"""A request of the user's own is sent as it was, but for what the user changes."""

import json

import pytest

from tests.engine.own_requests.support import (
    GET,
    MESSAGES,
    REQUEST,
    TOOLS,
    bodies,
    launch_options,
    load,
    request_with,
    resume,
    user,
)
from tests.engine.support import notices, say
from tests.support.server import answer, asking, blocks, items, message_item, refusal, text_block
from toolchat.config.set_fields import SetField
from toolchat.core.errors import ConfigError

KEY = "sk-0123456789abcdef0123456789"


def profile_config(world):
    return f"""
        [profiles.mine]
        base_url = "{world.server.url}"
        model = "ours"
        api = "responses"
        stream = false
        reasoning_effort = "high"
        extra_body = {{ seed = 2 }}
        """


async def test_nothing_of_the_workspace_or_the_profile_is_added(world):
    world.write("AGENTS.md", "Speak like a pirate.")
    world.configure('system = "Ours."\n' + profile_config(world))
    conversation = await load(world, profile="mine", base_url=None, no_builtin=False)

    await say(world, conversation, None)

    assert bodies(world) == [REQUEST]


async def test_a_profiles_model_does_not_come_in_on_resuming(world):
    world.configure(profile_config(world))
    conversation = await load(world, profile="mine", base_url=None)
    await say(world, conversation, None)

    await say(world, await resume(world, conversation.status.info.id, base_url=None))

    assert world.server.last["model"] == "theirs"


async def test_the_model_variable_gives_way_to_the_request_but_not_for_good(world):
    conversation = await load(world, model="standing", from_variables=frozenset({"model"}))
    await say(world, conversation, None)
    await conversation.open_session(None)
    await say(world, conversation)

    assert [body["model"] for body in bodies(world)] == ["theirs", "standing"]


async def test_a_chosen_model_outlasts_the_model_variable(world):
    conversation = await load(world, model="other")
    variable = {"model": "standing", "from_variables": frozenset({"model"})}

    resumed = await resume(world, conversation.status.info.id, base_url=None, **variable)
    await say(world, resumed, None)

    assert world.server.last["model"] == "other"


@pytest.mark.parametrize(
    ("options", "changes"),
    [
        ({"model": "other"}, {"model": "other"}),
        ({"set_fields": (SetField("seed", "7"),)}, {"seed": 7}),
        ({"no_stream": True}, {"stream": False}),
        ({"effort": "low"}, {"reasoning_effort": "low"}),
        ({"no_parallel": True}, {"parallel_tool_calls": False}),
        ({"system": " "}, {"messages": MESSAGES[1:]}),
        (
            {"tool_choice": "shop__refund"},
            {"tool_choice": {"type": "function", "function": {"name": "shop__refund"}}},
        ),
    ],
)
async def test_an_option_changes_only_what_it_names(world, options, changes):
    await say(world, await load(world, **options), None)

    assert bodies(world) == [REQUEST | changes]


async def test_asking_for_auto_lifts_the_requests_own_choice(world):
    conversation = await load(world, REQUEST | {"tool_choice": "required"}, tool_choice="auto")

    await say(world, conversation, None)

    assert bodies(world) == [REQUEST]


async def test_a_request_with_no_model_is_given_none(world):
    body = {"messages": [user("hi")], "tools": TOOLS}

    await say(world, await load(world, body), None)

    assert bodies(world) == [body]


async def test_a_forced_choice_binds_only_the_first_request(world):
    forced = REQUEST | {"tool_choice": "required"}
    conversation = await load(world, forced)
    world.server.play(asking(GET))

    await say(world, conversation, "Look it up.")

    first, second = bodies(world)
    assert first == forced | {"messages": [*MESSAGES, user("Look it up.")]}
    assert second["tool_choice"] == "auto"
    assert second["messages"][:-2] == first["messages"]


@pytest.mark.parametrize(
    "message",
    [
        "This model's maximum context length is 10 tokens.",
        "Unrecognized request argument supplied: stream_options",
        "This model does not support tools.",
    ],
)
async def test_a_refusal_is_reported_and_not_worked_round(world, message):
    conversation = await load(world, REQUEST | {"stream_options": {"include_usage": True}})
    world.server.play(refusal(400, message))

    ended = await conversation.send(None)

    assert message in ended.message
    assert "--api text" not in ended.message
    assert len(world.server.bodies) == 1


async def test_a_loaded_tool_that_the_request_lacks_cannot_be_called(world):
    options = launch_options(world)
    del options["tools"]
    conversation = await world.conversation(allow=("*",), **options)
    await world.workspace.open_request(conversation)

    (result,) = await world.turn(conversation, ("lab.send", {"to": "ada"}))

    assert result.startswith("[error]")
    assert world.runs == []


async def test_a_cut_result_does_not_send_the_model_to_a_tool_that_it_lacks(world):
    conversation = await world.conversation(**launch_options(world, stub="x" * 100_000))
    await world.workspace.open_request(conversation)

    (result,) = await world.turn(conversation, GET)

    assert "characters cut]" in result
    assert world.server.last["tools"] == TOOLS


@pytest.mark.parametrize(
    ("body", "reply"),
    [
        ({"model": "m", "input": "hi"}, items(message_item("ok"))),
        (
            {"model": "m", "max_tokens": 9, "system": "Be brief.", "messages": [user("hi")]},
            blocks(text_block("ok")),
        ),
    ],
)
async def test_the_api_is_the_requests(world, body, reply):
    conversation = await load(world, body, stubs=None)
    world.server.play(reply)

    ended = await conversation.send(None)

    assert ended.outcome == "done"
    assert bodies(world) == [body]


async def test_resuming_with_another_api_is_refused(world):
    conversation = await load(world)

    with pytest.raises(ConfigError, match="does not translate it to messages"):
        await resume(world, conversation.status.info.id, api="messages")


async def test_calls_at_the_end_with_no_result_are_sent_as_they_are(world):
    body = request_with(MESSAGES[:3])

    await say(world, await load(world, body), None)

    assert bodies(world) == [body]
    assert "has no result" in notices(world)[0]


async def test_changes_come_back_without_the_file(world):
    conversation = await load(world, model="other")
    await conversation.describe_tool("get_order", "New.")
    conversation.system_prompt = "Be brief."

    await say(world, await resume(world, conversation.status.info.id, base_url=None), None)

    sent = world.server.last
    assert sent["model"] == "other"
    assert sent["messages"][0]["content"] == "Be brief."
    assert [tool["function"]["description"] for tool in sent["tools"]] == ["New.", "Old."]


async def test_a_key_in_the_file_is_not_used_or_stored(world):
    body = json.dumps(request_with([user(f"My key is {KEY}")]))
    curl = (
        f"curl http://127.0.0.1:9/v1/chat/completions -H 'Authorization: Bearer {KEY}' -d '{body}'"
    )
    conversation = await load(world, request=world.write("request.sh", curl))

    await say(world, conversation, None)
    await world.close()

    files = [path for path in world.folders.home.rglob("*") if path.is_file()]
    assert [path.name for path in files if KEY.encode() in path.read_bytes()] == ["request.sh"]
    assert KEY not in str(world.server.headers[0])


def test_run_needs_no_prompt_and_prints_only_the_new_answer(world):
    world.server.play(answer("On Monday."))
    file = launch_options(world)["request"]

    done = world.cli("run", "--base-url", world.server.url, "--request", file)

    assert done.stdout == "On Monday.\n"


def test_a_request_cannot_go_into_another_session(world):
    with pytest.raises(ConfigError, match="--request starts a new session"):
        world.settings(continue_latest=True, **launch_options(world))


SHELL_REQUEST = {"model": "m", "input": "List.", "tools": [{"type": "shell"}], "stream": True}
SHELL_CALL = {"type": "shell_call", "id": "s", "call_id": "c", "action": {"commands": ["ls"]}}


async def test_a_stub_answers_a_shell_call_in_that_tools_own_form(world):
    stubs = world.write("shell.toml", '[[stub]]\ntool = "shell"\nresult = "a.py"')
    conversation = await load(world, SHELL_REQUEST, stubs=stubs)
    world.server.play(items(SHELL_CALL), items(message_item("One file.")))

    await conversation.send(None)

    run = {"stdout": "a.py", "stderr": "", "outcome": {"type": "exit", "exit_code": 0}}
    output = {"type": "shell_call_output", "call_id": "c", "output": [run]}
    assert world.server.last["input"][1:] == [SHELL_CALL, output]


async def test_the_user_is_told_that_a_key_in_the_request_is_not_sent(world):
    world.variables["OTHER_API_KEY"] = KEY

    await load(world, request_with([user(f"Use {KEY}")]))

    assert any("The request held a key" in text for text in notices(world))


def test_run_sends_a_piped_request_even_if_it_ends_with_the_models_words(world):
    prefilled = request_with(MESSAGES[:5])
    world.server.play(answer("Hello."))

    done = world.cli(
        "run", "--base-url", world.server.url, "--request", "-", stdin=json.dumps(prefilled)
    )

    assert bodies(world) == [prefilled]
    assert done.returncode == 0


async def test_the_user_is_told_that_half_a_surrogate_pair_is_replaced(world):
    await load(world, request_with([user("Cut \ud83d")]))

    assert "half a surrogate pair" in notices(world)[0]


async def test_a_rule_for_a_tool_of_the_request_is_not_said_to_do_nothing(world):
    conversation = await load(world, deny=("get_order(A1)", "get_ordre"))

    await say(world, conversation, "Go on.")

    [warning] = notices(world)
    assert "get_ordre" in warning


async def test_a_body_that_also_fits_the_profiles_api_is_warned_of(world):
    world.configure(f'[profiles.mine]\nbase_url = "{world.server.url}"\napi = "messages"')

    await load(world, {"messages": [user("Hi")]}, profile="mine", base_url=None)

    assert "give --api messages" in notices(world)[0]


async def test_a_beta_header_that_is_not_sent_is_warned_of(world):
    command = f"curl -H 'Anthropic-Beta: new' -d '{json.dumps(REQUEST)}'"

    await load(world, request=world.write("request.sh", command))

    assert "anthropic-beta header is not sent" in notices(world)[0]


async def test_a_call_with_no_result_in_mid_history_is_named(world):
    await load(world, request_with([*MESSAGES[:3], user("Well?")]))

    assert "no result for x1 (get_order)" in notices(world)[0]


async def test_the_effort_that_is_shown_is_the_requests_own(world):
    conversation = await load(world, {"input": "Hi", "reasoning": {"effort": "low"}})

    assert conversation.model.profile.reasoning_effort == "low"


async def test_a_messages_request_is_not_sent_to_openai(world):
    # Were it sent, the proxy would keep it on this machine.
    world.variables |= {"OPENAI_API_KEY": KEY, "https_proxy": world.server.address}
    body = {"model": "theirs", "max_tokens": 9, "system": "Be brief.", "messages": [user("Hi")]}
    conversation = await load(world, body, base_url=None, stubs=None)

    with pytest.raises(ConfigError, match="Nothing was sent"):
        await conversation.send(None)
