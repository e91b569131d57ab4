import os
import pwd
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolchat.core.approval import Rule, RuleSource
from toolchat.gate.rules import path

ROOTS = path.Roots(workspace=Path("/people/ada/shop"), home=Path("/people/ada"))
parts = st.text("abA~*?[]. é", min_size=1, max_size=4).filter(lambda part: part not in (".", ".."))
names = st.lists(parts, min_size=1, max_size=3).map("/".join)


def denies(pattern, name, roots=ROOTS):
    filters = path.compile_denial(pattern, roots)
    return path.is_denied(roots.workspace / name, filters, roots.workspace)


@given(names, names)
def test_an_escaped_path_matches_only_itself(name, other):
    pattern = path.escape(name)

    assert path.allows(pattern, name, ROOTS)
    assert path.allows(pattern, other, ROOTS) == (name == other)


@pytest.mark.parametrize(
    ("pattern", "name", "is_allowed"),
    [
        ("docs/", "docs/a/b", True),
        ("docs/", "src/a", False),
        ("./docs/**", "docs", True),
        ("/people/ada/shop/docs/*", "docs/a", True),
        ("**/a.md", "a.md", True),
        ("docs**", "docs2/a", True),
        ("*.md", "docs/a.md", False),
        ("a?b", "a/b", False),
        ("a.md", "a-md", False),
        ("a[*]", "ab", False),
        ("docs", "docs/a", False),
        ("docs/*", "Docs/a", False),
        ("~/shop/docs/**", "docs/a", True),
        ("~/shop", ".", True),
        ("~/*/docs/*", "docs/a", True),
        ("~/other/**", "docs/a", False),
        ("../shop//docs/*", "docs/a", True),
        ("docs/../src/*", "docs/a", False),
        ("./~/a", "~/a", True),
        ("/docs/*", "docs/a", False),
        ("a*", "a\nb", True),
        ("a?b", "a\nb", True),
        ("a/**", "a/b\nc", True),
    ],
)
def test_an_allow_pattern_is_narrow(pattern, name, is_allowed):
    assert path.allows(pattern, name, ROOTS) == is_allowed


@pytest.mark.parametrize(
    ("pattern", "name", "is_denied"),
    [
        ("PRIVATE", "a/Private/b", True),
        ("./a/private/", "a/private/b", True),
        ("/people/ada/shop/a", "a/b", True),
        ("private/**", "private/a\nb", True),
        ("a/private", "b/a/private", False),
        ("private", "private2", False),
        ("~/shop/private/**", "private/a", True),
        ("~/shop/private", "a/private", False),
        ("~/*/private", "private/a", True),
        ("~", "a", True),
        ("..", "a", True),
        ("../shop/private", "private/a", True),
        ("a/./b//c", "a/b/c", True),
        ("./private/", "a/private", True),
        (".*", "a/.b", True),
        (".*", "a/b", False),
        (".*", ".", False),
        (".", "a", True),
        ("*", ".", True),
        ("**", ".", True),
        ("caf\u00e9", "cafe\u0301", True),
        ("a\0/b", "a", False),
    ],
)
def test_a_deny_pattern_is_wide(pattern, name, is_denied):
    assert denies(pattern, name) == is_denied


@given(names, names)
def test_a_suggested_rule_covers_its_own_file_and_no_other(name, other):
    rule = Rule.parse(f"fs.read({path.escape(name)})", RuleSource.ALLOW_OPTION)

    assert path.spells_out(rule.pattern, name, ROOTS)
    assert path.allows(rule.pattern, other, ROOTS) == (name == other)
    assert not path.allows(rule.pattern, name.strip(), ROOTS) or name == name.strip()


@given(names, names, st.sampled_from(["", "./", "~/shop/", "../shop/", "/people/ada/shop/"]))
def test_a_denied_folder_covers_all_below_it_from_any_start(folder, below, start):
    assert denies(start + path.escape(folder), f"{folder.upper()}/{below}")


@pytest.mark.parametrize(
    ("pattern", "is_spelled_out"),
    [("./.env", True), ("~/shop/.env", True), (".env/", False), (".env/*", False), (".en?", False)],
)
def test_a_file_is_spelled_out_from_any_start_but_with_no_wildcard(pattern, is_spelled_out):
    assert path.spells_out(pattern, ".env", ROOTS) == is_spelled_out


@pytest.fixture
def linked(tmp_path):
    """Home is reached through a link, and in the workspace `private` leads to `data/real`."""
    workspace = tmp_path / "disk" / "shop"
    (workspace / "data" / "real").mkdir(parents=True)
    (workspace / "private").symlink_to("data/real")
    (tmp_path / "home[1]").symlink_to("disk")
    return path.Roots(workspace, tmp_path / "home[1]")


@pytest.mark.parametrize("pattern", ["private", "private/*.txt", "~/shop/private/**", "~/*/data"])
def test_a_deny_rule_follows_the_links_that_it_names(linked, pattern):
    assert denies(pattern, "data/real/a.txt", linked)
    assert not denies(pattern, "a.txt", linked)


def test_an_allow_rule_follows_links_only_on_the_way_to_the_workspace(linked):
    assert path.allows("~/shop/data/**", "data/real/a", linked)
    assert not path.allows("~/shop/private/**", "data/real/a", linked)


def test_a_pattern_may_start_at_a_named_users_home():
    user = pwd.getpwuid(os.getuid())
    roots = path.Roots(Path(user.pw_dir).resolve() / "shop", Path("/nowhere"))

    assert denies(f"~{user.pw_name}/shop/private", "private/a", roots)


def test_a_links_target_is_denied_by_its_whole_name(linked):
    (linked.workspace / "post").symlink_to("data/BOX")

    assert denies("post", "data/BOX/a", linked)
