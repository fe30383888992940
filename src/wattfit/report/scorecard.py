"""The scores of issued forecasts in words and charts."""

import pandas as pd

from wattfit.report import theme, words
from wattfit.report.charts import Axis, Chart
from wattfit.report.marks import Bars, Line, Mark, Rule
from wattfit.report.pages import Aside, Figure, Lead, Page, Section, Table, Text, number
from wattfit.tasks.drift import Promise
from wattfit.tasks.scorecard import NAIVE, Scorecard

_HEADINGS = {"mae": "MAE", "mape": "MAPE %", "coverage": "in 90% band %", "lead_days": "days ahead"}
_HEADINGS |= {"peak_mae": "peak MAE", "peak_mape": "peak MAPE %", "error_percent": "MAE % of load"}
_NAIVE = "The naive forecast is the reading at the same time in the last week that was known."
_WORST_SERIES, _MOST_NAMED = 10, 9


def text(card: Scorecard) -> Text:
    unit = f"; errors in {card.unit}" if card.unit else ""
    lines: Text = [Lead(f"{card.name}, {_span(card)}{unit}"), "", _table("", card.errors)]
    if card.coverage:
        covered = [f"{band} covers {percent:.1f}%" for band, percent in card.coverage.items()]
        lines += ["", "; ".join([f"Pinball loss {words.format_number(card.pinball)}", *covered]) + "."]
    for table in _breakdowns(card):
        lines += ["", table]
    return [*lines, "", *map(Aside, _small_print(card))]


def page(card: Scorecard) -> Page:
    ours, hours = card.errors.iloc[0], card.by_hour
    naive = (card.scored[NAIVE] - card.scored["actual"]).abs().mean()
    answer = f"The forecasts missed by {number(ours['mae'], card.unit)} on average"
    answer += f", where the naive one missed by {number(naive, card.unit)}." if naive > 0 else "."
    figures = [Figure("Bias", words.signed(ours["bias"], card.unit), "forecast less actual")]
    figures += [Figure("MAPE", number(ours["mape"], "%", 3))] if ours["mape"] >= 0 else []
    figures += [Figure(f"In the band {name}", number(held, "%", 3)) for name, held in [*card.coverage.items()][:1]]
    by_hour: list[Mark] = [
        Bars(hours["hour"], hours["mae"], label="Average miss", colour=theme.TINT),
        Line(hours["hour"], hours["bias"], label="Bias", colour=theme.VERMILION),
    ]
    charts = [Chart("By hour", by_hour, words.HOURS_AXIS, Axis("Error", card.unit))] if len(hours) > 1 else []
    tables = [table for table in _breakdowns(card) if table.title != "By hour"]
    return Page(
        f"Issued forecasts of {card.name}, {_span(card)}",
        answer,
        figures=figures,
        sections=[
            Section("How close they came", [record_chart(card.by_day, card.promise), _table("Overall", card.errors)]),
            Section("Where they miss", [*charts, *tables]),
        ],
        findings=card.findings,
        notes=_small_print(card),
    )


def record_chart(days: pd.DataFrame, promise: Promise | None) -> Chart:
    """Each day's error, from `daily_scores`."""
    load, when = days["mean_load"].mean() / 100 or float("nan"), pd.to_datetime(days["day"])
    if len(days) <= _MOST_NAMED:  # a time axis of a few days would be marked in hours
        when = [f"{day.day} {day:%b}" for day in when]
    else:
        when -= pd.Timedelta(hours=12)  # a date's mark is then under the middle of its bar
    marks: list[Mark] = [Bars(when, days["mae"] / load, label="Forecast", colour=theme.BLUE)]
    if promise:
        marks.append(Rule(y=promise.error, label=words.capital(promise.source), colour=theme.VERMILION, dash=1))
    naive = days["naive_mae"].mean() / load  # drawn, it would flatten the bars
    caption = f"Taking the same time last week missed by {naive:.1f}% on average." if naive > 0 else ""
    share = Axis("Share of the mean load", "%", zero=True)
    return Chart("Each day's average miss", marks, Axis("Day"), share, height=190, caption=caption)


def _span(card: Scorecard) -> str:
    return words.span(card.scored["time"].min(), card.scored["time"].max())


def _breakdowns(card: Scorecard) -> list[Table]:
    tables = {"By lead": card.by_lead, "By month": card.by_month, "By hour": card.by_hour}
    shown = [_table(title, table) for title, table in tables.items() if len(table) > (title == "By hour")]
    return shown + ([] if card.series is None else [_table("The worst series", card.series.head(_WORST_SERIES))])


def _table(title: str, frame: pd.DataFrame) -> Table:
    names = {name: _HEADINGS.get(name, name.replace("_mae", " MAE")) for name in frame}
    return Table(title, frame.dropna(axis=1, how="all").rename(columns=names), lined_up="series" not in frame)


def _small_print(card: Scorecard) -> list[str]:
    lines = [_NAIVE]
    if promise := card.promise:
        lines.append(
            f"A day ahead, {promise.source} missed by {promise.error:.1f}% of the load over {promise.days} days."
        )
    return lines + (
        [f"{card.waiting:,} intervals have no reading so far, and were not scored."] if card.waiting else []
    )
