"""An explanation in words and charts."""

import pandas as pd

from wattfit.data import DAY
from wattfit.report import theme, words
from wattfit.report.charts import Axis, Chart
from wattfit.report.forecast import weather_chart
from wattfit.report.marks import Bars, Line, Rule
from wattfit.report.pages import Figure, Lead, Page, Section, Table, Text, number
from wattfit.report.parts import COLOURS, label, parts_chart
from wattfit.tasks.comparison import Comparison
from wattfit.tasks.explain import Explanation

_NAMES = {
    "per": "the change in the number of units",
    "weekday": "the day of the week",
    "holiday": "the holiday",
    "season": "the time of year",
    "base": "the base load",
    "margin": "the loss's margin",
}
_WORTH_NAMING = 0.15  # of the largest part


def text(result: Explanation) -> Text:
    rows, is_daily = result.day_table, result.history.step.days
    if result.per_degree is not None:
        rows = rows.merge(result.per_degree)
    labels = rows["time"].dt.strftime("%Y-%m-%d" if is_daily else "%H:00").rename("day" if is_daily else "hour")
    hours = rows.drop(columns="time").groupby(labels).mean()
    places = words.decimals(hours["forecast"].abs().max(), 5)
    lines: Text = [Lead(answer(result)), "", Table("", hours.loc[:, hours.any()].reset_index(), decimals=places)]
    if result.comparison:
        parts = result.comparison.parts.set_index("part")
        names = {"then": str(result.comparison.day), "now": str(result.day)}
        shown = parts[parts.any(axis=1)].rename(columns=names).reset_index()
        lines += ["", Lead(difference(result, result.comparison)), Table("", shown, decimals=places)]
    if result.what_if is not None:
        shown = result.what_if.drop(columns=["peak", "peak_change"] if is_daily else [])
        lines += ["", Table("", shown, decimals=places)]
    return lines


def page(result: Explanation) -> Page:
    outlook, peak, unit = result.outlook, result.peak, result.unit
    history = outlook.observed.history
    weather = weather_chart(outlook)
    sections = [Section("The parts", [parts_chart(result.parts, unit, history.step), _parts_table(result)])]
    if result.comparison:
        heading = f"Why it differs from {_past_day(result, result.comparison)}"
        sections.append(Section(heading, _comparison(result, result.comparison)))
    if weather and result.per_degree is not None and result.what_if is not None:
        blocks: list[Chart | Table] = [
            weather,
            *_per_degree(result, result.per_degree),
            _what_if(result, result.what_if),
        ]
        sections.append(Section("If it is warmer or cooler", blocks))
    largest = _largest(peak.drop(["time", "forecast", "base"]))
    return Page(
        f"Forecast explained for {history.name}, issued {words.full_date(outlook.issued)} at {outlook.issued:%H:%M}",
        answer(result),
        figures=[
            Figure("Forecast" if history.step == DAY else "Peak", number(peak["forecast"], unit)),
            Figure("Base", number(peak["base"], unit), "average day, mild weather"),
            *(Figure(label(str(name)), words.signed(value, unit)) for name, value in largest.items()),
        ],
        sections=sections,
        findings=[*history.findings, *result.findings],
        notes=[words.source(history), f"Holidays: {outlook.model.design.calendar}."],
    )


def answer(result: Explanation) -> str:
    peak, unit, step = result.peak, result.unit, result.outlook.observed.history.step
    what = f"The {'forecast' if step == DAY else 'peak'} of {number(peak['forecast'], unit)}"
    above = peak["forecast"] - peak["base"]
    return (
        f"{what} {words.moment(peak['time'], step)} is {number(abs(above), unit, 3)} "
        f"{'above' if above >= 0 else 'below'} an average day in mild weather"
        f"{_causes(peak.drop(['time', 'forecast', 'base']), unit)}."
    )


def difference(result: Explanation, comparison: Comparison) -> str:
    change, unit = comparison.change, result.unit
    return (
        f"{words.day(result.day)} averages {number(abs(change), unit, 3)} {'more' if change >= 0 else 'less'} than "
        f"{_past_day(result, comparison)} did{_causes(comparison.parts.set_index('part')['change'], unit)}."
    )


def _past_day(result: Explanation, comparison: Comparison) -> str:
    return words.day(comparison.day) + ("" if comparison.day.year == result.day.year else f" {comparison.day.year}")


def _largest(parts: "pd.Series[float]") -> "pd.Series[float]":
    sizes = parts.astype(float).abs().nlargest(2)
    return parts[sizes.index[sizes > _WORTH_NAMING * sizes.max()]]


def _causes(parts: "pd.Series[float]", unit: str | None) -> str:
    causes = []
    for part, value in _largest(parts).items():
        name = _NAMES.get(str(part), str(part).replace("_", " "))
        ending = "" if name.endswith("s") else "s"
        causes.append(f"{name} {f'add{ending}' if value > 0 else f'take{ending} off'} {number(abs(value), unit, 3)}")
    return f": {words.listed(causes)}" if causes else ""


def _parts_table(result: Explanation) -> Table:
    step = result.outlook.observed.history.step
    means = result.day_table.drop(columns="time").mean()
    names = [*(name for name in means.index.drop("forecast") if result.day_table[name].any()), "forecast"]
    columns = {"Load": means[names]}
    if step < DAY:
        columns = {f"At {result.peak['time']:%H:%M}": result.peak[names].astype(float), "Day's mean": means[names]}
    return Table(
        str(Axis(words.day(result.day), words.load_unit(result.unit, step))),
        pd.DataFrame({"Part": list(map(label, names)), **columns}),
        caption="Heating and cooling are what the load would lose in the weather that suits it best. Recent errors "
        "are how far the last readings ran above or below what calendar and weather explain.",
        decimals=words.decimals(abs(result.peak["forecast"])),
    )


def _comparison(result: Explanation, comparison: Comparison) -> list[Chart | str]:
    step = result.outlook.observed.history.step
    unit = words.load_unit(result.unit, step)
    changes = comparison.parts.set_index("part")["change"]
    changes = changes[changes.abs() >= 0.005 * changes.abs().max()].sort_values(key=abs, ascending=False)
    bars = [
        Bars([value], [label(str(part))], colour=COLOURS.get(str(part), theme.INK)) for part, value in changes.items()
    ]
    blocks: list[Chart | str] = [
        difference(result, comparison),
        Chart("What changes", [*bars, Rule(x=0)], Axis("Change in mean load", unit), height=26 * len(bars) + 10),
    ]
    if step < DAY:
        past, coming = comparison.past, result.day_table
        lines = [
            Line(_hours(past), past["actual"], label=f"{words.short_day(comparison.day)}, actual", colour=theme.INK),
            Line(_hours(coming), coming["forecast"], label=f"{words.short_day(result.day)}, forecast", dash=1),
        ]
        blocks.append(Chart("The two days", lines, words.HOURS_AXIS, Axis("Load", unit), height=180))
    return blocks


def _hours(table: pd.DataFrame) -> "pd.Series[float]":
    return table["time"].dt.hour + table["time"].dt.minute / 60


def _per_degree(result: Explanation, table: pd.DataFrame) -> list[Chart]:
    history = result.outlook.observed.history
    if history.step == DAY:
        return []
    hourly = table.groupby(table["time"].dt.hour)["per_degree"].mean()
    degree = words.degrees(1, history.temperature_unit)
    axis = Axis("Change in load", words.load_unit(result.unit, history.step))
    bars = [Bars(hourly.index, hourly, colour=theme.VERMILION), Rule(y=0)]
    return [Chart(f"What {degree} warmer does on {words.day(result.day)}", bars, words.HOURS_AXIS, axis, height=150)]


def _what_if(result: Explanation, table: pd.DataFrame) -> Table:
    history = result.outlook.observed.history
    names = [
        f"{words.degrees(abs(change), history.temperature_unit)} {'warmer' if change > 0 else 'cooler'}"
        if change
        else "As forecast"
        for change in table["degrees_warmer"]
    ]
    headings = {"peak": "Peak", "peak_change": "Change", "mean": "Mean", "mean_change": "Change"}
    if history.step == DAY:
        headings = {"mean": "Load", "mean_change": "Change"}
    frame = table.assign(weather=names)[["weather", *headings]].rename(columns=headings | {"weather": "Weather"})
    title = str(Axis(f"{words.day(result.day)} in other weather", words.load_unit(result.unit, history.step)))
    return Table(title, frame, decimals=words.decimals(table["peak"].abs().max()))
