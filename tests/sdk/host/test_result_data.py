"""Results that need no library. tests/real_projects runs these on other interpreters too."""

import array
import asyncio
import io
import ipaddress
import itertools
import json
import sqlite3
from collections import Counter, deque, namedtuple
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from pathlib import PurePosixPath
from types import MappingProxyType, SimpleNamespace
from typing import Any
from uuid import UUID

import pytest
from pydantic import BaseModel, Field, SecretStr, field_serializer, v1

from toolchat import Image, ToolError
from toolchat.sdk.host.results import convert_result


class Order:
    pass


class Shown:
    def __init__(self, text):
        self.text = text

    def __repr__(self):
        return self.text


class Record(Shown):
    def keys(self):
        return ["id"]

    def __iter__(self):
        return iter(self.keys())

    def __getitem__(self, key):
        return 7


class Printed:
    def __init__(self, text):
        self.text = text

    def __str__(self):
        return self.text


class Exported:
    def to_dict(self):
        return {"id": 7}


class Colour(Enum):
    RED = (255, 0)


@dataclass
class Box:
    content: Any


class Account(BaseModel):
    user_name: str = Field("ada", alias="userName")
    password: SecretStr = SecretStr("hunter2")
    internal: int = Field(1, exclude=True)
    card: str = "4111"
    more: Any = None

    @field_serializer("card", when_used="json")
    def hide_card(self, card):
        return "****"


class OldAccount(v1.BaseModel):
    password: v1.SecretStr = v1.SecretStr("hunter2")
    internal: int = v1.Field(1, exclude=True)
    since: date = date(2024, 5, 1)

    class Config:
        json_encoders = {date: lambda day: day.year}


ACCOUNT = {"userName": "ada", "password": "**********", "card": "****", "more": None}
NOTE = "[stopped after 100,000 items; there are more]"


def written(value):
    return json.loads(convert_result(value).text, parse_constant=pytest.fail)


def refusal(value):
    with pytest.raises(ToolError, match="the tool ran, but") as caught:
        convert_result(value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("value", "data"),
    [
        (float("nan"), None),
        ([float("inf"), -float("inf")], ["Infinity", "-Infinity"]),
        (['a "NaN", NaN]', "\\", float("nan")], ['a "NaN", NaN]', "\\", None]),
        (
            [Decimal("1.10"), 10**30 + 1, Fraction(1, 3), 1 + 2j],
            ["1.10", 10**30 + 1, "1/3", "1+2j"],
        ),
        (
            [UUID(int=0), PurePosixPath("a"), date(2024, 5, 1)],
            [str(UUID(int=0)), "a", "2024-05-01"],
        ),
        ([b"\xff", bytearray(b"a"), memoryview(b"a"), io.BytesIO(b"a")], ["_w==", *["YQ=="] * 3]),
        (namedtuple("Point", "x y")(1, 2), [1, 2]),
        ([{1}, deque([1]), range(1, 2), {1: 2}.keys(), array.array("i", [1])], [[1]] * 5),
        ({"a": 1}.items(), [["a", 1]]),
        ([Counter("a"), MappingProxyType({"a": 1}), SimpleNamespace(a=1)], [{"a": 1}] * 3),
        (
            {None: 1, (1, "a"): 2, True: 3, date.min: 4},
            {"None": 1, "1,a": 2, "true": 3, "0001-01-01": 4},
        ),
        ({frozenset([1]): Colour.RED}, {"1": [255, 0]}),
        (Box(Box(1)), {"content": {"content": 1}}),
        (Account(), ACCOUNT),
        (Account(more=Fraction(1, 2)), ACCOUNT | {"more": "1/2"}),
        (OldAccount(), {"password": "**********", "since": 2024}),
        (SecretStr("hunter2"), "**********"),
        (Exported(), {"id": 7}),
        ([Printed("5 EUR"), Printed("<b>a</b>")], ["5 EUR", "<b>a</b>"]),
        ([KeyError("id"), TimeoutError()], ["KeyError: 'id'", "TimeoutError"]),
        ([Shown("Order(7)"), Shown("<Order id=7>")], ["Order(7)", "<Order id=7>"]),
        ([Printed("fault at 0xFF"), Printed("1 ... done")], ["fault at 0xFF", "1 ... done"]),
        (OSError("<Connection at 0x7f>: refused"), "OSError: <Connection at 0x7f>: refused"),
        ([int, list[int]], ["<class 'int'>", "list[int]"]),
        (Record("a record"), {"id": 7}),
        (ipaddress.ip_network("10.0.0.0/8"), "10.0.0.0/8"),
        (["caf\udce9"], ["caf?"]),
    ],
)
def test_a_value_is_written_alike_in_a_plain_result_and_in_a_generator(value, data):
    assert written(value) == data
    assert written(each for each in [value]) == [data]


@pytest.mark.parametrize(
    ("value", "told"),
    [
        (Order(), "the Order that it returned has no JSON form. Return a dict"),
        ({"orders": [1, Box(Order())]}, "the Order at result['orders'][1]['content'] has no"),
        ([Account(more=Order())], "the Order at result[0]['more'] has no"),
        ({Order(): 1}, "is a key and has no JSON form"),
        (Printed(f"a {object()}"), "the Printed that"),
        (Printed("<Response [200]>"), "the Printed that"),
        (Printed("[0, 1, ..., 99]"), "the Printed that"),
        (Printed("[0 1 ... 98 99]"), "the Printed that"),
        (Shown("<Order 7>"), "the Shown that"),
        (Shown("<Future at 0x7f state=pending>"), "the Shown that"),
        ([len], "is code, not data"),
        (Printed(None), "could not be read (TypeError"),
    ],
)
def test_what_is_not_data_is_refused_by_type_and_place(value, told):
    assert told in refusal(value)


def test_a_coroutine_in_a_result_is_refused():
    work = asyncio.sleep(0)

    assert "has not been awaited" in refusal([work])
    work.close()


def test_keys_that_are_spelled_alike_both_stay():
    assert written(MappingProxyType({1: "a", "1": "b"})) == {"1": "a", "1.1": "b"}


def test_a_cycle_is_refused():
    loop = []
    loop += [loop] * 5000

    assert "the list at result[0] contains itself" in refusal(loop)


def test_a_model_that_contains_itself_is_refused():
    account = Account()
    account.more = account

    assert "Account" in refusal(account)


def test_deep_nesting_is_refused():
    value = []
    for _ in range(2000):
        value = [value]

    assert "nested past 200 levels" in refusal(value)


def test_a_result_that_doubles_at_each_level_is_refused():
    value = list(range(1000))
    for _ in range(50):
        value = [value, value]

    assert "past the limit" in refusal(value)


def test_an_endless_generator_is_cut_and_closed():
    closed = []

    def count():
        try:
            yield from itertools.count()
        finally:
            closed.append(True)

    numbers = count()

    assert written({"n": numbers})["n"][-2:] == [99_999, NOTE]
    assert closed


def test_endless_long_items_are_cut_while_the_result_is_still_json():
    assert written(itertools.repeat("x" * 100_000))[-1].startswith("[stopped after 30 items")


def test_an_endless_iterator_in_a_model_is_cut():
    class Feed(BaseModel):
        numbers: Iterable[int]

    assert written(Feed(numbers=itertools.count()))["numbers"][-1] == NOTE


def test_an_endless_async_generator_is_cut():
    async def count():
        for number in itertools.count():
            yield number

    assert written(count())[-2:] == [99_999, NOTE]


def test_an_endless_async_generator_of_long_items_is_not_read_far():
    made = []

    async def pages():
        while True:
            made.append(None)
            yield {"body": page}

    page = "x" * 1_000_000

    assert written(pages())[-1].startswith("[stopped after 3 items")
    assert len(made) < 200


def test_a_generators_exception_is_the_tools_own():
    with pytest.raises(ZeroDivisionError):
        convert_result(1 / number for number in [1, 0])


def test_sqlite_rows_have_their_names():
    connection = sqlite3.connect(":memory:")
    connection.row_factory = sqlite3.Row

    assert written(connection.execute("select 1 id, 2 id")) == [{"id": 1, "id.1": 2}]
    connection.close()


def test_an_image_is_attached_from_any_depth():
    returned = convert_result({"chart": Image(b"dot", "image/png")})

    assert returned.text == '{"chart":"[image/png, 3 bytes]"}'
    assert len(returned.attachments) == 1
