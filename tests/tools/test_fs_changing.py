import difflib
import os
import random

import pytest

from tests.support.environment import write_file
from tests.tools.support import preview_of
from toolchat import Preview, ToolError
from tools import _diff, fs
from tools._text import Text

BOM = b"\xef\xbb\xbf"


def test_write_creates_a_file_and_its_folders(workspace, context):
    file = workspace / "notes" / "a"

    assert fs.write(file, "Hello", context) == "Created notes/a."
    assert file.read_text() == "Hello"


def test_write_keeps_the_mark_and_the_usual_ending(workspace, context):
    file = write_file(workspace / "a", BOM + b"one\r\ntwo\nthree\r\n")

    assert fs.write(file, "x\ny\n", context) == "Replaced a."
    assert file.read_bytes() == BOM + b"x\r\ny\r\n"


def test_write_keeps_the_mode(workspace, context):
    file = write_file(workspace / "a", "one")
    file.chmod(0o751)

    fs.write(file, "two", context)

    assert file.stat().st_mode & 0o777 == 0o751


def test_write_leaves_no_other_file(workspace, context):
    file = write_file(workspace / "a", "one")

    fs.write(file, "two", context)

    assert list(workspace.iterdir()) == [file]


def test_write_does_not_replace_a_binary_file(workspace, context):
    with pytest.raises(ToolError, match="binary"):
        fs.write(write_file(workspace / "a", b"\0"), "text", context)


def test_edit_keeps_the_mark_and_every_other_ending(workspace, context):
    file = write_file(workspace / "a", BOM + b"one\r\ntwo\nthree\r\naaa")

    assert fs.edit(file, "one\ntwo", "1\n\\2", context) == "Edited a."
    assert file.read_bytes() == BOM + b"1\r\n\\2\nthree\r\naaa"


def test_edit_gives_added_lines_the_files_ending(workspace, context):
    file = write_file(workspace / "a", b"one\r\n")

    fs.edit(file, "one", "1\n2", context)

    assert file.read_bytes() == b"1\r\n2\r\n"


def test_edit_can_replace_every_occurrence(workspace, context):
    file = write_file(workspace / "a", "x y x")

    fs.edit(file, "x", "z", context, replace_all=True)

    assert file.read_text() == "z y z"


@pytest.mark.parametrize(
    ("old", "told"),
    [
        ("", "old is empty"),
        ("c", "does not occur"),
        ("a\n\nb", "does not occur"),
        ("aa", "more than once"),
    ],
)
def test_edit_refuses_a_passage_that_does_not_occur_once(workspace, context, old, told):
    file = write_file(workspace / "a", b"aaa\r\nb")

    with pytest.raises(ToolError, match=told):
        fs.edit(file, old, "z", context)


def test_delete_removes_a_file(workspace, context):
    file = write_file(workspace / "a", "")

    assert fs.delete(file, context) == "Deleted a."
    assert not file.exists()


def test_delete_removes_an_empty_folder(workspace, context):
    (workspace / "sub").mkdir()

    fs.delete(workspace / "sub", context)

    assert list(workspace.iterdir()) == []


def test_delete_refuses_a_folder_with_files(workspace, context):
    write_file(workspace / "sub" / "a", "")

    with pytest.raises(ToolError, match="sub is a folder that is in use or not empty"):
        fs.delete(workspace / "sub", context)


def test_delete_refuses_the_workspace_even_if_it_is_empty(workspace, context):
    with pytest.raises(ToolError, match="in use or not empty"):
        fs.delete(workspace, context)


def test_delete_names_a_missing_file(workspace, context):
    with pytest.raises(ToolError, match="a does not exist"):
        fs.delete(workspace / "a", context)


def test_the_preview_of_a_creation_shows_a_missing_newline(workspace, context):
    preview = preview_of(fs.write)(workspace / "a", "one", context)

    diff = "@@ -0,0 +1 @@\n+one\n\\ No newline at end of file"
    assert preview == Preview(diff, "diff", "Creates a: +1 -0 lines")


def test_a_preview_says_when_nothing_would_change(workspace, context):
    file = write_file(workspace / "a", b"one\r\n")

    assert preview_of(fs.write)(file, "one\n", context).text == "(no change)"


def test_the_preview_of_an_edit_is_a_diff_and_changes_nothing(workspace, context):
    file = write_file(workspace / "a", "one\ntwo\n")

    preview = preview_of(fs.edit)(file, "two", "2", False, context)

    assert preview == Preview("@@ -1,2 +1,2 @@\n one\n-two\n+2", "diff", "Changes a: +1 -1 lines")
    assert file.read_text() == "one\ntwo\n"


@pytest.mark.parametrize(
    ("data", "note"),
    [
        pytest.param(b"one\n", "Deletes a: +0 -1 lines", id="text"),
        pytest.param(b"\0" * 2000, "Deletes a (2,000 bytes)", id="binary"),
    ],
)
def test_the_preview_of_a_deletion_says_what_is_lost(workspace, context, data, note):
    file = write_file(workspace / "a", data)

    assert preview_of(fs.delete)(file, context).note == note


def test_the_preview_of_deleting_a_folder_says_that_it_is_empty(workspace, context):
    (workspace / "sub").mkdir()

    assert preview_of(fs.delete)(workspace / "sub", context).note == "Deletes sub (an empty folder)"


@pytest.mark.parametrize("target", ["file", "folder", "../outside", "missing", "link"])
def test_delete_removes_a_link_and_nothing_else(workspace, context, target):
    files = [write_file(workspace / name, "") for name in ("file", "folder/a", "../outside")]
    link = workspace / "link"
    link.symlink_to(target)

    preview = preview_of(fs.delete)(link, context)

    assert preview.note == f"Deletes the link link, and not its target {target}"
    assert fs.delete(link, context) == "Deleted the link link."
    assert not link.is_symlink()
    assert all(file.exists() for file in files)


def test_the_preview_of_deleting_a_pipe_says_that_it_is_final(workspace, context):
    os.mkfifo(workspace / "pipe")

    assert "undo cannot restore it" in preview_of(fs.delete)(workspace / "pipe", context).note


def test_a_change_says_that_other_hard_links_keep_the_old_text(workspace, context):
    file = write_file(workspace / "a", "old")
    (workspace / "b").hardlink_to(file)

    assert "hard links" in preview_of(fs.write)(file, "new", context).note
    assert "hard links" in fs.edit(file, "old", "new", context)
    assert (workspace / "b").read_text() == "old"


def test_write_does_not_replace_a_file_that_is_not_utf8(workspace, context):
    with pytest.raises(ToolError, match="a is not UTF-8 text"):
        fs.write(write_file(workspace / "a", b"caf\xe9"), "text", context)


@pytest.mark.parametrize("name", ["file/below", "x" * 300])
def test_a_write_that_the_system_refuses_says_why(workspace, context, name):
    write_file(workspace / "file", "")

    with pytest.raises(ToolError, match=r"cannot be written: \w+"):
        fs.write(workspace / name, "text", context)


def test_an_edit_cannot_multiply_a_file_without_bound(workspace, context):
    file = write_file(workspace / "a", "x" * 20_000)

    with pytest.raises(ToolError, match="would grow by over 10,240 KB"):
        fs.edit(file, "x", "y" * 1000, context, replace_all=True)


def test_a_preview_says_when_only_line_endings_change(workspace, context):
    file = write_file(workspace / "a", b"one\r\ntwo\nthree\n")

    assert "only line endings" in preview_of(fs.write)(file, "one\ntwo\nthree\n", context).text


def make_random_texts(seed):
    seeded = random.Random(seed)
    before = seeded.choices(["a\n", "b\n", "c\n", "d\n"], k=seeded.randrange(40))
    after = [line if seeded.random() < 0.9 else seeded.choice(["", "e\nf\n"]) for line in before]
    return Text("".join(before)), Text("".join(after) + seeded.choice(["", "g\n"]))


def test_a_diff_is_that_of_difflib():
    for seed in range(200):
        before, after = make_random_texts(seed)
        expected = "".join(list(difflib.unified_diff(before.lines(), after.lines()))[2:])

        assert _diff.preview_change("a", before, after).text == (expected[:-1] or "(no change)")


def test_a_diff_past_its_budget_still_turns_one_text_into_the_other(monkeypatch):
    monkeypatch.setattr(_diff, "_MAX_COMPARISONS", 0)
    for seed in range(200):
        before, after = make_random_texts(seed)
        rebuilt = []
        matcher = _diff._BoundedMatcher(before.lines(), after.lines())
        for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
            if tag == "equal":
                rebuilt += before.lines()[old_start:old_end]
            else:
                rebuilt += after.lines()[new_start:new_end]

        assert rebuilt == after.lines()
