"""A quick, plain fit of load to weather and season, which the design of the real model is chosen by."""

from collections.abc import Sequence

import numpy as np

from wattfit.arrays import Floats
from wattfit.data.days import mean_of_known, quantiles_of_known
from wattfit.linear import Ridge
from wattfit.terms import Column, Fourier, Hinges, Intercept

_TERMS = Intercept() + Column("off") + Column("day", standardize=True) + Fourier("day", 365.25, 2)
_CALENDAR_COLUMNS = 7
_TERMS += Column("temperature", standardize=True)
_TERMS += Hinges("temperature", quantiles=(0.15, 0.4, 0.6, 0.85), width=0.6, standardize=True)
_USUAL_NOISE = 0.022  # of a utility's load, which the design's penalties are set for
_PLAIN_CORRELATION = 0.35
_LEAST_EFFECT = 0.015  # of the load: a plain fit can miss this much of the temperature's effect


class Pilot:
    """One regression for each period. Arguments and results are (days, periods, ...), and NaN where unknown."""

    def __init__(
        self, linked_load: Floats, temperature: Floats, off: Floats, covariates: Sequence[Floats] = ()
    ) -> None:
        days, periods = linked_load.shape
        temperature = np.zeros_like(temperature) if np.isnan(temperature).all() else temperature
        self._usable = ~np.isnan(temperature + linked_load).T[..., None]
        self._table = {"off": np.tile(off, periods), "day": np.tile(np.arange(days), periods)}
        self._table["temperature"] = temperature.T.ravel()
        self._terms = _TERMS.fit(self._table)
        others = np.array(covariates).reshape(-1, days, periods).T
        others -= mean_of_known(others, 1)[:, None]
        self._spreads = np.sqrt(np.nan_to_num(mean_of_known(others**2, (0, 1)))) + 1e-9
        self._others = np.nan_to_num(others / self._spreads)
        self._rows = self._design(0)
        self._ridge = Ridge(self._rows, 0.01)
        self._coefficients = self._fit(linked_load[..., None])
        self.residuals = self.unexplained(linked_load[..., None])[..., 0]

    def unexplained(self, columns: Floats) -> Floats:
        fitted = np.where(self._usable, self._rows @ self._fit(columns), np.nan)
        return np.asarray(columns - fitted.transpose(1, 0, 2))

    def slopes(self) -> Floats:
        """The change in load for each unit of the temperature, and of each covariate, along the last axis."""
        nudge = 0.1 * np.nanstd(self._table["temperature"]) + 1e-9
        warmer = ((self._design(nudge) - self._rows) @ self._coefficients).swapaxes(0, 1) / nudge
        others = self._coefficients[:, self._rows.shape[-1] - len(self._spreads) :, 0] / self._spreads
        return np.concatenate([warmer, np.tile(others, (len(warmer), 1, 1))], axis=-1)

    def is_lowered_by(self, covariate: Floats) -> bool:
        """Whether, at some time of day, the load plainly falls as this rises: as it does with sunshine on panels."""
        changes, residuals = np.diff(covariate, axis=0), np.diff(self.residuals, axis=0)
        known = ~np.isnan(changes + residuals)
        changes, residuals = np.where(known, changes, 0), np.where(known, residuals, 0)
        sizes = np.linalg.norm(changes, axis=0) * np.linalg.norm(residuals, axis=0)
        chance = 4 / np.sqrt(known.sum(0) + 1)
        return bool(((changes * residuals).sum(0) < -np.maximum(_PLAIN_CORRELATION, chance) * sizes).any())

    def noisiness(self) -> float:
        """The usual change in its residuals from one day to the next, over that of a utility."""
        changes = np.abs(np.diff(self.residuals, axis=0))
        noise = np.nan_to_num(mean_of_known(quantiles_of_known(changes.T, [0.5])[0], 0), nan=_USUAL_NOISE) + 1e-9
        return float(noise / _USUAL_NOISE)

    def penalty_multiplier(self) -> float:
        """How much to raise the design's penalties: a meter supports less detail the more its noise hides its weather.

        It is a power of 3, so that meters that are much alike have the same and can share work.
        """
        noise = _USUAL_NOISE * self.noisiness()
        calendar, fitted = self._rows[..., :_CALENDAR_COLUMNS], self._rows @ self._coefficients
        effects = np.where(self._usable, fitted - calendar @ Ridge(calendar, 0.01).solve(fitted), np.nan)[..., 0]
        effect = np.hypot(np.nan_to_num(mean_of_known(np.sqrt(mean_of_known(effects**2, 1)), 0)), _LEAST_EFFECT)
        multiplier = 2.3 * (noise / _USUAL_NOISE) ** 0.35 * (noise / effect) ** 1.1
        return float(3 ** np.clip(np.rint(np.log(multiplier) / np.log(3)), 0, 3))

    def _design(self, warmer: float) -> Floats:
        rows = self._terms.transform(self._table | {"temperature": self._table["temperature"] + warmer})
        rows = np.concatenate([rows.reshape(*self._usable.shape[:2], -1), self._others], axis=-1)
        return np.where(self._usable, rows, 0)

    def _fit(self, columns: Floats) -> Floats:
        return self._ridge.solve(np.where(self._usable, columns.transpose(1, 0, 2), 0))
