"""What there is to say this morning, gathered from the database for the site and the terminal."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wattfit.errors import DataError, Finding
from wattfit.fleet.result import named_findings
from wattfit.operations.database import Database, Issue, Series
from wattfit.operations.questions import Questions, Split
from wattfit.operations.schema import issues
from wattfit.operations.workplace import Workplace
from wattfit.tasks.drift import WINDOW_DAYS, drift_findings, drift_from, measures, measures_by
from wattfit.tasks.scorecard import at_main_lead

RECORD_DAYS = 91
NO_FORECAST = "no forecast"  # in place of a series' warnings
WORST_SERIES, MOST_TOTALS = 3, 8  # that get a page
_MOST_MEMBERS = 8  # of a total whose miss and change are split by cause every morning
_MOST_DRIFTS = 3  # named among a fleet's warnings


@dataclass(frozen=True, eq=False)
class Briefing:
    """One series or total."""

    series: Series
    issue: Issue
    day: date  # tomorrow, or today if the forecast ends sooner
    table: pd.DataFrame  # the issue's intervals, with their bands and parts
    actual: pd.Series  # the last days' readings
    change: Split | None
    miss: Split | None  # of the last day that has readings
    record: pd.DataFrame  # the `daily_scores` of forecasts a day ahead
    findings: Sequence[Finding]

    @cached_property
    def on_day(self) -> pd.DataFrame:
        return self.table[(self.table["time"].dt.date == self.day) & self.table["forecast"].notna()]

    @cached_property
    def peak(self) -> pd.Series | None:
        return self.on_day.iloc[self.on_day["forecast"].argmax()] if len(self.on_day) else None

    @cached_property
    def lately(self) -> dict[str, float] | None:
        """The `measures` of the last fortnight scored."""
        return measures(self.record.tail(WINDOW_DAYS)) if len(self.record) else None

    def summary(self) -> dict[str, Any]:
        peak, lately, brief = self.peak, self.lately, ("day", "issued", "miss", "change", "mean_absolute", "parts")
        splits = {"change": self.change, "miss": self.miss}
        return {
            "series": self.series.name,
            "unit": self.series.unit,
            "day": self.day,
            "peak": None if peak is None else peak[["time", "forecast", "p5", "p95"]].to_dict(),
            **{kind: each and {k: v for k, v in each.summary().items() if k in brief} for kind, each in splits.items()},
            "lately": lately,
            "promise": self.series.promise,
        }


@dataclass(frozen=True, eq=False)
class Briefings:
    issued: pd.Timestamp
    pages: Sequence[Briefing]  # the one series or the fleet's total; then other totals, and the worst series
    overview: pd.DataFrame | None  # of a fleet: a row for each series and total
    findings: Sequence[Finding]  # all that bear on this morning
    credits: Sequence[str]  # of what was downloaded


def brief(workplace: Workplace, database: Database, findings: Sequence[Finding], in_full: bool) -> Briefings:
    """About the newest run. Unless `in_full`, there is only the first page."""
    run = database.run_by()
    assert run is not None
    made, today = database.issues_at(run.issued), run.issued.date()
    by_id = {each.series_id: each for each in database.series()}
    series = {name: by_id[issue.series_id] for name, issue in made.items()}
    totals = workplace.totals(made)
    names, overview, drifts = list(made), None, list[Finding]()
    if len(made) > 1:
        overview, drifts = _overview(database, made, series, today)
        overview["is_total"] = overview["series"].isin(totals)  # as is a parent that has its own meter
        meters = overview[overview["series"].isin({*workplace.fleet.names} - {*totals})].sort_values(
            ["error", "band"], ascending=False
        )
        failed = {"series": [name for name in workplace.fleet.names if name not in made], "warnings": NO_FORECAST}
        overview = pd.concat([overview, pd.DataFrame(failed).assign(is_total=False)], ignore_index=True)
        names = [*totals[:MOST_TOTALS], *meters["series"][:WORST_SERIES]]
    names = names if in_full else names[:1]
    records = database.scores(today - timedelta(days=1), RECORD_DAYS, [series[name].series_id for name in names])
    questions = Questions(workplace, database, _MOST_MEMBERS)
    pages = [_briefing(database, questions, series[name], made[name], records) for name in names]
    if overview is None:
        own = [*findings, *run.findings, *pages[0].findings]
    else:
        of_totals = {
            page.series.name: page.findings[len(page.issue.findings) :] for page in pages if page.issue.members
        }
        own = [*findings, *run.findings, *named_findings(of_totals | {"": []}), *drifts]
    return Briefings(run.issued, pages, overview, list(dict.fromkeys(own)), workplace.credits)


def _briefing(
    database: Database, questions: Questions, series: Series, issue: Issue, records: pd.DataFrame
) -> Briefing:
    today = issue.issued.date()
    day = min(today + timedelta(days=1), issue.last_time.date())
    table = database.intervals(issues.c.issue_id == issue.issue_id).drop(columns=["series_id", "issued"])
    days_back = timedelta(days=14 if series.step.days else 2)
    actual = database.actuals_of(series.series_id, today - days_back, today)
    scores = records[records["series_id"] == series.series_id]
    record = at_main_lead(scores)
    change = _if_any(questions.change, series, day) or _if_any(questions.change, series, today, issue.issued)
    miss = _if_any(questions.miss, series, scores["day"].max()) if len(scores) else None
    findings = [*issue.findings, *drift_findings(record, series.promise)]
    return Briefing(series, issue, day, table, actual, change, miss, record, findings)


def _if_any(question: Callable[..., Split], *about: Any) -> Split | None:
    try:
        return question(*about)
    except DataError as error:
        if error.finding.code not in ("no-issues", "no-readings"):
            raise
        return None


def _overview(
    database: Database, made: dict[str, Issue], series: dict[str, Series], today: date
) -> tuple[pd.DataFrame, list[Finding]]:
    """Errors and changes are in percent of the mean load. `band` is the mean width of the 90% band, likewise."""
    ids, issued = [each.series_id for each in series.values()], next(iter(made.values())).issued
    day = min(today + timedelta(days=1), max(issue.last_time for issue in made.values()).date())
    rows = database.forecasts_of((day, day), ids, ["forecast", "p5", "p95"]).dropna()
    coming = rows[rows["issued"] == issued]
    before = rows[rows["issued"] < issued].drop_duplicates(["series_id", "time"], keep="last")
    coming = coming.merge(before[["series_id", "time", "forecast"]], "left", ["series_id", "time"], suffixes=("", "_0"))
    groups = coming.assign(
        size=coming["forecast"].abs(),
        band=coming["p95"] - coming["p5"],
        moved=coming["forecast"] - coming["forecast_0"],
    ).groupby("series_id")
    means, peaks = groups[["size", "band", "moved"]].mean(), coming.loc[groups["forecast"].idxmax()]

    days = database.scores(today - timedelta(days=1), WINDOW_DAYS, ids).query("lead_days == 1")
    lately = measures_by(days, days["series_id"])
    last = days[days["day"] == days["day"].max()] if len(days) else days
    usual_load = days.groupby("series_id")["mean_load"].mean()  # the last day's own may be next to nothing
    drifts = {
        name: drift_from(each.promise, now)
        for name, each, now in zip(series, series.values(), lately.reindex(ids).to_dict("records"), strict=True)
        if each.promise
    }
    table = pd.DataFrame(
        {
            "series": list(series),
            "is_total": [each.is_total for each in series.values()],
            "unit": [each.unit for each in series.values()],
            "peak": peaks.set_index("series_id")["forecast"].reindex(ids),
            "peak_time": peaks.set_index("series_id")["time"].reindex(ids),
            "change": (100 * means["moved"] / means["size"]).reindex(ids),
            "band": (100 * means["band"] / means["size"]).reindex(ids),
            "last_error": (100 * last.set_index("series_id")["mae"] / usual_load).reindex(ids),
            **{name: lately[name].reindex(ids) for name in ("error", "bias", "coverage")},
            "warnings": [
                ", ".join(
                    dict.fromkeys(f.code for f in [*issue.findings, *drifts.get(name, [])] if f.severity != "note")
                )
                for name, issue in made.items()
            ],
        }
    ).replace([np.inf, -np.inf], np.nan)
    drifting = [name for name in table.sort_values("error", ascending=False)["series"] if drifts.get(name)]
    findings = named_findings({name: drifts[name][:1] for name in drifting[:_MOST_DRIFTS]} | {"": []})
    if (more := len(drifting) - _MOST_DRIFTS) > 0:
        findings[-1] = replace(findings[-1], cause=f"{findings[-1].cause} ({more:,} more series have drifted)")
    return table.reset_index(drop=True), findings
