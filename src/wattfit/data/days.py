"""Readings laid out by local day and time of day, which is how load repeats.

A day is a whole number: the days since 1970-01-01 on the local clock.
"""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd

from wattfit.arrays import Floats, Ints
from wattfit.data.history import DAY, HOUR

DAY_SECONDS = 86_400
_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}  # in a second
_EPOCH = date(1970, 1, 1)


def day_number(when: date) -> int:
    """The day of a date, or of a time on its own clock."""
    return when.toordinal() - _EPOCH.toordinal()


def day_date(day: int) -> date:
    return _EPOCH + timedelta(days=int(day))


def seconds_since_1970(times: pd.DatetimeIndex) -> Ints:
    return np.asarray(times.asi8 // _TICKS[times.unit])


@dataclass(frozen=True, eq=False)
class Days:
    """A row of values for each day from `first`."""

    first: int
    values: Floats

    @property
    def stop(self) -> int:
        return self.first + len(self.values)

    def between(self, start: int, stop: int) -> Floats:
        """A copy of the rows from `start` up to `stop`, with NaN for days that aren't held."""
        rows = np.full((stop - start, *self.values.shape[1:]), np.nan)
        low, high = max(start, self.first), min(stop, self.stop)
        if low < high:
            rows[low - start : high - start] = self.values[low - self.first : high - self.first]
        return rows

    def until(self, day: int, known: int) -> "Days":
        """Without what follows the first `known` columns of this day. The days held stay the same."""
        values = self.values.copy()
        values.reshape(-1)[max(0, (day - self.first) * values[0].size + (known if values.ndim > 1 else 0)) :] = np.nan
        return Days(self.first, values)

    def with_rows(self, first: int, rows: Floats) -> "Days":
        """A copy with these rows from day `first`, longer if need be."""
        start = min(self.first, first)
        values = self.between(start, max(self.stop, first + len(rows)))
        values[first - start : first - start + len(rows)] = rows
        return Days(start, values)


class DayGrid:
    """The day and the slot of the day in which each interval starts.

    Every day has the same slots. The hour that spring skips is empty, and the hour that autumn repeats holds its
    first occurrence, so that a slot never changes after it was first known.
    """

    def __init__(self, times: pd.DatetimeIndex, step: pd.Timedelta, through_day: int | None = None) -> None:
        """The grid of `times`, carried on to the end of `through_day` if they stop before that."""
        spare_days = max(0, (through_day or 0) - day_number(times[-1])) + 2
        edges = times.append(_following(times[-1], step, spare_days * (DAY // step) + 1))
        self.times, self.step, self.slots = edges[:-1], step, DAY // step
        seconds = seconds_since_1970(edges)
        self.starts: Ints = seconds[:-1]
        self.ends: Ints = seconds[1:]
        self.day, second = np.divmod(seconds_since_1970(self.times.tz_localize(None)), DAY_SECONDS)
        self.slot = second // int(step.total_seconds())
        self.first_day = int(self.day[0])
        self.cell = (self.day - self.first_day) * self.slots + self.slot
        self.repeated = np.r_[False, self.cell[1:] <= np.maximum.accumulate(self.cell)[:-1]]
        follows = np.r_[False, (np.diff(self.cell) == 1) & (self.repeated[1:] == self.repeated[:-1])]
        runs = pairwise([*np.flatnonzero(~follows).tolist(), len(follows)])
        self._runs = [(start, stop, int(self.cell[start])) for start, stop in runs if not self.repeated[start]]

    def arrange(self, values: Floats) -> Days:
        """Lay out one value for each of the first intervals."""
        cells = np.full((int(self.day[len(values) - 1]) - self.first_day + 1) * self.slots, np.nan)
        for start, stop, cell in self._runs:  # several times as quick as placing each by itself
            run = values[start:stop]
            cells[cell : cell + len(run)] = run
        return Days(self.first_day, cells.reshape(-1, self.slots))

    def rows_of(self, first_day: int, last_day: int) -> range:
        """The intervals that start on these days."""
        return range(*np.searchsorted(self.day, [first_day, last_day + 1]))


def localize(wall_times: pd.DatetimeIndex, zone: object) -> pd.DatetimeIndex:
    """Instants for times on the local clock: the first of two that repeat, and the next after one that is skipped."""
    return wall_times.tz_localize(zone, ambiguous=np.ones(len(wall_times), bool), nonexistent="shift_forward")


def mean_of_known(values: Floats, axis: int | tuple[int, ...], at_least: float = 1) -> Floats:
    """As `nanmean`, without its warning: NaN where fewer than `at_least` values are known."""
    known = ~np.isnan(values)
    count = known.sum(axis)
    return np.where(count >= at_least, np.where(known, values, 0).sum(axis) / np.maximum(count, 1), np.nan)


def quantiles_of_known(values: Floats, levels: list[float], at_least: int = 1) -> Floats:
    """The nearest known value to each level along the last axis, levels first. Many times as fast as `nanquantile`."""
    size = values.shape[-1]
    ordered = np.array(values, order="C").reshape(-1, size)  # `np.sort` would keep a slower layout
    ordered.sort()
    found = ordered.T[[round(level * (size - 1)) for level in levels]]
    if len(holed := np.isnan(ordered[:, -1]).nonzero()[0]):  # NaN sorts last
        counts = np.isnan(ordered[holed]).argmax(1)
        places = np.rint(np.multiply.outer(levels, np.maximum(counts - 1, 0))).astype(int)
        found[:, holed] = ordered[holed, np.where(counts < at_least, -1, places)]
    if size < at_least:
        found[:] = np.nan
    return np.asarray(found.reshape(len(levels), *values.shape[:-1]))


def _following(last: pd.Timestamp, step: pd.Timedelta, count: int) -> pd.DatetimeIndex:
    if step <= HOUR:
        return pd.date_range(last + step, periods=count, freq=step, unit=last.unit)
    wall = last.tz_localize(None)
    wall = wall.normalize() if step == DAY else wall
    return localize(pd.date_range(wall + step, periods=count, freq=step, unit=last.unit), last.tz)


@cache
def smoother(periods: int, hours: float) -> Floats:
    """A matrix that averages each period with its neighbours around the clock, by a Gaussian kernel."""
    times = np.arange(periods) * 24 / periods
    apart = np.abs(times[:, None] - times)
    weights = np.exp(-0.5 * (np.minimum(apart, 24 - apart) / hours) ** 2)
    return np.asarray(weights / weights.sum(0))
