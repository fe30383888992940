"""A forecast as a distribution: its point, any quantile, and whole paths with errors correlated as they really are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from wattfit.arrays import Floats, Ints
from wattfit.data.days import Days
from wattfit.data.observed import Observed
from wattfit.errors import DataError, Finding, table_notes
from wattfit.metrics import Costs
from wattfit.model.bounds import Limits
from wattfit.model.calibration import YEAR, Calibration
from wattfit.model.combination import Bands
from wattfit.model.fitted import Model
from wattfit.model.weather import Weather
from wattfit.model.weather_ahead import WeatherAhead
from wattfit.notebook import ShownAsPage

PERCENTS = (5, 10, 25, 50, 75, 90, 95)
EVEN_LEVELS = (np.arange(100) + 0.5) / 100


@dataclass(frozen=True, eq=False)
class DayOutlook:
    """One local day. Arrays have a value for each of `rows`; all but `point` are on the link's scale."""

    day: int
    rows: Ints  # of the grid
    periods: Ints
    point: Floats
    centres: Floats  # (weather scenarios, rows): medians
    spread: Floats  # the expected size of stage 2's error
    weather_error: Floats  # the standard deviation that the weather's error adds, below 0 where warmth lowers load
    jitter: Floats  # the standard deviation of readings within their hour
    errors: Calibration
    combined: Floats  # what the combination added to stage 2's forecast
    bands: Bands | None  # the combination's errors, at the leads where it has a share
    limits: Limits | None = None

    def own_errors(self, levels: Floats) -> Floats:
        """(levels, rows): how far each quantile would be above the median, with sure weather and no jitter."""
        if self.bands and self.bands.share == 1:
            return self.bands.at(levels[:, None])
        return self._blended(self.errors.quantiles(levels)[:, None], levels[:, None])

    def past_errors(self) -> Floats:
        """(YEAR, rows): as `own_errors`, but each row has the levels that one past day's errors came at."""
        if self.bands and self.bands.share == 1:  # every period has the same levels, in an order of its own
            places = (self.errors.ranks[:, self.periods] * YEAR).astype(int)
            return np.take_along_axis(self.bands.at((np.arange(YEAR)[:, None] + 0.5) / YEAR), places, 0)
        return self._blended(self.errors.whole_days[:, self.periods], self.errors.ranks[:, self.periods])

    def _blended(self, spreads: Floats, levels: Floats) -> Floats:
        if self.bands is None:
            return spreads * self.spread
        return self.bands.share * self.bands.at(levels) + (1 - self.bands.share) * spreads * self.spread

    def _all_errors(self, levels: Floats) -> Floats:
        own = self.own_errors(levels)
        if not (deviation := np.hypot(self.weather_error, self.jitter)).any():
            return own
        others = self.errors.quantiles(levels)[:, None] * deviation
        return np.asarray(np.copysign(np.hypot(own, others / self.errors.deviation), levels[:, None] - 0.5))

    def quantiles(self, levels: Floats) -> Floats:
        """(levels, rows)."""
        if len(self.centres) == 1:
            return np.asarray(self.centres + self._all_errors(levels))
        errors = self._all_errors(EVEN_LEVELS).T
        outcomes = np.add(self.centres.T[..., None], errors[:, None], order="C").reshape(len(self.rows), -1)
        outcomes.sort()  # several times as quick as the selection that `np.quantile` would make
        places = levels * (outcomes.shape[1] - 1)
        below, above = (outcomes[:, whole(places).astype(int)] for whole in (np.floor, np.ceil))
        return np.asarray((below + (above - below) * (places % 1)).T)


@dataclass(frozen=True, eq=False)
class Outlook(ShownAsPage):
    """All that one forecast says. A time of day that the meter never reports is NaN throughout."""

    model: Model
    observed: Observed
    issued_seconds: int
    ahead: WeatherAhead
    days: Sequence[DayOutlook]
    findings: tuple[Finding, ...] = ()
    adjusted: bool = True  # if not, loads are the underlying ones: before adjustments, and for one unit of `per`

    @property
    def issued(self) -> pd.Timestamp:
        return self.observed.time_at(self.issued_seconds)

    @property
    def weathers(self) -> Sequence[Weather]:
        """As expected, or one for each scenario."""
        return self.ahead.scenarios

    @property
    def on_observed_weather(self) -> bool:
        """Whether the weather after the issue is that of the observations' columns: in a replay, what really came."""
        design = self.model.design
        return not self.observed.forecasts and bool(set(design.variables) - self.observed.planned)

    def weather_table(self) -> pd.DataFrame:
        """`time`, and each variable that the model uses as this forecast expected it, over its scenarios' mean."""
        return pd.DataFrame({"time": self.times, **self.weather_columns()})

    def weather_columns(self) -> dict[str, Floats]:
        """The variables of `weather_table`."""
        design, first, stop = self.model.design, self.days[0].day, self.days[-1].day + 1
        courses = [design.courses(weather, first, stop) for weather in self.weathers]
        columns = {}
        for name in design.variables:
            mean = np.mean([each[name][0, first - stop :] for each in courses], axis=0)
            columns[name] = self.observed.at_rows(Days(first, mean), self.rows)
        return columns

    @cached_property
    def rows(self) -> Ints:
        return np.concatenate([day.rows for day in self.days])

    @cached_property
    def times(self) -> pd.DatetimeIndex:
        return self.observed.grid.times[self.rows]

    @property
    def point(self) -> Floats:
        return self._adjusted(np.concatenate([day.point for day in self.days]))

    def adjustment_parts(self) -> dict[str, Floats]:
        """What the adjustments of each name add to `point`, for those that touch this forecast."""
        changes, parts = self.observed.changes, dict[str, Floats]()
        if changes.adjustments:
            underlying = replace(self, adjusted=False).point
            loads = [
                step.applied(underlying, self.rows) for step in changes.steps(self.observed.history, self.observed.grid)
            ]
            for each, added in zip(changes.adjustments, np.diff(loads, axis=0), strict=True):
                if np.nan_to_num(added).any():
                    parts[each.name] = parts.get(each.name, 0) + added
        return parts

    def _adjusted(self, underlying: Floats) -> Floats:
        effect = self.observed.effect
        return effect.applied(underlying, self.rows) if effect and self.adjusted else underlying

    def quantiles(self, levels: Sequence[float] | Floats) -> Floats:
        """The load's quantiles, (levels, times).

        Parameters
        ----------
        levels
            Between 0 and 1.
        """
        ranks = np.asarray(levels, float)
        return self._adjusted(self._load([day.quantiles(ranks) for day in self.days], ranks))

    def combination_part(self) -> Floats:
        """What the combination adds to the median of stages 1 and 2, in the load's unit, before any adjustment."""
        load = self.model.link.load
        return np.concatenate([(load(day.centres) - load(day.centres - day.combined)).mean(0) for day in self.days])

    def paths(self, count: int = 3 * YEAR, seed: int = 0) -> Floats:
        """(count, times): ways that the load could go, each with the errors of a real past forecast.

        Parameters
        ----------
        count
            The number of paths.
        seed
            With the same one, a row of different meters has the same past day's errors, the same scenario and the
            same error in the weather, so their paths add up to paths of their total.
        """
        shared, own = np.random.default_rng(seed), np.random.default_rng([seed, *self.observed.history.name.encode()])
        warmer, scenario = shared.standard_normal((count, 1)), shared.integers(2**31, size=count)
        paths = []
        for day in self.days:
            errors = day.past_errors()[np.arange(count) % YEAR]
            errors += day.centres[scenario % len(day.centres)] if len(day.centres) > 1 else day.centres
            linked = errors + warmer * day.weather_error
            paths.append(linked + day.jitter * own.standard_normal(linked.shape) if day.jitter.any() else linked)
        return self._adjusted(self._load(paths, own.random(count)))

    def _load(self, linked: list[Floats], ranks: Floats) -> Floats:
        """Each day's outcomes, from the link's scale into bounded load. Those of low rank are the first to be idle."""
        loads = zip(self.days, map(self.model.link.load, linked), strict=True)
        return np.concatenate([day.limits.outcomes(load, ranks) if day.limits else load for day, load in loads], axis=1)

    def columns(self, percents: Sequence[float] = PERCENTS, costs: Costs | None = None) -> dict[str, Floats]:
        """`forecast` and a column for each quantile.

        Parameters
        ----------
        percents, costs
            As for `table`.
        """
        bands = band_levels(percents)
        point = self.point if costs is None else self.quantiles([costs.best_level])[0]
        return {"forecast": point, **dict(zip(bands, self.quantiles(list(bands.values())), strict=True))}

    def table(self, percents: Sequence[float] = PERCENTS, costs: Costs | None = None) -> pd.DataFrame:
        """`time`, `forecast`, a column for each quantile, and `issued`. Its `attrs` have the findings and the unit.

        Parameters
        ----------
        percents
            The quantiles' levels, above 0 and below 100.
        costs
            With them, `forecast` is the quantity with the least expected cost.
        """
        table = pd.DataFrame({"time": self.times, **self.columns(percents, costs), "issued": self.issued})
        table.attrs = table_notes(self.observed.history.unit, self.findings)
        return table


def band_levels(percents: Sequence[float]) -> dict[str, float]:
    """Each band's column name and its level from 0 to 1, lowest first."""
    if not len(percents) or not all(0 < percent < 100 for percent in percents):
        cause = f"Quantiles are in percent, above 0 and below 100, not {', '.join(f'{p:g}' for p in percents)}"
        raise DataError(Finding("bad-option", cause, "Write them as 5,50,95"))
    if len(percents) > 1 and max(percents) < 1:
        raise DataError(Finding("bad-option", "Quantiles are in percent", "For 0.05,0.5,0.95 write 5,50,95"))
    return {f"p{percent:g}": percent / 100 for percent in sorted(set(percents))}
