"""Find temperatures that the air never had: a sensor that sticks, and one that jumps away and back.

No day is judged by a later one.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wattfit.arrays import Flags, Floats
from wattfit.data.days import quantiles_of_known

_STUCK_HOURS = 20
_JUMP_RANGES = 1.5  # of a recent day with a wide range; a real front moves less in an hour, and doesn't come back
_RECENT_DAYS = 14
_FEWEST_PERIODS = 12  # in a day, that show either fault


def stuck(temperature: Floats, metered: Flags) -> Flags:
    """Both are (days, periods). A constant that begins after the `metered` periods is a user's what-if, and stays."""
    if temperature.shape[1] < _FEWEST_PERIODS:
        return np.zeros(temperature.shape, bool)
    periods, values = temperature.shape[1], temperature.ravel()
    steps = np.diff(values, prepend=np.nan)
    edges = np.r_[np.flatnonzero(steps != 0), len(values)]
    enough = _STUCK_HOURS * periods // 24
    found = np.zeros(len(values), bool)
    for run in np.flatnonzero(np.diff(edges) > enough):
        start, stop = edges[run : run + 2]
        recent = steps[max(0, start - _RECENT_DAYS * periods) : start]
        # Daily means, repeated for each hour, never move much.
        if metered.flat[start + enough] and (np.abs(recent) > 0).sum() > max(periods, (recent == 0).sum() / 2):
            # One whole day at one value may be its mean, standing in for its hours.
            day_told = (start + (enough if start % periods else periods)) // periods
            found[max(start + 1, day_told * periods) : stop] = True
    return found.reshape(temperature.shape)


def jumped(temperature: Floats) -> Flags:
    if temperature.shape[1] < _FEWEST_PERIODS:
        return np.zeros(temperature.shape, bool)
    ranges = np.fmax.reduce(temperature, 1) - np.fmin.reduce(temperature, 1)
    recent = sliding_window_view(np.r_[np.full(_RECENT_DAYS, np.nan), ranges[:-1]], _RECENT_DAYS)
    limits = np.where((recent > 0).sum(1) >= 5, _JUMP_RANGES * quantiles_of_known(recent, [0.8])[0], np.inf)
    steps = np.diff(temperature.ravel(), prepend=np.nan).reshape(temperature.shape)
    jumps = np.where(np.abs(steps) > limits[:, None], np.sign(steps), 0)
    found = np.zeros(temperature.shape, bool)
    for day in np.flatnonzero(np.count_nonzero(jumps, 1) > 1):
        periods = np.flatnonzero(jumps[day])
        for away, back in zip(periods[::2], periods[1::2], strict=False):
            found[day, away:back] = jumps[day, away] != jumps[day, back]
    return found
