"""The past weather that a model learns from: stations blended by how much each explains, and then with their forecasts.

An observation is itself only a guide to the weather over the whole area served, so a skilful forecast adds to it. A
model that has learned from both also knows how far to trust one.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from wattfit.arrays import Floats
from wattfit.data.days import Days, mean_of_known
from wattfit.data.forecasts import TEMPERATURE
from wattfit.data.observed import Observed
from wattfit.linear import Ridge
from wattfit.model.pilot import Pilot
from wattfit.model.weather import Weather, between_high_and_low

_USUAL_SHARE, _SHARE_SPREAD = 0.7, 0.2  # the prior, for a forecast with full skill


@dataclass(frozen=True)
class Stations:
    weights: Mapping[str, float]
    offsets: Mapping[str, float]  # from the others, so that the blend doesn't jump when a station is absent
    forecast_shares: Mapping[str, float] = field(default_factory=dict)  # of each variable

    @classmethod
    def learn(cls, observed: Observed, linked_load: Floats, off: Floats, start: int, stop: int) -> Self:
        """From the days from `start` up to `stop`."""
        stations = cls._weighed(observed, linked_load, off, start, stop)
        forecasts = {
            name: Days(observed.load.first, values).between(start, stop)
            for name, values in stations._day_before(observed).items()
        }
        if TEMPERATURE not in forecasts:
            return stations
        past = {name: days.between(start, stop) for name, days in stations.weather(observed).variables.items()}
        skills = {name: _skill(past[name], values) for name, values in forecasts.items()}
        if not skills[TEMPERATURE]:
            return stations
        errors = {name: forecasts[name] - past[name] for name in forecasts}
        return replace(stations, forecast_shares=_helpful_shares(past, errors, skills, linked_load, off))

    @classmethod
    def _weighed(cls, observed: Observed, linked_load: Floats, off: Floats, start: int, stop: int) -> Self:
        readings = {name: days.between(start, stop) for name, days in observed.stations.items()}
        readings = {name: values for name, values in readings.items() if not np.isnan(values).all()}
        if len(readings) < 2:
            return cls(dict.fromkeys(readings, 1.0), dict.fromkeys(readings, 0.0))
        stack = np.stack(list(readings.values()), axis=-1)
        offsets = mean_of_known(stack - mean_of_known(stack, -1)[..., None], (0, 1))
        weights = _helpful_weights(stack - offsets, linked_load, off)
        return cls(*(dict(zip(readings, values.tolist(), strict=True)) for values in (weights, offsets)))

    def blend(self, stations: Mapping[str, Floats], shape: tuple[int, ...]) -> Floats:
        """The weighted mean of the stations that have a value."""
        if len(stations) == len(self.weights) == 1:  # whatever this file calls it
            return next(iter(stations.values())).copy()
        total, weight = np.zeros(shape), np.zeros(shape)
        for name in sorted(stations.keys() & self.weights.keys()):
            values, share = stations[name] - self.offsets[name], self.weights[name] + 1e-6
            total += share * np.nan_to_num(values)
            weight += share * ~np.isnan(values)
        return total / np.where(weight > 0, weight, np.nan)

    def weather(self, observed: Observed) -> Weather:
        first, shape = observed.load.first, observed.load.values.shape
        temperature = self.blend({name: days.values for name, days in observed.stations.items()}, shape)
        high, low = observed.high or observed.low, observed.low or observed.high
        if high and low:
            lacking = np.isnan(temperature).all(1)
            temperature[lacking] = between_high_and_low(high.values, low.values, observed.periods)[lacking]
        extremes = (high, low) if observed.periods == 1 else (None, None)
        variables = {**observed.inputs, TEMPERATURE: Days(first, temperature)}
        for name, forecast in self._day_before(observed).items() if self.forecast_shares else ():
            values = variables[name].values
            moved = values + self.forecast_shares.get(name, 0) * (forecast - values)
            variables[name] = Days(first, np.where(np.isnan(moved), values, moved))
        return Weather(variables.pop(TEMPERATURE), *extremes, variables)

    def _day_before(self, observed: Observed) -> dict[str, Floats]:
        if not observed.forecasts:
            return {}
        forecasts = {name: days.values for name, days in observed.day_before.items()}
        if stations := {name: forecasts[name] for name in forecasts.keys() & observed.stations.keys()}:
            forecasts[TEMPERATURE] = self.blend(stations, observed.load.values.shape)
        return {name: forecasts[name] for name in (TEMPERATURE, *observed.inputs) if name in forecasts}


def _helpful_shares(
    past: Mapping[str, Floats], errors: Mapping[str, Floats], skills: Mapping[str, float], load: Floats, off: Floats
) -> dict[str, float]:
    """From 0 to 1: how far the load has followed each forecast where that differed from the observation."""
    names = list(errors)  # the temperature is first
    load = np.where(np.isnan(errors[TEMPERATURE]), np.nan, load)
    pilot = Pilot(load, past[TEMPERATURE], off, [past[name] for name in names[1:]])
    effects = pilot.unexplained(pilot.slopes() * np.nan_to_num(np.stack(list(errors.values()), -1)))
    # Changes from day to day leave out the slow errors of so plain a fit.
    effects, residuals = np.diff(effects, axis=0), np.diff(pilot.residuals, axis=0)
    effects, residuals = effects[~np.isnan(residuals)], residuals[~np.isnan(residuals)]
    prior = _USUAL_SHARE * np.array([skills[name] for name in names])
    # A day's errors are so alike that it counts as about one row.
    penalty = load.shape[1] * np.sum(residuals**2) / max(len(residuals), 1) / _SHARE_SPREAD**2 + 1e-12
    shares = np.clip(prior + Ridge(effects, penalty).solve(residuals - effects @ prior), 0, 1)
    shares *= 2 - shares  # the model will be given forecasts, so too much of them costs less than too little
    return {name: float(share) if skills[name] else 0.0 for name, share in zip(names, shares, strict=True)}


def _skill(observed: Floats, forecast: Floats) -> float:
    """From 0 to 1: the share of the squared error of "as yesterday" that the forecast takes away."""
    errors, changes = (forecast - observed)[1:], np.diff(observed, axis=0)
    known = ~np.isnan(errors + changes)
    if known.any(1).sum() < 14 or not changes[known].any():
        return 0.0
    return float(max(0, 1 - np.mean(errors[known] ** 2) / np.mean(changes[known] ** 2)))


def _helpful_weights(stack: Floats, linked_load: Floats, off: Floats) -> Floats:
    """Fit the load to the mean of the stations, then move that mean toward those that cut the error."""
    from wattfit.linear import Constraints, Penalty, Squared, solve

    count, mean = stack.shape[-1], mean_of_known(stack, -1)
    pilot = Pilot(linked_load, mean, off)
    usable = ~np.isnan(pilot.residuals)
    if usable.any(1).sum() < 14:
        return np.full(count, 1 / count)
    effects = pilot.unexplained(pilot.slopes() * np.nan_to_num(stack - mean[..., None]))[usable]
    # With weights that add up to 1, a ridge pulls them toward each other.
    penalty = Penalty(ridge=0.3 * np.mean(effects**2) * len(effects) + 1e-12)
    constraints = Constraints(A_eq=np.ones((1, count)), b_eq=np.ones(1), lower=0)
    fit = solve(effects, pilot.residuals[usable], Squared(), penalty=penalty, constraints=constraints)
    return np.maximum(fit.coefficients, 0)
