"""The two questions of every morning: why a day's forecast missed, and why it moved between two issues.

Each is answered by forecasting again with one thing changed at a time, so the parts add up exactly.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cache, cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import sqlalchemy as sa

from wattfit.arrays import Floats
from wattfit.data import History
from wattfit.data.cache import Cache
from wattfit.data.days import mean_of_known
from wattfit.errors import DataError, Finding
from wattfit.model import Forecaster, Outlook
from wattfit.notebook import ShownAsPage
from wattfit.operations.database import Database, Issue, Series
from wattfit.operations.schema import intervals, issues
from wattfit.operations.workplace import Workplace
from wattfit.tasks.amounts import InUnit
from wattfit.tasks.fit import saved_for

WEATHER, ADJUSTMENTS, MODEL, READINGS, REFIT = "weather", "adjustments", "model", "readings", "refit"
SERIES, MEMBERS = "series", "other_series"  # the parts of a total whose members were not each forecast again
_NAMED_MEMBERS = 4
_Means = tuple[str, float, float]  # a variable, and its mean before and after


@dataclass(frozen=True, eq=False, repr=False)
class Split(ShownAsPage):
    """A day's `miss`, forecast less actual, or the `change` in its forecast, later less earlier, as parts."""

    kind: Literal["miss", "change"]
    series: Series
    day: date
    issued: Sequence[pd.Timestamp]  # of the one issue that missed, or of the earlier and the later
    # `time`; `forecast`, `actual` and `miss`, or `earlier`, `later` and `change`; and `parts`, which add up to that
    table: pd.DataFrame
    parts: Sequence[str]
    weather: pd.DataFrame  # each `variable`'s mean, `before` and `after`
    adjustments: dict[str, float] = field(default_factory=dict)  # the mean of that part, by name
    members: pd.DataFrame | None = None  # of a total: each `series` and its `mean`, those that go its way first
    findings: Sequence[Finding] = ()

    @cached_property
    def mean(self) -> pd.Series:
        loads = self.table.columns[1:]
        return pd.Series([self.table[name].to_numpy().mean() for name in loads], loads)

    @cached_property
    def largest(self) -> pd.Series:
        """The row at which the miss or the change is largest."""
        return self.table.iloc[self.table[self.kind].abs().argmax()]

    @cached_property
    def chief_part(self) -> str:
        """The one that goes furthest the same way as the whole. A large one that works against it explains nothing."""
        parts, way = (
            {part: self.table[part].to_numpy() for part in self.parts},
            np.sign(self.table[self.kind].to_numpy()),
        )
        added, rest = parts[ADJUSTMENTS], self.parts[-1]
        if self.kind == "miss" and added.any():  # as far as adjustments came true, they and the rest cancel out
            came_true = added * np.clip(-(parts[rest] @ added) / (added @ added), 0, 1)
            parts |= {ADJUSTMENTS: added - came_true, rest: parts[rest] + came_true}
        return max(parts, key=lambda part: parts[part] @ way)

    def summary(self) -> dict[str, Any]:
        return {
            "series": self.series.name,
            "day": self.day,
            "issued": list(self.issued),
            "unit": self.series.unit,
            self.kind: self.mean[self.kind],
            "mean_absolute": self.table[self.kind].abs().mean(),
            "parts": self.mean[list(self.parts)].to_dict(),
            "adjustments": self.adjustments,
            "largest": self.largest.to_dict(),
            "weather": self.weather,
            **({} if self.members is None else {"members": self.members}),
            "intervals": self.table,
            "findings": self.findings,
        }

    def __repr__(self) -> str:
        return f"<The {self.kind} of {self.series.name!r} on {self.day}, as means>\n{self.mean.to_string()}"


class Questions:
    """`most_members` is how many of a total's members are worth forecasting again."""

    def __init__(self, workplace: Workplace, database: Database, most_members: float = np.inf) -> None:
        self._workplace, self._database, self._most_members = workplace, database, most_members
        self._series = {each.series_id: each for each in database.series()}
        self._cache = Cache()
        # A total and its members, and a miss and a change, ask for much the same.
        self._issues_at, self._weather = cache(database.issues_at), cache(database.weather)
        self._causes: dict[tuple[Any, ...], tuple[pd.DataFrame, list[_Means]]] = {}

    def miss(self, series: Series, day: date, issued: pd.Timestamp | None = None) -> Split:
        """Of the last issue made by `issued`: by default, before the day began."""
        found, start = self._issues(series, day, issued), self._database.bounds(day, day)[0]
        issue = found[-1] if issued else next((each for each in found[::-1] if each.issued <= start), found[0])
        own, actual = self._own_rows(issue, day), self._actual(series, day)
        table = _known(own.index, forecast=own["forecast"], actual=actual.reindex(own.index))
        if table.empty:
            cause = f"There are no readings of {series.name!r} on {day} yet"
            raise DataError(Finding("no-readings", cause, "Ask again once they have come"))
        table["miss"] = table["forecast"] - table["actual"]
        split = self._split("miss", series, day, [issue], table, own["adjustments"])
        if (unread := own["forecast"].count() - len(table)) > 0:
            cause = f"{unread:,} of the intervals of {day} have no reading, and are left out of its miss"
            return replace(split, findings=[*split.findings, Finding("day-partly-read", cause, severity="note")])
        return split

    def change(self, series: Series, day: date, issued: pd.Timestamp | None = None) -> Split:
        """Between the last two issues made by `issued`: by default, the last two that have the whole day if two do."""
        found, start = self._issues(series, day, issued), self._database.bounds(day, day)[0]
        ahead = [each for each in found if each.issued <= start]
        pair = (ahead if len(ahead) > 1 and issued is None else found)[-2:]
        if len(pair) == 2:
            later = self._own_rows(pair[1], day)
            earlier = self._own_rows(pair[0], day).reindex(later.index)
            if len(table := _known(later.index, earlier=earlier["forecast"], later=later["forecast"])):
                table["change"] = table["later"] - table["earlier"]
                return self._split("change", series, day, pair, table, later[ADJUSTMENTS] - earlier[ADJUSTMENTS])
        cause = f"Only one issue so far has forecast {day}"
        raise DataError(Finding("no-issues", cause, "To see each day's forecast move, set days = 2 in the project"))

    def _split(
        self, kind: Any, series: Series, day: date, pair: list[Issue], table: pd.DataFrame, adjusted: pd.Series
    ) -> Split:
        members, rest, findings = None, MODEL if kind == "miss" else READINGS, []
        own, weathers, zeros = {series.name: pair}, [], np.zeros(len(table))
        causes: dict[str, Floats] = {} if kind == "miss" else {WEATHER: zeros, REFIT: zeros}
        if series.is_total:
            own = self._members_issues(pair)
            members, largest = self._by_member(own, day, table[kind])
            if len(own) > self._most_members:
                own, rest = {}, MEMBERS
                causes = {f"{SERIES}: {name}": share.to_numpy() for name, share in largest.items()}
        for name, its in own.items():
            try:
                effects, means = self._causes_of(its, day)
            except DataError as error:
                cause = (
                    f"{name!r} can't be forecast again, so its weather's part is in the {rest}'s: {error.finding.cause}"
                )
                findings.append(Finding("split-incomplete", cause, error.finding.fix))
                continue
            for cause, effect in effects.reindex(table.index).items():
                causes[cause] = causes.get(cause, zeros) + np.nan_to_num(effect.to_numpy())
            weathers += means
        weather = pd.DataFrame(weathers, columns=["variable", "before", "after"])
        if len(own) > 1:
            weather = weather.groupby("variable", sort=False, as_index=False).mean()
        for variable in weather["variable"][weather["after"].isna()]:
            cause = f"No {variable} has been observed for {day}, so its forecast's error counts as the model's"
            findings.append(Finding("split-incomplete", cause, "Add it to the weather"))
        # What an adjustment adds is a difference of two loads, so the same one differs in its last digits.
        rounding, added = 1e-9 * np.abs(table.to_numpy()).max(), adjusted.reindex(table.index).to_numpy()
        causes[ADJUSTMENTS] = np.where(np.abs(added) > rounding, added, 0)
        causes[rest] = table[kind].to_numpy() - sum(causes.values())
        return Split(
            kind,
            series,
            day,
            [issue.issued for issue in pair],
            pd.DataFrame({"time": table.index, **{name: table[name].to_numpy() for name in table}, **causes}),
            list(causes),
            weather,
            {name: mean for name, mean in self._named_adjustments(pair, table.index).items() if abs(mean) > rounding},
            members,
            findings,
        )

    def _causes_of(self, pair: list[Issue], day: date) -> tuple[pd.DataFrame, list[_Means]]:
        """One meter's parts that take forecasting again, by time, and its weather before and after."""
        key = day, *(issue.issue_id for issue in pair)
        if key not in self._causes:
            again = _Again(self._workplace, self._series[pair[0].series_id], day, self._cache)
            assumed = [self._weather(issue.weather_id) for issue in pair]
            if len(pair) == 1:
                effects, after = again.miss(pair[0], assumed[0])
            else:
                effects, after = again.change(pair, assumed), assumed[1]
            times = effects.index.intersection(assumed[-1].index)
            variables = assumed[-1].columns
            means = (
                mean_of_known(each.reindex(times, columns=variables).to_numpy(float), 0) for each in (assumed[0], after)
            )
            self._causes[key] = effects, list(zip(variables, *means, strict=True))
        return self._causes[key]

    def _issues(self, series: Series, day: date, by: pd.Timestamp | None) -> list[Issue]:
        found = self._database.issues(self._database.covering(day, day), issues.c.series_id + 0 == series.series_id)
        found = [each for each in found if by is None or each.issued <= by]
        if not found:
            cause = f"No forecast of {series.name!r} for {day} was issued" + (f" by {by:%Y-%m-%d %H:%M}" if by else "")
            raise DataError(Finding("no-issues", cause, "Choose a day that wattfit run has forecast"))
        return found

    def _own_rows(self, issue: Issue, day: date) -> pd.DataFrame:
        """`forecast` and `adjustments` on a day, by time."""
        start, stop = self._database.bounds(day, day)
        wanted = intervals.c.issue_id == issue.issue_id, intervals.c.time >= start, intervals.c.time < stop
        query = sa.select(*intervals.c["time", "forecast", ADJUSTMENTS]).where(*wanted).order_by(intervals.c.time)
        return self._database.frame(query, index="time")

    def _rows(self, these: Sequence[Issue], day: date) -> pd.DataFrame:
        """The same by series and time, for issues of one time."""
        ids, at = {issue.series_id for issue in these}, issues.c.issued == these[0].issued
        rows = self._database.forecasts_of((day, day), ids, ["forecast", ADJUSTMENTS], at)
        return rows.set_index(["series_id", "time"])

    def _actual(self, series: Series, day: date) -> pd.Series:
        return self._workplace.readings(series, self._database.actuals_of(series.series_id, day, day))

    def _members_issues(self, pair: list[Issue]) -> dict[str, list[Issue]]:
        """Those of the members that are in each of a total's issues."""
        at = [self._issues_at(issue.issued) for issue in pair]
        names = [name for name in pair[-1].members if all(name in each for each in at)]
        return {name: [each[name] for each in at] for name in names if at[0][name].series_id == at[-1][name].series_id}

    def _by_member(self, own: dict[str, list[Issue]], day: date, whole: pd.Series) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Each one's mean share of `whole`, those that go its way first; and theirs by time, less adjustments."""
        if not own:
            return pd.DataFrame({"series": [], "mean": []}), pd.DataFrame(index=whole.index)
        names, loads = {its[0].series_id: name for name, its in own.items()}, ["forecast", ADJUSTMENTS]
        moved, *later = (self._rows(these, day)[loads] for these in zip(*own.values(), strict=True))
        if later:
            moved = later[0] - moved
        else:
            moved["forecast"] -= self._database.actuals(*self._database.bounds(day, day), names).reindex(moved.index)
        shares = moved.unstack("series_id").reindex(whole.index).fillna(0).rename(columns=names, level="series_id")
        order = shares["forecast"].mul(np.sign(whole), axis=0).sum().sort_values(ascending=False).index
        means = pd.DataFrame({"series": order, "mean": shares["forecast"][order].mean().to_numpy()})
        return means, (shares["forecast"] - shares[ADJUSTMENTS])[order[:_NAMED_MEMBERS]]

    def _named_adjustments(self, pair: list[Issue], times: pd.Index) -> dict[str, float]:
        """The last issue's, less the one before's."""
        means: dict[str, float] = defaultdict(float)
        for sign, issue in zip((1, -1), pair[::-1], strict=False):
            if issue.adjustments:
                rows = self._database.extras(issues.c.issue_id == issue.issue_id)
                rows = rows[rows["time"].isin(times) & rows["name"].str.startswith("adjustment: ")]
                for name, total in rows.groupby("name")["value"].sum().items():
                    means[name.removeprefix("adjustment: ")] += sign * total / len(times)
        return means


def _known(times: pd.Index, **columns: pd.Series) -> pd.DataFrame:
    """The rows in which every column has a value. Each column has one for each of `times`."""
    values = np.column_stack([column.to_numpy(float) for column in columns.values()])
    known = ~np.isnan(values).any(1)
    return pd.DataFrame(values[known], times[known], list(columns))


class _Again:
    """One meter's issues, made again from the readings as they are now. Values leave the adjustments out."""

    def __init__(self, workplace: Workplace, series: Series, day: date, cache: Cache) -> None:
        self._workplace, self._request, self._day = workplace, workplace.project.request, day
        self._series, self._cache = series, cache

    @cached_property
    def _history(self) -> History:
        return self._workplace.history(self._series.name)

    def miss(self, issue: Issue, assumed: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """What each variable's error added, as observations replace forecasts in turn; and those observations."""
        forecaster = self._forecaster(issue)
        observed = forecaster.observed_weather(self._history).set_index("time").reindex_like(assumed)
        if observed.fillna(assumed).equals(assumed):
            return self._no_effect(assumed, [f"{WEATHER}: {name}" for name in assumed]), observed
        outlook = self._outlook(forecaster, issue)
        weather, effects = assumed, {}
        before = self._under(forecaster, outlook, weather)
        for name in assumed:
            weather = weather.assign(**{name: observed[name].fillna(assumed[name])})
            after = self._under(forecaster, outlook, weather)
            effects[f"{WEATHER}: {name}"], before = before - after, after
        return pd.DataFrame(effects, before.index), observed

    def change(self, pair: list[Issue], assumed: list[pd.DataFrame]) -> pd.DataFrame:
        """With the later issue's readings: what its weather added under the earlier model, then what its model did."""
        earlier, later = pair
        if later.fitted == earlier.fitted and assumed[0].reindex_like(assumed[1]).fillna(assumed[1]).equals(assumed[1]):
            return self._no_effect(assumed[1], [WEATHER, REFIT])
        old = self._forecaster(earlier)
        outlook = self._outlook(old, later)
        before = self._under(old, outlook, assumed[0].combine_first(assumed[1]))
        if later.fitted == earlier.fitted:
            after = refitted = self._under(old, outlook, assumed[1])
        else:
            new = self._forecaster(later)
            renewed = self._outlook(new, later)
            # Two models may correct the same weather forecast differently, and that is the refit's doing.
            then, now = (each.weather_table().set_index("time") for each in (outlook, renewed))
            after = self._under(old, outlook, assumed[1] + (then - now).reindex_like(assumed[1]).fillna(0))
            refitted = self._under(new, renewed, assumed[1])
        return pd.DataFrame({WEATHER: after - before, REFIT: refitted - after})

    def _no_effect(self, weather: pd.DataFrame, causes: list[str]) -> pd.DataFrame:
        return pd.DataFrame(0.0, weather.index[pd.DatetimeIndex(weather.index).date == self._day], causes)

    def _forecaster(self, issue: Issue) -> Forecaster:
        """The issue's own if it is still kept, and else the same fit once more."""
        name, fitted = self._history.name, issue.fitted or issue.issued
        if kept := self._workplace.shelf.load(name, int(fitted.timestamp()), self._cache):
            return kept.forecaster
        return saved_for(self._history, self._request) or self._request.unfitted().fit(self._history, fitted)

    def _outlook(self, forecaster: Forecaster, issue: Issue) -> Outlook:
        """From no more readings than the issue had."""
        known = self._history.as_of(issue.read_until or issue.issued).load
        return forecaster.outlook(replace(self._history, load=known), issue.issued, until=self._day)

    def _under(self, forecaster: Forecaster, outlook: Outlook, weather: pd.DataFrame) -> pd.Series:
        outlook = forecaster.reforecast(outlook, weather.reset_index()) if len(weather) else outlook
        values = outlook.columns([50], self._request.costs)["forecast"] - sum(outlook.adjustment_parts().values())
        values = pd.Series(InUnit.of(self._history, self._series.unit).values(outlook.times, values), outlook.times)
        return values[outlook.times.date == self._day]
