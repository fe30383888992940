"""Stage 3: a weighted sum of stage 2's forecast and simple medians, by each one's recent errors on this meter.

The errors are those of day-ahead hindcasts, made as the model of each day would have made them.
"""

from typing import NamedTuple

import numpy as np

from wattfit.arrays import Floats, Ints
from wattfit.model import gating
from wattfit.model.evidence import TRACK_DAYS, Candidates, evidence
from wattfit.model.members import LEVELS, MIDDLE, Members, Timeline
from wattfit.model.record import Record
from wattfit.model.residual_lags import Recent
from wattfit.model.residual_model import ResidualModel
from wattfit.model.settings import CombinationSettings, Settings

_KNOTS = np.log(LEVELS / (1 - LEVELS))


class Bands(NamedTuple):
    """The combination's errors for one day, on the link's scale."""

    share: float  # of the forecast; the rest is that of stages 1 and 2
    reach: Floats  # (LEVELS, times): how far each quantile is above the median

    def at(self, levels: Floats) -> Floats:
        """`levels` are (draws, times or 1). Between `LEVELS`, quantiles are linear in the log odds."""
        odds = np.log(levels / (1 - levels))
        inside = odds.clip(_KNOTS[0], _KNOTS[-1])
        below = np.searchsorted(_KNOTS[1:-1], inside)
        times = np.arange(self.reach.shape[1])
        low, high = self.reach[below, times], self.reach[below + 1, times]
        reach = low + (high - low) * ((inside - _KNOTS[below]) / np.diff(_KNOTS)[below])
        if (odds == inside).all():
            return np.asarray(reach)
        # Past the last level the tail is exponential, and no steeper than it was from the median to there.
        slopes = [
            np.minimum(
                np.abs(self.reach[end] - self.reach[inner]) / np.diff(_KNOTS)[0], np.abs(self.reach[end]) / _KNOTS[-1]
            )
            for end, inner in ((0, 1), (-1, -2))
        ]
        return np.asarray(reach + (odds - inside) * np.where(odds < 0, *slopes))


class Hindcasts(NamedTuple):
    """For each of some days: the members' errors, (days, members, periods), and stage 1's residuals."""

    errors: Floats
    residuals: Floats

    @classmethod
    def of(
        cls,
        days: Ints,
        residuals: Floats,
        refits: Ints,
        timeline: Timeline,
        record: Record,
        day_ahead: ResidualModel,
        settings: Settings,
    ) -> "Hindcasts":
        """`residuals` end with each day's own, and are under the coefficients of its refit, in `refits`."""
        assert settings.combination
        target, before, known = timeline.kinds_on(days), residuals[:, :-1], day_ahead.known
        source = Members(timeline, days - 1, known, np.ones_like(days), target, before)
        recent = Recent(before, record.typical[refits], source.lately, known, settings.residual)
        expected = day_ahead.expected(recent.lags(target, 1, spreads=False), refits)
        offsets, loads, _ = source.forecasts(expected, settings.combination, bands=False)
        errors = np.concatenate([residuals[:, -1:] - offsets, timeline.load_on(days)[:, None] - loads], axis=1)
        errors += 0 * errors.sum(1, keepdims=True)  # members are judged on the same periods
        return cls(errors, residuals[:, -1])

    def known_to(self, source: Members, first: int, offsets: int) -> Floats:
        """The last `TRACK_DAYS` of errors for each forecast. Rows begin on day `first`.

        The first `offsets` members are added to stage 1, whose view of today depends on the weather as then expected.
        """
        today = source.days - first
        errors = self.errors[today[:, None] + np.arange(1 - TRACK_DAYS, 1)]
        revision = source.residuals[:, -1] - self.residuals[today]  # NaN for periods not yet read
        errors[:, -1, :offsets] += revision[:, None]
        errors[:, -1, offsets:] += 0 * revision[:, None]
        return np.asarray(errors)


def gather(
    source: Members,
    structural: Floats,
    expected: Floats,
    spread: Floats,
    hindcasts: Hindcasts,
    first: int,
    record: Record,
    logarithmic: bool,
    settings: CombinationSettings,
) -> tuple[gating.Evidence, Floats, Floats]:
    """As `evidence`, from stage 1's forecasts, and stage 2's residuals and spreads. `hindcasts` begin on `first`."""
    offsets, loads, bands = source.forecasts(expected, settings, bands=True)
    corrected = (structural + expected)[:, None]
    members = np.concatenate([structural[:, None] + offsets, np.where(np.isnan(loads), corrected, loads)], axis=1)
    bands[:, 0] += structural[:, None]
    bands = np.where(np.isnan(bands), corrected[:, None], bands)
    errors = hindcasts.known_to(source, first, offsets.shape[1])
    candidates = Candidates(members, bands, spread, offsets.shape[1], settings.load_medians)
    return evidence(source, candidates, errors, logarithmic, source.days - record.window.first_day)


def combined(found: gating.Evidence, centre: Floats, scale: Floats, settings: CombinationSettings) -> Floats:
    """The quantiles at `LEVELS`, (forecasts, levels, periods), from what `gather` gave."""
    standard = gating.quantiles(settings.network, found, families(settings))
    standard.sort(1)  # the median stays where it is, since the others lie on their own sides of it
    return np.asarray(centre[:, None] + scale[:, None] * standard.reshape(*scale.shape, -1).swapaxes(1, 2))


def rescaled(
    quantiles: Floats, widths: Floats, warmth: Floats, found: gating.Evidence, settings: CombinationSettings
) -> Floats:
    """Where stage 2 has done as well as any member, the bands lean toward `widths`, those of its own 90% band.

    Its scale model has seen this meter's past summers, and the last few weeks haven't. In heat its band is the least.
    """
    local = found.records[:, 0]
    trusted = np.interp(local[:, 0] - local.min(1), (0.15, 0.35), (1, 0)).reshape(widths.shape)
    hot = np.interp(np.nan_to_num(warmth), settings.hot_warmth, (0, 1))
    ratio = (widths / (quantiles[:, -2] - quantiles[:, 1])).clip(0.8, 1.5)
    # That band itself runs a little narrow in heat, since it is calibrated on all hours together.
    factor = np.maximum(1.05 * ratio, 1) ** hot * np.minimum(ratio, 1) ** (0.5 * (1 - hot))
    median = quantiles[:, MIDDLE, None]
    return np.asarray(median + (quantiles - median) * (factor**trusted)[:, None])


def hedged(quantiles: Floats, corrected: Floats, found: gating.Evidence, settings: CombinationSettings) -> Floats:
    """Moved toward `corrected`, stage 2's forecast, where that has been far better than any median of the load.

    Such a meter is like a grid. The network has seen few of those, and corrects a new one more than it should.
    """
    errors = found.records[:, 2].reshape(*corrected.shape, -1)
    behind = errors[..., 0] - errors[..., families(settings)[:, -1] > 0].min(-1)
    share = np.interp(behind, (-0.5, -0.25), (settings.hedge, 0))
    return np.asarray(quantiles + (share * (corrected - quantiles[:, MIDDLE]))[:, None])


def families(settings: CombinationSettings) -> Floats:
    """1 where a member is of a family, (members, families), in the order of `Members.forecasts`."""
    counts = 1, len(settings.residual_medians) + 2, len(settings.load_medians) + 3
    return np.repeat(np.eye(gating.FAMILIES), counts, axis=0)


def median_and_bands(quantiles: Floats, lead: int, settings: CombinationSettings) -> tuple[Floats, Bands]:
    """From one forecast's row of `combined`."""
    return quantiles[MIDDLE], Bands(float(np.interp(lead, settings.fade_days, (1, 0))), quantiles - quantiles[MIDDLE])
