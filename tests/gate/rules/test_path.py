import glob
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolchat.gate.rules import path

WORKSPACE = Path("/work")
names = st.text("ab/*?[].", min_size=1).map("a{}a".format)


@given(names, names)
def test_an_escaped_path_matches_only_itself(name, other):
    pattern = glob.escape(name)

    assert path.allows(pattern, name, WORKSPACE)
    assert path.allows(pattern, other, WORKSPACE) == (name == other)


@pytest.mark.parametrize(
    ("pattern", "name", "is_allowed"),
    [
        ("docs/", "docs/a/b", True),
        ("./docs/**", "docs", True),
        ("/work/docs/*", "docs/a", True),
        ("**/a.md", "a.md", True),
        ("docs**", "docs2/a", True),
        ("*.md", "docs/a.md", False),
        ("a?b", "a/b", False),
        ("a.md", "a-md", False),
        ("a[*]", "ab", False),
        ("docs", "docs/a", False),
        ("docs/*", "Docs/a", False),
    ],
)
def test_an_allow_pattern_is_narrow(pattern, name, is_allowed):
    assert path.allows(pattern, name, WORKSPACE) == is_allowed


@pytest.mark.parametrize(
    ("pattern", "name", "is_denied"),
    [
        ("PRIVATE", "a/Private/b", True),
        ("./a/private/", "a/private/b", True),
        ("/work/a", "a/b", True),
        ("private/**", "private/a\nb", True),
        ("a/private", "b/a/private", False),
        ("private", "private2", False),
    ],
)
def test_a_deny_pattern_is_wide(pattern, name, is_denied):
    assert path.denies(pattern, WORKSPACE / name, WORKSPACE) == is_denied
