from datetime import date
from decimal import Decimal

import attrs
import duckdb
import lxml.etree
import msgspec
import peewee
import PIL.Image
import pint
import polars as pl
import pyarrow as pa
import pytest
import sqlmodel
from matplotlib.figure import Figure
from pydantic import BaseModel
from reading import refusal, written

from toolchat.sdk.host.results import convert_result


@attrs.define
class Login:
    user: str
    password: str = attrs.field(repr=False)


class Item(msgspec.Struct, rename="camel", tag=True):
    unit_price: Decimal
    note: str | msgspec.UnsetType = msgspec.UNSET


class Hero(sqlmodel.SQLModel, table=True):
    id: int | None = sqlmodel.Field(default=None, primary_key=True)
    secret: str = sqlmodel.Field(exclude=True)


@pytest.mark.parametrize(
    ("value", "data"),
    [
        (pl.DataFrame({"n": range(70)}), [{"n": n} for n in range(70)]),
        (
            pl.DataFrame({"d": [date(2024, 5, 1)], "s": [{"a": [1]}]}),
            [{"d": "2024-05-01", "s": {"a": [1]}}],
        ),
        (pl.Series([0.1, None, float("nan")], dtype=pl.Float32), [0.1, None, None]),
        (pa.table([[1], [2]], names=["a", "a"]), [{"a": 1, "a.1": 2}]),
        (pa.record_batch({"a": [Decimal("1.10")]}), [{"a": "1.10"}]),
        (pa.chunked_array([[0.1], [None]], pa.float32()), [0.1, None]),
        (pl.DataFrame({"n": [1]}).schema, {"n": "Int64"}),
        (pa.array([1, 2]), [1, 2]),
        (pa.scalar(1), 1),
        (Login("ada", "hunter2"), {"user": "ada"}),
        (Item(Decimal("1.10")), {"type": "Item", "unitPrice": "1.10"}),
    ],
)
def test_a_value_is_written_as_data(value, data):
    assert written(value) == data
    assert written({"in": [value]}) == {"in": [data]}


def test_a_lazy_frame_is_refused_with_the_remedy():
    assert "collect()" in refusal(pl.LazyFrame({"n": [1]}))


def test_a_quantity_keeps_its_unit():
    assert written(pint.Quantity(3, "m")) == "3 meter"


def test_an_xml_element_is_not_taken_for_its_children():
    assert "no JSON form" in refusal(lxml.etree.fromstring("<a>text</a>"))


def test_a_duckdb_relation_is_its_rows():
    assert written(duckdb.sql("from range(2) t(n)")) == [{"n": 0}, {"n": 1}]


def test_a_peewee_query_is_its_rows():
    class Pet(peewee.Model):
        name = peewee.TextField()
        password = peewee.TextField(default="secret")

        class Meta:
            database = peewee.SqliteDatabase(":memory:")

    Pet.create_table()
    Pet.create(name="Rex")

    assert written(Pet.select()) == [{"id": 1, "name": "Rex"}]


def test_a_committed_sqlmodel_row_is_read_again_and_keeps_its_exclusions():
    class Team(BaseModel):
        heroes: list[Hero]

    engine = sqlmodel.create_engine("sqlite://")
    sqlmodel.SQLModel.metadata.create_all(engine)
    with sqlmodel.Session(engine) as session:
        heroes = [Hero(secret="a"), Hero(secret="b")]
        team = Team(heroes=heroes[1:])
        session.add_all(heroes)
        session.commit()

        assert written([heroes[0], team]) == [{"id": 1}, {"heroes": [{"id": 2}]}]


@pytest.mark.parametrize("picture", [PIL.Image.new("CMYK", (2, 2)), Figure(), Figure().subplots()])
def test_a_picture_is_attached(picture):
    returned = convert_result({"chart": picture})

    assert returned.text.startswith('{"chart":"[image/png, ')
    assert returned.attachments[0].base64.startswith("iVBORw0KGgo")
