"""Write a morning to the database: its issues, and the readings that are new or revised.

The caller commits it all at once. Nothing here updates or deletes a row of an issue.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import reduce
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd
import sqlalchemy as sa

from wattfit.arrays import Floats
from wattfit.data.days import day_date, day_number
from wattfit.operations import schema
from wattfit.operations.checksums import digest
from wattfit.operations.database import Database, Series
from wattfit.operations.schema import extras, intervals, issues, series, weather

Content = Mapping[str, Any]  # what `issuing` gives for a series or a total
_BATCH = 200  # series at a time
_OWN_COLUMNS = ("forecast", *schema.BANDS, *schema.PARTS)


class Recorder:
    def __init__(self, database: Database, issued: pd.Timestamp) -> None:
        self.database, self.issued = database, issued
        self.new_issues = self.kept_issues = 0
        self._execute = database.connection.execute
        every = database.series()
        self._series = {each.name: each for each in every}
        self._done = set(database.issues_at(issued))
        self._is_late = any(each.last_issued > issued for each in every)
        self._last_known = self._last_series = max((each.series_id for each in every), default=0)
        self._last_issue = database.connection.scalar(sa.select(sa.func.max(issues.c.issue_id))) or 0
        self._weathers: set[str] = set()
        self._parts: dict[str, tuple[list[int], Floats]] = {}  # by series, for the totals
        self.touched: dict[date, set[int]] = defaultdict(set)  # the series whose scores may have changed

    def record(self, contents: Iterable[tuple[str, Content]]) -> None:
        """Totals come after their members. A series that was reconciled comes twice running."""
        by_name = groupby(contents, itemgetter(0))
        contents = ((name, reduce(_reconciled, (_with_arrays(each) for _, each in own))) for name, own in by_name)
        while batch := list(islice(contents, _BATCH)):
            rows: dict[sa.Table, list[dict[str, Any]]] = defaultdict(list)
            updates: list[dict[str, Any]] = []
            readings = []
            for name, content in batch:
                known = self._series.get(name)
                is_same = known is not None and _is_same(known, content)
                if name in self._done and not is_same:
                    continue
                series_id = self._add_series(name, content, known if is_same else None, rows[series], updates)
                if name in self._done:
                    self.kept_issues += 1
                else:
                    self._add_issue(name, series_id, content, rows)
                readings += [(series_id, *pair) for pair in zip(*_readings(content), strict=True)]
            for table, each in rows.items():
                self.database.insert(table, each)
            if updates:
                self._execute(series.update().where(series.c.series_id == sa.bindparam("id")), updates)
            self._replace_readings(pd.DataFrame(readings, columns=["series_id", "time", "actual"]))

    def _add_series(self, name: str, content: Content, known: Series | None, new: list[Any], updates: list[Any]) -> int:
        row = {
            "first_day": min(day_date(content["first_day"]), known.first_day if known else date.max),
            "checksums": bytes.fromhex(content.get("checksums", "")),
            "promise": json.dumps(content["promise"]) if content.get("promise") else None,
            "last_issued": max(self.issued, known.last_issued) if known else self.issued,
        }
        if known:
            updates.append({"id": known.series_id, **row})
            return known.series_id
        self._last_series += 1
        about = {key: content[key] for key in ("timezone", "step_minutes", "unit")}
        new.append({"series_id": self._last_series, "series": name, "is_total": "members" in content, **about, **row})
        return self._last_series

    def _add_issue(self, name: str, series_id: int, content: Content, rows: dict[sa.Table, list[Any]]) -> None:
        self._last_issue += 1
        self.new_issues += 1
        key, times = {"issue_id": self._last_issue}, content["times"]
        columns, added = dict(content["columns"]), schema.PARTS[:-1]
        if "members" in content:
            columns |= dict(zip(added, self._added_parts(content["members"], times), strict=True))
        parts = np.array([columns.get(part, np.zeros(len(times))) for part in added])
        self._parts[name] = times, parts
        rest = columns["forecast"] - parts.sum(0)
        columns["rest"] = np.where(np.abs(rest) < 1e-9 * np.abs(parts).sum(0), 0, rest)

        days = _local_days(times, content["timezone"])
        own = {name: _or_none(columns.pop(name, np.zeros(len(times)))) for name in _OWN_COLUMNS}
        own |= {"time": times, "lead_days": (days - day_number(self.issued)).tolist()}
        rows[intervals] += [key | dict(zip(own, cells, strict=True)) for cells in zip(*own.values(), strict=True)]
        rows[extras] += _long(key, "name", times, {name: values.tolist() for name, values in columns.items()})
        rows[issues].append(
            key
            | {"series_id": series_id, "issued": self.issued, "last_time": times[-1]}
            | {name: content.get(name) for name in ("read_until", "fitted")}
            | {name: json.dumps(content.get(name, [])) for name in ("adjustments", "findings")}
            | {"members": json.dumps(content["members"]) if "members" in content else None}
            | {"weather_id": self._add_weather(times, content.get("weather"), rows[weather])}
        )
        for day in set(days.tolist()) if self._is_late else ():  # its readings may be in already
            self.touched[day_date(day)].add(series_id)

    def _added_parts(self, members: Sequence[str], times: list[int]) -> Floats:
        total = np.zeros((len(schema.PARTS) - 1, len(times)))
        for own_times, parts in (self._parts[name] for name in members if name in self._parts):
            total += parts if own_times == times else parts[:, np.searchsorted(own_times, times)]
        return total

    def _add_weather(
        self, times: list[int], variables: Mapping[str, list[float]] | None, rows: list[Any]
    ) -> str | None:
        """Series that assumed the same weather share one copy."""
        if not variables:
            return None
        key = digest(times, variables)
        if key not in self._weathers:
            self._weathers.add(key)
            if not self._execute(sa.select(weather).where(weather.c.weather_id == key).limit(1)).first():
                rows += _long({"weather_id": key}, "variable", times, variables)
        return key

    def _replace_readings(self, readings: pd.DataFrame) -> None:
        if readings.empty:
            return
        self.database.replace_actuals(readings, self._last_known)
        days = _local_days(readings["time"], self.database.timezone)
        for day, ids in readings["series_id"].groupby(days).unique().items():
            self.touched[day_date(day)].update(ids.tolist())
            if day + 7 <= day_number(self.issued):  # these are that day's naive forecast
                self.touched[day_date(day) + timedelta(days=7)].update(ids.tolist())


def record_run(database: Database, issued: pd.Timestamp, **columns: str) -> None:
    database.insert(schema.runs, [{"issued": issued, "recorded": datetime.now(UTC), **columns}])


def _with_arrays(content: Content) -> Content:
    columns = {name: np.frombuffer(bytes.fromhex(text), "<f8") for name, text in content["columns"].items()}
    return {**content, "columns": columns}


def _reconciled(own: Content, moved: Content) -> Content:
    columns, rows = dict(own["columns"]), np.searchsorted(own["times"], moved["times"])
    for name, values in moved["columns"].items():
        columns[name] = np.array(columns[name])
        columns[name][rows] = values
    return {**own, "columns": columns | {"reconciliation": columns["forecast"] - own["columns"]["forecast"]}}


def _is_same(known: Series, content: Content) -> bool:
    now = content["timezone"], pd.Timedelta(minutes=content["step_minutes"]), content["unit"], "members" in content
    return (known.timezone, known.step, known.unit, known.is_total) == now


def _readings(content: Content) -> tuple[list[int], list[float]]:
    return content.get("read_times", []), content.get("readings", [])


def _local_days(seconds: Any, timezone: str) -> Any:
    wall = pd.DatetimeIndex(np.asarray(seconds, "M8[s]"), tz="UTC").tz_convert(timezone).tz_localize(None)
    return wall.asi8 // 86_400


def _or_none(values: Floats) -> list[float | None]:
    return [None if value != value else value for value in values.tolist()]


def _long(key: dict[str, Any], by: str, times: list[int], columns: Mapping[str, list[float]]) -> list[dict[str, Any]]:
    return [
        key | {by: name, "time": time, "value": value}
        for name, values in columns.items()
        for time, value in zip(times, values, strict=True)
        if value == value
    ]
