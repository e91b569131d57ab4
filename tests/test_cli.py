"""The commands, run as a user runs them."""

import json
import re

import pytest

from tests.support.server import answer, asking, refusal
from tests.support.world import LAB
from toolchat import paths
from toolchat.engine.cases import Case, read_cases, save_case
from toolchat.toolbox.lint_grammar import grammar_faults


def test_run_keeps_the_answer_apart_and_names_the_rule_to_allow(home):
    home.server.play(asking(("fs.write", {"path": "a b", "content": ""})), answer("Done \x1b[2J"))
    done = home.cli("--model", "ignored", "run", "Look:", *home.on_mock, stdin="piped")
    assert (done.returncode, done.stdout) == (0, "Done ␛[2J\n") and "--allow 'fs.write(a b)'" in done.stderr
    assert home.server.last["messages"][1]["content"] == "Look:\n\npiped" and home.server.last["model"] == "mock"


def test_run_json_and_the_session_commands(home):
    home.server.play(answer("Hello"))
    events = [json.loads(line) for line in home.cli("run", "hi", "--json", *home.on_mock).stdout.splitlines()]
    assert [events[0]["type"], events[-1]["type"], events[-1]["outcome"]] == ["turn_started", "turn_ended", "done"]
    copy = home.cli("sessions", "fork", events[0]["session"]).stdout.strip()
    assert "Hello" in home.cli("sessions", "show", copy).stdout
    assert [each["title"] for each in json.loads(home.cli("sessions", "list", "--json").stdout)] == ["hi (fork)", "hi"]


@pytest.mark.parametrize(
    ("words", "status", "told"),
    [
        (["run", "hi"], 2, "No server is chosen"),
        (["run", "hi", "--base-url", "localhost"], 2, "not a server's address"),
        (["--profile", "nope"], 2, "no profile"),
        (["tools", "list", "--allow", "fs.write("], 2, "not a rule"),
        (["sessions", "show", "abc"], 1, "no session"),
        (["tools", "call", "fs.list", "--deny", "fs"], 1, "denied"),
        (["auth", "set", "--profile", "groq"], 1, "GROQ_API_KEY"),
        ([], 2, "needs a terminal"),
    ],
)
def test_a_failure_is_a_sentence(home, words, status, told):
    done = home.cli(*words, stdin="text")
    assert done.returncode == status and told in done.stderr


def test_a_new_plugin_runs_and_passes_lint_as_the_shipped_ones_do(home):
    home.cli("tools", "new", "hello")
    assert home.cli("tools", "call", "hello.greet", '{"name": "Ada"}').stdout == "Hello, Ada!\n"
    done = home.cli("tools", "lint", "--tools", paths.shipped_tools() / "examples")
    assert done.returncode == 0, done.stdout
    assert home.cli("tools", "new", "hello").returncode == 1


def test_lint_finds_each_kind_of_fault(home):
    many = "".join(f"@tool\ndef job{n}(): ...\n" for n in range(20))
    home.plugin("web.py", f'''
@tool
def read_file(path: str, enable_cache: bool, disable_cache: bool, extra: dict):
    """Read some bytes.

    Args:
        path: The path.
    """
@tool
def open_file(): ...
@tool(grammar=regex("a(?=b)"))
def ahead(text: str): ...
@tool
def {"long" * 16}(): ...
{many}''')  # fmt: skip
    done = home.cli("tools", "lint")
    checks = {"purpose", "parameter", "example", "returns", "look-alike", "booleans", "strict", "reserved", "long-name"}
    assert set(re.findall(r"\[([a-z-]+)\]\n    fix: ", done.stdout)) == checks | {
        "too-many",
        "load",
        "grammar-lookaround",
    }
    assert done.returncode == 1 and "web.py:3: web.read_file: path is a free string" in done.stdout


@pytest.mark.parametrize(
    ("syntax", "grammar", "check"),
    [
        ("regex", "a(?=b)", "lookaround"),
        ("regex", "a+?", "lazy"),
        ("regex", "a\nb", "multi-line"),
        ("regex", r"\*?[+?]\(?=", None),
        ("lark", "start: A\nA: /a*?/", "lazy"),
        ("lark", 'start: A\nA.2: "a"', "priority"),
        ("lark", 'start: many{"a"}\nmany{x}: x+', "template"),
        ("lark", "start: A\n%declare A", "declare"),
        ("lark", "start: A\n%import python.A", "import"),
        ("lark", 'start: "a"\n%import common.WS\n%ignore WS', "ignore"),
        ("lark", 'start: TEXT "and" TEXT\nTEXT: /.+/', "split-text"),
        ("lark", 'start: "%declare *?" INT // /a*?/\n%import common.INT\n%ignore " "', None),
    ],
)
def test_grammar_lint(syntax, grammar, check):
    assert [fault[0] for fault in grammar_faults(syntax, grammar)] == ([f"grammar-{check}"] if check else [])


def test_check_counts_hits_and_runs_nothing(home):
    file = home.write("cases.toml", b'\xef\xbb\xbf[[case]]\r\nprompt = "Hi"\r\n')
    save_case(file, Case("Mail Ada", "lab.send", {"to": "ada", "body": None}))
    hit = asking(("lab.send", {"to": "ada"}))
    home.server.play(answer("Hi"), answer("Hi"), hit, asking(("tool_search", {"query": "invoice"})), hit)
    home.server.play(asking(("lab.send", {"to": "bob"})), asking(("lab.count", {})))
    done = home.cli("tools", "check", file, "-n", 3, "--tools", LAB, "--allow", "lab.*", *home.on_mock)
    assert re.search(
        r"2/3 +no call +Hi +lab.send ×1\n1/3 +lab.send +Mail Ada +other arguments ×1, lab.count ×1", done.stdout
    )
    assert done.returncode == 1 and home.runs == []
    with pytest.raises(Exception, match=r"line 6: case\.1\.tool"):
        read_cases(file, [])


def test_doctor_reports_what_the_server_honours(home):
    def reply(request):
        if "allowed_tools" in str(request) or "'custom'" in str(request):
            return refusal(400, "unknown")
        return asking(("probe.weather", {"city": "Oslo"}))

    home.server.fallback = reply
    done = home.cli("doctor", *home.on_mock)
    assert done.returncode == 0 and re.search("native calls +honoured\n. one forced tool +ignored", done.stdout)
    home.configure(done.stdout[done.stdout.index("[profiles.mine]") :])
    assert (
        "allowed_tools = false" in done.stdout and home.cli("doctor", "--profile", "mine", "--no-probe").returncode == 0
    )
