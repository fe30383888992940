"""Tell what has changed since an earlier morning, without keeping a copy of it."""

import hashlib
from collections.abc import Iterable
from datetime import tzinfo
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wattfit.arrays import Ints
from wattfit.data import History
from wattfit.data.days import day_date, localize, seconds_since_1970


def digest(*things: object, files: Iterable[Path] = ()) -> str:
    """Of these things' text, and of the files' content. A folder stands for its files, and an absent file for none."""
    total = hashlib.blake2b(repr(things).encode(), digest_size=16)
    for path in files:
        for file in filter(Path.is_file, sorted(path.rglob("*")) if path.is_dir() else [path]):
            with file.open("rb") as content:
                total.update(file.name.encode(errors="replace") + hashlib.file_digest(content, "sha256").digest())
    return total.hexdigest()


def table_digest(table: pd.DataFrame) -> str:
    """Whatever the order of its rows, which a database doesn't promise."""
    return digest(list(table.columns), int(pd.util.hash_pandas_object(table, index=False).sum()))


def day_edges(history: History, first: int, stop: int) -> NDArray[np.intp]:
    """The row at which each local day starts, from day `first` to day `stop`."""
    return np.searchsorted(seconds_since_1970(history.times), _midnights(first, stop, history.times.tz))


@lru_cache(maxsize=64)
def _midnights(first: int, stop: int, zone: tzinfo | None) -> Ints:
    return seconds_since_1970(localize(pd.date_range(day_date(first), periods=max(stop - first, 0) + 1), zone))


def day_checksums(history: History, edges: NDArray[np.intp]) -> NDArray[np.uint32]:
    """One for the readings of each day between `edges`. It is 0 for a day that has none."""
    rows = slice(edges[0], edges[-1])
    load, times = history.load[rows], seconds_since_1970(history.times)[rows]
    hashes = pd.util.hash_array(load.view(np.uint64) ^ pd.util.hash_array(times)) * ~np.isnan(load)
    sums = np.concatenate([np.zeros(1, np.uint64), hashes.cumsum()])
    return np.asarray(np.diff(sums[edges - edges[0]]).astype(np.uint32))
