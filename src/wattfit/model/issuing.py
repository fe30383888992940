"""Forecasts from start to finish: their weather, how far they run, and each of their days."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby

import numpy as np
import pandas as pd

from wattfit.arrays import Ints
from wattfit.data.cache import Cache
from wattfit.data.days import day_date
from wattfit.data.forecasts import HIGH, LOW
from wattfit.data.observed import Cutoff, Observed
from wattfit.linear import Loss
from wattfit.model import advisories
from wattfit.model.design_matrix import DesignMatrix
from wattfit.model.fitted import Model
from wattfit.model.outlook import DayOutlook, Outlook
from wattfit.model.predict import Request, predict_days
from wattfit.model.structure_ahead import Structure, on_expected_weather, on_observed_weather
from wattfit.model.weather import Weather
from wattfit.model.weather_ahead import WeatherAhead
from wattfit.model.weather_forecasts import expected_weather


@dataclass(frozen=True, eq=False)
class Issue:
    """A model at the instant that a forecast is issued, with the history as of then."""

    model: Model
    loss: Loss
    observed: Observed
    seconds: int
    cutoff: Cutoff

    @cached_property
    def day(self) -> int:
        return self.observed.period_at(self.seconds)[0]

    @cached_property
    def next_whole_day(self) -> int:
        """Tomorrow, or at midnight the day that begins."""
        return self.day + (self.observed.slot_at(self.seconds)[1] > 0)

    def rows(self, first_day: int, last_day: int) -> Ints:
        """The intervals of these days that hadn't ended. A meter that is read by day may have finished with today."""
        if first_day < last_day and not self.model.metered[self.observed.period_at(self.seconds)[1] :].any():
            first_day = max(first_day, self.day + 1)
        rows = self.observed.grid.rows_of(first_day, last_day)
        return np.arange(max(rows.start, self.observed.row_at(self.seconds)), rows.stop)

    def expected_weather(self, leads: int, cache: Cache) -> WeatherAhead:
        """Meters that have the same stations expect the same of them."""
        model, observed = self.model, self.observed
        planned = [observed.inputs[name].values for name in model.design.inputs if name in observed.planned]
        content = observed.checked, model.stations, model.design.variables, model.weather_settings, *planned
        compute = partial(expected_weather, model, observed, [self.seconds], leads)
        return cache.once("expected weather", (*content, self.seconds, leads), compute, kept=4)[0]

    def with_weather(self, weather: Weather, rows: Ints) -> Ints:
        """The rows up to the last that has a temperature."""
        if self.model.design.temperature is None:
            return rows
        known = np.flatnonzero(~np.isnan(self.observed.at_rows(weather.temperature, rows)))
        return rows[: known[-1] + 1 if len(known) else 0]

    def last_day(self, rows: Ints) -> int:
        return int(self.observed.grid.day[rows[-1]]) if len(rows) else self.day - 1

    def bounded(self, outlooks: list[DayOutlook], structure: Structure) -> list[DayOutlook]:
        model, days = self.model, np.array([outlook.day for outlook in outlooks])
        if model.bounds is None:
            return outlooks
        values, errors = structure.values[:, days - structure.first], structure.weather_error[days - structure.first]
        limits = model.bounds.limits(model.link, self.loss, self.observed, self.cutoff, self.day, days, values, errors)
        return [replace(each, point=limits[each.day].point(each.point), limits=limits[each.day]) for each in outlooks]


def forecast(issue: Issue, last_day: int | None, cache: Cache, high: float | None, low: float | None) -> Outlook:
    """To the end of `last_day`, or else of tomorrow or of the weather, whichever is sooner."""
    model, observed = issue.model, issue.observed
    stop = (issue.day + 1 if last_day is None else last_day) + 1
    observed.checked.require_sound(
        [*model.stations.weights, HIGH, LOW, *model.design.inputs], issue.next_whole_day, stop
    )
    ahead = issue.expected_weather(stop - issue.day, cache)
    if high is not None or low is not None:
        ahead = _with_high_and_low(issue, ahead, high, low)
    rows = issue.rows(issue.day, stop - 1)
    with_weather = issue.with_weather(ahead.weather, rows)
    findings = advisories.about_history(model, observed, issue.cutoff, issue.seconds)

    if len(with_weather) < len(rows) and last_day is not None:
        first = issue.last_day(rows[: len(with_weather) + 1])
        if (carried_on := ahead.carried_on(first, stop, model.weather_settings)) is None:
            cause = f"There is no temperature from {day_date(first)} on, and no past year's to stand in for it"
            raise observed.error("no-temperature", cause, "Give a year or more of past weather with `weather`")
        ahead = carried_on
        findings.append(advisories.scenarios(first, len(ahead.scenarios), ahead.years))
    elif last_day is None and issue.last_day(with_weather) < issue.next_whole_day:
        raise advisories.no_weather_ahead(observed, issue.cutoff, issue.seconds, with_weather)
    elif len(with_weather) < len(rows):
        rows = with_weather
        findings.append(advisories.weather_ends(observed, rows))

    findings += advisories.about_weather(model, observed, ahead, with_weather)
    advisories.require_inputs(model, observed, with_weather)
    findings += advisories.about_units(observed, rows)
    findings += advisories.about_named_days(model, issue.day, stop)
    (structure,) = on_expected_weather(model, [ahead], range(issue.last_day(rows) - issue.day + 1))
    (outlook,) = _outlooks([(issue, ahead, rows)], [structure], DesignMatrix(model.design, ahead.weather))
    return replace(outlook, findings=tuple(findings))


def under_other_weather(issue: Issue, outlook: Outlook, table: pd.DataFrame) -> Outlook:
    """`table` has `time`, and values to put in place of those that `outlook` expected."""
    observed, stop = issue.observed, outlook.days[-1].day + 1
    table = table.set_index("time").reindex(observed.grid.times[: outlook.rows[-1] + 1])
    given = {
        name: observed.by_period(table[name].to_numpy(float)).between(issue.day, stop)
        for name in table.columns.intersection(issue.model.design.variables)
    }
    ahead = outlook.ahead.with_values(given)
    (structure,) = on_expected_weather(issue.model, [ahead], range(stop - issue.day))
    matrix = DesignMatrix(issue.model.design, ahead.weather)
    return next(_outlooks([(issue, ahead, outlook.rows)], [structure], matrix))


def replay(issues: Sequence[Issue], matrix: DesignMatrix, lead: int, as_live: bool) -> Iterator[Outlook]:
    """The forecast for the day `lead` after each of one model's issues, if its weather reaches tomorrow.

    With no weather forecasts, the observed weather in `matrix` stands in, and unless `as_live` it widens no band.
    """
    model, has_forecasts = issues[0].model, bool(issues[0].observed.forecasts)
    first_lead, cases = 0 if as_live else lead, []
    aheads = [WeatherAhead(issue.day, matrix.weather) for issue in issues]
    if has_forecasts or as_live:
        # An issue in the hour that spring skips is made at another time of day.
        runs = [list(run) for _, run in groupby(issues, lambda each: each.observed.time_at(each.seconds).time())]
        aheads = [
            ahead
            for run in runs
            for ahead in expected_weather(model, run[-1].observed, [each.seconds for each in run], lead + 1)
        ]
    for issue, ahead in zip(issues, aheads, strict=True):
        stop = issue.day + lead + 1
        rows = issue.rows(issue.day, stop - 1)
        known = issue.with_weather(ahead.weather, rows)
        if issue.last_day(known) == stop - 1:
            rows = known
        elif not has_forecasts or issue.last_day(known) < issue.next_whole_day:
            continue
        elif carried_on := ahead.carried_on(issue.last_day(rows[: len(known) + 1]), stop, model.weather_settings):
            ahead = carried_on
        else:
            continue
        cases.append((issue, ahead, rows[issue.observed.grid.day[rows] >= issue.day + first_lead]))
    if not cases:
        return
    if has_forecasts or as_live:
        structures = on_expected_weather(model, [ahead for _, ahead, _ in cases], range(first_lead, lead + 1))
    else:
        structures = on_observed_weather(model, matrix, [issue.day for issue, _, _ in cases], lead)
    yield from _outlooks(cases, structures, matrix)


def _outlooks(
    cases: Sequence[tuple[Issue, WeatherAhead, Ints]], structures: Sequence[Structure], matrix: DesignMatrix
) -> Iterator[Outlook]:
    """For issues of one model, each with its weather and its rows. `matrix` has the rows of the days before them."""
    model, loss = cases[0][0].model, cases[0][0].loss
    requests = [
        Request(issue.observed, issue.cutoff, structure, rows)
        for (issue, _, rows), structure in zip(cases, structures, strict=True)
    ]
    predicted = predict_days(model, loss, matrix, requests)
    for (issue, ahead, _), structure, days in zip(cases, structures, predicted, strict=True):
        yield Outlook(model, issue.observed, issue.seconds, ahead, issue.bounded(days, structure))


def _with_high_and_low(issue: Issue, ahead: WeatherAhead, high: float | None, low: float | None) -> WeatherAhead:
    """They are tomorrow's. Just after midnight they are today's too, unless today has weather of its own."""
    advisories.check_high_and_low(issue.model, high, low)
    today = ahead.weather.temperature.between(issue.day, issue.day + 1)
    if issue.observed.period_at(issue.seconds)[1] == 0 and np.isnan(today).all():
        ahead = ahead.with_high_and_low(issue.day, high, low)
    return ahead.with_high_and_low(issue.day + 1, high, low)
