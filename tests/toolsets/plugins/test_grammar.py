import pytest

from toolchat import lark, regex
from toolchat.core.errors import CallError
from toolchat.toolsets.plugins.folder import PluginFolder
from toolchat.toolsets.plugins.grammar import CHUNK_BYTES, check_input, find_grammar_problem
from toolchat.util.folders import shipped_tools_folder


async def test_input_in_the_grammar_reaches_the_tool(lab):
    assert await lab.text("lab.code", input="AB-12") == "valid AB-12"


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("AB-x", "the input leaves the tool's grammar at character 4: 'x'"),
        ("AB-", "the input ends before the tool's grammar is complete"),
        ("", "the input ends before the tool's grammar is complete"),
    ],
)
async def test_input_outside_the_grammar_is_invalid(lab, text, told):
    with pytest.raises(CallError) as raised:
        await lab.validate("lab.code", input=text)
    assert str(raised.value) == told


async def test_input_that_is_not_text_is_invalid(tools):
    tools.plugin("a.py", "@tool(grammar=regex('[0-9]+'))\ndef f(number: int): ...\n")
    await tools.load()
    assert "valid string" in str(await tools.error("a.f", input=12))


async def test_a_bad_grammar_costs_only_its_tool(tools):
    tools.plugin("a.py", "@tool(grammar=regex('('))\ndef bad(text): ...\n@tool\ndef good(): ...\n")
    await tools.load()
    namespace = tools.namespace("a")
    assert [spec.name for spec in namespace.tools] == ["a.good"]
    assert [spec.name for spec in namespace.broken_tools] == ["a.bad"]
    assert tools.notices[0].startswith("a did not load whole: a.bad: its grammar does not compile")


async def test_a_mismatch_in_long_input_is_counted_in_characters():
    # The "a" makes each boundary between chunks fall inside a character.
    text = "a" + "é" * CHUNK_BYTES + "!"
    with pytest.raises(CallError, match=f"at character {CHUNK_BYTES + 2}: '!'"):
        await check_input(regex("aé+"), text)


def test_a_sound_grammar_has_no_problem():
    assert find_grammar_problem(lark('start: "a"')) is None


async def test_the_shipped_grammars_compile(tools):
    tools.folders = [PluginFolder(shipped_tools_folder(), shipped=True)]
    await tools.load()
    grammars = {spec.name: spec.grammar for spec in tools.catalog.tools if spec.grammar}
    problems = {name: find_grammar_problem(grammar) for name, grammar in grammars.items()}
    assert problems == {"sql.query": None}
