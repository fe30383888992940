"""The members of the combination: simple forecasts from the last weeks' load, and from stage 1's residuals.

Everything is on the link's scale, and takes a batch of forecasts along its first axis.
"""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from wattfit.arrays import Floats, Ints
from wattfit.data.days import mean_of_known, quantiles_of_known, smoother
from wattfit.model.residual_lags import LAG_DAYS, Kinds
from wattfit.model.settings import CombinationSettings, Median

MEMBER_DAYS = 56  # of load that a median is taken over
YEAR_AGO_DAYS = 364 + 21  # how far back last year's days are read
LEVELS = np.array([0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99])
# A quantile is the mean over this much of the weight, which makes it steadier, and continuous in the weights.
_WIDTHS = np.array([0.02, 0.06, 0.08, 0.14, 0.25, 0.14, 0.08, 0.06, 0.02])
MIDDLE = len(LEVELS) // 2
_SMOOTHED_HOURS = 1.3
_CELLS_FOR_A_LOOP = 200  # in a row, from which a loop adds rows up quicker than `cumsum` does


class Timeline(NamedTuple):
    """The load, and what kind of day each was, from day `first`."""

    first: int
    load: Floats  # (days, periods)
    kinds: Kinds

    def load_on(self, days: Ints) -> Floats:
        return self.load[days - self.first]

    def kinds_on(self, days: Ints) -> Kinds:
        return Kinds(*(values[days - self.first] for values in self.kinds))


class Members:
    """For forecasts made on `days` with `known` periods read, of the days `leads` later, which are of kind `target`.

    `residuals` are stage 1's over the `LAG_DAYS` that end with each of `days`.
    """

    def __init__(
        self, timeline: Timeline, days: Ints, known: int, leads: Ints, target: Kinds, residuals: Floats
    ) -> None:
        self.timeline, self.days, self.known, self.leads, self.target = timeline, days, known, leads, target
        self.behind = days[:, None] + np.arange(1 - MEMBER_DAYS, 1)
        self.load, self.past = timeline.load_on(self.behind), timeline.kinds_on(self.behind)
        self.residuals = residuals.copy()
        self.load[:, -1, known:] = self.residuals[:, -1, known:] = np.nan
        self.lately = Kinds(*(values[:, -LAG_DAYS:] for values in self.past))  # the days of `residuals`
        self.periods = self.load.shape[2]
        self.same_kind = 1 - np.abs(self.past.off - target.off[:, None])
        self.plain = 1 - 0.7 * self.past.special * (1 - target.special[:, None])  # a holiday says little of other days

    def forecasts(self, expected: Floats, settings: CombinationSettings, bands: bool) -> tuple[Floats, Floats, Floats]:
        """What to add to stage 1, forecasts of the load itself, and with `bands` the quantiles of a few of each.

        `expected` is stage 2's residual. The first two results are (forecasts, members, periods), and the last is
        (forecasts, members, levels, periods), with the residuals' first. Load with nothing to go on is NaN.
        """
        smooth = smoother(self.periods, _SMOOTHED_HOURS)
        residual, residual_bands = self._medians(self.residuals, settings.residual_medians, 1 if bands else 0)
        load, load_bands = self._medians(self.load, settings.load_medians, 3 if bands else 0)
        residual = np.nan_to_num(residual)
        offsets = [expected, np.zeros_like(expected), *residual, residual[0] @ smooth]
        flat = quantiles_of_known(self.last_day, [0.5]).T + np.zeros(self.periods)
        usual = load[settings.load_medians.index(Median("kind", 5))]
        loads = [*load, smoothed(load[0], smooth), np.where(np.isnan(flat), load[0], flat), usual + self.year_ago[0]]
        quantiles = np.concatenate([np.nan_to_num(residual_bands), load_bands]).transpose(2, 0, 1, 3)
        return np.stack(offsets, 1), np.stack(loads, 1), quantiles

    @cached_property
    def last_day(self) -> Floats:
        """The load of the last 24 hours that were read, oldest first."""
        return np.concatenate([self.load[:, -2, self.known :], self.load[:, -1, : self.known]], axis=1)

    @cached_property
    def same_weekday(self) -> Floats:
        """Holidays count as Sundays."""

        def weekday(days: Ints, kinds: Kinds) -> Ints:
            return np.where(kinds.off * kinds.special > 0.5, 6, (days + 3) % 7)

        same = weekday(self.behind, self.past) == weekday(self.days + self.leads, self.target)[:, None]
        return np.asarray(same + 0.03 * self.same_kind + 0.001)

    @cached_property
    def warmer(self) -> Floats:
        """How much warmer each past period was than the one forecast, in spreads of temperature."""
        return np.nan_to_num(self.past.warmth - self.target.warmth[:, None])

    @cached_property
    def year_ago(self) -> Floats:
        """How far 52 weeks before the target differed from the weeks before it.

        (3, forecasts, periods): that day, the days around it, and those around the same date. They are 0 where there
        is no such past. Terms, vacations and shutdowns recur like this.
        """

        def mean(days: Ints, weights: Floats, likeness: float) -> Floats:
            same = 1 + likeness - np.abs(self.timeline.kinds_on(days).off - self.target.off[:, None])
            return weighted_mean(self.timeline.load_on(days), same * weights)

        before = mean(self.behind[:, -21:] - 364, fading(5, 21), 0.02)
        then = (self.days + self.leads - 364)[:, None]
        spans = ([0], [1.0]), ([-2, -1, 0, 1, 2], [1.0, 2, 2, 2, 1]), ([-2, -1, 0], [1.0, 3, 1])
        days = np.array([mean(then + np.array(offsets, int), np.array(weights), 0) for offsets, weights in spans])
        return np.asarray(np.nan_to_num(days - before) @ smoother(self.periods, _SMOOTHED_HOURS))

    def unlike_lately(self, structural: Floats) -> Floats:
        """The mean distance of stage 1's forecast from its median of the last week, or of such weekdays if nearer."""
        fitted = self.load[:, -LAG_DAYS:] - self.residuals
        like = np.where(self.same_weekday[:, -LAG_DAYS:, None] > 0.5, fitted, np.nan)
        medians = (quantiles_of_known(days.swapaxes(1, 2), [0.5])[0] for days in (fitted[:, -8:], like))
        return np.asarray(np.fmin(*(mean_of_known(np.abs(structural - median), 1) for median in medians)))

    def weights(self, median: Median) -> Floats:
        """(forecasts, days), or for like weather (forecasts, days, periods)."""
        recent = fading(median.half_life_days, MEMBER_DAYS) * self.plain
        if median.days == "weather":
            return np.asarray((recent * (self.same_kind + 0.1))[..., None] / np.square(1 + 16 * self.warmer**2))
        if median.days == "lead-up":
            return np.asarray(recent * (self.same_kind + 0.25) * self._like_lead_up())
        return np.asarray(recent * {"all": 1, "kind": self.same_kind + 0.02, "weekday": self.same_weekday}[median.days])

    def _like_lead_up(self) -> Floats:
        """High for the days whose last 24 hours, at the same lead, were like the last 24 hours now."""
        count, periods = len(self.days), self.periods
        lead_ups = self.load.reshape(count, -1)[:, self.known :][:, : (MEMBER_DAYS - 2) * periods]
        apart = np.abs(lead_ups.reshape(count, -1, periods) - self.last_day[:, None]).swapaxes(1, 2)
        distance = weighted_mean(apart, np.tile(fading(periods / 2, periods), (count, 1)))
        usual = weighted_mean(distance[..., None], np.ones_like(distance))
        distance = np.c_[np.ones(count), np.nan_to_num(distance / (usual + 1e-9), nan=1), np.ones(count)]
        issues = np.maximum(np.arange(MEMBER_DAYS) - self.leads[:, None], 0)
        return np.asarray(np.exp(-4 * np.minimum(np.take_along_axis(distance, issues, 1), 5)))

    def _medians(self, values: Floats, medians: Sequence[Median], with_bands: int) -> tuple[Floats, Floats]:
        """(medians, forecasts, periods), and for the first `with_bands` (medians, levels, forecasts, periods)."""
        ordered = Ordered(values)
        shares = [ordered.shares(self.weights(median)[:, -values.shape[1] :]) for median in medians]
        bands = np.empty((with_bands, len(LEVELS), len(values), self.periods))
        for band, share in zip(bands, shares, strict=False):
            band[:] = [ordered.quantile(share, level, width) for level, width in zip(LEVELS, _WIDTHS, strict=True)]
        return np.array([ordered.quantile(share, 0.5, _WIDTHS[MIDDLE]) for share in shares]), bands


class Ordered:
    """Values, (forecasts, days, periods), sorted over the days once for any number of weighted quantiles."""

    def __init__(self, values: Floats) -> None:
        count, days, periods = values.shape
        by_period = np.ascontiguousarray(values.swapaxes(1, 2))
        missing = np.isnan(by_period)
        # Sorting with NaN is several times as slow. Arrays from here on are (rank, forecasts, periods).
        order = np.ascontiguousarray(np.moveaxis(np.argsort(np.where(missing, np.inf, by_period)), -1, 0))
        self._days = order + days * np.arange(count)[:, None]
        self._cells = self._days * periods + np.arange(periods)
        ordered = values.take(self._cells)
        self._present = ~np.isnan(ordered)
        self._lowest, self._gaps = ordered[0], np.where(self._present[1:], np.diff(ordered, axis=0), 0)

    def shares(self, weights: Floats) -> Floats:
        """The share of the weight that lies below each gap between values."""
        below = weights.take(self._days if weights.ndim == 2 else self._cells)
        below *= self._present
        if below[0].size < _CELLS_FOR_A_LOOP:
            below = below.cumsum(0)
        else:
            for rank in range(1, len(below)):
                below[rank] += below[rank - 1]
        below[:-1] *= 1 / np.maximum(below[-1], 1e-300)
        return np.asarray(below[:-1])

    def quantile(self, shares: Floats, level: float, width: float) -> Floats:
        """The mean of the weighted values between the levels `level` ± `width` / 2."""
        top = level + width / 2
        crossed = shares.clip(top - width, top)
        np.subtract(top, crossed, out=crossed)
        return np.asarray(self._lowest + np.einsum("rfp,rfp->fp", self._gaps, crossed) / width)


def weighted_mean(values: Floats, weights: Floats) -> Floats:
    """Of the known `values`, (forecasts, days, periods), with `weights` by forecast and day. NaN if there is none."""
    known, weights = ~np.isnan(values), weights[:, None]
    total = (weights @ known.astype(float))[:, 0]
    return np.asarray((weights @ np.where(known, values, 0))[:, 0] / np.where(total > 0, total, np.nan))


def smoothed(values: Floats, smooth: Floats) -> Floats:
    known = ~np.isnan(values)
    return np.where(known, np.where(known, values, 0) @ smooth / (known @ smooth + 1e-300), np.nan)


@cache
def fading(half_life: float, length: int) -> Floats:
    """Weights that end at 1."""
    return np.asarray(0.5 ** (np.arange(length)[::-1] / half_life))
