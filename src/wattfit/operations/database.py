"""The database of issued forecasts, as frames and plain values."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import sqlalchemy as sa

from wattfit.data.forecasts import TEMPERATURE
from wattfit.errors import DataError, Finding
from wattfit.operations import schema
from wattfit.operations.connection import Address, migrate, revision
from wattfit.operations.schema import actuals, extras, intervals, issues, runs, scores, series, weather
from wattfit.reading.times.zones import to_times
from wattfit.tasks.drift import Promise

_MOST_LISTED = 500  # ids in a query. For more, it is quicker to read all and leave some out.


@dataclass(frozen=True)
class Series:
    """A meter or a total, at one step and in one unit and zone. A change of those starts another."""

    series_id: int
    name: str
    timezone: str
    step: pd.Timedelta
    unit: str | None
    is_total: bool
    first_day: date  # of the readings that are kept
    checksums: bytes  # of each day's readings, from then on
    promise: Promise | None
    last_issued: pd.Timestamp


@dataclass(frozen=True)
class Issue:
    issue_id: int
    series_id: int
    issued: pd.Timestamp
    last_time: pd.Timestamp
    read_until: pd.Timestamp | None  # a total has none of these four
    fitted: pd.Timestamp | None
    weather_id: str | None
    adjustments: list[dict[str, Any]]
    findings: list[Finding]
    members: list[str]  # of a total


@dataclass(frozen=True)
class Run:
    issued: pd.Timestamp
    inputs: str  # a digest of the files and settings
    findings: list[Finding]


class Database:
    """Times come back in `timezone`."""

    def __init__(self, connection: sa.Connection, timezone: str) -> None:
        self.connection, self.timezone = connection, timezone
        self._time = cache(self._in_zone)  # a fleet's issues have few distinct times

    def run_by(self, issued: pd.Timestamp | None = None) -> Run | None:
        """The last run issued by then."""
        query = sa.select(runs).order_by(runs.c.issued.desc()).limit(1)
        row = self.connection.execute(query if issued is None else query.where(runs.c.issued <= issued)).first()
        return None if row is None else Run(self._time(row.issued), row.inputs, _findings(row.findings))

    def series(self) -> list[Series]:
        """All, with those most lately issued last."""
        return [
            Series(
                row.series_id,
                row.series,
                row.timezone,
                pd.Timedelta(minutes=row.step_minutes),
                row.unit,
                row.is_total,
                row.first_day,
                row.checksums or b"",
                Promise(**json.loads(row.promise)) if row.promise else None,
                self._time(row.last_issued),
            )
            for row in self.connection.execute(sa.select(series).order_by(series.c.last_issued, series.c.series_id))
        ]

    def issues(self, *conditions: sa.ColumnElement[bool]) -> list[Issue]:
        """Oldest first."""
        rows = self.connection.execute(sa.select(issues).where(*conditions))  # ORDER BY would walk through all years
        return [
            Issue(
                row.issue_id,
                row.series_id,
                self._time(row.issued),
                self._time(row.last_time),
                self._time(row.read_until),
                self._time(row.fitted),
                row.weather_id,
                json.loads(row.adjustments),
                _findings(row.findings),
                json.loads(row.members or "[]"),
            )
            for row in sorted(rows, key=lambda row: (row.issued, row.issue_id))
        ]

    def issues_at(self, issued: pd.Timestamp) -> dict[str, Issue]:
        """Those of one run, by their series' names."""
        names = dict(self.connection.execute(sa.select(series.c.series_id, series.c.series)).all())
        return {names[issue.series_id]: issue for issue in self.issues(issues.c.issued == issued)}

    def covering(self, first: date, last: date) -> sa.ColumnElement[bool]:
        """The condition that an issue has intervals on these local days."""
        start, stop = self.bounds(first, last)
        # In this form, only the index of ends can serve, and it leaves few rows where the day is recent.
        return (issues.c.last_time >= start) & (sa.func.coalesce(issues.c.issued, issues.c.issued) < stop)

    def intervals(self, *conditions: sa.ColumnElement[bool], columns: Sequence[str] | None = None) -> pd.DataFrame:
        """`series_id`, `issued`, `time`, and `columns`: by default the forecast, its bands and its parts."""
        wanted = [intervals.c[name] for name in columns or ("forecast", *schema.BANDS, *schema.PARTS)]
        query = sa.select(issues.c.series_id, issues.c.issued, intervals.c.time, *wanted).where(*conditions)
        joined = issues.join(intervals, intervals.c.issue_id == issues.c.issue_id)
        found = self._columns(query.select_from(joined))
        order = np.lexsort((found["time"].asi8, found["issued"].asi8, found["series_id"]))
        return pd.DataFrame({name: values[order] for name, values in found.items()}, copy=False)

    def forecasts_of(
        self, days: tuple[date, date], ids: Collection[int], columns: Sequence[str], *conditions: sa.ColumnElement[bool]
    ) -> pd.DataFrame:
        """`intervals` of every issue of these series, from one local day to another."""
        start, stop = self.bounds(*days)
        on_day = (intervals.c.time >= start) & (intervals.c.time < stop)
        return _of(self.intervals(self.covering(*days), on_day, _among(issues, ids), *conditions, columns=columns), ids)

    def extras(self, *conditions: sa.ColumnElement[bool]) -> pd.DataFrame:
        """`series_id`, `time`, `name` and `value`."""
        query = sa.select(issues.c.series_id, extras.c.time, extras.c.name, extras.c.value).where(*conditions)
        return self.frame(query.select_from(issues.join(extras, extras.c.issue_id == issues.c.issue_id)))

    def weather(self, weather_id: str | None) -> pd.DataFrame:
        """What an issue assumed: a column for each variable, by time."""
        query = sa.select(*weather.c["variable", "time", "value"]).where(weather.c.weather_id == weather_id)
        variables, times, values = self._columns(query.order_by(weather.c.time)).values()
        names = sorted(set(variables), key=lambda name: (name != TEMPERATURE, name))
        columns = {name: pd.Series(values[variables == name], times[variables == name]) for name in names}
        return pd.DataFrame(columns, times.unique())

    def actuals(self, start: datetime, stop: datetime, ids: Collection[int]) -> pd.Series:
        """By `series_id` and `time`, from `start` until before `stop`."""
        query = sa.select(actuals).where(actuals.c.time >= start, actuals.c.time < stop, _among(actuals, ids))
        return _of(self.frame(query), ids).set_index(["series_id", "time"])["actual"].sort_index()

    def actuals_of(self, series_id: int, first: date, last: date) -> pd.Series:
        """One series', by time, from one local day to another."""
        start, stop = self.bounds(first, last)
        wanted = actuals.c.time >= start, actuals.c.time < stop, _among(actuals, [series_id])
        query = sa.select(*actuals.c["time", "actual"]).where(*wanted).order_by(actuals.c.time)
        return self.frame(query, index="time")["actual"]

    def scores(self, last: date, days: int, ids: Collection[int]) -> pd.DataFrame:
        """Of so many days, up to `last`. With each day named, a few series are found without reading the others."""
        named = scores.c.day.in_([last - timedelta(days=back) for back in range(days)])
        few = scores.c.series_id.in_(sorted(ids)) if len(ids) <= _MOST_LISTED else sa.true()
        return _of(self.frame(sa.select(scores).where(named, few).order_by(scores.c.day)), ids)

    def bounds(self, first: date, last: date) -> tuple[datetime, datetime]:
        """The start of one local day, and the end of another."""
        start, stop = (datetime.combine(day, time(), ZoneInfo(self.timezone)) for day in (first, last + timedelta(1)))
        return start, stop

    def frame(self, query: sa.Select[Any], index: str | None = None) -> pd.DataFrame:
        columns = self._columns(query)
        return pd.DataFrame(columns, index and columns.pop(index), copy=False)

    def _columns(self, query: sa.Select[Any]) -> dict[str, Any]:
        with self.connection.execute(query) as result:
            rows, wanted = result.cursor.fetchall(), list(query.selected_columns)  # the driver's are far quicker
        columns = zip(*rows, strict=True) if rows else [()] * len(wanted)
        return {each.name: self._array(each.type, cells) for each, cells in zip(wanted, columns, strict=True)}

    def _array(self, kind: sa.types.TypeEngine[Any], cells: Sequence[Any]) -> Any:
        if isinstance(kind, sa.Double | sa.Integer):
            return np.array(cells, float if isinstance(kind, sa.Double) else int)
        dialect = self.connection.dialect
        convert = kind.dialect_impl(dialect).result_processor(dialect, None)
        values: dict[Any, Any] = {cell: convert(cell) if convert else cell for cell in set(cells)}  # few are distinct
        if not isinstance(kind, schema.Instant):
            return np.array([values[cell] for cell in cells], object)
        seconds = {cell: value.timestamp() for cell, value in values.items()}
        return to_times(np.array([seconds[cell] for cell in cells], np.int64), self.timezone)

    def insert(self, table: sa.Table, rows: pd.DataFrame | Sequence[Mapping[str, Any]]) -> None:
        if isinstance(rows, pd.DataFrame):
            names, cells = rows.columns.tolist(), (_cells(column) for _, column in rows.items())
            rows = [dict(zip(names, row, strict=True)) for row in zip(*cells, strict=True)]
        if rows:
            self.connection.execute(table.insert(), rows)

    def replace_actuals(self, readings: pd.DataFrame, last_known: float = np.inf) -> None:
        """`series_id`, `time` and `actual`. NaN withdraws a reading. Series after `last_known` have none so far."""
        readings = readings.sort_values(["time", "series_id"])  # as the table is, so each of its pages is met once
        if len(old := readings[readings["series_id"] <= last_known]):
            same = (actuals.c.time == sa.bindparam("at")) & (actuals.c.series_id == sa.bindparam("id"))
            keys = zip(_cells(old["time"]), _cells(old["series_id"]), strict=True)
            self.connection.execute(actuals.delete().where(same), [{"at": at, "id": id_} for at, id_ in keys])
        self.insert(actuals, readings.dropna())

    def _in_zone(self, value: Any) -> Any:
        return None if value is None else pd.Timestamp(value).tz_convert(self.timezone)


@contextmanager
def open_database(address: Address, timezone: str, create: bool = False) -> Iterator[Database]:
    """What is written is kept only once it is committed."""
    empty = Finding("no-issues", "No forecast has been issued here", "Run wattfit run first")
    if not create and address.file and not address.file.exists():
        raise DataError(empty)
    with address.connect() as connection:
        with connection.begin():
            is_empty = revision(connection) is None
        if is_empty and not create:
            raise DataError(empty)
        migrate(connection)
        yield Database(connection, timezone)


def _cells(column: pd.Series) -> list[Any]:
    if column.dtype.kind == "M":  # few are distinct, and a Timestamp is slow to make
        codes, times = pd.factorize(column)
        return list(times.to_pydatetime()[codes])
    return list(column.astype(object).where(column.notna(), None)) if column.hasnans else list(column.tolist())


def _among(table: sa.Table, ids: Collection[int]) -> sa.ColumnElement[bool]:
    # Adding 0 keeps the planner from the index of series, which would lead it through years of issues.
    return (table.c.series_id + 0).in_(sorted(map(int, ids))) if len(ids) <= _MOST_LISTED else sa.true()


def _of(rows: pd.DataFrame, ids: Collection[int]) -> pd.DataFrame:
    """What `_among` has left to do."""
    return rows if len(ids) <= _MOST_LISTED else rows[rows["series_id"].isin(list(ids))]


def _findings(text: str) -> list[Finding]:
    return [Finding(**fields) for fields in json.loads(text)]
