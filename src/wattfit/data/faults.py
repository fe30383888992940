"""Cleaning: which readings the fit should leave out, and why. It advises the fit, and changes no reading."""

from collections.abc import Iterator
from enum import IntEnum

import numpy as np
import pandas as pd

from wattfit.arrays import Flags, Ints
from wattfit.data.cache import Cache
from wattfit.data.days import DayGrid, day_date
from wattfit.data.history import History
from wattfit.data.levels import ChangePoints, Levels, within
from wattfit.data.outliers import dead_readings, find_outliers
from wattfit.errors import Finding

_LISTED = 3  # episodes of each kind that a finding names
_RECENT_DAYS = 7  # a fault further back than this hardly bears on a forecast


class Fault(IntEnum):
    NONE = 0
    OUTAGE = 1
    STUCK = 2
    STOPPED = 3  # for a season, or for long
    SPIKE = 4
    DIP = 5
    UNIT_SLIP = 6
    DOUBLED_HOUR = 7
    INTERLUDE = 8  # at a level that didn't last


DEAD = (Fault.OUTAGE, Fault.STUCK, Fault.STOPPED)  # the others may be real, however unusual
_FINDINGS = {
    "outage": ((Fault.OUTAGE, Fault.DIP), "at or near zero, unlike this meter"),
    "stuck-meter": ((Fault.STUCK,), "stuck at one value"),
    "spike": ((Fault.SPIKE,), "a sudden jump away from the usual load"),
    "unit-slip": ((Fault.UNIT_SLIP,), "many times too large or too small, as if in another unit"),
    "doubled-hour": ((Fault.DOUBLED_HOUR,), "two hours added together at the autumn clock change"),
}


class Cleaning:
    """Unless it is `enabled`, it finds nothing."""

    def __init__(self, history: History, grid: DayGrid, enabled: bool, cache: Cache) -> None:
        self._grid, self._enabled, self._switches = grid, enabled, _switches(history)
        self._load = history.load if history.excluded is None else np.where(history.excluded, np.nan, history.load)
        self._trusted = np.zeros(len(history.load), bool) if history.trusted is None else history.trusted
        content = history.times.asi8, history.times.dtype, history.step, self._load, self._trusted, self._switches
        # A grid that is carried on further finds the same.
        self._found = cache.once("cleaning", content, Cache, kept=1)
        last_row = len(history.load) - 1 - np.argmax(~np.isnan(history.load[::-1]))
        self.latest_levels = self.levels(grid.ends[last_row])

    def levels(self, seconds: int) -> Levels:
        """Those that were known by this instant."""
        row = min(int(np.searchsorted(self._grid.ends, seconds, "right")), len(self._grid.day) - 1)
        day = self._grid.day[row] + self._grid.slot[row] / self._grid.slots
        return self._found.once("levels", (), self._change_points).as_of(float(day)) if self._enabled else Levels()

    def verdicts(self, levels: Levels) -> tuple[Ints, Flags]:
        """A `Fault` for each reading, and whether it is to be left out for as long as it is the last.

        Each depends on `levels` and on earlier readings alone.
        """
        if not self._enabled:
            return np.zeros(len(self._load), np.int64), np.zeros(len(self._load), bool)
        return self._found.once("verdicts", [levels], lambda: self._verdicts(levels))

    def _change_points(self) -> ChangePoints:
        load, rows = self._grid.arrange(self._load), np.flatnonzero(self._trusted)
        return ChangePoints(load, np.bincount(self._grid.day[rows] - load.first, minlength=len(load.values)) > 0)

    def _verdicts(self, levels: Levels) -> tuple[Ints, Flags]:
        grid, faults = self._grid, np.zeros(len(self._load), np.int64)
        days = grid.day[: len(faults)]
        faults[within(levels.interludes, days)] = Fault.INTERLUDE
        faults[within(levels.stops, days)] = Fault.STOPPED
        load = np.where(faults, np.nan, self._load)
        dead = dead_readings(load, grid)
        faults[dead] = np.where(load[dead] == 0, Fault.OUTAGE, Fault.STUCK)

        load = np.where(dead, np.nan, load * levels.offsets(days))
        found = find_outliers(load, self._switches, grid)
        faults[found.jumped] = Fault.SPIKE
        faults[found.dipped] = Fault.DIP
        faults[found.rescaled] = Fault.UNIT_SLIP
        jumped = np.flatnonzero(found.jumped)
        if len(doubled := jumped[np.abs(load[jumped] - 2 * load[jumped - 1]) < 0.15 * load[jumped]]):
            faults[doubled[_in_autumn_change(grid, doubled)]] = Fault.DOUBLED_HOUR
        judged = ~np.isnan(self._load) & ~self._trusted
        return faults * judged, found.short & judged


def _switches(history: History) -> Flags:
    """Where an input that held steady changes, as a shift plan does."""
    found = np.zeros(len(history.load), bool)
    for name in history.planned & history.inputs.keys():
        changes = np.diff(history.inputs[name], prepend=np.nan)
        found |= (np.abs(changes) > 0) & (np.r_[np.nan, changes[:-1]] == 0)
    return found


def _in_autumn_change(grid: DayGrid, rows: Ints) -> Flags:
    """The small hours of a Sunday in a month when clocks go back, in either hemisphere."""
    days = grid.day[rows]
    month = days.astype("datetime64[D]").astype("datetime64[M]").astype(int) % 12 + 1
    return np.asarray(((days + 3) % 7 == 6) & (grid.slot[rows] * 24 // grid.slots <= 3) & np.isin(month, (4, 10, 11)))


def fault_findings(history: History) -> list[Finding]:
    """What cleaning makes of a whole history."""
    from wattfit.data.observed import Observed

    return Observed(history).findings(len(history.load) - 1)


def describe_faults(history: History, grid: DayGrid, faults: Ints, levels: Levels) -> Iterator[Finding]:
    """One finding for each kind among `faults`, which end where a forecast begins, and for each of `levels`."""
    read = np.flatnonzero(~np.isnan(history.load[: len(faults)]))
    today = int(grid.day[read[-1]]) if len(read) else 0

    def finding(code: str, cause: str, fix: str, last_day: int) -> Finding:
        return Finding(
            code, cause, fix, history.file, severity="warning" if today - last_day <= _RECENT_DAYS else "note"
        )

    faulty = np.flatnonzero(faults)
    for code, (kinds, description) in _FINDINGS.items():
        if len(rows := faulty[(faults[faulty, None] == kinds).any(1)]):
            cause = f"{len(rows):,} reading{'s are' if len(rows) > 1 else ' is'} {description}"
            fix = "Such readings are kept out of the fit. If they are real, list them in `trust`"
            yield finding(code, f"{cause} ({describe_spans(history.times, rows)})", fix, grid.day[rows[-1]])
    for day, ratio in levels.changes:
        times = f"{ratio:,.4g} times as large" if ratio > 1 else f"{1 / ratio:,.4g} times as small"
        cause = f"From about {day_date(day)} the readings are {times}"
        yield finding("new-scale", cause, "Forecasts follow the new level; check the unit", day + _RECENT_DAYS)
    for start, stop in levels.interludes:
        if start + 1 < stop and stop not in dict(levels.changes):
            cause = f"From about {day_date(start + 1)} to {day_date(stop - 1)} the load was at another level"
            yield finding("passing-level", cause, "Those days are kept out of the fit", stop)
    for start, stop in dict(levels.stops[-1 if levels.seasonal else 0 :]).items():  # the longest from each start
        cause = f"The meter was idle from {day_date(start)} to {day_date(min(stop - 1, today))}"
        if levels.seasonal:
            fix = "It is expected to stop and start on about the same dates again"
            yield finding("seasonal-stop", f"{cause}, as in another year", fix, 0)
        else:
            yield finding("long-outage", cause, "Those days are kept out of the fit", stop)


def describe_spans(times: pd.DatetimeIndex, rows: Ints) -> str:
    """The last few runs of consecutive rows, as times."""
    breaks = np.flatnonzero(np.diff(rows) > 1) + 1
    runs, count = np.split(rows, breaks[-_LISTED:]), len(breaks) + 1
    spans = [
        " to ".join(f"{times[row]:%Y-%m-%d %H:%M}" for row in sorted({run[0], run[-1]})) for run in runs[-_LISTED:]
    ]
    return ", ".join(spans) + (f" and {count - _LISTED:,} earlier" if count > _LISTED else "")
