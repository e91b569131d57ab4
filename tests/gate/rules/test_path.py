from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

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
    ],
)
def test_a_deny_pattern_is_wide(pattern, name, is_denied):
    assert denies(pattern, name) == is_denied
