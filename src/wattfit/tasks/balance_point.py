"""The balance point: the mild weather from which heating and cooling are measured, and the calendar's load in it.

The model's columns overlap and share their effects, so no group of coefficients means anything alone. What does is the
model's answer to a question: what would this day's load be in other weather, or if it were no holiday?
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wattfit.arrays import Flags, Floats, Ints
from wattfit.data.cache import Cache
from wattfit.data.days import Days, mean_of_known
from wattfit.model.design import Design, DesignRows
from wattfit.model.design_matrix import predict
from wattfit.model.fitted import Model
from wattfit.model.weather import MEMORY_DAYS, Weather

_YEAR_DAYS = 364
_SPREADS = np.linspace(-1.5, 1.5, 11)  # the daily mean temperatures that are tried, from the usual one
_AS_GOOD = 0.02  # of the widest response: loads this close to the least count as least


class Ordinary(NamedTuple):
    """Load with no holiday in mild weather, on the link's scale, in terms that are each (days, periods)."""

    level: Floats  # with its trend
    seasonal: Floats
    weekly: Floats  # all that may differ by weekday


@dataclass(frozen=True, eq=False)
class BalancePoint:
    """For each period of the day, the steady weather in which this meter's load is least. Other inputs are as usual."""

    model: Model
    weather: Weather  # which gives each variable its usual course through a day
    today: int
    cache: Cache

    @cached_property
    def temperatures(self) -> Floats:
        """The daily means that are tried."""
        scale = self.model.design.temperature
        return np.zeros(1) if scale is None else scale.centre + scale.spread * _SPREADS

    @cached_property
    def choice(self) -> Ints:
        """For each period, its place in `temperatures`. Along a flat stretch, the one nearest to usual weather."""
        weeks = self.today + np.arange(4) * _YEAR_DAYS // 4
        weekly = self._terms(self._steady_rows("weeks", self.temperatures, weeks, 7, kept=1)).weekly
        curve = weekly.reshape(len(self.temperatures), 4 * 7, -1).mean(1)
        # Each period has a fit of its own, whose noise would make the choice jump from hour to hour.
        curve = (
            np.mean([np.roll(curve, shift, axis=1) for shift in range(-2, 3)], axis=0) if curve.shape[1] > 12 else curve
        )
        least = curve <= curve.min(0) + _AS_GOOD * np.ptp(curve, axis=0).max()
        from_usual = np.abs(self.temperatures - self.temperatures.mean())
        return np.asarray(np.where(least, from_usual[:, None], np.inf).argmin(0))

    @cached_property
    def year(self) -> Ordinary:
        """Every fourth day of the last year, which makes as many of each weekday."""
        return self._ordinary("year", np.arange(self.today - _YEAR_DAYS, self.today, 4), 1)

    def ordinary(self, start: int, stop: int) -> Ordinary:
        return self._ordinary("days", np.array([start]), stop - start)

    def with_holidays(self, start: int, stop: int) -> tuple[Floats, Floats]:
        """Load on the link's scale, and the warmth that goes with it, as `DesignRows` measures that."""
        by_mean = {}
        for index in set(self.choice):
            rows = self.model.design.rows(self._steady(self.temperatures[index], start, stop), start, stop)
            by_mean[index] = np.array([predict(rows, self.model.coefficients), rows.warmth])
        linked, warmth = self._chosen(by_mean)
        return linked, warmth

    def usual_inputs(self, start: int, stop: int) -> dict[str, Days]:
        scales = self.model.design.inputs
        return {
            name: _repeated(self._course(self.weather.inputs[name], scales[name].centre), start, stop)
            for name in scales
        }

    def _chosen(self, by_mean: dict[int, Floats]) -> Floats:
        return np.stack([by_mean[index][..., period] for period, index in enumerate(self.choice)], axis=-1)

    def _ordinary(self, kind: str, starts: Ints, days: int) -> Ordinary:
        by_mean = {
            index: np.array(self._terms(self._steady_rows(kind, self.temperatures[[index]], starts, days, kept=6)))
            for index in set(self.choice)
        }
        return Ordinary(*self._chosen(by_mean))

    def _steady_rows(self, kind: str, means: Floats, starts: Ints, days: int, kept: int) -> DesignRows:
        """For each of `means`, so many days without holidays from each of `starts`."""
        design = self.model.design
        courses = [design.courses(self._steady(mean, 0, days), 0, days) for mean in means]
        stacked = {name: np.concatenate([each[name] for each in courses]) for name in courses[0]}

        def rows() -> DesignRows:
            repeated = {name: values.repeat(len(starts), axis=0) for name, values in stacked.items()}
            return self._without_holidays.rows_under(repeated, np.tile(starts, len(means)))

        return self.cache.once(f"steady {kind}", (self._without_holidays, starts, *stacked.values()), rows, kept)

    @cached_property
    def _without_holidays(self) -> Design:
        design = self.model.design
        return self.cache.once(
            "no holidays", [design], lambda: replace(design, calendar=design.calendar.without_holidays())
        )

    def _terms(self, rows: DesignRows) -> Ordinary:
        level, seasonal, holiday = (np.array(self.model.design.parts) == part for part in ("base", "season", "holiday"))
        return Ordinary(*(self._sum(rows, columns) for columns in (level, seasonal, ~(level | seasonal | holiday))))

    def _sum(self, rows: DesignRows, columns: Flags) -> Floats:
        return predict(rows, self.model.coefficients * columns)

    def _steady(self, mean: float, start: int, stop: int) -> Weather:
        """Day after day with this mean temperature."""
        weather = self.weather
        course = self._course(weather.temperature, 0)
        shift = mean - course.mean()
        high, low = (
            days and _repeated(self._course(days, course.mean()) + shift, start, stop)
            for days in (weather.high, weather.low)
        )
        return Weather(_repeated(course + shift, start, stop), high, low, self.usual_inputs(start, stop))

    def _course(self, days: Days, otherwise: float) -> Floats:
        """The mean day of the last year."""
        return np.nan_to_num(mean_of_known(days.between(self.today - _YEAR_DAYS, self.today), 0), nan=otherwise)


def _repeated(day: Floats, start: int, stop: int) -> Days:
    start -= 2 * MEMORY_DAYS
    return Days(start, np.broadcast_to(day, (stop - start, *np.shape(day))))
