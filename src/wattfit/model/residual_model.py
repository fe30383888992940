"""Stage 2: a residual model that corrects stage 1 from its recent residuals, and a scale model of the error's size.

There is one pair for each lead and time of issue. Like stage 1 they walk forward one refit interval at a time, so
their own errors are out of sample too, and the calibration can be fitted on those.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from wattfit.arrays import Floats, Ints
from wattfit.linear import Ridge
from wattfit.model.packing import packed, unpacked
from wattfit.model.record import Record
from wattfit.model.residual_lags import LAG_DAYS, Lags
from wattfit.model.settings import ResidualSettings

_LEAST_SPREAD = 1e-9
_OLD_STRIDE = 4  # refit intervals
_LONGEST_WAIT_DAYS = 28


@dataclass(frozen=True, eq=False)
class ResidualModel:
    """Coefficients are (refits, periods, columns). The rest has a row for each day of issue from the window's first."""

    known: int  # the periods read on the day of issue
    lead: int
    coefficients: Floats
    spread_coefficients: Floats
    errors: Floats  # on the link's scale
    spreads: Floats  # the errors' expected sizes
    load: Floats  # on the days forecast

    @classmethod
    def fit(
        cls, record: Record, known: int, lead: int, lags: Lags, came: Floats, settings: ResidualSettings
    ) -> "ResidualModel":
        """`lags` and `came` are the record's samples for this lead."""
        came[: record.warm_up_days] = np.nan
        length, recent = record.window.refit_days, record.first_recent(settings)
        walk = _WalkForwardRidge(length, lead, _pooling(came.shape[1], known, lead, settings.pooled_hours), settings)
        coefficients, fitted = walk.run(lags.features, came - lags.guess, settings.huber, recent)
        errors = came - lags.guess - fitted
        errors[:recent] = np.nan
        sizes = np.abs(errors[recent:]) - lags.spread_guess
        spread_coefficients, fitted = walk.run(lags.spread_features, sizes, settings.spread_huber)
        spread_coefficients = np.pad(spread_coefficients, ((recent // length, 0), (0, 0), (0, 0)))
        spreads = np.pad(_spread(lags, fitted), ((recent, 0), (0, 0)), constant_values=np.nan)
        load = record.load[LAG_DAYS + lead :][: len(came)]
        return cls(known, lead, coefficients, spread_coefficients, errors, spreads, load)

    def to_dict(self, refits: int) -> dict[str, Any]:
        """What `apply` needs for the last `refits`."""
        return {
            "mean": packed(self.coefficients[-refits:]),
            "spread": packed(self.spread_coefficients[-refits:]),
        }

    @classmethod
    def from_dict(cls, document: Mapping[str, Any], known: int, lead: int, last_refit: int) -> "ResidualModel":
        latest = unpacked(document["mean"]), unpacked(document["spread"])
        mean, spread = (
            np.concatenate([np.zeros((last_refit + 1 - len(each), *each.shape[1:])), each]) for each in latest
        )
        return cls(known, lead, mean, spread, *np.empty((3, 0, mean.shape[1])))

    def apply(self, lags: Lags, refit: int | Ints) -> tuple[Floats, Floats]:
        """The residual to expect in each period, and the size of the error that will be left."""
        spread = _spread(lags, (lags.spread_features * self.spread_coefficients[refit]).sum(-1))
        return self.expected(lags, refit), spread

    def expected(self, lags: Lags, refit: int | Ints) -> Floats:
        return np.asarray(lags.guess + (lags.features * self.coefficients[refit]).sum(-1))


def _spread(lags: Lags, fitted: Floats) -> Floats:
    return np.maximum(lags.spread_guess + fitted, 0.4 * lags.spread_guess + _LEAST_SPREAD)


def _pooling(periods: int, known: int, lead: int, pooled_hours: float) -> Floats:
    """How much each period learns from its neighbours: little in the first hours, which differ most."""
    hours = np.arange(periods) * 24 / periods
    first = known * 24 / periods
    centres = hours if lead else np.maximum(hours, first)
    widths = np.minimum(pooled_hours, 0.3 * (centres + 24 * lead - first + 1))
    weights = np.exp(-0.5 * ((centres[:, None] - hours) / widths[:, None]) ** 2)
    return np.asarray(weights / weights.sum(1, keepdims=True))


@dataclass(frozen=True)
class _WalkForwardRidge:
    """A robust ridge regression for each period, solved at each refit from the outcomes known by then."""

    refit_days: int
    lead: int
    pooling: Floats
    settings: ResidualSettings

    def run(self, features: Floats, targets: Floats, huber: float, old_days: int = 0) -> tuple[Floats, Floats]:
        """The coefficients at each refit, and what they gave until the next.

        Errors of more than `huber` times the usual size count for less. The first `old_days` are refitted less often.
        """
        days, periods, columns = features.shape
        rows = np.empty((periods, days, columns + 1), features.dtype)
        rows[..., :-1], rows[..., -1] = features.transpose(1, 0, 2), np.nan_to_num(targets.T)
        seen, sizes = ~np.isnan(targets.T), np.einsum("pdc,pdc->pd", rows[..., :-1], rows[..., :-1]) / columns
        coefficients = np.zeros((days // self.refit_days + 1, periods, columns), features.dtype)
        fitted, sums = np.zeros((periods, days)), np.zeros((periods, columns + 1, columns + 1))
        missed, counted = np.zeros((2, periods, 1))
        starts = self._starts(days, old_days)
        for before, start, stop in zip([0, *starts[:-1]], starts, [*starts[1:], days + self.refit_days], strict=True):
            new = slice(max(0, before - self.lead), max(0, start - self.lead))
            fade = 0.5 ** ((start - before) / self.settings.half_life_days)
            errors = np.abs(rows[:, new, -1] - fitted[:, new]) * seen[:, new]
            missed = missed * fade**4 + errors.sum(1, keepdims=True)
            counted = counted * fade**4 + seen[:, new].sum(1, keepdims=True)
            noise = np.maximum(self.pooling @ missed / (self.pooling @ counted + 1e-9), _LEAST_SPREAD)
            # Rows count in units of the noise, with Huber's weights for large errors and Mallows's for large inputs.
            weights = seen[:, new] / np.maximum(1, errors / (huber * noise)) / (noise**2 + 0.3 * sizes[:, new])
            sums *= fade
            sums += (rows[:, new] * weights.astype(rows.dtype)[..., None]).mT @ rows[:, new]
            pooled = (self.pooling @ sums.reshape(periods, -1)).reshape(sums.shape)
            refit = start // self.refit_days
            coefficients[refit : stop // self.refit_days] = Ridge.solve_sums(pooled, self.settings.penalty)
            fitted[:, start:stop] = (rows[:, start:stop, :-1] @ coefficients[refit][..., None])[..., 0]
        return coefficients.astype(float), fitted.T

    def _starts(self, days: int, old_days: int) -> list[int]:
        """The days on which it is solved. The more it has seen, the less another interval would change it."""
        starts = [*range(0, old_days, _OLD_STRIDE * self.refit_days), old_days]
        while starts[-1] <= days:
            wait_days = min(starts[-1] * self.settings.growth, _LONGEST_WAIT_DAYS)
            starts.append(starts[-1] + self.refit_days * max(1, int(wait_days // self.refit_days)))
        return starts[:-1]
