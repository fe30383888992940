"""Parquet files in pieces of bounded size, each row with a note of where it came from."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wattfit.data import History
from wattfit.errors import DataError, Finding
from wattfit.reading import Failure, ReadOptions, read_each
from wattfit.reading.files.frames import read_frame
from wattfit.reading.table import Table

FILE, ROW = "\0file", "\0row"  # columns that no user's table has
_BATCH_ROWS = 1 << 17


@dataclass(frozen=True)
class Stretch:
    """One row group."""

    path: Path
    shown: str  # the file's name in messages
    constants: Mapping[str, str]  # columns that the names of its folders give
    group: int
    first_row: int
    rows: int
    version: tuple[int, int]  # the size of the file, and when it last changed

    def batches(
        self, columns: Sequence[str] | None = None, size: int = _BATCH_ROWS, coded: Sequence[str] = ()
    ) -> Iterator[pa.Table]:
        """Text in the `coded` columns may stay a dictionary, which is far quicker for names that repeat."""
        with _opened(self.path, self.shown, [name for name in coded if name not in self.constants]) as file:
            names = [name for name in _data_columns(file.schema_arrow) if columns is None or name in columns]
            row = self.first_row + 1
            for batch in file.iter_batches(size, [self.group], names, use_threads=False):
                count = batch.num_rows
                cells = {name: batch[name] if name in coded else _decoded(batch[name]) for name in names}
                for name, value in {**self.constants, FILE: self.shown}.items():
                    repeated = pa.DictionaryArray.from_arrays(np.zeros(count, np.int32), [value])
                    cells.setdefault(name, repeated if name in (FILE, *coded) else _decoded(repeated))
                yield pa.table(cells | {ROW: np.arange(row, row + count)})
                row += count


@dataclass(frozen=True)
class Reader:
    """How every partition is read. Its loads are chosen once, so that no two take different columns for them."""

    options: ReadOptions
    shown: str  # the input's name in messages
    loads: Sequence[str]
    findings: Sequence[Finding]  # about that choice

    def read(self, batches: Iterable[pa.Table], series_column: str | None = None) -> list[History | Failure]:
        options = replace(self.options, load_column=list(self.loads), series_column=series_column, series=None)
        return [
            replace(each, findings=(*self.findings, *each.findings)) if isinstance(each, History) else each
            for each in read_each(as_table(batches, self.shown), options)
        ]


def stretches_of(path: Path, constants: Mapping[str, str]) -> list[Stretch]:
    with _opened(path, str(path)) as file:
        sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
    starts, status = np.cumsum([0, *sizes]).tolist(), path.stat()
    return [
        Stretch(path.absolute(), str(path), constants, group, starts[group], rows, (status.st_size, status.st_ctime_ns))
        for group, rows in enumerate(sizes)
        if rows
    ]


def as_table(batches: Iterable[pa.Table], shown: str) -> Table:
    """For the reader, whose findings then name the files and rows that the user has."""
    try:
        rows = pa.concat_tables(batches, promote_options="permissive")
    except pa.ArrowException as error:
        cause = f"the files' columns are not alike ({error})"
        raise DataError(Finding("columns-differ", cause, "Save them all in the same way", shown)) from None
    files = rows[FILE].combine_chunks()
    return replace(
        read_frame(rows.drop_columns([FILE, ROW]), shown),
        rows=rows[ROW].to_numpy(),
        parts=tuple(files.dictionary.to_pylist()),
        part_of_row=files.indices.to_numpy().astype(np.int64),
    )


@contextmanager
def _opened(path: Path, shown: str, coded: Sequence[str] = ()) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False, read_dictionary=list(coded)) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        cause = f"the Parquet data are cut short, damaged or out of reach ({str(error).splitlines()[0]})"
        raise DataError(Finding("truncated", cause, "Download or save them again", shown)) from None


def _data_columns(schema: pa.Schema) -> list[str]:
    """All but the row numbers that pandas saves."""
    return [f.name for f in schema if not (f.name.startswith("__index_level") and pa.types.is_integer(f.type))]


def _decoded(column: pa.Array) -> pa.Array:
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
