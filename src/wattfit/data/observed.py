"""A history as the model sees it: sound readings and weather by local day and period.

A period is an hour, or the data's own step where that doesn't divide an hour.
"""

from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from wattfit.arrays import Flags, Floats, Ints
from wattfit.data import HOUR, History
from wattfit.data.adjustments import KnownChanges
from wattfit.data.cache import Cache
from wattfit.data.days import DAY_SECONDS, DayGrid, Days, mean_of_known
from wattfit.data.faults import DEAD, Cleaning, Fault, describe_faults
from wattfit.data.forecasts import HIGH, LOW, TEMPERATURE, WeatherForecast, by_source
from wattfit.data.levels import Levels
from wattfit.data.weather_checks import checked_weather
from wattfit.errors import DataError, Finding


class Cutoff(NamedTuple):
    """Where the readings that a forecast may use come to an end."""

    row: int  # the last sound reading
    day: int
    known: int  # the periods of that day that had ended


class Observed:
    def __init__(
        self,
        history: History,
        through_day: int | None = None,
        cleaning: str | None = None,
        changes: KnownChanges | None = None,
        cache: Cache | None = None,
    ) -> None:
        """With `cleaning` "none", every reading is taken as real. `changes` are undone in all but `history`."""
        self.history, cache = history, cache or Cache()
        times = history.times.asi8, history.times.dtype, history.step
        self.grid = cache.once("grid", (*times, through_day), lambda: DayGrid(history.times, history.step, through_day))
        self.slots_per_period = 1 if HOUR % history.step else HOUR // history.step
        self.periods = self.grid.slots // self.slots_per_period
        self.changes = (changes or KnownChanges()).of_series(history.name)
        self.effect = self.changes.steps(history, self.grid)[-1] if self.changes else None
        if self.effect is not None:
            inputs = {name: values for name, values in history.inputs.items() if name != self.changes.per}
            history = replace(history, load=self.effect.undone(history.load), inputs=inputs)
        self.underlying = history.load
        self._cleaning = Cleaning(history, self.grid, cleaning != "none", cache)
        self._take(self._cleaning.latest_levels)
        self.planned, daily = history.planned, (HIGH, LOW)
        given = {
            name: self._by_day(values) if name in daily else self.by_period(values)
            for name, values in history.weather.items()
        }
        metered = ~np.isnan(self.by_period(history.load).values)
        self.checked = checked_weather(given, list(history.temperatures), history.forecasts, metered, self.grid, cache)
        weather = self.checked.observed
        self.stations = {name: weather[name] for name in history.temperatures}
        self.inputs = {name: weather.get(name) or self.by_period(values) for name, values in history.inputs.items()}
        self.high, self.low = (
            Days(given[name].first, weather[name].values[:, 0]) if name in given else None for name in daily
        )
        self.forecasts = by_source(self.checked.forecasts)
        self.forecasts_until = np.inf  # the instant after which issues are unknown
        self._stand_in_forecasts()

    def as_of(self, seconds: int, delay_seconds: int = 0) -> "Observed":
        """What `History.as_of` that instant gives, less the readings that took longer to arrive, at little cost."""
        return _AsOf(self, seconds, seconds - delay_seconds)

    @cached_property
    def period_starts(self) -> Days:
        """In seconds since 1970."""
        slots = self.grid.arrange(self.grid.starts.astype(float))
        return Days(slots.first, slots.values[:, :: self.slots_per_period])

    @cached_property
    def day_before(self) -> dict[str, Days]:
        """Each variable as it was forecast by noon on the day before, on average over the vendors."""
        starts = self.period_starts.between(self.load.first, self.load.stop)
        noons = np.fmin.reduce(starts, axis=1, keepdims=True) - DAY_SECONDS / 2
        return {name: Days(self.load.first, self._vendors_mean(name, starts, noons)) for name in self.forecasts}

    def _vendors_mean(self, name: str, starts: Floats, until: Floats) -> Floats:
        return mean_of_known(
            np.array([self.newest(each.mean, starts, until)[0] for each in self.forecasts[name].values()]), 0
        )

    def newest(self, forecast: WeatherForecast, starts: Floats, until: Floats | float) -> tuple[Floats, Floats]:
        """As `WeatherForecast.newest`, for the periods from `starts`."""
        return forecast.newest(starts, DAY_SECONDS / self.periods, np.minimum(until, self.forecasts_until))

    def _stand_in_forecasts(self) -> None:
        """A period that wasn't observed has the last forecast that was made before it."""
        if not self.forecasts:
            return
        first, stop = self.load.first, self.load.stop
        starts = self.period_starts.between(first, stop)
        for name in self.forecasts:
            if name in (HIGH, LOW) or (name == TEMPERATURE and self.stations and name not in self.stations):
                continue
            home = self.stations if name == TEMPERATURE or name in self.stations else self.inputs
            values = home[name].values.copy() if name in home else np.full(starts.shape, np.nan)
            lacking = starts[np.isnan(values)]
            values[np.isnan(values)] = self._vendors_mean(name, lacking, lacking)
            home[name] = Days(first, values)

    def levels_at(self, seconds: int) -> Levels:
        """The changes of level and the stops that were known by this instant."""
        return self._cleaning.levels(seconds)

    def known_at(self, seconds: int) -> Self:
        """As cleaning would have had it at this instant."""
        if (levels := self.levels_at(seconds)) == self.levels:
            return self
        other = copy(self)
        other._take(levels)
        return other

    def _take(self, levels: Levels) -> None:
        """`readings` and `load` are what the model learns from: the sound ones, relative to the latest level."""
        history, self.levels = self.history, levels
        self.faults, self._short = self._cleaning.verdicts(levels)
        self.sound = np.isfinite(self.underlying) & (self.faults == 0)
        if history.excluded is not None:
            self.sound &= ~history.excluded
        self._sound_rows = np.flatnonzero(self.sound)
        self._sound_ends = self.grid.ends[self._sound_rows]
        load = np.where(self.sound, self.underlying * levels.offsets(self.grid.day[: len(self.sound)]), np.nan)
        self._extremes = np.fmin.accumulate(load), np.fmax.accumulate(load)
        self.readings = self.grid.arrange(load)
        self.load = self.by_period(load, at_least=self.slots_per_period / 2)

    def extremes(self, last_row: int) -> Floats:
        """The lowest and the highest of `readings`, up to this row."""
        return np.array([side[min(last_row, len(side) - 1)] for side in self._extremes])

    @property
    def dead(self) -> Flags:
        """The readings of a dead or idle meter. Any other that isn't `sound` may be real, however unusual."""
        return np.isin(self.faults, DEAD)

    @property
    def suspect(self) -> Flags:
        """The readings that look faulty. A seasonal stop or a passing level is left out of the fit, but is real."""
        real = (Fault.NONE, Fault.INTERLUDE, Fault.STOPPED if self.levels.seasonal else Fault.NONE)
        return ~np.isin(self.faults, real)

    def findings(self, last_row: int) -> list[Finding]:
        """What cleaning made of the readings up to this row, and of the weather."""
        about_load = describe_faults(self.history, self.grid, self.faults[: last_row + 1], self.levels)
        return [*about_load, *self.checked.findings(int(self.grid.day[last_row]))]

    def by_period(self, values: Floats, at_least: float = 1) -> Days:
        slots = self.grid.arrange(values)
        if self.slots_per_period == 1:
            return slots
        return Days(
            slots.first, mean_of_known(slots.values.reshape(-1, self.periods, self.slots_per_period), 2, at_least)
        )

    def at_rows(self, days: Days, rows: Ints) -> Floats:
        """The value of each row's period. `rows` are in order."""
        if not len(rows):
            return np.empty(0)
        day = self.grid.day[rows]
        period = self.grid.slot[rows] // self.slots_per_period
        return np.asarray(days.between(day[0], day[-1] + 1)[day - day[0], period])

    def cutoff(self, seconds: int) -> Cutoff:
        """What had been read by this instant."""
        count = int(np.searchsorted(self._sound_ends, seconds, "right"))
        if not count:
            cause = f"There are no usable readings before {self.time_at(seconds):%Y-%m-%d %H:%M}"
            raise self.error("too-little-history", cause, "Choose a later date, or give earlier readings")
        row = int(self._sound_rows[count - 1])
        if self._short[row] and count > 1:  # the last reading may not have been complete
            row = int(self._sound_rows[count - 2])
        day, known = divmod(int(self.grid.cell[row] + 1) // self.slots_per_period, self.periods)
        return Cutoff(row, self.grid.first_day + day, known)

    def is_known_ahead(self, name: str) -> bool:
        """Whether a forecast can have this input's coming values."""
        return not self.forecasts or name in self.forecasts or name in self.planned

    @property
    def covariates(self) -> list[Days]:
        """The weather, other than temperature, that a forecast can use."""
        return [days for name, days in self.inputs.items() if name not in self.planned and self.is_known_ahead(name)]

    def row_at(self, seconds: int) -> int:
        """The first interval that hadn't ended by this instant."""
        return int(np.searchsorted(self.grid.ends, seconds, "right"))

    def slot_at(self, seconds: int) -> tuple[int, int]:
        """The day of that interval, and the slots of the day before it."""
        row = self.row_at(seconds)
        return int(self.grid.day[row]), int(self.grid.slot[row])

    def period_at(self, seconds: int) -> tuple[int, int]:
        """As `slot_at`, in whole periods."""
        day, slots = self.slot_at(seconds)
        return day, slots // self.slots_per_period

    def time_at(self, seconds: int) -> pd.Timestamp:
        return pd.Timestamp(seconds, unit="s", tz=self.grid.times.tz)

    def error(self, code: str, cause: str, fix: str) -> DataError:
        about_the_end = code in ("no-temperature", "too-little-history")
        return DataError(Finding(code, cause, fix, self.history.file, self.history.last_row if about_the_end else None))

    def _by_day(self, values: Floats) -> Days:
        return Days(self.grid.first_day, mean_of_known(self.grid.arrange(values).values, 1)[:, None])


class _AsOf(Observed):
    """Each part is cut when it is first wanted. Nothing that is known of an interval depends on a later one."""

    _TIMELESS = (
        "grid",
        "periods",
        "slots_per_period",
        "period_starts",
        "forecasts",
        "planned",
        "levels",
        "changes",
        "effect",
    )

    def __init__(self, whole: Observed, seconds: int, read_until: int) -> None:
        self._whole, self._seconds, self._read_until = whole, seconds, read_until
        self.forecasts_until = seconds
        vars(self).update({name: getattr(whole, name) for name in self._TIMELESS})

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "_whole":
            raise AttributeError(name)
        vars(self)[name] = self._cut(name)
        return vars(self)[name]

    def cutoff(self, seconds: int) -> Cutoff:
        return self._whole.cutoff(min(seconds, self._read_until))

    def extremes(self, last_row: int) -> Floats:
        return self._whole.extremes(min(last_row, self.row_at(self._read_until) - 1))

    @cached_property
    def day_before(self) -> dict[str, Days]:
        return {name: self._past(days) for name, days in self._whole.day_before.items()}

    def _cut(self, name: str) -> Any:
        whole = self._whole
        match name:
            case "history":
                known = whole.history.as_of(self.time_at(self._seconds))
                if self._read_until == self._seconds:
                    return known
                return replace(known, load=whole.history.as_of(self.time_at(self._read_until)).load)
            case "load":
                return whole.load.until(*self.period_at(self._read_until))
            case "readings":
                return whole.readings.until(*self.slot_at(self._read_until))
            case "checked":
                return whole.checked
            case "underlying":
                return np.where(np.arange(len(whole.sound)) < self.row_at(self._read_until), whole.underlying, np.nan)
            case "sound" | "faults":
                values = getattr(whole, name).copy()
                values[self.row_at(self._read_until) :] = 0
                return values
            case "stations" | "inputs":
                return {
                    key: days if key in self.planned else self._past(days) for key, days in getattr(whole, name).items()
                }
            case "high" | "low":
                return getattr(whole, name) and self._past(getattr(whole, name))
        raise AttributeError(f"{name} is not known as of a time of issue")

    def _past(self, weather: Days) -> Days:
        return weather.until(*self.period_at(self._seconds)) if self.forecasts else weather
