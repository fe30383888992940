"""The members' weights, as a small gating network whose constants were learned across many meters.

Its median is a weighted sum of the members, each moved by shares of its own latest errors, plus a few shared shifts.
The network sets only those weights and shares, so it can't make a load of its own. benchmarks/fit_combination.py
trains this same function, with JAX in place of NumPy.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from wattfit.arrays import Floats

PRIOR = np.array([-2, -1, -1, -0.5, -0.5, -0.5])  # on each of a member's log recent errors, before any learning
FAMILIES = 3  # of members: stage 2, stage 1 with a median residual, and the load's own medians


class Evidence(NamedTuple):
    """Each array has a row for each period of each forecast. Loads are in scales from a provisional centre."""

    features: Floats  # (rows, features)
    members: Floats  # (rows, members)
    records: Floats  # (rows, spans, members): log mean absolute errors, less the members' mean
    misses: Floats  # (rows, spans, members): each member's latest errors
    shifts: Floats  # (rows, shifts)
    bands: Floats  # (rows, members with bands, levels other than the median)


def output_sizes(evidence: Evidence) -> list[int]:
    _, with_bands, levels = evidence.bands.shape
    counts = evidence.members.shape[1], evidence.records.shape[1], FAMILIES * evidence.misses.shape[1]
    return [*counts, evidence.shifts.shape[1], levels, with_bands * levels]


def quantiles(network: Mapping[str, Any], evidence: Evidence, families: Floats, xp: Any = np) -> Any:
    """(rows, levels), which may cross. `families` is 1 where a member is of a family, (members, families).

    The network's arrays have a first axis for the several that it is the mean of.
    """
    hidden = xp.maximum(evidence.features @ network["input"] + network["input bias"], 0)
    hidden = hidden + xp.maximum(hidden @ network["hidden"] + network["hidden bias"], 0)
    outputs = (hidden @ network["output"] + network["output bias"]).mean(0)
    parts = xp.split(outputs, np.cumsum(output_sizes(evidence))[:-1].tolist(), axis=1)
    favour, sharpness, own_shares, shares, log_gaps, band_favour = parts

    scores = favour + ((PRIOR + 2 * sharpness)[:, None] @ evidence.records)[:, 0]
    weights = xp.exp(scores - scores.max(1, keepdims=True))
    weights = weights / weights.sum(1, keepdims=True)
    misses = (evidence.misses @ (weights[..., None] * families)).reshape(len(weights), -1)
    # A share can't exceed 1, so that no input, however strange, is magnified.
    moves = (xp.tanh(0.2 * own_shares) * misses).sum(1) + (xp.tanh(0.15 * shares) * evidence.shifts).sum(1)
    median = ((weights * evidence.members).sum(1) + moves)[:, None]

    # Each other quantile is a weighted mean of the members' own, and of a multiple of the scale.
    half = log_gaps.shape[1] // 2
    side, outward = np.repeat([-1.0, 1.0], half), np.kron(np.eye(2), np.ones((half, half)))
    outward *= np.where(side < 0, np.tri(2 * half), np.tri(2 * half).T)
    plain = 0.8 * xp.exp(xp.clip(log_gaps, -6, 3)) @ outward
    reach = xp.maximum(side * (evidence.bands - median[..., None]), 0)
    trust = xp.exp(xp.clip(band_favour.reshape(reach.shape) - 1.5, -20, 20))
    bands = median + side * (plain + (trust * reach).sum(1)) / (1 + trust.sum(1))
    return xp.concatenate([bands[:, :half], median, bands[:, half:]], axis=1)
