"""tests/real_projects runs these on the oldest and the newest pydantic too."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Literal, NamedTuple

import pytest
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, create_model
from typing_extensions import TypedDict

from toolchat import ToolError
from toolchat.sdk.exact_json import read_json
from toolchat.sdk.host.digits import validate_exactly

LONG = "12345678901234567890.123456789"


class Line(BaseModel):
    price: Decimal = Field(alias="unitPrice")
    parts: list["Line"] = []


class Row(TypedDict):
    price: Decimal


@dataclass
class Item:
    price: Decimal


class Pair(NamedTuple):
    weight: float
    price: Decimal


class Strict(BaseModel):
    model_config = ConfigDict(strict=True)
    price: Decimal
    day: date
    other: Decimal | str = ""


class Card(BaseModel):
    kind: Literal["card"]
    price: Decimal


class Gift(BaseModel):
    kind: Literal["gift"]
    price: str


def validate(hint, text):
    model = create_model("Call", value=(hint, ...))
    return validate_exactly(model, read_json(f'{{"value": {text}}}')).value


@pytest.mark.parametrize("number", [LONG, "19.90", "20.0", "0.10000000000000000001", "-1E-400"])
@pytest.mark.parametrize(
    ("hint", "text"),
    [
        (Decimal, "N"),
        (Decimal | None, "N"),
        (int | Decimal, "N"),
        (str | Decimal, "N"),
        (list[Decimal], "[N]"),
        (set[Decimal], "[N]"),
        (tuple[str, Decimal], '["a", N]'),
        (tuple[Decimal, ...], "[1, N]"),
        (dict[str, list[Decimal]], '{"a": [N]}'),
        (Line, '{"unitPrice": 1, "parts": [{"unitPrice": N}]}'),
        (Row, '{"price": N}'),
        (Item, '{"price": N}'),
        (Pair, "[1.5, N]"),
        (Strict, '{"price": N, "day": "2024-05-01", "other": 1.5}'),
        (Annotated[Card | Gift, Field(discriminator="kind")], '{"kind": "card", "price": N}'),
        (Annotated[Decimal, BeforeValidator(lambda value: value if value < 1e30 else 0)], "N"),
    ],
)
def test_a_decimal_gets_every_digit(hint, text, number):
    assert repr(Decimal(number)) in repr(validate(hint, text.replace("N", number)))


def test_a_decimals_limits_see_every_digit():
    with pytest.raises(ValidationError, match="no more than 2 decimal places"):
        validate(Annotated[Decimal, Field(decimal_places=2)], "0.10000000000000000001")


@pytest.mark.parametrize("hint", [float, Any, float | str, float | Decimal])
def test_a_float_stays_a_plain_float(hint):
    value = validate(hint, "19.90")

    assert (type(value), value) == (float, 19.9)


@pytest.mark.parametrize("hint", [float | Decimal, float | Decimal | str])
def test_a_union_with_a_float_takes_the_decimal_if_the_float_would_round(hint):
    assert validate(hint, LONG) == Decimal(LONG)


@pytest.mark.parametrize(
    ("hint", "text"),
    [
        (str, "19.90"),
        (tuple[Decimal, str], "[1.10, 1.10]"),
        (Card | Gift, '{"kind": "gift", "price": 1.10}'),
    ],
)
def test_a_string_takes_no_number(hint, text):
    with pytest.raises(ValidationError, match="valid string"):
        validate(hint, text)


@pytest.mark.parametrize("hint", [int, Any, Decimal])
@pytest.mark.parametrize("ending", ["", ".0"])
def test_a_huge_whole_number_is_exact(hint, ending):
    assert validate(hint, f"{10**30 + 1}{ending}") == 10**30 + 1


def test_a_float_takes_an_integer_past_64_bits():
    assert validate(float, 10**30) == 1e30


@pytest.mark.parametrize("text", [str(10**400), '"1e400"'])
def test_a_float_never_becomes_infinite(text):
    with pytest.raises(ToolError, match=r"value\.0: .* is too large for a float"):
        validate(list[float], f"[{text}]")


def test_an_integer_takes_no_far_fraction():
    with pytest.raises(ToolError, match="is not a whole number"):
        validate(int, "1.00000000000000000001")
