"""Files of periods: `start,end`, and perhaps a `name`."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from wattfit.arrays import Floats
from wattfit.errors import Finding
from wattfit.reading import vocabulary as say
from wattfit.reading.files.opening import open_source
from wattfit.reading.options import ReadOptions, Source
from wattfit.reading.table import Table, some_of
from wattfit.reading.times.dates import looks_like_date
from wattfit.reading.times.stamps import each_distinct, read_stamps
from wattfit.reading.times.time_columns import dated_columns, is_clock
from wattfit.reading.times.zones import DAY, to_times

_OWN_CLOCK = re.compile(r"[ T]\d\d?:.*")


@dataclass(frozen=True)
class Period:
    """From `start` up to, but not including, `end`. Times are naive, and so local, unless the file gave an offset."""

    start: pd.Timestamp
    end: pd.Timestamp
    name: str | None = None


def read_periods(source: Source, *, date_order: str | None = None, open_ended: bool = False) -> list[Period]:
    """An end that is a bare date takes in that whole day. A row with a date and no end is that one day.

    With `open_ended`, a row with any start may have no end, which the caller gives a meaning.
    """
    table = open_source(source)[0][0]
    table = table.take(np.flatnonzero(table.cells_filled()))
    if not len(table):
        return []
    clocks = [name for name in table.columns if is_clock(table, name) and not looks_like_date(table.sample(name)[0])]
    dated = dated_columns(table)
    dated += [name for name in table.columns if name not in dated + clocks and (name in say.START or name in say.END)]
    if not dated:
        cause = f"no dates were found in the columns {some_of(table.columns)}"
        raise table.error("no-time-column", cause, "Give the columns start,end with dates such as 2024-12-25")
    start = next((name for name in dated if name not in say.END), dated[0])
    end = next((name for name in dated if name != start), start)
    others = [name for name in table.columns if name not in dated + clocks]
    if clocks:
        table, start, end = _with_clocks(table, start, end, clocks), "start", "end"
    starts, ends = _read_ends(table, start, end, ReadOptions(date_order=date_order))
    label = next((name for name in others if name.lower() == "name"), others[0] if others else None)
    names = [" ".join(table.cell(label, row).split()) or None if label else None for row in range(len(table))]
    for position, (first, last) in enumerate(zip(starts, ends, strict=True)):
        if (first.tz is None) == (last.tz is None) and last <= first and (table.cell(end, position) or not open_ended):
            raise table.error("bad-period", "this period doesn't end after it starts", "Correct it", position)
    return [Period(*fields) for fields in zip(starts, ends, names, strict=True)]


def _with_clocks(table: Table, start: str, end: str, clocks: list[str]) -> Table:
    """Make `start` and `end` of dates and clock times that stand apart. One clock column may hold a range."""
    starts, ends = [], []
    clocks = sorted(clocks, key=lambda name: name in say.END)
    for row in range(len(table)):
        first, last = table.cell(start, row), table.cell(end, row) or table.cell(start, row)
        times = [time for name in clocks for time in re.split(r"\s*(?:-|–|\bto\b)\s*", table.cell(name, row))]
        if len(times) == 1:
            times.insert(0 if clocks[0] in say.END else 1, "")
        starts.append(_at(first, times[0]))
        ends.append(_at(last, times[-1]))
    return replace(table, columns={**table.columns, "start": pa.array(starts), "end": pa.array(ends)})


def _at(date: str, clock: str) -> str:
    return f"{_OWN_CLOCK.sub('', date)} {clock}" if clock else date


def _read_ends(
    table: Table, start: str, end: str, options: ReadOptions
) -> tuple[list[pd.Timestamp], list[pd.Timestamp]]:
    """Read both columns as one, so that a date in either can show the order of day and month."""
    count = len(table)
    cells = pa.concat_arrays([table.text(start), table.text(end).fill_null(table.text(start))])
    both = replace(table.take(np.tile(np.arange(count), 2)), columns={start: cells})
    stamps = read_stamps(both, start, options, consecutive=False)
    if (unread := np.isnan(stamps.wall) | (np.abs(stamps.wall) > 7e9)).any():
        position = np.argmax(unread)
        raise both.error(
            "bad-time", f"{both.cell(start, int(position))!r} is not a date", "Write it as 2024-12-25", position
        )

    def has_no_clock(texts: list[str]) -> Floats:
        return np.array([":" not in text for text in texts], dtype=float)

    at_midnight = stamps.wall % DAY == 0
    # Frames and spreadsheets hold a bare date as its midnight.
    is_typed = pa.types.is_timestamp(table.columns[end].type)
    is_bare = at_midnight & ((each_distinct(cells, has_no_clock) == 1) | (is_typed and at_midnight.all()))
    wall = stamps.wall + DAY * (is_bare & (np.arange(2 * count) >= count))
    offset = np.full(len(wall), np.nan) if stamps.offset is None else stamps.offset
    naive = to_times((wall - np.nan_to_num(offset)).astype(np.int64), None)
    times = [time if np.isnan(ahead) else time.tz_localize("UTC") for time, ahead in zip(naive, offset, strict=True)]
    return times[:count], times[count:]


def exclusion_ahead(start: str) -> Finding:
    cause = f"the period to exclude from {start} is after the last reading, and changes nothing"
    return Finding("exclusion-ahead", cause, "To forecast a known change, give it in `adjustments`")
