import errno
import os
import random
import re
import subprocess
import sys
import tracemalloc
from types import SimpleNamespace

import pytest

from tests.support.environment import write_file
from tests.support.world import approve
from tests.tools.support import denying
from toolchat import ToolError
from tools import _blocks, _pattern, _walk, fs

NOTHING = "no matches in what was searched"


def matches_in(result):
    return [line for line in result.splitlines() if not line.startswith(("[", "no matches"))]


@pytest.mark.parametrize(
    "name",
    ["build/b", "sub/c.log", ".env", ".env~", "id_rsa", ".aws/config", "vault/d", ".git/e"],
)
def test_search_skips_ignored_secret_and_denied_files(workspace, name):
    write_file(workspace / ".gitignore", "build/\n*.log\n")
    write_file(workspace / "a.py", "needle")
    write_file(workspace / name, "needle")

    result = fs.search("need+le", denying(workspace, "vault/.*"), workspace)

    assert matches_in(result) == ["a.py:1:needle"]


@pytest.mark.parametrize("target", [".env", "../outside", "vault/a"])
def test_search_skips_a_link_to_a_hidden_file(workspace, target):
    write_file(workspace / target, "needle")
    (workspace / "alias").symlink_to(target)

    result = fs.search("needle", denying(workspace, "vault"), workspace)

    assert result.startswith(f"{NOTHING}\n[left out: links that are not followed: alias]")


@pytest.mark.parametrize(("name", "count"), [("alias", 2), (".env", 1)])
def test_search_follows_a_link_to_a_file_unless_its_name_is_secret(workspace, context, name, count):
    (workspace / name).symlink_to(write_file(workspace / "a", "needle"))

    assert len(matches_in(fs.search("needle", context, workspace))) == count


def test_no_matches_stands_alone_when_everything_was_searched(workspace, context):
    write_file(workspace / "a", "hay")

    assert fs.search("needle", context, workspace) == "no matches"


@pytest.mark.parametrize(
    ("name", "data", "note"),
    [
        ("a", b"needle\0", "binary or UTF-16 files: a"),
        ("a", "иголка".encode("cp1251"), "letters beyond Latin-1 in files that are not UTF-8: a"),
        (".env", "needle", "secret files (1); one given as path needs approval"),
        ("vault/plan", "needle", "what the user's rules deny"),
        (".gitignore", "*\nneedle", "what .gitignore excludes; give it as path to look there"),
    ],
)
def test_search_says_what_it_left_out(workspace, name, data, note):
    write_file(workspace / name, data)

    result = fs.search("needle|иголка", denying(workspace, "vault"), workspace)

    assert result == f"{NOTHING}\n[left out: {note}]"


def test_search_names_an_unreadable_file(workspace, context, monkeypatch):
    def refuse(path, flags):
        raise PermissionError(errno.EACCES, "Permission denied")

    write_file(workspace / "a", "needle")
    with monkeypatch.context() as patch:
        patch.setattr(os, "open", refuse)
        result = fs.search("needle", context, workspace)

    assert result == f"{NOTHING}\n[left out: what cannot be read (Permission denied): a]"


def test_search_does_not_open_a_pipe(workspace, context):
    os.mkfifo(workspace / "pipe")

    assert "what is not a regular file: pipe" in fs.search("x", context, workspace)


def test_search_names_only_a_few_of_many_skipped_files(workspace, context):
    for name in "abcdefg":
        write_file(workspace / name, b"\0")

    assert fs.search("x", context, workspace).endswith(": a, b, c, d, e and 2 more]")


def test_a_glob_cannot_probe_for_a_denied_name(workspace):
    write_file(workspace / "vault" / "plan", "")
    context = denying(workspace, "vault/.*")

    right = fs.search("", context, workspace, files="plan")
    wrong = fs.search("", context, workspace, files="other")

    assert right.replace("plan", "other") == wrong
    assert "every file, since none matches the glob: other" in wrong


async def test_a_named_secret_file_is_searched_once_the_user_approves(world):
    world.write(".env", "needle")
    conversation = await world.conversation(approve, shipped=True)

    await world.turn(conversation, ("fs.search", {"pattern": "needle", "path": ".env"}))

    assert len(world.approval_requests) == 1
    assert world.server.last["messages"][-1]["content"] == ".env:1:needle"


@pytest.mark.parametrize("ignored", ["build/", "build/*", "*"])
@pytest.mark.parametrize("named", ["build", "build/a"])
def test_an_ignored_path_is_searched_when_it_is_named(workspace, context, ignored, named):
    write_file(workspace / ".gitignore", ignored)
    write_file(workspace / "build" / "a", "needle")

    assert fs.search("needle", context, workspace / named) == "build/a:1:needle"


def test_search_finds_what_a_nearer_gitignore_brings_back(workspace, context):
    write_file(workspace / ".gitignore", "*.log")
    write_file(workspace / "sub" / ".gitignore", "!keep.log")
    write_file(workspace / "sub" / "keep.log", "needle")

    assert fs.search("needle", context, workspace) == "sub/keep.log:1:needle"


def test_a_folder_that_is_named_like_a_secret_file_is_searched(workspace, context):
    write_file(workspace / "credentials" / "a.py", "needle")

    assert fs.search("needle", context, workspace) == "credentials/a.py:1:needle"


def test_search_can_be_limited_to_some_files(workspace, context):
    write_file(workspace / "a.py", "needle")
    write_file(workspace / "a.md", "needle")

    assert fs.search("needle", context, workspace, files="*.py") == "a.py:1:needle"


def test_search_reads_latin_1(workspace, context):
    file = write_file(workspace / "a", b"caf\xe9")

    assert matches_in(fs.search("café", context, file)) == ["a:1:café"]


def test_search_reads_a_large_file_in_little_memory(workspace, context):
    file = write_file(workspace / "a", "hay\n" * 5_000_000 + "needle")
    fs.search("hay", context, file)  # This loads the libraries.

    tracemalloc.start()
    result = fs.search("needle", context, file)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert result == "a:5000001:needle"
    assert peak_bytes < 2_000_000


def test_search_reads_a_huge_line_in_pieces(workspace, context):
    file = write_file(workspace / "a", ("x" * 1_500_000 + "needle") * 2 + "\nneedle")

    result = fs.search("needle", context, file)

    assert [line[:4] for line in matches_in(result)] == ["a:1:", "a:2:"]
    assert "matches across the pieces of a line" in result


def test_a_long_line_is_cut_around_its_match(workspace, context):
    file = write_file(workspace / "a", "я" * 1000 + "needle" + "y" * 1000)

    assert fs.search("needle", context, file) == f"a:1:…{'я' * 100}needle{'y' * 194}…"


def test_search_reaches_the_bottom_of_a_deep_tree(workspace, context):
    folders = [workspace / ("d/" * depth) for depth in range(1, 1200)]
    if len(str(folders[-1])) > os.pathconf(workspace, "PC_PATH_MAX"):
        pytest.skip("paths cannot be so long here")
    for folder in folders:
        folder.mkdir()
    file = write_file(folders[-1] / "a", "needle")

    result = fs.search("needle", context, workspace)
    file.unlink()
    for folder in reversed(folders):  # The recursion of shutil.rmtree would overflow.
        folder.rmdir()

    assert result == "d/" * 1199 + "a:1:needle"


@pytest.mark.parametrize(
    ("count", "last_line"),
    [(200, "a:200:x"), (201, "[stopped after 200; narrow the search]")],
)
def test_search_says_when_it_has_left_matches_out(workspace, context, count, last_line):
    file = write_file(workspace / "a", "x\n" * count)

    assert fs.search("x", context, file).splitlines()[-1] == last_line


def test_search_out_of_time_gives_what_it_found_and_where_it_stopped(
    workspace, context, monkeypatch
):
    for name in "abc":
        write_file(workspace / name, "needle")
    readings = iter([0, 1, 2, 3, _walk.MAX_SECONDS])
    monkeypatch.setattr(_walk, "time", SimpleNamespace(monotonic=lambda: next(readings)))

    assert fs.search("needle", context, workspace) == (
        "a:1:needle\n[out of time at b, in order of names; narrow the search]"
    )


@pytest.mark.parametrize("pattern", ["(a+)+$", r"\b(a|a)+$", r"(\w+\s?)+$"])
def test_a_pattern_that_would_backtrack_for_ever_gets_its_answer(workspace, context, pattern):
    file = write_file(workspace / "a", "a" * 5000 + "!")

    assert fs.search(pattern, context, file) == "no matches"


def test_a_lookaround_that_backtracks_costs_only_its_file(workspace, context, monkeypatch):
    monkeypatch.setattr(_pattern, "MAX_SECONDS_A_LINE", 0.05)
    write_file(workspace / "a", "a" * 100 + "!")
    write_file(workspace / "b", "a")

    assert fs.search("(?=(a|aa)+$)", context, workspace) == (
        "b:1:a\n[left out: the rest of files on which the pattern backtracks too long: a]"
    )


def make_random_pattern(seeded, depth=2):
    atoms = [
        r"a",
        r"B",
        r"я",
        r"é",
        r"1",
        r"_",
        r".",
        r"\w",
        r"\W",
        r"\d",
        r"\D",
        r"\s",
        r"\S",
        r"[a-я]",
        r"[^a]",
        r"[^\W\d]",
        r"[\s\S]",
        r"[^\s1]",
        r"\u044f",
        r"\.",
    ]
    anchors = ["^", "$", r"\b", r"\A", r"\Z", "(?<=a)", "(?<!я)"]
    groups = ["({}|{})", "(?:{}{})", "(?i:{}){}", "(?={}){}", "(?!{}){}", "(?x: {} ){}"]
    parts = []
    for _ in range(seeded.randint(1, 3)):
        if seeded.random() < 0.2:
            parts.append(seeded.choice(anchors))
            continue
        atom = seeded.choice(atoms)
        if depth and seeded.random() < 0.3:
            inner = [make_random_pattern(seeded, depth - 1) for _ in range(2)]
            atom = f"(?:{seeded.choice(groups).format(*inner)})"
        parts.append(atom + seeded.choice(["", "", "", "*", "+", "?", "{2}", "{,2}", "{1,500}?"]))
    return "".join(parts)


def test_search_finds_the_lines_that_python_does(workspace, context, monkeypatch):
    monkeypatch.setattr(_blocks, "_READ_BYTES", 7)
    seeded = random.Random(1)
    for _ in range(400):
        pattern = seeded.choice(["", "", "(?i)", "(?a)", r"(.)\1"]) + make_random_pattern(seeded)
        lines = [
            "".join(seeded.choices("aAbBяЯé1٣_. \xa0", k=seeded.randrange(6))) for _ in "x" * 20
        ]
        ending = seeded.choice(["\n", "\r\n", "\r"])
        file = write_file(workspace / "a", ("\ufeff" + ending.join(lines) + ending).encode())

        assert matches_in(fs.search(pattern, context, file)) == [
            f"a:{number}:{line.rstrip()}"
            for number, line in enumerate(lines, start=1)
            if re.search(pattern, line)
        ], pattern


@pytest.mark.parametrize(
    ("pattern", "told"),
    [
        ("(", "the pattern is not a regular expression"),
        (r"a\nb", "a match cannot span lines"),
        ("(?=(a{1000}){1000})", "the pattern is too large"),
        ("(" * 2000 + ")" * 2000, "the pattern is too large"),
        ("a" * 10_001, "over 10,000 characters"),
    ],
    ids=["syntax", "newline", "repeats", "nesting", "length"],
)
def test_search_explains_a_bad_pattern(workspace, context, pattern, told):
    with pytest.raises(ToolError, match=told):
        fs.search(pattern, context, workspace)


def test_search_names_a_missing_path(workspace, context):
    with pytest.raises(ToolError, match="a does not exist"):
        fs.search("x", context, workspace / "a")


def test_loading_the_plugin_loads_no_regex_engine():
    code = "import sys, tools.fs; print({'re2', 'regex', 'pathspec'} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("pattern", [r"foo\n?", r"foo\n", r"(\w{1,50}\.){2,20}foo"])
def test_a_line_ending_and_nested_counts_can_be_searched_for(workspace, context, pattern):
    write_file(workspace / "a", "one.two.foo\nother\n")

    assert fs.search(pattern, context, workspace) == "a:1:one.two.foo"
