"""Tables that come with types: pandas and polars frames, and Parquet."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wattfit.errors import DataError, Finding
from wattfit.reading.limits import MAX_CELLS, too_large
from wattfit.reading.table import Table, named_columns, one_array, opened, tidy_text


def read_frame(frame: Any, file: str = "frame") -> Table:
    """Rows are counted from 1. A pandas index is a column like any other, unless it only numbers the rows."""
    if isinstance(frame, pd.Series):
        frame = frame.to_frame("load" if frame.name is None else frame.name)
    if isinstance(frame, pd.DataFrame):
        pairs = [*_index_columns(frame.index), *frame.items()]
        names, columns = [str(name) for name, _ in pairs], [_to_arrow(values) for _, values in pairs]
    elif hasattr(frame, "__arrow_c_stream__"):
        arrow = pa.table(frame)
        names, columns = arrow.column_names, arrow.columns
    else:
        cause = f"a {type(frame).__name__} can't be read"
        raise DataError(Finding("bad-source", cause, "Give a path, or a pandas or polars frame"))
    kept = {place: column for place, column in enumerate(map(_simplified, columns)) if column is not None}
    return opened(
        Table(file, named_columns([names[place] for place in kept], kept.values()), np.arange(len(frame)) + 1)
    )


def read_parquet(source: bytes | Path, file: str) -> Table:
    """Read a file, or a folder whose subfolders are named `column=value`."""
    import pyarrow.parquet as pq

    try:
        parts = [pa.BufferReader(source)] if isinstance(source, bytes) else list(source.rglob("*.parquet"))
        sizes = (pq.read_metadata(part) for part in parts if not isinstance(part, Path) or part.is_file())
        if sum(size.num_rows * size.num_columns for size in sizes) > MAX_CELLS:
            raise too_large(file, f"more than {MAX_CELLS:,} cells")
        arrow = pq.ParquetFile(parts[0]).read() if isinstance(source, bytes) else partitioned(source).to_table()
    except (pa.ArrowException, OSError) as error:
        cause = f"the Parquet data are cut short or damaged ({str(error).splitlines()[0]})"
        raise DataError(Finding("truncated", cause, "Download or save them again", file)) from None
    row_numbers = [f.name for f in arrow.schema if f.name.startswith("__index_level") and pa.types.is_integer(f.type)]
    return read_frame(arrow.drop_columns(row_numbers), file)


def partitioned(folder: Path, *, keys_only: bool = False) -> Any:
    """A folder's Parquet files as a dataset. With `keys_only`, none of them is opened yet."""
    import pyarrow.dataset as ds

    files = [file for file in sorted(folder.rglob("*.parquet")) if file.is_file()]
    files = [file for file in files if not any(part[0] in "._" for part in file.relative_to(folder).parts)] or files
    levels = files[0].relative_to(folder).parts[:-1] if files else ()
    # Keys stay text, so that meter 007 keeps its zeros.
    keys = pa.schema([(level.split("=")[0], pa.string()) for level in levels if "=" in level])
    partitioning = ds.partitioning(keys, flavor="hive")
    return ds.dataset(
        list(map(str, files)),
        keys if keys_only else None,
        "parquet",
        partitioning=partitioning,
        partition_base_dir=str(folder),
    )


def _index_columns(index: pd.Index) -> list[tuple[Any, pd.Index]]:
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    return [
        (level.name or ("time" if level.dtype.kind == "M" else "index"), level)
        for level in levels
        if level.name or level.dtype.kind not in "iu"
    ]


def _to_arrow(values: pd.Series | pd.Index) -> pa.Array:
    if isinstance(values.dtype, pd.PeriodDtype):
        values = pd.PeriodIndex(values).to_timestamp()
    if values.dtype.kind == "m" and values.max() <= pd.Timedelta(days=1):  # the time of day, beside a date
        values = (pd.Timestamp(0) + pd.TimedeltaIndex(values)).strftime("%H:%M:%S")
    if pd.api.types.is_object_dtype(values.dtype):  # may mix numbers with text, or times of several offsets
        values = values.astype("string")
    return pa.array(values, from_pandas=True)


def _simplified(column: pa.Array | pa.ChunkedArray) -> pa.Array | None:
    """Bring a column down to floats, integers, timestamps or text. Lists and the like are left out."""
    column = one_array(column)
    kind = column.type
    if pa.types.is_dictionary(kind):
        values = _simplified(column.dictionary)
        return None if values is None else values.take(column.indices)
    if pa.types.is_timestamp(kind) or pa.types.is_integer(kind):
        return column
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind) or pa.types.is_boolean(kind):
        floats = column.cast(pa.float64())
        return pc.if_else(is_nan, None, floats) if pc.any(is_nan := pc.is_nan(floats)).as_py() else floats
    try:
        return tidy_text(column)
    except pa.ArrowException:
        return None
