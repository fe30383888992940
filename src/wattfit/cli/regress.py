"""`wattfit regress`: a plain linear model of any table."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from wattfit.cli.groups import with_option_groups
from wattfit.cli.help import option
from wattfit.cli.inputs import Inputs
from wattfit.cli.outputs import Results
from wattfit.cli.running import prepare
from wattfit.cli.terminal import note, show_text
from wattfit.tasks.regression.request import RegressRequest, split_names
from wattfit.tasks.requests import MODEL, RESULTS, bad_option
from wattfit.writing import check_output

_PLOT_SUFFIXES = (".png", ".svg", ".html", ".htm")


@dataclass(frozen=True)
class TableInputs(Inputs):
    """Here `inputs` names all of them, as it does in Python, and the other commands' option adds to the default."""

    inputs: Annotated[
        list[str] | None,
        option("--inputs", "A,B", "Columns, or hour, weekday and month. Default: the other columns.", MODEL),
    ] = None
    more_inputs: Annotated[list[str] | None, option("--input", "COLUMN", "One more input.", MODEL)] = None


@with_option_groups
def regress(
    inputs: TableInputs,
    request: RegressRequest,
    results: Results,
    plot: Annotated[Path | None, option("--plot", "FILE", "Draw the fit as .png, .svg or .html.", RESULTS)] = None,
) -> None:
    """Fit a plain linear model to any table, with one loss or several side by side."""
    names = {"inputs": inputs.inputs, "categories": request.categories, "test": request.test}
    request = replace(request, **{keyword: split_names(texts) for keyword, texts in names.items()})  # type: ignore[arg-type]
    paths = prepare(inputs, request, results)
    if plot:
        check_output(plot, paths, _PLOT_SUFFIXES)
        if results.report.report and plot.resolve() == results.report.report.resolve():
            raise bad_option("`plot` and `report` name the same file", "Give each its own")
    from wattfit.report.regress import save_plot, text
    from wattfit.tasks.regression.fitting import run

    result = run(inputs.files, replace(inputs, inputs=inputs.more_inputs).options(), request)
    results.strict.show(result.findings)
    page = results.report.draw(result)
    summary, lines = (result.summary(), []) if results.json.json else (None, text(result))
    if plot:
        save_plot(result, plot, paths)
        note(f"Wrote {plot}")
    if results.table.output:
        results.table.write(result.table(), paths)
    results.report.write(page, paths)
    results.json.print(summary)
    show_text(lines)
