"""The daily job's static site: files that open from a disk or any web server, and fetch nothing."""

import re
from base64 import b64encode
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import pandas as pd

from wattfit.errors import DataError, Finding
from wattfit.operations.briefing import NO_FORECAST, Briefings
from wattfit.operations.checksums import digest
from wattfit.operations.locking import sweep
from wattfit.report import morning, words
from wattfit.report.pages import Page, number, templates
from wattfit.writing import whole_file

INDEX, OVERVIEW = "index.html", "series.html"
_MARK = b'<meta name="generator" content="wattfit run">'  # of the files that may be replaced or removed
_MOST_ROWS = 500  # that the overview shows at once
_SHARES = {
    "change": "Change",
    "last_error": "Last miss",
    "error": "Miss, 14 d",
    "bias": "Bias, 14 d",
    "coverage": "In band",
}


def write_site(briefings: Briefings, folder: Path) -> None:
    """Each page is replaced whole, and the first page last."""
    first, *others = briefings.pages
    files = {first.series.name: INDEX} | {each.series.name: _file_name(each.series.name) for each in others}
    pages = {files[each.series.name]: morning.page(each) for each in (*others, first)}
    pages[INDEX] = replace(pages[INDEX], findings=[*briefings.findings, *pages[INDEX].findings[len(first.findings) :]])
    links = {file: name for name, file in files.items()} if others else {}
    overview = None
    if briefings.overview is not None:
        pages = {OVERVIEW: _overview_page(briefings)} | pages
        links = {INDEX: first.series.name, OVERVIEW: "All series"} | links
        overview = _overview_rows(briefings.overview, files, first.series.step)
    _prepare(folder, pages)

    script = templates().get_template("sort.js").render()
    shared = {"links": links, "script": script, "script_hash": b64encode(sha256(script.encode()).digest()).decode()}
    for file, page in pages.items():
        credited = replace(page, notes=[*page.notes, *briefings.credits])
        html = credited.render("site.html", file=file, overview=file == OVERVIEW and overview, **shared)
        with whole_file(folder / file) as scratch:
            scratch.write_bytes(html.encode())
    for path in folder.glob("series*.html"):
        if path.name not in pages and _is_ours(path):
            path.unlink()


def _prepare(folder: Path, pages: dict[str, Page]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = f"This folder can't be made: {error.strerror}"
        raise DataError(Finding("output-unwritable", cause, "Choose another `site`", str(folder))) from None
    sweep([folder])
    for path in (folder / file for file in pages):
        if path.is_file() and not _is_ours(path):
            cause = "The forecast is recorded, but this page is not wattfit's, so the site was not written"
            raise DataError(Finding("output-exists", cause, "Choose another `site`", str(path)))


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return _MARK in file.read(1000)


def _file_name(name: str) -> str:
    return f"series-{re.sub(r'[^a-z0-9]+', '-', name.lower())[:40].strip('-')}-{digest(name)[:6]}.html"


def _overview_page(briefings: Briefings) -> Page:
    assert briefings.overview is not None
    meters, day = briefings.overview[~briefings.overview["is_total"]], briefings.pages[0].day
    failed, meters = (meters[(meters["warnings"] == NO_FORECAST) == side] for side in (True, False))
    warned = int((meters["warnings"] != "").sum())
    title = f"All series, issued {words.full_date(briefings.issued)} at {briefings.issued:%H:%M}"
    answer = f"{len(meters):,} series were forecast for {words.day(day)}, {warned or 'none'} of them with a warning."
    answer += f" {len(failed):,} could not be." if len(failed) else ""
    note = (
        "Change is since the last issue. Changes, misses and bias are in percent of the mean load, for forecasts a day "
        "ahead. In band is the share of readings within the 90% band. "
        "Shaded rows have a warning. Totals and the worst series have pages."
    )
    return Page(title, answer, notes=[note])


def _overview_rows(overview: pd.DataFrame, files: dict[str, str], step: pd.Timedelta) -> dict[str, Any]:
    """The whole, the other totals, and then the worst. A cell is its text, and the number that it sorts by."""
    rows, shares = [], {name: heading for name, heading in _SHARES.items() if overview[name].notna().any()}
    overview = overview.assign(is_first=overview["series"] == next(iter(files)))
    for row in overview.sort_values(["is_first", "is_total", "error", "band"], ascending=False).to_dict("records"):
        when = row["peak_time"]
        cells = [(number(row["peak"], row["unit"]), row["peak"])]
        cells += [] if step.days else [("–", None) if pd.isna(when) else (f"{when:%H:%M}", when.timestamp())]
        cells += [(f"{row[name]:z.1f}%".replace("-", "−").replace("nan%", "–"), row[name]) for name in shares]
        cells = [(text, "" if pd.isna(key) else f"{key:.10g}") for text, key in cells]
        rows.append((row["series"], files.get(row["series"]), row["is_total"], cells, row["warnings"]))
    headings = ["Series", "Peak", *([] if step.days else ["At"]), *shares.values(), "Warnings"]
    return {"headings": headings, "rows": rows, "most": _MOST_ROWS}
