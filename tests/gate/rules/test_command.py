import pytest

from tests.gate.harness import judge, make_call

RULES = {"allow": ("shell.run(ls*)", "shell.run(echo *)"), "deny": ("shell.run(rm *)",)}


def action_for(world, command, tool="shell.run", **rules):
    return judge(world, make_call(tool, commands=[command]), **rules).action


@pytest.mark.parametrize(
    ("command", "action"),
    [
        ("ls -l && echo 'a;b' | ls", "run"),
        ('ls a\\ b "c  d" # note', "run"),
        ("# note\nls", "run"),
        ("ls && touch x", "ask"),
        ("ls ; touch x", "ask"),
        ("ls | touch x", "ask"),
        ("ls & touch x", "ask"),
        ("ls \n touch x", "ask"),
        ("ls || touch x", "ask"),
        ("echo |\\  echo", "ask"),
        ("echo \\ #; touch x", "ask"),
        ("echo $(touch x)", "ask"),
        ("echo `touch x`", "ask"),
        ("echo a > x", "ask"),
        ("ls <(touch x)", "ask"),
        ("echo 'a", "ask"),
        ("PATH=. ls", "ask"),
        ('echo "${x:=1}"', "ask"),
        ("echo a\\\n; ls", "ask"),
        ("ls\r#;touch x", "ask"),
        ("f() { ls; }", "ask"),
        ("echo", "ask"),
        ("ls; rm x", "deny"),
        ("echo $(rm x)", "deny"),
        ("/bin/rm x", "deny"),
        ("'rm' x", "deny"),
        ("sudo -n rm x", "deny"),
        ("/usr/bin/env rm x", "deny"),
        ("A=1 rm", "deny"),
        ("echo rm x", "run"),
    ],
)
def test_each_part_of_a_command_must_match(world, command, action):
    assert action_for(world, command, **RULES) == action


@pytest.mark.parametrize(
    ("pattern", "command"),
    [
        ("* | sh", " cat a | sh "),
        ("./deploy *", "ls; ./deploy now"),
        ("export *", "ls; export A=1"),
        ("echo *", "ls; echo $'\\''"),
    ],
)
def test_a_deny_rule_matches_the_script_and_each_command_as_written(world, pattern, command):
    assert action_for(world, command, deny=(f"shell.run({pattern})",)) == "deny"


@pytest.mark.parametrize(
    ("rule", "action"),
    [("*", "ask"), ("shell.*", "ask"), ("shell", "ask"), ("shell.unconfined(ls)", "run")],
)
def test_leaving_the_sandbox_needs_a_rule_of_its_own(world, rule, action):
    assert action_for(world, "ls", "shell.unconfined", allow=(rule,)) == action


def test_a_wildcard_does_deny_leaving_the_sandbox(world):
    assert action_for(world, "ls", "shell.unconfined", deny=("shell.*",)) == "deny"


def test_a_chain_with_a_command_missing_is_still_searched(world):
    assert action_for(world, "rm x |", **RULES) == "deny"
