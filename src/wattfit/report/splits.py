"""A day's miss, or the change in its forecast, in words and charts."""

from itertools import cycle

import numpy as np
import pandas as pd

from wattfit.operations import questions as q
from wattfit.operations.questions import Split
from wattfit.report import theme, words
from wattfit.report.charts import Axis, Chart
from wattfit.report.marks import Bars, Dots, Line, Mark, Rule, stacked
from wattfit.report.pages import Aside, Lead, Page, Section, Table, Text, number

_NAMES = {
    q.WEATHER: "new weather",
    q.ADJUSTMENTS: "adjustments",
    q.MODEL: "the model's own",
    q.READINGS: "new readings",
    q.REFIT: "the refit",
    q.MEMBERS: "the other series",
}
_COLOURS = {q.ADJUSTMENTS: theme.PURPLE, q.REFIT: theme.GREEN} | dict.fromkeys(
    [q.MODEL, q.READINGS, q.MEMBERS], theme.GREY
)
_MOST_MEMBERS, _MOST_BARS = 5, 50


def name(part: str) -> str:
    if part.startswith(f"{q.SERIES}: "):
        return f"series {part.removeprefix(f'{q.SERIES}: ')}"
    return _NAMES.get(part) or f"the {_variable(part.removeprefix(f'{q.WEATHER}: '))} forecast"


def answer(split: Split, amount: words.Amount = number) -> str:
    """What happened, and its largest cause."""
    mean, unit, day = split.mean, split.series.unit, words.day(split.day)
    if split.kind == "change" and split.issued[-1].date() == split.day and not split.series.step.days:
        day = f"the rest of {day}"
    size, typical = mean[split.kind], split.table[split.kind].abs().mean()
    on_average = " on average" * (len(split.table) > 1)
    if split.kind == "miss":
        share = _share(typical, split.table["actual"])
        said = f"On {day} the forecast missed by {amount(typical, unit)}{share}{on_average}"
        if abs(size) > typical / 2:
            often = on_average and ("always " if np.isclose(abs(size), typical) else "mostly ")
            said += f", {often}too {'high' if size > 0 else 'low'}"
    elif not typical:
        return f"The forecast for {day} did not move."
    elif abs(size) > typical / 2:
        share = _share(abs(size), split.table["earlier"])
        said = (
            f"The forecast for {day} {'rose' if size > 0 else 'fell'} by {amount(abs(size), unit)}{share}{on_average}"
        )
    else:
        said = f"The forecast for {day} moved up and down, by {amount(typical, unit)} on average"
    if split.chief_part == q.MEMBERS:
        return f"{said}, spread over many series."
    return f"{said}. The largest part was {name(split.chief_part)}."


def text(split: Split) -> Text:
    lines: Text = [Lead(answer(split, words.format_amount)), Aside(_issues(split))]
    for table in _tables(split):
        lines += ["", table]
    return lines


def page(split: Split) -> Page:
    what = "Why the forecast missed" if split.kind == "miss" else "Why the forecast moved"
    title = f"{what}: {split.series.name}, {words.full_date(split.day)}"
    sections = [Section("The day", [courses(split)]), Section("Why", blocks(split))]
    return Page(title, answer(split), sections=sections, findings=split.findings)


def blocks(split: Split) -> list[Chart | Table | str]:
    return [_issues(split), *([_parts(split)] if len(split.table) > 1 else []), *_tables(split)]


def _issues(split: Split) -> str:
    first, *second = (f"{words.short_day(each)} at {each:%H:%M}" for each in split.issued)
    if second:
        return f"From the issue of {first} to that of {second[0]}."
    said = f"Issued {first}. A part above 0 made the forecast too high."
    said += " In a mean, highs and lows offset." * (len(split.table) > 1)
    if split.table[q.ADJUSTMENTS].any():
        where = name(q.MODEL) if q.MODEL in split.parts else "its series' part"
        said += f" An adjustment that came true shows again in {where}, with the other sign."
    return said


def _tables(split: Split) -> list[Table]:
    mean, largest, unit = split.mean, split.largest, words.load_unit(split.series.unit, split.series.step)
    shown = [*_shown(split), split.kind]
    frame = pd.DataFrame({"Part": [*(words.capital(name(part)) for part in shown[:-1]), words.capital(split.kind)]})
    frame["Mean"] = mean[shown].to_numpy()
    if len(split.table) > 1:
        frame[f"At {largest['time']:%H:%M}, the largest"] = largest[shown].to_numpy(float)
    places = words.decimals(frame.iloc[:, 1:].abs().max(axis=None), 3)
    tables = [Table(str(Axis("The parts", unit)), frame, decimals=places)]
    if split.adjustments:
        named = pd.DataFrame(split.adjustments.items(), columns=["Adjustment", "Mean"])
        tables.append(Table(str(Axis("The adjustments", unit)), named, decimals=places))
    if (split.weather["before"] != split.weather["after"]).any():
        headings = ["Variable", *(("Forecast", "Observed") if split.kind == "miss" else ("Earlier", "Later"))]
        weather = split.weather.assign(variable=split.weather["variable"].str.replace("_", " ").map(words.capital))
        tables.append(Table("The day's mean weather", weather.set_axis(headings, axis=1), decimals=1))
    if split.members is not None and q.MEMBERS not in split.parts:
        members = split.members.head(_MOST_MEMBERS).set_axis(["Series", "Mean"], axis=1)
        tables.append(Table(str(Axis("The series with the largest shares", unit)), members, decimals=places))
    return tables


def _shown(split: Split) -> list[str]:
    return [part for part in split.parts if split.table[part].any() or part == split.parts[-1]]


def _parts(split: Split) -> Chart:
    table = split.table.set_index("time")
    table = table.resample("h").mean() if len(table) > _MOST_BARS else table
    others = cycle([theme.VERMILION, theme.ORANGE, theme.SKY, theme.YELLOW, theme.BLUE])
    marks: list[Mark] = [
        Bars(
            bar.x,
            bar.y,
            base=bar.base,
            label=words.capital(name(bar.label)),
            colour=_COLOURS.get(bar.label) or next(others),
        )
        for bar in stacked(table.index, {part: table[part] for part in _shown(split)})
    ]
    middles = table.index + (table.index[1:] - table.index[:-1]).min() / 2
    marks += [Rule(y=0, colour=theme.INK, width=0.8)]
    marks += [Line(middles, table[split.kind], label=words.capital(split.kind), colour=theme.INK)]
    title = "Forecast less actual, and its parts" if split.kind == "miss" else "The move, and its parts"
    return Chart(title, marks, y=Axis("Load", words.load_unit(split.series.unit, split.series.step)), height=190)


def courses(split: Split) -> Chart:
    table, mark = split.table, Line if len(split.table) > 1 else Dots
    colours = {"forecast": theme.BLUE, "actual": theme.INK, "earlier": theme.GREY, "later": theme.BLUE}
    marks = [
        mark(table["time"], table[each], label=words.capital(each), colour=colours[each]) for each in table.columns[1:3]
    ]
    title = "Forecast and actual" if split.kind == "miss" else "The two forecasts"
    return Chart(title, marks, y=Axis("Load", words.load_unit(split.series.unit, split.series.step)), height=190)


def _share(size: float, load: pd.Series) -> str:
    return f" ({100 * size / load.abs().mean():.1f}%)" if load.any() else ""


def _variable(column: str) -> str:
    """`humidity_percent` is the humidity."""
    first, *others = column.replace("_", " ").split()
    return " ".join([first, *(word for word in others if word not in ("percent", "pct", "ms", "wm2", "c", "f"))])
