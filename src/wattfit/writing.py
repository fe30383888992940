"""Write files whole or not at all, never over an input, and tables in the format that their name asks for."""

from __future__ import annotations

import csv
import io
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date, datetime
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TypeAlias

from wattfit.errors import DataError, Finding

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

PathLike: TypeAlias = str | os.PathLike[str]

TABLE_SUFFIXES = (".csv", ".parquet", ".xlsx")
_SHEET_ROWS, _SHEET_COLUMNS = 1_048_576, 16_384
_FORMULA_START = r"^(\s*[=+\-@]|[\t\r])"
_PLAIN_NUMBER = r"^[-+]?\d+(\.\d+)?$"


def check_output(path: PathLike, inputs: Iterable[PathLike] = (), suffixes: tuple[str, ...] = ()) -> None:
    """Refuse, before any work is done, a path that can't be written, is an input, or has none of `suffixes`."""
    target = Path(os.path.realpath(path))
    try:
        if target.exists() and any(Path(source).exists() and target.samefile(source) for source in inputs):
            raise DataError(Finding("output-is-input", "This file is an input", "Choose another name", str(path)))
        if target.exists() and not target.is_file():
            raise _unwritable(path, "it is a folder" if target.is_dir() else "it is not an ordinary file")
        if suffixes and Path(path).suffix.lower() not in suffixes:
            fix = f"End the name with {' or '.join(suffixes)}"
            raise DataError(Finding("output-format", "The name doesn't say which format to write", fix, str(path)))
        if not target.parent.is_dir():
            raise _unwritable(path, "its folder does not exist")
        if not all(os.access(place, os.W_OK) for place in (target.parent, target) if place.exists()):
            raise _unwritable(path, "permission denied")
    except OSError as error:
        raise _unwritable(path, error.strerror or str(error)) from None


@contextmanager
def whole_file(path: PathLike, inputs: Iterable[PathLike] = (), *, durable: bool = True) -> Iterator[Path]:
    """Yield a scratch path, with the same extension, that takes the place of `path` if the block ends well.

    Unless it is `durable`, a power cut may leave it damaged: that is for a file whose reader checks it.
    """
    check_output(path, inputs)
    target = Path(os.path.realpath(path))  # a link stays a link
    scratch = target.with_name(f".wattfit-{uuid.uuid4().hex}{Path(path).suffix}")
    try:
        scratch.touch(exist_ok=False)
        try:
            if target.exists():
                shutil.copymode(target, scratch)
            yield scratch
            if durable:
                with scratch.open("rb+") as written:
                    os.fsync(written.fileno())
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(path, error.strerror or str(error)) from None


def write_table(frame: pd.DataFrame, path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Write a frame's columns, not its index, as CSV, Parquet or xlsx by the extension.

    Times are ISO 8601 with the local offset, or zoned timestamps in Parquet. Text never becomes a formula.
    """
    write_tables([frame], path, inputs)


def write_tables(frames: Iterable[pd.DataFrame], path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """As `write_table`, for one or more frames of the same columns, end to end. Only a workbook is held whole."""
    inputs = tuple(inputs)
    check_output(path, inputs, TABLE_SUFFIXES)
    write = {".csv": _write_csv, ".parquet": _write_parquet, ".xlsx": _write_xlsx}[Path(path).suffix.lower()]
    with whole_file(path, inputs) as scratch:
        write(_arrow_tables(frames, path), scratch)


def _arrow_tables(frames: Iterable[pd.DataFrame], path: PathLike) -> Iterator[pa.Table]:
    import pyarrow as pa

    suffix, rows = Path(path).suffix.lower(), 0
    for frame in frames:
        rows += len(frame)
        if suffix == ".xlsx" and (rows >= _SHEET_ROWS or frame.shape[1] > _SHEET_COLUMNS):
            cause = (
                f"A sheet holds {_SHEET_ROWS - 1:,} rows and {_SHEET_COLUMNS:,} columns, "
                f"and this table has at least {rows:,} and {frame.shape[1]:,}"
            )
            raise DataError(Finding("too-large-for-xlsx", cause, "Write .csv or .parquet instead", str(path)))
        columns = [_to_arrow(column, times_as_text=suffix != ".parquet") for _, column in frame.items()]
        yield pa.table(columns, names=[str(name) for name in frame.columns])


def _unwritable(path: PathLike, reason: str) -> DataError:
    return DataError(Finding("output-unwritable", f"Can't be written: {reason}", "Choose another place", str(path)))


def _to_arrow(column: pd.Series, times_as_text: bool) -> pa.Array:
    import pandas as pd
    import pyarrow as pa

    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object).infer_objects()
    if column.dtype.kind == "M":
        times = pd.DatetimeIndex(column)
        wall = times.tz_localize(None)
        if column.name == "date" and wall.equals(wall.normalize()):
            return pa.array(wall).cast(pa.date32())
        return _iso_times(times) if times_as_text else pa.array(times)
    if column.dtype == object and pd.api.types.infer_dtype(column).startswith(("mixed", "datetime", "time")):
        column = column.map(lambda cell: cell.isoformat() if isinstance(cell, datetime) else str(cell), "ignore")
    if column.dtype == object:
        column = column.where(column.notna(), None)
    return pa.array(column, from_pandas=True)


def _iso_times(times: pd.DatetimeIndex) -> pa.Array:
    """Format in Arrow, and each distinct offset once: `strftime` takes many times as long."""
    import pandas as pd
    import pyarrow as pa
    import pyarrow.compute as pc

    wall = times.tz_localize(None)
    in_seconds = wall.as_unit("s")
    text = pa.array(in_seconds if (in_seconds == wall)[wall.notna()].all() else wall).cast(pa.string())
    text = pc.binary_replace_slice(text, 10, 11, "T")
    if times.tz is None:
        return text
    codes, offsets = pd.factorize(wall - times.tz_convert(None))
    suffixes = [_offset_text(int(offset.total_seconds())) for offset in offsets]
    return pc.binary_join_element_wise(text, pa.array(suffixes, pa.string()).take(pa.array(codes, mask=codes < 0)), "")


def _offset_text(seconds: int) -> str:
    minutes, rest = divmod(abs(seconds), 60)
    return f"{'-' if seconds < 0 else '+'}{minutes // 60:02}:{minutes % 60:02}" + (f":{rest:02}" if rest else "")


def _defuse(text: pa.Array) -> pa.Array:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    import pyarrow.compute as pc

    risky = pc.match_substring_regex(text, _FORMULA_START)
    if not pc.any(risky).as_py():
        return text
    risky = pc.and_not(risky, pc.match_substring_regex(text, _PLAIN_NUMBER))
    return pc.if_else(risky, pc.utf8_replace_slice(text, 0, 0, "'"), text)


def _write_csv(tables: Iterator[pa.Table], path: Path) -> None:
    with path.open("wb") as file:
        for table in tables:
            _append_csv(table, file)


def _append_csv(table: pa.Table, file: BinaryIO) -> None:
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.csv

    # Arrow quotes all text or none, so a table is quoted only if one of its cells needs it. Semicolons and tabs
    # count, because some spreadsheets split at them and would find the start of a formula there.
    quoted = False
    for index, column in enumerate(table.columns):
        if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
            table = table.set_column(index, table.column_names[index], _defuse(column))
            quoted = quoted or bool(pc.any(pc.match_substring_regex(column, '[",;\t\r\n]')).as_py())
    names = _defuse(pa.array(table.column_names, pa.string())).to_pylist()
    header = io.StringIO()
    plain = not set("".join(names)) & set(";\t\r")
    csv.writer(header, lineterminator="\n", quoting=csv.QUOTE_MINIMAL if plain else csv.QUOTE_ALL).writerow(names)
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="needed" if quoted else "none")
    if not file.tell():
        file.write(header.getvalue().encode())
    pyarrow.csv.write_csv(table, file, options)


def _write_parquet(tables: Iterator[pa.Table], path: Path) -> None:
    import pyarrow.parquet

    first = next(tables)
    with pyarrow.parquet.ParquetWriter(path, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


class _ExactFloat(float):
    """XlsxWriter formats numbers to 16 digits, and a float needs up to 17 to be read back the same."""

    def __format__(self, _specification: str) -> str:
        return repr(float(self))


def _write_xlsx(tables: Iterator[pa.Table], path: Path) -> None:
    import pyarrow as pa
    import xlsxwriter

    table = pa.concat_tables(tables, promote_options="permissive")
    content = io.BytesIO()
    options = {"constant_memory": True, "nan_inf_to_errors": True, "default_date_format": "yyyy-mm-dd"}
    with xlsxwriter.Workbook(content, options) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        for place, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
            sheet.set_column(place, place, max(12, *(min(len(str(text)), 26) + 1 for text in [name, *column[:1]])))
            sheet.write_string(0, place, name)
        rows = (row for batch in table.to_batches(10_000) for row in zip(*(c.to_pylist() for c in batch), strict=True))
        for number, row in enumerate(rows, start=1):
            for place, cell in enumerate(row):
                _write_cell(sheet, number, place, cell)
    path.write_bytes(content.getvalue())


def _write_cell(sheet: Any, row: int, column: int, cell: object) -> None:
    if isinstance(cell, float):
        sheet.write_number(row, column, _ExactFloat(cell))
    elif isinstance(cell, int | date):
        sheet.write(row, column, cell)
    elif cell is not None:
        sheet.write_string(row, column, str(cell))
