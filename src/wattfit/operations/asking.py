"""What can be asked of a project's record: its scores, a day's miss, and a day's change."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from wattfit.data import History
from wattfit.data.dates import When, instant, local_day
from wattfit.data.days import DayGrid, day_date, day_number
from wattfit.errors import DataError, Finding
from wattfit.operations import morning, schema
from wattfit.operations.database import Database, Series
from wattfit.operations.project import DEFAULT_FILE, Project
from wattfit.operations.questions import Questions, Split
from wattfit.operations.schema import issues
from wattfit.operations.workplace import Workplace
from wattfit.reading.load_forecasts import LoadForecast
from wattfit.reading.table import matching, some_of
from wattfit.tasks.score_request import ScoreRequest
from wattfit.tasks.scorecard import Scorecard
from wattfit.tasks.scoring import scorecard, together
from wattfit.writing import PathLike

_DAYS_AHEAD = {"yesterday": -1, "today": 0, "tomorrow": 1}


def explain_miss(
    day: When, project: PathLike = DEFAULT_FILE, *, series: str | None = None, issued: When | None = None
) -> Split:
    """Split a day's error into the weather forecast's by variable, the adjustments and the model's own.

    Parameters
    ----------
    day
        The local day that was forecast: a date, "yesterday", "today" or "tomorrow".
    project
        The project file whose database has the issues.
    series
        Which series or total of a fleet. Default: the total of all.
    issued
        Take the last issue made by then. Default: the last before the day began.

    Returns
    -------
    The split, whose `table` has `forecast`, `actual`, `miss` and parts that add up to it, for each interval.
    """
    return _asked("miss", day, project, series, issued)


def explain_change(
    day: When, project: PathLike = DEFAULT_FILE, *, series: str | None = None, issued: When | None = None
) -> Split:
    """Split the move of a day's forecast between two issues into new weather, a refit, adjustments and new readings.

    Parameters
    ----------
    day, project, series
        As for `explain_miss`.
    issued
        Take the last two issues made by then. Default: the last two before the day began, or else the last two.

    Returns
    -------
    The split, whose `table` has `earlier`, `later`, `change` and parts that add up to it, for each interval.
    """
    return _asked("change", day, project, series, issued)


def score_project(
    project: PathLike = DEFAULT_FILE,
    *,
    series: str | list[str] | None = None,
    start: When | None = None,
    end: When | None = None,
    output_unit: str | None = None,
) -> Scorecard:
    """Score the issues in a project's database against the readings as they are now.

    Parameters
    ----------
    project
        The project file.
    series
        Names or patterns. Default: all, with the fleet's total at the top.
    start, end
        The first and last local days to score.
    output_unit
        The unit of the errors, such as "MW".

    Returns
    -------
    The errors overall and by lead, hour and month, and findings that say whether they have drifted.
    """
    request, workplace = ScoreRequest(start=start, end=end, output_unit=output_unit), Workplace(Project.load(project))
    with workplace.database() as database:
        chosen, has_total = _chosen(workplace, database, series)

        def cards() -> Iterator[Scorecard | None]:
            for each in chosen:
                yield scorecard(_forecasts(database, each), _history(workplace, database, each), request, each.promise)

        return together(cards(), chosen[0].name if has_total else None)


def _asked(kind: str, day: When, project: PathLike, name: str | None, issued: When | None) -> Split:
    workplace = Workplace(Project.load(project))
    by = None if issued is None else instant(issued, workplace.timezone, "`issued`")
    if isinstance(day, str) and day.lower() in _DAYS_AHEAD:
        today = by or instant(workplace.project.request.issued or morning.now(), workplace.timezone, "`issued`")
        asked = day_date(day_number(today) + _DAYS_AHEAD[day.lower()])
    else:
        asked = day_date(local_day(day, f"`{kind}`"))
    with workplace.database() as database:
        questions, (series, *others) = Questions(workplace, database), _chosen(workplace, database, name)[0]
        if others and name:
            cause = f"{name!r} matches {some_of([each.name for each in (series, *others)])}"
            raise DataError(Finding("several-series", cause, "Choose one with `series`"))
        return questions.miss(series, asked, by) if kind == "miss" else questions.change(series, asked, by)


def _chosen(workplace: Workplace, database: Database, patterns: str | list[str] | None) -> tuple[list[Series], bool]:
    """The series asked for, and whether the first is a total, which comes before its members."""
    series, run = {each.name: each for each in database.series()}, database.run_by()
    if run is None:
        raise DataError(Finding("no-issues", "No forecast has been issued here", "Run wattfit run first"))
    names = matching(series, [patterns] if isinstance(patterns, str) else patterns) if patterns else list(series)
    if not names:
        cause = f"No series that was forecast matches {patterns!r}; there are {some_of(series, 20)}"
        raise DataError(Finding("missing-series", cause, "Name one of them with `series`"))
    made = database.issues_at(run.issued)
    totals = [name for name in workplace.totals(made) if name in names]
    ranked = dict.fromkeys([*totals, *sorted(names, key=lambda name: name not in made)])
    return [series[name] for name in ranked], bool(totals)


def _forecasts(database: Database, series: Series) -> list[LoadForecast]:
    table = database.intervals(issues.c.series_id == series.series_id, columns=["forecast", *schema.BANDS])
    return [LoadForecast("the database", series.name, table.drop(columns="series_id"), series.step, series.unit)]


def _history(workplace: Workplace, database: Database, series: Series) -> History:
    """Its readings and others' forecasts, in the unit and at the step that were issued."""
    last = series.last_issued.date() + pd.Timedelta(days=1)
    actual = workplace.readings(series, database.actuals_of(series.series_id, series.first_day, last))
    first = pd.DatetimeIndex(database.bounds(series.first_day, last)[:1]) if actual.empty else actual.index[:1]
    times = DayGrid(first, series.step, day_number(last if actual.empty else actual.index[-1])).times
    history = History(times, series.step, actual.reindex(times).to_numpy(float), name=series.name, unit=series.unit)
    others = workplace.as_read(series)
    return replace(history, comparisons={name: np.asarray(others[name].reindex(times)) for name in others.columns[1:]})
