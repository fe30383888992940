"""One series' morning, as a verb that a fleet can run: refit if due, forecast, and hand back all that is to be kept."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from datetime import timedelta
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from wattfit.arrays import Floats
from wattfit.data import DAY, History
from wattfit.data.days import day_date, day_number, seconds_since_1970
from wattfit.errors import DataError, Finding
from wattfit.model import Forecaster, Outlook
from wattfit.model.carried import Carried
from wattfit.model.schedule import Schedule
from wattfit.model.threads import blas
from wattfit.operations import schema
from wattfit.operations.checksums import day_checksums, day_edges
from wattfit.operations.database import Series
from wattfit.operations.models import KeptModel, ModelShelf
from wattfit.tasks import backtest, forecast
from wattfit.tasks.amounts import InUnit
from wattfit.tasks.drift import Promise
from wattfit.tasks.forecast import Forecast
from wattfit.tasks.parts import balance_point_of, parts_of
from wattfit.tasks.requests import BacktestRequest, ForecastRequest, Request
from wattfit.tasks.scorecard import daily_scores, with_actuals
from wattfit.tasks.sums import Sum
from wattfit.tasks.verbs import MINUTE, Context, Outcome, Verb

Q = TypeVar("Q", bound=Request)
_NAIVE_DAYS = 14  # of readings before the first issue, for the naive forecast and the first chart
_NO_FIT_MENDS = ("no-temperature", "too-far-ahead")
_PROMISE_LASTS_DAYS = 364
STORED_PERCENTS = tuple(float(name[1:]) for name in schema.BANDS)


@dataclass(frozen=True, kw_only=True)
class MorningRequest(ForecastRequest):
    """A forecast's options, with `issued` settled, and what earlier mornings left."""

    shelf: ModelShelf
    settings: str  # a digest of all that bears on a fit, but for the readings
    is_live: bool  # issued as of the clock
    refit: bool
    has_totals: bool
    backtest_days: int
    known: Mapping[str, Series] = field(default_factory=dict)

    def for_series(self, names: Iterable[str]) -> Self:
        names = list(names)
        known = {name: self.known[name] for name in names if name in self.known}
        return replace(super().for_series(names), known=known)

    @property
    def now(self) -> pd.Timestamp:
        return pd.Timestamp(self.issued)


def request_like(kind: type[Q], request: Request, **changes: Any) -> Q:
    """A request of another kind, with those of this one's options that it has too."""
    shared = {each.name for each in fields(kind)} & {each.name for each in fields(request)}
    return kind(**({name: getattr(request, name) for name in shared} | changes))


@dataclass(frozen=True, eq=False)
class Issued:
    result: Forecast
    history: History  # as of the issue
    request: MorningRequest
    kept: KeptModel | None  # unless the user saved the model
    promise: Promise | None

    def outcome(self, context: Context) -> Outcome:
        """Its content is the JSON that `recording` takes."""
        result, outlook, results = self.result, self.result.outlook, self.result.results
        findings = [*result.history.findings, *result.findings]
        with blas().limit(limits=1):
            parts = parts_of(outlook, balance_point_of(outlook), self.kept.calendar_for(outlook) if self.kept else None)
        named, weather = outlook.adjustment_parts(), outlook.weather_columns()
        parts |= {f"adjustment: {name}": part for name, part in named.items()}
        columns = dict(zip(parts, results.values(outlook.times, np.array(list(parts.values()))), strict=True))
        content: dict[str, Any] = _content(outlook.times, result.columns | columns, results, findings) | {
            "read_until": int(self.history.read_until.timestamp()),
            "fitted": self.kept and self.kept.fitted,
            "adjustments": [asdict(each) for each in outlook.observed.changes.adjustments if each.name in named],
            "promise": self.promise and asdict(self.promise),
            "weather": {name: values.tolist() for name, values in weather.items()},
            **self._readings(),
        }
        own = result.as_sum() if self.request.has_totals else None
        return Outcome({}, findings, sum=own, content=json.dumps(content, default=str).encode())

    def _readings(self) -> dict[str, Any]:
        """Those of the days on which any has changed since the last morning."""
        history, known, today = self.history, _known(self.history, self.request), day_number(self.request.now)
        first = min(today - _NAIVE_DAYS, day_number(known.first_day) if known else today)
        edges = day_edges(history, first, today + 1)
        checksums = day_checksums(history, edges)
        before = np.frombuffer(known.checksums if known and day_number(known.first_day) == first else b"", "<u4")
        changed = checksums != np.pad(before, (0, len(checksums)))[: len(checksums)]
        rows = edges[0] + np.flatnonzero(np.repeat(changed, np.diff(edges)))
        read = np.flatnonzero(~np.isnan(history.load))
        rows = rows[(read[0] <= rows) & (rows <= read[-1])]  # outside these, a file says nothing of a reading
        times = history.times[rows]
        return {
            "first_day": first,
            "checksums": np.r_[checksums, before[len(checksums) :]].astype("<u4").tobytes().hex(),
            "read_times": seconds_since_1970(times).tolist(),
            "readings": self.result.results.values(times, history.load[rows]).tolist() if len(rows) else [],
        }


def run(history: History, request: MorningRequest, context: Context) -> Issued:
    history = request.shape_history(history)
    if request.is_live:
        history = history.on_hand(request.now)
    if request.model is not None:
        outlook, kept = forecast.outlook_for(history, request, context), None
    else:
        outlook, kept = _with_kept_model(history, request, context)
        request.shelf.carry_on(history.name, kept)
    known = _known(history, request)
    history, promise = history.as_of(request.now), known.promise if known else None
    if request.backtest_days and kept and kept.fitted == outlook.issued_seconds and _is_spent(promise, request):
        promise = _promise(history, request, context) or promise
    return Issued(Forecast(outlook, request), history, request, kept, promise)


def outlook_from(forecaster: Forecaster, history: History, request: ForecastRequest) -> Outlook:
    horizon = {name: getattr(request, name) for name in ("days", "until", "high", "low")}
    return forecaster.outlook(history, request.issued, **horizon)


def _with_kept_model(history: History, request: MorningRequest, context: Context) -> tuple[Outlook, KeptModel]:
    """Fit only when a fit from scratch would give another model, so that the forecast is what `forecast` gives."""
    kept = None if request.refit else request.shelf.latest(history.name, request.now, context.cache)
    if kept and not kept.is_outdated(history, request.settings):
        kept.forecaster.spec = replace(kept.forecaster.spec, adjustments=request.spec.adjustments)
        try:
            outlook = outlook_from(kept.forecaster, history, request)
            if not _is_due(outlook):
                if (forecaster := kept.forecaster.ready_for(outlook)) is not kept.forecaster:
                    request.shelf.save(history.name, kept := replace(kept, forecaster=forecaster))
                return outlook, kept
        except DataError as error:  # such as other adjustments of the past
            if error.finding.code in _NO_FIT_MENDS:
                raise
    forecaster = request.unfitted(context.cache).fit(history, request.issued).sharing(context.cache, Carried())
    kept = KeptModel.of(forecaster, history, request.now, request.settings)
    try:
        outlook = outlook_from(forecaster, history, request)
        kept = kept.with_calendar(outlook, context.cache)
    finally:  # a meter that has gone is not fitted again every morning
        request.shelf.save(history.name, kept)
    return outlook, kept


def _is_due(outlook: Outlook) -> bool:
    day = outlook.observed.cutoff(outlook.issued_seconds).day
    window = Schedule(outlook.observed).window_at(day)
    return window.refit_day(window.refit_of(day)) > outlook.model.day


def _known(history: History, request: MorningRequest) -> Series | None:
    known, now = request.known.get(history.name), (history.timezone, history.step, request.result_unit(history.unit))
    return known if known and (known.timezone, known.step, known.unit) == now and not known.is_total else None


def _is_spent(promise: Promise | None, request: MorningRequest) -> bool:
    """Whether there is none, or it is a year old, or it came from a history that has since doubled."""
    if promise is None:
        return True
    age = day_number(request.now) - day_number(pd.Timestamp(promise.last_day))
    return age > (_PROMISE_LASTS_DAYS if promise.days > 0.8 * request.backtest_days else promise.days)


def _promise(history: History, request: MorningRequest, context: Context) -> Promise | None:
    """From a backtest at this morning's hour, with readings as late as this morning's."""
    first, last = day_number(history.times[np.argmax(~np.isnan(history.load))]), day_number(history.read_until) - 1
    delay = min((request.now - history.read_until).floor("h"), 2 * DAY)
    timing = {"issue_time": f"{request.now:%H:%M}", "data_delay": timedelta(seconds=delay.total_seconds())}
    start = day_date(max(last + 1 - request.backtest_days, (first + last) // 2, first + 28))
    try:
        replay = request_like(BacktestRequest, request, start=start, step=None, **timing)
        table = backtest.run(history, replay, Context(cache=context.cache)).intervals
    except DataError:  # too little history, so far
        return None
    scored = with_actuals(table, pd.Series(history.load, history.times), {})
    return Promise.of(daily_scores(scored), "the backtest")


def _total(total: Sum, request: MorningRequest, limit: str | None) -> Outcome:
    """Of a total, or of a series as it was reconciled."""
    assert forecast.FORECAST.total is not None
    outcome = forecast.FORECAST.total(total, request, limit)
    table = total.with_bands(request.bands, request.costs)
    columns = {name: table[name].to_numpy() for name in ("forecast", *request.bands)}
    content = _content(total.times(), columns, total, outcome.findings)
    content |= {"members": total.members, "first_day": day_number(request.now) - _NAIVE_DAYS}
    return replace(outcome, table=None, content=json.dumps(content).encode())


def _content(
    times: pd.DatetimeIndex, columns: Mapping[str, Floats], of: InUnit | Sum, findings: Iterable[Finding]
) -> dict[str, Any]:
    return {
        "timezone": str(times.tz),
        "step_minutes": int(of.step / MINUTE),
        "unit": of.unit,
        "times": seconds_since_1970(times).tolist(),
        "columns": {name: values.astype("<f8").tobytes().hex() for name, values in columns.items()},  # quick to write
        "findings": finding_fields(findings),
    }


def finding_fields(findings: Iterable[Finding]) -> list[dict[str, Any]]:
    return [asdict(finding) for finding in dict.fromkeys(findings)]


MORNING = Verb("forecast", run, Issued.outcome, _total, reconciles=True)
