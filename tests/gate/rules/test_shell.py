"""The command parser against real bash, on generated chains.

No generated command exists: PATH leads nowhere, no text holds a slash, and bash hands each
command to a function that only writes down its words.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toolchat.gate.rules.shell import parse_script

EXAMPLES = 150
MIN_SHARE_OF_CHAINS = 1 / 3
BASH = shutil.which("bash")
RECORDER = """\
command_not_found_handle() { printf '%s\\0' "$@" > "$RECORDS/$BASHPID"; return "$STATUS"; }
trap wait EXIT
"""
NAMES = ["aa", "bb", "cc", "dd"]
SPELLINGS = ["{}", "'{}'", '"{}"', "{}''", "x\\{}"]
JOINTS = ["&&", "||", ";", "|", "&", "\n"]
GAPS = [" ", "", "  ", "\t"]
COMMENTS = [" # note\n", " # ; ee\n", " # it's && ee\n", ' #"\n']
ESCAPES = ["a\\ b", "a\\;ee", "a\\&b", "a\\|b", "a\\#", "\\'", '\\"', "\\\\"]
NOISE = [*" \t\n\r;&|#\\'\"$(){}`=!*<>", "\\\n", "\\ ", "$(ee)", "`ee`", "\u00a0", "ee"]

quoted_text = st.text("ab ;&|#*(", max_size=4)
words = st.one_of(
    st.sampled_from(["a", "-l", "12", "a#b", "a=b", "*", "é"]),
    st.sampled_from(ESCAPES),
    quoted_text.map("'{}'".format),
    quoted_text.map('"{}"'.format),
    st.sampled_from(["'\"'", '"\'"', '"a\\"; ee"', "'a\\'", "'a\nee'", "a'; 'b"]),
)


@st.composite
def commands(draw, name):
    spelled = draw(st.sampled_from(SPELLINGS)).format(name)
    return " ".join([spelled, *draw(st.lists(words, max_size=3))])


@st.composite
def joints(draw):
    before = draw(st.sampled_from(GAPS))
    joint = draw(st.sampled_from(JOINTS))
    after = draw(st.sampled_from(GAPS * 3 + COMMENTS))
    return before + joint + after


@st.composite
def chains(draw):
    length = draw(st.integers(2, 4))
    text = draw(commands(NAMES[0]))
    for name in NAMES[1:length]:
        text += draw(joints())
        text += draw(commands(name))
    for noise in draw(st.lists(st.sampled_from(NOISE), max_size=2)):
        position = draw(st.integers(0, len(text)))
        text = text[:position] + noise + text[position:]
    return text


def run_by_bash(text, status):
    """Return the words of each command that bash runs, if every command exits with this status."""
    with tempfile.TemporaryDirectory() as records, tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [BASH, "--norc", "-c", RECORDER + text],
            env={"PATH": "/nonexistent", "RECORDS": records, "STATUS": str(status)},
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=60,
        )
        return [path.read_bytes() for path in Path(records).iterdir()]


def test_bash_runs_nothing_that_the_parser_missed():
    tried = []
    compared_chains = set()

    @settings(max_examples=EXAMPLES)
    @given(chains())
    def compare(text):
        tried.append(text)
        script = parse_script(text)
        if not script.is_plain:
            return
        listed = set()
        for command in script.commands:
            [words_of_command] = run_by_bash(command, status=0)
            listed.add(words_of_command)
        # What follows && runs when all succeed, and what follows || when all fail.
        ran = {*run_by_bash(text, status=0), *run_by_bash(text, status=1)}
        assert ran == listed
        if len(ran) >= 2:
            compared_chains.add(text)

    compare()

    print(f"{len(compared_chains)} of {len(tried)} examples were compared as chains")
    assert len(compared_chains) >= MIN_SHARE_OF_CHAINS * len(tried)


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("# aa", id="no command"),
        pytest.param("aa &&", id="parse error"),
        pytest.param("aa > bb", id="redirect"),
        pytest.param("aa\rbb", id="odd whitespace"),
        pytest.param("aa 'b\\\nb'", id="backslash ends a line"),
        pytest.param("aa\n\\bb", id="backslash starts a line"),
        pytest.param("aa |\\  bb", id="escaped space before a word"),
        pytest.param("aa \\ \n", id="escaped space at the end"),
        pytest.param("\\ aa", id="escaped space at the start"),
        pytest.param("aa;# bb", id="comment with a space only after it"),
        pytest.param("aa;#bb", id="comment with no space before it"),
    ],
)
def test_what_bash_might_read_differently_is_not_plain(text):
    assert not parse_script(text).is_plain


def test_deep_nesting_is_parsed_without_recursion():
    assert parse_script("(" * 3000 + " aa " + " )" * 3000).is_plain is False
