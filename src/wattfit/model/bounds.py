"""Bound forecasts by evidence: they pass a meter's record only as far as weather, calendar and trend account for."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from wattfit.arrays import Floats, Ints
from wattfit.data.days import mean_of_known
from wattfit.data.levels import Span
from wattfit.data.observed import Cutoff, Observed
from wattfit.linear import Loss, Quantile, Squared
from wattfit.model.link import Link
from wattfit.model.stops import Idle, Stops

_MARGIN = 0.1  # of a record, by which the next may break it for no known reason; twice that a year ahead
_RECENT_DAYS = 28
_LARGE_MISS = 0.25  # a standard deviation, of the load's logarithm
_SIDES = np.array([-1.0, 1.0])  # a pair is low and high


class Limits(NamedTuple):
    """For one day, in the load's unit. Beyond `edges` the load saturates, and it never passes them by `margins`."""

    edges: Floats
    margins: Floats
    idle: Idle | None
    loss: Loss

    def outcomes(self, load: Floats, ranks: Floats) -> Floats:
        """`load` is (outcomes, times), and `ranks` are theirs, from 0 to 1. Order is kept, so quantiles don't cross."""
        load = _saturated(load, self.edges, self.margins)
        return self.idle.mixed(load, ranks) if self.idle else load

    def point(self, load: Floats) -> Floats:
        if self.idle and isinstance(self.loss, Squared):
            running = _saturated(load, self.edges, self.margins)
            return np.asarray(running + self.idle.chance * (self.idle.loads.mean() - running))
        rank = self.loss.level if isinstance(self.loss, Quantile) else 0.5
        return np.asarray(self.outcomes(load[None], np.array([rank]))[0])


def _saturated(load: Floats, edges: Floats, margins: Floats) -> Floats:
    inside = np.minimum(np.maximum(load, edges[0]), edges[1])
    if (outside := np.abs(load - inside) > 0).any():
        beyond = load[outside] - inside[outside]
        margin = np.where(beyond < 0, margins[0], margins[1])
        inside[outside] += margin * np.tanh(np.clip(beyond, -20 * margin, 20 * margin) / (margin + 1e-300))
    return np.asarray(inside)


@dataclass(frozen=True)
class Bounds:
    """What a fit knew of the meter's range. Loads are shares of the link's typical one, so they hold in any unit."""

    record: tuple[float, float]  # the lowest and highest sound readings
    gaps: tuple[float, float]  # from the structural model's own extremes to those of the load, on the link's scale
    skill: float  # how far the structural model is believed beyond the record, from 0 to 1
    sizes: tuple[tuple[int, float], ...]  # the last days learned from, each with its mean absolute load
    stops: Stops

    @classmethod
    def learn(cls, observed: Observed, link: Link, day: int, load: Floats, fitted: Floats) -> Self:
        """`load` and `fitted` are the days before `day`, on the link's scale. `fitted` is at the latest level."""
        record = observed.extremes(observed.grid.rows_of(day, day).start - 1) / link.typical
        known, stops = ~np.isnan(load), Stops.seen(observed, day, link.typical)
        read = np.flatnonzero(known.any(1))
        if not len(read):
            return cls((record[0], record[1]), (0, 0), 0, (), stops)
        # The recent days allow for a level that has risen since the record was set.
        spans = [(load[start:][known[start:]], fitted[start:][known[start:]]) for start in (0, read[-_RECENT_DAYS:][0])]
        gaps = min(a.min() - b.min() for a, b in spans), max(a.max() - b.max() for a, b in spans)
        missed = np.var(spans[0][0] - spans[0][1])
        skill = np.clip(2.5 * (0.7 - missed / (np.var(spans[0][0]) + 1e-300)), 0, 1)
        if link.logarithmic:  # a load that switches on and off is mostly explained, and yet missed many times over
            skill /= max(1, missed / _LARGE_MISS**2)
        last = read[-_RECENT_DAYS:]
        sizes = mean_of_known(np.abs(link.load(load[last])), 1) / link.typical
        days = zip((day - len(load) + last).tolist(), sizes.tolist(), strict=True)
        return cls((record[0], record[1]), gaps, float(skill), tuple(days), stops)

    def limits(
        self,
        link: Link,
        loss: Loss,
        observed: Observed,
        cutoff: Cutoff,
        today: int,
        days: Ints,
        values: Floats,
        errors: Floats,
    ) -> dict[int, Limits]:
        """`values` are the structural model's, (scenarios, days, periods), and `errors` what the weather's may add."""
        reach = np.column_stack([(values - 2 * np.abs(errors)).min((0, 2)), (values + 2 * np.abs(errors)).max((0, 2))])
        edges, margins = self._range(link, observed.extremes(cutoff.row), reach, (days - cutoff.day) / 365)
        idle = self.stops.ahead(observed, today, days, link.typical)
        return {day: Limits(edges[i], margins[i], idle[i], loss) for i, day in enumerate(days.tolist())}

    def held(self, link: Link, observed: Observed, values: Floats, load: Floats) -> Floats:
        """Bound loads of the coming year that were drawn around the structural model's `values`."""
        reach = np.array([[np.nanmin(values), np.nanmax(values)]])
        (edges,), (margins,) = self._range(link, observed.extremes(len(observed.sound)), reach, np.ones(1))
        return _saturated(load, edges, margins)

    def _range(self, link: Link, extremes: Floats, reach: Floats, years: Floats) -> tuple[Floats, Floats]:
        """Edges and margins for each pair in `reach`, which lies so many `years` ahead."""
        record = np.fmax(_SIDES * extremes, _SIDES * self.record * link.typical)  # from here on, outward is up
        accounted = _SIDES * link.load(np.minimum(reach + self.gaps, 100))
        edges = record + self.skill * np.fmax(accounted - record, 0)
        margins = _MARGIN * np.maximum(np.abs(edges), record.sum() / 2) * (1 + years[:, None])
        margins *= 0.3 + 0.7 * self.skill  # a model that explains little is mostly wrong out there
        # A meter that has never run backwards, or never forwards, isn't expected to.
        edges = np.where(record <= 0, np.minimum(edges, 0), edges)
        return _SIDES * edges, np.where(record <= 0, np.minimum(margins, -edges), margins)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        (lowest, highest), (below, above), stops = (
            map(float, saved["record"]),
            map(float, saved["gaps"]),
            saved["stops"],
        )
        seasons = tuple(Span(int(start), int(stop)) for start, stop in stops["seasons"])
        stops = Stops(int(stops["first_day"]), seasons, tuple(map(float, stops["loads"])))
        sizes = tuple((int(day), float(size)) for day, size in saved["sizes"])
        return cls((lowest, highest), (below, above), float(saved["skill"]), sizes, stops)

    def change_of_level(self, link: Link, observed: Observed) -> float:
        """How many times as large the load is in this history as it was in the fit."""
        days, sizes = np.array(self.sizes).reshape(-1, 2).T
        start, stop = (int(days[0]), int(days[-1]) + 1) if len(days) else (0, 0)
        now = mean_of_known(np.abs(observed.load.between(start, stop)[days.astype(int) - start]), 1)
        shared = (now > 0) & (sizes > 0)
        if not shared.any():
            return float(observed.levels.offsets(days[-1:].astype(int)).prod())
        ratio = float(np.median(now[shared] / sizes[shared])) / link.typical
        return ratio if abs(np.log(ratio)) > np.log(1.5) else 1.0
