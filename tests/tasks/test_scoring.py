"""Scores of forecasts whose errors the test chose."""

import json

import numpy as np
import pandas as pd
import pytest

import wattfit
from wattfit.tasks.drift import Promise, drift_findings
from wattfit.writing import write_table

ZONE = "America/New_York"
TRUTH = wattfit.simulate("2024-10-15", "2024-11-10")[["time", "load_mw"]]


def issue(day, errors=(10, -20)):
    """Issued at 10:00, too high by 10 for the rest of that day and too low by 20 for the next."""
    issued = pd.Timestamp(f"{day} 10:00", tz=ZONE)
    lead = (TRUTH["time"].dt.tz_localize(None).dt.normalize() - pd.Timestamp(day)).dt.days
    rows = TRUTH[(TRUTH["time"] >= issued) & (lead <= 1)]
    forecast = rows["load_mw"] + np.take(errors, lead[rows.index])
    return rows[["time"]].assign(forecast=forecast, p5=forecast - 15, p95=forecast + 15, issued=issued)


DAYS = [f"{day:%Y-%m-%d}" for day in pd.date_range("2024-10-30", "2024-11-05")]
ISSUES = pd.concat(map(issue, DAYS), ignore_index=True)
AHEAD = ISSUES[ISSUES["time"].dt.date > ISSUES["issued"].dt.date]


@pytest.fixture
def score(cli):
    write_table(TRUTH[:400], "a.csv")
    write_table(TRUTH[400:], "b.csv")

    def run(*arguments):
        said = cli("score", *arguments, "--actual", "a.csv", "b.csv", "--timezone", ZONE, "--json")
        assert said.status == 0, said.err
        return json.loads(said.out)

    return run


@pytest.mark.parametrize("layout", ["one file", "a file each", "dated names"])
def test_errors_by_lead_hour_and_month(score, layout):
    tables = {"all.csv": ISSUES.sample(frac=1, random_state=0)}
    if layout != "one file":
        tables = {
            f"forecast-{day}.csv": issue(day).drop(columns=["issued"] * (layout == "dated names")) for day in DAYS
        }
    for name, table in tables.items():
        write_table(table, name)
    said = score(*tables)

    leads = [(row["lead_days"], row["intervals"], round(row["bias"], 6), row["coverage"]) for row in said["by_lead"]]
    assert leads == [(0, 7 * 14, 10, 100), (1, 7 * 24 + 1, -20, 0)]
    assert "coverage-drift" in [finding["code"] for finding in said["findings"]]
    assert said["mae"] == pytest.approx((98 * 10 + 169 * 20) / 267)
    assert [round(row["mae"], 6) for row in said["by_hour"]] == [20] * 10 + [15] * 14
    assert [row["month"] for row in said["by_month"]] == ["2024-10", "2024-11"]
    by_clock = TRUTH.groupby(TRUTH["time"].dt.tz_localize(None))["load_mw"].first()
    last_week = by_clock[ISSUES["time"].dt.tz_localize(None) - pd.Timedelta(days=7)].to_numpy()
    assert said["rivals"][0]["mae"] == pytest.approx(np.abs(last_week - ISSUES.merge(TRUTH)["load_mw"]).mean())


def test_a_vendors_file_in_its_own_unit_and_hours_is_a_rival(score):
    write_table(ISSUES, "ours.csv")
    days = AHEAD["time"].dt.strftime("%m/%d/%Y")
    vendor = {
        "Date": days,
        "Hour Ending": days.groupby(days).cumcount() + 1,
        "Load (kW)": 1000 * (AHEAD["forecast"] + 25),
    }
    write_table(pd.DataFrame(vendor), "vendor.csv")

    assert (score("vendor.csv")["mae"], score("vendor.csv")["by_lead"]) == (pytest.approx(5), [])
    rivals = {row["forecaster"]: row["mae"] for row in score("ours.csv", "vendor.csv")["rivals"]}
    assert rivals["vendor"] == pytest.approx(5)


def test_what_a_file_does_not_say_is_noticed_and_can_be_given(score):
    write_table(AHEAD.assign(time=AHEAD["time"] + pd.Timedelta(hours=1))[3:-3], "ends.csv")
    write_table(AHEAD[["time"]].assign(forecast=AHEAD["forecast"] * 1000), "kw.csv")
    for file, code, option in [
        ("ends.csv", "forecast-out-of-step", ("--forecast-labels", "end")),
        ("kw.csv", "forecast-unit-doubtful", ("--forecast-unit", "kW")),
    ]:
        assert code in [finding["code"] for finding in score(file)["findings"]]
        assert score(file, *option)["mae"] == pytest.approx(20)


def test_quarter_hours_meet_hours_either_way():
    quarters = pd.concat([AHEAD.assign(time=AHEAD["time"] + pd.Timedelta(minutes=15 * n)) for n in range(4)])
    assert wattfit.score_issued(quarters, actual=TRUTH).summary()["mae"] == pytest.approx(20)
    read = pd.concat([TRUTH.assign(time=TRUTH["time"] + pd.Timedelta(minutes=15 * n)) for n in range(4)])
    assert wattfit.score_issued(AHEAD, actual=read).summary()["mae"] == pytest.approx(20)


def test_series_are_matched_by_name():
    read = pd.concat([TRUTH.assign(series="a"), TRUTH.assign(series="b", load_mw=TRUTH["load_mw"] + 30)])
    card = wattfit.score_issued(pd.concat([AHEAD.assign(series=name) for name in "bac"]), actual=read)
    assert card.series.set_index("series")["mae"].to_dict() == pytest.approx({"b": 50, "a": 20})
    assert (card.summary()["mae"], card.findings[0].code) == (pytest.approx(35), "series-unscored")


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (ISSUES.drop(columns="issued"), "forecast twice"),
        (AHEAD[["time"]].assign(one=1.0, other=2.0), "forecast_column"),
        (AHEAD.assign(time=AHEAD["time"] + pd.Timedelta(days=30)), "has a reading"),
    ],
)
def test_what_cannot_be_scored_is_refused(table, words):
    with pytest.raises(wattfit.DataError, match=words):
        wattfit.score_issued(table, actual=TRUTH)


def simulated_days(random, count, scale=1.0, bias=0.0):
    """Daily scores whose errors persist from day to day, under a band made for a scale of 1."""
    lasting = pd.Series(random.standard_normal(count + 20)).ewm(alpha=0.5).mean().to_numpy()[20:, None] * 1.2
    errors = bias + scale * (lasting + 0.7 * random.standard_normal((count, 24)))
    means = {"mae": np.abs(errors), "bias": errors, "coverage": 100 * (np.abs(errors) < 1.63)}
    table = pd.DataFrame({name: values.mean(1) for name, values in means.items()})
    return table.assign(day=pd.date_range("2024-01-01", periods=count).date, intervals=24, mean_load=50.0)


def test_drift_is_seldom_a_false_alarm_and_is_seen_when_real():
    random, found = np.random.default_rng(0), {"same": [], "worse": [], "biased": []}
    for _ in range(15):
        promise = Promise.of(simulated_days(random, 365), "the backtest")
        for name, change in {"same": {}, "worse": {"scale": 2.2}, "biased": {"bias": 1.8}}.items():
            found[name] += [finding.code for finding in drift_findings(simulated_days(random, 14, **change), promise)]
    assert len(found["same"]) <= 1
    assert min(found["worse"].count("error-drift"), found["worse"].count("coverage-drift")) >= 13
    assert found["biased"].count("bias-drift") >= 13


@pytest.mark.parametrize(("options", "is_doubted"), [((), True), (("--forecast-unit", "MWh"), False)])
def test_quarter_hours_of_energy_are_not_taken_for_power_in_silence(score, options, is_doubted):
    quarters = TRUTH[:48].loc[np.arange(48).repeat(4)]
    times = quarters["time"] + pd.to_timedelta(np.tile([0, 15, 30, 45], 48), "min")
    write_table(pd.DataFrame({"time": times, "forecast": quarters["load_mw"] / 4}), "bid.csv")

    said = score("bid.csv", *options)

    assert ("forecast-unit-doubtful" in [finding["code"] for finding in said["findings"]]) == is_doubted
    assert (said["mae"] < 1e-6) != is_doubted
