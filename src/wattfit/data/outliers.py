"""Find dead meters and outliers. Each is judged by the meter's own spread, and by whether it has done the like before.

No forecast is made from less than three weeks, so those are judged together. Every later reading is judged by
earlier ones alone.
"""

from dataclasses import dataclass
from typing import Any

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
    low = np.flatnonzero(level <= 0)
    falls = day[starts[low[np.sign(level[low]) != np.sign(level[low - 1])]]]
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
    gaps = np.isnan(load)
    read = np.maximum.accumulate(np.where(gaps, 0, np.arange(len(load))))
    steps = load - np.r_[np.nan, load[read[:-1]]]
    norms = _Norms(load, steps, grid)
    (low, step_low), (high, step_high) = norms.ranges.reshape(2, 2, -1).take(norms.week_slot, axis=-1)
    outside, jump = load - np.clip(load, low, high), steps - np.clip(steps, step_low, step_high)

    # Nearly all readings are too close to the usual for any of the rules below, which are spared them.
    near = _SHORTFALL * norms.surprise[norms.week]
    rows = np.flatnonzero((np.abs(jump) > near) | (np.abs(outside) > near) | (np.abs(load) < low / _FAR))
    own, own_steps, own_outside, own_jump, low, high = (each[rows] for each in (load, steps, outside, jump, low, high))
    bottom, top, smooth, surprise = (
        each[norms.week[rows]] for each in (norms.bottom, norms.top, norms.smooth, norms.surprise)
    )
    surprise, size = np.maximum(surprise, 0.02 * np.abs(np.clip(own, low, high))), np.abs(own)
    after_gap, limit = gaps[rows - 1] | (rows == 0), _JUMP * surprise + (step_high[rows] - step_low[rows])
    is_far, sudden = np.abs(own_outside) > limit, ~expected[rows]

    def flags(of_rows: Flags) -> Flags:
        found = np.zeros(len(load), bool)
        found[rows] = of_rows
        return found

    starts = (np.abs(own_jump) > limit) & (np.sign(own_jump) * own_outside > limit / 2) & sudden
    new_day = (grid.slot[rows] == 0) & (np.abs(own_steps) < 0.8 * np.minimum(own, own - own_steps))  # as on a holiday
    starts &= ~new_day & (~after_gap | is_far)
    jumped = _until_back(flags(starts), jump, outside, _JUMP_DAYS * grid.slots) & ~gaps
    jumped |= flags(smooth & sudden & is_far & ((own > 3 * high) | (own < low / 3)) & (bottom > 0))
    plausible = norms.is_plausible(load, rows)
    far_above = (size > _FAR * top) & (top > 0) & is_far & (sudden | ~plausible)
    far_below = size < np.minimum(bottom, low) / _FAR
    odd = _unprecedented(jumped | flags(far_above | far_below), load, outside, norms, grid)

    # A meter with a wide range, such as a home's, may really use ten times its usual peak.
    larger = far_above & (~plausible | smooth | (top < _FAR * bottom))
    smaller = far_below & (own > low / 2000) & (own < high / 500)
    short = (own_jump < -_SHORTFALL * surprise) & (own_jump < -0.05 * own) & (own > 0) & ~after_gap & sudden
    return Outliers(
        (jumped | flags(far_above)) & odd, flags(far_below) & odd, flags(larger | smaller) & odd, flags(short)
    )


class _Norms:
    """What is usual, by week. It is renewed each calendar week, so that no verdict depends on where a file begins."""

    def __init__(self, load: Floats, steps: Floats, grid: DayGrid) -> None:
        self.week = grid.day[: len(load)] // 7 - grid.first_day // 7
        self.week_slot = self.week * grid.slots + grid.slot[: len(load)]
        start, self._count = grid.first_day // 7 * 7, int(self.week[-1]) + 1
        self._first_read = int(grid.day[np.argmax(~np.isnan(load))]) - start
        stop = start + max(7 * self._count, self._first_read + LEAST_DAYS)
        days = np.array([grid.arrange(each).between(start, stop) for each in (load, steps)])
        self.ranges = self._usual_ranges(days)

        load, steps = days[:, : 7 * self._count].reshape(2, self._count, 7, -1)
        step_low, step_high = self.ranges[:, 1, :, None]
        jump, off_middle = steps - np.clip(steps, step_low, step_high), steps - (step_low + step_high) / 2
        weekly = [
            quantiles_of_known(values.reshape(self._count, -1), levels)
            for values, levels in (
                (load, [0, 0.5, 1]),
                (np.abs(jump), [0.98]),
                (np.abs(off_middle), [0.5]),
                (np.abs(steps), [0.5]),
            )
        ]
        lower, middle, upper = self._over_the_year(np.concatenate(weekly))
        self.bottom, self.top = lower[0], np.maximum(upper[2], -lower[0])
        _, level, _, surprise, noise, stride = middle
        # The sum of many customers moves in small steps that follow the clock. It can't jump, whatever it seems to do.
        self.smooth = (noise < _SMOOTH * level) & (noise < 0.7 * stride)
        self.surprise = np.where(self.smooth, np.minimum(surprise, 3 * noise), surprise)

    def is_plausible(self, load: Floats, rows: Ints) -> Flags:
        size, weeks = np.abs(load[rows]), self.week[rows]
        return np.asarray((size < 100 * self.top[weeks]) & (size >= self.bottom[weeks] / 100))

    def _usual_ranges(self, days: Floats) -> Floats:
        """The 15th and 85th percentiles over the three weeks before each: (those two, load and steps, weeks, slots).

        The load's range takes in those of an hour earlier and later: lights go on a little sooner each week.
        """
        starts = np.maximum(7 * np.arange(self._count) - LEAST_DAYS, self._first_read)
        recent: Any = sliding_window_view(days.astype(np.float32), LEAST_DAYS, axis=1)[:, starts]
        ends, hour = quantiles_of_known(recent, [0.15, 0.85], at_least=4), days.shape[-1] // 24
        for end, outermost in zip(ends[:, 0], (np.fmin, np.fmax), strict=True) if hour else ():
            others = outermost(np.roll(end, hour, 1), np.roll(end, -hour, 1))
            outermost(end, others, out=end, where=~np.isnan(end))
        return ends

    def _over_the_year(self, weekly: Floats) -> Floats:
        """The quartiles of each row over the year before each week: (quartiles, rows, weeks)."""
        padded = np.hstack([np.full((len(weekly), 52), np.nan), weekly])
        weeks = np.maximum(np.arange(self._count), min((self._first_read + LEAST_DAYS) // 7, self._count))
        return quantiles_of_known(sliding_window_view(padded, 52, axis=1)[:, weeks], [0.25, 0.5, 0.75])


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


def _unprecedented(suspects: Flags, load: Floats, outside: Floats, norms: _Norms, grid: DayGrid) -> Flags:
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
        plausible, smooth = norms.is_plausible(load, part), norms.smooth[norms.week[part[0]]]
        alike = np.abs(table[past[:, None], slots] - outside[part]) < near
        as_high = np.abs(loads[past[-56:, None], slots] - load[part]) < near
        as_high[:-LEAST_DAYS] &= plausible & ~smooth
        # Lone faults strike at any hour, so on a smooth meter precedents count only beyond what chance would give.
        chance = 3 * smooth * lone[past].sum()
        lasting = as_high.sum(0) > NEW_LEVEL_DAYS + chance * LEAST_DAYS / max(len(past), 1)
        regular = alike.sum(0) > max(NEW_LEVEL_DAYS, len(past) / 20) + chance
        odd[part] = ~(lasting | regular | (plausible & (alike[brief[past]].sum(0) >= 2 + chance)))
    return odd
