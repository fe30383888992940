"""Partitions of a long Parquet table: all the rows of a few keys, wherever in the files they are."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wattfit.arrays import Ints
from wattfit.data import History
from wattfit.data.cache import Cache
from wattfit.errors import DataError, Finding
from wattfit.fleet.meters import Partition, chosen_names, most_together
from wattfit.fleet.parquet_files import Reader, Stretch
from wattfit.reading import Failure
from wattfit.reading.table import one_array, tidy_text

_MOST_REREADING = 6  # times that the files may be read over before it pays to sort their rows out first
_SORTED_AT_ONCE = 1_000_000  # rows
_HELD_ROWS = 1 << 20  # as many as most writers put in a row group
_held = Cache()
_UNCOMPRESSED_ROWS = 10_000_000  # that may be sorted out as they are: about 400 MB


def key_of(rows: pa.Table, key_columns: Collection[str]) -> pa.DictionaryArray:
    """Each row's key, as the reader spells it."""
    spelled = []
    for name in key_columns:
        coded = one_array(rows[name]).dictionary_encode()
        words = pa.concat_arrays([tidy_text(coded.dictionary), pa.nulls(1, pa.string())]).fill_null("(blank)")
        distinct, codes = words.dictionary_encode(), coded.indices.cast(pa.int32()).fill_null(len(coded.dictionary))
        spelled.append(pa.DictionaryArray.from_arrays(distinct.indices.take(codes), distinct.dictionary))
    if len(spelled) == 1:
        return spelled[0]
    return pc.binary_join_element_wise(*(words.dictionary_decode() for words in spelled), " ").dictionary_encode()


def _keyed_batches(
    stretches: Sequence[Stretch], key_columns: Sequence[str], columns: Sequence[str] | None = None
) -> Iterator[pa.Table]:
    """With the whole key in the first of its columns."""
    for batch in (batch for stretch in stretches for batch in stretch.batches(columns, coded=key_columns)):
        yield batch.drop_columns(list(key_columns)).append_column(key_columns[0], key_of(batch, key_columns))


def _rows_of(stretch: Stretch, key_columns: Sequence[str]) -> Iterable[pa.Table]:
    """In a table that is sorted by series, the next partition is mostly in the same stretch, so that is held."""
    if stretch.rows > _HELD_ROWS:
        return _keyed_batches([stretch], key_columns)
    return _held.once("rows", (stretch, key_columns), lambda: list(_keyed_batches([stretch], key_columns)), kept=2)


@dataclass(frozen=True)
class _Rows:
    key_of_name: Mapping[str, str]
    key_columns: Sequence[str]
    places: Sequence[Stretch] | Path  # the path is of rows that have been sorted out
    failed: Mapping[str, Finding]
    reader: Reader

    def read(self) -> list[History | Failure]:
        keys = [key for key in dict.fromkeys(self.key_of_name.values()) if key not in self.failed]
        found = {result.name: result for result in self._read_keys(keys)} if keys else {}
        empty = Finding("no-readings", "this series has no row with a time and a load", "", self.reader.shown)
        return [found.get(name) or Failure(name, self.failed.get(key, empty)) for name, key in self.key_of_name.items()]

    def _read_keys(self, keys: list[str]) -> list[History | Failure]:
        """A fault in one series' rows that stops the reading of them all is cornered by halving."""
        try:
            return self.reader.read(self._batches(pa.array(keys)), self.key_columns[0])
        except DataError as error:
            if len(keys) == 1:
                return [Failure(name, error.finding) for name, key in self.key_of_name.items() if key == keys[0]]
        return self._read_keys(keys[: len(keys) // 2]) + self._read_keys(keys[len(keys) // 2 :])

    def _batches(self, keys: pa.Array) -> Iterator[pa.Table]:
        places = self.places
        parts = (
            [_sorted_out(places)] if isinstance(places, Path) else (_rows_of(each, self.key_columns) for each in places)
        )
        for batch in chain.from_iterable(parts):
            key = one_array(batch[self.key_columns[0]])
            wanted, codes = pc.is_in(key.dictionary, keys).to_numpy(zero_copy_only=False), key.indices.to_numpy()
            if wanted[codes.min() : codes.max() + 1].any() and len(rows := np.flatnonzero(wanted.take(codes))):
                yield batch.slice(rows[0], len(rows)) if rows[-1] - rows[0] < len(rows) else batch.take(rows)


class LongMeters:
    def __init__(
        self,
        stretches: Sequence[Stretch],
        key_columns: Sequence[str],
        stations: Sequence[str],
        failed: Mapping[str, Finding],
        reader: Reader,
    ) -> None:
        self._stretches, self._blank = stretches, _Rows({}, key_columns, (), failed, reader)
        self._numbers: dict[str, int] = {}  # of each key
        self._rows: Counter[str] = Counter()
        self._warmth: defaultdict[str, float] = defaultdict(float)
        self._keys_in = [self._scanned(stretch, stations) for stretch in stretches]
        self.keys = [*self._numbers, *(key for key in failed if key not in self._numbers)]
        loads = reader.loads
        self._key_of_name = {key if len(loads) == 1 else f"{key} {load}": key for key in self.keys for load in loads}
        names = chosen_names(self._key_of_name, reader.options, reader.shown)
        self.weather_of: Mapping[str, Hashable] = {name: self._warmth[self._key_of_name[name]] for name in names}
        self.most_together = most_together(max(self._rows.values()))

    def _scanned(self, stretch: Stretch, stations: Sequence[str]) -> Ints:
        """Count each key's rows, and sum its temperatures in whole tenths, which is exact and tells stations apart."""
        seen = set()
        key_columns = self._blank.key_columns
        for batch in _keyed_batches([stretch], key_columns, [*key_columns, *stations[:1]]):
            coded = one_array(batch[key_columns[0]])
            codes, tenths = coded.indices.to_numpy(), np.zeros(len(batch))
            for name in stations[:1]:
                if name in batch.column_names and not pa.types.is_string(batch[name].type):
                    tenths = np.rint(np.fmax(batch[name].cast(pa.float64()).to_numpy(), -999) * 10)
            counts = np.bincount(codes)
            present = np.flatnonzero(counts)
            totals = counts[present].tolist(), np.bincount(codes, tenths)[present].tolist()
            for key, rows, warmth in zip(coded.dictionary.take(present).to_pylist(), *totals, strict=True):
                seen.add(self._numbers.setdefault(key, len(self._numbers)))
                self._rows[key] += rows
                self._warmth[key] += warmth
        return np.array(sorted(seen), np.int32)

    def partitions(self, batches: Sequence[Sequence[str]], scratch: Path) -> Iterator[Partition]:
        wanted = [{name: self._key_of_name[name] for name in names} for names in batches]
        batches_of: defaultdict[int, set[int]] = defaultdict(set)  # by the key's number
        for number, keys in enumerate(wanted):
            for key in self._numbers.keys() & keys.values():
                batches_of[self._numbers[key]].add(number)
        places: list[list[Stretch]] = [[] for _ in batches]
        for stretch, numbers in zip(self._stretches, self._keys_in, strict=True):
            for number in {number for key in numbers.tolist() for number in batches_of.get(key, ())}:
                places[number].append(stretch)

        rows_read = sum(
            stretch.rows
            for before, stretches in pairwise([[], *places])
            for stretch in stretches
            if stretch.rows > _HELD_ROWS or len(stretches) > 2 or stretch not in before[-2:]
        )
        scattered = rows_read > _MOST_REREADING * sum(stretch.rows for stretch in self._stretches)
        if scattered:
            self._sort_out(batches_of, scratch, "lz4" if self._rows.total() > _UNCOMPRESSED_ROWS else None)
        for number, keys in enumerate(wanted):
            failed = {key: self._blank.failed[key] for key in keys.values() if key in self._blank.failed}
            place = scratch / f"{number}.arrows" if scattered else places[number]
            yield replace(self._blank, key_of_name=keys, places=place, failed=failed)

    def _sort_out(self, batches_of: Mapping[int, set[int]], scratch: Path, compression: str | None) -> None:
        """In one pass, copy each partition's rows to a file of its own."""
        column = self._blank.key_columns[0]
        for rows in self._in_large_pieces():
            coded, rows = rows[column].combine_chunks(), rows.drop_columns(column)
            codes = coded.indices.to_numpy()
            positions_of = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
            picks: defaultdict[int, dict[str, Ints]] = defaultdict(dict)
            for key, positions in zip(coded.dictionary.to_pylist(), positions_of, strict=False):
                for number in batches_of.get(self._numbers[key], ()) if len(positions) else ():
                    picks[number][key] = positions
            for number, parts in picks.items():
                own = np.repeat(np.arange(len(parts), dtype=np.int32), [len(part) for part in parts.values()])
                picked = rows.take(np.concatenate(list(parts.values())))
                keys = pa.DictionaryArray.from_arrays(own, list(parts))
                _append(picked.append_column(column, keys), scratch / f"{number}.arrows", compression)

    def _in_large_pieces(self) -> Iterator[pa.Table]:
        held: list[pa.Table] = []
        rows = 0
        for batch in _keyed_batches(self._stretches, self._blank.key_columns):
            if held and (rows > _SORTED_AT_ONCE or batch.schema != held[0].schema):
                piece, held, rows = pa.concat_tables(held).combine_chunks(), [], 0
                yield piece
            held.append(batch)
            rows += len(batch)
        yield pa.concat_tables(held).combine_chunks()


def _append(rows: pa.Table, path: Path, compression: str | None) -> None:
    options = pa.ipc.IpcWriteOptions(compression=compression, use_threads=False)
    with path.open("ab") as file, pa.ipc.new_stream(file, rows.schema, options=options) as stream:
        stream.write_table(rows)


def _sorted_out(path: Path) -> Iterator[pa.Table]:
    with pa.OSFile(str(path)) as file:
        while file.tell() < file.size():
            yield pa.ipc.open_stream(file).read_all()
