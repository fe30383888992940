"""Stage 1's out-of-sample residuals, with the load and the kind of each day: all that later stages are fitted on.

Its values are rounded, far more finely than their noise, as they are recorded. So it is small on disk, and a saved
model is still the same as the fitted one.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wattfit.arrays import Floats, Ints
from wattfit.data.days import Days, mean_of_known
from wattfit.model.packing import packed, packed_multiples, rounded, unpacked, unpacked_multiples
from wattfit.model.residual_lags import LAG_DAYS, Kinds, Lags, Recent
from wattfit.model.schedule import TrainingWindow
from wattfit.model.settings import ResidualSettings

AHEAD_DAYS = 14  # the longest lead at which errors are recorded
_LOAD_DAYS = 364 + 2 * LAG_DAYS  # no later stage reads the load of more days than these, so no more are saved
WARMTH_STEP, LOAD_STEP = 2.0**-5, 2.0**-16
_BATCH_DAYS = 182  # keeps a batch's lags within the processor's cache


@dataclass(frozen=True, eq=False)
class Record:
    """Rows by day begin `LAG_DAYS` before the window's first day, and each refit's residuals as long before it."""

    window: TrainingWindow
    _residuals: Floats | Mapping[str, Any]  # or as they were saved
    typical: Floats  # (refits,): the usual size of a residual by then, infinite at first
    load: Floats  # (days, periods), on the link's scale
    off: Floats
    special: Floats
    warmth: Floats
    steps: Floats  # (refits,): what each one's residuals are multiples of

    @classmethod
    def of(cls, window: TrainingWindow, residuals: Floats, typical: Floats, load: Floats, *kinds: Floats) -> Self:
        """From unrounded values. `kinds` are the fields of `Kinds`."""
        changes = np.abs(np.diff(residuals[:, :LAG_DAYS].reshape(len(residuals), -1)))
        steps = np.exp2(np.floor(np.log2(np.clip(np.nan_to_num(mean_of_known(changes, 1), nan=0.01) / 4, 1e-9, 1))))
        off, special, warmth = kinds
        residuals, warmth = rounded(residuals, steps[:, None, None]), rounded(warmth, WARMTH_STEP)
        return cls(window, residuals, typical, rounded(load, LOAD_STEP), off, special, warmth, steps)

    @cached_property
    def residuals(self) -> Floats:
        """(refits, days, periods), each under the coefficients at its refit's start. Most mornings need none."""
        if isinstance(self._residuals, Mapping):
            return _unpacked_residuals(self._residuals, self.steps, self.window.refit_days)
        return self._residuals

    def to_dict(self) -> dict[str, Any]:
        load = self.load.copy()
        load[np.flatnonzero(~np.isnan(load).all(1))[:-_LOAD_DAYS]] = np.nan
        return {
            **{name: packed(getattr(self, name)) for name in ("typical", "off", "special", "steps")},
            "residuals": _packed_residuals(self.residuals, self.steps, self.window.refit_days),
            "load": packed_multiples(load, LOAD_STEP),
            "warmth": packed_multiples(self.warmth, WARMTH_STEP),
        }

    @classmethod
    def from_dict(cls, window: TrainingWindow, document: Mapping[str, Any]) -> Self:
        plain = {name: unpacked(document[name]) for name in ("typical", "off", "special", "steps")}
        load, warmth = (
            unpacked_multiples(document["load"], LOAD_STEP),
            unpacked_multiples(document["warmth"], WARMTH_STEP),
        )
        return cls(window, document["residuals"], load=load, warmth=warmth, **plain)

    def samples(self, known: int, leads: Sequence[int], settings: ResidualSettings) -> Iterator[tuple[Lags, Floats]]:
        """For each lead, what a forecast on each day before the last refit knew, and the residuals that then came."""
        issues = np.arange((len(self.residuals) - 1) * self.window.refit_days)
        refit, place = np.divmod(issues, self.window.refit_days)
        # Single precision holds these values, and halves the time.
        windows = sliding_window_view(self.residuals.astype(np.float32), LAG_DAYS, axis=1).swapaxes(2, 3)
        kinds = Kinds(*(each.astype(np.float32) for each in (self.off, self.special, self.warmth)))  # type: ignore[arg-type]
        typical, recent_from = self.typical.astype(np.float32), self.first_recent(settings)
        batches: list[list[Lags]] = []
        for days in np.split(issues, issues[recent_from % _BATCH_DAYS or _BATCH_DAYS :: _BATCH_DAYS]):
            past = Kinds(*(each[days[:, None] + np.arange(1, LAG_DAYS + 1)] for each in kinds))
            recent = Recent(windows[refit[days], place[days] + 1], typical[refit[days]], past, known, settings)  # type: ignore[arg-type]
            targets = {lead: Kinds(*(each[days + LAG_DAYS + lead] for each in kinds)) for lead in leads}
            batches.append([recent.lags(target, lead, days[0] >= recent_from) for lead, target in targets.items()])
        for lead, lags in zip(leads, zip(*batches, strict=True), strict=True):
            came = self.residuals[refit, place + LAG_DAYS + lead]
            if lead == 0:
                came[:, :known] = np.nan
            yield (
                Lags(*(np.concatenate([each for each in field if len(each)]) for field in zip(*lags, strict=True))),
                came,
            )

    def first_recent(self, settings: ResidualSettings) -> int:
        """The first day of issue, counted from the window's first day, that the scale model is trained on."""
        old_days = max(0, self.window.start - settings.recent_days - self.warm_up_days - self.window.first_day)
        return int(old_days // self.window.refit_days * self.window.refit_days)

    def up_to(self, days: Ints) -> Floats:
        """The residuals of each day and the `LAG_DAYS` before it, under the coefficients that it was forecast with.

        They are NaN for a day from the last refit on.
        """
        refit, place = np.divmod(days - self.window.first_day, self.window.refit_days)
        residuals = np.full((len(days), LAG_DAYS + 1, self.load.shape[1]), np.nan)
        if (held := (refit >= 0) & (refit < len(self.typical) - 1)).any():
            residuals[held] = self.residuals[refit[held, None], place[held, None] + np.arange(LAG_DAYS + 1)]
        return residuals

    def between(self, start: int, stop: int) -> list[Floats]:
        """Copies of the load and the fields of `Kinds` on these days, NaN where there is no record."""
        first = self.window.first_day - LAG_DAYS
        return [Days(first, each).between(start, stop) for each in (self.load, self.off, self.special, self.warmth)]

    @property
    def warm_up_days(self) -> int:
        """Stage 1's first residuals say little about its later ones."""
        return int(np.clip((self.window.start - self.window.first_day) // 5, 7, 84))

    def level_variance(self, refit: int) -> float:
        """The mean square of the error in a whole refit interval's level, over the intervals before this one."""
        own_days = self.residuals[:refit, LAG_DAYS : LAG_DAYS + self.window.refit_days]
        sizes = np.abs(np.nansum(own_days, (1, 2))) / np.maximum((~np.isnan(own_days)).sum((1, 2)), 1)
        return float((1.48 * np.median(sizes[-364 // self.window.refit_days :])) ** 2)


def _packed_residuals(residuals: Floats, steps: Floats, refit_days: int) -> dict[str, Any]:
    """A refit has most of the days of the one before, and moves their residuals much alike from day to day."""
    known, residuals = ~np.isnan(residuals), np.nan_to_num(residuals)
    moves = residuals / steps[:, None, None]
    moves[1:, :-refit_days] -= np.rint(residuals[:-1, refit_days:] / steps[1:, None, None])
    # Days at the same place in their refits have changes of about one size, which compress better together.
    changes = np.diff(moves, axis=1, prepend=0).swapaxes(0, 1)
    return {"known": packed(known.astype(float), "u1"), "changes": packed_multiples(changes, 1)}


def _unpacked_residuals(document: Mapping[str, Any], steps: Floats, refit_days: int) -> Floats:
    residuals = np.multiply(
        unpacked_multiples(document["changes"], 1).cumsum(0).swapaxes(0, 1), steps[:, None, None], order="C"
    )
    for before, own, step in zip(residuals, residuals[1:], steps[1:], strict=False):
        own[:-refit_days] += rounded(before[refit_days:], step)
    return np.where(unpacked(document["known"]), residuals, np.nan)
