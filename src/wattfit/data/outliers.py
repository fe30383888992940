"""Find dead meters and outliers. Each is judged by the meter's own spread, and by whether it has done the like before.

No forecast is made from less than three weeks, so those are judged together. Every later reading is judged by
earlier ones alone.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from wattfit.arrays import Flags, Floats, Ints
from wattfit.data.days import DayGrid, quantiles_of_known
from wattfit.data.levels import DEAD_METER_DAYS, NEW_LEVEL_DAYS

LEAST_DAYS = 21  # that a model needs, and that show what is usual
_YEAR = 364
_JUMP, _SHORTFALL = 6, 1.5  # in the meter's larger surprises: a spike, and a last reading that is incomplete
_FAR = 6  # times the highest reading of most weeks, or as far below the lowest
_SMOOTH = 0.04  # of its load, by which a smooth meter's step is typically missed
_JUMP_DAYS = 2  # after which a jump is left to the model to follow


def dead_readings(load: Floats, grid: DayGrid) -> Flags:
    """Zeros on a meter that seldom reads zero, and a value that repeats for longer than it usually does."""
    rows = np.flatnonzero(~np.isnan(load))
    dead = np.zeros(len(load), bool)
    if len(rows) < 2:
        return dead
    values, day = load[rows], grid.day[rows] - grid.day[rows[0]]
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    lengths, level = np.diff(starts, append=len(values)), values[starts]
    falls = day[starts[(level <= 0) & (np.sign(level) != np.roll(np.sign(level), 1))]]
    runs = np.flatnonzero((lengths > 1) | (level == 0))
    starts, lengths, level = starts[runs], lengths[runs], level[runs]
    if not len(starts):
        return dead
    began, ended = day[starts], day[starts + lengths - 1]
    judged = np.maximum(began, LEAST_DAYS)

    def days_with(days: Ints, span: int) -> Floats:
        """How many of the `span` days before each run are among `days`."""
        count = np.r_[0, np.cumsum(np.bincount(days, minlength=judged[-1]) > 0)]
        return np.asarray(count[judged] - count[np.maximum(judged - span, 0)])

    often = (days_with(falls, _YEAR) >= 3) & (days_with(day[values <= 0], _YEAR) > np.minimum(judged, _YEAR) / 8)
    zeros_are_usual = often | (days_with(falls, 28) >= 4)

    longest = np.ones(max(judged[-1], ended[-1]) + 1)  # the longest run that ended on each day
    np.maximum.at(longest, ended[lengths > 1], lengths[lengths > 1])
    usual = np.ones(len(lengths))
    if ((lengths > 3) & (level != 0)).any():  # no other run's verdict depends on it
        usual = pd.Series(longest).rolling(_YEAR, 1).quantile(0.85, "higher").to_numpy()[judged - 1]
    allowed = np.where(level == 0, np.where(zeros_are_usual, np.inf, 0), np.maximum(2 * usual, 3))
    idle = np.flatnonzero(lengths > max(3, grid.slots // 6))
    for run in np.flatnonzero(lengths > allowed).tolist():
        # A plant that is shut reads the same each time, and a meter that freezes doesn't.
        alike = idle[(level[idle] == level[run]) & (ended[idle] < judged[run]) & (idle != run)]
        if starts[run] and (level[run] == 0 or len(alike) < 2):
            span = slice(starts[run] + int(allowed[run]), starts[run] + lengths[run])
            dead[rows[span]] = day[span] <= began[run] + DEAD_METER_DAYS + 1
    return dead


@dataclass(frozen=True)
class Outliers:
    jumped: Flags  # from a sudden jump out of the usual range until the jump back. Real peaks build up over hours
    dipped: Flags  # to a small part of the lowest load
    rescaled: Flags  # as if in another unit
    short: Flags  # a drop that, in the last reading, is taken for an interval that is only partly counted


def find_outliers(load: Floats, expected: Flags, grid: DayGrid) -> Outliers:
    """`expected` marks where the load may well jump."""
    weeks, size = _Weeks(load, grid), np.abs(load)
    read = np.maximum.accumulate(np.where(np.isnan(load), 0, np.arange(len(load))))
    steps = load - np.r_[np.nan, load[read[:-1]]]
    (low, high), (step_low, step_high) = weeks.usual_range(load, grid.slots // 24), weeks.usual_range(steps, 0)
    nearest = np.clip(load, low, high)
    outside, jump = load - nearest, steps - np.clip(steps, step_low, step_high)
    bottom, middle, top = weeks.over_the_year(load, {0: 0.25, 0.5: 0.5, 1: 0.75})
    top = np.maximum(top, -bottom)
    (surprise,) = weeks.over_the_year(np.abs(jump), {0.98: 0.5})
    # The sum of many customers moves in small steps that follow the clock. It can't jump, however often it seems to.
    (noise,), (stride,) = (
        weeks.over_the_year(np.abs(each), {0.5: 0.5}) for each in (steps - (step_low + step_high) / 2, steps)
    )
    smooth = (noise < _SMOOTH * middle) & (noise < 0.7 * stride)
    surprise = np.maximum(np.where(smooth, np.minimum(surprise, 3 * noise), surprise), 0.02 * np.abs(nearest))

    after_gap, limit = np.r_[True, np.isnan(load[:-1])], _JUMP * surprise + (step_high - step_low)
    starts = (np.abs(jump) > limit) & (np.sign(jump) * outside > limit / 2) & ~expected
    new_day = (grid.slot[: len(load)] == 0) & (np.abs(steps) < 0.8 * np.minimum(load, load - steps))  # as on a holiday
    starts &= ~new_day & (~after_gap | (np.abs(outside) > limit))
    jumped = _until_back(starts, jump, outside, _JUMP_DAYS * grid.slots) & ~np.isnan(load)
    jumped |= smooth & ~expected & (np.abs(outside) > limit) & ((load > 3 * high) | (load < low / 3)) & (bottom > 0)
    plausible = (size < 100 * top) & (size >= bottom / 100)
    far_above = (size > _FAR * top) & (top > 0) & (np.abs(outside) > limit) & ~(expected & plausible)
    far_below = size < np.minimum(bottom, low) / _FAR
    odd = _unprecedented(jumped | far_above | far_below, load, outside, plausible, smooth, grid)

    # A meter with a wide range, such as a home's, may really use ten times its usual peak.
    larger = far_above & (~plausible | smooth | (top < _FAR * bottom))
    smaller = far_below & (load > low / 2000) & (load < high / 500)
    short = (jump < -_SHORTFALL * surprise) & (jump < -0.05 * load) & (load > 0) & ~after_gap & ~expected
    return Outliers((jumped | far_above) & odd, far_below & odd, (larger | smaller) & odd, short)


class _Weeks:
    """Statistics that are renewed each calendar week, so that no verdict depends on where a file begins."""

    def __init__(self, load: Floats, grid: DayGrid) -> None:
        self._grid, self._first_week = grid, grid.first_day // 7
        self._week = grid.day[: len(load)] // 7 - self._first_week
        self._week_slot = self._week * grid.slots + grid.slot[: len(load)]
        self._first_read = int(grid.day[np.argmax(~np.isnan(load))])

    def usual_range(self, values: Floats, slack: int) -> Floats:
        """The 15th and 85th percentiles at each value's time of day, over the three weeks before its own.

        The range takes in those of `slack` slots earlier and later: lights go on a little sooner each week.
        """
        first, grid = self._first_read, self._grid
        starts = np.maximum(7 * (self._first_week + np.arange(self._week[-1] + 1)) - LEAST_DAYS, first) - first
        days = grid.arrange(values).between(first, first + int(starts[-1]) + LEAST_DAYS).astype(np.float32)
        recent = sliding_window_view(days, LEAST_DAYS, axis=0)[starts]
        ends = quantiles_of_known(recent, [0.15, 0.85], at_least=4)
        for end, outermost in zip(ends, (np.fmin, np.fmax), strict=True) if slack else ():
            others = outermost(np.roll(end, slack, 1), np.roll(end, -slack, 1))
            outermost(end, others, out=end, where=~np.isnan(end))
        return np.asarray(ends.reshape(2, -1).take(self._week_slot, axis=1))

    def over_the_year(self, values: Floats, levels: dict[float, float]) -> Floats:
        """For each of `levels`: that quantile of each week's values, then its own over the year before.

        The result is (levels, values).
        """
        count, start = self._week[-1] + 1, 7 * self._first_week
        weekly = self._grid.arrange(values).between(start, start + 7 * count).reshape(count, -1)
        weekly = np.hstack([np.full((len(levels), 52), np.nan), quantiles_of_known(weekly, list(levels))])
        weeks = np.maximum(np.arange(count), min((self._first_read + LEAST_DAYS - start) // 7, count))
        years = quantiles_of_known(weekly[:, weeks[:, None] + np.arange(52)], list(levels.values()))
        return np.asarray(years.diagonal().T.take(self._week, axis=1))


def _until_back(starts: Flags, jump: Floats, outside: Floats, longest: int) -> Flags:
    found, stop, away = np.zeros(len(starts), bool), 0, 0.0
    for start in np.flatnonzero(starts).tolist():
        # The way back is no new jump, even from one that went unnoticed.
        undone = away if start == stop else jump[start - 1]
        if start >= stop and not abs(jump[start] + undone) < 0.3 * abs(jump[start]):
            span, away = slice(start + 1, start + longest), jump[start]
            back = (jump[span] / away < -0.5) | (outside[span] / away <= 0)
            stop = start + 1 + int(np.append(back, True).argmax())
            found[start:stop] = True
    return found


def _unprecedented(
    suspects: Flags, load: Floats, outside: Floats, plausible: Flags, smooth: Flags, grid: DayGrid
) -> Flags:
    """The suspects that are not a new level, a regular state, or an event that has come twice before at that hour."""
    rows, odd = np.flatnonzero(suspects), suspects.copy()
    if not len(rows):
        return odd
    loads, table = grid.arrange(load).values, grid.arrange(outside).values
    marks, hour = grid.arrange(suspects.astype(float)).values > 0, max(1, grid.slots // 24)
    brief, first = marks.mean(1) <= 0.5, int(np.argmax(~np.isnan(table).all(1)))
    lone = (marks & ~np.roll(marks, hour, 1) & ~np.roll(marks, -hour, 1)).mean(1)
    for part in np.split(rows, np.flatnonzero(np.diff(grid.day[rows])) + 1):
        day = int(grid.day[part[0]]) - grid.first_day
        past = np.arange(max(first, day - _YEAR), min(max(day, first + LEAST_DAYS), len(table)))
        past = past[past != day]
        slots, near = grid.slot[part], 0.4 * np.abs(outside[part])
        alike = np.abs(table[past[:, None], slots] - outside[part]) < near
        as_high = np.abs(loads[past[-56:, None], slots] - load[part]) < near
        as_high[:-LEAST_DAYS] &= plausible[part] & ~smooth[part]
        # Lone faults strike at any hour, so on a smooth meter precedents count only beyond what chance would give.
        chance = 3 * smooth[part[0]] * lone[past].sum()
        lasting = as_high.sum(0) > NEW_LEVEL_DAYS + chance * LEAST_DAYS / max(len(past), 1)
        regular = alike.sum(0) > max(NEW_LEVEL_DAYS, len(past) / 20) + chance
        odd[part] = ~(lasting | regular | (plausible[part] & (alike[brief[past]].sum(0) >= 2 + chance)))
    return odd
