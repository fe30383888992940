import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fleets import ISSUED, cut_short, long_table, meter, rows_of, wide_table
from pandas.testing import assert_frame_equal

import wattfit
from wattfit import DataError, Fleet, Forecaster
from wattfit.model.design import Design
from wattfit.tasks import forecast

REPLAY = {"start": "2025-07-08", "end": "2025-07-12"}
PARENTS = {"m0": "east", "m1": "east", "m2": "west", "m3": "west"}


def codes(result):
    return [finding.code for finding in result.findings]


def test_a_series_gets_the_forecast_that_it_would_get_alone():
    table = long_table()
    table.loc[(table["series"] == "m2") & (table["time"].dt.day == 3), "load_mw"] = np.nan  # gaps of its own
    result = Fleet(table).forecast()
    assert list(result.table["series"].unique()) == ["m0", "m1", "m2", "m3"]
    for name in result.series["series"]:
        own = rows_of(table, name)
        assert_frame_equal(rows_of(result.table, name), Forecaster().fit(own).forecast(own), check_exact=True)


def test_replays_and_peaks_are_those_of_each_series_alone():
    fleet, own = Fleet(long_table(2)), meter(1, 1)
    replay, alone = fleet.backtest(**REPLAY), wattfit.backtest(own, **REPLAY)
    assert_frame_equal(rows_of(replay.table, "m1"), alone, check_exact=True)
    assert replay.series["mae"][1] == pytest.approx((alone["forecast"] - alone["actual"]).abs().mean())
    assert replay.by_error["error_percent"].is_monotonic_decreasing
    peaks = fleet.peak(threshold="3.5GW")
    assert_frame_equal(rows_of(peaks.table, "m1"), pd.DataFrame(wattfit.peak(own, threshold="3.5GW")))
    assert list(peaks.by_risk["series"]) == ["m1", "m0"]


def test_meters_with_the_same_weather_share_their_design(monkeypatch):
    learned, learn = [], Design.learn
    monkeypatch.setattr(Design, "learn", lambda *given, **named: learned.append(1) or learn(*given, **named))
    Fleet(long_table(6, stations=3)).forecast()
    assert len(learned) == 3


def test_results_do_not_depend_on_the_number_of_workers():
    one, two = (Fleet(long_table(), groups=PARENTS, jobs=jobs).forecast() for jobs in (1, 2))
    assert_frame_equal(one.table, two.table, check_exact=True)
    assert_frame_equal(one.totals, two.totals, check_exact=True)
    assert one.findings == two.findings


def test_a_bad_meter_stops_nothing_else(monkeypatch):
    table, fit = cut_short(long_table(), "m1", "2025-05-23"), Forecaster.fit
    monkeypatch.setattr(
        Forecaster, "fit", lambda own, history, *rest: fit(own, history, *rest) if history.name != "m2" else 1 / 0
    )
    result = Fleet(table, groups=PARENTS).forecast()
    assert [(each.name, each.finding.code) for each in result.failures] == [
        ("m1", "too-little-history"),
        ("m2", "internal-error"),
    ]
    assert result.totals[["series", "members", "left_out"]].to_numpy().tolist() == [
        ["east (partial)", 1, 1],
        ["west (partial)", 1, 1],
        ["total (partial)", 2, 2],
    ]
    assert not {"east", "west", "total"} & set(result.table["series"])
    assert any(each.cause.startswith("'east' lacks 1") and "'m1'" in each.cause for each in result.findings)


@pytest.mark.parametrize(
    "mistake",
    [
        {"issued": "soon"},
        {"high": "hot"},
        {"step": "long"},
        {"output_unit": "F"},
        {"days": 2, "until": "2025-08-01"},
        {"high": "60F", "low": "20C"},
        {"cost_over": 1},
    ],
)
def test_a_mistake_in_the_command_is_an_error_and_is_found_early(monkeypatch, tmp_path, mistake):
    tried, run = [], forecast.outlook_for
    monkeypatch.setattr(forecast, "outlook_for", lambda *given: tried.append(1) or run(*given))
    with pytest.raises(DataError):
        Fleet(long_table(2)).forecast(tmp_path / "out.csv", **mistake)
    assert not tried
    assert not list(tmp_path.iterdir())


def test_no_number_of_dead_meters_stops_a_live_one():
    live = wattfit.read(meter(0))
    dead = live.as_of(pd.Timestamp("2025-06-25", tz=live.timezone))
    result = Fleet([*(replace(dead, name=str(number)) for number in range(40)), live]).backtest(start="2025-07-12")
    assert list(result.series["series"]) == [live.name]
    assert {failure.finding.code for failure in result.failures} == {"no-readings"}


def test_totals_add_up_through_every_level():
    table = Fleet(long_table(), groups={"m0": "a", "m1": "a", "m2": "b", "a": "north", "b": "north"}).forecast().table
    by_name = table.pivot(index="time", columns="series", values="forecast")
    for total, members in {"a": ["m0", "m1"], "north": ["a", "b"], "total": ["north", "m3"]}.items():
        np.testing.assert_allclose(by_name[total], by_name[members].sum(axis=1), rtol=1e-12)


def test_a_total_s_band_follows_the_correlation_of_its_members():
    """Copies of a meter err together, so their widths add. Nine unrelated meters' add to about a third."""

    def share_of_widths(tables):
        fleet = pd.concat([table.assign(series=f"m{number}") for number, table in enumerate(tables)])
        replay = Fleet(fleet, groups={"*": "all"}).backtest(**REPLAY).table
        widths = (replay["p90"] - replay["p10"]).groupby(replay["series"]).mean()
        return widths["all"] / widths.drop("all").sum()

    assert share_of_widths([meter(0)] * 2) == pytest.approx(1, abs=0.15)
    assert 0.2 < share_of_widths([meter(5 * seed, seed) for seed in range(9)]) < 0.6


@pytest.mark.parametrize("verb", ["forecast", "peak"])
def test_late_members_are_forecast_over_the_common_horizon(verb):
    table = cut_short(cut_short(long_table(), "m0", "2025-07-15 07:00"), "m3", "2025-07-10")
    result = getattr(Fleet(table, groups={"m*": "all"}), verb)()
    asked = getattr(Fleet(table, groups={"m*": "all"}), verb)(issued=ISSUED)

    assert result.totals[["series", "members", "left_out"]].to_numpy().tolist() == [["all", 4, 0]]
    assert_frame_equal(rows_of(result.table, "m3"), rows_of(asked.table, "m3"))
    assert "stale-history" in codes(result)
    if verb == "forecast":
        by_name = result.table.pivot(index="time", columns="series", values="forecast").dropna()
        assert (by_name.index[0], len(by_name)) == (ISSUED, 38)
        np.testing.assert_allclose(by_name["all"], by_name.drop(columns="all").sum(axis=1))


def test_a_member_too_late_to_forecast_keeps_its_own_result_and_makes_the_total_partial():
    live = wattfit.read(meter(0))
    dead = replace(live, name="dead", times=live.times - pd.Timedelta(days=730))
    result = Fleet([live, dead], groups={"*": "all"}).forecast()
    assert list(result.table["series"].unique()) == [live.name, "dead", "all (partial)"]
    assert "total-without-stale" in codes(result)


def test_unlike_units_are_added_only_once_converted():
    first, second = wattfit.read_many(long_table(2))
    fleet = Fleet([first, replace(second, load=second.load * 1000, unit="kW")], groups={"m?": "all"})
    assert fleet.forecast().totals["left_out"].tolist() == [1]
    expected = Fleet([first, second], groups={"m?": "all"}).forecast().table
    assert_frame_equal(fleet.forecast(output_unit="MW").table, expected, rtol=1e-5)


def test_a_replayed_total_is_unknown_where_a_member_is():
    table = long_table(2)
    gap = pd.Timestamp("2025-07-09 12:00", tz=ISSUED.tz)
    table.loc[(table["series"] == "m0") & (table["time"] == gap), "load_mw"] = np.nan
    result = Fleet(table, groups={"m?": "all"}).backtest(**REPLAY)
    total = rows_of(result.table, "all").set_index("time")
    assert_frame_equal(
        total[["actual"]], table.groupby("time")["load_mw"].sum(min_count=2).to_frame("actual").loc[total.index]
    )
    assert result.totals["intervals"].tolist() == [5 * 24 - 1]


@pytest.mark.parametrize("when", [{}, REPLAY])
def test_a_total_s_peak_is_not_the_sum_of_peaks(when):
    night = meter(0).assign(load_mw=lambda table: table["load_mw"].shift(12).where(table["time"] < ISSUED))
    tables = [meter(0).assign(series="office"), night.assign(series="bakery")]
    peaks = Fleet(pd.concat(tables), groups={"*": "both"}).peak(**when).table.groupby("series").last()
    assert peaks["peak"]["office"] < peaks["peak"]["both"] < 0.95 * (peaks["peak"]["office"] + peaks["peak"]["bakery"])


@pytest.mark.parametrize("step", [None, "1d"])
def test_totals_hold_through_a_change_of_the_clocks(step):
    tables = [wattfit.simulate("2024-07-01", "2024-11-05", seed=seed).assign(series=f"m{seed}") for seed in (0, 1)]
    fleet = Fleet(pd.concat(tables), groups={"*": "all"})
    result = fleet.backtest(start="2024-11-02", end="2024-11-04", step=step, output_unit="MWh")
    sums = result.table.groupby("series")[["forecast", "actual"]].sum()
    np.testing.assert_allclose(sums.loc["all"], sums.loc["m0"] + sums.loc["m1"])
    assert result.totals["intervals"].tolist() == [3 if step else 73]


def test_a_column_of_totals_is_not_counted_twice():
    table = wide_table(2)
    result = Fleet(table.assign(Total=table["meter_0"] + table["meter_1"]), load_column=["meter_*", "Total"]).forecast()
    assert result.totals["members"].tolist() == [2]
    assert "own-total" in codes(result)


def test_series_are_ranked_by_their_risk():
    limits = pd.DataFrame({"series": ["m0", "m1"], "limit": ["1GW", "9000"]})
    ranked = Fleet(long_table(3), groups=limits).forecast().by_risk.set_index("series")
    assert list(ranked.index) == ["m0", "m2", "m1"]
    assert ranked["p_limit"][["m0", "m1"]].tolist() == [1, 0]
    assert ranked["limit"].tolist() == [1000, meter(2)["load_mw"].max(), 9000]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("m0,a\na,b\nb,a", "among its own parents"),
        ("m0,a\nm0,b", "two parents"),
        ("x,a", "none of the series"),
    ],
)
def test_a_table_of_parents_that_makes_no_tree_is_refused(tmp_path, rows, cause):
    (tmp_path / "groups.csv").write_text(f"series,parent\n{rows}\n")
    with pytest.raises(DataError, match=cause):
        Fleet(long_table(2), groups=tmp_path / "groups.csv")


@pytest.mark.parametrize(
    "text",
    [
        "series,parent\n007,1\n8,1\n9,1\n",
        "Parent;Series\r\n1;007\r\n\r\n1; 8 \r\n1;9\r\n",
        "meter,feeder\n007,1\n8,1\n9,1\n",
        "Our feeders\nseries,parent,limit\n007,1,2000MW\n1,,5GW\n8,1,3000\n9,1,3000\n",
    ],
)
def test_tables_of_parents_as_people_save_them(tmp_path, text):
    (tmp_path / "groups.csv").write_text(text)
    table = long_table(2).replace({"series": {"m0": "007", "m1": "8"}})
    result = Fleet(table, groups=tmp_path / "groups.csv").forecast()
    assert result.totals[["series", "members"]].to_numpy().tolist() == [["1 (partial)", 2]]
    assert "unknown-members" in codes(result)


def test_a_table_of_parents_may_have_no_header(tmp_path):
    (tmp_path / "groups.csv").write_text("m0,east\nm1,east\n")
    assert Fleet(long_table(2), groups=tmp_path / "groups.csv").forecast().totals["series"].tolist() == ["east"]


def test_saved_models_forecast_as_fresh_ones_do(tmp_path):
    table, path = long_table(3), tmp_path / "models.json"
    Fleet(table, series=["m0", "m1"]).fit(path)
    assert len(json.loads(path.read_text())["models"]) == 2
    result = Fleet(table, model=path).forecast()
    assert_frame_equal(result.table, Fleet(table, series=["m0", "m1"]).forecast().table)
    assert [(each.name, each.finding.code) for each in result.failures] == [("m2", "no-model")]
    assert_frame_equal(wattfit.FleetModels.load(path)["m1"].forecast(meter(1, 1)), rows_of(result.table, "m1"))

    with pytest.raises(DataError, match="models of a fleet"):
        Forecaster.load(path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(DataError, match="cut short"):
        Fleet(table, model=path)


def test_series_with_and_without_a_zone_share_a_page():
    zoned = wattfit.read(meter(0))
    result = Fleet([zoned, replace(zoned, name="naive", times=zoned.times.tz_localize(None))]).forecast()
    assert "Issued 2025-07-15 10:00." in wattfit.page(result).notes
