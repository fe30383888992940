"""Bring a history into the terms that a model was fitted in, or refuse it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from wattfit.arrays import Floats, Ints
from wattfit.data import DAY, History
from wattfit.data.days import DAY_SECONDS, Days, mean_of_known, seconds_since_1970
from wattfit.data.forecasts import HIGH, LOW, TEMPERATURE
from wattfit.data.history import with_weather
from wattfit.data.observed import Observed
from wattfit.data.resampling import resample
from wattfit.data.weather_checks import DEGREES, Conversion, best_conversion, conversions_of
from wattfit.errors import DataError, Finding
from wattfit.model.fitted import Model
from wattfit.model.residual_lags import LAG_DAYS
from wattfit.units import convert

_FAR_SPREADS = 12  # no season takes four weeks of weather this far from a model's mean


@dataclass(frozen=True)
class Meter:
    """What the fitted history was like."""

    step_seconds: int
    timezone: str | None
    unit: str | None
    temperature_unit: str | None

    @classmethod
    def of(cls, history: History) -> Self:
        return cls(int(history.step.total_seconds()), history.timezone, history.unit, history.temperature_unit)

    @property
    def step(self) -> pd.Timedelta:
        return pd.Timedelta(seconds=self.step_seconds)


def conform(history: History, meter: Meter, model: Model) -> tuple[History, Model]:
    """Temperatures go into the model's unit. The model goes into the load's, which results keep."""
    if history.timezone != meter.timezone:
        history = _in_zone(history, meter.timezone)
    if history.step > meter.step:
        apart, fitted = (f"{step.total_seconds() / 60:,g}" for step in (history.step, meter.step))
        cause = f"The readings are {apart} minutes apart, and the model's were {fitted}"
        raise _mismatch(history, cause, "Fit a model to readings at this step")
    if history.step < meter.step:
        history = resample(history, meter.step)
    given = {*history.inputs, *(forecast.variable for forecast in history.forecasts)}
    if missing := [name for name in model.design.inputs if name not in given]:
        raise _mismatch(history, f"The model needs {', '.join(missing)}", "Give the columns that it was fitted with")
    stations = model.stations.weights.keys()
    if len(stations) > 1 and history.temperatures and not stations & history.temperatures.keys():
        raise _mismatch(history, f"The model's stations are {', '.join(stations)}", "Give them under those names")

    if history.temperature_unit and meter.temperature_unit not in (None, history.temperature_unit):
        history = _in_degrees(history, str(meter.temperature_unit))
    history = _in_units_of_fit(history, model)
    if history.unit and meter.unit and history.unit != meter.unit:
        model = _scaled(model, float(convert(model.link.typical, meter.unit, history.unit, meter.step)))
    return replace(history, unit=history.unit or meter.unit, temperature_unit=_degrees(history, meter)), model


def at_new_level(model: Model, observed: Observed) -> Model:
    """A model follows a change of level that came after its fit."""
    ratio = model.bounds.change_of_level(model.link, observed) if model.bounds else 1
    return model if ratio == 1 else _scaled(model, model.link.typical * ratio)


def _in_units_of_fit(history: History, model: Model) -> History:
    """Convert weather whose unit isn't stated, or is stated wrongly, if it only then fits the model's own."""
    rows, changes = np.flatnonzero(~np.isnan(history.load))[-28 * (DAY // history.step) :], {}
    if not len(rows):
        return history
    warmth = _warmth_in_fit(model, seconds_since_1970(history.times[rows].tz_localize(None)) // DAY_SECONDS)
    for name, values in history.weather.items():
        scale = model.design.inputs.get(name) if name in history.inputs else model.design.temperature
        conversions = conversions_of(name) if name in history.inputs else DEGREES
        if scale is None or np.isnan(values[rows]).all():
            continue
        expected = scale.centre + scale.spread * (warmth if conversions is DEGREES else np.zeros(len(rows)))
        usual = np.nanmedian(values[rows])
        is_far = abs(usual - mean_of_known(expected, 0)) > scale.spread
        if is_far and (conversion := best_conversion(conversions, values[rows], expected)):
            changes[name] = conversion
        elif abs(usual - scale.centre) > _FAR_SPREADS * scale.spread:
            cause = f"{name!r} is about {usual:.4g}, and the model's was about {scale.centre:.4g}"
            raise _mismatch(history, cause, "Give it in the unit that the model was fitted in")
    if not changes:
        return history
    cause = f"The model was fitted with {', '.join(map(repr, changes))} in another unit"
    finding = Finding("weather-converted", cause, "It was converted; give it in the model's unit", history.file)
    return replace(_converted(history, changes), findings=(*history.findings, finding))


def _warmth_in_fit(model: Model, days: Ints) -> Floats:
    """The mean temperature on these days, or else on their dates in an earlier year, in spreads from its mean."""
    first = model.record.window.first_day
    fitted = Days(first, model.record.warmth[LAG_DAYS:][: model.day - first].mean(1))
    warmth = np.full(len(days), np.nan)
    for back in (0, 365, 730, 1096):
        then = fitted.between(days[0] - back, days[-1] - back + 1)[days - days[0]]
        warmth = np.where(np.isnan(warmth) & (then != 0), then, warmth)
    return warmth


def _converted(history: History, changes: Mapping[str, Conversion]) -> History:
    """A forecast of the temperature in general goes as the stations do."""
    weather = {name: changes.get(name, np.asarray)(values) for name, values in history.weather.items()}
    changes = {TEMPERATURE: changes.get(next(iter(history.temperatures), TEMPERATURE), np.asarray), **changes}
    return replace(
        with_weather(history, weather),
        forecasts=tuple(
            replace(each, values=changes.get(each.variable, np.asarray)(each.values)) for each in history.forecasts
        ),
    )


def _scaled(model: Model, typical: float) -> Model:
    return replace(model, link=replace(model.link, typical=typical), calibrations={})


def _degrees(history: History, meter: Meter) -> str | None:
    return history.temperature_unit or meter.temperature_unit


def _in_zone(history: History, zone: str | None) -> History:
    if history.timezone is None or zone is None:
        cause = f"The model's times are in {zone or 'no zone'}, and these in {history.timezone or 'none'}"
        raise _mismatch(history, cause, "Read both with the same `timezone`")
    return replace(history, times=history.times.tz_convert(zone))


def _in_degrees(history: History, unit: str) -> History:
    def converted(values: Floats) -> Floats:
        return np.asarray(convert(values, str(history.temperature_unit), unit))

    changes = dict.fromkeys([TEMPERATURE, HIGH, LOW, *history.temperatures], converted)
    return replace(_converted(history, changes), temperature_unit=unit)


def _mismatch(history: History, cause: str, fix: str) -> DataError:
    return DataError(Finding("model-mismatch", cause, fix, history.file))
