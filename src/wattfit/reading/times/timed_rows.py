"""Keep the rows that have a time, and tell titles, totals and further headers from rows that have lost theirs."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from wattfit.arrays import Ints
from wattfit.errors import Finding
from wattfit.reading import vocabulary as say
from wattfit.reading.limits import MAX_YEARS
from wattfit.reading.numbers import looks_like_number
from wattfit.reading.options import ReadOptions
from wattfit.reading.table import Table, counted, some_of
from wattfit.reading.times.labels import Labels, find_labels
from wattfit.reading.times.spacing import distinct
from wattfit.reading.times.zones import DAY, YEAR, spelled


@dataclass(frozen=True)
class Dated:
    table: Table
    labels: Labels
    findings: tuple[Finding, ...]

    @property
    def other_columns(self) -> list[str]:
        return [name for name in self.table.columns if name not in self.labels.columns + self.labels.related]


def with_times(table: Table, options: ReadOptions, *, lenient: bool = False) -> Dated | None:
    """Keep the rows that have a time. A reading whose time can't be read is an error, unless `lenient`."""
    if not len(table):
        raise table.error("empty-file", "there are no rows below the header", "Download or save it again")
    labels = find_labels(table, options)
    if labels is None:
        return None
    timed = np.isfinite(labels.stamps.wall)
    findings: list[Finding] = []
    if not timed.all():
        lost, headers = _readings_without_time(table, labels, np.flatnonzero(~timed))
        table = _with_sections_apart(table, labels, headers) if headers else table
        table.skip(np.flatnonzero(~timed), "blank, notes, headings or totals")
        table.skip(np.array(lost, np.int64), "with no time")
        shown = {position: " ".join(table.cell(name, position) for name in labels.columns).strip() for position in lost}
        wrong = [position for position in lost if not re.fullmatch(r"(-9{3,})?", shown[position])]
        if wrong and not timed.any():
            cause = f"{shown[wrong[0]][:60]!r} in {some_of(labels.columns)} can't be read as a date and time"
            raise table.error(
                "bad-time", cause, "Give its form with `time_format`, or name another `time_column`", wrong[0]
            )
        if wrong and (not lenient or len(wrong) > 0.05 * len(table)):
            cause = f"{shown[wrong[0]][:60]!r} is not a date and time like the others in {some_of(labels.columns)}"
            raise table.error("bad-time", cause, "Correct it, or remove the row", wrong[0])
        if lost:
            cause = f"left out {counted(len(lost), 'row')} with numbers but no time that can be read"
            findings.append(table.finding("no-time", cause, position=lost[0]))
        if not timed.any():
            return None
        table, labels = table.take(np.flatnonzero(timed)), labels.take(np.flatnonzero(timed))
    _check_years(table, labels)
    if not table.issued_in:
        _check_swaps(table, labels)
    return Dated(table, labels, tuple(findings))


def _readings_without_time(table: Table, labels: Labels, untimed: Ints) -> tuple[list[int], dict[int, dict[str, str]]]:
    """Of the rows with no time, those that are not blank, totals, notes or headers; and the cells of those headers."""
    positions = untimed[table.take(untimed).cells_filled() > 1]
    some = table.take(positions)
    cells = {name: some.text(name).to_pylist() for name in list(dict.fromkeys([*labels.columns, *table.columns]))[:40]}
    last_timed = np.flatnonzero(np.isfinite(labels.stamps.wall))[-1:].sum()
    lost, headers = [], {}
    for place, position in enumerate(positions):
        row = {name: column[place] for name, column in cells.items() if column[place]}
        label = " ".join(row.get(name, "") for name in labels.columns)
        has_numbers = any(looks_like_number(cell) for name, cell in row.items() if name not in labels.columns)
        words = [label] if re.search(r"\d:\d\d", label) else row.values()  # a remark may say "peak" too
        is_summary = any(cell in say.SUMMARY for cell in words if not looks_like_number(cell))
        is_footer = position > last_timed and not re.match(r"\s*\d|\S\d+[-/.]\d", label)
        is_header = any(row.get(name, "").lower() == name.lower() for name in labels.columns)
        names_times = is_header or (label in say.TIME and not re.search(r"\d", label))
        if names_times and position < last_timed and not has_numbers:
            headers[int(position)] = row
        if has_numbers and not (is_summary or is_footer or is_header):
            lost.append(int(position))
    return lost, headers


def _with_sections_apart(table: Table, labels: Labels, headers: dict[int, dict[str, str]]) -> Table:
    """Below a header that names another of the meter's channels, the values go in a column of that name.

    Any other header must agree with the first on the columns, and on the units in their names.
    """
    columns = dict(table.columns)
    section = np.searchsorted(list(headers), np.arange(len(table)), "right")
    for name in table.columns if len(table.columns) > 1 else ():
        cells = [name, *(" ".join(row.get(name, name).split()) for row in headers.values())]
        cells = [name if say.words(cell) in say.words(name) or name.startswith("column_") else cell for cell in cells]
        for cell in dict.fromkeys(cell for cell in cells if cell != name):
            if cell not in say.CHANNEL_MARK and name not in say.CHANNEL_MARK:
                cause = f"a second header begins here, with {cell[:60]!r} where the first has {name!r}"
                fix = "Put each table in a file of its own, and name them all"
                raise table.error("second-table", cause, fix, list(headers)[cells.index(cell) - 1])
            for heading in (name, cell) if name not in labels.columns else ():
                is_own = np.array([each == heading for each in cells])[section]
                columns[heading] = pc.if_else(is_own, table.columns[name], None)
    return replace(table, columns=columns)


def _check_swaps(table: Table, labels: Labels) -> None:
    """A spreadsheet of another locale swaps day and month where it can. Swapping back then joins the days up."""
    days = np.floor(labels.stamps.wall / DAY).astype(np.int64)
    firsts = np.flatnonzero(np.diff(days, prepend=days[0] - 1))
    if (breaks := (np.abs(np.diff(days[firsts])) != 1).sum()) < 5:
        return
    dates = days[firsts].astype("datetime64[D]")
    months, years = dates.astype("datetime64[M]"), dates.astype("datetime64[Y]")
    day, month = (dates - months).astype(np.int64), (months - years).astype(np.int64)
    swapped = np.where(day < 12, (years.astype("datetime64[M]") + day).astype("datetime64[D]") + month, dates)
    if (day >= 12).sum() >= 3 and (np.abs(np.diff(swapped.astype(np.int64))) != 1).sum() <= min(
        breaks / 3, len(firsts) / 10
    ):
        cause = "day and month seem to be swapped wherever both are 12 or less, as a spreadsheet of another locale does"
        raise table.error(
            "dates-swapped", cause, "Give the file as it was downloaded", firsts[np.argmax(swapped != dates)]
        )


def _check_years(table: Table, labels: Labels) -> None:
    """Refuse a mistyped year before it stretches the grid over decades."""
    wall = labels.stamps.wall.astype(np.int64)
    days = wall // DAY
    days = distinct(days[np.diff(days, prepend=days[0] - 1) != 0]) * DAY
    gaps = np.diff(days, append=days[-1])
    before = wall < days[gaps.argmax()] + DAY
    strays = before if before.mean() < 0.5 else ~before
    is_stray = gaps.max() > MAX_YEARS * YEAR / 2 or (gaps.max() > 3 * YEAR and strays.sum() <= max(1, len(wall) / 200))
    if not is_stray:
        strays = (wall < -170 * YEAR) | (wall > 230 * YEAR)
    if strays.any():
        position = np.argmax(strays)
        cause = f"{spelled(wall[position])} is {'years away from the other times' if is_stray else 'centuries away'}"
        raise table.error("wrong-year", cause, "Correct the year, or remove the row", position)
