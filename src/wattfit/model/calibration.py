"""A year of stage 2's out-of-sample errors: their quantiles, how they go together, and the offset for a loss."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from wattfit.arrays import Floats, Ints
from wattfit.linear import Absolute, Deadband, Loss, Squared
from wattfit.model.link import Link
from wattfit.model.packing import packed, packed_multiples, rounded, unpacked, unpacked_multiples
from wattfit.model.residual_model import ResidualModel
from wattfit.model.schedule import TrainingWindow

YEAR = 364
_STEP = 1 / 128  # spreads, to which errors are rounded so that they are small on disk


@dataclass(frozen=True, eq=False)
class Calibration:
    """The errors known at a refit, each over the size that was expected of it."""

    issue_days: Ints
    standard: Floats  # (days, periods)
    prior_days: float
    in_load: tuple[Floats, Floats] | None = None  # the known errors and their spreads in the load's unit, if not saved
    _offsets: dict[Loss, float] = field(default_factory=dict)

    @classmethod
    def of(cls, stage: ResidualModel, window: TrainingWindow, refit: int, link: Link, prior_days: float) -> Self:
        over = max(0, refit * window.refit_days - stage.lead)
        issues = np.flatnonzero(~np.isnan(stage.errors[:over]).all(1))[-YEAR:]
        errors, spreads, load = stage.errors[issues], stage.spreads[issues], stage.load[issues]
        known = ~np.isnan(errors)
        forecast = (load - errors)[known]
        in_load = link.load(load[known]) - link.load(forecast), link.slope(forecast) * spreads[known]
        return cls(window.first_day + issues, rounded(errors / spreads, _STEP), prior_days, in_load)

    def to_dict(self) -> dict[str, Any]:
        return {"days": packed(self.issue_days.astype(float)), "errors": packed_multiples(self.standard, _STEP)}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any], prior_days: float) -> Self:
        """It has all but `offset`."""
        return cls(unpacked(document["days"]).astype(int), unpacked_multiples(document["errors"], _STEP), prior_days)

    def __len__(self) -> int:
        return len(self.issue_days)

    def offset(self, loss: Loss) -> float:
        """How many spreads to add to a forecast to minimise `loss`, in the load's own unit."""
        if loss not in self._offsets:
            from wattfit.linear import Penalty, solve

            assert self.in_load
            missed, spreads = self.in_load
            # With these weights least squares leaves errors that add up to nothing, as a sum of energy needs.
            weights = 1 / spreads if isinstance(loss, Squared) else None
            # Where a deadband holds every error, many offsets cost nothing: take the smallest.
            penalty = Penalty(lasso=1e-6 * spreads.mean()) if isinstance(loss, Deadband) else None
            self._offsets[loss] = float(solve(spreads[:, None], missed, loss, weights, penalty).coefficients[0])
        return self._offsets[loss]

    @property
    def median_offset(self) -> float:
        return self.offset(Absolute())

    def quantiles(self, levels: Floats) -> Floats:
        """In spreads from the median."""
        seen = np.interp(np.r_[0.5, levels] * (len(self._sorted) + 1) - 1, self._places, self._sorted)
        assumed = 0.75 * np.log(levels / (1 - levels))
        trust = len(self) / (len(self) + self.prior_days)
        return np.asarray(trust * (seen[1:] - seen[0]) + (1 - trust) * assumed)

    @cached_property
    def deviation(self) -> float:
        """The standard deviation, in spreads, of a normal distribution with the same 90% range."""
        return self.width / 3.29

    @cached_property
    def width(self) -> float:
        """Of the 90% band, in spreads."""
        return float(np.ptp(self.quantiles(np.array([0.05, 0.95]))))

    @cached_property
    def whole_days(self) -> Floats:
        """`YEAR` days of errors, (days, periods), with the spread of `quantiles`.

        A day's row depends on its date alone, so rows of different leads and meters belong together.
        """
        low, middle, high = np.interp(np.array([0.05, 0.5, 0.95]) * self._places[-1], self._places, self._sorted)
        standard = np.nan_to_num(self.standard - middle) * (self.width / max(high - low, _STEP))
        days = standard[np.arange(YEAR) % len(self)]
        days[self.issue_days % YEAR] = standard
        return np.asarray(days)

    @cached_property
    def ranks(self) -> Floats:
        """`whole_days` as levels from 0 to 1 within each period: the errors' empirical copula."""
        # With its day in its lowest bits each is distinct, and a plain sort is many times as quick as `argsort`.
        keys = np.rint(self.whole_days.T * 2**30).astype(np.int64, order="C") * 512 + np.arange(YEAR)
        levels = np.empty_like(self.whole_days)
        np.put_along_axis(levels.T, np.sort(keys) & 511, (np.arange(YEAR) + 0.5) / YEAR, axis=1)
        return levels

    @cached_property
    def _sorted(self) -> Floats:
        return np.sort(self.standard[~np.isnan(self.standard)])

    @cached_property
    def _places(self) -> Floats:
        return np.arange(len(self._sorted), dtype=float)
