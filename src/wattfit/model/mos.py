"""Model output statistics: one variable's forecasts corrected by their own recent record, and the error that is left.

For each lead, a ridge regression of past errors takes out the bias at each time of day, weighs the vendors, and moves
the forecast toward recent weather as far as it has deserved. It is fitted for a run of daily issues at once, each from
sums over the days that were over by then.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wattfit.arrays import Flags, Floats, Ints
from wattfit.data.days import Days, mean_of_known, smoother
from wattfit.linear import Ridge

_TINY = 1e-100


@dataclass(frozen=True)
class WeatherSettings:
    """A saved model keeps these."""

    record_days: int = 56  # of past issues, so that three months of history are enough
    usual_days: int = 14  # whose mean is the weather to fall back on
    # With no record, the error is this share of the change from one day to the next: all of it after ten days.
    typical_share: float = 0.27
    typical_share_a_day: float = 0.08
    prior_days: float = 5  # of record that the typical error counts for
    short_days: float = 20  # a record shorter than this says less than its count suggests: weather comes in spells
    bias_size: float = 0.25  # the prior's standard deviation, as a share of the change from one day to the next
    slope_size: float = 0.2  # the same for each coefficient
    vendor_slope_size: float = 0.6
    # The share of a covariate's measured error that counts. Sunshine and wind vary so much over an area that the rest
    # is the observation's own, which the load doesn't follow.
    covariate_share: float = 0.6
    # Past years lend scenarios from this far either side of the date. With 0, as in format 1, they lend their weather
    # as it was, from a few days either side.
    scenario_days: int = 40
    departure_half_life_days: float = 2.1
    scenario_widening: float = 0.3  # over the number of years: a few understate how much the weather can vary

    def typical_shares(self, leads: Ints | Floats) -> Floats:
        """Of the change from one day to the next. That needs no unit, and suits calm climates and wild ones."""
        return np.asarray(np.minimum(self.typical_share + self.typical_share_a_day * np.maximum(leads, 0), 1))


class Run(NamedTuple):
    """Forecasts issued on `issues` days in a row, at one time of day. Their record is the `record_days` before each."""

    first_day: int
    issues: int
    period: int  # the first whose weather was not yet known
    settings: WeatherSettings

    @property
    def days(self) -> Ints:
        """Those of the record, and then of the run."""
        return np.arange(self.first_day - self.settings.record_days, self.first_day + self.issues)

    def record(self, lead: int | Ints = 0) -> Floats:
        """(..., issues, `days`): 1 where a day's forecast at this lead is in an issue's record, and had come true."""
        ago = self.days[-self.issues :, None] - self.days
        return np.asarray(1.0 * ((ago > np.asarray(lead)[..., None, None]) & (ago <= self.settings.record_days)))

    def by_lead(self, values: Days, leads: range) -> Floats:
        """(leads, `days`, periods)."""
        days = self.days
        rows = values.between(int(days[0]) + leads.start, int(days[-1]) + leads.stop)
        return np.asarray(rows[np.arange(len(leads))[:, None] + np.arange(len(days))])


class Errors(NamedTuple):
    size: Floats  # (..., issues, periods): a standard deviation, less what cancels within a day
    daily: Floats  # (issues, `days`): each day's mean error, NaN outside the record


def day_to_day(past: Days, run: Run) -> Errors:
    """The errors of "as yesterday", which are the measure of all others."""
    (changes,) = np.diff(run.by_lead(past, range(-1, 1)), axis=0)
    record, known = run.record(), ~np.isnan(changes)
    sums, counts, near = record @ np.where(known, changes, 0) ** 2, record @ known, smoother(known.shape[1], 1.5)
    # Weather that is observed every few hours is no surer in between.
    squares = np.where(counts, sums / np.maximum(counts, 1), sums @ near / (counts @ near + _TINY))
    daily = np.where(record, mean_of_known(changes, 1), np.nan)
    return Errors(_lasting_size(squares, daily), daily)


def corrected(raw: Floats, past: Days, change: Floats, run: Run) -> tuple[Floats, Errors]:
    """The run's forecasts, (leads, issues, periods), and their errors.

    `raw` is (vendors, leads from -1, `days`, periods), and `change` the size of the errors of `day_to_day`.
    """
    settings, (_, leads, _, periods) = run.settings, raw.shape
    forecast, table, known = _table(raw, past, run)
    record, rows = run.record(np.arange(leads - 1)), table * known[..., None]

    def summed(values: Floats) -> Floats:
        return np.asarray(record @ values.reshape(*values.shape[:2], -1)).reshape(*record.shape[:2], *values.shape[2:])

    count, products = summed(known.astype(float)), summed(rows[..., None] * rows[..., None, :])
    means = summed(rows) / np.maximum(count, 1)[..., None]
    typical = (settings.typical_shares(np.arange(leads - 1))[:, None, None] * change) ** 2
    squares = np.maximum(products[..., -1, -1] - count * means[..., -1] ** 2, 0)
    variance = (squares + settings.prior_days * typical) / (np.maximum(count - 1, 0) + settings.prior_days)
    variance *= 1 + settings.short_days / np.maximum(count, 1)

    # Taking out a share of each period's means is what an intercept for it would do, under an empirical Bayes prior.
    shown = (means[..., -1] ** 2 - 3 * variance / np.maximum(count, 1)).mean(-1, keepdims=True)
    prior = np.maximum((settings.bias_size * change) ** 2, shown)
    share = count * prior / ((count + 1) * prior + variance + _TINY)
    products -= (count * share * (2 - share))[..., None, None] * means[..., None] * means[..., None, :]
    means *= share[..., None]

    # A day's errors are so alike that it counts as little more than one row.
    noise = variance.mean(-1) * max(1, periods / 1.5) + 1e-12 * np.einsum("lipcc->li", products) + _TINY
    sizes = np.where(np.arange(table.shape[-1] - 1) < _COLUMNS, settings.slope_size, settings.vendor_slope_size)
    slopes = Ridge.solve_sums(products.sum(2) / noise[..., None, None], sizes**-2)
    left = np.concatenate([-slopes, np.ones_like(slopes[..., :1])], axis=-1)  # from a row to the error that is left
    bias = (means @ left[..., None])[..., 0]
    values = forecast[:, -run.issues :] + bias + (table[:, -run.issues :, :, :-1] @ slopes[..., None])[..., 0]

    squares = np.maximum(np.einsum("lipc,lic->lip", (products @ left[:, :, None, :, None])[..., 0], left), 0)
    daily = left @ (rows.sum(2) / np.maximum(known.sum(2), 1)[..., None]).mT
    daily -= mean_of_known(np.where(count, bias, np.nan), -1)[..., None]
    daily = np.where(record * (known.sum(2) > 0)[:, None], daily, np.nan)
    measured = _lasting_size(squares / np.maximum(count, 1), daily) ** 2
    size = _with_typical(measured, typical, count, settings)
    return _within_reason(values, forecast[:, -run.issues :], past, run), Errors(size, daily[min(1, leads - 2)])


_COLUMNS = 5  # besides the vendors'


def _table(raw: Floats, past: Days, run: Run) -> tuple[Floats, Floats, Flags]:
    """By lead, day and period: the vendors' mean, the columns with the error last, and where that is known."""
    blend, periods, period = mean_of_known(raw, 0), raw.shape[-1], run.period
    truth = run.by_lead(past, range(-1, len(blend) - 1))
    missed, forecast = truth - blend, blend[1:]

    def last_known(values: Floats) -> Floats:
        return np.asarray(np.where(np.arange(periods) < period, values[1], values[0]))

    usual = mean_of_known(run.by_lead(past, range(-run.settings.usual_days, 0)), 0)
    latest = np.hstack(list(missed[:2]))[:, periods + period - max(1, periods // 6) : periods + period]
    timing = 2 * np.gradient(forecast, axis=-1) if periods > 1 else np.zeros(1)  # fronts come early or late
    columns = [usual - forecast, last_known(truth) - forecast, last_known(missed), mean_of_known(latest, 1)[:, None]]
    columns += [timing, *(raw[:, 1:] - forecast if len(raw) > 1 else ())]
    missed[1, :, :period] = np.nan
    table = np.stack(np.broadcast_arrays(*columns, missed[1:]), axis=-1)
    return forecast, np.where(np.isnan(table), 0, table), ~np.isnan(missed[1:])


def _within_reason(values: Floats, forecast: Floats, past: Days, run: Run) -> Floats:
    """No further than the recent weather or the forecast itself goes, so that sunshine is never below zero."""
    (days,), record = run.by_lead(past, range(1)), run.record()
    lowest, highest = (
        pick(
            pick.reduce(np.where(record, pick.reduce(days, axis=1), np.nan), axis=1)[:, None],
            pick.reduce(forecast, axis=2, keepdims=True),
        )
        for pick in (np.fmin, np.fmax)
    )
    return np.clip(values, lowest, highest)


def _with_typical(measured: Floats, typical: Floats, counts: Floats, settings: WeatherSettings) -> Floats:
    """From variances to a size. A lead with a short record leans on the one before, grown as is typical."""
    variances, ratio = np.empty_like(typical), np.ones((typical.shape[1], 1))
    for lead, count in enumerate(counts):
        own = (count + 4 * (count > 0)) * measured[lead]  # a little more, for the fit to these same days
        variances[lead] = (own + settings.prior_days * ratio * typical[lead]) / (count + settings.prior_days)
        seen = variances[lead].sum(1, keepdims=True) / (typical[lead].sum(1, keepdims=True) + _TINY)
        ratio = np.where(count.all(1, keepdims=True), seen, ratio)
    return np.sqrt(variances)


def _lasting_size(squares: Floats, daily: Floats) -> Floats:
    """From each period's mean square, and the daily means. Errors that cancel within a day barely move the load."""
    sizes, lasting = np.sqrt(squares), np.sqrt(np.nan_to_num(mean_of_known(daily**2, -1)))[..., None]
    return np.asarray(sizes * np.minimum(lasting / (sizes.mean(-1, keepdims=True) + _TINY), 1))
