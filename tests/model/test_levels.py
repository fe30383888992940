"""Lasting changes of level, long spells of zeros and broken thermometers, on a simulated utility."""

import numpy as np
import pandas as pd
import pytest
from meters import codes, forecast, history_of, local, noise, relative_error, utility, weather

import wattfit
from wattfit.data.observed import Observed

ISSUED = "2023-07-19 10:00"


@pytest.fixture(scope="module")
def table():
    return utility()


def between(table, start, stop):
    return table.time.between(local(start), local(stop), inclusive="left")


def scaled(table, factor, start, stop="2024-01-01"):
    return table.assign(load=table.load * np.where(between(table, start, stop), factor, 1))


@pytest.mark.parametrize("floor", [0, 0.9], ids=["well above zero", "through zero"])
@pytest.mark.parametrize(
    ("factor", "start", "stop"),
    [
        (1000, "2023-07-15 13:00", "2024-01-01"),
        (0.04, "2023-07-16", "2024-01-01"),
        (3, "2023-07-16", "2024-01-01"),
        (1000, "2023-02-01", "2023-04-01"),
    ],
)
def test_after_three_days_a_new_level_is_forecast_as_if_it_had_always_been(table, floor, factor, start, stop):
    meter = table.assign(load=table.load - floor * table.load.mean())
    changed = scaled(meter, factor, start, stop)
    result, plain = (forecast(history_of(table, each.load), ISSUED) for each in (changed, meter))
    now = changed.load.iloc[-1] / meter.load.iloc[-1]

    assert codes(result) - codes(plain) & {"new-scale", "passing-level"}
    assert (result.forecast / now - plain.forecast).abs().mean() < 0.04 * table.load.mean()
    assert (result.p95 - result.p5).mean() / now == pytest.approx((plain.p95 - plain.p5).mean(), rel=0.4)


@pytest.mark.parametrize("floor", [0, 0.9], ids=["well above zero", "through zero"])
def test_a_saved_model_follows_a_change_of_unit(table, floor):
    meter = table.assign(load=table.load - floor * table.load.mean())
    model = wattfit.Forecaster().fit(history_of(table, meter.load), "2023-06-01")
    changed = scaled(meter, 1000, "2023-07-10")
    result, plain = (model.forecast(history_of(table, each.load), ISSUED) for each in (changed, meter))

    np.testing.assert_allclose(result.p95 / 1000, plain.p95, atol=0.01 * table.load.mean())


def test_the_end_of_a_shutdown_is_followed_the_next_morning(table):
    shut = table.load.mask(between(table, "2023-06-27", "2023-07-18 14:00"), 20 + noise(table, 1))
    during, after = (forecast(history_of(table, shut), issued) for issued in ("2023-07-05 10:00", ISSUED))

    assert during.forecast.mean() == pytest.approx(20, rel=0.1)
    assert relative_error(after, table) < 0.04


def test_stray_readings_before_service_do_no_harm(table):
    early, strays = between(table, "2022-01-01", "2022-05-20"), noise(table, 1) > 1.5
    spoiled, plain = (history_of(table, table.load.mask(early, value)) for value in (table.load * strays / 3, np.nan))

    assert not Observed(spoiled).sound[early].any()
    np.testing.assert_allclose(forecast(spoiled, ISSUED).p95, forecast(plain, ISSUED).p95, rtol=0.01)


def test_a_long_spell_of_zeros_is_left_out_once_the_meter_is_back(table):
    result = forecast(history_of(table, scaled(table, 0, "2023-03-01", "2023-07-10").load), ISSUED)

    assert "long-outage" in codes(result)
    assert relative_error(result, table) < 0.04
    assert (result.p95 / result.p5).max() < 1.3


def test_a_pump_that_rests_each_winter_has_its_daily_shape_in_summer():
    table = weather("2021-01-01")
    table["load"] = table.time.dt.month.isin(range(5, 10)) * (20 + 30 * table.hour.between(8, 18))
    result = forecast(history_of(table, table.load * (1 + noise(table, 0.03))), ISSUED, holidays="none")

    assert relative_error(result, table) < 0.03


def test_a_replay_learns_of_a_change_no_sooner_than_a_forecast(table):
    changed = scaled(scaled(table, 1000, "2023-07-05 13:00", "2023-07-12"), 0, "2023-02-01", "2023-06-25")
    history = history_of(table, changed.load)
    replay = wattfit.backtest(history, "2023-06-24", "2023-07-13").set_index("time").forecast

    for day in ("06-25", "06-26", "07-08", "07-09", "07-12"):
        issued = f"2023-{day} 10:00"
        alone = forecast(history_of(table, changed.load, until=issued))[-24:]
        np.testing.assert_allclose(alone.forecast, replay[alone.time], rtol=1e-7, atol=1e-6)


@pytest.mark.parametrize(
    ("start", "stop", "value"),
    [
        ("2023-07-16 03:00", ISSUED, 12.0),
        ("2023-07-18 12:00", "2023-07-18 18:00", 0.0),
        ("2023-07-20 14:00", "2023-07-20 15:00", -30.0),
    ],
)
def test_a_broken_thermometer_counts_as_missing(table, start, stop, value):
    spoiled = table.assign(temperature=table.temperature.mask(between(table, start, stop), value))
    result = forecast(history_of(spoiled, table.load, until=ISSUED))

    assert "faulty-temperature" in codes(result)
    assert relative_error(result, table) < 0.04


def test_a_front_a_what_if_and_daily_means_are_no_faults(table):
    ahead, days = table.time >= local(ISSUED), table.time.dt.date
    for temperature in (
        table.temperature - 18 * (table.time >= local("2023-07-20 15:00")),
        table.temperature.mask(ahead, 30.0),
        table.temperature.groupby(days).transform("mean").round(),
    ):
        result = forecast(history_of(table.assign(temperature=temperature), table.load, until=ISSUED))

        assert len(result) == 38
        assert "faulty-temperature" not in codes(result)


def test_weather_after_a_long_gap_stands_in_for_its_own_past(table):
    sparse = table.assign(temperature=table.temperature.mask(between(table, "2023-06-15", ISSUED)))

    assert relative_error(forecast(history_of(sparse, table.load), ISSUED), table) < 0.04


def test_weather_every_three_hours_widens_the_bands_as_much(table):
    sparse = table.assign(temperature=table.temperature.where(table.index % 3 == 0))
    hourly, coarse = (forecast(history_of(each, table.load), ISSUED)[-24:] for each in (table, sparse))

    assert (coarse.p95 - coarse.p5).mean() == pytest.approx((hourly.p95 - hourly.p5).mean(), rel=0.08)


def test_zeros_in_place_of_future_readings_are_named(table):
    known = table[table.time < local("2023-07-21")]

    with pytest.raises(wattfit.DataError, match="loads from 2023-07-19 10:00 on only hold the place"):
        forecast(history_of(known, scaled(known, 0, ISSUED).load))


def test_months_ahead_a_passing_dip_is_forgotten_but_a_new_level_is_not(table):
    def summer(meter):
        result = forecast(history_of(table, meter.load), "2023-03-01", until="2023-08-31")
        return result.forecast[result.time >= pd.Timestamp("2023-06-01", tz="UTC")].mean()

    plain = summer(table)

    assert summer(scaled(table, 0.95, "2023-01-15", "2023-03-01")) / plain > 0.965
    assert summer(scaled(table, 2, "2022-12-01")) / plain == pytest.approx(2, rel=0.04)
