"""Signs that a clock is wrong though every label is valid: a day that moves, or weather out of step with the load."""

import numpy as np

from wattfit.arrays import Floats, Ints
from wattfit.data.days import quantiles_of_known
from wattfit.errors import Finding
from wattfit.reading.grids.grid import Grid
from wattfit.reading.quantities.tracks import Track
from wattfit.reading.table import counted
from wattfit.reading.times.daily_shape import hourly_rises, morning_mismatch, odd_warmest_hour
from wattfit.reading.times.zones import DAY, HOUR, clock_changes, spelled

_WEEKS = 3  # on each side of a suspected move
_CLEARLY_BETTER = 0.35  # moving the shape must leave less than this of the mismatch
_BEYOND_DOUBT = 0.1  # for a move of more than an hour, which a change of weather can imitate
_ALIKE = 0.1  # and less than this of the shapes' own size
_SOLAR_NOON = 0.25  # of the day's range
_LAGS = np.arange(-11, 12)  # hours by which a load might trail the temperature
_USUAL_LAGS = (-1, 0, 1, 2)
_LEAST_SHARE = 0.03  # that the weather must explain, for its best lag to mean anything
_ZONE_FIX = "If some times are in another zone, such as UTC, pass `label_timezone` with that zone, and `timezone`"
_FEWEST_DAYS = 14


def shape_findings(track: Track, grid: Grid, load: Floats) -> list[Finding]:
    """Report the days on which the whole daily shape moves by whole hours and stays there."""
    if grid.step > HOUR or grid.count * grid.step < 2 * _FEWEST_DAYS * DAY:
        return []
    first, rises = hourly_rises(grid.wall, load)
    moves = [
        (day, hours) for day, hours in _moves(rises) if abs(hours) > 1 or not _follows_the_sun(grid, load, first + day)
    ]
    if not moves:
        return []
    days = np.array([first + day for day, _ in moves]) * DAY
    hours = moves[0][1]
    cause = (
        f"the daily shape of {track.name!r} moves {counted(abs(hours), 'hour')} {'later' if hours > 0 else 'earlier'}"
        f" around {spelled(days[0])[:10]}"
    )
    cause += f", and moves again around {', '.join(spelled(day)[:10] for day in days[1:4])}" * (len(moves) > 1)
    changes = clock_changes(grid.zone, int(days[0]), int(days[-1]))[0]
    if len(moves) > 1 or (len(changes) and np.abs(changes - days[0]).min() < 4 * DAY):
        fix = "If the times ignore summer time, pass `label_timezone` with their zone, and `timezone` with the place's"
    else:
        fix = "If the meter's clock or the meaning of its labels changed then, correct the times on one side"
    at = min(
        int(np.searchsorted(track.starts, grid.edges[np.searchsorted(grid.dates, days[0])])), len(track.starts) - 1
    )
    return [track.finding("clock-shift", cause, fix, at)]


def _follows_the_sun(grid: Grid, load: Floats, day: int) -> bool:
    """Solar panels and outdoor lights leave noon about as low as the night, and don't follow the clock's changes."""
    near = np.flatnonzero((np.abs(grid.wall // DAY - day) <= 7 * _WEEKS) & np.isfinite(load))
    hours = grid.wall[near] % DAY // HOUR
    profile = np.bincount(hours, load[near], 24) / np.maximum(np.bincount(hours, minlength=24), 1)
    changes = clock_changes(grid.zone, (day - 7 * _WEEKS) * DAY, (day + 7 * _WEEKS) * DAY)[0]
    return bool(len(changes) and profile[11:15].mean() - profile[2:5].mean() < _SOLAR_NOON * np.ptp(profile))


def _moves(rises: Floats) -> list[tuple[int, int]]:
    """Each day on which the shape moves, and by how many hours."""
    window = min(7 * _WEEKS, len(rises) // 14 * 7)
    sums = np.vstack([np.zeros(24), np.cumsum(rises, axis=0)])
    days = np.arange(window, len(rises) - window + 1, 2)
    before, after = sums[days] - sums[days - window], sums[days + window] - sums[days]
    size = (before**2 + after**2).sum(axis=1)
    # Every move at once, by circular correlation.
    errors = (size[:, None] - 2 * np.fft.irfft(np.fft.rfft(after) * np.fft.rfft(before).conj())).T
    with np.errstate(invalid="ignore", divide="ignore"):
        left = np.where(errors[0] > 1e-6 * size, errors.min(axis=0) / errors[0], 1)
    hours = (errors.argmin(axis=0) + 11) % 24 - 11
    needed = np.where(np.abs(hours) > 1, _BEYOND_DOUBT, _CLEARLY_BETTER)
    left[~((left < needed) & (errors.min(axis=0) < _ALIKE * size))] = np.inf
    for hour in (-1, 1):  # where the season blurs the rest of the day, the morning alone may show it
        if len(some := np.flatnonzero((hours == hour) & (errors.min(axis=0) < _ALIKE * size))):
            moved, unmoved = (morning_mismatch(before[some], after[some], later) for later in (hour, 0))
            morning = moved / (unmoved + 1e-6 * size[some] + 1e-12)
            left[some] = np.where(morning < _BEYOND_DOUBT, np.minimum(left[some], morning), left[some])
    moves = []
    while np.isfinite(left).any():
        best = int(left.argmin())
        near = rises[days[best] - window : days[best] + window]
        # The move is where the days stop resembling the old shape more than the new.
        day = days[best] - window + int(np.cumsum(near @ (before[best] - after[best])).argmax()) + 1
        moves.append((int(day), int(hours[best])))
        left[np.abs(days - days[best]) <= window] = np.inf
    return sorted(moves)


def weather_findings(track: Track, wall: Ints, temperature: Floats) -> list[Finding]:
    """Report air that is warmest at an hour when it can't be."""
    warmest = odd_warmest_hour(wall, temperature, _FEWEST_DAYS)
    if warmest is None:
        return []
    late = round((warmest - 15.5 + 12) % 24 - 12)
    cause = (
        f"{track.name!r} is warmest around {int(warmest):02}:00, so the weather seems to be about"
        f" {counted(abs(late), 'hour')} {'late' if late > 0 else 'early'}"
    )
    return [track.finding("weather-out-of-step", cause, _ZONE_FIX)]


def response_findings(track: Track, grid: Grid, load: Floats, temperature: Floats) -> list[Finding]:
    """Report a load that answers changes of temperature before they happen, or long after."""
    if HOUR % grid.step:
        return []
    recent = np.flatnonzero(np.isfinite(load) & np.isfinite(temperature))[-365 * DAY // grid.step :]
    if len(recent) * grid.step < 2 * _FEWEST_DAYS * DAY:
        return []
    hourly = slice(recent[0], recent[-1], HOUR // grid.step)
    shares = _share_explained(load[hourly], temperature[hourly])
    lag = int(_LAGS[shares.argmax()])
    is_clear = shares.max() > _LEAST_SHARE + 50 / len(load[hourly])
    # Solar panels meet the first hours of a hot day's load, so a response that is late must be beyond doubt.
    if not is_clear or shares[np.isin(_LAGS, _USUAL_LAGS)].max() > (0.9 if lag < 0 else 0.6) * shares.max():
        return []
    cause = f"{track.name!r} follows the temperature {counted(abs(lag), 'hour')} {'late' if lag > 0 else 'early'}"
    return [track.finding("weather-out-of-step", f"{cause}, so the two seem to keep different clocks", _ZONE_FIX)]


def _share_explained(load: Floats, temperature: Floats) -> Floats:
    """How much of the load's surprises the temperature's explain, at each of `_LAGS`."""

    def surprises(values: Floats) -> Floats:
        from_yesterday = values[24:] - values[:-24]
        changes = from_yesterday[3:] - from_yesterday[:-3]
        return np.where(np.isnan(changes), 0, changes)

    above = temperature - quantiles_of_known(temperature, [0.7])
    x, y = np.array([surprises(np.maximum(-above, 0)), surprises(np.maximum(above, 0))]), surprises(load)
    y = y.clip(*quantiles_of_known(y, [0.025, 0.975]))
    padded = np.pad(y, _LAGS[-1])
    products = np.array([np.correlate(padded, row) for row in x]).T.clip(0)  # heating and cooling only add load
    return np.asarray(((products @ np.linalg.pinv(x @ x.T)) * products).sum(axis=1) / (y @ y or 1))
