"""Stage 1: what calendar and weather say about the load, as one ridge regression for each period of the day.

It goes through the history one refit interval at a time, and notes its residuals before it learns from each.
So the record that the later stages are fitted on is out of sample, as a real forecast is.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from wattfit.arrays import Flags, Floats
from wattfit.data.cache import Cache
from wattfit.data.days import Days, mean_of_known
from wattfit.linear.recursive import KalmanStep, kalman_steps
from wattfit.model.design_matrix import DesignMatrix, predict, weather_content
from wattfit.model.packing import single_precision
from wattfit.model.record import AHEAD_DAYS, Record
from wattfit.model.residual_lags import LAG_DAYS, level_shift
from wattfit.model.schedule import TrainingWindow
from wattfit.model.threads import has_spare_core

_RHO = 0.35  # of a day's error, to the next day's
_HUBER = 2  # a day that is missed by more than this many times the usual counts for less
_WILD = 12  # typical residuals: three days beyond this are a new level
_SHORT_GAP, _GAP_SPAN_DAYS = 0.3, 56  # a share of the latest days
_LEAST_ERROR = 1e-7  # on the link's scale: keeps a load with no noise from dividing by zero


def days_needed(window: TrainingWindow, last_refit: int) -> tuple[int, int]:
    return window.first_day - LAG_DAYS, window.refit_day(last_refit + 1) + AHEAD_DAYS


def fit_structure(
    matrix: DesignMatrix,
    linked_load: Days,
    window: TrainingWindow,
    last_refit: int,
    penalty_multiplier: float,
    cache: Cache | None,
) -> tuple[Floats, Record]:
    """The coefficients at each refit, (refits, periods, columns), and the residuals that they left."""
    start, stop = days_needed(window, last_refit)
    rows, length = matrix.rows(start, stop), window.refit_days
    load = np.where(matrix.usable(start, stop), linked_load.between(start, stop), np.nan)
    load[:LAG_DAYS] = load[window.refit_day(last_refit) - start :] = np.nan
    steps = _steps(matrix, window, _rows_to_learn_from(load[LAG_DAYS:], length, last_refit), penalty_multiplier, cache)

    span = LAG_DAYS + length + AHEAD_DAYS
    coefficients = np.zeros((last_refit + 1, *rows.matrix.shape[::2]))
    residuals, typical = np.empty((last_refit + 1, span, load.shape[1])), np.full(last_refit + 1, np.inf)
    misses = _Misses()
    for refit in range(last_refit + 1):
        days = rows.days(refit * length, refit * length + span)
        residuals[refit] = load[refit * length : refit * length + span] - predict(days, coefficients[refit])
        typical[refit] = misses.typical_residual
        if refit < last_refit:
            known, special = residuals[refit, : LAG_DAYS + length], days.special[LAG_DAYS - 1 : LAG_DAYS + length]
            coefficients[refit + 1] = single_precision(
                coefficients[refit] + _learn(known, next(steps), misses, special)
            )
    return coefficients, Record.of(window, residuals, typical, load, rows.off, rows.special, rows.warmth)


class _Misses:
    """How far the last year's days were missed, to judge new ones by."""

    def __init__(self) -> None:
        self._days = np.empty((0, 2))
        self.typical_residual = self.typical_surprise = np.inf

    def add(self, residuals: Floats, surprises: Floats) -> None:
        days = np.column_stack([residuals, surprises])
        self._days = np.concatenate([self._days, days[~np.isnan(surprises)]])[-364:]
        if (count := len(self._days)) >= 7:
            middle = np.sort(self._days, axis=0)[(count - 1) // 2 : count // 2 + 1].mean(0)  # quicker than `median`
            self.typical_residual, self.typical_surprise = np.maximum(middle, _LEAST_ERROR)


def _learn(residuals: Floats, step: KalmanStep, misses: _Misses, special: Floats) -> Floats:
    """The change in the coefficients, from the residuals of a refit interval and of the days before it."""
    length = len(residuals) - LAG_DAYS
    read, typical = ~np.isnan(residuals)[None], np.array([misses.typical_residual])
    read[0, -len(special) :] &= special[:, None] == 0  # a vacation is no shift in level
    unsure = step.error_spread[:, -3:].mean()  # nor is a miss in weather that the model has yet to learn
    levels, ordinary = level_shift(np.where(read, residuals, 0), read, _WILD * typical * unsure)
    # After a shift in level, only the intercept takes the jump. Otherwise it would leak into seasons and weather.
    residuals = np.where(ordinary[0, :, None], residuals - levels[0], np.nan) if levels[0] else residuals
    missing = np.isnan(residuals)
    stand_in = np.nan_to_num(mean_of_known(residuals[-length - 7 :], 0))
    innovations = _prewhitened(np.where(missing, stand_in, residuals)[-length - 1 :])

    surprises = mean_of_known(np.where(missing[-length:], np.nan, np.abs(innovations) / step.error_spread.T), 1)
    # A holiday is a surprise until it is learned, and so is the return to normal on the day after.
    limit = _HUBER * misses.typical_surprise * (1 + 30 * np.maximum(special[1:], special[:-1]))
    trust = np.minimum(1, limit / np.fmax(surprises, _LEAST_ERROR))  # Huber's weights, for whole days
    misses.add(mean_of_known(np.abs(residuals[-length:]), 1), surprises)
    change = step.change(innovations.T, trust * ~missing[-length:].T)
    change[:, 0] += levels[0]
    return change


def _prewhitened(days: Floats) -> Floats:
    """What is new about each day but the first, along the last axis but one.

    Errors persist for days. Fitting what is new gives tighter coefficients, as generalised least squares does.
    """
    return days[..., 1:, :] - _RHO * days[..., :-1, :]


def _rows_to_learn_from(load: Floats, length: int, refits: int) -> Flags:
    """(refits, periods, days). A short gap counts as seen, so that meters with different gaps can share their steps.

    Its rows still get no weight. All that is lost is that the fit is a little surer of itself afterwards.
    """
    known = ~np.isnan(load[: refits * length]).reshape(refits, length, -1).transpose(0, 2, 1)
    ago = np.arange(refits)[:, None] - np.arange(refits)
    lately = (ago >= 0) & (ago * length < _GAP_SPAN_DAYS)
    missing = lately @ (~known).mean(2) / lately.sum(1, keepdims=True)
    return np.asarray(known | (missing <= _SHORT_GAP)[..., None])


def _steps(
    matrix: DesignMatrix, window: TrainingWindow, seen: Flags, penalty_multiplier: float, cache: Cache | None
) -> Iterator[KalmanStep]:
    design, length = matrix.design, window.refit_days
    penalties = design.raised_penalties(max(1, penalty_multiplier / 3) ** 0.85, penalty_multiplier**0.85)

    def innovations(periods: slice) -> Iterator[Floats]:
        for refit, mask in enumerate(seen[:, periods]):
            start = window.refit_day(refit)
            rows = _prewhitened(matrix.rows(start - 1, start + length).matrix[periods])
            rows[~mask] = 0
            yield rows

    def compute(periods: slice = slice(None)) -> Iterator[KalmanStep]:
        return kalman_steps(innovations(periods), length, penalties, design.drifts * length)

    if cache is None:  # a fleet has its own use for the other cores
        half = seen.shape[1] // 2
        return (
            _side_by_side(compute(slice(half)), compute(slice(half, None))) if half and has_spare_core() else compute()
        )
    weather = weather_content(matrix.weather, *days_needed(window, len(seen)))
    return iter(
        cache.once(
            "steps",
            (
                window[:3],
                penalty_multiplier,
                design.calendar,
                design.names,
                design.temperature,
                design.own_terms,
                design.penalties,
                design.drifts,
                seen,
                *weather,
            ),
            lambda: list(compute()),
            kept=4,
        )
    )


def _side_by_side(first: Iterator[KalmanStep], second: Iterator[KalmanStep]) -> Iterator[KalmanStep]:
    """Periods are independent, so two halves of the day can be filtered on two threads, with the same result."""
    with ThreadPoolExecutor(1) as pool:
        while True:
            other, own = pool.submit(next, second, None), next(first, None)
            if own is None or (rest := other.result()) is None:
                return
            yield KalmanStep(
                np.concatenate([own.influence, rest.influence]), np.concatenate([own.overlap, rest.overlap])
            )
