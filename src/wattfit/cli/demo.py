"""`wattfit demo`: a first forecast, with no data and no network."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from wattfit.cli.terminal import progress, say


def demo(
    context: typer.Context,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the files.")] = Path("wattfit-demo"),
) -> None:
    """Write a simulated utility's files, and forecast from them, with a month of the daily job behind."""
    from wattfit.simulation import TIMEZONE, write_demo

    load, weather = write_demo(out)
    arguments = [str(load), "--weather", str(weather), "--timezone", TIMEZONE]
    say(f"Wrote the load and weather of a simulated utility to {out}. Nothing in them is real.")
    say(f"$ wattfit forecast {shlex.join(arguments)}", "bold")
    context.find_root().command.main(["forecast", *arguments], standalone_mode=False)
    say()
    from wattfit.daily import write_demo_project

    with progress("Living through a month of mornings") as advance:
        project, site = write_demo_project(out, advance)
    say(f"{project} is the daily job, with a month of simulated mornings behind it. Open {site}, or try:")
    say(f"$ wattfit score {shlex.quote(str(project))}", "bold")
    say("To see how it would have done over the past year:")
    say(f"$ wattfit backtest {shlex.join(arguments)}", "bold")
