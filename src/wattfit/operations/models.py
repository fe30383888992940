"""Each series' latest models, kept between mornings. Losing them costs only the time to fit again."""

import json
import marshal
import struct
import zlib
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from wattfit.arrays import Floats
from wattfit.data import History
from wattfit.data.cache import Cache
from wattfit.data.days import day_number
from wattfit.errors import DataError
from wattfit.model import Forecaster, Outlook, saving
from wattfit.model.carried import Carried
from wattfit.model.packing import inflated, packed, unpacked
from wattfit.model.threads import blas
from wattfit.operations.checksums import day_checksums, day_edges, digest
from wattfit.operations.locking import sweep
from wattfit.tasks.parts import balance_point_of, calendar_parts
from wattfit.writing import whole_file

_HEAD = struct.Struct("<II")  # the checksum of the rest of a file, and its size once unpacked
_CARRIED = ".hindcasts"
_KEPT = 2  # yesterday's miss and today's change need the one before the last
_WATCHED_DAYS = 364  # of readings before a fit, whose revision calls for another


@dataclass(frozen=True, eq=False)
class KeptModel:
    forecaster: Forecaster
    fitted: int  # the time of issue that it was fitted for, in seconds
    settings: str  # a digest of all that bears on a fit, but for the readings
    checksums: Floats
    first_day: int
    calendar: Floats  # the `calendar_parts` of the days from then on that it may forecast

    @classmethod
    def of(cls, forecaster: Forecaster, history: History, issued: pd.Timestamp, settings: str) -> Self:
        checksums, calendar = _checksums(history, forecaster), np.empty((0, 0, 0))
        return cls(forecaster, int(issued.timestamp()), settings, checksums, day_number(issued), calendar)

    def with_calendar(self, outlook: Outlook, cache: Cache | None) -> Self:
        """From its first forecast."""
        stop = outlook.days[-1].day + 1 + outlook.model.record.window.refit_days
        with blas().limit(limits=1):
            calendar = calendar_parts(balance_point_of(outlook, cache), self.first_day, stop)
        return replace(self, calendar=calendar.astype(np.float32).astype(float))

    def calendar_for(self, outlook: Outlook) -> Floats | None:
        start, stop = outlook.days[0].day - self.first_day, outlook.days[-1].day + 1 - self.first_day
        return self.calendar[:, start:stop] if start >= 0 and stop <= self.calendar.shape[1] else None

    def is_outdated(self, history: History, settings: str) -> bool:
        """Whether the settings differ, or readings that it learned from have changed. Readings may be dropped."""
        now = _checksums(history, self.forecaster)
        first = int(np.argmax(now != 0)) + 1  # the first day of a rolling export may be cut short
        return settings != self.settings or bool((now != self.checksums)[first:].any())


@dataclass(frozen=True)
class ModelShelf:
    """A folder for each series, with a file for each fit, and beside the newest the hindcasts of its last forecast.

    A file holds a saved model's document, in a form that is smaller than JSON and several times as quick to open.
    """

    folder: Path

    def latest(self, name: str, issued: pd.Timestamp, cache: Cache | None) -> KeptModel | None:
        earlier = [fitted for fitted in self._fits(name) if fitted <= issued.timestamp()]
        return self.load(name, max(earlier), cache) if earlier else None

    def load(self, name: str, fitted: int, cache: Cache | None) -> KeptModel | None:
        """None if it is gone or damaged."""
        path = self._path(name, fitted)
        try:
            kept = _read(path, path.stat().st_mtime_ns)
        except (OSError, DataError, ValueError, TypeError, LookupError, EOFError, struct.error):
            return None
        carried = Carried.load(path.with_suffix(_CARRIED))
        return replace(kept, forecaster=kept.forecaster.sharing(cache, carried))

    def save(self, name: str, kept: KeptModel) -> None:
        path = self._path(name, kept.fitted)
        path.parent.mkdir(parents=True, exist_ok=True)
        sweep([path.parent])
        for stale in path.parent.glob(f"*{_CARRIED}"):
            stale.unlink()
        about = {"settings": kept.settings, "first_day": kept.first_day}
        about |= {
            "checksums": inflated(packed(kept.checksums, "<u4")),
            "calendar": inflated(packed(kept.calendar, "<f4")),
        }
        content = marshal.dumps((about, json.loads(kept.forecaster.to_json(), object_hook=inflated)))
        squeezed = pa.compress(content, "zstd", asbytes=True)
        with whole_file(path, durable=False) as scratch:
            scratch.write_bytes(_HEAD.pack(zlib.crc32(squeezed), len(content)) + squeezed)
        for fitted in sorted({*self._fits(name)} - {kept.fitted})[: 1 - _KEPT]:
            self._path(name, fitted).unlink()

    def carry_on(self, name: str, kept: KeptModel) -> None:
        """Keep what its last forecast leaves for the next."""
        if carried := kept.forecaster.model.carried:
            carried.save(self._path(name, kept.fitted).with_suffix(_CARRIED))

    def _fits(self, name: str) -> list[int]:
        return [int(path.stem) for path in self._path(name, 0).parent.glob("[0-9]*.model")]

    def _path(self, name: str, fitted: int) -> Path:
        return self.folder / digest(name) / f"{fitted}.model"  # a series' name may not be one that a file can have


@lru_cache(maxsize=2)  # the miss and the change ask for the same ones
def _read(path: Path, _modified: int) -> KeptModel:
    content = path.read_bytes()
    (checksum, size), squeezed = _HEAD.unpack_from(content), content[_HEAD.size :]
    if checksum != zlib.crc32(squeezed):
        raise ValueError("it is damaged")
    about, document = marshal.loads(pa.decompress(squeezed, size, "zstd"))
    forecaster = Forecaster.from_saved(saving.from_document(document))
    arrays = {name: unpacked(about[name]) for name in ("checksums", "calendar")}
    return KeptModel(forecaster, int(path.stem), **about | arrays)


def _checksums(history: History, forecaster: Forecaster) -> Floats:
    day = forecaster.model.day
    return day_checksums(history, day_edges(history, day - _WATCHED_DAYS, day)).astype(float)
