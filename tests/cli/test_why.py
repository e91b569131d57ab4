"""`toolchat why`."""

import json
import signal
import subprocess
import sys
import threading
from functools import partial

import pytest

from tests.support.environment import KEY
from tests.support.server import Http, Server, answer, asking, refusal
from tests.tap.fake_flows import chat, result
from toolchat.cli import run_command
from toolchat.cli.root import root
from toolchat.util.environment import Environment

ORPHAN = chat("go", result(f"\x1b[2J{KEY}", "lost"))
STARTS_LOUDLY = "open('started', 'w').close()"


@pytest.fixture
def toolchat(world, monkeypatch, capsys):
    """Run a command in this process, and return its status, its output and its errors."""
    monkeypatch.chdir(world.folder)
    monkeypatch.setattr("toolchat.cli.run.read_piped_text", str)

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["toolchat", *map(str, words)])
        try:
            status = run_command(root, Environment(dict(world.variables), world.folders))
        except SystemExit as request:
            status = request.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def why(toolchat):
    return partial(toolchat, "why")


def save(world, body):
    return world.write("request.json", json.dumps(body).encode())


def refuse_tool_b(body, message="No"):
    return refusal(400, message) if '"b"' in json.dumps(body.get("tools")) else answer("ok")


def test_a_finding_shows_its_culprit_place_bytes_and_fix_safely(world, why):
    status, printed, _ = why(save(world, ORPHAN))

    assert status == 1
    assert printed.startswith("app · ")
    assert "/messages/1" in printed
    assert '"tool_call_id": "lost"' in printed
    assert "\n  Fix: " in printed
    assert "\x1b" not in printed
    assert KEY not in printed


def test_a_servers_words_cannot_command_the_terminal(world, toolchat, why):
    world.server.play(Http(400, "No\x1b]0;title\x07\u202e"))
    session = toolchat("run", "go", "--no-builtin", *world.on_mock)[2].split()[-1]

    _, printed, _ = why(session)

    assert "│ No␛]0;title␇<U+202E>" in printed


def test_a_sound_file_says_what_was_examined_and_nothing_is_sent(world, why):
    done = why(save(world, chat("go")), *world.on_mock)

    summary = "Examined a request of Chat Completions, with 1 message and 1 tool."
    assert done == (0, f"{summary} Found no fault.\n", "To try it on a server, add --shrink.\n")
    assert (world.server.bodies, world.server.fetched) == ([], [])


def test_a_request_that_names_the_format_of_an_export_is_still_a_request(world, why):
    status, printed, _ = why(save(world, chat("go") | {"metadata": {"format": "toolchat-session"}}))

    assert status == 0
    assert printed.startswith("Examined a request")


def test_a_curl_commands_own_key_is_masked(world, why):
    key = "sk-in-the-file-0123456789"
    body = json.dumps(chat("go", result("?", key)))
    file = world.write("a.sh", f"curl {world.server.url} -H 'x-api-key: {key}' -d '{body}'")

    _, printed, _ = why(file)

    assert "[masked key]" in printed
    assert key not in printed


@pytest.mark.parametrize(
    ("words", "status", "told"),
    [
        (["missing.json"], 2, "does not exist"),
        (["abc"], 2, "no session"),
        (["request.json"], 2, "not valid JSON"),
        (["request.json", "--budget", "3"], 2, "needs --shrink"),
        (["request.json", "--shrink"], 2, "No server is chosen"),
    ],
)
def test_what_cannot_be_examined_is_a_sentence(world, why, words, status, told):
    world.write("request.json", "{")

    done = why(*words)

    assert done[:2] == (status, "")
    assert told in done[2]


def test_run_names_the_command_which_reads_the_session_and_its_export_alike(world, toolchat, why):
    world.server.play(asking(("teleport", {})), refusal(400, "No"))
    session = toolchat("run", "go", "--no-builtin", *world.on_mock)[2].split()[-1]
    export = toolchat("sessions", "export", session, "--format", "json")[1]

    status, printed, _ = why(session[:6], "--json")

    findings = json.loads(printed)["findings"]
    assert status == 1
    assert [(each["rule"], each["request"], each["call"]) for each in findings] == [
        ("invented-tool", 1, 1),
        ("refused", 2, None),
    ]
    assert why(world.write("export.json", export), "--json") == (1, printed, "")
    piped = world.cli("why", "-", "--json", stdin=export)
    assert (piped.returncode, piped.stdout, piped.stderr) == (1, printed, "")


def test_an_export_may_be_larger_than_a_request(world, toolchat, why, monkeypatch):
    world.server.play(refusal(400, "No"))
    session = toolchat("run", "go", "--no-builtin", *world.on_mock)[2].split()[-1]
    export = toolchat("sessions", "export", session, "--format", "json")[1]
    monkeypatch.setattr("toolchat.engine.request_loading.MAX_REQUEST_FILE_MB", 0)

    assert why(world.write("export.json", export), "--json") == why(session, "--json")


def test_shrinking_prints_its_plan_and_a_report_and_starts_no_plugin(world, why):
    world.plugin("loud.py", STARTS_LOUDLY)
    world.server.fallback = refuse_tool_b

    status, printed, told = why(save(world, chat("go", tools="abc")), "--shrink", *world.on_mock)

    assert status == 1
    assert world.server.url in told.splitlines()[0]
    assert "/tools/1" in printed
    assert "curl " in printed
    assert not (world.folder / "started").exists()


def test_what_a_rule_and_shrinking_both_find_is_one_finding(world, why):
    world.server.fallback = lambda body: refusal(400, "No") if "a.b" in str(body) else answer("ok")
    file = save(world, chat("go", tools=("a", "a.b")))

    _, printed, _ = why(file, "--shrink", "--json", *world.on_mock)

    [finding] = json.loads(printed)["findings"]
    assert finding["where"].startswith("/tools/1")


def test_a_request_that_the_server_accepts_has_no_finding_after_shrinking(world, why):
    world.server.fallback = answer("ok")

    status, printed, _ = why(save(world, ORPHAN), "--shrink", "--json", *world.on_mock)

    assert (status, json.loads(printed)["findings"]) == (0, [])


@pytest.mark.parametrize(
    ("message", "rule"), [("No", "smallest-request"), ("The prompt is too long", "overflow")]
)
def test_shrinking_gives_a_sessions_refusal_its_place(world, toolchat, why, message, rule):
    world.server.fallback = partial(refuse_tool_b, message=message)
    file = save(world, chat("go", tools="abc"))
    session = toolchat("run", "--request", file, *world.on_mock)[2].split()[-1]

    _, printed, _ = why(session, "--shrink", "--json", *world.on_mock)

    [finding] = json.loads(printed)["findings"]
    assert (finding["request"], finding["rule"]) == (1, rule)
    assert finding["where"].startswith("/tools/1")


@pytest.fixture
def other_server():
    server = Server()
    server.fallback = refusal(400, "No")
    yield server
    server.close()


def test_a_session_goes_to_another_server_only_if_that_is_named(world, toolchat, why, other_server):
    world.server.fallback = refusal(400, "No")
    session = toolchat("run", "go", "--no-builtin", *world.on_mock)[2].split()[-1]
    world.configure(f'profile = "mine"\n[profiles.mine]\nbase_url = "{other_server.url}"\n')

    status, _, told = why(session, "--shrink")

    assert (status, other_server.bodies) == (2, [])
    assert f"the request went to {world.server.url}" in told

    status, _, told = why(session, "--shrink", "--budget", 1, "--profile", "mine")

    assert (status, len(other_server.bodies)) == (1, 1)
    assert f"the request went to {world.server.url}" in told


def test_the_request_whose_call_leaked_is_shrunk_though_the_session_went_on(world, toolchat, why):
    world.server.play(answer('<tool_call>{"name": "a", "arguments": {}}</tool_call>'))
    world.server.fallback = answer("ok")
    toolchat("run", "--request", save(world, chat("go", tools="a")), *world.on_mock)
    toolchat("run", "--continue", "later", *world.on_mock)
    [session] = json.loads(toolchat("sessions", "list", "--json")[1])

    why(session["id"], "--shrink", "--budget", 1, *world.on_mock)

    assert world.server.bodies[-1] == world.server.bodies[0]


def test_a_request_keeps_its_model_against_a_variable_and_obeys_no_stream(world, why):
    world.variables["TOOLCHAT_MODEL"] = "standing"
    file = save(world, chat("go") | {"model": "theirs", "stream": True})

    why(file, "--shrink", "--budget", 1, "--no-stream", "--base-url", world.server.url)

    assert world.server.last["model"] == "theirs"
    assert not world.server.last.get("stream")


def test_a_refused_key_gets_advice_and_is_not_called_no_fault(world, why):
    world.server.fallback = refusal(401, "Who are you?")

    status, printed, _ = why(save(world, chat("go")), "--shrink", *world.on_mock)

    assert status == 1
    assert "Key used: " in printed
    assert "no fault" not in printed


def test_the_findings_above_a_report_have_no_password_either(world, why):
    world.server.fallback = lambda body: refusal(400, "No") if "db." in str(body) else answer("ok")
    address = "postgres://app:hunter2@db.example/shop"
    file = save(world, chat(address, result(address, "lost")))

    _, printed, _ = why(file, "--shrink", *world.on_mock)

    assert "│" in printed
    assert "hunter2" not in printed


def test_a_sessions_refusal_of_only_the_stream_is_one_finding(world, toolchat, why):
    world.server.fallback = lambda body: refuse_tool_b(body) if body["stream"] else answer("ok")
    file = save(world, chat("go", tools="abc") | {"stream": True})
    session = toolchat("run", "--request", file, *world.on_mock)[2].split()[-1]

    _, printed, _ = why(session, "--shrink", "--json", *world.on_mock)

    [finding] = json.loads(printed)["findings"]
    assert (finding["rule"], finding["where"]) == ("streaming-differs", "/tools/1")


def test_results_whose_calls_were_dropped_stay_one_finding(world, why):
    world.server.fallback = lambda body: refusal(400, "No") if "lost" in str(body) else answer("ok")
    file = save(world, chat("go", result("?", "lost1"), result("?", "lost2")))
    found = json.loads(why(file, "--json")[1])["findings"]

    _, printed, _ = why(file, "--shrink", "--json", *world.on_mock)

    assert json.loads(printed)["findings"] == found


def test_an_interruption_prints_the_smallest_request_so_far(world):
    is_waiting = threading.Event()
    has_ended = threading.Event()

    def hang(body):
        is_waiting.set()
        has_ended.wait()
        return answer("late")

    world.server.play(*[refusal(400, "No")] * 2, hang)
    file = save(world, chat("go", tools="abcdefgh"))
    words = [sys.executable, "-m", "toolchat", "why", file, "--shrink", "--json", *world.on_mock]
    with subprocess.Popen(words, env=world.variables, stdout=subprocess.PIPE) as process:
        is_waiting.wait(60)
        process.send_signal(signal.SIGTERM)  # A job in the background ignores SIGINT.
        printed, _ = process.communicate()
    has_ended.set()

    assert process.returncode == 130
    assert json.loads(printed).keys() == {"findings", "smallest"}
    assert len(world.server.bodies) == 3


def test_the_error_of_a_turn_that_sent_nothing_is_shown(world, toolchat, why):
    toolchat("run", "go", "--no-builtin", "--base-url", world.server.url)
    session = toolchat("sessions", "list", "--failed")[1].splitlines()[-1].split()[0]

    status, printed, _ = why(session)

    error, verdict = printed.strip().split("\n\n")
    assert status == 0
    assert error.startswith("A turn failed: ")
    assert "model" in error
    assert verdict.endswith("Found no other fault.")
    assert error in why(session, "--json")[2]
