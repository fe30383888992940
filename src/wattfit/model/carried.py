"""Hindcasts that one morning's forecast hands on to the next, which then has only its new days to make."""

import hashlib
import json
import math
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Self

import numpy as np

from wattfit.arrays import Floats

Rows = tuple[Floats, ...]  # one day of `Hindcasts`


class Carried:
    """One model's. Each day is filed under a digest of all that it was made from, so a revised reading finds none."""

    def __init__(self, rows: dict[str, Rows] | None = None) -> None:
        self._rows = rows or {}

    @staticmethod
    def marks(known: int, first: int, inputs: Floats) -> dict[int, str]:
        """By day from `first`, a digest of its row of `inputs` and of all before it."""
        digest, marks = hashlib.sha256(f"{known} {first}".encode()), {}
        for day, row in enumerate(np.ascontiguousarray(inputs), first):
            digest.update(row.data)
            marks[day] = digest.hexdigest()
        return marks

    def recall(self, marks: dict[int, str]) -> dict[int, Rows]:
        return {day: self._rows[mark] for day, mark in marks.items() if mark in self._rows}

    def keep(self, marks: dict[int, str], made: dict[int, Rows]) -> None:
        """In place of the earlier ones."""
        self._rows = {marks[day]: rows for day, rows in made.items() if day in marks}

    def save(self, path: Path) -> None:
        """A line about them, then the numbers. A checksum tells a file that a kill left half written."""
        arrays = [np.array(each, "<f8") for each in zip(*self._rows.values(), strict=True)]
        about = json.dumps({"marks": list(self._rows), "shapes": [each.shape for each in arrays]}).encode()
        content = b"".join([about, b"\n", *(each.data for each in arrays)])
        # In place: some file systems wait for the disk whenever a file's blocks are freed.
        with path.open("r+b" if path.exists() else "wb") as file:
            file.write(b"%08x%s" % (zlib.crc32(content), content))
            file.truncate()

    @classmethod
    def load(cls, path: Path) -> Self:
        """Empty if the file is gone or damaged."""
        content = b""
        with suppress(OSError):
            content = path.read_bytes()
        if content[:8] != b"%08x" % zlib.crc32(content[8:]):
            return cls()
        line, _, numbers = content[8:].partition(b"\n")
        about = json.loads(line)
        flat = np.split(np.frombuffer(numbers, "<f8"), np.cumsum(list(map(math.prod, about["shapes"])), dtype=int))
        arrays = map(np.reshape, flat, about["shapes"])
        return cls(dict(zip(about["marks"], zip(*arrays, strict=True), strict=True)))
