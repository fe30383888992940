"""A forecast as a market or a scheduler takes it: one day, shorter intervals, numbered hours, round numbers."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from wattfit.arrays import Floats
from wattfit.data import DAY, HOUR
from wattfit.data.days import localize
from wattfit.errors import Finding
from wattfit.tasks.requests import HandOver
from wattfit.tasks.scores import band_percents
from wattfit.units import is_energy

_WIDER = 1.04  # than an hour's, the bands that hold a system's shorter intervals as often


def hand_over(intervals: pd.DataFrame, step: pd.Timedelta, unit: str | None, request: HandOver) -> pd.DataFrame:
    """`intervals` has `time`, `issued`, and `forecast` and any bands in `unit`. Times start intervals of `step`."""
    table, parts = intervals, request.parts_of(step)
    loads = ["forecast", *band_percents(table)]
    if request.decimals is not None:
        table = table.round(dict.fromkeys(loads, request.decimals))
    if parts > 1:
        table, step = _split(table, loads, step, parts, is_energy(unit), request.decimals), step / parts
    if request.delivery_day:
        dates = table["time"].dt.date
        day = dates.max() if request.names_last_day else min(dates.max(), table["issued"].max().date() + DAY)
        table = table[dates == day].reset_index(drop=True)
    if request.hour_ending:
        table = _numbered(table, step)
    return request.label(table, step)


def findings_for(step: pd.Timedelta, unit: str | None, request: HandOver) -> Iterator[Finding]:
    if request.parts_of(step) > 1:
        cause = "Each interval's forecast is shared out smoothly over shorter ones, and its bands suit a smooth load"
        yield Finding("step-split", cause, "For bands of the shorter intervals, give their readings", severity="note")
        if unit is None:
            cause = "The load's unit is unknown, so the shorter intervals average to the longer one, as power would"
            yield Finding("step-mean-taken", cause, "Give `unit`")


def _split(
    table: pd.DataFrame, loads: list[str], step: pd.Timedelta, parts: int, adds_up: bool, decimals: int | None
) -> pd.DataFrame:
    """Each interval keeps its energy, and its forecast keeps it through rounding too."""
    values = np.stack([_smoothly(table[name].to_numpy(), parts) for name in loads]) / (parts if adds_up else 1)
    wider = values[0] + _WIDER * (values[1:] - values[0])
    values[1:] = np.sort(np.where(values[1:] < 0, wider, wider.clip(0)), axis=0)  # bands never cross
    if decimals is not None:
        values[0] = np.diff(values[0].cumsum(1).round(decimals), prepend=0)
        values = values.round(decimals)
    split = table.loc[table.index.repeat(parts)].reset_index(drop=True)
    times = split["time"] + pd.to_timedelta(np.tile(np.arange(parts), len(table)) * (step / parts))
    return split.assign(
        time=times.astype(split["time"].dtype), **dict(zip(loads, values.reshape(len(loads), -1), strict=True))
    )


def _smoothly(means: Floats, parts: int) -> Floats:
    """(intervals, parts) with these means: the slopes of a monotone cubic through the running total.

    So load is continuous from one interval to the next, and is negative only in an interval whose mean is.
    """
    from scipy.interpolate import PchipInterpolator

    filled = pd.Series(means).ffill().bfill().fillna(0).to_numpy()
    padded = np.r_[filled[0], filled, filled[-1]]
    total = PchipInterpolator(np.arange(-1, len(means) + 2), np.r_[0, padded.cumsum()])
    slopes = parts * np.diff(total(np.arange(len(means) * parts + 1) / parts)).reshape(-1, parts)
    return np.where(np.isnan(means)[:, None], np.nan, slopes)


def _numbered(table: pd.DataFrame, step: pd.Timedelta) -> pd.DataFrame:
    """Hours count from local midnight, so a day on which the clocks change has 23 or 25."""
    times = pd.DatetimeIndex(table["time"])
    elapsed = times - localize(times.tz_localize(None).normalize(), times.tz)
    numbers = {"date": times.date, "hour_ending": elapsed // HOUR + 1}
    numbers |= {"interval": elapsed % HOUR // step + 1} if step < HOUR else {}
    return table.assign(**numbers)[["time", *numbers, *table.columns.drop("time")]]
