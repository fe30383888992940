"""The structural model's columns, with their ridge penalties, and the design matrix that they give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from wattfit.arrays import Floats, Ints
from wattfit.data.cache import Cache
from wattfit.data.days import Days
from wattfit.data.forecasts import HIGH, LOW, TEMPERATURE
from wattfit.model.calendar import Calendar
from wattfit.model.components.base import Basis, Component, Prior
from wattfit.model.components.level import LEVEL
from wattfit.model.weather import MEMORY_DAYS, Weather, covariate_columns, lead_in, temperature_columns
from wattfit.terms import FeatureMap

_PAGE_DAYS = 182
_SHARED_DAYS = 70  # a forecast needs no more rows at once, and the meters of a station need the same ones
_BY_DAY = ("day", "off", "after off", "holiday", "special", "weekday")


class Scale(NamedTuple):
    centre: float
    spread: float
    lowest: float | None = None  # of the values seen; a model of format 1 has neither
    highest: float | None = None
    bend: float | None = None  # the distance above `highest` at which the slope has halved

    def standardized(self, values: Floats) -> Floats:
        """No slope is followed further beyond the values seen than they are wide."""
        if self.lowest is not None and self.highest is not None:
            values = np.clip(values, 2 * self.lowest - self.highest, 2 * self.highest - self.lowest)
            if self.bend:
                beyond = np.maximum(values - self.highest, 0)
                values = values - beyond + self.bend * np.log1p(beyond / self.bend)
        return (values - self.centre) / self.spread


@dataclass(frozen=True, eq=False)
class Design:
    """Everything about the columns that was learned from data."""

    calendar: Calendar
    holidays: tuple[str, ...]
    temperature: Scale | None
    inputs: Mapping[str, Scale]
    daily_terms: FeatureMap  # the same for every period of a day
    weather_terms: FeatureMap
    own_terms: FeatureMap  # a user's
    parts: tuple[str, ...]  # for each column
    # Only a fit needs these, so a saved model has neither. A drift is the variance by which a coefficient wanders in a
    # day, in units of the noise's.
    penalties: Floats = field(default_factory=lambda: np.empty(0))
    drifts: Floats = field(default_factory=lambda: np.empty(0))

    @classmethod
    def learn(
        cls,
        components: Sequence[Component],
        calendar: Calendar,
        holidays: tuple[str, ...],
        weather: Weather,
        start: int,
        stop: int,
        eased: bool = False,
    ) -> Self:
        """Fix scales and knots from the weather of the days from `start` up to `stop`."""
        temperature = _scale(weather.temperature, start, stop)
        if temperature and eased:  # cooling saturates in record heat, and on the log link would grow exponentially
            temperature = temperature._replace(bend=1.5 * temperature.spread)
        inputs = {name: scale for name, days in weather.inputs.items() if (scale := _scale(days, start, stop))}
        by_day = calendar.columns(start, stop, holidays)
        courses = _courses(weather, temperature, inputs, start, stop)
        table = {name: by_day[name][None] for name in _BY_DAY}
        tables = {"weather": _weather_table(table, courses, temperature, inputs), "plain": _plain_table(table, courses)}
        if temperature:
            measured = ~np.isnan(weather.temperature.between(start, stop).T.ravel())
            tables = {kind: {name: row[measured] for name, row in table.items()} for kind, table in tables.items()}
        covariates = {name: tables["weather"][f"input {name}"] for name in inputs}
        basis = Basis(calendar, holidays, stop, temperature is not None, covariates)
        maps, priors = [], []
        for kind, table in {"daily": by_day, **tables}.items():
            chosen = [prior for each in (LEVEL, *components) if each.table == kind for prior in each.priors(basis)]
            terms, by_column = _fit(chosen, table, rescale=kind == "plain")
            maps.append(terms)
            priors += by_column
        parts, penalties = tuple(prior.part for prior in priors), np.array([prior.penalty for prior in priors])
        drifts = 1 / (penalties * [prior.renewal_days for prior in priors])
        return cls(calendar, holidays, temperature, inputs, maps[0], maps[1], maps[2], parts, penalties, drifts)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return self.daily_terms.names + self.weather_terms.names + self.own_terms.names

    @property
    def variables(self) -> list[str]:
        """The temperature and the covariates that it uses."""
        return [*([TEMPERATURE] if self.temperature else []), *self.inputs]

    @property
    def level(self) -> int:
        """The intercept's column."""
        return self.names.index("intercept")

    @property
    def trend(self) -> int:
        """The column of the change in a year."""
        return self.names.index("day")

    def raised_penalties(self, calendar: float, weather: float) -> Floats:
        """Those of these two kinds of term, times these factors. The level, weekdays and days off stay in full."""
        factors = np.where(np.arange(len(self.parts)) < len(self.daily_terms.names), calendar, weather)
        return np.asarray(self.penalties * np.where(self.penalties > 0.1, factors, 1))

    def rows(self, weather: Weather, start: int, stop: int) -> "DesignRows":
        return self.rows_under(self.courses(weather, start, stop), np.array([start]))

    def courses(self, weather: Weather, start: int, stop: int) -> dict[str, Floats]:
        """All that the rows of these days depend on: each variable's `lead_in`, as (1, days, periods)."""
        return _courses(weather, self.temperature, self.inputs, start, stop)

    def rows_under(self, courses: Mapping[str, Floats], starts: Ints) -> "DesignRows":
        """The rows for several `courses` of one length, stacked, that begin on `starts`. Their days follow on."""
        if len(starts) * (courses[TEMPERATURE].shape[1] - MEMORY_DAYS) > _SHARED_DAYS:
            return self._rows_under(courses, starts)
        content = starts, list(courses), *courses.values()
        return self._cache.once("rows", content, lambda: self._rows_under(courses, starts), kept=6)

    def _rows_under(self, courses: Mapping[str, Floats], starts: Ints) -> "DesignRows":
        _, length, periods = courses[TEMPERATURE].shape
        days = starts[:, None] - starts.min() + np.arange(length - MEMORY_DAYS)
        by_day, daily = self._daily(int(starts.min()), int(starts.max()) + days.shape[1])
        by_day = {name: values[days] for name, values in by_day.items()}
        table = _weather_table(by_day, courses, self.temperature, self.inputs)
        shape, own = (periods, days.size), len(self.parts) - len(self.own_terms.names)
        columns = np.empty((len(self.parts), *shape))  # by column, as the terms come
        columns[: daily.shape[1]] = daily[days.ravel()].T.copy()[:, None]
        columns[daily.shape[1] : own] = self.weather_terms.transform(table).T.reshape(-1, *shape)
        if self.own_terms.names:
            columns[own:] = np.nan_to_num(self.own_terms.transform(_plain_table(by_day, courses))).T.reshape(-1, *shape)
        warmth = table["temperature 2h"].reshape(shape).T if self.temperature else np.zeros(shape[::-1])
        return DesignRows(np.moveaxis(columns, 0, -1), by_day["off"].ravel(), by_day["special"].ravel(), warmth)

    def holiday_effects(self, coefficients: Floats, start: int, stop: int) -> Floats:
        """What the calendar's holiday terms add to each of these days, (days, periods)."""
        daily = self._daily(start, stop)[1]
        chosen = np.flatnonzero(np.array(self.parts[: daily.shape[1]]) == "holiday")
        return daily[:, chosen] @ coefficients[:, chosen].T

    def _daily(self, start: int, stop: int) -> tuple[dict[str, Floats], Floats]:
        """The calendar's columns that the weather's terms and `DesignRows` use, and the daily terms' matrix."""
        pages = [self._page(number) for number in range(start // _PAGE_DAYS, stop // _PAGE_DAYS + 1)]
        days = np.concatenate(pages)[start % _PAGE_DAYS :][: stop - start]
        return dict(zip(_BY_DAY, days[:, : len(_BY_DAY)].T.copy(), strict=True)), days[:, len(_BY_DAY) :]

    def _page(self, number: int) -> Floats:
        """They cost no more for months than for a day, and a replay asks for the same days again and again."""
        if number not in self._pages:
            by_day = self.calendar.columns(number * _PAGE_DAYS, (number + 1) * _PAGE_DAYS, self.holidays)
            columns = [by_day[name] for name in _BY_DAY]
            self._pages[number] = np.column_stack([*columns, self.daily_terms.transform(by_day)])
        return self._pages[number]

    @cached_property
    def _cache(self) -> Cache:
        return Cache()

    @cached_property
    def _pages(self) -> dict[int, Floats]:
        return {}


class DesignRows(NamedTuple):
    matrix: Floats  # (periods, days, columns)
    off: Floats  # (days,): 1 on weekends and holidays
    special: Floats  # (days,): 1 on holidays, bridge days and around Christmas
    warmth: Floats  # (days, periods): recent temperature, in spreads from its mean

    def days(self, start: int, stop: int) -> "DesignRows":
        span = slice(start, stop)
        return DesignRows(self.matrix[:, span], self.off[span], self.special[span], self.warmth[span])


def _scale(days: Days, start: int, stop: int) -> Scale | None:
    values = days.between(start, stop)
    values = values[~np.isnan(values)]
    if not (len(values) and np.ptp(values)):
        return None
    return Scale(*map(float, (values.mean(), values.std(), values.min(), values.max())))


def _courses(
    weather: Weather, temperature: Scale | None, inputs: Mapping[str, Scale], start: int, stop: int
) -> dict[str, Floats]:
    variables, first = weather.variables, start - MEMORY_DAYS
    courses = {
        name: lead_in(variables[name], start, stop) for name in [*([TEMPERATURE] if temperature else []), *inputs]
    }
    unfilled = {
        name: variables[name].between(first, stop)
        for name in (TEMPERATURE, HIGH, LOW)
        if name in variables and name not in courses
    }
    return {name: values[None] for name, values in (courses | unfilled).items()}


def _weather_table(
    by_day: Mapping[str, Floats], courses: Mapping[str, Floats], temperature: Scale | None, inputs: Mapping[str, Scale]
) -> dict[str, Floats]:
    """The columns that the weather's terms read, with a row for each period of each day, period by period."""
    columns = {name: by_day[name][..., None] for name in ("day", "off", "after off", "holiday")}
    if temperature:
        high, low = (temperature.standardized(courses[name]) if name in courses else None for name in (HIGH, LOW))
        columns |= temperature_columns(np.nan_to_num(temperature.standardized(courses[TEMPERATURE])), high, low)
    for name, scale in inputs.items():
        columns |= covariate_columns(name, np.nan_to_num(scale.standardized(courses[name])))
    return _table(columns, courses[TEMPERATURE].shape[-1])


def _plain_table(by_day: Mapping[str, Floats], courses: Mapping[str, Floats]) -> dict[str, Floats]:
    """As `_weather_table`, with the columns that `Component.of` offers."""
    dates = by_day["day"].astype(int).astype("datetime64[D]")
    daily = {name: by_day[name] for name in ("day", "weekday", "off", "holiday")} | {"work": 1 - by_day["off"]}
    daily["day_of_year"] = (dates - dates.astype("datetime64[Y]")).astype(float) + 1
    daily["month"] = dates.astype("datetime64[M]").astype(float) % 12 + 1
    columns = {name: values[..., None] for name, values in daily.items()}
    columns |= {name: values[:, MEMORY_DAYS:] for name, values in courses.items()}
    return _table(columns, courses[TEMPERATURE].shape[-1])


def _table(columns: Mapping[str, Floats], periods: int) -> dict[str, Floats]:
    table = np.empty((len(columns), periods, *columns["day"].shape[:2]))
    for row, values in zip(table, columns.values(), strict=True):
        row[...] = values.transpose(2, 0, 1)
    return dict(zip(columns, table.reshape(len(columns), -1), strict=True))


def _fit(priors: list[Prior], table: Mapping[str, Floats], rescale: bool) -> tuple[FeatureMap, list[Prior]]:
    """The fitted terms, and the prior of each of their columns. With `rescale`, penalties are for columns of size 1."""
    maps = [prior.terms.fit(table) for prior in priors]
    terms = sum(maps, FeatureMap(()))
    by_column = [prior for prior, each in zip(priors, maps, strict=True) for _ in each.names]
    if rescale and by_column:
        sizes = np.abs(np.nan_to_num(terms.transform(table))).max(0)
        by_column = [
            prior._replace(penalty=prior.penalty * (size or 1) ** 2)
            for prior, size in zip(by_column, sizes, strict=True)
        ]
    return terms, by_column
