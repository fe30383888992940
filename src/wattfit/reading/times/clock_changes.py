"""The two days a year when a wall clock skips an hour or repeats one."""

from dataclasses import dataclass, replace

import numpy as np

from wattfit.arrays import Flags, Floats, Ints
from wattfit.errors import Finding
from wattfit.reading.table import Table, counted
from wattfit.reading.times.daily_shape import is_beyond_doubt, is_quiet_at_night_only_in_utc, keeps_local_clock
from wattfit.reading.times.zones import (
    DAY,
    HOUR,
    Zone,
    clock_changes,
    near_changes,
    spelled,
    standard_offset,
    standard_zone,
    to_instants,
    to_wall,
)


@dataclass(frozen=True)
class Rows:
    """A table's labels, with what can be used as evidence about them."""

    table: Table
    wall: Ints
    lengths: Ints
    offset: Floats  # NaN where a label has none
    fold: Floats | None
    values: Floats
    members: list[Ints]  # the positions of each series' rows
    is_weather: bool
    unused: Flags | None = None  # empty rows for periods that their day doesn't have

    def readings_near_changes(self, zone: str) -> Ints:
        """The readings without offsets, of one series, on and beside the days when a zone's clocks change."""
        rows = max(self.members, key=len)
        near = np.sort(rows[near_changes(self.wall[rows], zone)])
        return near[np.isfinite(self.values[near]) & np.isnan(self.offset[near])]

    def show_changes_of(self, zone: str, rather_than: Zone) -> bool:
        """Whether the labels skip and repeat an hour when one zone's clocks change, where the other has no changes."""
        wall = np.sort(self.wall[max(self.members, key=len)])
        if self.lengths[0] > HOUR or len(clock_changes(rather_than, int(wall[0]), int(wall[-1]))[0]):
            return False
        changes, offsets = clock_changes(zone, int(wall[0]), int(wall[-1]))
        step, shown, steady = int(self.lengths[0]), 0, 0
        for change, before, after in zip(changes, offsets, offsets[1:], strict=False):
            near = wall[np.abs(wall - change - before) <= 2.5 * HOUR]
            gaps = np.diff(near)
            odd = gaps[gaps != step].tolist()
            steady += len(near) > 4 and not odd
            shown += odd == ([step + after - before] if after > before else [0] * ((before - after) // step))
        return shown > 3 * steady


def misfits(rows: Rows, zone: Zone | None, *, shift: bool) -> int:
    """Count the readings that don't fit the clock changes, if labels are taken as they are or one step earlier.

    Hour-ending labels are mostly the start plus one hour: they lack 03:00 in spring and have 02:00 twice in autumn.
    """
    if not isinstance(zone, str) or np.isfinite(rows.offset).all() or not len(some := rows.readings_near_changes(zone)):
        return 0
    wall = rows.wall[some] - shift * rows.lengths[some]
    before, after = to_instants(wall, zone)
    skipped = before > after
    near = np.isin(wall // DAY, np.unique(wall[before < after] // DAY)) & (before == after)
    repeats = near.sum() - len(np.unique(wall[near]))
    return int(2 * skipped.sum() - _is_filler(rows, some[skipped]).sum() + 2 * repeats)


def locate(rows: Rows, zone: Zone | None, *, by_end: bool, is_sure: bool) -> tuple[Ints, Flags, list[Finding]]:
    """The instant at which each interval starts, and whether there is such an instant.

    `is_sure` means that the user named this as the labels' own zone.
    """
    has_offset = np.isfinite(rows.offset)
    exists = np.ones(len(rows.wall), bool) if rows.unused is None else ~rows.unused
    if zone is None or has_offset.all():
        starts = rows.wall - rows.offset.astype(np.int64) if has_offset.all() else rows.wall
        return starts - rows.lengths if by_end else starts, exists, []
    shift = by_end and misfits(rows, zone, shift=True) <= misfits(rows, zone, shift=False)
    wall = rows.wall - rows.lengths if shift else rows.wall
    before, after = to_instants(wall, zone)
    starts = np.where(_is_second(rows, wall, (before < after) & ~has_offset), after, before)
    starts[has_offset] = wall[has_offset] - rows.offset[has_offset]
    if by_end and not shift:
        starts -= rows.lengths
    skipped = (before > after) & ~has_offset & exists
    return starts, exists & ~skipped, _account_for_skipped(rows, str(zone), np.flatnonzero(skipped), is_sure=is_sure)


def _is_second(rows: Rows, wall: Ints, repeated: Flags) -> Flags:
    """Of two rows with one label, the later in time is marked so, or else is the later in the order of the file."""
    second = np.zeros(len(wall), bool)
    for member in rows.members:
        twice = member[repeated[member]]
        if not len(twice):
            continue
        falling = (np.diff(wall[member[:1000]]) < 0).sum() / len(member[:1000])
        twice = twice[::-1] if falling > 0.8 else twice
        minutes, seen = wall[twice] // 60, set[int]()  # a logger's seconds drift
        for position, minute in zip(twice, minutes, strict=True):
            second[position] = minute in seen
            seen ^= {minute}
        for day in np.unique(wall[twice] // DAY) if not 0.05 < falling < 0.95 else ():
            own = twice[wall[twice] // DAY == day]
            if len(back := np.flatnonzero(np.diff(wall[own]) < 0)) == 1:  # all that readings at odd times show
                second[own] = np.arange(len(own)) > back[0]
        if rows.fold is not None and (rows.fold[twice] == 1).any():
            second[twice] = rows.fold[twice] == 1
    return second


def _is_filler(rows: Rows, positions: Ints) -> Flags:
    """Publishers who keep 24 rows a day fill the skipped hour with zeros, copies, or the mean of its neighbours."""
    filler = np.zeros(len(positions), bool)
    if rows.is_weather or not len(positions):
        return filler
    nearby = np.isin(rows.wall // DAY, rows.wall[positions] // DAY, kind="table") & np.isfinite(rows.values)
    for member in rows.members:
        member = member[nearby[member]]
        own = np.isin(positions, member)
        if not own.any():
            continue
        member = member[np.argsort(rows.wall[member], kind="stable")]
        wall, values = rows.wall[member], rows.values[member]
        at, value = rows.wall[positions[own]], rows.values[positions[own]]
        earlier, later, previous = (
            np.interp(at + away, wall, values) for away in (-HOUR, HOUR, -rows.lengths[positions[own]])
        )
        last_digit = next(
            (10.0**-digits for digits in range(7) if np.allclose(values[:99].round(digits), values[:99], 0, 1e-9)), 0
        )
        is_mean = abs(value - (earlier + later) / 2) <= last_digit / 2 + 1e-9
        filler[own] = (value == 0) | (value == earlier) | (value == later) | (value == previous) | is_mean
    return filler


def _account_for_skipped(rows: Rows, zone: str, skipped: Ints, *, is_sure: bool) -> list[Finding]:
    """A reading in the skipped hour is a filler, or shows that the labels don't keep the local clock at all."""
    skipped = skipped[np.isfinite(rows.values[skipped])]
    if not len(skipped):
        return []
    some = max(rows.members, key=len)
    local = None if rows.is_weather else keeps_local_clock(rows.wall[some], rows.values[some], zone)
    filler = _is_filler(rows, skipped)
    if is_sure or local or (local is None and filler.all()):
        cause = f"left out {counted(len(skipped), 'reading')} in the hour that {zone} skips in spring"
        return [replace(rows.table.finding("skipped-hour", cause, position=skipped[0]), severity="note")]
    position = skipped[np.argmin(filler)]
    fix = _zone_fix(zone, int(rows.wall[position]), "local and this row is a filler")
    raise rows.table.error(
        "nonexistent-time", f"{spelled(rows.wall[position])} does not exist in {zone}", fix, position
    )


def _zone_fix(zone: str, near: int, if_local: str) -> str:
    fix = "If these times are UTC, pass `label_timezone=UTC`"
    if standard := standard_zone(zone, near):
        fix += f"; if they are standard time all year, `label_timezone={standard}`"
    return f"{fix}; if they are {if_local}, `label_timezone={zone}`"


def check_local_clock(rows: Rows, zone: str, *, by_end: bool) -> list[Finding]:
    """Look for signs that labels aren't local, where no spring change proves it. Stop at strong ones."""
    some = max(rows.members, key=len)
    wall = rows.wall[some] - by_end * rows.lengths[some]
    first, last = int(wall.min()), int(wall.max()) + int(rows.lengths[some[wall.argmax()]])
    changes, offsets = clock_changes(zone, first, last)
    spanned = np.diff(offsets)[(first < changes) & (changes < last)]
    if (spanned > 0).any() or last - first < 2 * DAY:
        return []
    if len(spanned):
        before, after = to_instants(wall, zone)
        twice = wall[before < after]
        if not len(twice) or len(np.unique(twice)) < len(twice):
            return []
    ends = np.array([first, last])
    others = {"UTC": 0, "standard time": standard_offset(zone, first)}
    whole = [name for name, offset in others.items() if not (to_wall(ends - offset, zone) % DAY).any()]
    is_local = keeps_local_clock(wall, rows.values[some], zone) if len(spanned) else None
    if whole and first % DAY > rows.lengths[0]:
        cause = f"the times run from {spelled(first)} to {spelled(last)}: whole days in {zone}, if they are {whole[0]}"
    elif is_local:
        return []
    elif is_local is False:
        cause = f"no hour comes twice when the clocks of {zone} go back, and the daily shape moves by an hour then"
    elif is_quiet_at_night_only_in_utc(wall, rows.values[some], zone):
        cause = f"the load is lowest by day, but would be lowest at night in {zone} if these times were UTC"
        if not len(spanned) and not is_beyond_doubt(wall, rows.values[some]):
            return [rows.table.finding("zone-doubted", cause, "If they are, pass `label_timezone=UTC`")]
        cause += ", and no hour comes twice when the clocks go back" * bool(len(spanned))
    elif len(spanned):
        cause = f"no hour comes twice when the clocks of {zone} go back: one is missing, or the times aren't local"
        return [rows.table.finding("zone-doubted", cause, _zone_fix(zone, first, "local"))]
    else:
        return []
    raise rows.table.error("zone-needed", cause, _zone_fix(zone, first, "local"))


def check_half_days(rows: Rows) -> None:
    """A twelve-hour clock that has lost its AM and PM gives each time twice, and none after 12:59."""
    wall = rows.wall[max(rows.members, key=len)]
    if len(wall) < 24 or (wall[:2000] % DAY >= 13 * HOUR).any() or (wall[:2000] % DAY < HOUR).any():
        return
    if len(np.unique(wall // HOUR % 24)) == 12 and len(np.unique(wall)) < 0.6 * len(wall):
        cause = "the hours run from 1 to 12 twice a day, with no AM or PM that can be read"
        raise rows.table.error("ambiguous-time", cause, "Save the times on a 24-hour clock, or with AM and PM", 0)
