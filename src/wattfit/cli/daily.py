"""`wattfit run`, `wattfit score`, and the two questions that `wattfit explain` puts to the daily job's record."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wattfit.cli.flags import learn_flags
from wattfit.cli.groups import with_option_groups
from wattfit.cli.help import Command, option
from wattfit.cli.inputs import Inputs
from wattfit.cli.outputs import JsonOutput, Results
from wattfit.cli.terminal import progress, show_findings, show_text
from wattfit.tasks.requests import ExplainRequest, bad_option
from wattfit.tasks.score_request import FORECASTS, ScoreRequest

if TYPE_CHECKING:
    import pandas as pd

PROJECT = Path("wattfit.toml")


@dataclass(frozen=True)
class OptionalInputs(Inputs):
    files: Annotated[
        list[Path],
        typer.Argument(metavar="[FILE...]", help="The files to read, or a project file.", show_default=False),
    ] = ()  # type: ignore[assignment]


@with_option_groups
def run(
    context: typer.Context,
    json: JsonOutput,
    project: Annotated[Path, typer.Argument(metavar="[PROJECT]", help="The project file.")] = PROJECT,
    issued: Annotated[
        str | None, option("--issued", "TIME", "Issue as of this time. Default: the clock.", "Options")
    ] = None,
    refit: Annotated[bool, option("--refit", None, "Fit the models again, though none may be due.", "Options")] = False,
    strict: Annotated[bool, option("--strict", None, "Issue nothing at a warning, with status 2.", "Options")] = False,
    jobs: Annotated[int | None, option("--jobs", "N", "The cores to work on.", "Options")] = None,
) -> None:
    """Do one morning's work: forecast, record, score, hand over, and rebuild the site."""
    learn_flags(context.command, context.command)  # any other keyword in a message is a key of the project file
    from wattfit.daily import project_with
    from wattfit.operations.morning import run_morning
    from wattfit.report.morning import text
    from wattfit.report.site import write_site

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with progress("Series") as advance:
        morning = run_morning(project_with(project, strict, jobs), issued, refit, write_site, advance, cores)
    show_findings(morning.findings)
    json.print(morning.summary())
    show_text([] if json.json else text(morning))
    if morning.failed:
        raise typer.Exit(1)


class ScoreCommand(Command):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """`--actual` takes every file that follows it, unless that would leave no forecast."""
        spread, after = list[str](), ""
        for argument in args:
            if argument.startswith("-"):
                after = argument
            elif after == "--actual" and spread[-1] != after:
                spread.append(after)
            spread.append(argument)
        given = self.make_parser(ctx).parse_args(list(spread))[0]
        return super().parse_args(ctx, spread if isinstance(files := given.get("files"), tuple) and files else args)


@with_option_groups
def score(
    inputs: OptionalInputs,
    request: ScoreRequest,
    results: Results,
    compare: Annotated[
        list[str] | None, option("--compare", "COLUMN", "Score this column beside the readings too.", FORECASTS)
    ] = None,
) -> None:
    """Score forecasts that were issued: those in the files, or else the daily job's."""
    from wattfit.reading.options import listed

    project = _project(inputs)
    paths = [*inputs.paths, *listed(request.actual), *filter(None, [request.backtest])]
    results.table.check(paths)
    results.report.check(paths)
    from wattfit.report.scorecard import page, text

    if project:
        from wattfit.operations.asking import score_project

        _refuse_others([inputs, request], ("series", "start", "end", "output_unit"), *["compare"] * bool(compare))
        _protect(project, results)
        span = {name: getattr(request, name) for name in ("start", "end", "output_unit")}
        card = score_project(project, series=inputs.series, **span)
    else:
        from wattfit.tasks.scoring import run

        card = run(inputs.files, request, inputs.options(compare or ()))
    _show(card, card.scored, results, text, page)


score.command_class = ScoreCommand  # type: ignore[attr-defined]


def ask(kind: str, day: str, inputs: OptionalInputs, request: ExplainRequest, results: Results) -> None:
    """`explain --miss` or `--change`."""
    project = _project(inputs)
    if project is None or len(inputs.series or ()) > 1:
        cause = f"`{kind}` is about one series in the daily job's record"
        raise bad_option(cause, "Name no file but the project's, and at most one `series`")
    _refuse_others([inputs, request], ("series", "issued"))
    results.report.check(())
    from wattfit.operations.asking import explain_change, explain_miss
    from wattfit.report.splits import page, text

    _protect(project, results)
    question = explain_miss if kind == "miss" else explain_change
    split = question(day, project, series=next(iter(inputs.series or ()), None), issued=request.issued)
    _show(split, split.table, results, text, page)


def _project(inputs: OptionalInputs) -> Path | None:
    """The project file or its folder, unless other files are named."""
    first, *others = inputs.files or [PROJECT]
    is_project = first.suffix.lower() == ".toml" or (first / PROJECT).is_file()
    return first if is_project and not others else None


def _refuse_others(groups: list[Any], allowed: Collection[str], *more: str) -> None:
    given = [each.name for group in groups for each in fields(group) if getattr(group, each.name) != each.default]
    for name in (*given, *more):
        if name not in (*allowed, "files"):
            cause = f"`{name}` has no use here, where the project file says how to read and forecast"
            raise bad_option(
                cause, "Leave it out, or name the forecasts' files" if name == "actual" else "Leave it out"
            )


def _protect(project: Path, results: Results) -> None:
    from wattfit.operations.project import Project
    from wattfit.operations.workplace import Workplace

    paths = Workplace(Project.load(project)).inputs
    results.table.check(paths)
    results.report.check(paths)


def _show(
    result: Any, table: "pd.DataFrame", results: Results, text: Callable[..., Any], page: Callable[..., Any]
) -> None:
    results.strict.show(result.findings)
    drawn = results.report.draw(page(result)) if results.report.report else ""
    results.table.write(table, ())
    results.report.write(drawn, ())
    results.json.print(result.summary() if results.json.json else None)
    show_text([] if results.json.json else text(result))
