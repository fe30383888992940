"""`score`: forecasts that were issued, wattfit's or anyone's, against what the meter read."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from wattfit.data import HOUR, History
from wattfit.data.dates import local_day
from wattfit.data.days import day_date
from wattfit.data.resampling import interval_ends, resample
from wattfit.data.shaping import convert_columns
from wattfit.errors import DataError, Finding
from wattfit.reading import ReadOptions, read_many
from wattfit.reading.load_forecasts import LoadForecast, read_load_forecasts
from wattfit.reading.options import Source, listed
from wattfit.reading.table import some_of
from wattfit.tasks.amounts import InUnit
from wattfit.tasks.drift import Promise, drift_findings
from wattfit.tasks.score_request import ScoreRequest
from wattfit.tasks.scorecard import NAIVE, Scorecard, lead_days, local_days, with_actuals
from wattfit.tasks.verbs import takes
from wattfit.units import is_energy

_OTHER_UNIT = 30  # a forecast so many times too large or small is no error of forecasting
_POWER_OR_ENERGY = 1.8  # the same, where it has no unit and its step makes those two differ
_SHIFT_GAIN = 0.6  # moved by one interval, a forecast whose error falls to this share of itself is labelled otherwise


@takes(ScoreRequest)
def score_issued(forecasts: Source, request: ScoreRequest) -> Scorecard:
    """Score forecasts that were issued against what the meter read, as `wattfit score` does.

    Parameters
    ----------
    forecasts
        Files or frames of forecasts, with any number of issues. Where several forecast the same days, the first is
        scored and the others are its rivals.

    Returns
    -------
    The errors overall and by lead, hour and month, and findings that say whether they have drifted.
    """
    return run(forecasts, request, ReadOptions())


def run(forecasts: Source, request: ScoreRequest, options: ReadOptions) -> Scorecard:
    """`options` are for the readings. Forecasts share only their zone, and how dates and numbers are written."""
    given = listed(request.actual)
    if not given:
        raise DataError(Finding("bad-option", "Forecasts are scored against readings", "Name those with `actual`"))
    histories = given if all(isinstance(each, History) for each in given) else read_many(given, options)
    own = ReadOptions(
        timezone=histories[0].timezone,
        labels=request.forecast_labels,
        load_column=request.forecast_column,
        unit=request.forecast_unit,
        **{name: getattr(options, name) for name in ("series_column", "date_order", "decimal")},
    )
    issued, findings = read_load_forecasts(forecasts, own)
    replays = read_load_forecasts(request.backtest, own)[0] if request.backtest is not None else []
    ours, past = _by_series(issued, histories), _by_series(replays, histories)

    cards = []
    for history in (history for history in histories if history.name in ours):
        promised = scorecard(past[history.name], history, ScoreRequest()) if history.name in past else None
        promise = Promise.of(promised.by_day, "the backtest") if promised else None
        cards.append(scorecard(ours[history.name], history, request, promise))
    if unmatched := {each.series for each in issued} - {each.series for own in ours.values() for each in own}:
        findings.append(Finding("series-unscored", f"There are no readings of {some_of(sorted(map(str, unmatched)))}"))
    card, about_readings = together(cards), histories[0].findings if len(histories) == 1 else ()
    return replace(card, findings=(*about_readings, *findings, *card.findings))


def scorecard(
    forecasts: Sequence[LoadForecast], history: History, request: ScoreRequest, promise: Promise | None = None
) -> Scorecard | None:
    """One series', or None if nothing that was forecast has been read. `promise` is what drift is measured from."""
    history = resample(history, max([history.step, *filter(None, (each.step for each in forecasts))]))
    results = InUnit.of(history, request.output_unit)
    (source, ours), *rivals = _by_forecaster([(each.source, _conformed(each, history)) for each in forecasts])
    days = local_days(ours["time"]).dt.date
    if request.start is not None:
        ours = ours[days >= day_date(local_day(request.start, "`start`"))]
    if request.end is not None:
        ours = ours[days[ours.index] <= day_date(local_day(request.end, "`end`"))]

    actual = pd.Series(history.load, history.times)
    others = {name: pd.Series(values, history.times) for name, values in history.comparisons.items()}
    rows = with_actuals(ours.dropna(subset="forecast"), actual, others)
    rows = rows.assign(**{name: _at_same_lead(table, rows) for name, table in rivals})
    scored = rows.dropna(subset="actual").sort_values(["time", "issued"], ignore_index=True)
    if scored.empty:
        return None
    may_be_energy = history.unit and any(each.unit is None and each.step not in (None, HOUR) for each in forecasts)
    findings = _misreadings(scored, actual, source, _POWER_OR_ENERGY if may_be_energy else _OTHER_UNIT)
    scored = results.table(scored.drop(columns="lead_days")).assign(lead_days=scored["lead_days"])
    names = [NAIVE, *others, *(name for name, _ in rivals)]
    card = Scorecard(history.name, scored, names, results.unit, len(rows) - len(scored), promise)
    return replace(card, findings=(*findings, *drift_findings(card.by_day, promise)))


def together(cards: Iterable[Scorecard | None], headline: str | None = None) -> Scorecard:
    """Several series as one scorecard: that of the series `headline`, which comes first, or else of all their rows."""
    kept: list[Scorecard] = []
    rows, findings = [], []
    for card in filter(None, cards):
        if not kept or kept[0].name != headline:
            kept.append(card)
        rows.append(card.row())
        findings += [replace(each, cause=f"In {card.name!r}, {_lowered(each.cause)}") for each in card.findings]
    if not kept:
        cause = "None of the intervals that were forecast has a reading"
        raise DataError(Finding("no-readings", cause, "Check the dates, the zone and the series' names"))
    if len(rows) == 1:
        return kept[0]
    if len(units := {str(card.unit) for card in kept}) > 1:
        raise DataError(Finding("mixed-units", f"The series are in {some_of(sorted(units))}", "Add `output_unit`"))
    card = kept[0]
    if len(kept) > 1:
        scored = pd.concat([each.scored.assign(series=each.name) for each in kept], ignore_index=True)
        rivals = list(dict.fromkeys(name for each in kept for name in each.rivals))
        card = Scorecard(f"{len(kept):,} series", scored, rivals, card.unit, sum(each.waiting for each in kept))
    series = pd.DataFrame(rows).sort_values("error_percent", ascending=False, ignore_index=True)
    return replace(card, series=series, findings=findings)


def _lowered(cause: str) -> str:
    return cause[:1].lower() + cause[1:]


def _by_series(forecasts: Sequence[LoadForecast], histories: Sequence[History]) -> Mapping[str, list[LoadForecast]]:
    """Forecasts of one series go with the readings of one series, whatever each calls it."""
    names, found = {history.name for history in histories}, dict[str, list[LoadForecast]]()
    is_lone = len(histories) == 1 and len({each.series for each in forecasts} - {None}) <= 1
    for each in forecasts:
        if each.series is None and not is_lone and len(histories) > 1:
            cause = f"{each.source} names no series, and the readings have {some_of(sorted(names))}"
            raise DataError(Finding("several-series", cause, "Choose one with `series`"))
        name = histories[0].name if is_lone or each.series is None else each.series
        if name in names:
            found.setdefault(name, []).append(each)
    return found


def _conformed(forecast: LoadForecast, history: History) -> pd.DataFrame:
    """In the history's unit, and at its step. Quantiles of shorter intervals don't add up, and are dropped."""
    table, step = forecast.table, forecast.step or history.step
    if forecast.unit not in (None, history.unit):
        table = convert_columns(table, table.columns.drop(["time", "issued"]), forecast.unit, _unit_of(history), step)
    if step >= history.step:
        return table
    places = history.times.searchsorted(table["time"], "right") - 1
    inside = (places >= 0) & (table["time"] < history.times[-1] + history.step).to_numpy()
    starts = pd.Series(history.times[places], table.index, name="time")
    groups = table[inside].groupby([starts, "issued"], dropna=False)["forecast"]
    lengths = (interval_ends(history.times, history.step) - history.times) // step
    joined = groups.sum() if is_energy(history.unit) else groups.mean()
    needed = pd.Series(lengths, history.times).reindex(joined.index.get_level_values("time")).to_numpy()
    return joined[groups.count() == needed].reset_index()


def _unit_of(history: History) -> str:
    if history.unit is None:
        raise DataError(Finding("unit-needed", "The forecasts have a unit, and the readings none", "Add `unit`"))
    return history.unit


def _by_forecaster(tables: list[tuple[str, pd.DataFrame]]) -> list[tuple[str, pd.DataFrame]]:
    """A table that mostly forecasts again what an earlier one did is someone else's. Any other carries that one on."""
    groups: list[tuple[str, pd.DataFrame]] = []
    for name, table in tables:
        for number, (first, earlier) in enumerate(groups):
            if np.isnan(_at_same_lead(earlier, table)).mean() > 0.5:
                groups[number] = first, pd.concat([earlier, table], ignore_index=True)
                break
        else:
            taken = [*dict(groups), NAIVE, "actual", "lead_days", *tables[0][1]]
            groups.append((f"{name} ({len(groups) + 1})" if groups and name in taken else name, table))
    return groups


def _at_same_lead(rival: pd.DataFrame, rows: pd.DataFrame) -> np.ndarray:
    """The rival's last forecast of each row's time, from the same day of issue where both say which that was."""
    keys = ["time"] if rival["issued"].isna().any() or rows["issued"].isna().any() else ["time", "lead_days"]
    theirs = rival.assign(lead_days=lead_days(rival)).sort_values("issued").drop_duplicates(keys, keep="last")
    wanted = rows.assign(lead_days=lead_days(rows))[keys]
    return np.asarray(wanted.merge(theirs[[*keys, "forecast"]], how="left")["forecast"], dtype=float)


def _misreadings(scored: pd.DataFrame, actual: pd.Series, source: str, doubtful_ratio: float) -> list[Finding]:
    """A file of forecasts seldom states its unit, or which end of an interval its times name."""
    forecast, read = scored["forecast"], scored["actual"]
    sizes = forecast.abs().mean(), read.abs().mean()
    if min(sizes) > 0 and max(sizes) > doubtful_ratio * min(sizes):
        cause = f"The forecasts in {source} average {sizes[0]:,.4g} and the readings {sizes[1]:,.4g}"
        return [Finding("forecast-unit-doubtful", cause, "If their units differ, pass `forecast_unit` and `unit`")]
    for shift, way in ((1, "ends, pass `forecast_labels=end`"), (-1, "ends in the readings, pass `labels=end`")):
        moved = (forecast - actual.shift(shift).reindex(scored["time"]).to_numpy()).abs().mean()
        if scored["time"].nunique() >= 72 and moved < _SHIFT_GAIN * (forecast - read).abs().mean():
            side = "earlier" if shift > 0 else "later"
            cause = f"The forecasts in {source} fit the readings far better one interval {side}"
            return [Finding("forecast-out-of-step", cause, f"If times name the intervals' {way}")]
    return []
