"""A forecast as a market takes it."""

import numpy as np
import pandas as pd
import pytest
from fleets import long_table
from hypothesis import given
from hypothesis import strategies as st

import wattfit
from wattfit.tasks.handover import hand_over
from wattfit.tasks.requests import ForecastRequest, HandOver

HOUR = pd.Timedelta(hours=1)


def hours(loads, first="2024-07-01", zone="Europe/Madrid"):
    times = pd.date_range(first, periods=len(loads), freq="h", tz=zone)
    loads = np.array(loads, float)
    return pd.DataFrame(
        {"time": times, "forecast": loads, "p5": loads - 2, "p95": 2 * np.abs(loads), "issued": times[0]}
    )


@pytest.mark.parametrize(
    ("zone", "eve", "count"),
    [("Europe/Madrid", "2024-03-30", 23), ("Europe/Madrid", "2024-10-26", 25), ("America/Santiago", "2024-09-07", 23)],
)
def test_the_delivery_day_has_as_many_hours_as_its_clock(zone, eve, count):
    table = hand_over(hours(range(24 + count), eve, zone), HOUR, "MW", HandOver(delivery_day=True, hour_ending=True))

    assert table["hour_ending"].tolist() == list(range(1, count + 1))
    assert table["forecast"].tolist() == list(range(24, 24 + count))
    assert set(table["date"]) == {(pd.Timestamp(eve) + pd.Timedelta(days=1)).date()}


@given(
    st.lists(st.floats(-50, 900) | st.just(np.nan), min_size=1, max_size=30),
    st.sampled_from(["MW", "MWh"]),
    st.sampled_from([None, 0, 1]),
)
def test_quarter_hours_keep_each_hours_energy(loads, unit, decimals):
    table = hand_over(hours(loads), HOUR, unit, HandOver(step="15min", decimals=decimals, hour_ending=True))
    quarters, expected = table["forecast"].to_numpy().reshape(-1, 4), np.array(loads)

    energy = quarters.sum(1) / (4 if unit == "MW" else 1)
    np.testing.assert_allclose(energy, expected if decimals is None else expected.round(decimals), atol=1e-7)
    assert (quarters[expected >= 0] >= -1e-9).all()
    assert not (table["p5"] > table["p95"]).any()
    assert table["interval"].tolist() == [1, 2, 3, 4] * len(loads)


def test_quarter_hours_follow_a_ramp():
    middles = np.arange(24 * 4) / 4 + 1 / 8
    truth = 1000 + 300 * np.sin(2 * np.pi * middles / 24)
    hourly = truth.reshape(-1, 4).mean(1)

    table = hand_over(hours(hourly), HOUR, "MW", HandOver(step="15min"))

    assert np.abs(table["forecast"] - truth)[4:-4].mean() < 0.15 * np.abs(hourly.repeat(4) - truth).mean()


def test_a_fleets_total_is_handed_over_like_its_members(cli):
    long_table(2).to_parquet("fleet.parquet")
    pd.DataFrame({"series": ["*"], "parent": ["all"]}).to_csv("groups.csv", index=False)
    options = ["--delivery-day", "--hour-ending", "--step", "15min", "--output-unit", "MWh", "--decimals", "1"]

    assert cli("forecast", "fleet.parquet", "--groups", "groups.csv", *options, "-o", "bids.csv").status == 0

    bids = pd.read_csv("bids.csv")
    hourly = wattfit.Fleet("fleet.parquet", groups="groups.csv").forecast().table.groupby("series").tail(24)
    assert list(bids)[:6] == ["time", "series", "date", "hour_ending", "interval", "forecast"]
    np.testing.assert_allclose(bids["forecast"].to_numpy().reshape(-1, 4).sum(1), hourly["forecast"].round(1))


@pytest.mark.parametrize("options", [{"hour_ending": True, "step": "1d"}, {"step": "7min"}, {"decimals": 99}])
def test_what_no_market_could_mean_is_refused(options):
    with pytest.raises(wattfit.DataError, match="bad-option"):
        HandOver(**options)


def test_split_bands_hold_a_substations_quarter_hours_as_they_do_its_hours(real_data):
    history = wattfit.read(real_data / "hard" / "net_load.csv.gz")
    hourly = wattfit.backtest(history, step="1h", start=history.read_until.date() - pd.Timedelta(days=60)).dropna()

    split = hand_over(hourly, HOUR, "MW", HandOver(step="15min"))

    actual = pd.Series(history.load, history.times)[split["time"]].to_numpy()
    held = ((split["p5"] <= actual) & (actual <= split["p95"])).mean()
    assert held == pytest.approx(hourly["actual"].between(hourly["p5"], hourly["p95"]).mean(), abs=0.01)


@pytest.mark.parametrize(("horizon", "days_ahead"), [({"days": 3}, 1), ({"until": "2024-07-04"}, 3), ({"days": 0}, 0)])
def test_the_delivery_day_is_tomorrow_unless_a_day_is_named(horizon, days_ahead):
    intervals = hours(range(24 * (horizon.get("days", 3) + 1)))

    table = hand_over(intervals, HOUR, "MW", ForecastRequest(delivery_day=True, **horizon))

    assert table["forecast"].tolist() == list(range(24 * days_ahead, 24 * days_ahead + 24))


def test_split_bands_are_a_little_wider_but_no_load_becomes_negative():
    table = hand_over(hours([100] * 3).assign(p5=0.0, p95=150.0), HOUR, "MW", HandOver(step="15min"))

    np.testing.assert_allclose(table[["p5", "forecast", "p95"]], [[0, 100, 152]] * 12)
