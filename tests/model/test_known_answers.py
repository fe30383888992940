"""Forecasts of simulated load, against what the simulation says is right."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from dateutil.easter import easter
from hypothesis import given, settings
from hypothesis import strategies as st
from meters import ZONE, codes, covered, forecast, history_of, local, noise, relative_error, utility, weather

import wattfit
from wattfit.data.resampling import resample


@pytest.fixture(scope="module")
def sky():
    return weather()


def v_shaped(temperature):
    return 1000 + 15 * np.maximum(15 - temperature, 0) + 40 * np.maximum(temperature - 20, 0)


def on_steady_day(table, day, temperature):
    table = table[table.time < local(day) + pd.Timedelta(days=1)].copy()
    table.loc[table.time >= local(day), "temperature"] = temperature
    return table


@pytest.mark.parametrize(("day", "hours"), [("2023-03-12", 23), ("2023-11-05", 25), ("2023-11-06", 24)])
def test_a_peak_at_eight_stays_there_when_clocks_change(sky, day, hours):
    history = history_of(sky, 100 + 50 * np.exp(-((sky.hour - 8) ** 2) / 4) + noise(sky, 1))
    table = forecast(history, pd.Timestamp(day) - pd.Timedelta(hours=14))
    table = table[table.time >= local(day)]

    assert len(table) == hours
    assert table.time[table.forecast.idxmax()].hour == 8


def test_holidays_fall_on_the_local_date_whatever_the_labels(tmp_path):
    times = pd.date_range("2022-01-01", "2024-07-06", freq="h", tz="America/Los_Angeles")
    fourth = (times.month == 7) & (times.day == 4)
    load = np.where(fourth, 70, 100) + noise(times, 0.5)
    table = pd.DataFrame({"time": times.tz_convert("UTC"), "load": load})
    result = forecast(wattfit.read(table, timezone="America/Los_Angeles"), "2024-07-03 10:00")

    assert (result.forecast[result.time.dt.day == 3] > 95).all()
    assert (result.forecast[result.time.dt.day == 4] < 85).all()


def test_a_moving_holiday_follows_its_date():
    table = weather("2020-01-01", "2023-04-30")
    mondays = [easter(year) + pd.Timedelta(days=1) for year in range(2020, 2024)]
    history = history_of(table, np.where(table.time.dt.date.isin(mondays), 60, 100) + noise(table, 1))
    forecaster = wattfit.Forecaster("DE").fit(history, "2023-04-09 10:00")

    assert forecaster.forecast(history, "2023-04-09 10:00").forecast[-24:].mean() < 70
    assert forecaster.forecast(history, "2023-04-16 10:00").forecast[-24:].mean() > 97
    assert forecaster.named_days("2023-04-10", "2023-04-30").to_numpy().tolist() == [[mondays[-1], "Easter Monday"]]


@pytest.mark.parametrize(("day", "cooler", "warmer", "slope"), [("2023-01-20", -3, 3, -15), ("2023-07-20", 24, 29, 40)])
def test_both_sides_of_a_v_are_learned(sky, day, cooler, warmer, slope):
    issued, load = pd.Timestamp(day) - pd.Timedelta(hours=14), v_shaped(sky.temperature) + noise(sky, 8)
    forecaster = wattfit.Forecaster().fit(history_of(sky, load), issued)
    days = [on_steady_day(sky.assign(load=load), day, temperature) for temperature in (cooler, warmer)]
    low, high = (forecaster.forecast(history_of(each, each.load), issued).forecast[-24:].mean() for each in days)

    assert (high - low) / (warmer - cooler) == pytest.approx(slope, rel=0.2)


def test_the_last_slope_goes_on_in_record_heat(sky):
    table = sky.assign(temperature=sky.temperature.clip(upper=35))
    shrinking = np.clip(40 - table.temperature, 1, None)
    table = table.assign(load=v_shaped(table.temperature) + noise(table, 0.5) * shrinking)
    table = on_steady_day(table, "2023-08-10", 44 - 0.08 * (table.hour - 15) ** 2)
    result = forecast(history_of(table, table.load), "2023-08-09 10:00", quantiles=[0.1, 1, 5, 50, 95, 99, 99.9])

    assert result.forecast.max() - v_shaped(35) == pytest.approx(9 * 40, rel=0.25)
    assert "record-weather" in codes(result)
    assert (np.diff(result.filter(regex="^p"), axis=1) > 0).all()


def test_sunshine_takes_off_the_same_amount_on_a_quiet_day_as_on_a_busy_one(sky):
    days = (sky.time - sky.time[0]).dt.days
    clear = np.random.default_rng(0).random(days.max() + 1)[days]
    table = sky.assign(irradiance=800 * clear * np.sin((sky.hour - 6) * np.pi / 12).clip(0))
    demand = v_shaped(table.temperature) + 600 * ~table.weekend + noise(table, 5)
    truth = table.assign(load=demand - table.irradiance)
    history = history_of(table, truth.load, columns=["temperature", "irradiance"])
    replay = wattfit.backtest(history, "2023-06-01", "2023-08-31", holidays="none")

    assert (replay.actual - replay.forecast)[replay.time.dt.hour == 12].abs().mean() < 24  # as a share, it is 33


def test_a_day_is_flagged_whose_mean_is_a_record_though_no_hour_is(sky):
    table = sky.assign(load=v_shaped(sky.temperature) + noise(sky, 8))
    table = on_steady_day(table, "2023-08-10", table.temperature[table.time < local("2023-07-01")].max() - 0.1)
    history = history_of(table, table.load)

    assert "record-weather" in codes(forecast(history, "2023-08-09 10:00"))
    assert "record-weather" in codes(wattfit.backtest(history, "2023-08-10", "2023-08-10"))
    assert "record-weather" not in codes(forecast(history, "2023-04-09 10:00"))


def test_bands_follow_noise_that_triples_on_hot_afternoons():
    table = weather("2020-01-01", "2023-10-31")
    hot = (table.temperature > 24) & table.hour.between(12, 18)
    history = history_of(table, v_shaped(table.temperature) + noise(table, 20) * np.where(hot, 3, 1))
    replay = wattfit.backtest(history, "2023-04-01", "2023-10-31").merge(table.assign(hot=hot))

    assert covered(replay, replay.hot) == pytest.approx(0.9, abs=0.06)
    assert covered(replay, replay.temperature.between(10, 20) & (replay.hour < 6)) == pytest.approx(0.9, abs=0.04)


def test_bands_match_the_lead():
    table = utility("2021-01-01")
    history, widths = history_of(table, table.load), []
    for days_ahead, hours in ((0, [12, 13]), (1, range(24)), (5, range(24)), (30, range(24))):
        replay = wattfit.backtest(history, "2023-01-01", "2023-12-31", issue_time="12:00", days_ahead=days_ahead)
        rows = replay.time.dt.hour.isin(hours)
        widths.append((replay.p95 / replay.p5)[rows].mean())

        assert covered(replay, rows) == pytest.approx(0.9, abs=0.05)
    assert widths == sorted(widths)


def test_the_loss_changes_what_is_minimised(sky):
    load = 100 * np.exp(noise(sky, 0.5))  # its median is 100, its mean 113, and its 90% quantile 190
    history = history_of(sky, load)
    means = {
        loss: wattfit.backtest(history, "2023-10-01", "2023-12-31", loss=loss).forecast.mean()
        for loss in ("absolute", "squared", "quantile:0.9", "deadband:100")
    }

    assert means["absolute"] == pytest.approx(100, rel=0.04)
    assert means["squared"] == pytest.approx(113.3, rel=0.04)
    assert means["quantile:0.9"] == pytest.approx(189.8, rel=0.06)
    assert means["deadband:100"] > 1.15 * means["absolute"]


def test_a_cost_aware_forecast_costs_less():
    table = utility()
    history = history_of(table, table.load)
    replay = wattfit.backtest(history, "2023-03-01", "2023-12-31", cost_under=9, cost_over=1)
    cost = wattfit.score(replay, history, cost_under=9, cost_over=1).errors.set_index("forecaster").cost
    short = replay.actual - replay.forecast

    assert cost["wattfit"] == pytest.approx(9 * short.clip(lower=0).sum() - short.clip(upper=0).sum())
    assert cost["wattfit"] < 0.7 * cost["plain forecast"]
    assert (short > 0).mean() == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize("step", ["5min", "15min", "30min"])
def test_short_steps_keep_a_shape_within_the_hour(step):
    table = utility("2023-03-01", "2023-10-31", step=step)
    table["load"] += 150 * table.time.dt.minute.lt(30) * table.time.dt.hour.eq(23)  # water heaters on a timer
    result = forecast(history_of(table, table.load), "2023-10-20 10:00")

    assert (result.time.diff().dropna() == pd.Timedelta(step)).all()
    assert result.forecast.iloc[-1] < result.forecast.iloc[-pd.Timedelta("1h") // pd.Timedelta(step)] - 150
    assert relative_error(wattfit.backtest(history_of(table, table.load), "2023-10-01", "2023-10-30"), table) < 0.025


@pytest.mark.parametrize("step", ["3h", "1d"])
def test_long_steps_beat_last_week(step):
    table = utility()
    history = resample(history_of(table, table.load), step)
    replay = wattfit.backtest(history, "2023-03-01", "2023-12-30")
    ours, last_week = wattfit.score(replay, history).errors.mae[:2]

    assert ours < 0.45 * last_week
    assert covered(replay) == pytest.approx(0.9, abs=0.06)


def test_eight_weeks_are_enough():
    table = utility("2023-05-01", "2023-07-31")
    history = history_of(table, table.load)
    replay = wattfit.backtest(history, "2023-06-26", "2023-07-31")
    ours, last_week = wattfit.score(replay, history).errors.mae[:2]

    assert ours < 0.5 * last_week
    assert covered(replay) > 0.8


def test_the_station_that_matters_gets_the_weight():
    table = utility()
    for seed in (1, 2):
        table[f"temperature_{seed}"] = utility(weather_seed=seed).temperature
    history = history_of(table, table.load, columns=["temperature_1", "temperature", "temperature_2"])

    assert wattfit.Forecaster().fit(history).model.stations.weights["temperature"] > 0.8


@pytest.mark.parametrize("since", ["2022-01-01", "2023-06-01"])
def test_an_input_is_used_even_if_it_begins_late(since):
    table = utility()
    shifts = np.random.default_rng(3).integers(1, 4, len(table) // 24 + 1).repeat(24)[: len(table)]
    table = table.assign(
        load=table.load * (1 + 0.1 * shifts), shifts=np.where(table.time >= local(since), shifts, np.nan)
    )
    errors = [
        relative_error(wattfit.backtest(history, "2023-12-01", "2023-12-20"), table)
        for history in (
            history_of(table, table.load),
            history_of(table, table.load, columns=["temperature", "shifts"], inputs="shifts"),
        )
    ]

    assert errors[1] < 0.5 * errors[0]


def test_highs_and_lows_give_every_hour():
    table = utility()
    daily = table.groupby(table.time.dt.date).temperature.agg(tmax="max", tmin="min").rename_axis("date").reset_index()
    history = wattfit.read(table[["time", "load"]], weather=daily, timezone=ZONE)
    replay = wattfit.backtest(history, "2023-06-01", "2023-08-31")

    assert len(replay) == 92 * 24
    assert relative_error(replay, table) < 0.03


def test_a_high_stands_in_for_tomorrows_weather():
    table = utility(end="2023-07-20")
    known = table[table.time < local("2023-07-19 10:00")]
    history = history_of(known, known.load, temperature_unit="C")
    forecaster, tomorrow = wattfit.Forecaster().fit(history), table.temperature[-24:]
    result = forecaster.forecast(history, high=f"{tomorrow.max() * 1.8 + 32}F", low=tomorrow.min())

    assert relative_error(result[-24:], table) < 0.04
    assert (
        forecaster.forecast(history, high="95F").forecast.max()
        > 1.1 * forecaster.forecast(history, high="80F").forecast.max()
    )
    with pytest.raises(wattfit.DataError, match="no-temperature"):
        forecaster.forecast(history)


def test_past_years_stand_in_beyond_the_weather():
    table = utility("2020-01-01")
    known = table[table.time < local("2023-01-01")]
    result = forecast(history_of(known, known.load), until="2023-12-31").merge(table.rename(columns={"load": "actual"}))

    assert len(result) == 8760
    assert covered(result) == pytest.approx(0.9, abs=0.06)
    assert relative_error(result, table) < 0.06


def test_with_no_weather_it_says_what_that_costs():
    table = utility()
    result = forecast(history_of(table, table.load, columns=[]), "2023-10-10 10:00")

    assert "no-weather" in codes(result)
    assert relative_error(result, table) < 0.06


def test_a_constant_load_is_forecast_as_it_is(sky):
    np.testing.assert_allclose(forecast(history_of(sky, np.full(len(sky), 7.0)), "2023-06-01").p95, 7, rtol=1e-5)


@pytest.fixture(scope="module")
def short():
    table = utility("2023-03-01", "2023-04-30")
    history = history_of(table, table.load)
    return history, forecast(history, "2023-04-29 10:00")


@settings(max_examples=8)
@given(st.floats(-6, 9), st.floats(0.5, 2), st.floats(-50, 300))
def test_no_unit_matters(short, decades, degree, zero):
    history, plain = short
    temperatures = {name: values * degree + zero for name, values in history.temperatures.items()}
    scaled = forecast(replace(history, load=history.load * 10**decades, temperatures=temperatures), "2023-04-29 10:00")

    np.testing.assert_allclose(scaled.select_dtypes(float) / 10**decades, plain.select_dtypes(float), rtol=1e-5)


@settings(max_examples=10)
@given(st.lists(st.floats(1, 99.99), min_size=1, max_size=9), st.integers(0, 23), st.integers(0, 4))
def test_quantiles_never_cross(short, percents, hour, days):
    table = forecast(short[0], f"2023-04-28 {hour}:00", days=days, quantiles=percents)

    assert (np.diff(table.filter(regex="^p"), axis=1) >= 0).all()
    assert table.notna().all(axis=None)
