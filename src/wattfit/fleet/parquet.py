"""Find the series of large Parquet files without holding them: a long table by its keys, a wide one by its columns."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from wattfit.errors import DataError, Finding
from wattfit.fleet.long_table import LongMeters, key_of
from wattfit.fleet.meters import HeldMeters, Meters
from wattfit.fleet.parquet_files import Reader, Stretch, as_table, stretches_of
from wattfit.fleet.wide_table import WideMeters
from wattfit.reading import ReadOptions, read_each
from wattfit.reading.quantities.channels import has_channels
from wattfit.reading.quantities.columns import Role, choose_columns, roles_by_key
from wattfit.reading.quantities.faulty_times import with_known_times
from wattfit.reading.quantities.series_keys import find_keys
from wattfit.reading.times.timed_rows import Dated

_SAMPLE_CELLS = 4_000_000  # enough for a second series to begin, in a table that is sorted by series
_NARROW, _VARIED = 8, 4  # an eighth of that will do where there are so few columns, and each has had so many values
_Damaged = tuple[Path, Mapping[str, str], Finding]


def parquet_meters(
    sources: Sequence[Path], files: Sequence[tuple[Path, Mapping[str, str]]], options: ReadOptions
) -> Meters:
    """A sample shows the layout. One that can't be cut up by series is read whole."""
    shown = str(sources[0]) + (f" and {len(sources) - 1} more" if len(sources) > 1 else "")
    stretches, damaged = _surveyed(files)
    if not stretches:
        raise DataError(damaged[0][2] if damaged else Finding("empty-file", "there are no rows", "", shown))
    sample = as_table(_sample(stretches, _SAMPLE_CELLS // 8), shown)
    if len(sample.columns) > _NARROW or any(len(set(sample.sample(name))) < _VARIED for name in sample.columns):
        sample = as_table(_sample(stretches, _SAMPLE_CELLS), shown)
    dated = with_known_times(sample, options)
    meters = None
    if dated is not None:
        keys = find_keys(dated.table, dated.labels.moments, dated.other_columns, options.series_column)
        if keys.names != [None]:
            meters = _long(dated, keys.columns, stretches, damaged, options)
        elif not damaged:
            meters = _wide(dated, stretches, options)
    return meters or HeldMeters(read_each(list(sources), options))


def _long(
    sample: Dated, key_columns: Sequence[str], stretches: list[Stretch], damaged: list[_Damaged], options: ReadOptions
) -> Meters | None:
    free = [name for name in sample.other_columns if name not in key_columns]
    columns = choose_columns(sample.table, free, options, is_weather=False, is_daily=False)
    if not columns.named(Role.LOAD) or has_channels(columns.named(Role.LOAD), options):
        return None
    if not key_columns:  # a file for each series
        key_columns = ["series"]
        stretches = [replace(each, constants={"series": each.path.stem}) for each in stretches]
        damaged = [(path, {"series": path.stem}, finding) for path, _, finding in damaged]
    reader = Reader(options, sample.table.file, columns.named(Role.LOAD), columns.findings)
    failed = dict(_failed_keys(damaged, key_columns))
    meters = LongMeters(stretches, key_columns, columns.named(Role.TEMPERATURE), failed, reader)
    # Where the weather has rows of its own among the series', every partition would need them.
    has_weather_rows = len(columns.roles) == 1 and roles_by_key(meters.keys, options, is_weather=False, is_daily=False)
    return None if has_weather_rows or has_channels(meters.keys, options) else meters


def _wide(sample: Dated, stretches: list[Stretch], options: ReadOptions) -> Meters | None:
    """A meter whose readings begin after the sample ends is a column of numbers like any other."""
    cells = sample.table.columns
    numbers = [
        name
        for name in sample.other_columns
        if cells[name].type == pa.float64() or pa.types.is_integer(cells[name].type)
    ]
    table = replace(sample.table, columns={**cells, **{name: cells[name].fill_null(0) for name in numbers}})
    columns = choose_columns(table, sample.other_columns, options, is_weather=False, is_daily=False)
    loads = columns.named(Role.LOAD)
    if not options.load_column and has_channels(loads, options):
        return None
    unwanted = {*loads, *(name for name in numbers if name not in columns.roles)}
    others = [name for name in cells if name not in unwanted]
    return (
        WideMeters(stretches, others, Reader(options, table.file, loads, columns.findings)) if len(loads) > 1 else None
    )


def _surveyed(files: Sequence[tuple[Path, Mapping[str, str]]]) -> tuple[list[Stretch], list[_Damaged]]:
    stretches, damaged = [], []
    for path, constants in files:
        try:
            stretches += stretches_of(path, constants)
        except DataError as error:
            damaged.append((path, constants, error.finding))
    return stretches, damaged


def _failed_keys(damaged: list[_Damaged], key_columns: Collection[str]) -> Iterator[tuple[str, Finding]]:
    """A damaged file stops only its own series, if its path says which that is."""
    for _, constants, finding in damaged:
        if not constants.keys() >= set(key_columns):
            raise DataError(finding)
        yield key_of(pa.Table.from_pylist([dict(constants)]), key_columns)[0].as_py(), finding


def _sample(stretches: Sequence[Stretch], cells: int) -> Iterator[pa.Table]:
    width = next(stretches[0].batches(size=1)).num_columns
    left = max(cells // width, 100)
    for stretch in stretches:
        for batch in stretch.batches(size=min(left, stretch.rows)):
            yield batch
            left -= batch.num_rows
            if left <= 0:
                return
