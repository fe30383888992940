"""Time zones: their names in files, and moving between wall clocks and instants, both in seconds since 1970."""

import datetime as dt
import re
from bisect import bisect_left
from functools import lru_cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from wattfit.arrays import Flags, Floats, Ints

HOUR = 3600
DAY = 86400
_WEEK = 7 * DAY
YEAR = 365 * DAY + 6 * HOUR

Zone = str | int  # an IANA name, or a fixed offset in seconds

_HOURS_AHEAD = {
    **dict.fromkeys(["Z", "UTC", "GMT", "WET"], 0),
    **dict.fromkeys(["BST", "WEST", "CET", "MEZ"], 1),
    **dict.fromkeys(["CEST", "MESZ", "EET"], 2),
    "EEST": 3,
    "AWST": 8,
    "JST": 9,
    "ACST": 9.5,
    "AEST": 10,
    "ACDT": 10.5,
    "AEDT": 11,
    "NZST": 12,
    "NZDT": 13,
    "ADT": -3,
    "AST": -4,
    "EDT": -4,
    "EST": -5,
    "CDT": -5,
    "CST": -6,
    "MDT": -6,
    "MST": -7,
    "PDT": -7,
    "PST": -8,
    "AKDT": -8,
    "AKST": -9,
    "HST": -10,
}
# Tried first when only offsets are known. Any zone that agrees with them gives the same clock over the file's span.
_COMMON = (
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles", "Europe/London"),
    *("Europe/Paris", "Europe/Athens", "Australia/Sydney", "Australia/Adelaide", "Pacific/Auckland", "Asia/Kolkata"),
)


def offset_of(text: str, zone: str | None = None) -> float | None:
    """Seconds ahead of UTC for `+01:00`, `GMT+2` or `EDT`. The place's own abbreviations come first."""
    text = text.strip().upper()
    if match := re.fullmatch(r"(?:UTC|GMT)?\s?([-+−])(\d\d?)(?::?([0-5]\d))?", text):
        seconds = int(match[2]) * HOUR + int(match[3] or 0) * 60
        return None if seconds > 14 * HOUR else seconds if match[1] == "+" else -seconds
    for month in (1, 7) if zone else ():
        moment = dt.datetime(2020, month, 15, tzinfo=ZoneInfo(str(zone)))
        if moment.tzname() == text:
            return (moment.utcoffset() or dt.timedelta()).total_seconds()
    return _HOURS_AHEAD[text] * HOUR if text in _HOURS_AHEAD else None


def is_name_of_clock(text: str, zone: str | None) -> bool:
    """Whether the text is a place's own time in all seasons, as ET and EPT are New York's."""
    winter = dt.datetime(2020, 1, 15, tzinfo=ZoneInfo(zone)).tzname() if zone else None
    return winter in ("EST", "CST", "MST", "PST") and text.upper() in (f"{winter[0]}T", f"{winter[0]}PT")


def zone_name(zone: Zone) -> str:
    return zone if isinstance(zone, str) else str(dt.timezone(dt.timedelta(seconds=zone)))


def standard_zone(zone: str, near: int) -> str | None:
    """The name to pass for a zone's standard time all year, where it has one other than UTC."""
    hours, rest = divmod(standard_offset(zone, near), HOUR)
    return f"Etc/GMT{-hours:+}" if hours and not rest else None


def seconds_of(times: pd.DatetimeIndex) -> Floats:
    ticks = pd.Timedelta(seconds=1) / pd.Timedelta(1, times.unit)
    return np.where(times.isna(), np.nan, np.round(times.asi8 / ticks))


def to_times(instants: Ints, zone: str | None) -> pd.DatetimeIndex:
    times = pd.DatetimeIndex((instants * 1_000_000).view("datetime64[us]"), name="time")
    return times if zone is None else times.tz_localize("UTC").tz_convert(zone)


def spelled(wall: float) -> str:
    """A wall-clock time for a message."""
    return str(np.datetime64(int(wall), "s")).replace("T", " ")[:-3]


def clock_changes(zone: Zone | None, first: int, last: int) -> tuple[Ints, Ints]:
    """The instants at which a zone's offset changes around a span, and its offsets: one more, from before the first."""
    if not isinstance(zone, str):
        return np.array([], dtype=np.int64), np.array([zone or 0])
    return _changes_in_weeks(zone, (first - 2 * DAY) // _WEEK, (last + 2 * DAY) // _WEEK)


@lru_cache(maxsize=256)
def _changes_in_weeks(zone: str, first: int, last: int) -> tuple[Ints, Ints]:
    rules = ZoneInfo(zone)

    def offset(instant: int) -> int:
        return int((dt.datetime.fromtimestamp(instant, rules).utcoffset() or dt.timedelta()).total_seconds())

    changes, offsets = [], [offset(first * _WEEK)]
    for week in range(first * _WEEK, (last + 1) * _WEEK, _WEEK):
        if offset(week + _WEEK) != offsets[-1]:
            changes.append(
                week + bisect_left(range(week, week + _WEEK), True, key=lambda at: offset(at) != offsets[-1])
            )
            offsets.append(offset(week + _WEEK))
    return np.array(changes, dtype=np.int64), np.array(offsets)


def standard_offset(zone: str, near: int) -> int:
    """A zone's offset in the winter nearest to an instant."""
    near = min(max(near, 0), 1 << 32)
    return int(clock_changes(zone, near - 183 * DAY, near + 183 * DAY)[1].min())


def _stepwise(times: Ints, marks: Ints, values: Ints) -> Ints:
    """For each time, the value that holds after the marks that it has reached."""
    if not len(marks):
        return np.full(times.shape, values[0])
    return np.asarray(values[np.searchsorted(marks, times, side="right")])


def near_changes(times: Ints, zone: str) -> Flags:
    """Which times are within a day or two of a clock change."""
    first, last = int(times.min()), int(times.max())
    days = np.zeros(last // DAY - first // DAY + 1, bool)
    for day in clock_changes(zone, first, last)[0] // DAY - first // DAY:
        days[max(day - 1, 0) : max(day + 2, 0)] = True
    return np.asarray(days[times // DAY - first // DAY])


def to_wall(instants: Ints, zone: Zone | None) -> Ints:
    return instants + _stepwise(instants, *clock_changes(zone, int(instants.min()), int(instants.max())))


def to_instants(wall: Ints, zone: Zone | None) -> tuple[Ints, Ints]:
    """Each wall-clock time by the offset before a clock change, and by the offset after it.

    The two differ only at a change: the first is the earlier where the time comes twice, and the later where the
    clock skips it.
    """
    changes, offsets = clock_changes(zone, int(wall.min()), int(wall.max()))
    before = _stepwise(wall, changes + np.maximum(offsets[:-1], offsets[1:]), offsets)
    after = _stepwise(wall, changes + np.minimum(offsets[:-1], offsets[1:]), offsets)
    return wall - before, wall - after


def zone_with_offsets(instants: Ints, offsets: Ints) -> str | None:
    """A zone that has these offsets at these instants: a fixed one if they never change."""
    if (offsets == offsets[0]).all() and offsets[0] % HOUR == 0:
        return f"Etc/GMT{-offsets[0] // HOUR:+}" if offsets[0] else "UTC"

    def agrees(zone: str) -> bool:
        return all((to_wall(instants[part], zone) - instants[part] == offsets[part]).all() for part in np.s_[:1, :])

    return next(filter(agrees, _COMMON), None) or next(filter(agrees, sorted(available_timezones())), None)
