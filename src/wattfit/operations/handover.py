"""The files that a bid is made from. They are written from the database, so they hold just what was recorded."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from wattfit.errors import DataError, Finding
from wattfit.operations import schema
from wattfit.operations.database import Database
from wattfit.operations.locking import sweep
from wattfit.operations.schema import issues
from wattfit.operations.workplace import Workplace
from wattfit.tasks.handover import hand_over
from wattfit.writing import TABLE_SUFFIXES, check_output, write_tables

_BATCH = 400  # series at a time


def check(workplace: Workplace) -> None:
    """Make the files' folders, and refuse what can't be written before anything is issued."""
    for pattern in workplace.project.job.output or []:
        _prepared(workplace, pattern, pd.Timestamp(0))


def write(workplace: Workplace, database: Database, issued: pd.Timestamp) -> tuple[list[Path], list[Finding]]:
    """Those written, and why any was not."""
    written, findings, newest = [], [], database.run_by()
    for pattern in workplace.project.job.output or []:
        path = _prepared(workplace, pattern, issued)
        if newest and newest.issued > issued and path == _named(pattern, newest.issued):
            cause = "This file is left to the newer issue that there is"
            findings.append(Finding("hand-over-kept", cause, "Put {date} in its name", str(path)))
            continue
        sweep([path.parent])
        write_tables(_tables(workplace, database, issued), path)
        written.append(path)
    return written, findings


def _named(pattern: Path, issued: pd.Timestamp) -> Path:
    fields = {"date": f"{issued:%Y-%m-%d}", "time": f"{issued:%H%M}", "tomorrow": issued.date() + pd.Timedelta(days=1)}
    try:
        return pattern.with_name(pattern.name.format_map(fields))
    except (KeyError, ValueError, AttributeError, TypeError):
        fix = "A name may have {date}, {time} and {tomorrow}"
        raise DataError(Finding("bad-project", f"`output` can't be {pattern.name!r}", fix)) from None


def _prepared(workplace: Workplace, pattern: Path, issued: pd.Timestamp) -> Path:
    path = _named(pattern, issued)
    read = [each for each in workplace.inputs if each.is_dir() and path.is_relative_to(each)]
    if read:
        raise DataError(Finding("output-is-input", "This is in a folder that is read", "Choose another", str(path)))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = f"Its folder can't be made: {error.strerror}"
        raise DataError(Finding("output-unwritable", cause, "Choose another place", str(path))) from None
    check_output(path, workplace.inputs, TABLE_SUFFIXES)
    return path


def _tables(workplace: Workplace, database: Database, issued: pd.Timestamp) -> Iterator[pd.DataFrame]:
    """As `wattfit forecast -o` writes them."""
    request, has_groups = workplace.project.request, workplace.project.job.groups is not None
    series = {each.series_id: each for each in database.series()}
    made = [each for each in database.issues_at(issued).values() if has_groups or not each.members]
    for start in range(0, len(made), _BATCH):
        these = issues.c.issue_id.in_([each.issue_id for each in made[start : start + _BATCH]])
        rows = database.intervals(these, columns=["forecast", *schema.BANDS])
        if request.bands.keys() - set(schema.BANDS):
            others = database.extras(these).pivot(index=["series_id", "time"], columns="name", values="value")
            rows = rows.join(others, ["series_id", "time"])
        rows = rows.reindex(columns=["series_id", "time", "forecast", *request.bands, "issued"])
        tables = [
            (series[number].name, hand_over(own, series[number].step, series[number].unit, request))
            for number, own in rows.drop(columns="series_id").groupby(rows["series_id"], sort=False)
        ]
        table = pd.concat([own for _, own in tables])
        if workplace.is_fleet:
            table.insert(1, "series", [name for name, own in tables for _ in range(len(own))])
        yield table
