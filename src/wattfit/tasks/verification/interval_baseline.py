"""The forecaster's first stage, held still: what a meter would have gone on using if nothing had changed.

It has the forecaster's terms. But a forecast follows the last weeks' level and trend, and aims at the median, and any
of those would pass for a saving. So here every day weighs the same, no trend goes on past the baseline, and least
squares on load itself makes energy add up.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from wattfit.arrays import Flags, Floats, Ints
from wattfit.data import History
from wattfit.data.bills import Bills, DailyTemperature
from wattfit.data.days import Days, mean_of_known
from wattfit.data.faults import Fault, describe_spans
from wattfit.data.observed import Observed
from wattfit.errors import Finding
from wattfit.linear import Ridge
from wattfit.model import ModelSpec
from wattfit.model.calendar import Calendar
from wattfit.model.design import Design
from wattfit.model.named_days import calendar_for
from wattfit.model.pilot import Pilot
from wattfit.model.stations import Stations
from wattfit.model.weather import Weather, is_known
from wattfit.tasks.amounts import InUnit
from wattfit.tasks.verification.adjusted import UNIT_RATIO, Adjusted, Compared, Fit, Intervals, Period, require_days

_YEAR, _MONTH, _WEEK = 366, 28, 7  # days
_FREE = 1e-6  # the penalty on a level
_TREND_PENALTY = 20
_SHRINKAGE = 15  # times the forecaster's: detail that holds tomorrow may not hold next year
_NOTABLE = 0.005  # of the reporting period's energy or readings


def adjust_readings(history: History, baseline: Period, reporting: Period, spec: ModelSpec, unit: InUnit) -> Adjusted:
    observed = Observed(history, cleaning=spec.cleaning, changes=spec.changes)
    grid = observed.grid
    day = grid.day[: len(history.load)]
    read = np.isfinite(history.load) & (True if history.excluded is None else ~history.excluded)
    dead = read & observed.dead & ~((observed.faults == Fault.STOPPED) & observed.levels.seasonal)
    load, findings = _baseline_load(observed, baseline, read & ~dead)
    learned = observed.by_period(load, at_least=observed.slots_per_period / 2)
    load = np.where((day >= reporting.start) & (day < reporting.stop) & read & ~dead, history.load, load)
    before, after = (
        np.unique(day[~np.isnan(load) & (day >= start) & (day < stop)]) for start, stop in (baseline, reporting)
    )
    require_days(baseline, reporting, *_days_with_weather(observed, before, after), history.file)

    calendar, about_calendar = calendar_for(spec.holidays, history)
    model = _Model.learn(observed, learned, spec, calendar, Period(int(before[0]), int(before[-1]) + 1))
    expected = model.expected(Period(int(after[0]), int(after[-1]) + 1))
    rows = np.arange(grid.rows_of(before[0], before[0]).start, np.flatnonzero(read & (day < reporting.stop))[-1] + 1)
    columns = {"actual": load[rows], "expected": observed.at_rows(expected, rows)}
    columns["held_out"] = observed.at_rows(model.held_out(_MONTH), rows)
    if (effect := observed.effect) is not None:
        columns = {name: effect.applied(values, rows) for name, values in columns.items()}
        columns["held_out"] -= effect.offset[rows]
        columns["actual"] = np.where(day[rows] < baseline.stop, columns["actual"], load[rows])
    table = unit.energy(pd.DataFrame({"time": grid.times[rows], **columns}, rows))
    counts, is_reported = table[["actual", "expected"]].notna().all(axis=1).to_numpy(), day[rows] >= reporting.start
    days = table.drop(columns="time").assign(counted=1 / grid.slots)[counts].groupby(day[rows][counts]).sum()
    first, last = days[days.index < baseline.stop], days[days.index >= reporting.start]
    require_days(baseline, reporting, int((first.index > before[-1] - _YEAR).sum()), len(last), history.file)

    later = history.load[read & (day >= reporting.stop)]
    findings += _about_unusual(observed, rows[is_reported & dead[rows]], table[is_reported & counts], unit)
    return Adjusted(
        _compared(first, observed, model.weather, unit),
        _compared(last, observed, model.weather, unit),
        first["held_out"].to_numpy(),
        model.fit(),
        table.loc[counts & is_reported, ["time", "actual", "expected"]].reset_index(drop=True),
        float(100 * counts[is_reported].mean()),
        float(np.abs(later).mean() / np.nanmean(np.abs(learned.values)) * first["actual"].abs().mean())
        if len(later) >= _WEEK * grid.slots
        else np.nan,
        model.growth,
        (*about_calendar, *findings),
        _intervals(table[counts], observed, calendar),
    )


def _baseline_load(observed: Observed, baseline: Period, live: Flags) -> tuple[Floats, list[Finding]]:
    """The readings to learn from, NaN elsewhere.

    The reporting period counts its unusual readings, so the baseline must too, or they would pass for a change. It
    leaves out only those that no load could give, and it undoes a change of unit.
    """
    history, day = observed.history, observed.grid.day[: len(live)]
    then = observed.known_at(int(observed.grid.starts[np.searchsorted(day, baseline.stop)]))
    changes = tuple(change for change in then.levels.changes if not 1 / UNIT_RATIO < change[1] < UNIT_RATIO)
    load = observed.underlying * then.levels._replace(changes=changes).offsets(day)
    load[~live | (day < baseline.start) | (day >= baseline.stop)] = np.nan
    if len(sound := np.abs(load[then.sound & ~np.isnan(load)])):
        is_wild = (np.abs(load) > 2 * sound.max()) | (np.abs(load) < np.median(sound) / UNIT_RATIO)
        load[~then.sound & (is_wild | (then.faults == Fault.UNIT_SLIP))] = np.nan
    cause = "The unit seems to change on about {}, so the baseline's earlier readings were multiplied by {:g}"
    about = [
        Finding("baseline-unit", cause.format(np.datetime64(when, "D"), ratio), "Check the unit", history.file)
        for when, ratio in changes
        if when > baseline.start
    ]
    return load, about


def days_with_temperature(observed: Observed) -> Ints:
    thermometers = [days.values for days in (*observed.stations.values(), observed.high, observed.low) if days]
    if not thermometers:
        raise observed.error("no-temperature", "There is no temperature to adjust by", "Pass `weather`")
    return observed.load.first + np.flatnonzero(~np.isnan(np.column_stack(thermometers)).all(1))


def _days_with_weather(observed: Observed, before: Ints, after: Ints) -> tuple[int, int]:
    """Of the baseline's last year, and of the reporting period."""
    measured = days_with_temperature(observed)
    return int(np.isin(before[before > before.max(initial=0) - _YEAR], measured).sum()), int(
        np.isin(after, measured).sum()
    )


@dataclass(frozen=True, eq=False)
class _Model:
    """One ridge regression for each period of the day."""

    design: Design
    weather: Weather
    penalties: Floats
    days: Period  # the baseline, made up to whole months at its start
    load: Floats  # (periods, days), NaN where it or the weather is unknown

    @classmethod
    def learn(cls, observed: Observed, load: Days, spec: ModelSpec, calendar: Calendar, days: Period) -> "_Model":
        relative, off = load.between(*days), calendar.columns(*days)["off"]
        relative /= np.nanmean(np.abs(relative)) or 1
        weather = Stations.learn(observed, relative, off, *days).weather(observed)
        holidays = tuple(sorted(set(calendar.named_days(*days).values())))
        design = Design.learn(spec.components, calendar, holidays, weather, *days)
        if design.temperature is None:
            raise observed.error("no-temperature", "The temperature never varies", "Check `temperature_column`")
        noisiness = Pilot(relative, weather.temperature.between(*days), off).noisiness()
        shrinkage = _SHRINKAGE * np.clip(noisiness, 1 / 3, 27)
        penalties = np.r_[design.raised_penalties(shrinkage, shrinkage), _FREE]
        penalties[[design.level, design.trend]] = _FREE, _TREND_PENALTY
        days = Period(days.start - (days.start - days.stop) % _MONTH, days.stop)
        known = np.where(is_known(weather.temperature, *days), load.between(*days), np.nan)
        return cls(design, weather, penalties, days, known.T)

    def expected(self, reporting: Period) -> Days:
        """From the baseline's start to the end of `reporting`, with NaN between the two."""
        values = np.full((reporting.stop - self.days.start, len(self.load)), np.nan)
        values[: self.load.shape[1]] = self._fitted.T
        for start in range(*reporting, _YEAR):
            days = Period(start, min(start + _YEAR, reporting.stop))
            found = (self._rows(days) @ self._coefficients[:, :-1, None])[..., 0].T
            values[start - self.days.start :][: len(found)] = np.where(
                is_known(self.weather.temperature, *days), found, np.nan
            )
        # A time of day with few readings in the last year has no level to go on from.
        values[:, self._known[:, -_YEAR:].sum(1) < _YEAR // 4] = np.nan
        values[: self.load.shape[1]][~self._known.T] = np.nan
        return Days(self.days.start, values)

    def held_out(self, length: int) -> Days:
        """The errors of each run of so many days, under a fit that leaves it out. `length` divides a month."""
        periods, runs = len(self.load), _MONTH // length
        hats = np.einsum("pmrirj->pmrij", self._hats.reshape(periods, -1, runs, length, runs, length))
        errors = np.linalg.solve(np.eye(length) * (1 + 1e-9) - hats, self._errors.reshape(*hats.shape[:-1], 1))
        return Days(self.days.start, errors.reshape(periods, -1).T)

    def fit(self) -> Fit:
        known, parameters = self._known.T, float(np.trace(self._hats, axis1=2, axis2=3).sum())
        return Fit.of(self.load.T[known], self._errors.T[known], self.held_out(_WEEK).values[known], parameters)

    @property
    def growth(self) -> float:
        """0 unless the baseline has half a year before its last."""
        size = mean_of_known(np.abs(self.load[:, -_YEAR:]), (0, 1))
        return (
            float((self._coefficients[:, self.design.level] - self._coefficients[:, -1]).mean() / size)
            if size and self._known[:, :-_YEAR].any(0).sum() > _YEAR / 2
            else 0
        )

    def _rows(self, days: Period) -> Floats:
        """The trend runs through the baseline's last year and stops there. Earlier days have a level of their own."""
        matrix, years = self.design.rows(self.weather, *days).matrix, (np.arange(*days) - self.days.stop) / _YEAR
        matrix[..., self.design.level] = years >= -1
        matrix[..., self.design.trend] = np.where(years < -1, 0, np.minimum(years, 0) + 0.5)
        return matrix

    @cached_property
    def _known(self) -> Flags:
        return ~np.isnan(self.load)

    @cached_property
    def _matrix(self) -> Floats:
        """With one more column, for the level of the days before the last year."""
        rows = self._rows(self.days)
        matrix = np.empty((*rows.shape[:2], len(self.penalties)))
        matrix[..., :-1], matrix[..., -1] = rows, 1 - rows[..., self.design.level]
        matrix[~self._known] = 0
        return matrix

    @cached_property
    def _ridge(self) -> Ridge:
        return Ridge(self._matrix, self.penalties)

    @cached_property
    def _coefficients(self) -> Floats:
        return self._ridge.solve(np.nan_to_num(self.load))

    @cached_property
    def _fitted(self) -> Floats:
        return np.asarray((self._matrix @ self._coefficients[..., None])[..., 0])

    @cached_property
    def _errors(self) -> Floats:
        return np.asarray(np.nan_to_num(self.load - self._fitted))

    @cached_property
    def _hats(self) -> Floats:
        """The hat matrix's block for each month, (periods, months, days, days)."""
        rows = self._ridge.whiten(self._matrix).reshape(len(self.load), -1, _MONTH, len(self.penalties))
        return np.asarray(rows @ rows.mT)


def _intervals(table: pd.DataFrame, observed: Observed, calendar: Calendar) -> Intervals:
    grid = observed.grid
    day, errors = grid.day[table.index], table["held_out"].fillna(table["actual"] - table["expected"])
    off = calendar.columns(day[0], day[-1] + 1)["off"][day - day[0]] > 0
    hour = grid.slot[table.index] * 24 // grid.slots
    return Intervals(day, hour, off, table["expected"].to_numpy(), errors.to_numpy())


def _compared(days: pd.DataFrame, observed: Observed, weather: Weather, unit: InUnit) -> Compared:
    history, start, never = observed.history, days.index.to_numpy(), np.zeros(len(days), bool)
    mean = mean_of_known(weather.temperature.values, 1)
    trusted = never if history.trusted is None else np.isin(start, observed.grid.day[np.flatnonzero(history.trusted)])
    rows = Bills(
        start,
        start + 1,
        days["actual"].to_numpy(),
        never,
        never,
        trusted,
        DailyTemperature(weather.temperature.first, mean, np.zeros(len(mean))),
        unit=unit.energy_unit,
        temperature_unit=history.temperature_unit,
        file=history.file,
    )
    return Compared(rows, days["expected"].to_numpy(), days["counted"].to_numpy())


def _about_unusual(observed: Observed, dead: Ints, counted: pd.DataFrame, unit: InUnit) -> Iterator[Finding]:
    """`dead` are rows of the reporting period, and `counted` is its table, indexed by row."""
    history = observed.history
    if len(dead):
        cause = f"The meter read zero or stuck at one value ({describe_spans(history.times, dead)})"
        fix = "That counts neither as use nor as a saving. If the readings are real, list them in `trust`"
        yield Finding(
            "dead-meter",
            cause,
            fix,
            history.file,
            severity="warning" if len(dead) > _NOTABLE * len(counted) else "note",
        )
    unusual = counted[~observed.sound[counted.index]]
    saved = (unusual["expected"] - unusual["actual"]).sum()
    if abs(saved) > _NOTABLE * counted["expected"].abs().sum():
        cause = f"Unusual readings ({describe_spans(history.times, unusual.index.to_numpy())}) count as they were read"
        amount = f"{abs(saved):,.6g} {unit.energy_unit or 'units'}"
        cause += f", and add {amount} to the saving" if saved > 0 else f", and take {amount} from the saving"
        yield Finding("unusual-readings", cause, "If they are faults, list them in `exclude`", history.file)
