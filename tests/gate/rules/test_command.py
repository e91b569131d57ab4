import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.gate.harness import judge, make_call
from toolchat.gate.rules import command

RULES = {"allow": ("shell.run(ls*)", "shell.run(echo *)"), "deny": ("shell.run(rm *)",)}


def action_for(world, script, tool="shell.run", **rules):
    return judge(world, make_call(tool, commands=[script]), **rules).action


@pytest.mark.parametrize(
    ("script", "action"),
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
def test_each_part_of_a_command_must_match(world, script, action):
    assert action_for(world, script, **RULES) == action


@pytest.mark.parametrize(
    ("pattern", "script"),
    [
        ("* | sh", " cat a | sh "),
        ("./deploy *", "ls; ./deploy now"),
        ("export *", "ls; export A=1"),
        ("echo *", "ls; echo $'\\''"),
    ],
)
def test_a_deny_rule_matches_the_script_and_each_command_as_written(world, pattern, script):
    assert action_for(world, script, deny=(f"shell.run({pattern})",)) == "deny"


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


@pytest.mark.parametrize(
    ("pattern", "script"),
    [
        ("git push*", "git -C . push"),
        ("git push*", "git -c a=b --git-dir=.git --no-pager push origin"),
        ("git push *", "GIT 'pu'sh"),
        ("Git push", "git push origin main"),
        ("git push*", "git pu\\\nsh"),
        ("git push*", "$'git' push"),
        ("git push*", "git 2>&1 push"),
        ("git push*", ">log git <<<a push"),
        ("git push*", "bash -lc 'cd a && git -C . push'"),
        ("git push*", """sh -c -- "eval 'git push'" """),
        ("git push*", "eval git push"),
        ("git push*", "timeout 5 nice -n 1 env A=1 B=2 C=3 /bin/git push"),
        ("git push*", "git push $'a\\''"),
        ("git push --force*", "git push origin main --force-with-lease"),
        ("git push -f", "git push -uf origin"),
        ("git * main", "git -C . push origin main --tags"),
        ("git push --repo", "git push --repo=a"),
        ("rm -rf *", "rm -fr a"),
        ("rm -rf*", "rm a -v -r -f"),
        ("rm data", "rm a ./data/"),
        ("rm notes.md", "rm a notes.md"),
        ("rm *.md", "rm a.md b"),
        ("rm *", "find . -name a -exec rm {} +"),
        ("rm *", "ls | xargs -n 1 rm"),
        ("pip install*", "python3.12 -m pip install a"),
        ("pip install*", "uv run pip -q install a"),
        ("git push*", "uv -q run --with a env git push"),
        ("git push*", "npm exec git push"),
        ("curl * | sh", "cd a && curl -s a|sudo /bin/sh -s -- -y && echo done"),
        ("make && rm *", "make; rm a"),
        ("grep 'a|b' *", "grep -r 'a|b' ."),
        ("* > out.txt", "ls; echo a >out.txt; ls"),
        ("cat *>>*", "cd a&&cat b  >>  c"),
        ("git push*", "bash <<E\ngit push\nE"),
        ("git push*", "bash -s <<< 'git push'"),
        ("git push*", "# a \\\ngit push"),
        ("rm -rf *", "rm -Rf a"),
        ("rm -rf *", "rm --recursive --force a"),
        ("git push --force*", "git push -uf"),
        ("--force", "npm publish --force"),
        ("ls;ls", "ls;ls"),
        ("*$(*", "A=$(b)"),
        ("dd if=a b", "'dd' 'if=a b'"),
        ("git push*", "sh <<< 'X=1 git push'"),
        ("rm", "find . -exec rm"),
        ("rm", "python -m rm"),
        ("git push*", "sh -c 'git push'; sh -c ls"),
        ("git push*", "sh <<< 'git push'"),
        ("git push*", "sh <<< 'ls; git push'"),
        ("git push --repo", "git push --repo=a=b"),
        ("tar -xf", "tar -fx a"),
        ("cargo publish", "cargo +nightly publish"),
        ("docker compose down*", "docker --context a compose -f b.yml down"),
        ("*dd if=*", "'dd' 'if=a'"),
    ],
)
def test_a_denied_command_is_found_however_it_is_spelled(pattern, script):
    assert command.denies(pattern, script)


@pytest.mark.parametrize(
    ("pattern", "script"),
    [
        ("git push*", "git stash push"),
        ("git push*", "git --git-dir=a stash push"),
        ("git push*", "git -C . commit -m push"),
        ("git push*", "git log --grep 'git push'"),
        ("git push*", "echo git push"),
        ("git push*", "hg push"),
        ("git push*", "git status > push"),
        ("git push*", "bash script.sh 'git push'"),
        ("git push*", "grep -c 'git push' a"),
        ("git push origin", "git origin push"),
        ("git push --force*", "git push origin"),
        ("git branch -D *", "git branch -d a"),
        ("rm -rf *", "rm -r a"),
        ("rm -rf *", "rm -r --from f"),
        ("rm -rf /", "rm -rf /tmp/a"),
        ("rm -rf /*", "rm -rf a"),
        ("rm *", "find . -name rm"),
        ("rm *", "uv pip run rm"),
        ("git push*", "sh -c ls 'git push'"),
        ("curl * | sh", "curl a | cat"),
        ("curl * | sh", "sh a; curl b"),
        ("* | sh", "sh a"),
        ("* > out.txt", "echo a > out.txt.new"),
        ("cat * > *", "tomcat a > b"),
        ("curl *", "command -v curl"),
        ("git push*", "cat <<E\ngit push\nE"),
        ("tar --force", "tar -f a"),
        ("rm *", "uv run pytest tests/rm -k rm"),
        ("rm *", "python3 rm -m"),
        ("find -delete", "find . -depth -ls -empty"),
        ("", "ls"),
    ],
)
def test_a_deny_pattern_spares_other_commands(pattern, script):
    assert not command.denies(pattern, script)


def test_scripts_nested_past_the_limit_are_denied():
    assert not command.denies("rm *", "eval " * command.MAX_NESTED_SCRIPTS + "ls")
    assert command.denies("rm *", "eval " * (command.MAX_NESTED_SCRIPTS + 1) + "ls")


global_options = st.lists(st.sampled_from(["-C .", "-c a=b", "--no-pager", "--git-dir=a", "2>&1"]))
disguises = st.sampled_from(
    [
        "sudo -u ada {}".format,
        "A=1 {}".format,
        "ls && {}".format,
        "{} | cat".format,
        "( {} )".format,
        "echo $( {} )".format,
        "if true; then {}; fi".format,
    ]
)


@given(
    st.sampled_from(["git", "'git'", "/usr/bin/git", "g\\it"]),
    global_options,
    st.sampled_from(["push", '"push"', "status", "commit -m push"]),
    st.lists(disguises, max_size=3),
)
def test_a_subcommand_is_denied_behind_any_options_and_nesting(program, options, rest, layers):
    script = " ".join([program, *options, rest])
    for disguise in layers:
        script = disguise(f"sh -c {shlex.quote(script)}")

    assert command.denies("git push*", script) == (rest.strip('"') == "push")
