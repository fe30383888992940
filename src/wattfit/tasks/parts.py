"""A forecast as parts in the load's unit.

Each part is the step from one imagined day to the next: the year's mean day in mild weather, then this time of year,
this weekday, its holidays, its temperature, its other inputs, and last the forecast itself. So they add up exactly,
on any link's scale and under any loss.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from wattfit.arrays import Floats, Ints
from wattfit.data.cache import Cache
from wattfit.data.observed import Observed
from wattfit.model import Outlook
from wattfit.model.design_matrix import predict
from wattfit.model.weather import Weather
from wattfit.tasks.balance_point import BalancePoint

PARTS = ("base", "weekday", "holiday", "season", "heating", "cooling", "other_inputs", "recent_errors", "recent_load")
MARGIN = "margin"  # what a loss other than the absolute one adds to the median


def balance_point_of(outlook: Outlook, cache: Cache | None = None) -> BalancePoint:
    return BalancePoint(outlook.model, outlook.weathers[0], outlook.days[0].day, cache or Cache())


def forecast_parts(outlook: Outlook, balance: BalancePoint) -> pd.DataFrame:
    return pd.DataFrame({"time": outlook.times, "forecast": outlook.point, **parts_of(outlook, balance)})


def parts_of(outlook: Outlook, balance: BalancePoint, calendar: Floats | None = None) -> dict[str, Floats]:
    """Each of `PARTS`, with `MARGIN` where the forecast isn't the median.

    `calendar` is the `calendar_parts` of its days, where the caller has kept them.
    """
    first, stop = outlook.days[0].day, outlook.days[-1].day + 1
    outlook = replace(outlook, adjusted=False)
    observed, rows, forecast = outlook.observed, outlook.rows, outlook.point
    by_period = structure_parts(balance, outlook.weathers, first, stop, calendar)
    parts = {name: at_rows(observed, values, first, rows) for name, values in by_period.items()}

    median = outlook.quantiles([0.5])[0]
    has_margin = not np.allclose(forecast, median, rtol=0, atol=1e-9 * outlook.model.link.typical, equal_nan=True)
    hours = np.cumsum(observed.grid.slot[rows] % observed.slots_per_period == 0)
    parts["recent_load"] = _mean_by(hours, outlook.combination_part())
    rest = (median if has_margin else forecast) - sum(parts.values())
    # What differs within an hour is the meter's habit, and so belongs to the base.
    parts["recent_errors"] = _mean_by(hours, rest)
    parts["base"] = parts["base"] + rest - parts["recent_errors"]
    columns = {name: parts[name] for name in PARTS} | ({MARGIN: forecast - median} if has_margin else {})
    columns = with_known_changes(outlook, columns, rows)
    return {name: np.where(np.isnan(forecast), np.nan, values) for name, values in columns.items()}


def _mean_by(groups: Ints, values: Floats) -> Floats:
    """For each value, the mean of those that are known in its group."""
    sums, counts = np.bincount(groups, np.nan_to_num(values)), np.bincount(groups, ~np.isnan(values))
    return np.asarray((sums / np.where(counts, counts, np.nan))[groups])


def with_known_changes(outlook: Outlook, parts: dict[str, Floats], rows: Ints) -> dict[str, Floats]:
    """These parts of the underlying load at today's count of `per`, and what other counts and adjustments add."""
    observed, underlying = outlook.observed, sum(parts.values(), np.zeros(len(rows)))
    if observed.effect is None:
        return parts
    units = observed.changes.steps(observed.history, observed.grid)[0].scale
    now = units[observed.cutoff(outlook.issued_seconds).row]
    parts = {name: values * now for name, values in parts.items()}
    if observed.changes.per:
        parts["per"] = underlying * (units[rows] - now)
    if observed.changes.adjustments:
        parts["adjustments"] = observed.effect.applied(underlying, rows) - underlying * units[rows]
    return parts


def calendar_parts(balance: BalancePoint, start: int, stop: int) -> Floats:
    """What needs no forecast of the weather, and takes most of the work: (6, days, periods), for `structure_parts`."""
    load = balance.model.link.load
    around = balance.ordinary(start - 3, stop + 3)
    level, seasonal, weekly = (terms[3:-3] for terms in around)
    base = np.array([load(today + balance.year.seasonal + balance.year.weekly).mean(0) for today in level])
    this_week = load((level + seasonal)[..., None] + sliding_window_view(around.weekly, 7, axis=0)).mean(-1)
    this_weekday = load(level + seasonal + weekly)
    linked, balanced_warmth = balance.with_holidays(start, stop)
    this_date = load(linked)
    holiday = _less_rounding(this_date - this_weekday, base)
    return np.array([base, this_week - base, this_weekday - this_week, holiday, this_date, balanced_warmth])


def structure_parts(
    balance: BalancePoint, weathers: Sequence[Weather], start: int, stop: int, calendar: Floats | None = None
) -> dict[str, Floats]:
    """What calendar and weather give, each (days, periods). Under several weathers, they add up to the median."""
    calendar = calendar_parts(balance, start, stop) if calendar is None else calendar
    base, season, weekday, holiday, this_date, balanced_warmth = calendar
    own_temperature, own_weather, warmth = _under(balance, weathers, start, stop)
    effects = np.maximum(own_temperature - this_date, 0)
    effect = np.median(own_temperature, axis=0) - this_date
    warm_share = (effects * (warmth > balanced_warmth)).sum(0) / np.maximum(effects.sum(0), np.finfo(float).tiny)
    return {
        "base": base,
        "weekday": weekday,
        "holiday": holiday,
        # Mild weather is the year's. Where a season has weather that suits the meter better still, that is its own.
        "season": season + np.minimum(effect, 0),
        "heating": _less_rounding(np.maximum(effect, 0) * (1 - warm_share), base),
        "cooling": _less_rounding(np.maximum(effect, 0) * warm_share, base),
        "other_inputs": np.median(own_weather, axis=0) - np.median(own_temperature, axis=0),
    }


def at_rows(observed: Observed, by_period: Floats, first_day: int, rows: Ints) -> Floats:
    """Values that are (days, periods) at rows of the grid. Within an hour they slope toward their neighbours."""
    count, grid = observed.slots_per_period, observed.grid
    periods, places = np.divmod(grid.slot[rows], count)
    cells = grid.day[rows] - first_day, periods
    if count == 1:
        return np.asarray(by_period[cells])
    before, after = np.diff(by_period, prepend=by_period[:, :1]), np.diff(by_period, append=by_period[:, -1:])
    # The gentler of the two slopes, and none at a turn, so that what is never negative stays so.
    slopes = np.where(before * after > 0, np.sign(after) * np.minimum(np.abs(before), np.abs(after)), 0)
    return np.asarray(by_period[cells] + slopes[cells] * ((places + 0.5) / count - 0.5))


def _under(balance: BalancePoint, weathers: Sequence[Weather], start: int, stop: int) -> tuple[Floats, Floats, Floats]:
    """Load under each weather's temperature alone, load under all of it, and its warmth: (weathers, days, periods)."""
    model, usual = balance.model, balance.usual_inputs(start, stop)
    results = []
    for weather in weathers:
        rows = model.design.rows(weather, start, stop)
        alone = model.design.rows(replace(weather, inputs=usual), start, stop) if usual else rows
        results.append([*(model.link.load(predict(each, model.coefficients)) for each in (alone, rows)), rows.warmth])
    own_temperature, own_weather, warmth = np.moveaxis(np.array(results), 1, 0)
    return own_temperature, own_weather, warmth


def _less_rounding(part: Floats, base: Floats) -> Floats:
    """Sums taken in two orders differ in their last digits, and an ordinary day's holiday part should read 0."""
    return np.where(np.abs(part) < 1e-11 * np.abs(base).max(), 0, part)
