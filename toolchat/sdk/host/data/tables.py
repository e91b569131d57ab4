"""Takes apart the tables, arrays and scalars of pandas, NumPy, Polars and Arrow.

Each function undoes one layer. What it returns is converted in turn.
"""

import math
import sys
from collections.abc import Callable, Iterable
from datetime import timedelta
from decimal import Decimal
from typing import Any

from toolchat.sdk.host.data.kinds import NotDataError, check_size, make_unique


class Table:
    """Columns with their labels. It is written as one object for each row."""

    def __init__(self, labels: Iterable[object], columns: Iterable[list[Any]]) -> None:
        self.labels = list(labels)
        self.columns = list(columns)

    def list_rows(self, write_label: Callable[[object], str]) -> list[dict[str, Any]]:
        names = []
        for label in self.labels:
            levels = label if isinstance(label, tuple) else (label,)
            names.append(".".join(filter(None, map(write_label, levels))))
        names = make_unique(names)
        return [dict(zip(names, row, strict=True)) for row in zip(*self.columns, strict=True)]


def _read_frame(frame: Any) -> Table:
    check_size(frame, max(frame.size, len(frame)))
    labels = list(frame.columns)
    columns = [_list_values(column) for _, column in frame.items()]
    index = frame.index
    if _only_counts_rows(index):
        return Table(labels, columns)

    index_labels = []
    index_columns = []
    for level, name in enumerate(index.names):
        values = _list_values(index.get_level_values(level))
        if name is None:
            name = "index" if index.nlevels == 1 else f"level_{level}"
        if name in labels and _is_same(columns[labels.index(name)], values):
            continue
        index_labels.append(name)
        index_columns.append(values)
    return Table(index_labels + labels, index_columns + columns)


def _is_same(column: list[Any], values: list[Any]) -> bool:
    try:
        return bool(column == values)
    except (TypeError, ValueError):  # Neither NA nor an array is true or false.
        return False


def _only_counts_rows(index: Any) -> bool:
    if index.nlevels > 1 or index.name is not None:
        return False
    return bool(index.empty) or (
        index.dtype.kind == "i" and index.tolist() == list(range(len(index)))
    )


def _read_series(series: Any) -> object:
    values = _list_values(series)
    index = series.index
    if _only_counts_rows(index):
        return values
    if index.nlevels == 1 and index.is_unique:
        return dict(zip(_list_values(index), values, strict=True))
    return series.to_frame("value" if series.name is None else series.name)


def _list_values(values: Any) -> list[Any]:
    check_size(values, len(values))
    if str(values.dtype) in ("float32", "Float32", "float[pyarrow]"):
        return list(_read_array(values.to_numpy("float32", na_value=math.nan)))
    return list(values.tolist())


def _read_timestamp(moment: Any) -> object:
    return moment.isoformat() if moment.nanosecond else moment.to_pydatetime()


def _read_timedelta(span: Any) -> object:
    return span.isoformat() if span.nanoseconds else span.to_pytimedelta()


def _read_array(array: Any) -> Any:
    check_size(array, max(array.size, math.prod(array.shape[:-1])))
    dtype = array.dtype
    if dtype.kind == "f" and dtype.itemsize < 8:  # Widened as it is, 0.1 would be 0.10000000149.
        return array.astype(str).astype(float).tolist()
    if dtype.kind not in "mMV":
        return array.tolist()
    # `tolist` would turn nanoseconds into bare integers, and drop the names of fields.
    return list(array) if array.ndim else array[()]


def _read_record(record: Any) -> object:
    if record.dtype.names is None:
        return record.tobytes()
    return {name: record[name] for name in record.dtype.names}


def _read_float(number: Any) -> object:
    text = str(number)
    return Decimal(text) if number.itemsize > 8 and math.isfinite(number) else float(text)


def _read_datetime64(moment: Any) -> str | None:
    text = str(moment)
    return None if text == "NaT" else text.removesuffix(".000000000")


def _read_timedelta64(span: Any) -> timedelta | str | None:
    if str(span) == "NaT":
        return None
    whole = span.item()
    if isinstance(whole, timedelta):
        return whole
    unit, _ = sys.modules["numpy"].datetime_data(span.dtype)
    if unit == "ns" and whole % 1000 == 0:
        return timedelta(microseconds=whole // 1000)
    return str(span)  # It names its unit, as in "3 months".


def _read_polars_frame(frame: Any) -> Table:
    check_size(frame, frame.height * frame.width)
    return Table(frame.columns, map(_read_polars_series, frame.get_columns()))


def _read_polars_series(series: Any) -> list[Any]:
    check_size(series, len(series))
    if str(series.dtype) == "Float32":
        series = series.cast(str).cast(float)
    return list(series.to_list())


def _refuse_lazy_frame(frame: object) -> None:
    raise NotDataError(frame, "is a query that has not run", "Return its collect()")


def _read_arrow_table(table: Any) -> Table:
    check_size(table, table.num_rows * table.num_columns)
    return Table(table.schema.names, map(_read_arrow_array, table.columns))


def _read_arrow_array(array: Any) -> list[Any]:
    check_size(array, len(array))
    if str(array.type) == "float":
        array = array.cast("string").cast("double")
    return list(array.to_pylist())


READERS: dict[str, Callable[[Any], object]] = {
    "pandas.DataFrame": _read_frame,
    "pandas.Series": _read_series,
    "pandas.Index": _list_values,
    "pandas.ExtensionArray": _list_values,
    "pandas.Timestamp": _read_timestamp,
    "pandas.Timedelta": _read_timedelta,
    "pandas.NAType": lambda _: None,
    "pandas.NaTType": lambda _: None,
    "numpy.MaskedConstant": lambda _: None,
    "numpy.mvoid": _read_record,
    "numpy.ndarray": _read_array,
    "numpy.void": _read_record,
    "numpy.dtype": str,
    "numpy.datetime64": _read_datetime64,
    "numpy.timedelta64": _read_timedelta64,
    "numpy.floating": _read_float,
    "numpy.complexfloating": complex,
    "numpy.generic": lambda scalar: scalar.item(),
    "polars.DataFrame": _read_polars_frame,
    "polars.Series": _read_polars_series,
    "polars.DataType": str,
    "polars.DataTypeClass": str,
    "polars.LazyFrame": _refuse_lazy_frame,
    "pyarrow.Table": _read_arrow_table,
    "pyarrow.RecordBatch": _read_arrow_table,
    "pyarrow.Array": _read_arrow_array,
    "pyarrow.ChunkedArray": _read_arrow_array,
    "pyarrow.Scalar": lambda scalar: scalar.as_py(),
}
