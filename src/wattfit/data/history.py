"""One meter's readings and its weather, on one regular grid."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from wattfit.arrays import Flags, Floats
from wattfit.data.forecasts import HIGH, LOW, TEMPERATURE, WeatherForecast
from wattfit.errors import DataError, Finding
from wattfit.notebook import ShownAsPage

HOUR = pd.Timedelta(hours=1)
DAY = pd.Timedelta(days=1)


@dataclass(frozen=True, eq=False, repr=False)
class History(ShownAsPage):
    """Load and weather as read, nothing cleaned. Every array has one value for each of `times`, NaN if missing.

    `times` are the starts of the intervals, in the place's zone, or naive where the data have none. No interval is
    left out, and the grid covers the weather too, so it may begin before the first reading and end after the last.
    `step` divides a day; a step of one day means local calendar days, whatever their length.
    """

    times: pd.DatetimeIndex
    step: pd.Timedelta
    load: Floats
    temperatures: Mapping[str, Floats] = field(default_factory=dict)  # by station
    temperature_high: Floats | None = None  # a daily record, repeated over the intervals of its day
    temperature_low: Floats | None = None
    inputs: Mapping[str, Floats] = field(default_factory=dict)  # other weather, and whatever else is known in advance
    planned: frozenset[str] = frozenset()  # the inputs that aren't weather
    forecasts: tuple[WeatherForecast, ...] = ()
    comparisons: Mapping[str, Floats] = field(default_factory=dict)  # other people's forecasts, never an input
    exported: Floats | None = None  # where the meter has a channel for it; `load` is the import less this
    excluded: Flags | None = None  # readings that the user wants left out of the fit and the lags
    trusted: Flags | None = None  # readings that the user knows to be real
    name: str = "load"
    unit: str | None = None  # of the load, as `wattfit.units` spells it
    temperature_unit: str | None = None  # "C", "F" or "K"
    file: str | None = None  # where the last reading came from, for messages
    last_row: int | None = None
    how_read: tuple[str, ...] = ()  # a line for each file
    findings: tuple[Finding, ...] = ()

    @property
    def timezone(self) -> str | None:
        return None if self.times.tz is None else str(self.times.tz)

    @property
    def read_until(self) -> pd.Timestamp:
        """The end of the last reading."""
        read = ~np.isnan(self.load)
        if not read.any():
            raise DataError(Finding("too-little-history", "There are no readings", "Give a file with load", self.file))
        return self._end_of(len(read) - 1 - int(read[::-1].argmax()))

    def as_of(self, instant: pd.Timestamp) -> "History":
        """What was known at a time: the readings that had ended, and the weather forecasts that had been issued.

        Where there are forecasts, later observations of the weather go too. Where there are none, those stand in.

        Parameters
        ----------
        instant
            The time, with a zone if `times` have one.
        """
        ended = self._ended_by(instant)

        def cut(values: Floats) -> Floats:
            return np.concatenate([values[:ended], np.full(len(values) - ended, np.nan)])

        forecasts = tuple(forecast.as_of(int(instant.timestamp())) for forecast in self.forecasts)
        known = with_weather(self, {name: cut(values) for name, values in self.weather.items()}) if forecasts else self
        exported = None if self.exported is None else cut(self.exported)
        return replace(known, load=cut(self.load), exported=exported, forecasts=forecasts)

    def on_hand(self, now: pd.Timestamp | None = None) -> "History":
        """What a live forecast knows: `as_of` now, with every weather forecast that it has, whatever its date.

        If none of those reaches a day ahead, the weather's own columns hold the forecast.

        Parameters
        ----------
        now
            By default, the end of the last reading.
        """
        now = self.read_until if now is None else now
        seconds, ended, forecasts = int(now.timestamp()), self._ended_by(now), self.forecasts
        forecasts = tuple(each.held_at(seconds) for each in forecasts)
        if forecasts and all(each.valid.max(initial=0) < (now + DAY - self.step).timestamp() for each in forecasts):
            valid, sources = self.times[ended:].as_unit("s").asi8, {each.variable: each.source for each in forecasts}
            for name, values in self.weather.items():
                known = ~np.isnan(values[ended:])
                if known.any():
                    coming = np.full(len(valid), seconds), valid, values[ended:], sources.get(name, "")
                    forecasts += (WeatherForecast(name, *coming).only(known),)
        return replace(self, forecasts=forecasts).as_of(now)

    @property
    def weather(self) -> dict[str, Floats]:
        """The observations of each variable, under the names that `forecasts` use."""
        extremes = {HIGH: self.temperature_high, LOW: self.temperature_low}
        given = {name: values for name, values in extremes.items() if values is not None}
        others = {name: values for name, values in self.inputs.items() if name not in self.planned}
        return {**self.temperatures, **given, **others}

    def to_frame(self) -> pd.DataFrame:
        """The load, observations and inputs beside `time`. A single station is called `temperature`."""
        names = dict.fromkeys(self.temperatures, TEMPERATURE) if len(self.temperatures) == 1 else {}
        return pd.DataFrame({"time": self.times, "load": self.load, **self.weather, **self.inputs}).rename(
            columns=names
        )

    def _ended_by(self, instant: pd.Timestamp) -> int:
        """The number of intervals."""
        started = int(self.times.searchsorted(instant))
        return started - (started > 0 and self._end_of(started - 1) > instant)

    def _end_of(self, row: int) -> pd.Timestamp:
        from wattfit.data.resampling import interval_ends

        return self.times[row] + self.step if self.step <= HOUR else interval_ends(self.times[[row]], self.step)[0]

    def __repr__(self) -> str:
        read = self.times[~np.isnan(self.load)]
        span = f" from {read[0]} to {read[-1]}" if len(read) else ""
        return f"<History {self.name!r}: {len(read):,} readings{span}, every {self.step.to_pytimedelta()}>"


def with_weather(history: History, weather: Mapping[str, Floats]) -> History:
    """The history with other observations of every variable, named as in `History.weather`."""
    return replace(
        history,
        temperatures={name: weather[name] for name in history.temperatures},
        temperature_high=weather.get(HIGH),
        temperature_low=weather.get(LOW),
        inputs={name: weather.get(name, values) for name, values in history.inputs.items()},
    )
