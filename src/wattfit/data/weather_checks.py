"""Check observed and forecast weather before a model uses it.

Values in another unit are converted where a jump shows it beyond doubt, and values that can't be real are missing.
Each is judged by the observations of earlier days, so a replay sees what a forecast would have.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wattfit.arrays import Flags, Floats, Ints
from wattfit.data.cache import Cache
from wattfit.data.days import DayGrid, Days, day_date, mean_of_known, quantiles_of_known
from wattfit.data.forecasts import TEMPERATURE, WeatherForecast
from wattfit.data.thermometers import jumped, stuck
from wattfit.errors import DataError, Finding

Conversion = Callable[[Floats], Floats]
DEGREES: tuple[Conversion, ...] = (
    lambda fahrenheit: (fahrenheit - 32) / 1.8,
    lambda celsius: 1.8 * celsius + 32,
    lambda kelvin: kelvin - 273.15,
    lambda celsius: celsius + 273.15,
)
_PERCENT: tuple[Conversion, ...] = (lambda percent: percent / 100, lambda fraction: fraction * 100)
_CODES = (99, 99.9, 99.99, 999, 999.9, 9999, 9999.9, 99999, 99999.9)  # for "missing", with either sign
_ADJACENT_HOURS, _COMPARABLE_HOURS = 3, 48
# The least jump that shows a change of unit. A wrong guess about the past would last, so it takes more there.
_COMING_DEGREES, _PAST_DEGREES = 12, 20
_RECORD_DEGREES = 20  # by which any temperature may break the record


def conversions_of(name: str) -> tuple[Conversion, ...]:
    """Between the units that a variable of this name is commonly given in."""
    if re.search("humid(?!ex)|feuchte|(?<![a-z])(rh|rhum|relh)(?![a-z])", name, re.IGNORECASE):
        return _PERCENT
    return DEGREES if re.search("temp|dew|dwp|bulb|feels|chill", name, re.IGNORECASE) else ()


def best_conversion(conversions: Sequence[Conversion], values: Floats, expected: Floats) -> Conversion | None:
    """The one that leaves little of the values' distance from what is expected, if any does."""
    known = ~np.isnan(values + expected)
    if not (conversions and known.any()):
        return None
    values, expected = values[known], expected[known]
    as_given, left = (
        np.median(np.abs(values - expected)),
        [np.median(np.abs(each(values) - expected)) for each in conversions],
    )
    return conversions[int(np.argmin(left))] if min(left) < as_given / 2.5 else None


def checked_weather(
    observed: Mapping[str, Days],
    stations: Sequence[str],
    forecasts: Sequence[WeatherForecast],
    metered: Flags,
    grid: DayGrid,
    cache: Cache,
) -> "CheckedWeather":
    """`observed` is by variable, (days, periods), and `metered` flags the periods with a reading."""
    read, variables = int(np.flatnonzero(np.r_[True, metered.ravel()])[-1]), {}
    for name, days in observed.items():
        about = name, name in stations, read * days.values.shape[1] // metered.shape[1]
        check = partial(_Variable, days.values, *about)
        variables[name] = cache.once(f"weather {name}", (days.values, about), check, kept=4)
    frozen = {name: stuck(variables[name].values, metered) for name in stations}
    entries = ((each.variable, each.source, each.member, each.issued, each.valid, each.values) for each in forecasts)
    content = grid, *variables.values(), *frozen.values(), *(item for entry in entries for item in entry)
    return cache.once("weather", content, partial(CheckedWeather, variables, frozen, forecasts, grid), kept=4)


class CheckedWeather:
    """`frozen` flags where each station's thermometer stuck."""

    def __init__(
        self,
        variables: Mapping[str, "_Variable"],
        frozen: Mapping[str, Flags],
        forecasts: Sequence[WeatherForecast],
        grid: DayGrid,
    ) -> None:
        self._stations, self._first, self._variables = list(frozen), grid.first_day, dict(variables)
        for name, found in frozen.items():
            variable = self._variables[name] = copy(variables[name])
            variable.faulty = variable.faulty | found | jumped(variable.values)
            variable.values = np.where(variable.faulty, np.nan, variable.values)
        self.observed = {name: Days(self._first, each.values) for name, each in self._variables.items()}
        self._forecast_days: dict[tuple[str, bool], list[Ints]] = {}  # by variable and whether converted
        self.forecasts = tuple(self._checked(forecast, grid) for forecast in forecasts)

    def _checked(self, forecast: WeatherForecast, grid: DayGrid) -> WeatherForecast:
        name = forecast.variable
        variable = self._variables.get(next(iter(self._stations), name) if name == TEMPERATURE else name)
        if variable is None or not len(forecast.values):
            return forecast
        periods = variable.given.shape[1]
        rows = (
            np.maximum(np.searchsorted(grid.starts, times, "right") - 1, 0)
            for times in (forecast.issued, forecast.valid)
        )
        issued, valid = (grid.cell[each] * periods // grid.slots for each in rows)
        values, converted = variable.forecast(forecast.values, issued, valid)
        for kind, found in ((True, converted), (False, np.isnan(values))):
            self._forecast_days.setdefault((name, kind), []).append(np.unique(issued[found] // periods))
        return replace(forecast, values=values).only(~np.isnan(values))

    def findings(self, today: int) -> Iterator[Finding]:
        """About the values up to 16 days after this one, and the forecasts that were issued by it."""
        for name, variable in self._variables.items():
            for code, found in variable.verdicts.items():
                yield from self._finding(
                    code, repr(name), np.flatnonzero(found[: today - self._first + 17].any(1)), today
                )
        for (name, converted), parts in self._forecast_days.items():
            days = np.unique(np.concatenate(parts))
            code = "weather-converted" if converted else "impossible-weather"
            yield from self._finding(code, f"The forecast of {name!r}", days[days + self._first <= today], today)

    def _finding(self, code: str, subject: str, days: Ints, today: int) -> Iterator[Finding]:
        if len(days):
            last, (what, fix) = self._first + int(days[-1]), _FINDINGS[code]
            when = f"{len(days):,} days, the last being {day_date(last)}" if len(days) > 1 else day_date(last)
            yield Finding(code, f"{subject} {what} on {when}", fix, severity="warning" if last > today - 3 else "note")

    def require_sound(self, names: Sequence[str], start: int, stop: int) -> None:
        """Refuse one of these variables if much of a day from `start` up to `stop` doesn't fit its past."""
        for name in sorted(self._variables.keys() & {*names}):
            variable, days = self._variables[name], slice(start - self._first, stop - self._first)
            misfits = np.flatnonzero(variable.misfit[days].mean(1) >= 0.5)
            if len(misfits) and not (name in self._stations and self._has_temperature(days.start + misfits[0])):
                day = days.start + misfits[0]
                value = np.median(variable.given[day][variable.misfit[day]])
                cause = f"{name!r} is about {value:.4g} on {day_date(self._first + day)}, which doesn't fit its past"
                fix = "Give past and coming values in one unit, and leave missing ones empty"
                raise DataError(Finding("weather-misfit", f"{cause} or its season", fix))

    def _has_temperature(self, day: int) -> bool:
        return any(np.isfinite(self._variables[name].values[day]).mean() > 0.5 for name in self._stations)


_FINDINGS = {
    "weather-converted": ("is in another unit than before", "It was converted; give all of it in one unit"),
    "impossible-weather": ("has values that can't be real", "They are taken as missing"),
    "faulty-temperature": ("sticks at one value, or jumps away and back", "Those temperatures are taken as missing"),
}


def _is_code(values: Floats) -> Flags:
    found = np.abs(values) >= _CODES[0]
    found[found] = np.isin(np.abs(values[found]), _CODES)
    return np.asarray(found)


class _Variable:
    """One variable's observations, (days, periods). A cell is a period, counted from the first."""

    def __init__(self, given: Floats, name: str, is_station: bool, read: int) -> None:
        """The meter's readings end before the cell `read`."""
        conversions = DEGREES if is_station else conversions_of(name)
        self.given, self._conversions, self._periods = given, conversions, given.shape[1]
        is_code = _is_code(given)
        self._learn_range(np.where(is_code, np.nan, given))
        cells = np.flatnonzero(~np.isnan(given))
        values, days, hours = given.ravel()[cells], cells // self._periods, self._hours(np.diff(cells, prepend=-1e6))
        before = np.roll(values, 1)
        self._in_fractions = conversions is _PERCENT and len(values) > 0 and np.median(values[:24]) <= 1.1
        if conversions is DEGREES:
            least = np.where(hours <= _ADJACENT_HOURS, _PAST_DEGREES, np.inf)
            least[cells >= read] = self._least_jump(hours[cells >= read], days[cells >= read])
            values = self._in_one_unit(values, before, least, days, np.zeros(len(cells), bool), None)
        elif conversions is _PERCENT:
            values = self._in_first_share(values)

        self.values = np.full(given.shape, np.nan)
        self.values.flat[cells] = values
        self.converted = ~np.isnan(given) & (self.values != given)
        if self.converted.any():
            self._learn_range(np.where(is_code, np.nan, self.values))
        self.impossible, self.faulty = np.zeros((2, *given.shape), bool)
        self.impossible.flat[cells] = self._impossible(values, days)
        self.faulty.flat[cells] = self._false_zeros(values, hours, days)
        if not conversions:
            self.impossible |= self._next_to_nothing()[:, None]
        self.misfit = (self.impossible & ~is_code) | self.faulty
        self.values[self.impossible | self.faulty] = np.nan

    @property
    def verdicts(self) -> dict[str, Flags]:
        return dict(zip(_FINDINGS, (self.converted & ~self.impossible, self.impossible, self.faulty), strict=True))

    def forecast(self, values: Floats, issued: Ints, valid: Ints) -> tuple[Floats, Flags]:
        """These values in the observations' unit, NaN where impossible, and which were converted. Times are cells."""
        given, observed = values, self.values.ravel()
        issued, valid = np.minimum(issued, len(observed) - 1), np.minimum(valid, len(observed) - 1)
        days, steps = issued // self._periods, np.diff(valid, prepend=-1e6)
        if self._conversions is DEGREES:
            first_week = slice(int(np.searchsorted(days, days[0] + 7)))
            truth = np.where(valid[first_week] < issued[-1], observed[valid[first_week]], np.nan)
            if mean_of_known(np.abs(values[first_week] - truth), 0) > _COMING_DEGREES:
                values = (best_conversion(DEGREES, values[first_week], truth) or np.asarray)(values)
            # An issue that doesn't carry on from the last is compared with the latest observation.
            latest = np.maximum.accumulate(np.where(np.isnan(observed), 0, np.arange(len(observed))))
            latest = latest[np.maximum(np.minimum(issued, valid) - 1, 0)]
            fresh = (steps < 0) | (self._hours(steps) > 24)
            before = np.where(fresh, observed[latest], np.roll(values, 1))
            least = self._least_jump(self._hours(np.where(fresh, valid - latest, steps)), days)
            values = self._in_one_unit(values, before, least, days, fresh, observed[latest])
        elif self._conversions is _PERCENT:
            values = self._in_first_share(values)
        impossible = self._impossible(values, days)
        impossible |= self._false_zeros(values, np.where(steps < 0, 24, self._hours(steps)), days)
        if impossible.any():  # the way into a run of them and out of it is no better
            low, high = self._range[:, days]
            outside = impossible | (values < low) | (values > high)
            runs = np.cumsum(~outside | (steps < 0))
            impossible |= outside & np.isin(runs, runs[impossible])
        return np.where(impossible, np.nan, values), (values != given) & ~impossible

    def _learn_range(self, values: Floats) -> None:
        """The lowest and highest before each day. A median of five days passes over faults."""
        daily = np.array([np.fmin.reduce(values, 1), -np.fmax.reduce(values, 1)])
        daily = np.pad(daily, ((0, 0), (5, 0)), constant_values=np.nan)
        medians = quantiles_of_known(sliding_window_view(daily[:, :-1], 5, axis=1), [0.5])[0]
        self._days_known = np.cumsum(~np.isnan(daily[0, 4:-1]))
        self._range = np.where(self._days_known >= 7, np.fmin.accumulate(medians, 1), np.nan) * [[1], [-1]]

    def _hours(self, cells: Floats | Ints) -> Floats:
        return np.asarray(cells * 24 / self._periods)

    def _least_jump(self, hours: Floats, days: Ints) -> Floats:
        """That the temperature doesn't make in so many hours."""
        after_gap = np.fmax(0.4 * np.ptp(self._range, axis=0), 1.3 * _COMING_DEGREES)[days]
        return np.select([hours <= _ADJACENT_HOURS, hours <= _COMPARABLE_HOURS], [_COMING_DEGREES, after_gap], np.inf)

    def _in_first_share(self, values: Floats) -> Floats:
        """Fractions or percent, as the record began. A lone 1 is a dry day's percent."""
        if self._in_fractions:
            return np.where((values > 1.5) & (values <= 110), values / 100, values)
        runs = np.cumsum(values > 1)
        return np.where((values <= 1) & np.isin(runs, runs[(values > 0) & (values < 1)]), values * 100, values)

    def _in_one_unit(
        self, values: Floats, before: Floats, least: Floats, days: Ints, fresh: Flags, near: Floats | None
    ) -> Floats:
        """A conversion starts where it closes a jump from the value `before`, and holds to the next or a `fresh` one.

        It is given up where it leads out of the record, or away from what the values should be `near`.
        """
        if not (np.abs(values - before) > least / 2).any():
            return values
        mended, ends = values.copy(), np.r_[np.flatnonzero(fresh), len(values)]
        for back in (1, 2):  # interpolation may have put one value between the two units
            source = mended.copy()
            earlier = before if back == 1 else np.where(fresh | np.roll(fresh, 1), np.nan, np.roll(source, 2))
            jumps = np.abs(source - earlier)
            rows = np.flatnonzero(jumps > np.maximum(least, np.roll(least, back - 1)) + 5 * (back - 1))
            left = np.min([np.abs(each(source[rows]) - earlier[rows]) for each in DEGREES], axis=0)
            closes = (left < jumps[rows] / 2.5) & (source[rows] * earlier[rows] != 0)
            starts = rows[closes & ~_is_code(source[rows])].tolist()
            for start, following in zip(starts, [*starts[1:], len(values)], strict=False):
                expected = earlier[[start]] if fresh[start] else mended[[start - back]]
                span = slice(start, min(following, ends[np.searchsorted(ends, start, "right")]))
                if conversion := best_conversion(DEGREES, source[[start]], expected):
                    given, converted = source[span], conversion(source[span])
                    low, high = self._range[:, days[span]] if near is None else (near[span], near[span])
                    now, then = (np.maximum(np.maximum(each - high, low - each), 0) for each in (converted, given))
                    mended[span] = np.where(np.logical_or.accumulate(now > then + 15), given, converted)
        return mended

    def _impossible(self, values: Floats, days: Ints) -> Flags:
        low, high = self._range
        # A short record has not shown all seasons. Rain and wind have long tails, which a model follows only so far.
        usual = (high - low) * np.maximum(0.5, 7 / np.sqrt(np.maximum(self._days_known, 1)))
        utmost = np.maximum(usual, _RECORD_DEGREES) if self._conversions is DEGREES else 20 * usual
        beyond = np.maximum(values - high[days], low[days] - values)
        found = (beyond > utmost[days]) & (usual[days] > 0)
        codes = np.flatnonzero(_is_code(values))
        found[codes] |= (beyond[codes] > usual[days[codes]]) | (np.isnan(beyond[codes]) & (values[codes] < 0))
        if self._conversions is _PERCENT:
            found |= (values <= 0) | (values > (1.1 if self._in_fractions else 110))
        elif self._conversions is DEGREES:
            found |= np.abs(values) > 400
        return np.asarray(found)

    def _false_zeros(self, values: Floats, hours: Floats, days: Ints) -> Flags:
        """Zeros that stand for missing temperatures begin with a jump, or fill a day."""
        rows, found = np.flatnonzero(values == 0), np.zeros(len(values), bool)
        if self._conversions is DEGREES and len(rows):
            runs, drop = np.cumsum(np.diff(rows, prepend=-2) > 1), np.abs(values[rows - 1])
            least = np.ptp(self._range, axis=0)[days[rows]] * np.where(hours[rows] <= _ADJACENT_HOURS, 0.17, 0.35)
            lasted = self._hours(np.bincount(runs)[runs])
            sudden = ((drop > np.maximum(least, 5)) & (lasted >= 3)) | (
                (drop > 1.5) & (lasted >= 24) & (self._periods > 1)
            )
            if self._periods > 1:  # a day's mean, held over its hours, jumps each midnight
                sudden &= np.ptp(values[np.maximum(rows[:, None] - [1, 5, 9, 13], 0)], axis=1) > 0
            found[rows] = np.isin(runs, runs[sudden])
        return found

    def _next_to_nothing(self) -> Flags:
        """Whole days far below every day of the past, as when sunshine is zero or in a larger unit."""
        peaks = np.abs(self.values).max(1)
        least = np.fmin.accumulate(np.r_[np.full(16, np.nan), peaks])[: len(peaks)]
        return np.asarray((peaks < 0.1 * least) & (least > 0.01 * self._range[1]) & (self._days_known > 180))
