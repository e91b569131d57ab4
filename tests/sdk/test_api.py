import pytest

from toolchat import regex, tool
from toolchat.sdk.api import DECLARATION_ATTRIBUTE


def declare(**options):
    return getattr(tool(**options)(lambda: None), DECLARATION_ATTRIBUTE)


def test_a_tool_stays_an_ordinary_function():
    @tool
    def double(number):
        return number * 2

    assert double(2) == 4


def test_a_tool_is_irreversible_unless_it_says_otherwise():
    assert declare().effect == "irreversible"


@pytest.mark.parametrize("options", [{"freeform": True}, {"grammar": regex("a")}])
def test_free_text_or_a_grammar_makes_a_custom_tool(options):
    assert declare(**options).custom


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"effect": "safe"}, "effect must be"),
        ({"timeout": 0}, "timeout must be"),
        ({"timeout": float("nan")}, "timeout must be"),
        ({"timeout": "5"}, "timeout must be"),
        ({"timeout": None}, "timeout must be"),
        ({"repeatable": "no"}, "repeatable must be"),
        ({"preview": "text"}, "preview must be"),
        ({"grammar": "a+"}, "grammar must be"),
    ],
)
def test_a_bad_option_is_refused(options, told):
    with pytest.raises((TypeError, ValueError), match=told):
        tool(**options)


def test_a_positional_effect_is_corrected():
    with pytest.raises(TypeError, match="effect='read'"):
        tool("read")
