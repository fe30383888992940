"""Options that say where results go. A command takes only the groups that it has a use for."""

import dataclasses
import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, time, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wattfit.cli.flags import flagged
from wattfit.cli.help import option
from wattfit.cli.terminal import note, show_findings
from wattfit.errors import Finding, refuse_warnings
from wattfit.writing import TABLE_SUFFIXES, PathLike, check_output, whole_file, write_table

if TYPE_CHECKING:
    import pandas as pd


_option = partial(option, heading="Results")


@dataclass(frozen=True)
class TableOutput:
    output: Annotated[Path | None, _option("-o --output", "FILE", "Write the table as .csv, .parquet or .xlsx.")] = None

    def check(self, inputs: Iterable[PathLike]) -> None:
        """Call before any work, with every file that the command reads."""
        if self.output is not None:
            check_output(self.output, inputs, TABLE_SUFFIXES)

    def write(self, table: "pd.DataFrame", inputs: Iterable[PathLike]) -> None:
        if self.output is not None:
            write_table(table, self.output, inputs)
            note(f"Wrote {len(table):,} row{'' if len(table) == 1 else 's'} to {self.output}")


@dataclass(frozen=True)
class JsonOutput:
    json: Annotated[bool, _option("--json", None, "Print the summary as JSON.")] = False

    def print(self, summary: object) -> None:
        """Print the summary, if it was asked for."""
        if self.json:
            typer.echo(to_json(summary))


@dataclass(frozen=True)
class Strict:
    strict: Annotated[bool, _option("--strict", None, "Stop at any warning, with status 2 and nothing written.")] = (
        False
    )

    def show(self, findings: Iterable[Finding], fold: bool = True) -> None:
        """Show all of a command's findings. Call it once, before anything is written."""
        findings = list(findings)
        show_findings(findings, fold)
        if self.strict:
            refuse_warnings(findings)


@dataclass(frozen=True)
class ReportOutput:
    report: Annotated[Path | None, _option("--report", "FILE.html", "Write one self-contained page with charts.")] = (
        None
    )

    def check(self, inputs: Iterable[PathLike]) -> None:
        """Call before any work, with every file that the command reads."""
        if self.report is not None:
            check_output(self.report, inputs, (".html", ".htm"))

    def draw(self, result: object, output_unit: str | None = None) -> str:
        """The page to `write`, if one was asked for. Draw it before writing anything, in case that fails."""
        if self.report is None:
            return ""
        from wattfit.report import Page, page

        drawn = result if isinstance(result, Page) else page(result, output_unit=output_unit)
        return dataclasses.replace(drawn, findings=list(map(flagged, drawn.findings))).html()

    def write(self, page: str, inputs: Iterable[PathLike]) -> None:
        if self.report is not None:
            with whole_file(self.report, inputs) as scratch:
                scratch.write_text(page, encoding="utf-8")
            note(f"Wrote {self.report}")


@dataclass(frozen=True)
class Results:
    """All the ways that a result leaves a command."""

    table: TableOutput
    json: JsonOutput
    strict: Strict
    report: ReportOutput


def to_json(summary: object) -> str:
    """Strict JSON: what is missing or infinite is null, times are ISO 8601, and a frame is a list of its rows."""
    return json.dumps(_plain_data(summary), indent=2, allow_nan=False)


def _plain_data(value: Any) -> Any:
    import numpy as np
    import pandas as pd

    if value is None or value is pd.NaT or value is pd.NA:
        return None
    if isinstance(value, np.datetime64 | np.timedelta64):
        return _plain_data(pd.Index([value])[0])
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and value.ndim == 0):
        return _plain_data(value.item())
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str | int):
        return value
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return pd.Timedelta(value).isoformat()
    if isinstance(value, pd.DataFrame):
        return _plain_data(value.to_dict("records"))
    if isinstance(value, Mapping):
        return {str(_plain_data(key)): _plain_data(item) for key, item in value.items()}
    if isinstance(value, Finding):
        value = flagged(value)
    if dataclasses.is_dataclass(value):
        return {field.name: _plain_data(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return [_plain_data(item) for item in value] if isinstance(value, Iterable) else str(value)
