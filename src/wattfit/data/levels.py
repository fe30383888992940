"""What only whole days show: that a meter's level has changed, that it has stopped, or that it wasn't yet in service.

Each is dated by when it became known, so a replay acts on it no sooner than a forecast could have.
"""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wattfit.arrays import Flags, Floats, Ints
from wattfit.data.days import Days, mean_of_known, quantiles_of_known

YEAR = 365.2425
NEW_LEVEL_DAYS = 3
DEAD_METER_DAYS = 28  # after which zeros or a frozen value are what the meter is expected to read
_SERVED_DAYS = 28  # of use, which leave a model enough to learn from
_LEAST_RATIO = 2  # the model follows smaller changes by itself
_IDLE = 0.1  # of the running level
_LEAST_STOP_DAYS = 14
_SAME_DATE_DAYS = 30


class Span(NamedTuple):
    start: int
    stop: int  # the day after its last


class Levels(NamedTuple):
    """What the fit is to allow for, as known on some day."""

    changes: tuple[tuple[int, float], ...] = ()  # the first day at each new level, and its ratio to the one before
    interludes: tuple[Span, ...] = ()  # days at a level that didn't last, or between two levels
    stops: tuple[Span, ...] = ()  # each runs through the day of the restart, which isn't known until it is over
    seasonal: bool = False  # whether the stops come at about the same date each year

    def offsets(self, days: Ints) -> Floats:
        """The ratio of the latest level to that of each day."""
        ratios = np.ones(len(days))
        for day, ratio in self.changes:
            ratios[days < day] *= ratio
        return ratios


def within(spans: tuple[Span, ...], days: Ints) -> Flags:
    found = np.zeros(len(days), bool)
    for start, stop in spans:
        found |= (days >= start) & (days < stop)
    return found


class ChangePoints:
    """Finds `Levels` in a meter's readings, (days, periods). A `trusted` day is never part of a stop."""

    def __init__(self, load: Days, trusted: Flags) -> None:
        self._first, self._load = load.first, load.values
        counts = (~np.isnan(load.values)).sum(1)
        self._sizes = mean_of_known(np.abs(load.values), 1)
        self._sizes[counts < np.maximum.accumulate(counts) / 2] = np.nan
        self._stops = list(_stops(load.values, np.where(trusted, np.nan, self._sizes)))
        self._changes: dict[tuple[Span, ...], list[tuple[float, Levels]]] = {}

    def as_of(self, day: float) -> Levels:
        """What had been shown by this time, in days."""
        known = [stop for stop in self._stops if stop.known <= day - self._first < stop.lapses]
        stops = tuple(sorted({Span(self._first + span.start, self._first + span.stop) for span, *_ in known}))
        if stops not in self._changes:
            stopped = within(stops, self._first + np.arange(len(self._sizes)))
            self._changes[stops] = list(_changes(self._load, np.where(stopped, np.nan, self._sizes), self._first))
        levels = next((levels for when, levels in reversed(self._changes[stops]) if when <= day), Levels())
        return levels._replace(stops=stops, seasonal=any(stop.seasonal for stop in known))


class _Stop(NamedTuple):
    span: Span
    known: int  # the first day on which it can be told
    seasonal: bool = False
    lapses: float = np.inf  # the day on which it turns out to have been too short for a season


def _stops(load: Floats, sizes: Floats) -> Iterator[_Stop]:
    """The time before service, weeks of zeros or of one value, and idle spells that recur after a year."""
    days = np.flatnonzero(~np.isnan(sizes))
    if len(days) < _SERVED_DAYS:
        return
    load, sizes, ends = load[days], sizes[days], np.r_[days + 1, len(sizes) + 1]
    earlier: list[tuple[Span, float]] = []  # with the size of an idle day
    for start in _starts_of_service(sizes):
        earlier.append((Span(0, int(ends[start])), np.median(sizes[:start])))
        if (load[:start] == 0).sum() > (np.abs(load[:start]) > 0).sum():
            yield _Stop(earlier[-1][0], int(ends[start + _SERVED_DAYS - 1]))

    running = quantiles_of_known(_before(sizes, 28), [0.5])[0]
    highs, lows = np.fmax.reduce(load, 1), np.fmin.reduce(load, 1)
    frozen = (highs == lows) & (highs == np.roll(lows, 1))
    in_use = np.cumsum(~frozen & (sizes > 0)) > _SERVED_DAYS
    resume = 0
    for start in np.flatnonzero(((sizes < _IDLE * running) | frozen) & in_use).tolist():
        if start < resume:
            continue
        near = slice(start - 28, start + 10 * 364)
        idle = np.append((sizes[near] < _IDLE * running[start]) | (frozen[near] & (highs[near] == highs[start])), False)
        length, pause = int(idle[28:].argmin()), int(np.diff(np.flatnonzero(np.r_[True, ~idle[:28], True])).max()) - 1
        span, resume = Span(int(days[start]), int(ends[start + length])), start + length
        if length >= DEAD_METER_DAYS and frozen[start + 1 : start + DEAD_METER_DAYS].all():
            yield _Stop(span, int(ends[start + DEAD_METER_DAYS - 1]))
        # It is more than a weekend once it has outlasted every pause of the weeks before.
        is_long = length >= max(_LEAST_STOP_DAYS, 3 * pause)
        for other, size in earlier:
            if length > pause and sizes[start + pause] <= 3 * size:
                if other.start and _same_date(span.start, other.start):
                    known, lapses = int(ends[start + pause]), np.inf if is_long else span.stop
                    yield from (_Stop(each, known, True, lapses) for each in (other, span))
                elif is_long and _same_date(span.stop, other.stop):
                    yield from (_Stop(each, span.stop, True) for each in (other, span))
        if is_long:
            earlier.append((span, np.median(sizes[start:resume])))


def _starts_of_service(sizes: Floats) -> Iterator[int]:
    """Each day from which the next four weeks dwarf all that came before."""
    coming, resume = sliding_window_view(sizes, _SERVED_DAYS), 7
    so_far = np.r_[np.inf, np.cumsum(sizes) / np.arange(1, len(sizes) + 1)][: len(coming)]
    days = np.flatnonzero(so_far < 3 * _IDLE * coming[:, 0])
    for day, level in zip(days.tolist(), np.median(coming[days], axis=1) if len(days) else (), strict=True):
        if day >= resume and so_far[day] < _IDLE * level and min(sizes[day], _median(coming[day, :3])) > level / 3:
            yield day
            resume = day + day // 4 + _SERVED_DAYS


def _same_date(day: int, other: int) -> bool:
    return abs(day - other - YEAR) <= _SAME_DATE_DAYS


def _changes(calendar: Floats, sizes: Floats, first: int) -> Iterator[tuple[float, Levels]]:
    """Each time, in days, at which the levels were seen to change, and how they then stood."""
    days = np.flatnonzero(sizes > 0)
    if len(days) < 7 + NEW_LEVEL_DAYS:
        return
    load, sizes, dates = calendar[days], sizes[days], (first + days).tolist()
    runs = sliding_window_view(sizes, NEW_LEVEL_DAYS)
    ordered = np.sort(runs)
    lows, middles, highs = ordered[:, 0], ordered[:, NEW_LEVEL_DAYS // 2], ordered[:, -1]
    usual = quantiles_of_known(_before(sizes, 14), [0.5])[0][: len(runs)]
    offsets, levels, resume = np.ones(len(days)), Levels(), 7  # `offsets` bring each day to the latest level
    back: tuple[float, Levels, Floats, int] | None = None  # when the latest change is undone, and those three then
    for at in np.flatnonzero((lows > 1.5 * usual) | (highs < usual / 1.5)).tolist():
        if back and back[0] <= dates[at + NEW_LEVEL_DAYS - 1] + 1:
            yield back[:2]
            (_, levels, offsets, resume), back = back, None
        new, past = np.arange(at, at + NEW_LEVEL_DAYS), slice(max(0, at - 2 * 364), at - 1)
        if at < resume or _was_held(sizes[past] * offsets[past], middles[at]):
            continue
        weeks = np.arange(max(0, at - 22), at - 1)
        before = _Weeks(days[weeks], load[weeks] * offsets[weeks, None], sizes[weeks] * offsets[weeks])
        ratio = before.ratio(days[new], sizes[new])
        if abs(np.log(ratio)) < np.log(_LEAST_RATIO) or not before.matches(days[new], load[new], ratio, 1):
            continue
        old, resume = levels, at + NEW_LEVEL_DAYS
        mixed = (Span(dates[at - 1], dates[at]),) if at >= _SERVED_DAYS else ()  # a young meter can spare no day
        levels = Levels((*old.changes, (dates[at], ratio)), old.interludes + mixed)
        yield dates[resume - 1] + 1, levels

        is_large = max(ratio, 1 / ratio) > 6
        later = np.arange(days[resume - 1] + 1, min(len(calendar), days[at] + min(at, 364 if is_large else 28)))
        back, undone = None, offsets.copy()
        offsets[:at] *= ratio
        if when := before.first_return(later, calendar[later], ratio, is_large):
            passed, end = (
                (Span(dates[at - 1], first + int(when)),) if mixed else (),
                int(np.searchsorted(days, int(when))),
            )
            if end - at > DEAD_METER_DAYS:  # a shorter spell stays, as something that this meter does
                undone[at:end] /= ratio
            back = first + when, Levels(old.changes, old.interludes + passed), undone, end + 7
    if back:
        yield back[:2]


def _was_held(sizes: Floats, level: float) -> bool:
    """Whether these days have stayed about as low as this level, and about as high, for as long as makes a new one."""
    runs = [sizes[day : len(sizes) + 1 - NEW_LEVEL_DAYS + day] for day in range(NEW_LEVEL_DAYS)]
    return bool(reduce(np.maximum, runs).min() / 1.3 < level < 1.3 * reduce(np.minimum, runs).max())


class _Weeks(NamedTuple):
    """The days before a change of level."""

    days: Ints
    load: Floats
    sizes: Floats

    def ratio(self, days: Ints, sizes: Floats) -> float:
        ratio = _median(sizes / [_median(self.sizes[self._like(day)]) for day in days])
        prefix = 1000.0 ** round(np.log10(ratio) / 3)  # three days' weather blurs a change of unit
        return prefix if prefix != 1 and 0.5 < ratio / prefix < 2 else ratio

    def matches(self, days: Ints, load: Floats, ratio: float, other: float) -> bool:
        """Whether these days vary like a load, with nine tenths of it nearer `ratio` times these weeks' than `other`.

        So a noisy meter needs a larger change than a smooth one.
        """
        usual = np.abs([quantiles_of_known(self.load[self._like(day)].T, [0.5])[0] for day in days])
        usual, used = np.where(usual > 0, usual, _median(np.abs(self.load)[np.abs(self.load) > 0])), np.abs(load) > 0
        nearer = (np.abs(load) > np.sqrt(ratio * other) * usual) == (ratio > other)
        lives = abs((load[~np.isnan(load)] == 0).mean() - (self.load == 0).mean()) < 0.3 and np.nanmin(
            load
        ) * 20 > -np.nanmax(load)
        lives |= bool((self.load < 0).any())
        varies = load.size == 1 or np.nanmax(load) > np.nanmin(load)
        return bool(lives and varies and usual[used & nearer].sum() >= 0.9 * usual[used].sum())

    def first_return(self, days: Ints, load: Floats, ratio: float, is_large: bool) -> float | None:
        """When the load was seen to be back: after a day, or after a large change as soon as a night is over."""
        slots = load.shape[1]
        shares = (0.25, 1) if is_large and slots % 4 == 0 else (1,)
        parts = np.stack([np.where(np.arange(slots) < share * slots, load, np.nan) for share in shares], axis=1)
        sizes = mean_of_known(np.abs(parts), 2, slots / 5)
        for row, part in np.argwhere((sizes > self.sizes.min() / 4) & (sizes < 3 * self.sizes.max())):
            if self.matches(days[[row]], parts[row, [part]], 1, ratio):
                return float(days[row] + shares[part])
        return None

    def _like(self, day: int) -> Flags:
        same_weekday = (self.days - day) % 7 == 0
        return np.asarray(same_weekday | ~same_weekday.any())


def _median(values: Floats) -> float:
    """Of a few values, without the overhead of `np.median`."""
    ordered = np.sort(values)
    return float(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def _before(values: Floats, count: int) -> Floats:
    """The `count` values before each, as a row."""
    return sliding_window_view(np.r_[np.full(count, np.nan), values[:-1]], count)
