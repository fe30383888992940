"""When the model is refitted, and when its design is chosen anew.

Both follow from the readings before that day alone. So a forecast, a saved model and a replay that reach the same
day have the same model, and a replay can share one pass over the history among all of its days.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from wattfit.arrays import Ints
from wattfit.data.days import Days, day_date, mean_of_known
from wattfit.data.observed import Cutoff, Observed
from wattfit.data.outliers import LEAST_DAYS

_LONGEST_DAYS = 4 * 364  # of history before a training window's start
_MATURE_WINDOW_DAYS = 2 * 364
# Days of readings at which a window starts, and the days between its refits. A young model gains most from both.
_WINDOWS = {LEAST_DAYS: 2, 28: 2, 42: 2, 56: 4, 84: 4, 112: 7, 168: 7, 224: 14, 294: 14, 364: 28}
_COVARIATE_REFIT_DAYS = 14  # the effects of sunshine and wind change faster than the temperature's


class TrainingWindow(NamedTuple):
    """A stretch of days that share one design."""

    first_day: int  # where the pass over the history begins
    start: int
    refit_days: int
    logarithmic: bool  # whether the load allows that link
    signed: bool

    def refit_of(self, day: int) -> int:
        return (day - self.first_day) // self.refit_days

    def refit_day(self, refit: int) -> int:
        return self.first_day + refit * self.refit_days


class Schedule:
    def __init__(self, observed: Observed) -> None:
        self._observed = observed
        self._load = observed.load
        thermometers = [*observed.stations.values(), observed.high, observed.low]
        temperatures = [_days_with_values(days) for days in thermometers if days]
        self._needs_weather = any(map(len, temperatures))
        self._days_read = _days_with_values(self._load)
        if self._needs_weather:
            self._days_read = self._days_read[np.isin(self._days_read, np.concatenate(temperatures))]
        forecasts = list(observed.day_before.values())[:1] if observed.forecasts else []
        # A station, input or forecast that begins late starts a window of its own once there is enough to learn from.
        columns = [*temperatures, *map(_days_with_values, [*observed.inputs.values(), *forecasts])]
        late = [days for days in columns if len(days) and len(self._days_read) and days[0] > self._days_read[0] + 14]
        self._extra_starts = [int(days[age]) + 1 for days in late for age in (27, 181) if age < len(days)]
        # So does an input that long held one value, a week after it first changes.
        changes = [_first_change(observed.inputs[name]) for name in observed.planned & observed.inputs.keys()]
        self._extra_starts += [day + 7 for day in changes if len(self._days_read) and day > self._days_read[0] + 14]
        measured = map(_days_with_values, observed.covariates)
        self._covariates_from = min((days[0] for days in measured if len(days)), default=np.inf)
        self._starts = _window_starts(self._days_read)
        self._windows: dict[tuple[int, int], TrainingWindow] = {}

    def window_at(self, day: int) -> TrainingWindow:
        """The window of a forecast that knows the readings of every day before this one."""
        age = int(np.searchsorted(self._days_read, day))
        if age < LEAST_DAYS:
            what = "usable readings and a temperature" if self._needs_weather else "usable readings"
            cause = f"Only {age} days before {day_date(day)} have {what}, and a model needs {LEAST_DAYS}"
            raise self._observed.error("too-little-history", cause, "Give more history; a year or more is best")
        start, refit_days = next(window for window in reversed(self._starts) if window[0] <= day)
        start = max([start, *(extra for extra in self._extra_starts if extra <= day)])
        if self._covariates_from < start:
            refit_days = min(refit_days, _COVARIATE_REFIT_DAYS)
        last = start + (day - start) // refit_days * refit_days
        if (start, last) not in self._windows:
            earliest = int(self._days_read[np.searchsorted(self._days_read, start - _LONGEST_DAYS)])
            first_day = start + (earliest - start) // refit_days * refit_days
            self._windows[start, last] = TrainingWindow(first_day, start, refit_days, *self._range_before(last))
        return self._windows[start, last]

    def _range_before(self, day: int) -> tuple[bool, bool]:
        """Whether the last year's readings are well above zero, and whether any is below it."""
        days = self._days_read[self._days_read < day][-364:]
        load = self._load.values[days - self._load.first]
        near_zero = load <= 0.05 * mean_of_known(np.abs(load), (0, 1))
        return bool(near_zero.mean() < 0.002 and near_zero[-28:].mean() < 0.01), bool((load < 0).any())


def windows_of(
    whole: Observed, read_until: Sequence[int]
) -> Iterator[tuple[Observed, TrainingWindow, dict[int, Cutoff]]]:
    """Runs of instants that can share one pass: the history as they see it, their window and their cutoffs."""
    for _, run in groupby(range(len(read_until)), lambda index: whole.levels_at(read_until[index])):
        indexes = list(run)
        observed = whole.known_at(read_until[indexes[0]])
        schedule, cutoffs = Schedule(observed), {index: observed.cutoff(read_until[index]) for index in indexes}
        windows = {index: schedule.window_at(cutoff.day) for index, cutoff in cutoffs.items()}
        for window, group in groupby(windows, windows.__getitem__):
            yield observed, window, {index: cutoffs[index] for index in group}


def _window_starts(days_read: Ints) -> list[tuple[int, int]]:
    """The first day of each window, and the days between its refits."""
    mature = max(_WINDOWS)
    later = [2 * mature, *range(mature, len(days_read) + 1, _MATURE_WINDOW_DAYS)]  # two years show what recurs
    ages = _WINDOWS | dict.fromkeys(sorted(later), _WINDOWS[mature])
    starts: list[tuple[int, int]] = []
    for age, refit_days in ages.items():
        if age <= len(days_read):
            day = int(days_read[age - 1]) + 1
            # Meters that differ by a few missing days then refit on the same dates, and can share their work.
            starts.append((day + (-day % refit_days if starts else 0), refit_days))
    return starts


def _first_change(days: Days) -> int:
    """The first day with a value other than the first, or else the day after the last."""
    known = np.flatnonzero(~np.isnan(days.values))
    values = days.values.ravel()[known]
    changed = known[values != values[:1]]
    return days.first + int(changed[0]) // days.values.shape[1] if len(changed) else days.stop


def _days_with_values(days: Days) -> Ints:
    return days.first + np.flatnonzero(~np.isnan(days.values.reshape(len(days.values), -1)).all(1))
