"""A deny rule and a guard hold under the other names that macOS and Windows give a file."""

import os
from pathlib import Path

import pytest

from tests.gate.harness import judge, make_call, make_parts
from toolchat.core.approval import Rule, RuleSource
from toolchat.core.errors import ToolchatError
from toolchat.core.tools import ToolSpec
from toolchat.gate.offerings import OfferingRules
from toolchat.gate.review import review_rule
from toolchat.gate.rules import command, path, spellings, value
from toolchat.gate.sandbox.bubblewrap import NOT_INSTALLED, Sandbox

ON_A_DRIVE = path.Roots(workspace=Path("/mnt/c/work/shop"), home=Path("/home/ada"))
READ = ToolSpec(name="fs.read", parameters={}, resource_kinds=["path"])
RUN = ToolSpec(name="shell.run", parameters={}, resource_kinds=["command"])


def on_path(world, name, effect="write"):
    return make_call(f"fs.{effect}", effect, paths=[str(world.folder / name)])


def review(text, roots, source=RuleSource.DENY_OPTION):
    return review_rule("deny", Rule.parse(text, source), [READ], roots)


@pytest.fixture
def also_opens(monkeypatch):
    """Give a file or folder a second name, which is no link and which no listing shows."""
    real_names = {}

    def redirect(call):
        def redirected(target, *arguments, **options):
            for alias, real in real_names.items():
                if isinstance(target, str | Path) and Path(target).is_relative_to(alias):
                    target = real / Path(target).relative_to(alias)
            return call(target, *arguments, **options)

        return redirected

    monkeypatch.setattr(os, "stat", redirect(os.stat))
    monkeypatch.setattr(os, "lstat", redirect(os.lstat))
    return real_names.__setitem__


@pytest.mark.parametrize(
    "name",
    ["secrets./a", "secrets /a", "secrets::$INDEX_ALLOCATION/a", "secrets\\a", "ſecrets/a"],
)
def test_a_deny_rule_holds_for_a_new_file_under_another_spelling(world, name):
    assert judge(world, on_path(world, name), deny=("fs.*(secrets/)",)).action == "deny"


@pytest.mark.parametrize(
    "name",
    [".git./hooks/a", ".g\u200cit/config", ".toolchat /config.toml", ".mcp.jſon", ".ſsh/config"],
)
def test_a_guarded_place_asks_under_another_spelling(world, name):
    assert judge(world, on_path(world, name), allow=("fs.*",)).action == "ask"


@pytest.mark.parametrize("name", ["notes~1", "a: b.", "café/ß.txt", "2024"])
def test_an_odd_name_that_its_folder_lists_is_an_ordinary_file(world, name):
    world.write(name, "")

    assert judge(world, on_path(world, name), allow=("fs.*",)).action == "run"


def test_a_name_that_starts_with_a_colon_is_not_its_folder(world):
    call = on_path(world, "routes/:id/index.js")

    assert judge(world, call, allow=("fs.*",), deny=("fs.*(routes/index.js)",)).action == "run"


def test_a_short_name_is_denied_and_the_model_is_told_why(world, also_opens):
    world.write("secret-notes/a", "")
    also_opens(world.folder / "SECRET~1", world.folder / "secret-notes")

    verdict = judge(world, on_path(world, "SECRET~1/a", "read"))

    assert verdict.action == "deny"
    assert verdict.reason == "its folder does not list SECRET~1; use the listed name"


def test_a_plain_name_for_a_file_with_other_letters_is_denied(world, also_opens):
    file = world.write("straße", "")
    also_opens(world.folder / "strasse", file)
    also_opens(world.folder / "STRASSE", file)

    assert judge(world, on_path(world, "strasse", "read")).action == "deny"


@pytest.mark.parametrize("name", ["CAFÉ", "cafe\u0301"])
def test_another_letter_case_or_form_of_an_accent_is_the_listed_name(world, also_opens, name):
    also_opens(world.folder / name, world.write("café", ""))

    assert judge(world, on_path(world, name, "read")).action == "run"


def test_a_server_offers_no_file_by_a_short_name(world, also_opens):
    also_opens(world.folder / "ENV~1", world.write(".env", ""))
    rules = OfferingRules(make_parts(world).gate.policy)

    with pytest.raises(ToolchatError, match="denies ENV~1"):
        rules.require_resources("files", [(world.folder / "ENV~1").as_uri()])


def test_a_server_offers_no_denied_file_by_its_drive_letter(world):
    rules = OfferingRules(make_parts(world, deny=("fs.read(/mnt/c/private)",)).gate.policy)

    with pytest.raises(ToolchatError, match="a rule denies"):
        rules.require_resources("files", ["file:///C:/private/a"])


def test_a_rule_with_a_short_name_gets_a_warning(world, also_opens):
    also_opens(world.folder / "SECRET~1", world.write("secret-notes", ""))
    roots = path.Roots(world.folder, world.folders.home)

    assert "SECRET~1 is a second name" in review("fs.read(SECRET~1)", roots)


@pytest.fixture
def firmlinked(world, also_opens):
    """This is the workspace again, as macOS shows it under /System/Volumes/Data."""
    also_opens(Path("/Data"), world.folder.parent)
    return Path("/Data", world.folder.name)


@pytest.mark.parametrize("pattern", ["{}/private", "/Data/**/private"])
def test_a_deny_rule_holds_through_a_firmlink(world, firmlinked, pattern):
    rule = f"fs.read({pattern.format(firmlinked)})"

    assert judge(world, on_path(world, "private/a", "read"), deny=(rule,)).action == "deny"


def test_a_deny_rule_through_a_firmlink_needs_no_warning(world, firmlinked):
    roots = path.Roots(world.folder, world.folders.home)

    assert review(f"fs.read({firmlinked}/private)", roots) is None


def test_a_place_that_is_named_through_a_firmlink_is_protected(world, firmlinked):
    parts = make_parts(world, allow=("fs.*",))
    parts.gate.policy.protect(lambda: [firmlinked / "plugin.py"])
    call = on_path(world, "plugin.py")

    assert parts.gate.policy.judge(call, parts.new_grants(), attended=True).action == "ask"


@pytest.mark.parametrize(
    "pattern",
    ["private\\**", "C:\\work\\shop\\private", "c:/work/shop/private/*", "\\\\?\\C:\\work\\**"],
)
def test_a_deny_pattern_that_is_written_for_windows_holds(pattern):
    filters = path.compile_denial(pattern, ON_A_DRIVE)

    assert path.is_denied(ON_A_DRIVE.workspace / "private/a", filters, ON_A_DRIVE.workspace)


def test_a_drive_letter_gets_a_warning_since_the_drive_may_be_mounted_elsewhere():
    assert "/mnt/c/" in review("fs.read(C:/work/shop/private)", ON_A_DRIVE)


def test_a_path_in_the_share_of_wsl_is_its_linux_path():
    assert spellings.from_windows("\\\\wsl.localhost\\Ubuntu\\home\\ada") == "/home/ada"


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        ("private/**", "private\\a"),
        ("private/**", "C:\\work\\shop\\docs\\..\\private\\a"),
        ("private/**", "private./a"),
        ("C:\\keys\\**", "c:/keys/a"),
    ],
)
def test_a_servers_path_is_denied_as_windows_would_read_it(pattern, text):
    assert value.denies(pattern, [text], ON_A_DRIVE)


@pytest.mark.parametrize("pattern", ["*\\*", "*\\n*", "*\\..\\*"])
def test_a_pattern_against_backslashes_denies_no_slash(pattern):
    assert value.denies(pattern, ["a\\..\\notes"], ON_A_DRIVE)
    assert not value.denies(pattern, ["docs/notes"], ON_A_DRIVE)


@pytest.mark.parametrize(
    ("pattern", "script"),
    [
        ("git push", "git.exe push"),
        ("git push", "'/mnt/c/Program Files/Git/cmd/GIT.EXE' -C . push"),
        ("git.exe push", "git push"),
        ("*.exe", "notepad.exe a"),
        ("git push", "cmd.exe /c git push"),
        ("git push", "cmd.exe /c 'C:\\Git\\git.exe' push"),
        ("git push", "cmd.exe /C 'cd a & C:\\Git\\git.exe push'"),
        ("git push", "powershell.exe -NoProfile -Command 'cd a; git push'"),
        ("git push", "wsl.exe -e git push"),
        ("npm publish", "cmd.exe /c npm.cmd publish"),
        ("git push", "fish -c 'git push'"),
        ("git push", "arch -x86_64 xcrun git push"),
        ("git push", "SUDO BASH -c 'git push'"),
        ("rm -rf *", "RM -R --force a"),
    ],
)
def test_a_denied_program_is_found_as_macos_or_wsl_would_start_it(pattern, script):
    assert command.denies(pattern, script)


@pytest.mark.parametrize(
    ("pattern", "script"),
    [
        ("git push", "cmd.exe /c 'git stash push'"),
        ("*.exe", "ls"),
        ("*.bat *", "git status"),
        ("*.com", "make test"),
        ("docker", "timeout 5 curl https://docker.com"),
    ],
)
def test_the_names_of_windows_deny_no_other_command(pattern, script):
    assert not command.denies(pattern, script)


@pytest.fixture
def case_is_ignored(world, also_opens, monkeypatch):
    monkeypatch.setattr(Sandbox, "problem", None)
    world.write(".env", "")
    for entry in list(world.folder.iterdir()):
        also_opens(entry.with_name(entry.name.swapcase()), entry)


def test_the_user_is_told_where_the_sandbox_cannot_hide_a_file(world, case_is_ignored):
    [warning] = make_parts(world).gate.policy.list_warnings([RUN], [])

    assert "ignores letter case" in warning


@pytest.mark.parametrize("rule", ["shell.run", "shell.*", "shell.run(cat *)"])
def test_no_wildcard_allows_a_command_where_the_sandbox_cannot_hide(world, case_is_ignored, rule):
    call = make_call("shell.run", commands=["cat .ENV"])

    verdict = judge(world, call, attended=False, allow=(rule,))

    assert verdict.action == "ask"
    assert "ignores letter case" in verdict.reason
    assert verdict.sensitive


def test_a_command_with_a_redirect_asks_there(world, case_is_ignored):
    call = make_call("shell.run", commands=["cat < .ENV"])

    assert judge(world, call, allow=("shell.run",)).action == "ask"


def test_a_command_that_is_spelled_out_runs_there(world, case_is_ignored):
    call = make_call("shell.run", commands=["make && ls docs"])
    suggested = judge(world, call).suggested_rules

    assert judge(world, call, allow=suggested).action == "run"
    assert judge(world, call, allow=(suggested[0], "shell.run(ls *)")).action == "ask"


def test_a_command_outside_the_sandbox_follows_its_rules_there(world, case_is_ignored, monkeypatch):
    unconfined = make_call("shell.unconfined", commands=["ls"])
    assert judge(world, unconfined, allow=("shell.unconfined",)).action == "run"

    monkeypatch.setattr(Sandbox, "problem", NOT_INSTALLED)
    call = make_call("shell.run", commands=["ls"])
    assert judge(world, call, allow=("shell.run",)).action == "run"


def test_two_files_that_differ_in_case_get_no_warning(world):
    world.write("note", "")
    world.write("NOTE", "")

    assert make_parts(world).gate.policy.list_warnings([RUN], []) == []
