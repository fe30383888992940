"""Evidence about a clock from the shape of the day: people rise by the clock on the wall."""

import numpy as np

from wattfit.arrays import Floats, Ints
from wattfit.reading.times.zones import DAY, HOUR, clock_changes, to_wall

_WINDOW_DAYS = 14
_MORNING = np.arange(-1, 6)  # hours from the night's lowest load
_NIGHT = np.arange(1, 6)
_SUNNY = range(11, 16)
_WARMEST_HOURS = (12.0, 19.0)  # where the middle of the warm half of the day falls, on nearly every local clock
_MOST_OBSERVATIONS = 50_000
_CLEAR_RATIO = 0.4  # one alignment of two shapes is clearly better if it leaves less than this of the other's error


def hourly_rises(wall: Ints, values: Floats) -> tuple[int, Floats]:
    """The first day, and each day's rise from hour to hour, scaled so that days of any size count alike."""
    known = np.isfinite(values)
    first = int(wall.min() // DAY)
    hours, size = wall[known] // HOUR - first * 24, (int(wall.max() // DAY) - first + 1) * 24
    with np.errstate(invalid="ignore", divide="ignore"):
        means = np.bincount(hours, values[known], size) / np.bincount(hours, minlength=size)
    rises = np.diff(means, prepend=np.nan).reshape(-1, 24)
    rises[np.isnan(rises)] = 0
    sizes = np.linalg.norm(rises, axis=1, keepdims=True)
    return first, rises / np.where(sizes > 0, sizes, 1)


def morning_mismatch(before: Floats, after: Floats, hours_later: int) -> Floats:
    """How unlike the morning climbs of two shapes are, if the second runs some hours later. Hours are the last axis.

    The rest of the day would mislead, since lights and cooling follow the sun.
    """
    both = before + after
    trough = np.cumsum(both - both.mean(axis=-1, keepdims=True), axis=-1).argmin(axis=-1, keepdims=True)
    errors = (np.roll(before, hours_later, axis=-1) - after) ** 2
    return np.asarray(np.take_along_axis(errors, (trough + _MORNING) % 24, axis=-1).sum(axis=-1))


def keeps_local_clock(wall: Ints, values: Floats, zone: str) -> bool | None:
    """Whether the morning stays put across the zone's clock changes. None where the readings don't show."""
    first, rises = hourly_rises(wall, values)
    changes, offsets = clock_changes(zone, int(wall.min()), int(wall.max()))
    stays = moves = 0.0
    for change, gained in zip(changes // DAY - first, np.diff(offsets) // HOUR, strict=True):
        if _WINDOW_DAYS <= change < len(rises) - _WINDOW_DAYS:
            before = rises[change - _WINDOW_DAYS : change].mean(axis=0)
            after = rises[change + 1 : change + 1 + _WINDOW_DAYS].mean(axis=0)
            stays += float(morning_mismatch(before, after, 0))
            moves += float(morning_mismatch(before, after, -gained))
    return True if stays < _CLEAR_RATIO * moves else False if moves < _CLEAR_RATIO * stays else None


def is_quiet_at_night_only_in_utc(wall: Ints, values: Floats, zone: str) -> bool:
    """Whether the load is plainly higher in the small hours than it would be if its times were UTC."""
    wall, values = wall[np.isfinite(values)], values[np.isfinite(values)]
    if not np.bincount(wall // HOUR % 24, minlength=24).all():
        return False
    hours = (times // HOUR % 24 for times in (wall, to_wall(wall, zone)))
    as_written, as_utc = (np.bincount(hour, values) / np.maximum(np.bincount(hour), 1) for hour in hours)
    is_plain = as_written[_NIGHT].mean() - as_utc[_NIGHT].mean() > 0.15 * np.ptp(as_written)
    return bool(is_plain and as_utc.argmin() in _NIGHT and as_written.argmin() not in _NIGHT)


def is_beyond_doubt(wall: Ints, values: Floats) -> bool:
    """Whether the load's low by day is regular, as one home's isn't, and no work of solar panels."""
    hours, values = wall[np.isfinite(values)] // HOUR % 24, values[np.isfinite(values)]
    profile = np.bincount(hours, values) / np.bincount(hours)
    return bool(profile[hours].var() > values.var() / 2 and values.min() > 0 and profile.argmin() not in _SUNNY)


def odd_warmest_hour(wall: Ints, temperature: Floats, fewest_days: int) -> float | None:
    """The middle of the warm half of the day, where that is clear and isn't in the afternoon."""
    known = np.flatnonzero(np.isfinite(temperature))[-_MOST_OBSERVATIONS:]
    hours = wall[known] % DAY // HOUR
    counts = np.bincount(hours, minlength=24)
    if counts.min() < fewest_days or np.ptp(wall[known]) < fewest_days * DAY:
        return None
    profile = np.bincount(hours, temperature[known]) / counts
    wave = (profile * np.exp(2j * np.pi * (np.arange(24) + 0.5) / 24)).mean() * 2
    warmest = float(np.angle(wave) / (2 * np.pi) * 24 % 24)
    is_clear = abs(wave) > 1 and abs(wave) ** 2 / 2 > 0.8 * profile.var()
    return warmest if is_clear and not _WARMEST_HOURS[0] <= warmest <= _WARMEST_HOURS[1] else None
