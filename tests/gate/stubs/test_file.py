"""Reading a file of stubs, and adding to one."""

import codecs
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toolchat.core.approval import MadeUpResult
from toolchat.core.errors import ConfigError
from toolchat.gate.stubs.reading import Stub, StubFile
from toolchat.gate.stubs.writing import append_stub
from toolchat.sdk.exact_json import read_json

FIRST = '# Mine\n[[stub]]\ntool = "a"  # why\nresult = """\none\ntwo"""\n'
NEW = Stub("b", {"id": "A1"}, MadeUpResult("three\nfour"))


def read(text):
    return StubFile(Path("stubs.toml"), text).stubs


def read_saved(path):
    return read(path.read_text("utf-8-sig"))


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ('"7"', "7"),
        ("0", "0"),
        ("false", "false"),
        ("{ price = 19.90, name = 'Чай' }", '{"price": 19.90, "name": "Чай"}'),
        ("[+1_000.5, 2026-01-31]", '[1000.5, "2026-01-31"]'),
        ("2026-01-31T10:00:00Z", "2026-01-31T10:00:00Z"),
    ],
)
def test_a_result_that_is_no_string_is_given_as_json(written, text):
    [stub] = read(f'[[stub]]\ntool = "a"\nresult = {written}')
    assert stub.result == MadeUpResult(text)


def test_a_file_with_only_comments_has_no_stubs():
    assert read("# none yet\n") == []


@pytest.mark.parametrize(
    ("entry", "problem"),
    [
        ('tool = "a"', "line 7: stub.1: give it either `result` or `error`"),
        ('tool = "a"\nresult = 1\nerror = "x"', "line 7: stub.1: give it either"),
        ("result = 1", "line 7: stub.1.tool: Field required"),
        ('tool = "a"\nresults = 1', "line 9: stub.1.results: unknown key; write result"),
        ('tool = "a"\narguments = [1]\nresult = 1', "line 9: stub.1.arguments: write a table"),
        ('tool = "a"\narguments = "{"\nresult = 1', "line 9: stub.1.arguments: write a table"),
        ('tool = "a"\nresult = [nan]', "line 9: stub.1.result: JSON has no nan"),
        ("tool = a", "not valid TOML.*line 8"),
        (f'tool = "a"\nresult{".a" * 2000} = 1', "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named_with_its_line(entry, problem):
    with pytest.raises(ConfigError, match=problem):
        read(f"{FIRST}[[stub]]\n{entry}\n")


@pytest.mark.parametrize(
    ("header", "problem"), [("[stub]", r"with a line \[\[stub]]"), ("[[stubs]]", "write stub")]
)
def test_a_wrong_header_is_corrected(header, problem):
    with pytest.raises(ConfigError, match=problem):
        read(f'{header}\ntool = "a"\nresult = 1')


def test_adding_keeps_comments_the_bom_and_the_line_endings(tmp_path):
    path = tmp_path / "stubs.toml"
    saved = codecs.BOM_UTF8 + FIRST.replace("\n", "\r\n").encode()
    path.write_bytes(saved)

    append_stub(path, NEW)

    assert path.read_bytes().startswith(saved)
    assert b"\n" not in path.read_bytes().replace(b"\r\n", b"")
    assert read_saved(path) == [*read(FIRST), NEW]


def test_adding_to_stubs_in_an_inline_array(tmp_path):
    path = tmp_path / "stubs.toml"
    path.write_text('stub = [\n  { tool = "a", result = 1 },  # why\n]\n')

    append_stub(path, NEW)

    assert "# why" in path.read_text()
    assert read_saved(path)[1:] == [NEW]


def test_adding_through_a_link_leaves_the_link(tmp_path):
    (tmp_path / "real.toml").write_text(FIRST)
    (tmp_path / "link.toml").symlink_to("real.toml")

    append_stub(tmp_path / "link.toml", NEW)

    assert read_saved(tmp_path / "real.toml")[1:] == [NEW]


def test_a_broken_file_is_not_written_over(tmp_path):
    path = tmp_path / "stubs.toml"
    path.write_text("[[stub]]\ntool =")

    with pytest.raises(ConfigError):
        append_stub(path, NEW)

    assert path.read_text() == "[[stub]]\ntool ="


TEXTS = st.text(st.sampled_from("an'\"\\\n\r\t\x1b\x7f\u2028я😀 #")) | st.text()
NUMBERS = st.sampled_from(["19.90", "1e2", "-0.0", "1E+400", "12345678901234567890.10"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | NUMBERS.map(read_json) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=5,
)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.dictionaries(TEXTS, VALUES, max_size=3), TEXTS, st.booleans())
def test_any_stub_reads_back_as_it_was_kept(tmp_path_factory, arguments, text, is_error):
    path = tmp_path_factory.mktemp("kept") / "stubs.toml"
    stub = Stub("a.b", arguments, MadeUpResult(text, is_error))

    append_stub(path, stub)

    assert read_saved(path) == [stub]
