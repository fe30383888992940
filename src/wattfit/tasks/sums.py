"""Forecasts in a form that adds up, for a fleet's totals.

A total's forecast is the sum of its members'. Its bands are quantiles of the sums of their paths: the same row of each
member's paths has the errors of the same past day, so the sums carry whatever correlation those errors really had.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wattfit.data import History
from wattfit.data.days import seconds_since_1970
from wattfit.metrics import Costs
from wattfit.model import Outlook

_ADDED, _SHARED = ("forecast", "actual", "paths"), ("time", "days_ahead")
_NEXT_LEAD = 86_400 * 2**20  # keeps the keys of one lead apart from the next one's


class Coverage(NamedTuple):
    """What a sum is of. Only sums that are alike in this are added before the end."""

    unit: str | None
    step_seconds: int
    timezone: str | None
    runs: tuple[tuple[int, int], ...]  # the first and last keys of each unbroken stretch of intervals

    def keys(self) -> set[int]:
        return {start for first, last in self.runs for start in range(first, last + 1, self.step_seconds)}


@dataclass(frozen=True, eq=False)
class Sum:
    """One series or more, over the intervals that they all have a forecast for."""

    members: tuple[str, ...]
    # Each has a value for each interval along its last axis: `time` and `issued` in seconds, `forecast`, `paths`,
    # and in a replay `actual`, and `days_ahead` if it has several leads. One series alone has its quantiles too,
    # with costs the `cheapest` of them, and what was `adjusted`.
    arrays: Mapping[str, NDArray[Any]]
    unit: str | None
    step: pd.Timedelta
    timezone: str | None

    @classmethod
    def of(cls, history: History, unit: str | None, times: Any, issued: Any, **loads: NDArray[Any]) -> Self:
        known = ~np.isnan(loads["forecast"])
        arrays = {"time": _seconds(times), "issued": np.broadcast_to(_seconds(issued), known.shape), **loads}
        arrays["paths"] = arrays["paths"].astype(np.float32)
        arrays = arrays if known.all() else {name: values[..., known] for name, values in arrays.items()}
        return cls((history.name,), arrays, unit, history.step, history.timezone)

    @property
    def paths(self) -> NDArray[Any]:
        return self.arrays["paths"]

    @property
    def table(self) -> pd.DataFrame:
        """All but the paths."""
        return pd.DataFrame(
            {name: values for name, values in self.arrays.items() if name != "paths"}
            | {name: self.times(name) for name in ("time", "issued")}
        )

    def times(self, name: str = "time") -> pd.DatetimeIndex:
        return pd.DatetimeIndex(self.arrays[name].astype("M8[s]"), tz="UTC").tz_convert(self.timezone)

    @property
    def coverage(self) -> Coverage:
        step, keys = int(self.step.total_seconds()), self.keys
        stretches = np.split(keys, np.flatnonzero(np.diff(keys) != step) + 1)
        runs = tuple((int(run[0]), int(run[-1])) for run in stretches if len(run))
        return Coverage(self.unit, step, self.timezone, runs)

    @property
    def keys(self) -> NDArray[np.int64]:
        """A rising number for each interval at each lead: with one lead, its start in seconds."""
        return np.asarray(self.arrays["time"] + _NEXT_LEAD * self.arrays.get("days_ahead", 0))

    def with_bands(self, bands: Mapping[str, float], costs: Costs | None) -> pd.DataFrame:
        """`table` with the paths' quantiles. With costs, its own cheapest quantity, since members' errors offset."""
        table, levels = self.table, {"cheapest": costs.best_level, **bands} if costs else bands
        if not levels.keys() <= self.arrays.keys():
            table[list(levels)] = np.quantile(self.paths, list(levels.values()), axis=0).T
        point, columns = table["cheapest" if costs else "forecast"], {name: table[name] for name in bands}
        last = {name: table[name] for name in ("issued", "actual", "days_ahead") if name in table}
        return pd.DataFrame({"time": table["time"], "forecast": point, **columns, **last})

    def within(self, keys: Iterable[int]) -> Self:
        kept = np.isin(self.keys, list(keys))
        return replace(self, arrays={name: values[..., kept] for name, values in self.arrays.items()})

    def having(self, **arrays: NDArray[Any]) -> Self:
        return replace(self, arrays={**self.arrays, **arrays})

    def __add__(self, other: Self) -> Self:
        """An interval's actual load is unknown if any member's is."""
        sums = {name: self.arrays[name] + other.arrays[name] for name in _ADDED if name in self.arrays}
        sums |= {name: self.arrays[name] for name in _SHARED if name in self.arrays}
        sums["issued"] = np.maximum(self.arrays["issued"], other.arrays["issued"])
        return replace(self, arrays=sums, members=self.members + other.members)

    def moved(self, change: NDArray[Any]) -> Self:
        """With the whole distribution of each interval shifted."""
        fixed = (*_SHARED, "issued", "actual", "adjusted")
        return self.having(**{name: values + change for name, values in self.arrays.items() if name not in fixed})


def adjusted(outlook: Outlook) -> NDArray[Any]:
    """What known changes add to each interval."""
    return sum(outlook.adjustment_parts().values(), np.zeros(len(outlook.rows)))


def loads_of(
    table: pd.DataFrame | Mapping[str, NDArray[Any]], point: NDArray[Any], costs: Costs | None
) -> dict[str, NDArray[Any]]:
    """A forecast's or a backtest's columns, for `Sum.of`. `point` is the forecast without regard to costs."""
    loads = {name: np.asarray(table[name]) for name in table if name not in ("time", "issued")}
    return loads | {"forecast": point} | ({"cheapest": loads["forecast"]} if costs else {})


def _seconds(times: Any) -> NDArray[np.int64]:
    if isinstance(times, pd.Timestamp):
        return np.array(times.timestamp(), np.int64)
    return seconds_since_1970(pd.DatetimeIndex(times))
