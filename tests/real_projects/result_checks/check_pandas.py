from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pytest
from pydantic import BaseModel, ConfigDict
from reading import refusal, written

SALES = pd.DataFrame({"city": ["a", "a", "b"], "year": [1, 2, 1], "n": [1, 2, 4]})
DAY = "2024-05-01T00:00:00"
RECORDS = np.array([(1, 0.1)], dtype=[("id", "i4"), ("x", "f4")])


@pytest.mark.parametrize(
    ("value", "data"),
    [
        (pd.DataFrame({"n": range(70)}), [{"n": n} for n in range(70)]),
        (pd.DataFrame(), []),
        (pd.DataFrame({"i": [2**60 + 1], "f": [0.5]}), [{"i": 2**60 + 1, "f": 0.5}]),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [{"a": 1, "a.1": 2}]),
        (pd.DataFrame([[1, 2]]), [{"0": 1, "1": 2}]),
        (pd.DataFrame({"n": [1]}, index=[2024]), [{"index": 2024, "n": 1}]),
        (SALES[:1].set_index("city", drop=False), [{"city": "a", "year": 1, "n": 1}]),
        (SALES[2:].set_index(["city", "year"]), [{"city": "b", "year": 1, "n": 4}]),
        (SALES[:2].groupby("city").agg({"n": ["sum"]}), [{"city": "a", "n.sum": 3}]),
        (SALES[2:].pivot_table("n", "city", "year"), [{"city": "b", "1": 4}]),
        (SALES.n, [1, 2, 4]),
        (SALES.city.value_counts(), {"a": 2, "b": 1}),
        (SALES.iloc[0], {"city": "a", "year": 1, "n": 1}),
        (SALES[2:].groupby(["city", "year"]).n.sum(), [{"city": "b", "year": 1, "n": 4}]),
        (pd.Series([1, 2], ["a", "a"]), [{"index": "a", "value": 1}, {"index": "a", "value": 2}]),
        (pd.Series([1], pd.to_datetime([DAY])), {DAY: 1}),
        (SALES[["n"]].dtypes, {"n": "int64"}),
        (SALES.columns, ["city", "year", "n"]),
        (SALES.city.unique(), ["a", "b"]),
        (pd.MultiIndex.from_tuples([("a", 1)]), [["a", 1]]),
        (pd.Categorical(["a", None]), ["a", None]),
        (pd.cut(pd.Series([1]), [0, 2]), ["(0, 2]"]),
        (pd.Series([1, None], dtype="Int64"), [1, None]),
        (pd.Series([0.1, None], dtype="float32"), [0.1, None]),
        (pd.Series([0.1, None], dtype="Float32"), [0.1, None]),
        (pd.Series([Decimal("1.10")]), ["1.10"]),
        (pd.Series(pd.to_datetime([DAY, None])), [DAY, None]),
        ([pd.NA, pd.NaT, np.nan, np.float32("-inf")], [None, None, None, "-Infinity"]),
        (pd.Timestamp(DAY, tz="UTC"), f"{DAY}Z"),
        (pd.Timestamp(f"{DAY}.000000001"), f"{DAY}.000000001"),
        (pd.Timedelta(days=1), "P1D"),
        ({pd.Period("2024-05"): 1, np.int64(2): 2}, {"2024-05": 1, "2": 2}),
        ([SALES.n.sum(), SALES.n.any(), np.float32(0.1), np.str_("a")], [7, True, 0.1, "a"]),
        (np.arange(2000), list(range(2000))),
        (np.eye(2), [[1, 0], [0, 1]]),
        (np.array(3), 3),
        (np.array(0.1, "f4"), 0.1),
        (np.array([DAY, "NaT"], "M8[ns]"), [DAY, None]),
        (np.array([10**9 * 86400, "NaT"], "m8[ns]"), ["P1D", None]),
        (np.timedelta64(3, "M"), "3 months"),
        (RECORDS, [{"id": 1, "x": 0.1}]),
        (RECORDS.view(np.recarray), [{"id": 1, "x": 0.1}]),
        (np.ma.array(RECORDS, mask=[(0, 1)]), [{"id": 1, "x": None}]),
        (np.ma.array([1, 2], mask=[0, 1]), [1, None]),
        (np.ma.array(np.array([0.1, 2], "f4"), mask=[0, 1]), [0.1, None]),
        (np.array([1j]), ["1j"]),
    ],
)
def test_a_value_is_written_as_data(value, data):
    assert written(value) == data
    assert written({"in": [value]}) == {"in": [data]}


def test_a_numpy_boolean_is_no_number():
    assert written([np.True_])[0] is True


def test_a_model_may_hold_a_frame():
    class Report(BaseModel):
        model_config = ConfigDict(arbitrary_types_allowed=True)
        rows: pd.DataFrame
        more: Any

    report = Report(rows=SALES[["n"]][:1], more=[np.int64(1), pd.NaT])

    assert written(report) == {"rows": [{"n": 1}], "more": [1, None]}


def test_a_dataclass_may_hold_a_missing_time():
    @dataclass
    class Visit:
        at: Any

    assert written(Visit(pd.NaT)) == {"at": None}


@pytest.mark.parametrize("huge", [pd.DataFrame(np.zeros((600_000, 2))), np.zeros((1200, 1000))])
def test_a_huge_table_is_refused_with_its_size(huge):
    assert "has 1,200,000 values" in refusal(huge)


def test_an_object_in_a_cell_is_named_with_its_place():
    assert "object at result[1]['a']" in refusal(pd.DataFrame({"a": [1, object()]}))


@pytest.mark.parametrize("table", [pd.DataFrame({"n": range(99)}), np.arange(2000)])
def test_text_with_its_middle_left_out_is_refused(table):
    class Report:
        def __str__(self):
            return str(table)

    assert "the Report that it returned" in refusal(Report())
