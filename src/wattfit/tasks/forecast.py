"""`forecast`: the coming load, with bands."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wattfit import metrics
from wattfit.arrays import Floats
from wattfit.data import History
from wattfit.errors import Finding, table_notes
from wattfit.model import Outlook
from wattfit.model.calibration import YEAR
from wattfit.notebook import ShownAsPage
from wattfit.reading.options import Source
from wattfit.reading.periods import exclusion_ahead
from wattfit.tasks.amounts import InUnit
from wattfit.tasks.fit import saved_for
from wattfit.tasks.handover import findings_for, hand_over
from wattfit.tasks.requests import Ahead, ForecastRequest
from wattfit.tasks.sums import Sum, adjusted, loads_of
from wattfit.tasks.verbs import MINUTE, Context, Outcome, Verb, history_for, takes
from wattfit.units import parse_quantity


@dataclass(frozen=True, eq=False, repr=False)
class Forecast(ShownAsPage):
    """One forecast. `table` is what `wattfit forecast` writes, and `outlook` the whole distribution."""

    outlook: Outlook
    request: ForecastRequest

    @property
    def history(self) -> History:
        return self.outlook.observed.history

    @property
    def findings(self) -> tuple[Finding, ...]:
        about_table = findings_for(self.history.step, self.results.unit, self.request)
        return *self.outlook.findings, *_exclusions_ahead(self.outlook), *about_table

    @cached_property
    def results(self) -> InUnit:
        return InUnit.of(self.history, self.request.output_unit)

    @cached_property
    def columns(self) -> dict[str, Floats]:
        """The loads of `intervals`."""
        columns = self.outlook.columns(self.request.percents, self.request.costs)
        return dict(zip(columns, self.results.values(self.outlook.times, np.array([*columns.values()])), strict=True))

    @cached_property
    def intervals(self) -> pd.DataFrame:
        """`time`, `forecast`, the bands and `issued`, in the results' unit, for every interval by its start."""
        return pd.DataFrame({"time": self.outlook.times, **self.columns, "issued": self.outlook.issued})

    @cached_property
    def table(self) -> pd.DataFrame:
        table = hand_over(self.intervals, self.history.step, self.results.unit, self.request).copy(deep=False)
        table.attrs = table_notes(self.results.unit, self.findings)
        return table

    @cached_property
    def peak(self) -> dict[str, Any] | None:
        """The peak after today, if the forecast runs that far: its `time`, its `forecast` and its outer `band`.

        Over one day that is the highest value forecast. Over several, some day will beat its median, so the peak is
        the `highest_reading` to expect, and `time` is only when the forecast is highest.
        """
        table, bands = self.intervals, self.request.bands
        later = (table["time"].dt.date > self.outlook.issued.date()).to_numpy()
        kept = (later if later.sum() > 1 else True) & table["forecast"].notna().to_numpy()
        if not kept.any():
            return None
        top, outer = table.loc[table["forecast"][kept].idxmax()], dict.fromkeys([*bands][:: max(1, len(bands) - 1)])
        if self.request.costs or table["time"][later].dt.date.nunique() < 2:
            values = top[["forecast", *outer]].tolist()
            return _peak(top["time"], values, list(outer), highest_reading=False)
        highest = self.paths(YEAR)[:, kept].max(1)
        return _peak(top["time"], np.quantile(highest, [0.5, *map(bands.__getitem__, outer)]), list(outer), True)

    def paths(self, count: int = 3 * YEAR) -> Floats:
        """The outlook's, in the results' unit."""
        return self.results.values(self.outlook.times, self.outlook.paths(count))

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        outlook, costs = self.outlook, self.request.costs
        return {
            "issued": outlook.issued,
            "start": outlook.times[0],
            "end": outlook.observed.time_at(int(outlook.observed.grid.ends[outlook.rows[-1]])),
            "step": self.history.step,
            "unit": self.results.unit,
            "holidays": str(outlook.model.design.calendar),
            "cost_percent": costs and 100 * costs.best_level,
            "peak": self.peak,
            "forecast": self.table,
            "findings": [*self.history.findings, *self.findings],
        }

    def as_sum(self) -> Sum:
        """In the form that adds up to a fleet's totals."""
        times, results = self.outlook.times, self.results
        loads = loads_of(self.columns, results.values(times, self.outlook.point), self.request.costs)
        if self.request.adjustments is not None:
            loads["adjusted"] = results.values(times, adjusted(self.outlook))
        return Sum.of(self.history, results.unit, times, self.outlook.issued, paths=self.paths(), **loads)

    def outcome(self, context: Context) -> Outcome:
        """Without a limit of its own, a series' is its highest reading of the past year."""
        history, own = self.history, self.as_sum()
        if context.limit is None:
            read = np.flatnonzero(~np.isnan(history.load[: self.outlook.rows[0]]))
            first = history.times.searchsorted(history.times[read[-1]] - pd.Timedelta(days=YEAR))
            limit = float(history.load[read[read >= first]].max()) * self.results.factor
        else:
            limit = parse_quantity(context.limit, own.unit, own.step)
        return Outcome(_row(own, limit), [*history.findings, *self.findings], self.table, sum=own)

    def __repr__(self) -> str:
        return f"<Forecast of {self.history.name!r}, issued {self.outlook.issued}>\n{self.table}"


@takes(ForecastRequest)
def forecast(history: History | Source, request: ForecastRequest) -> Forecast:
    """Forecast the coming load, as `wattfit forecast` does.

    Parameters
    ----------
    history
        One meter's readings and its past and coming weather, or a file or frame that `read` understands.

    Returns
    -------
    The result, whose `table` has `time`, `forecast`, a column for each quantile, and `issued`.
    """
    return run(history_for(history, request), request, Context())


def run(history: History, request: ForecastRequest, context: Context) -> Forecast:
    return Forecast(outlook_for(request.shape_history(history), request, context), request)


def outlook_for(history: History, request: Ahead, context: Context) -> Outlook:
    """From the request's saved model, or else from one fitted now."""
    saved = saved_for(history, request)
    forecaster = saved.sharing(context.cache) if saved else request.unfitted(context.cache).fit(history, request.issued)
    return forecaster.outlook(
        history, request.issued, days=request.days, until=request.until, high=request.high, low=request.low
    )


def _exclusions_ahead(outlook: Outlook) -> list[Finding]:
    """Reading finds a period after the last reading. With an earlier `issued`, one may begin in the hours forecast."""
    history = outlook.observed.history
    if history.excluded is None or any(finding.code == "exclusion-ahead" for finding in history.findings):
        return []
    starts = np.intersect1d(np.flatnonzero(history.excluded[1:] & ~history.excluded[:-1]) + 1, outlook.rows)
    return [exclusion_ahead(f"{history.times[row]:%Y-%m-%d %H:%M}") for row in starts[:1]]


def _total(total: Sum, request: ForecastRequest, limit: str | None) -> Outcome:
    table = total.with_bands(request.bands, request.costs)
    in_unit = np.nan if limit is None else parse_quantity(limit, total.unit, total.step)
    row = _row(total.having(cheapest=table["forecast"].to_numpy()), in_unit)
    return Outcome(row, table=hand_over(table, total.step, total.unit, request))


def _peak(time: pd.Timestamp, values: Any, bands: list[str], highest_reading: bool) -> dict[str, Any]:
    band = dict(zip(bands, values[1:], strict=True))
    return {"time": time, "forecast": values[0], "band": band, "highest_reading": highest_reading}


def _row(own: Sum, limit: float) -> dict[str, Any]:
    """`p_limit` is the chance that any interval passes the limit. Past tomorrow, `peak` is as in `Forecast.peak`."""
    point, times = own.arrays.get("cheapest", own.arrays["forecast"]), own.times()
    row: dict[str, Any] = {"unit": own.unit, "step_minutes": own.step / MINUTE}
    if not len(point):
        return row
    issued, highest = own.times("issued")[0], own.paths.max(1)
    return row | {
        "issued": issued,
        "last": times[-1],
        "peak": float(np.median(highest)) if (times[-1].date() - issued.date()).days > 1 else point.max(),
        "peak_time": times[point.argmax()],
        "error_percent": metrics.in_percent(np.abs(own.paths - point).mean(), point),
        "limit": limit,
        "p_limit": np.nan if np.isnan(limit) else np.mean(highest > np.float32(limit)),
    }


FORECAST = Verb("forecast", run, Forecast.outcome, _total, reconciles=True)
