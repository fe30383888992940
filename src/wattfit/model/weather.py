"""Weather by day and period, with its gaps filled, and the columns that a load model takes from it.

Nothing here looks past the end of the day that it describes.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wattfit.arrays import Flags, Floats
from wattfit.data.days import Days, mean_of_known, smoother
from wattfit.data.forecasts import HIGH, LOW, TEMPERATURE

MEMORY_DAYS = 14  # a day's columns, and the filling of its gaps, each look back this far
HALF_LIVES_HOURS = (2, 6, 24, 72, 168)
NEARBY_HOURS = (-3, -1, 1, 4)
PROFILE_HOURS = (1, 4, 7, 10, 13, 16, 19, 22)
COVARIATE_LEADS = (1, 3)  # hours
COVARIATE_BLOCKS = (2, 6, 10, 14, 18, 22)  # the hours between which a covariate is averaged
_BRIDGED_HOURS = 6  # a filled value this close to a real one is good enough to fit on


@dataclass(frozen=True, eq=False)
class Weather:
    """Rows of days and columns of periods, NaN where nothing is known."""

    temperature: Days
    high: Days | None = None  # one value a day, where they are recorded apart from the hours
    low: Days | None = None
    inputs: Mapping[str, Days] = field(default_factory=dict)

    @property
    def variables(self) -> dict[str, Days]:
        """Each by name, as (days, periods), or for highs and lows (days, 1)."""
        extremes = {
            name: Days(days.first, days.values[:, None]) for name, days in ((HIGH, self.high), (LOW, self.low)) if days
        }
        return {TEMPERATURE: self.temperature, **extremes, **self.inputs}

    def with_rows(self, first: int, rows: Mapping[str, Floats]) -> Self:
        """This weather with other values of some of its `variables` from day `first`."""
        return self._replaced({name: self.variables[name].with_rows(first, values) for name, values in rows.items()})

    def ending_with(self, first: int, rows: Mapping[str, Floats]) -> Self:
        """As `with_rows`, and those variables have nothing after."""
        old = self.variables
        return self._replaced(
            {
                name: Days(old[name].first, np.concatenate([old[name].between(old[name].first, first), values]))
                for name, values in rows.items()
            }
        )

    def _replaced(self, variables: Mapping[str, Days]) -> Self:
        new = {**self.variables, **variables}
        high, low = (Days(new[name].first, new[name].values[:, 0]) if name in new else None for name in (HIGH, LOW))
        return type(self)(new[TEMPERATURE], high, low, {name: new[name] for name in self.inputs})

    def with_temperature(self, first: int, values: Floats) -> Self:
        """This weather with other temperatures from day `first`. Highs and lows move as their day's mean does."""
        stop = first + len(values)
        moved = np.nan_to_num(mean_of_known(values - self.temperature.between(first, stop), 1))
        high, low = (
            days and days.with_rows(first, days.between(first, stop) + moved) for days in (self.high, self.low)
        )
        return replace(self, temperature=self.temperature.with_rows(first, values), high=high, low=low)

    def between(self, start: int, stop: int) -> Self:
        """Only what the columns of these days depend on."""
        start -= 2 * MEMORY_DAYS
        return self._each(lambda days: Days(start, days.between(start, stop)))

    def _each(self, change: Callable[[Days], Days]) -> Self:
        high, low = (days and change(days) for days in (self.high, self.low))
        return type(self)(
            change(self.temperature), high, low, {name: change(days) for name, days in self.inputs.items()}
        )


def filled(days: Days, start: int, stop: int) -> Floats:
    """These days with gaps filled by the recent daily shape, bent to meet the values on either side."""
    given = days.between(start - MEMORY_DAYS, stop)
    rows, periods = given.copy(), given.shape[1]
    for day in MEMORY_DAYS + np.flatnonzero(np.isnan(given[MEMORY_DAYS:]).any(1)):
        recent = given[day - MEMORY_DAYS : day + 1]
        if np.isnan(recent).all():
            continue
        shape = mean_of_known(recent[:-1], 0)
        shape = np.zeros(periods) if np.isnan(shape).all() else _bridge(shape)
        departure = (recent - shape).ravel()
        last = np.flatnonzero(~np.isnan(departure))[-1]
        hours_since = np.maximum(np.arange(len(departure)) - last, 0) * 24 / periods
        fade = 0.5 ** (hours_since / 48) if shape.any() else 1
        rows[day] = np.where(np.isnan(given[day]), shape + (_bridge(departure) * fade)[-periods:], given[day])
    return rows[MEMORY_DAYS:]


def is_known(days: Days, start: int, stop: int) -> Flags:
    """Whether each period has a value, or had one a few hours before."""
    known = ~np.isnan(days.between(start - 1, stop))
    place = np.arange(known.size)
    since = place - np.maximum.accumulate(np.where(known.ravel(), place, -known.size))
    return np.asarray(since * 24 <= _BRIDGED_HOURS * known.shape[1]).reshape(known.shape)[1:]


def between_high_and_low(high: Floats, low: Floats, periods: int) -> Floats:
    """Temperatures through each day: lowest at dawn, highest in mid-afternoon."""
    hours = (np.arange(periods) + 0.5) * 24 / periods
    share = np.interp(hours, [0, 5.5, 7, 9, 12, 15.5, 18, 21, 24], [0.24, 0, 0.05, 0.35, 0.8, 1, 0.83, 0.47, 0.26])
    return np.asarray(low[..., None] + (high - low)[..., None] * (share if periods > 1 else 0.5))


def lead_in(days: Days, start: int, stop: int) -> Floats:
    """These days and the `MEMORY_DAYS` before them, with gaps filled.

    After a gap too long to fill, the first day stands in for its own past, which the year's mean would not.
    """
    values = filled(days, start - MEMORY_DAYS, stop)
    for day in np.flatnonzero(np.isnan(values[:-1, 0]))[::-1]:
        values[day] = values[day + 1]
    return values


def temperature_columns(course: Floats, high: Floats | None, low: Floats | None) -> dict[str, Floats]:
    """Temperature as buildings feel it. Each column is (weathers, days, periods) or (weathers, days, 1).

    `course` is a standardised `lead_in` for each weather. So are `high` and `low`, where they are recorded apart.
    """
    now, yesterday = course[:, MEMORY_DAYS:], course[:, MEMORY_DAYS - 1 : -1]
    periods = now.shape[-1]

    def at(*hours: int) -> Floats:
        return np.asarray(sum(now[..., hour * periods // 24, None] for hour in hours) / len(hours))

    def extreme(recorded: Floats | None, of_periods: Floats) -> Floats:
        given = np.nan if recorded is None else recorded[:, MEMORY_DAYS:]
        return np.where(np.isnan(given), of_periods[..., None], given)

    high, low = extreme(high, now.max(-1)), extreme(low, now.min(-1))
    smoothed = _smoothed(course, HALF_LIVES_HOURS)
    columns = {f"temperature {hours}h": values for hours, values in zip(HALF_LIVES_HOURS, smoothed, strict=True)}
    columns |= {f"temperature at {hour}": at(hour, hour + 1) for hour in PROFILE_HOURS}
    columns |= {f"temperature {hours:+}": _later(course, hours) for hours in NEARBY_HOURS}
    return columns | {
        "temperature": now,
        "temperature soon": _later(course, 2),
        "high": high,
        "low": low,
        "mean": now.mean(-1, keepdims=True),
        "high yesterday": yesterday.max(-1, keepdims=True),
        "change": columns["temperature 2h"] - columns["temperature 24h"],
        # Clear skies warm the day and cool the night, so these stand in for sunshine.
        "range": high - low,
        "morning rise": at(12, 13, 14, 15) - at(4, 5, 6),
        "evening fall": at(13, 14, 15, 16) - at(22, 23),
        "warming": 4 * np.diff(now, prepend=yesterday[..., -1:]),  # only models of format 1 use it
        "warming soon": 2 * (_later(course, 2) - columns["temperature 2h"]),
        "since night": now - at(0, 1, 2, 3, 4, 5),
        "roughness": 4 * np.abs(now - now @ smoother(periods, 1)) @ smoother(periods, 2.5),  # showers and passing cloud
    }


def covariate_columns(name: str, course: Floats) -> dict[str, Floats]:
    """As `temperature_columns`."""
    now, (recent,) = course[:, MEMORY_DAYS:], _smoothed(course, (4,))
    periods = now.shape[-1]
    columns = {f"input {name}": now, f"recent {name}": recent, f"daily {name}": now.mean(-1, keepdims=True)}
    # Weather comes early or late, and some sources stamp an hour by its end.
    columns |= {f"{hours} hours on: {name}": _later(course, hours) for hours in COVARIATE_LEADS}
    for start, stop in pairwise(COVARIATE_BLOCKS):
        block = now[..., start * periods // 24 : -(-stop * periods // 24)]
        columns[f"from {start}: {name}"] = block.mean(-1, keepdims=True)
    return columns | {f"around {name}": now @ smoother(periods, 1.5)}


def _later(course: Floats, hours: int) -> Floats:
    """Each day's values so many hours on, but no later than its end."""
    periods = course.shape[-1]
    places = np.minimum(np.arange(periods) + int(hours * periods / 24), periods - 1)
    two_days = np.concatenate([course[:, MEMORY_DAYS - 1 : -1], course[:, MEMORY_DAYS:]], axis=-1)
    return np.asarray(two_days[..., periods + places])


def _smoothed(course: Floats, half_lives_hours: tuple[float, ...]) -> Floats:
    """Exponential means, cut off after `MEMORY_DAYS` so that they are the same however long the history."""
    count, days, periods = course.shape
    weights = _fading_weights(half_lives_hours, periods)
    skipped = (MEMORY_DAYS + 1) * periods - len(weights)
    windows = sliding_window_view(course.reshape(count, -1)[:, skipped:], len(weights), axis=1)[:, ::periods]
    means = windows.reshape(-1, len(weights)) @ weights
    return np.moveaxis(means.reshape(count, days - MEMORY_DAYS, -1, periods), 2, 0)


@lru_cache
def _fading_weights(half_lives_hours: tuple[float, ...], periods: int) -> Floats:
    """From the periods of a day and of the days that it remembers, to each half-life's means for that day."""
    days = min(MEMORY_DAYS, math.ceil(max(half_lives_hours) / 2))
    ages = (days * periods + np.arange(periods) - np.arange((days + 1) * periods)[:, None]) * 24 / periods
    blocks = [
        np.where((ages >= 0) & (ages < min(24 * MEMORY_DAYS, 12 * hours)), 0.5 ** (ages / hours), 0)
        for hours in half_lives_hours
    ]
    return np.hstack([block / block.sum(0) for block in blocks])


def _bridge(values: Floats) -> Floats:
    known = np.flatnonzero(~np.isnan(values))
    return np.asarray(np.interp(np.arange(len(values)), known, values[known]))
