"""A morning's briefing in words and charts: tomorrow, what changed, the last miss and the running record."""

import pandas as pd

from wattfit.operations.briefing import Briefing
from wattfit.operations.morning import Morning
from wattfit.report import splits, theme, words
from wattfit.report.charts import Axis, Chart
from wattfit.report.marks import Band, Dots, Line, Mark, Rule
from wattfit.report.pages import Aside, Figure, Lead, Page, Section, Table, Text, number
from wattfit.report.scorecard import record_chart


def text(morning: Morning) -> Text:
    first, when = morning.briefings.pages[0], f"{morning.issued:%a %Y-%m-%d %H:%M}"
    if not morning.new_issues:
        done = f"The issue of {when} is recorded already."
    elif morning.briefings.overview is None:
        done = f"Issued {when}, from {'a new' if morning.refitted else 'the kept'} model."
    else:
        refitted = f"{morning.refitted:,}" if morning.refitted else "none"
        done = f"Issued {when} for {morning.new_issues:,} series and totals, with {refitted} refitted."
    lines: Text = [done]
    if morning.issued == morning.briefings.issued:
        whose = "" if morning.briefings.overview is None else f"{first.series.name}: "
        lines.append(Lead(whose + _answer(first, words.format_amount)))
        lines += [splits.answer(each, words.format_amount) for each in (first.change, first.miss) if each]
        lines += [_record(first)] if len(first.record) else []
    return [*lines, *(Aside(f"Wrote {path}") for path in (*morning.outputs, morning.site) if path)]


def page(briefing: Briefing) -> Page:
    issue, change, miss = briefing.issue, briefing.change, briefing.miss
    sections = [Section("The forecast", [_fan(briefing), *_intervals(briefing)])]
    if change:
        sections.append(Section("What changed", [splits.answer(change), *splits.blocks(change)]))
    if miss:
        heading = "Yesterday's miss" if (issue.issued.date() - miss.day).days == 1 else "The last miss with readings"
        day = [splits.courses(miss)] if len(miss.table) > 1 else []
        sections.append(Section(heading, [splits.answer(miss), *day, *splits.blocks(miss)]))
    record = ["No forecast has been scored yet: a day is, once it has ended and its readings have come."]
    if len(briefing.record):
        record = [_record(briefing), record_chart(briefing.record, briefing.series.promise)]  # type: ignore[list-item]
    notes = [f"Readings until {_moment(issue.read_until)}."] if issue.read_until else []
    notes += [f"The model was fitted on {words.full_date(issue.fitted)}."] if issue.fitted else []
    notes += [f"The total of {len(issue.members):,} series."] if issue.members else []
    return Page(
        f"{briefing.series.name}, issued {_moment(issue.issued)}",
        _answer(briefing, number),
        figures=_figures(briefing),
        sections=[*sections, Section("The running record", record)],
        findings=[*briefing.findings, *(finding for each in (change, miss) if each for finding in each.findings)],
        notes=[" ".join(notes)],
    )


def _moment(when: pd.Timestamp) -> str:
    return f"{words.full_date(when)} at {when:%H:%M}"


def _answer(briefing: Briefing, amount: words.Amount) -> str:
    peak, unit, step = briefing.peak, briefing.series.unit, briefing.series.step
    if peak is None:
        return "This meter has never been read at the times of day that the forecast covers."
    expected = f"Expect {'' if step.days else 'a peak of '}{amount(peak['forecast'], unit)}"
    band = f"between {amount(peak['p5'], None)} and {amount(peak['p95'], unit)}"
    return f"{expected} {words.moment(peak['time'], step)}. Nine times in ten, load then is {band}."


def _record(briefing: Briefing) -> str:
    lately, promise = briefing.lately, briefing.series.promise
    assert lately is not None
    days = "the one day" if lately["days"] == 1 else f"the last {lately['days']:.0f} days"
    promised = f", against {promise.error:.1f}% in {promise.source}" if promise else ""
    held = f"The 90% band held {lately['coverage']:.0f}% of the readings."
    if pd.isna(lately["error"]):
        return f"Over {days} scored there was no load. {held}"
    return f"Over {days} scored, the average miss was {lately['error']:.1f}% of the load{promised}. {held}"


def _figures(briefing: Briefing) -> list[Figure]:
    unit, is_daily, figures = briefing.series.unit, briefing.series.step.days, []
    mean_of = "" if is_daily else "mean of "
    if (peak := briefing.peak) is not None:
        value = number(peak["forecast"], unit)
        figures.append(Figure("Forecast" if is_daily else "Peak", value, words.short_day(briefing.day)))
    if change := briefing.change:
        value = words.signed(change.mean["change"], unit)
        figures.append(Figure("Since the last issue", value, mean_of + words.short_day(change.day)))
    if miss := briefing.miss:
        value = number(miss.table["miss"].abs().mean(), unit, 3)
        figures.append(Figure("Last miss", value, mean_of + words.short_day(miss.day)))
    if lately := briefing.lately:
        value = number(lately["error"], "%", 2)
        figures.append(Figure("Running error", value, f"of the load, over {lately['days']:.0f} d"))
    return figures


def _intervals(briefing: Briefing) -> list[Table]:
    rows, series = briefing.on_day, briefing.series
    if len(rows) < 2:
        return []
    frame = pd.DataFrame(
        {
            "From": rows["time"].dt.strftime("%H:%M"),
            "Forecast": rows["forecast"],
            "Low (5%)": rows["p5"],
            "High (95%)": rows["p95"],
        }
    )
    title = str(Axis(f"{words.day(briefing.day)} in figures", words.load_unit(series.unit, series.step)))
    return [Table(title, frame, decimals=words.decimals(rows["p95"].abs().max()), folded=True)]


def _fan(briefing: Briefing) -> Chart:
    table, actual, series = briefing.table, briefing.actual, briefing.series
    times = table["time"]
    marks: list[Mark] = [
        Band(times, table["p5"], table["p95"], label="90% band", colour=theme.PALE),
        Band(times, table["p25"], table["p75"], label="50% band", colour=theme.TINT),
    ]
    if briefing.change and len(moved := briefing.change.table) > 1:
        marks.append(
            Line(moved["time"], moved["earlier"], label="Last issue", colour=theme.VERMILION, dash=1, width=1.4)
        )
    marks += [Line(times, table["forecast"], label="Forecast", colour=theme.BLUE, width=2.4)]
    if len(actual):
        actual = actual if series.step.days else actual.asfreq(series.step)  # a gap breaks the line
        marks.append((Line if len(actual) > 1 else Dots)(actual.index, actual, label="Actual", colour=theme.INK))
    load = Axis("Load", words.load_unit(series.unit, series.step))
    caption = "The dotted line marks when the forecast was issued."
    return Chart(
        "Load so far, and the forecast", [*marks, Rule(x=briefing.issue.issued, dash=2)], y=load, caption=caption
    )
