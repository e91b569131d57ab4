import random

import pytest

from toolchat.core.errors import ToolchatError
from toolchat.core.offerings import Argument, Prompt
from toolchat.core.prompt_arguments import read_arguments, write_value


def read(text, names="city state"):
    arguments = [Argument(name) for name in names.split()]
    return read_arguments(
        Prompt(server="s", name="s.p", remote_name="p", arguments=arguments), text
    )


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("  ", {}),
        ("Reno", {"city": "Reno"}),
        ("state=NV Reno", {"city": "Reno", "state": "NV"}),
        ("\"New York\" state='N Y'", {"city": "New York", "state": "N Y"}),
        ('state= ""', {"city": "", "state": ""}),
        ("O'Fallon C:\\new", {"city": "O'Fallon", "state": "C:\\new"}),
        ("http://a/?b=c", {"city": "http://a/?b=c"}),
        ('Reno if  x:\n  y="it\'s" ', {"city": "Reno", "state": 'if  x:\n  y="it\'s"'}),
    ],
)
def test_values_are_read_by_position_or_name(text, values):
    assert read(text) == values


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("city=a city=b", "given city twice"),
        ("cty=Reno", "no argument cty"),
        ("city=New York state=NY", "too many values"),
        ("New state=NY York", "too many values"),
    ],
)
def test_a_mistake_is_named_with_the_usage(text, cause):
    with pytest.raises(ToolchatError, match=rf"{cause}\. It takes: \[city\] \[state\]"):
        read(text)


def test_a_prompt_without_arguments_takes_none():
    with pytest.raises(ToolchatError, match="takes no argument"):
        read("x", names="")


def test_a_written_value_is_read_back():
    chance = random.Random(16)
    for _ in range(500):
        pieces = ["a", " ", "=", "\n", "city", "\\", chance.choice("'\"")]
        city, state = ("".join(chance.choices(pieces, k=chance.randrange(6))) for _ in range(2))

        text = f"{write_value(city)} state={write_value(state)}"

        assert read(text) == {"city": city, "state": state}
