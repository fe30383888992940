"""In a long table, a time that can't be read stops only the series whose row it is in."""

from dataclasses import replace

import numpy as np

from wattfit.errors import DataError, Finding
from wattfit.reading.options import ReadOptions
from wattfit.reading.quantities.series_keys import find_keys
from wattfit.reading.table import Table
from wattfit.reading.times.labels import find_labels
from wattfit.reading.times.timed_rows import Dated, with_times

_OF_ONE_ROW = ("bad-time", "wrong-year")


def with_sound_times(table: Table, options: ReadOptions) -> tuple[Dated | None, ReadOptions, dict[str, Finding]]:
    """As `with_times`, with the options to read on with, and the fault of each key whose rows were left out."""
    try:
        return with_times(table, options), options, {}
    except DataError as error:
        column = _key_column(table, options) if error.finding.code in _OF_ONE_ROW else None
        if column is None:
            raise
        keys = find_keys(table, np.zeros(len(table), np.int64), [column], column)
        faults, sound = {}, np.ones(len(table), bool)
        for key, rows in zip(keys.names, keys.members, strict=True):
            if fault := _fault(table.take(rows), options):
                faults[str(key)], sound[rows] = fault, False
        if not faults or not sound.any():
            raise
    return with_times(table.take(np.flatnonzero(sound)), options), replace(options, series_column=column), faults


def with_known_times(table: Table, options: ReadOptions) -> Dated | None:
    """The rows whose times can be read, whatever is wrong with the others: enough to tell the table's layout."""
    labels = find_labels(table, options)
    if labels is None or not len(timed := np.flatnonzero(np.isfinite(labels.stamps.wall))):
        return None
    return Dated(table, labels, ()) if len(timed) == len(table) else Dated(table.take(timed), labels.take(timed), ())


def _key_column(table: Table, options: ReadOptions) -> str | None:
    dated = with_known_times(table, options)
    keys = find_keys(dated.table, dated.labels.moments, dated.other_columns, options.series_column) if dated else None
    return keys.columns[0] if keys and len(keys.columns) == 1 else None


def _fault(rows: Table, options: ReadOptions) -> Finding | None:
    try:
        with_times(rows, options)
    except DataError as error:
        return error.finding if error.finding.code in _OF_ONE_ROW else None
    return None
