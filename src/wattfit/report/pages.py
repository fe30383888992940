"""A page: the answer first, then key figures, sections, and what to know about the data."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from wattfit.errors import Finding, by_severity
from wattfit.report import theme
from wattfit.report.charts import Chart
from wattfit.report.words import decimals
from wattfit.report.words import number as number
from wattfit.writing import PathLike, check_output, whole_file

if TYPE_CHECKING:
    import jinja2

PAGE_SUFFIXES = (".html", ".htm")
_MOST_ROWS, _MOST_FINDINGS = 400, 50


@dataclass(frozen=True)
class Figure:
    """A key figure, shown large under the answer."""

    label: str
    value: str
    note: str = ""


@dataclass(frozen=True, eq=False)
class Table:
    """A frame's columns under their own names. Floats get four significant digits, or `decimals`; text stays text."""

    title: str
    frame: pd.DataFrame
    _: KW_ONLY
    caption: str = ""
    decimals: int | None = None
    named_rows: bool = False  # each row is about what its first cell names, so on a phone it can be a card
    lined_up: bool = False  # the floats of a column share their decimals, as they always do in the terminal
    folded: bool = False  # on a page, only its title shows until that is clicked

    @property
    def rows(self) -> list[list[str]]:
        columns = []
        for _, column in self.frame.head(_MOST_ROWS).items():
            places = decimals(column.abs().max()) if self.lined_up and column.dtype.kind == "f" else self.decimals
            columns.append([self._cell(value, places) for value in column])
        return list(map(list, zip(*columns, strict=True)))

    @staticmethod
    def _cell(value: Any, places: int | None) -> str:
        if pd.isna(value):
            return "–"
        if isinstance(value, datetime):
            return f"{value:%Y-%m-%d %H:%M}"
        if isinstance(value, float) and places is not None:
            return f"{value:z,.{places}f}".replace("-", "−")
        return number(value) if pd.api.types.is_number(value) else str(value)


class Lead(str):
    """In the terminal, a line that gives the answer."""


class Aside(str):
    """In the terminal, small print."""


Text = list[str | Table]  # a result as the terminal shows it; an empty line is a paragraph's end


@dataclass(frozen=True)
class Section:
    """A heading over charts, tables and paragraphs of plain text."""

    heading: str
    blocks: Sequence[Chart | Table | str]


@dataclass(frozen=True, eq=False, repr=False)
class Page:
    """Every string here is plain text, and is escaped. A page shows itself in a notebook."""

    title: str
    answer: str  # a sentence or two for somebody who reads nothing else
    _: KW_ONLY
    figures: Sequence[Figure] = ()
    sections: Sequence[Section] = ()
    findings: Sequence[Finding] = ()
    notes: Sequence[str] = ()  # small print, such as how the files were read

    @property
    def charts(self) -> list[Chart]:
        return [block for section in self.sections for block in section.blocks if isinstance(block, Chart)]

    def html(self) -> str:
        """The whole file."""
        return self.render("page.html")

    def save(self, path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
        """Write the file whole or not at all, and never over one of `inputs`."""
        check_output(path, suffixes=PAGE_SUFFIXES)
        with whole_file(path, inputs) as scratch:
            scratch.write_text(self.html(), encoding="utf-8")

    def __repr__(self) -> str:
        return f"Page({self.title!r}, {self.answer!r})"

    def _repr_html_(self) -> str:
        return self.render("content.html")

    def render(self, template: str, **more: Any) -> str:
        """Through one of `templates`, which gets `more` besides."""
        drawings = {chart: (chart.svg(theme.WIDE_PX), chart.svg(theme.NARROW_PX)) for chart in self.charts}
        warnings, notes = (list(dict.fromkeys(map(for_readers, each))) for each in by_severity(self.findings))
        shown = {"drawings": drawings, "warnings": warnings, "notes": notes, "most_findings": _MOST_FINDINGS}
        html = templates().get_template(template).render(page=self, **shown, **more)
        return html.encode(errors="replace").decode()  # a file's name may not be valid Unicode


@cache
def templates() -> "jinja2.Environment":
    import jinja2

    return jinja2.Environment(
        loader=jinja2.PackageLoader("wattfit.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def for_readers(finding: Finding) -> str:
    """Whoever is sent a page has no use for the sender's folders, or for the code that scripts match on."""
    return str(replace(finding, file=finding.file and Path(finding.file).name)).removesuffix(f" [{finding.code}]")


def without_folders(line: str) -> str:
    """A line that says how a file was read starts with its path."""
    return re.sub(r"^(?:[A-Za-z]:)?[^:]*[/\\](?=[^:]*:)", "", line)
