"""Score day-ahead backtests on the public sets of sets.toml, against the rivals.

    python benchmarks/suite.py [SET or GROUP...] [--rivals lightgbm chronos2] [--keep FOLDER]

Each hour of a test period is forecast at 10:00 the day before, with default settings. Figures are wattfit's loss over
a rival's, as a geometric mean over a set's series, so below 1 is a win. The rivals are:

- a seasonal median: the better of that hour's median over the last 7 days, and over the last 4 such weekdays;
- those of `--rivals`, from lightgbm_rival.py and chronos_rival.py. They take hours, so `--keep` their forecasts;
- the others of those two, if their scores are recorded in $WATTFIT_DATA/suite/sets.json.

`mae` and `pinball` are against whichever does best on the set.
"""

import json
import warnings

import numpy as np
import pandas as pd
from common import data_folder, parser_for, print_header, print_row, public_sets, work_folder

import wattfit

PERCENTS = np.array([5, 10, 25, 50, 75, 90, 95])
BANDS = [f"p{percent}" for percent in PERCENTS]
ISSUE_HOUR = 10
FLEETS = ("buildings", "homes")


def series_of(spec):
    """Each series' name and table."""
    path = data_folder() / spec["file"]
    table = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)
    table = table.drop(columns="operator", errors="ignore")
    table["time"] = pd.to_datetime(table["time"], utc="timezone" in spec)
    if "timezone" in spec:
        table["time"] = table["time"].dt.tz_convert(spec["timezone"])
    return (
        [(str(name), rows) for name, rows in table.groupby(table.pop("series"))]
        if "series" in table
        else [("load", table)]
    )


def by_clock(table):
    table = table.set_index(table["time"].dt.tz_localize(None))
    return table[~table.index.duplicated()]


def actuals(table, spec):
    """The readings of the test period's whole days of 24 hours, on the local clock.

    Every reading counts, whatever wattfit makes of it, but for days without a temperature, or with a dead meter: a grid
    that reads nothing, or a building that reads almost nothing or the same for 12 hours, and seldom does.
    """
    rows = table.set_index(table["time"].dt.tz_localize(None))[slice(*spec["test"])]
    load = rows["load"].astype(float)
    sound = load.notna() & rows.filter(regex="^temperature(_forecast)?$").notna().all(axis=1)
    if spec["group"] in ("grid", "forecast_weather"):
        sound &= load > 0
    if spec["group"] == "buildings":
        faults = load < load.median() / 20, load.rolling(12).min() == load.rolling(12).max()
        sound &= ~np.any([fault * (fault.mean() <= 0.2) for fault in faults], axis=0)
    days = sound.groupby(rows.index.normalize())
    return load[days.transform("all") & (days.transform("size") == 24)]


def on_every(days, actual, spec):
    return actual[(actual.index - pd.Timestamp(spec["test"][0])).days % days == 0]


def losses(actual, forecasts):
    forecasts = forecasts.reindex(actual.index)
    result = {"mae": np.abs(actual - forecasts["forecast"]).to_numpy().mean()}
    if BANDS[0] in forecasts:
        errors = actual.to_numpy()[:, None] - forecasts[BANDS].to_numpy()
        result["pinball"] = (errors * (PERCENTS / 100 - (errors < 0))).mean()
    return result


def seasonal_median_mae(table, actual):
    def earlier(days):
        return by_clock(table)["load"].reindex(actual.index - pd.to_timedelta(days, unit="D")).to_numpy()

    yesterday = np.where(actual.index.hour < ISSUE_HOUR, 1, 8)  # where it isn't yet known, a week before it
    with warnings.catch_warnings(action="ignore"):  # about hours with no past reading
        medians = [np.nanmedian([*map(earlier, lags)], axis=0) for lags in ([yesterday, *range(2, 8)], [7, 14, 21, 28])]
    return min((actual - median).abs().mean() for median in medians)


def lightgbm_forecasts(table, spec, days):
    """Many meters are refitted half as often, and have no bands, which would need more past than they have."""
    from lightgbm_rival import backtest, on_wall_clock

    single, first = spec["group"] not in FLEETS, pd.Timestamp(spec["test"][0])
    return backtest(on_wall_clock(table), spec["holidays"], first, days[-1], single, 28 if single else 56)


def chronos_forecasts(table, spec, days):
    from chronos_rival import backtest
    from lightgbm_rival import on_wall_clock

    return backtest(on_wall_clock(table), spec["holidays"], days, all_weather=spec["group"] not in FLEETS)


# With the days between those that are scored, by group: a forecast takes Chronos-2 seconds.
RIVALS = {
    "lightgbm": (lightgbm_forecasts, {}),
    "chronos2": (chronos_forecasts, {"grid": 4, "forecast_weather": 4, "solar": 4} | dict.fromkeys(FLEETS, 15)),
}


def score_set(name, spec, fresh=(), folder=None):
    """The set's row of results."""
    record = data_folder() / "suite" / "sets.json"
    recorded = json.loads(record.read_text())[name]["rivals"] if record.exists() else {}
    ratios, coverage = [], []
    for series, table in series_of(spec):
        if not len(actual := actuals(table, spec)):
            continue
        history = wattfit.read(table, timezone=spec.get("timezone"))
        ours = by_clock(wattfit.backtest(history, *spec["test"], holidays=spec["holidays"])).reindex(actual.index)
        coverage.append(100 * actual.between(ours["p5"], ours["p95"]).mean())
        rivals = {rival: (each["every"], each["scores"][series]) for rival, each in recorded.items()}
        rivals["median"] = 1, {"mae": seasonal_median_mae(table, actual)}
        for rival in fresh:
            every, path = RIVALS[rival][1].get(spec["group"], 1), folder / f"{rival} {name} {series}.parquet"
            scored = on_every(every, actual, spec)
            if not path.exists():
                RIVALS[rival][0](table, spec, scored.index.normalize().unique()).to_parquet(path)
            rivals[rival] = every, losses(scored, pd.read_parquet(path))
        for rival, (every, theirs) in rivals.items():
            own = losses(on_every(every, actual, spec), ours)
            ratios += [(rival, loss, own[loss] / value) for loss, value in theirs.items()]
    table = pd.DataFrame(ratios, columns=["rival", "loss", "ratio"])
    means = table.groupby(["loss", "rival"])["ratio"].agg(geometric_mean)
    worst = table.loc[table["rival"] == "median", "ratio"].max()
    return {**means.groupby("loss").max(), **means["mae"], "worst to median": worst, "covers, %": np.median(coverage)}


def geometric_mean(ratios):
    """A flat meter can give any ratio, so each counts as between a tenth and ten."""
    return np.exp(np.log(ratios.clip(0.1, 10)).mean(skipna=False))


def main():
    parser = parser_for(__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--rivals", nargs="+", default=[], choices=RIVALS)
    parser.add_argument("--keep", metavar="FOLDER")
    args = parser.parse_args()
    sets = {
        name: spec for name, spec in public_sets().items() if not args.names or {name, spec["group"]} & {*args.names}
    }
    with work_folder(args.keep) as folder:
        table = pd.DataFrame({name: score_set(name, spec, args.rivals, folder) for name, spec in sets.items()}).T
    groups = table.iloc[:, :-2].groupby({name: spec["group"] for name, spec in sets.items()}, sort=False)
    for label, rows in {"Set": table, "Group": groups.agg(geometric_mean)}.items():
        print_header(label, *rows.columns)
        for name, row in rows.iterrows():
            print_row(name, *(f"{value:.3f}" if value < 10 else f"{value:.1f}" for value in row))


if __name__ == "__main__":
    main()
