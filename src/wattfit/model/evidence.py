"""What the members are weighted by: their recent errors, how they differ, and what kind of day is coming."""

from functools import cache
from typing import NamedTuple

import numpy as np

from wattfit.arrays import Floats, Ints
from wattfit.data.days import smoother
from wattfit.model.gating import PRIOR, Evidence
from wattfit.model.members import MEMBER_DAYS, MIDDLE, Members, fading, weighted_mean
from wattfit.model.record import AHEAD_DAYS
from wattfit.model.residual_lags import LAG_DAYS
from wattfit.model.settings import Median

TRACK_DAYS = 28  # of each member's errors
_LATEST_HOURS = ((0, 1), (1, 3), (3, 10), (10, 24))  # before the cutoff
_LEAST_SCALE = 1e-7
_COMPARED = ("kind", 10), ("all", 14), ("kind", 30), ("weekday", 30)


class Candidates(NamedTuple):
    """Forecasts on the link's scale, (forecasts, ..., periods)."""

    members: Floats  # stage 2's is the first, and stage 1's the second
    bands: Floats
    spread: Floats  # the size of error that stage 2 expects
    first_of_load: int  # the members from here on owe nothing to stage 1
    load_medians: tuple[Median, ...]  # what the first of those are

    def median(self, days: str, half_life_days: float) -> Floats:
        return self.members[:, self.first_of_load + self.load_medians.index(Median(days, half_life_days))]


class Track:
    """Summaries of the members' errors, (forecasts, TRACK_DAYS, members, periods), which are NaN where unknown."""

    def __init__(self, errors: Floats, source: Members, roughness: Floats) -> None:
        """`roughness`, (forecasts, 1), is the size of error to assume where there is no record."""
        count, _, members, periods = errors.shape
        near, wide, whole = (smoother(periods, hours) for hours in (1.3, 3, np.inf))
        present = (~np.isnan(errors[:, :, 0])).astype(float)
        errors = np.where(present[:, :, None] > 0, errors, 0)
        kind, weekday = source.same_kind[:, -TRACK_DAYS:] + 0.05, source.same_weekday[:, -TRACK_DAYS:]
        spans = [(kind * source.plain[:, -TRACK_DAYS:], 12), (1, 2), (1, 14), (weekday, 20), (kind, 3)]
        weights = np.stack([np.ones_like(kind) * like * fading(days, TRACK_DAYS) for like, days in spans], 1)
        flat = errors.reshape(count, TRACK_DAYS, -1)
        sizes, sums = ((weights @ each).reshape(count, -1, members, periods) for each in (np.abs(flat), flat))
        counts = (weights @ present)[:, :, None]

        def mean(totals: Floats, span: int, pooling: Floats, prior: Floats | float, prior_days: float) -> Floats:
            return np.asarray(
                (totals[:, span] @ pooling + prior_days * prior) / (counts[:, span] @ pooling + prior_days)
            )

        overall = mean(sizes, 2, whole, roughness[..., None], 0.3)[..., :1]
        self.size = _of_the_best(overall) + _LEAST_SCALE  # (forecasts, 1)
        size = self.size[..., None]
        local = mean(sizes, 0, near, size, 0.3)
        self.scale = _of_the_best(local) + 0.1 * self.size  # (forecasts, periods)

        def last_day(values: Floats) -> Floats:
            return np.concatenate([values[:, -2, ..., source.known :], values[:, -1, ..., : source.known]], axis=-1)

        latest, read = last_day(errors), last_day(present)[:, None]
        records = [
            local,
            *(mean(sizes, span, pool, size, 0.05) for span, pool in enumerate((whole, whole, wide, wide), 1)),
        ]
        records.append((np.abs(latest) @ whole + 0.05 * size) / (read @ whole + 0.05))
        logs = np.log(np.stack(records, 1) + 0.02 * size[..., None])
        self.usual = logs.mean(2)  # (forecasts, spans, periods)
        self.records = logs - self.usual[:, :, None]

        blocks = latest @ _blocks(periods) / (read @ _blocks(periods) + 1e-9)
        misses = [*np.moveaxis(blocks[..., None], 2, 0), np.roll(latest, source.known, -1) @ near]
        misses += [mean(sums, 1, wide, 0, 0.3), mean(sums, 0, near, 0, 0.3), mean(sums, 4, near, 0, 0.1)]
        self.misses = np.stack(np.broadcast_arrays(*misses), 1)  # (forecasts, spans, members, periods)

        self.latest, self.on_like_days = latest, misses[-1]

        # Errors that last for days, or through the day, are worth correcting for.
        daily, recent = errors @ np.full(periods, 1 / periods), weights[:, 2:3]
        level, change = recent @ np.abs(daily), recent[..., 1:-1] @ np.abs(np.diff(daily[:, :-1], axis=1))
        self.persistence = np.log((level + 0.1 * size) / (change + 0.1 * size))[:, 0]  # (forecasts, members)
        self.evenness = np.log((level + 0.1 * size)[:, 0] / (sizes[:, 2].mean(-1) + 0.1 * self.size))
        self.read_lately, self.days = read.mean(2), counts[:, 2].mean(2)


def evidence(
    source: Members, candidates: Candidates, errors: Floats, logarithmic: bool, age_days: Ints
) -> tuple[Evidence, Floats, Floats]:
    """Also the centre and the scale that its loads are measured in, (forecasts, periods).

    `age_days` is how much history stage 1 had learned from, for each forecast.
    """
    members, first_of_load = candidates.members, candidates.first_of_load
    track = Track(errors, source, candidates.spread.mean(1, keepdims=True))
    scale, size = track.scale, track.size
    weights = np.exp(2 * np.einsum("s,fsmp->fmp", PRIOR, track.records))
    weights /= weights.sum(1, keepdims=True)
    centre = (weights * members).sum(1)

    unit = 1 / scale[:, None]
    apart, misses = (members - centre[:, None]) * unit, track.misses * unit[:, None]
    bands = (np.delete(candidates.bands, MIDDLE, 2) - centre[:, None, None]) * unit[:, None]
    shifts, warmer = _shifts(source, track, candidates)
    missed = _squashed(np.einsum("fsmp,fmp->fsp", misses, weights))
    disagreement, moves = _squashed(apart), _squashed(shifts * unit)
    telling = [0, first_of_load]
    profile = members[:, first_of_load]
    lowest, highest = profile.min(1, keepdims=True), profile.max(1, keepdims=True)
    # Mostly sizes and agreements, so that a rise and a fall teach the same lesson. But a fall more often lasts.
    columns = [
        disagreement[:, [0, first_of_load, first_of_load + 3, -1]],
        missed,
        np.abs(disagreement),
        *(3 * track.records[:, span] for span in range(3)),
        np.abs(missed),
        np.abs(moves),
        _squashed(missed[:, 1:] * missed[:, :1]),
        _squashed(disagreement[:, [0, first_of_load + 3, -1]] * missed[:, 1:2]),
        _squashed(moves * disagreement[:, :1]),
        0.7 * _squashed(bands[:, :, [1, 3, 4, 6]]).reshape(len(scale), -1, source.periods),
        2 * (track.usual - np.log(scale)[:, None]),
        2 * track.persistence[:, telling, None],
        2 * track.evenness[:, telling, None],
    ]
    singles = [
        *_calendar(source),
        np.log(np.minimum(age_days[:, None], 728) / 364 + 0.04),
        np.full((1, 1), float(logarithmic)),
        track.read_lately,
        np.log1p(track.days) - 2,
        np.log(size.clip(0.003, 1)) / 1.5 + 1.5,
        2 * np.log(scale / size),
        2 * np.log(candidates.spread / scale + 0.05).clip(max=2),
        np.nan_to_num(source.target.warmth).clip(-3, 3),
        2 * warmer.clip(-2, 2),
        2 * np.abs(warmer).clip(max=2),
        _squashed((profile - lowest) / scale) / 2,
        _squashed((highest - profile) / scale) / 2,
        _squashed(np.abs(np.roll(profile, 1, 1) - np.roll(profile, -1, 1)) / scale),
    ]
    columns += [single[:, None] for single in singles]
    features = np.empty((len(scale), source.periods, sum(column.shape[1] for column in columns)))
    start = 0
    for column in columns:
        features[..., start : (start := start + column.shape[1])] = column.swapaxes(1, 2)
    arrays = apart, track.records, misses, shifts * unit, bands
    by_row = (np.moveaxis(each, -1, 1).reshape(scale.size, *each.shape[1:-1]) for each in arrays)
    return Evidence(features.reshape(scale.size, -1), *by_row), centre, scale


def _shifts(source: Members, track: Track, candidates: Candidates) -> tuple[Floats, Floats]:
    """Reasons for the day to differ from recent days, (forecasts, shifts, periods), and how much warmer it is."""
    scale, member, structural = track.scale, candidates.first_of_load, candidates.members[:, 1]
    profile, any_kind, long_run, weekday = (candidates.median(*each) for each in _COMPARED)
    near, wide, whole = (smoother(source.periods, hours) for hours in (1.3, 3, np.inf))
    weights = source.weights(Median("kind", 8))[:, -LAG_DAYS:]
    load, residuals = source.load[:, -LAG_DAYS:], source.residuals
    read = ~np.isnan(load + residuals)
    totals = (weights[:, None] @ read.astype(float))[:, 0]

    def centred(values: Floats) -> tuple[Floats, Floats]:
        values = np.where(read, values, 0)
        mean = (weights[:, None] @ values)[:, 0] / (totals + 1e-12)
        return (values - mean[:, None]) * read, mean

    def slope(cause: Floats, effect: Floats, penalty: Floats | float) -> Floats:
        """Of a ridge regression on recent days, pooled with neighbouring hours."""
        products, squares = ((weights[:, None] @ (cause * each))[:, 0] @ wide for each in (effect, cause))
        return np.asarray(products / (squares + penalty))

    (warmth, cooler), (fitted, usual) = centred(source.warmer[:, -LAG_DAYS:]), centred(load - residuals)
    limit = 4 * scale[:, None]
    load, residuals = (centred(each)[0].clip(-limit, limit) for each in (load, residuals))
    change = np.where(totals > 0, structural - usual, 0)

    # A building that is half closed, or busier than usual, keeps its base load and scales what is above it.
    def gain(errors: Floats, loads: Floats) -> Floats:
        above = np.nan_to_num(loads - profile.min(1, keepdims=True)).clip(0)
        share = (errors * above).sum(1) / (above**2 + 2 * scale**2).sum(1)
        return np.asarray(share.clip(-1, 1)[:, None] * (profile - profile.min(1, keepdims=True)))

    latest = track.latest[:, member]
    other_kind = weighted_mean(source.load, (1 - source.same_kind) * fading(10, MEMBER_DAYS))
    shifts = [
        gain(latest, source.last_day - latest),
        gain(track.on_like_days[:, member], profile),
        gain(source.year_ago[0], profile),
        np.nan_to_num(other_kind - profile),
        change,
        change @ near,
        change @ whole,
        change * slope(fitted, residuals, 3 * scale**2).clip(-1, 1),  # stage 1's swings may be too large or too small
        -cooler * slope(warmth, load, 0.15),
        -cooler * slope(warmth, residuals, 0.15),
        *source.year_ago,
        source.year_ago[0] @ whole,
        *(each - each @ near for each in (profile, long_run, structural)),  # detail that may be noise
        (weekday - long_run) @ near,
        (profile - any_kind) @ near,
    ]
    return np.stack(shifts, 1), -cooler


def _calendar(source: Members) -> list[Floats]:
    """Each is (forecasts or 1, periods or 1)."""
    periods, past, target = source.periods, source.past, source.target
    hours = (np.arange(periods)[None] + 0.5) * 24 / periods
    ahead = np.maximum(hours + 24 * np.minimum(source.leads[:, None], AHEAD_DAYS) - source.known * 24 / periods, 0.5)
    weekday = (source.days + source.leads + 3) % 7
    year_ago = source.timeline.load_on(source.days + source.leads - 364)
    by_day = [target.off, target.special, *past.off.T[-2:], *past.special.T[-2:], past.special[:, -10:].mean(1)]
    by_day += [weekday == 0, weekday == 4, weekday == 5, ~np.isnan(year_ago).all(1)]
    return [
        *(wave(hours * np.pi / half) for half in (12, 6) for wave in (np.sin, np.cos)),
        *(np.full((1, 1), wave(2 * np.pi * source.known / periods)) for wave in (np.sin, np.cos)),
        np.full((1, 1), np.log(24 / periods) / 2),
        np.log(ahead / 24),
        np.exp(-ahead / 2) * 3,
        np.exp(-ahead / 8) * 3,
        1.0 * (ahead < 24),
        *(1.0 * values[:, None] for values in by_day),
    ]


@cache
def _blocks(periods: int) -> Floats:
    """1 where a period of the last 24 hours, oldest first, overlaps one of `_LATEST_HOURS`: (periods, blocks)."""
    ages = np.arange(periods)[::-1] * 24 / periods
    return np.column_stack([(ages + 24 / periods > near) & (ages < far) for near, far in _LATEST_HOURS]).astype(float)


def _of_the_best(errors: Floats) -> Floats:
    """A mean over the members that the worst hardly move."""
    return np.asarray(np.mean((errors + 1e-30) ** -2, axis=1) ** -0.5)


def _squashed(values: Floats) -> Floats:
    """Much the same up to 1, and never beyond 6."""
    return values / (1 + np.abs(values) / 6)
