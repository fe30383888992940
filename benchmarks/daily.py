"""Time the daily job. Each part runs alone, by name:

    python benchmarks/daily.py morning  [--meters 120]              a morning with no refit due, against fitting afresh
    python benchmarks/daily.py years    [--meters 20] [--days 1096] a morning after years of issues, against a month's
    python benchmarks/daily.py scale    [--meters 10000] [--jobs 2] time, memory and growth of the database

`morning` takes real buildings from WATTFIT_DATA. The meters of the others are simulated, and `--keep FOLDER` saves
making them again. `--database URL` puts the issues in that database, which must be empty, and not in SQLite.
Without `--jobs` each command has its default: one core for `forecast`, and up to four for `run`.
"""

import json
import os
import shutil
import sys
import time
from argparse import Namespace
from contextlib import suppress
from datetime import timedelta

import numpy as np
import pandas as pd
import psutil
import sqlalchemy as sa
from common import data_folder, parser_for, print_header, print_row, work_folder
from fleet import ISSUED, ZONE, fleet_file

from wattfit.operations import schema

BUILDINGS = ("panther", "fox", "rat", "cambridge", "london", "fontana")
REAL_ISSUED = pd.Timestamp("2017-11-14 10:00")
DAY = pd.Timedelta(days=1)


def real_meters(count, path):
    """One long table of buildings, each with its site's temperature. Sites are moved by whole years to end alike."""
    sites, stop = [], REAL_ISSUED + 7 * DAY
    for site in BUILDINGS:
        table = pd.read_parquet(data_folder() / "suite" / f"{site}.parquet")
        times = table["time"].dt.tz_localize(None)
        times += 364 * DAY * np.ceil((stop - times.max()) / (364 * DAY))
        table = table.assign(time=times, series=site + " " + table["series"].astype(str))[times < stop]
        sites.append(table.filter(["series", "time", "load", "temperature"]).drop_duplicates(["series", "time"]))
    table = pd.concat(sites)
    names = table["series"].unique()[:count]
    table[table["series"].isin(names)].to_parquet(path, index=False)
    return len(names)


def project_in(folder, args, **keys):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    keys |= {"output": "bid.parquet", "backtest_days": args.backtest_days}
    keys |= {"jobs": args.jobs} if args.jobs else {}
    keys |= {"database": args.database} if args.database else {}
    (folder / "wattfit.toml").write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items()))
    return folder


def timed(folder, *arguments):
    """The command's JSON, its seconds on the clock and of CPU, and the peak MB of its process tree."""
    command, peak = [sys.executable, "-m", "wattfit", *map(str, arguments), "--json"], 0
    # As in an installed package, the source is compiled once.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder.parent / "bytecode")}
    began, before = time.perf_counter(), sum(os.times()[2:4])
    with (folder / "out.json").open("w+") as out, (folder / "err.txt").open("w+") as err:
        with psutil.Popen(command, cwd=folder, env=environment, stdout=out, stderr=err) as process:
            while True:
                with suppress(psutil.Error):
                    peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children(recursive=True))))
                with suppress(psutil.TimeoutExpired):
                    status = process.wait(0.1)
                    break
        seconds, cpu = time.perf_counter() - began, sum(os.times()[2:4]) - before
    if status not in (0, 1):
        raise SystemExit((folder / "err.txt").read_text())
    return Namespace(said=json.loads((folder / "out.json").read_text()), seconds=seconds, cpu=cpu, mb=peak / 2**20)


def show(label, run, *more):
    print_row(label, f"{run.seconds:.1f}", f"{run.cpu:.1f}", f"{run.mb:,.0f}", *more)


def megabytes(*paths):
    files = [file for path in paths for file in (path, *path.rglob("*")) if file.is_file()]
    return sum(file.stat().st_size for file in files) / 1e6


def engine_of(args, project):
    return sa.create_engine(args.database or f"sqlite:///{project / 'wattfit.db'}")


def database_megabytes(args, project):
    if not args.database:
        return megabytes(project / "wattfit.db")
    with engine_of(args, project).connect() as connection:
        return connection.scalar(sa.text("SELECT pg_database_size(current_database())")) / 1e6


def morning(args, folder):
    count = real_meters(args.meters or 120, folder / "real.parquet")
    project = project_in(folder / "morning", args, files=["../real.parquet"], timezone="UTC", holidays="US")
    print_header(f"{count} real meters", "Seconds", "CPU seconds", "Peak MB", "Refitted", "Times as quick")
    options = ("--timezone", "UTC", "--holidays", "US", "--jobs", args.jobs or 1, "-o", "afresh.parquet")
    runs = [timed(project, "run", "--issued", REAL_ISSUED + day * DAY) for day in range(4)]
    afresh = timed(project, "forecast", "../real.parquet", *options, "--issued", REAL_ISSUED + 3 * DAY)
    pd.testing.assert_frame_equal(*(pd.read_parquet(project / f"{name}.parquet") for name in ("bid", "afresh")))
    show("`forecast`, fitting afresh", afresh, count, "")
    for day, run in enumerate(runs):
        show(f"`run`, morning {day + 1}", run, run.said["refitted"], f"{afresh.seconds / run.seconds:.1f}")
    for kind in ("model", "hindcasts"):
        kept = list((project / ".wattfit" / "models").rglob(f"*.{kind}"))
        print(f"\nA meter's {kind}: {1000 * megabytes(*kept) / len(kept):,.0f} kB.")


def fill_the_past(engine, days):
    """Copy the newest run, with a day's readings and scores, back over so many days before the first."""
    with engine.begin() as connection:

        def rows(table, *conditions):
            return [dict(row) for row in connection.execute(sa.select(table).where(*conditions)).mappings()]

        def earlier(row, back, ids):
            moved = {name: pd.Timestamp(row[name]) - back for name in ("issued", "time", "last_time") if name in row}
            moved |= {"day": row["day"] - back} if "day" in row else {}
            return row | moved | ({"issue_id": row["issue_id"] - ids} if "issue_id" in row else {})

        first, last = (
            pd.Timestamp(connection.scalar(pick(schema.runs.c.issued))) for pick in (sa.func.min, sa.func.max)
        )
        newest, read = schema.issues.c.issued == last, schema.actuals.c.time
        samples = {
            schema.runs: rows(schema.runs, schema.runs.c.issued == last),
            schema.issues: rows(schema.issues, newest),
            schema.intervals: rows(
                schema.intervals, schema.intervals.c.issue_id.in_(sa.select(schema.issues.c.issue_id).where(newest))
            ),
            schema.scores: rows(schema.scores, schema.scores.c.day == (last - DAY).date()),
        }
        readings = rows(schema.actuals, read >= last - DAY, read < last)
        count = max(row["issue_id"] for row in samples[schema.issues])
        for number in range(1, days + 1):
            back = timedelta(days=(last - first).days + number)
            for table, sample in samples.items():
                connection.execute(table.insert(), [earlier(row, back, number * count) for row in sample])
            connection.execute(schema.actuals.insert(), [earlier(row, back + 15 * DAY, 0) for row in readings])


def simulated_project(args, folder, name, meters, years):
    path = fleet_file(Namespace(meters=args.meters or meters, years=years, layout="by-series"), folder)
    return project_in(folder / name, args, files=[str(path)], timezone=ZONE)


def years(args, folder):
    """The database is filled with copies of a real morning: living through each would take hours."""
    print_header("Days of issues", "Seconds", "CPU seconds", "Peak MB", "Database MB")
    projects = {}
    for days in (args.days,) if args.database else (30, args.days):
        project = projects[days] = simulated_project(args, folder, f"years-{days}", 20, 2)
        for back in (7, 6, 5):
            timed(project, "run", "--issued", ISSUED - back * DAY)
        fill_the_past(engine_of(args, project), days - 3)
    # They take turns, so that whatever else the machine is doing slows them alike.
    turns = [
        [timed(each, "run", "--issued", ISSUED - back * DAY) for each in projects.values()] for back in (4, 3, 2, 1, 0)
    ]
    for (days, project), runs in zip(projects.items(), zip(*turns, strict=True), strict=True):
        show(f"{days:,}", min(runs, key=lambda run: run.seconds), f"{database_megabytes(args, project):,.1f}")


def scale(args, folder):
    """A first morning, which fits every meter on 15 months of hours, and then one with no refit due."""
    project, size = simulated_project(args, folder, "scale", 10_000, 1.25), 0
    print_header("Morning", "Seconds", "CPU seconds", "Peak MB", "Refitted", "Database grew, MB")
    for number in range(2):
        run = timed(project, "run", "--issued", ISSUED + (number - 1) * DAY)
        before, size = size, database_megabytes(args, project)
        show(number + 1, run, f"{run.said['refitted']:,}", f"{size - before:,.1f}")
    print(
        f"\nThe models take {megabytes(project / '.wattfit'):,.0f} MB, and the site {megabytes(project / 'site'):.1f}."
    )


def main():
    parser = parser_for(__doc__)
    parser.add_argument("part", choices=["morning", "years", "scale"])
    for name, default in {"meters": None, "days": 1096, "jobs": None, "backtest-days": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--database")
    parser.add_argument("--keep")
    args = parser.parse_args()
    with work_folder(args.keep) as folder:
        globals()[args.part](args, folder)


if __name__ == "__main__":
    main()
