"""The design's rows under one weather, which don't depend on load, and so can be shared among meters."""

from collections.abc import Iterator

import numpy as np

from wattfit.arrays import Flags, Floats
from wattfit.model.design import Design, DesignRows
from wattfit.model.weather import Weather, is_known

_CHUNK_DAYS = 91


class DesignMatrix:
    """The design's rows under one weather. Those from `start` up to `stop` are computed once and kept."""

    def __init__(
        self, design: Design, weather: Weather, start: int = 0, stop: int = 0, known: DesignRows | None = None
    ) -> None:
        """`known` has the rows of the first days from `start`, where the caller has them already."""
        self.design, self.weather = design, weather
        self._start, self._stop = start, stop
        periods, days = weather.temperature.values.shape[1], stop - start
        matrix = np.empty((periods, days, len(design.parts)))
        self._kept = DesignRows(matrix, np.empty(days), np.empty(days), np.empty((days, periods)))
        unknown = start if known is None else self._keep(start, known)
        for first in range(unknown, stop, _CHUNK_DAYS):
            self._keep(first, design.rows(weather, first, min(first + _CHUNK_DAYS, stop)))

    def _keep(self, first: int, rows: DesignRows) -> int:
        """Store these as the days from `first`, and give the day after them."""
        stop = first + len(rows.off)
        for place, values in zip(self.rows(first, stop), rows, strict=True):
            place[...] = values
        return stop

    def rows(self, start: int, stop: int) -> DesignRows:
        if not self._start <= start <= stop <= self._stop:
            return self.design.rows(self.weather, start, stop)
        return self._kept.days(start - self._start, stop - self._start)

    def usable(self, start: int, stop: int) -> Flags:
        """The periods whose temperature is known well enough to fit on, (days, periods)."""
        known = is_known(self.weather.temperature, start, stop)
        return known if self.design.temperature else np.ones_like(known)


def weather_content(weather: Weather, start: int, stop: int) -> Iterator[object]:
    """All that the rows of these days depend on, for `Cache.once`."""
    cut = weather.between(start, stop)
    yield start, stop, list(cut.inputs)
    for days in (cut.temperature, cut.high, cut.low, *cut.inputs.values()):
        yield days and days.values


def predict(rows: DesignRows, coefficients: Floats) -> Floats:
    """(days, periods), from coefficients that are (periods, columns)."""
    return np.asarray((rows.matrix @ coefficients[..., None])[..., 0].T)
