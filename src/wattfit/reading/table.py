"""Named columns of cells, whatever kind of file they came from."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wattfit.arrays import Floats, Ints
from wattfit.errors import DataError, Finding

SAMPLE_SIZE = 40
OPENED, READ = "unaccounted for", "read"  # two of the fates of a row; the others are reasons for leaving it out
_ANY_DATE = re.compile(
    r"(?<!\d)((19|20)\d\d[-_.]?(0?[1-9]|1[0-2])[-_.]?[0-3]?\d([-_. T]?[0-2]\d([-_.:]?[0-5]\d){0,2})?"
    r"|[0-3]?\d[-_.]?[0-3]?\d[-_.]?20[0-4]\d|(19|20)\d\d[-_.]?(0[1-9]|1[0-2]))(?!\d)"
)


@dataclass(frozen=True, eq=False)
class Table:
    """Columns are Arrow arrays: trimmed text, null where empty, or the numbers and times of a typed source."""

    file: str
    columns: Mapping[str, pa.Array]
    rows: Ints  # as an editor counts, header included
    notes: tuple[tuple[str, ...], ...] = ()  # the rows above the header
    separator: str | None = None
    has_header: bool = True
    sheet: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    publisher: str | None = None
    values_in: tuple[str, ...] = ()  # the columns of readings, where the layout leaves no doubt
    times_in: tuple[str, ...] = ()  # the columns of the time, where the user names them
    issued_in: str | None = None  # the column of times of issue, in a table of forecasts
    parts: tuple[str, ...] = ()  # the files of a table that was stacked from several
    part_of_row: Ints | None = None
    ranks: Floats | None = None  # of two rows for one time, the higher is the revision
    log: list[tuple["Table", Ints | slice, str, int]] = field(default_factory=list, repr=False)  # shared by its copies
    _samples: dict[str, list[str]] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, positions: Ints) -> "Table":
        columns = {name: column.take(positions) for name, column in self.columns.items()}
        parts = None if self.part_of_row is None else self.part_of_row[positions]
        return replace(self, columns=columns, rows=self.rows[positions], part_of_row=parts)

    def skip(self, positions: Ints | slice, fate: str, uses: int = 0) -> None:
        """Note what became of some rows, and by how much that changes the number of their values in use."""
        self.log.append(
            (Table(self.file, {}, self.rows, parts=self.parts, part_of_row=self.part_of_row), positions, fate, uses)
        )

    def as_series(self, name: str) -> "Table":
        return replace(self, columns={**self.columns, "series": pa.repeat(name, len(self))})

    def places(self, positions: Ints) -> "Table":
        """Where some rows came from, without their cells."""
        parts = np.zeros(len(positions), np.int64) if self.part_of_row is None else self.part_of_row[positions]
        return Table(
            self.file, {}, self.rows[positions], parts=self.parts or (self.file,), part_of_row=parts, log=self.log
        )

    def place(self, position: int | np.integer) -> tuple[str, int]:
        """The file and row that a position came from."""
        file = self.file if self.part_of_row is None else self.parts[self.part_of_row[position]]
        return file, int(self.rows[position])

    def cells_filled(self) -> Ints:
        """How many cells of each row are not empty."""
        filled = (column.is_valid().to_numpy(zero_copy_only=False) for column in self.columns.values())
        return sum(filled, np.zeros(len(self), np.int64))

    def following(self, name: str) -> list[str]:
        """The columns to the right of one."""
        names = list(self.columns)
        return names[names.index(name) + 1 :]

    def text(self, name: str) -> pa.Array:
        return self.columns[name].cast(pa.string())

    def cell(self, name: str, position: int) -> str:
        value = self.columns[name][int(position)].as_py()
        return "" if value is None else str(value)

    def sample(self, name: str) -> list[str]:
        """Some of a column's filled cells, from top to bottom, as text."""
        if name not in self._samples:
            filled = self.columns[name].drop_null()
            # Squares fall on every phase of a daily or weekly cycle, as even strides may not.
            picks = np.unique((np.linspace(0, 1, SAMPLE_SIZE) ** 2 * (len(filled) - 1)).astype(np.int64))
            some = filled if len(filled) <= SAMPLE_SIZE else filled.take(picks)
            self._samples[name] = some.cast(pa.string()).to_pylist()
        return self._samples[name]

    def finding(self, code: str, cause: str, fix: str = "", position: int | np.integer | None = None) -> Finding:
        return Finding(code, cause, fix, *((self.file, None) if position is None else self.place(position)))

    def error(self, code: str, cause: str, fix: str = "", position: int | np.integer | None = None) -> DataError:
        return DataError(self.finding(code, cause, fix, position))


def opened(table: Table) -> Table:
    """Open the account of a file, of which the table has every row."""
    table.skip(slice(None), OPENED)
    return table


def without_dates(file: str) -> str:
    """What the names of one meter's files have in common."""
    path = Path(file)
    return str(path.parent / _ANY_DATE.sub("", path.name)) if path.name else file


def stacked(tables: Sequence[Table]) -> Table:
    """Put tables of the same columns end to end."""
    if len(tables) == 1:
        return tables[0]
    columns = {}
    for name in tables[0].columns:
        alike = len({table.columns[name].type for table in tables}) == 1
        columns[name] = pa.concat_arrays([table.columns[name] if alike else table.text(name) for table in tables])
    return replace(
        tables[0],
        file=f"{tables[0].file} and {len(tables) - 1} more",
        columns=columns,
        rows=np.concatenate([table.rows for table in tables]),
        parts=tuple(table.file for table in tables),
        log=[note for table in tables for note in table.log],
        part_of_row=np.repeat(np.arange(len(tables)), [len(table) for table in tables]),
    )


def joined(places: Sequence[Table]) -> Table:
    """Put the results of `Table.places` end to end."""
    offsets = np.cumsum([0, *(len(table.parts) for table in places)])
    return replace(
        places[0],
        rows=np.concatenate([table.rows for table in places]),
        parts=tuple(part for table in places for part in table.parts),
        part_of_row=np.concatenate(
            [table.part_of_row + offset for table, offset in zip(places, offsets, strict=False)]
        ),
    )


def one_array(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """`combine_chunks` would copy even a single chunk."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def tidy_text(column: pa.Array | pa.ChunkedArray, *, is_ascii: bool = False) -> pa.Array:
    trimmed = (pc.ascii_trim_whitespace if is_ascii else pc.utf8_trim_whitespace)(column.cast(pa.string()))
    if pc.min(pc.binary_length(trimmed)).as_py() == 0:
        trimmed = pc.if_else(pc.equal(trimmed, ""), None, trimmed)
    return one_array(trimmed)


def named_columns(names: Iterable[str], columns: Iterable[pa.Array]) -> dict[str, pa.Array]:
    """Give every column a name of its own, and leave out those with neither a name nor a value."""
    named: dict[str, pa.Array] = {}
    for number, (name, column) in enumerate(zip(names, columns, strict=True), start=1):
        name = " ".join(name.split())
        if name in named and named[name][:1].to_pylist() == [name]:  # that one only tags the rows with the table's name
            del named[name]
        if name or column.null_count < len(column):
            name = name or f"column_{number}"
            named[f"{name} #{number}" if name in named else name] = column
    return named


def matching(names: Iterable[str], patterns: Sequence[str]) -> list[str]:
    """Find the names that a user means: exactly, else in any letter case, else as a pattern."""
    folded = {name: fold(name) for name in names}
    found: list[str] = []
    for pattern in map(str, patterns):
        wanted = fold(pattern)
        found += (
            ([pattern] if pattern in folded else [])
            or [name for name in folded if wanted in (folded[name], folded[name].partition(": ")[0])]
            or [name for name in folded if fnmatchcase(folded[name], wanted.replace("[", "[[]"))]
            or [name for name in folded if fnmatchcase(folded[name], wanted)]
        )
    return list(dict.fromkeys(found))


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """The same for all the ways in which people type one name."""
    return " ".join(unicodedata.normalize("NFKC", name).replace("_", " ").casefold().split())


def some_of(names: Iterable[str], most: int = 8) -> str:
    """List names in a message, without letting hundreds of them fill the screen."""
    every = list(names)
    shown = ", ".join(repr(name[:80]) for name in every[:most])
    return shown if len(every) <= most else f"{shown} and {len(every) - most} more"


def counted(number: int | np.integer, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
