"""Charts and pages. A page is one file with its charts already drawn: it runs no script and fetches nothing."""

from wattfit.report.charts import Axis, Chart, save_charts
from wattfit.report.dispatch import page
from wattfit.report.marks import Band, Bars, Dots, Line, Rule, stacked
from wattfit.report.pages import Figure, Page, Section, Table, number

__all__ = [
    "Axis",
    "Band",
    "Bars",
    "Chart",
    "Dots",
    "Figure",
    "Line",
    "Page",
    "Rule",
    "Section",
    "Table",
    "number",
    "page",
    "save_charts",
    "stacked",
]
