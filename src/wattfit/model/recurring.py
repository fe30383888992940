"""Find days that no calendar lists, such as a works' vacation or Obon, in a meter's own past.

A stretch of days counts if its load stood out from the days on both sides of it, in the same way, year after year. One
year proves nothing: most of what stands out once never comes back.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wattfit.arrays import Floats, Ints
from wattfit.data.days import mean_of_known, quantiles_of_known
from wattfit.model.calendar import Calendar
from wattfit.model.cycles import CYCLES, Recurrence, year_starts
from wattfit.model.pilot import Pilot

_LENGTHS = np.array([1, 2, 3, 4, 5, 7, 10, 14, 21, 30, 42, 56, 77])  # in days: tried first, and then refined
_FLANK_DAYS = 10
_PARTS_OF_DAY = (0, 7 / 24, 18 / 24)  # a festival may raise the night's load as it lowers the day's
_LEAST_SCORE = np.array([np.inf, np.inf, 4.5, 3.0, 2.3, 2.0])  # in standard deviations, by the years that show it
# A meter with many odd days has some that line up by luck, in one kind of year or another. These are the most such
# matches to expect: fewer of the years that fewer places keep.
_MOST_BY_LUCK = {"date": 0.1, "week": 0.03, "Easter": 0.03, "Islamic": 0.005, "Chinese": 0.005}
_MOST = 6  # each costs two columns


class _Found(NamedTuple):
    gain: float  # about the sum of squares that it explains
    recurrence: Recurrence


def recurrences(calendar: Calendar, linked_load: Floats, temperature: Floats, first_day: int) -> tuple[Recurrence, ...]:
    """`linked_load` and `temperature` are (days, periods), from `first_day`."""
    if len(linked_load) < 500:
        return ()
    days = first_day + np.arange(len(linked_load))
    columns = replace(calendar, recurring=()).columns(first_day, first_day + len(days))
    edges = np.unique((np.array(_PARTS_OF_DAY) * linked_load.shape[1]).astype(int))[1:]
    load, warmth = (
        np.column_stack([mean_of_known(part, 1) for part in np.split(values, edges, axis=1)])
        for values in (linked_load, temperature)
    )
    load[columns["special"] > 0] = np.nan  # those have terms already
    residuals = Pilot(load, warmth, columns["off"]).residuals.T
    residuals[:, columns["off"] > 0] = np.nan  # a closure shows on working days alone
    for weekday in range(7):
        residuals[:, weekday::7] -= quantiles_of_known(residuals[:, weekday::7], [0.5])[0, :, None]
    found: list[Recurrence] = []
    while len(found) < _MOST and (best := _best(residuals, first_day, _LENGTHS)):
        place = int(np.searchsorted(_LENGTHS, best.recurrence.days))
        near = np.arange(_LENGTHS[max(place - 1, 0)], _LENGTHS[min(place + 1, len(_LENGTHS) - 1)] + 1)
        found.append((_best(residuals, first_day, near) or best).recurrence)
        residuals[:, found[-1].covers(days)] = np.nan
    return tuple(found)


def _best(residuals: Floats, first_day: int, lengths: Ints) -> _Found | None:
    scores, gains = _contrasts(residuals, lengths)
    part, length, day = np.nonzero(np.abs(scores) > _LEAST_SCORE[-1])
    days, found = residuals.shape[1], []
    for cycle in CYCLES:
        starts = year_starts(cycle, first_day, first_day + days) - first_day
        first = day - starts[np.searchsorted(starts, day, "right") - 1]
        places = starts[:, None] + first  # (years, candidates)
        places[(places < 0) | (places > days)] = days
        by_year = scores[part, length, places] * np.sign(scores[part, length, day])
        years = np.minimum((~np.isnan(by_year)).sum(0), len(_LEAST_SCORE) - 1)
        kept = np.flatnonzero(np.fmin.reduce(by_year) > _LEAST_SCORE[years])
        gain = gains[length, places].sum(0)
        for top in kept[np.argsort(-gain[kept], kind="stable")]:
            others = scores[part[top], length[top]] * np.sign(scores[part[top], length[top], day[top]])
            if _by_luck(by_year[:, top], others, lengths[length[top]]) < _MOST_BY_LUCK[cycle]:
                found.append(_Found(gain[top], Recurrence(cycle, int(first[top]), int(lengths[length[top]]))))
                break
    return max(found, key=lambda each: each.gain, default=None)


def _by_luck(by_year: Floats, scores: Floats, days: int) -> float:
    """How many stretches of a year would do as well in every year, if `scores` fell at random."""
    by_year, scores = (each[~np.isnan(each)] for each in (by_year, scores))
    return float(365 / days * (scores >= by_year[:, None]).mean(1).prod())


def _contrasts(residuals: Floats, lengths: Ints) -> tuple[Floats, Floats]:
    """How far the stretch of each length from each day stands out from both flanks, and what a step there explains.

    The first is (parts, lengths, days), in standard deviations. Each has one more day at its end, which says nothing.
    """
    read, days = ~np.isnan(residuals), np.arange(residuals.shape[1])
    totals = np.cumsum(np.pad([np.where(read, residuals, 0), read], ((0, 0), (0, 0), (1, 0))), axis=2)

    def mean(start: Ints, stop: Ints) -> tuple[Floats, Floats]:
        total, count = totals[..., np.minimum(stop, len(days))] - totals[..., np.maximum(start, 0)]
        return total / np.where(count, count, np.nan), count

    starts, stops = days[None], days + lengths[:, None]
    inside, count = mean(starts, stops)
    inside[(count < 0.3 * lengths[:, None]) | (stops > len(days))] = np.nan
    before = inside - mean(starts - _FLANK_DAYS, starts)[0]
    after = inside - mean(days, days + _FLANK_DAYS)[0][:, np.minimum(stops, len(days) - 1)]
    # Single days have heavy tails, so short stretches are judged by those. A long one would be in its own tails.
    half, most = quantiles_of_known(np.abs(before[..., ::3]), [0.5, 0.9])
    spread = np.where(lengths < 7, np.fmax(half / 0.674, most / 1.645), half / 0.674)[..., None] + 1e-9
    lesser = np.where(before * after <= 0, 0, np.sign(before) * np.minimum(np.abs(before), np.abs(after)))
    gains = np.nansum(count * ((before + after) / 2) ** 2, 0)
    scores = np.pad(lesser / spread, ((0, 0), (0, 0), (0, 1)), constant_values=np.nan)
    return scores, np.pad(gains, ((0, 0), (0, 1)))
