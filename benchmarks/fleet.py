"""Time and score fleets. Each part runs alone, by name:

    python benchmarks/fleet.py rival    [--meters 200] [--years 4]    the whole command against LightGBM for each meter
    python benchmarks/fleet.py real                                   the same, on 30 real buildings
    python benchmarks/fleet.py workers  [--meters 200] [--years 4]    two workers against one
    python benchmarks/fleet.py memory   [--meters 1000] [--years 2] [--jobs 2] [--layout by-series]
    python benchmarks/fleet.py totals   [--from 2007-07-01] [--to 2008-06-29] [--jobs 2]

The meters of `rival`, `workers` and `memory` are simulated, and `--keep FOLDER` saves making them again.
`real` and `totals` need WATTFIT_DATA.
"""

import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from common import data_folder, parser_for, public_sets, work_folder

import wattfit

ZONE = "America/New_York"
ISSUED = pd.Timestamp("2025-07-15 10:00", tz=ZONE)
METERS_FOR_EACH_STATION = 50
ROW_GROUP_METERS = 50


def simulated_meters(count, years):
    """Each has a size, errors and gaps of its own. Those of one station are not next to each other."""
    start = (ISSUED - pd.DateOffset(months=round(12 * years))).strftime("%Y-%m-%d")
    stations = max(1, count // METERS_FOR_EACH_STATION)
    for number in range(count):
        table, chance = (
            wattfit.simulate(start, seed=number, weather_seed=number % stations),
            np.random.default_rng(number),
        )
        load = (table["load_mw"] * chance.lognormal(0, 0.7)).round(1).where(table["time"] < ISSUED)
        gap = chance.integers(len(load) - 200)
        load.iloc[gap : gap + chance.integers(1, 72)] = np.nan
        columns = {"series": f"meter_{number:06}", "load_kw": load, "temperature_c": table["temperature_c"]}
        yield table[["time"]].assign(**columns)


def fleet_file(args, folder):
    """One long Parquet file, or a folder of them, written without ever holding the fleet."""
    path = folder / f"simulated-{args.meters}-{args.years}-{args.layout}.parquet"
    if path.exists():
        return path
    draft, writer, held = path.with_suffix(".draft"), None, []
    for number, meter in enumerate(simulated_meters(args.meters, args.years), 1):
        held.append(pa.Table.from_pandas(meter, preserve_index=False))
        if number % ROW_GROUP_METERS and number < args.meters:
            continue
        table, held = pa.concat_tables(held), []
        if args.layout == "folders":
            pq.write_to_dataset(table, draft, ["series"])
        else:
            writer = writer or pq.ParquetWriter(draft, table.schema)
            writer.write_table(table)
    if writer:
        writer.close()
    return draft.rename(path)


def run_forecast(path, folder, jobs, *options):
    """Seconds, and the peak of the whole process tree in MB: as RSS, and as PSS, which counts shared pages once."""
    command = [sys.executable, "-m", "wattfit", "forecast", path, "-o", folder / "out.parquet", "--jobs", str(jobs)]
    command += options
    began, peaks = time.perf_counter(), np.zeros(2)
    with tempfile.TemporaryFile("w+") as said, psutil.Popen(command, stdout=said, stderr=said) as process:
        while True:
            with suppress(psutil.Error):
                sizes = [each.memory_full_info() for each in (process, *process.children(recursive=True))]
                peaks = np.maximum(peaks, np.sum([(size.rss, getattr(size, "pss", size.rss)) for size in sizes], 0))
            with suppress(psutil.TimeoutExpired):
                status = process.wait(0.25)
                break
        seconds = time.perf_counter() - began
        if status:
            said.seek(0)
            raise SystemExit(said.read())
    return seconds, *(peaks / 2**20)


def rival(args, folder):
    meters = simulated_meters(args.sample, args.years)
    tables = [meter.rename(columns={"load_kw": "load", "temperature_c": "temperature"}) for meter in meters]
    print(f"{args.meters:,} simulated meters of {args.years} years, one core each")
    race(tables, "US", ISSUED, args.meters, run_forecast(fleet_file(args, folder), folder, 1)[0])


def real(args, folder):
    """Real meters have gaps and faults of their own, so they share less of their work."""
    spec, issued = public_sets()["cambridge"], pd.Timestamp("2019-12-10 10:00", tz="Europe/London")
    table = pd.read_parquet(data_folder() / spec["file"])
    table["time"] = pd.to_datetime(table["time"], utc=True).dt.tz_convert(issued.tz)
    table = table.assign(load=table["load"].where(table["time"] < issued))
    table.to_parquet(folder / "real.parquet")
    meters = [rows for _, rows in table.groupby("series")]
    print(f"{len(meters)} buildings of cambridge, with two years each, on one core")
    seconds, *_ = run_forecast(folder / "real.parquet", folder, 1, "--holidays", spec["holidays"])
    race(meters[: args.sample], spec["holidays"], issued, len(meters), seconds)


def race(sample, holidays, issued, meters, ours):
    """The rival is timed in this process, on one core and without its start-up and reading, which favours it."""
    import lightgbm_rival as trees

    trees.TREES["num_threads"] = 1
    tomorrow, times = pd.Timestamp(issued.date()) + trees.DAY, []
    for table in sample:
        hours = trees.on_wall_clock(table.drop(columns="series"))
        began = time.perf_counter()
        trees.backtest(hours, holidays, tomorrow, tomorrow)
        times.append(time.perf_counter() - began)
    theirs = np.median(times) * meters
    print(f"LightGBM without bands: {theirs:.1f} s, scaled from {len(sample)} meters")
    print(f"wattfit forecast with bands: {ours:.1f} s, {theirs / ours:.1f} times as fast")


def workers(args, folder):
    path = fleet_file(args, folder)
    one, *_ = run_forecast(path, folder, 1)
    first = pd.read_parquet(folder / "out.parquet")
    two, *_ = run_forecast(path, folder, 2)
    same = first.equals(pd.read_parquet(folder / "out.parquet"))
    print(
        f"{args.meters:,} simulated meters of {args.years} years; the results are {'the same' if same else 'DIFFERENT'}"
    )
    print(f"One worker: {one:.1f} s. Two: {two:.1f} s, {one / two:.2f} times as fast")


def memory(args, folder):
    seconds, rss, pss = run_forecast(fleet_file(args, folder), folder, args.jobs)
    print(f"{args.meters:,} simulated meters of {args.years} years, {args.layout}, --jobs {args.jobs}")
    print(f"{seconds:.1f} s, {1000 * seconds * args.jobs / args.meters:.0f} ms of a core for each meter")
    print(f"Peak memory of the process tree: {rss:,.0f} MB as RSS, {pss:,.0f} MB as PSS")


def totals(args, folder):
    table = pd.read_csv(data_folder() / "fleet" / "gefcom2012_zones.csv.gz")
    zones = table.filter(like="zone_").columns
    reading = {"temperature_column": [name for name in table if name[1:].isdigit()], "temperature_unit": "F"}
    replay = {"start": args.first, "end": args.last, "holidays": "US"}
    fleet = wattfit.Fleet(table, load_column="zone_*", groups={"zone_*": "total"}, jobs=args.jobs, **reading)
    summed = fleet.backtest(**replay)
    history = wattfit.read(table.assign(total=table[zones].sum(axis=1)), load_column="total", **reading)
    members = summed.table[summed.table["series"] != "total"].drop(columns="series")
    tables = {
        f"Sum of {summed.totals['members'].iloc[-1]} zones": summed.whole,
        "The total directly": wattfit.backtest(history, **replay),
        "Sum, with quantiles added": members.groupby(["time", "issued"], as_index=False).sum(),
    }
    print(f"GEFCom2012, {args.first} to {args.last}, a day ahead on observed weather")
    for name, forecasts in tables.items():
        scores = wattfit.score(forecasts, history).summary()
        bands = ", ".join(f"{band} {percent:.1f}%" for band, percent in scores["coverage"].items())
        print(f"{name:26} MAPE {scores['mape']:.3f}%  pinball {scores['pinball']:,.0f}  covered: {bands}")


def main():
    parts = {part.__name__: part for part in (rival, real, workers, memory, totals)}
    parser = parser_for(__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--meters", type=int)
    parser.add_argument("--years", type=int)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--sample", type=int, default=3, help="meters on which the rival is timed")
    parser.add_argument("--layout", choices=["by-series", "folders"], default="by-series")
    parser.add_argument("--from", dest="first", default="2007-07-01")
    parser.add_argument("--to", dest="last", default="2008-06-29")
    parser.add_argument("--keep", type=Path)
    args = parser.parse_args()
    meters, years = (1000, 2) if args.part == "memory" else (200, 4)
    args.meters, args.years = args.meters or meters, args.years or years
    with work_folder(args.keep) as folder:
        parts[args.part](args, folder)


if __name__ == "__main__":
    main()
