import pytest

from toolchat.core.controls import ToolChoice, split_tool_names


@pytest.mark.parametrize(
    ("text", "choice"),
    [
        ("auto", ToolChoice()),
        ("None", ToolChoice("none")),
        ("REQUIRED", ToolChoice("required")),
        ("crm.Find", ToolChoice("required", "crm.Find")),
    ],
)
def test_a_choice_is_a_mode_or_else_a_tool(text, choice):
    assert ToolChoice.parse(text) == choice


@pytest.mark.parametrize("text", ["auto", "required", "crm.find"])
def test_a_choice_is_written_as_it_is_read(text):
    assert str(ToolChoice.parse(text)) == text


@pytest.mark.parametrize(("text", "names"), [("a,b c , d", ("a", "b", "c", "d")), (" , ", ())])
def test_names_are_split_at_commas_and_blanks(text, names):
    assert split_tool_names(text) == names
