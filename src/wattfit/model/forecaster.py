"""The one forecaster that every command runs."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import fields, replace
from datetime import time, timedelta
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from wattfit.arrays import Ints
from wattfit.data import History, dates
from wattfit.data.adjustments import KnownChanges
from wattfit.data.cache import Cache
from wattfit.data.dates import When
from wattfit.data.days import day_date, day_number, localize
from wattfit.data.observed import Observed
from wattfit.errors import DataError, Finding
from wattfit.linear import Loss
from wattfit.metrics import Costs
from wattfit.model import advisories, issuing, saving
from wattfit.model.carried import Carried
from wattfit.model.components import COMPONENTS, Component
from wattfit.model.conforming import Meter, at_new_level, conform
from wattfit.model.fitted import Model, fit_models
from wattfit.model.issuing import Issue
from wattfit.model.named_days import Holidays, calendar_for, named_calendar
from wattfit.model.outlook import PERCENTS, Outlook
from wattfit.model.schedule import Schedule, windows_of
from wattfit.model.spec import ModelSpec, as_loss
from wattfit.model.threads import blas
from wattfit.reading import read
from wattfit.reading.options import Source, listed
from wattfit.units import parse_quantity
from wattfit.writing import whole_file

LONGEST_HORIZON_DAYS = 400


class Forecaster:
    """Forecasts one meter's load from its history, the weather and the calendar.

    Parameters
    ----------
    holidays, loss, cleaning, adjustments, per, components
        As for `ModelSpec`.
    cache
        Lets the forecasters of a fleet reuse the work that their meters have in common.
    """

    def __init__(
        self,
        holidays: Holidays = None,
        loss: Loss | str | None = None,
        *,
        cleaning: str | None = None,
        adjustments: Source | None = None,
        per: str | None = None,
        components: Sequence[Component] = COMPONENTS,
        cache: Cache | None = None,
    ) -> None:
        self.spec = ModelSpec(
            holidays=holidays, loss=loss, cleaning=cleaning, adjustments=adjustments, per=per, components=components
        )
        self._cache, self._undone = cache, KnownChanges()
        self._own_cache = Cache()  # a forecast cleans the readings that its fit has just cleaned
        self.findings: tuple[Finding, ...] = ()  # about the last fit or replay
        self._fitted: tuple[Model, Meter] | None = None

    @classmethod
    def from_spec(cls, spec: ModelSpec, cache: Cache | None = None) -> Self:
        """A forecaster of the model that a `ModelSpec` describes.

        Parameters
        ----------
        spec
            The model's options.
        cache
            As for `Forecaster`.
        """
        return cls(**{field.name: getattr(spec, field.name) for field in fields(ModelSpec)}, cache=cache)

    def sharing(self, cache: Cache | None, carried: Carried | None = None) -> Self:
        """A copy, with the same model, that shares its work with other forecasters.

        Parameters
        ----------
        cache
            As for `Forecaster`.
        carried
            Where its forecasts find the hindcasts that earlier ones made, and leave their own.
        """
        other = copy(self)
        other._cache, other._own_cache = cache, Cache()
        other._fitted = replace(self.model, carried=carried), self.meter
        return other

    @property
    def holidays(self) -> Holidays:
        return self.spec.holidays

    @property
    def loss(self) -> Loss:
        return as_loss(self.spec.loss)

    @property
    def model(self) -> Model:
        return self._require_fit()[0]

    @property
    def meter(self) -> Meter:
        return self._require_fit()[1]

    def fit(self, history: History | Source, issued: When | None = None) -> Self:
        """Learn the model from a history.

        Parameters
        ----------
        history
            The load and weather: a `History`, or a file or frame that `wattfit.read` understands.
        issued
            The time of issue, local unless it has an offset. Only what was known then is used. By default, the end of
            the last reading, with every weather forecast on hand.

        Returns
        -------
        This forecaster.
        """
        history = as_history(history, inputs=listed(self.spec.per))
        calendar, findings = calendar_for(self.holidays, history)
        known, now = _known(history, issued)
        observed = self._observed(known, None).known_at(_seconds(now))
        cutoff = observed.cutoff(_seconds(now))
        window = Schedule(observed).window_at(cutoff.day)
        refit = window.refit_of(cutoff.day)
        with blas().limit(limits=1):
            model = fit_models(observed, self.spec.components, calendar, window, [refit], self._cache)[0][refit]
        advisories.require_inputs(model, observed)
        model = replace(model, usual_known=_periods_read(observed))
        self._fitted, self._undone = (model, Meter.of(history)), observed.changes.in_unit(history.unit)
        self.findings = (*findings, *advisories.about_fit(model, observed, cutoff.row))
        return self

    def forecast(
        self,
        history: History | Source,
        issued: When | None = None,
        *,
        days: int | None = None,
        until: When | None = None,
        quantiles: Sequence[float] = PERCENTS,
        high: float | str | None = None,
        low: float | str | None = None,
        cost_under: float | None = None,
        cost_over: float | None = None,
    ) -> pd.DataFrame:
        """Forecast the load after the time of issue, as a table.

        Parameters
        ----------
        history
            The load and weather: a `History`, or a file or frame that `wattfit.read` understands.
        issued
            The time of issue, local unless it has an offset. Only what was known then is used. By default, the end of
            the last reading, with every weather forecast on hand.
        days, until
            The end: so many days after the day of issue, or that local date. Past years' weather stands in for what is
            missing. By default, the end of tomorrow, or of the weather if that is sooner.
        high, low
            Tomorrow's extremes of temperature, such as "80F". A bare number is in the data's unit.
        quantiles
            The levels of the prediction intervals, in percent.
        cost_under, cost_over
            What a unit too little and a unit too much cost. `forecast` is then the quantity with the least expected
            cost.

        Returns
        -------
        `time`, `forecast` and a column for each quantile, in the load's unit, and `issued`. Its `attrs` have the unit
        and the findings.
        """
        costs = Costs.given(cost_under, cost_over)
        return self.outlook(history, issued, days=days, until=until, high=high, low=low).table(quantiles, costs)

    def outlook(
        self,
        history: History | Source,
        issued: When | None = None,
        *,
        days: int | None = None,
        until: When | None = None,
        high: float | str | None = None,
        low: float | str | None = None,
    ) -> Outlook:
        """Forecast the load after the time of issue, as a whole predictive distribution.

        Parameters
        ----------
        history
            The load and weather: a `History`, or a file or frame that `wattfit.read` understands.
        issued
            The time of issue, local unless it has an offset. Only what was known then is used. By default, the end of
            the last reading, with every weather forecast on hand.
        days, until
            The end: so many days after the day of issue, or that local date. Past years' weather stands in for what is
            missing. By default, the end of tomorrow, or of the weather if that is sooner.
        high, low
            Tomorrow's extremes of temperature, such as "80F". A bare number is in the data's unit.
        """
        history, model = conform(as_history(history, **self.reading_defaults()), self.meter, self.model)
        known, now = _known(history, issued)
        last_day = _last_day(history, day_number(now), days, until)
        observed = self._observed(known, max(last_day or 0, day_number(now) + 1)).known_at(_seconds(now))
        cutoff = observed.cutoff(_seconds(now))
        if day_number(known.read_until) < model.day:
            cause = f"The model has seen readings up to {day_date(model.day)}, later than this forecast may know"
            raise observed.error("model-from-the-future", cause, "Give newer readings, or fit it as of this time")
        if not self.fits_adjustments(history):
            cause = f"The model was fitted with other `adjustments` of the time before {day_date(model.day)}"
            raise observed.error("model-mismatch", cause, "Fit it again with these")
        model = at_new_level(model, observed)
        extremes = [
            None if text is None else parse_quantity(str(text), history.temperature_unit) for text in (high, low)
        ]
        with blas().limit(limits=1):
            issue = Issue(model, self.loss, observed.as_of(_seconds(now)), _seconds(now), cutoff)
            outlook = issuing.forecast(issue, last_day, self._cache or self._own_cache, *extremes)
        about_calendar = [finding for finding in self.findings if finding.code in ("no-holidays", "holidays-assumed")]
        converted = [finding for finding in history.findings if finding.code == "weather-converted"]
        return replace(outlook, findings=(*converted, *about_calendar, *outlook.findings))

    def replay(
        self,
        history: History | Source,
        start: When,
        end: When,
        *,
        issue_time: str | time = "10:00",
        days_ahead: int = 1,
        data_delay: str | timedelta = timedelta(0),
        as_live: bool = False,
    ) -> Iterator[Outlook]:
        """Forecast past days as they would have been at the time: a rolling-origin backtest.

        The model is refitted as time passes, and this one is left alone. Days without weather are skipped.

        Parameters
        ----------
        history
            The load and weather: a `History`, or a file or frame that `wattfit.read` understands.
        start, end
            The first and last local days to forecast.
        issue_time
            The local time of day of each forecast.
        days_ahead
            From the day of issue to the day forecast.
        data_delay
            How long after its end a reading arrives, such as "24h".
        as_live
            Give all that `outlook` would: start at the issue, and allow for error even in observed weather.
        """
        history = as_history(history, inputs=listed(self.spec.per))
        calendar, findings = calendar_for(self.holidays, history)
        days = _replayed_days(history, start, end, days_ahead)
        midnights = pd.to_datetime(days - days_ahead, unit="D")
        clock = midnights + dates.time_of_day(issue_time, "`issue_time`")
        issues = localize(clock, history.times.tz).as_unit("s").asi8.tolist()
        as_read = self._observed(history, int(days[-1]))
        delay = int(dates.duration(data_delay, "`data_delay`").total_seconds())
        for observed, window, cutoffs in windows_of(as_read, [issued - delay for issued in issues]):
            refits = {index: window.refit_of(cutoff.day) for index, cutoff in cutoffs.items()}
            with blas().limit(limits=1):
                models, matrix = fit_models(
                    observed, self.spec.components, calendar, window, sorted({*refits.values()}), self._cache
                )
            if len(issues) - 1 in refits:
                advisories.require_inputs(models[max(models)], observed)
            self.findings = (*findings, *advisories.about_fit(models[max(models)], observed, cutoffs[max(cutoffs)].row))
            for refit, indexes in groupby(refits, refits.__getitem__):
                batch = [
                    Issue(models[refit], self.loss, observed.as_of(issues[index], delay), issues[index], cutoffs[index])
                    for index in indexes
                ]
                with blas().limit(limits=1):
                    outlooks = list(issuing.replay(batch, matrix, days_ahead, as_live))
                yield from outlooks
            del models, matrix  # before the next window builds its own

    def reforecast(self, outlook: Outlook, weather: pd.DataFrame) -> Outlook:
        """One of this model's forecasts again, with the same readings and other weather.

        Parameters
        ----------
        outlook
            What `outlook` gave.
        weather
            `time`, and any of the columns of `Outlook.weather_table`. What it lacks stays as it was.
        """
        observed, seconds = outlook.observed, outlook.issued_seconds
        with blas().limit(limits=1):
            issue = Issue(outlook.model, self.loss, observed, seconds, observed.cutoff(seconds))
            return issuing.under_other_weather(issue, outlook, weather)

    def observed_weather(self, history: History | Source) -> pd.DataFrame:
        """The columns of `Outlook.weather_table` as they were observed, and NaN where they weren't.

        Parameters
        ----------
        history
            The load and weather: a `History`, or a file or frame that `wattfit.read` understands.
        """
        history, model = conform(as_history(history, **self.reading_defaults()), self.meter, self.model)
        observed = Observed(replace(history, forecasts=()), cleaning="none", cache=self._cache)
        variables, rows = model.stations.weather(observed).variables, np.arange(len(history.times))
        columns = {
            name: observed.at_rows(variables[name], rows) for name in model.design.variables if name in variables
        }
        return pd.DataFrame({"time": history.times, **columns})

    def named_days(self, start: When, end: When) -> pd.DataFrame:
        """The `date` and `name` of each holiday that the fitted model allows for.

        Parameters
        ----------
        start, end
            The first and last local days.
        """
        days = self.model.design.calendar.named_days(dates.local_day(start, "start"), dates.local_day(end, "end") + 1)
        return pd.DataFrame({"date": [day_date(day) for day in days], "name": list(days.values())})

    def ready_for(self, outlook: Outlook) -> Self:
        """One that, once saved, is quickest for readings that end at this time of day. It is itself if it is already.

        Parameters
        ----------
        outlook
            One of its forecasts.
        """
        if (known := _periods_read(outlook.observed)) == self.model.usual_known:
            return self
        other = copy(self)
        other._fitted = replace(self.model, usual_known=known), self.meter
        return other

    def to_json(self) -> str:
        """The fitted model, as `save` writes it."""
        return saving.to_json(saving.Saved(self.model, self.meter, self.loss, self.spec.cleaning, self._undone))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model as JSON, whole or not at all.

        Parameters
        ----------
        path
            The file.
        """
        text = self.to_json()
        with whole_file(path) as scratch:
            scratch.write_text(text, encoding="utf-8")

    @classmethod
    def load(cls, path: str | PathLike[str], *, span: tuple[int, int] = (0, -1)) -> Self:
        """Open a model that `save` or `wattfit fit` wrote, in this release or an earlier one.

        Parameters
        ----------
        path
            The file.
        span
            The model's offset and length in bytes, in a fleet's file.
        """
        return cls.from_saved(saving.from_file(Path(path), span))

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """As `load`.

        Parameters
        ----------
        text
            What `to_json` gave.
        """
        return cls.from_saved(saving.from_json(text))

    @classmethod
    def from_saved(cls, saved: saving.Saved) -> Self:
        """As `load`.

        Parameters
        ----------
        saved
            A model that `wattfit.model.saving` has opened.
        """
        model, meter, loss, cleaning, changes = saved
        forecaster = cls(
            model.design.calendar, loss, cleaning=cleaning, adjustments=changes.adjustments, per=changes.per
        )
        forecaster._fitted, forecaster._undone = (model, meter), changes
        return forecaster

    def _require_holidays(self, holidays: Holidays) -> None:
        """Refuse holidays other than those that the model was fitted with."""
        fitted = self.model.design.calendar
        if not fitted.matches(named_calendar(holidays, fitted.timezone)):
            cause = f"The model was fitted with other holidays: {fitted}"
            raise DataError(Finding("model-mismatch", cause, "Leave `holidays` out, or fit it again"))

    def fits_adjustments(self, history: History) -> bool:
        """Whether the adjustments say the same of the past as those that the model was fitted with.

        Parameters
        ----------
        history
            The series whose adjustments count.
        """
        asked = self.spec.changes.of_series(history.name).in_unit(history.unit or self.meter.unit)
        if asked == self._undone:
            return True
        zone = self.meter.timezone
        fitted_until = dates.instant(day_date(self.model.day), zone, "").timestamp()
        return asked.before(fitted_until, zone) == self._undone.before(fitted_until, zone)

    def as_asked(self, spec: ModelSpec) -> Self:
        """Give a saved model another loss, cleaning or adjustments. Other holidays, or another `per`, are refused.

        Parameters
        ----------
        spec
            The options. Those that are None stay as they were saved.
        """
        if spec.holidays is not None:
            self._require_holidays(spec.holidays)
        if spec.per not in (None, self.spec.per):
            cause = f"The model was not fitted for each unit of {spec.per!r}"
            raise DataError(Finding("model-mismatch", cause, "Leave `per` out, or fit it again"))
        given = {name: getattr(spec, name) for name in ("loss", "cleaning", "adjustments")}
        self.spec = replace(self.spec, **{name: value for name, value in given.items() if value is not None})
        return self

    def reading_defaults(self) -> dict[str, Any]:
        """The options of `wattfit.read` that the fitted model remembers."""
        meter = self.meter
        units = {"default_unit": meter.unit, "default_temperature_unit": meter.temperature_unit}
        inputs = (*self.model.design.inputs, *filter(None, [self.spec.per]))
        return {"timezone": meter.timezone, "inputs": inputs, **units}

    def _observed(self, history: History, through_day: int | None) -> Observed:
        return Observed(history, through_day, self.spec.cleaning, self.spec.changes, self._cache or self._own_cache)

    def _require_fit(self) -> tuple[Model, Meter]:
        if self._fitted is None:
            raise DataError(Finding("not-fitted", "This forecaster has no model yet", "Call fit or load first"))
        return self._fitted


def as_history(history: History | Source, **options: Any) -> History:
    return history if isinstance(history, History) else read(history, **options)


def _known(history: History, issued: When | None) -> tuple[History, pd.Timestamp]:
    """All that a forecast may see, and its time: `issued` on the history's clock, or the end of the last reading."""
    if issued is None:
        return history.on_hand(), history.read_until
    now = dates.instant(issued, history.times.tz, "`issued`")
    return history.as_of(now), now


def _periods_read(observed: Observed) -> int:
    """Of the last day. Sound or not, they show what to expect on other days."""
    return observed.period_at(_seconds(observed.history.read_until))[1]


def _seconds(when: pd.Timestamp) -> int:
    return int(when.timestamp())


def _last_day(history: History, today: int, days: int | None, until: When | None) -> int | None:
    if days is not None and until is not None:
        raise DataError(Finding("bad-option", "`days` and `until` both set the end", "Give one of them"))
    last_day = dates.local_day(until, "`until`") if until is not None else None if days is None else today + days
    if last_day is not None and last_day < today:
        cause = f"The forecast would end before it is issued, on {day_date(today)}"
        raise DataError(Finding("bad-option", cause, "Choose a later end, or an earlier `issued`"))
    _check_reach(history, max(last_day or 0, today), today)
    return last_day


def _replayed_days(history: History, start: When, end: When, days_ahead: int) -> Ints:
    first, last = dates.local_day(start, "`start`"), dates.local_day(end, "`end`")
    if last < first:
        raise DataError(Finding("bad-option", "`end` is before `start`", "Swap them"))
    if not 0 <= days_ahead <= LONGEST_HORIZON_DAYS:
        raise DataError(Finding("bad-option", f"`days_ahead` must be from 0 to {LONGEST_HORIZON_DAYS}"))
    final = day_number(history.times[-1])
    if first > final:
        cause = f"The data end on {day_date(final)}, before the first day to replay"
        raise DataError(Finding("no-readings", cause, "Choose an earlier `start`", history.file, history.last_row))
    return np.arange(first, min(last, final) + 1)


def _check_reach(history: History, last_day: int, today: int) -> None:
    read_until = min(today, day_number(history.read_until))
    if last_day - read_until > LONGEST_HORIZON_DAYS:
        cause = (
            f"A forecast can reach {LONGEST_HORIZON_DAYS} days past its readings, which end on {day_date(read_until)}"
        )
        raise DataError(
            Finding(
                "too-far-ahead", cause, "Give newer readings, or choose an earlier date", history.file, history.last_row
            )
        )
