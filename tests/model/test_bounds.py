"""Answers are bounded by evidence: properties over simulated meters of every awkward kind."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from meters import codes, forecast, history_of, local, utility, weather

import wattfit

ISSUED = "2023-08-01 10:00"


def jitter(table, random, size):
    return np.exp(size * random.standard_normal(len(table)))


def by_day(table, values):
    return values[(table.time - table.time.iloc[0]).dt.days.to_numpy()]


def on_and_off(table, random):
    running = np.repeat(random.random(999) < random.uniform(0.2, 0.7), random.integers(2, 10))
    return (random.choice([0.4, 5]) + 75 * by_day(table, running)) * jitter(table, random, 0.02)


def bursty(table, random):
    event = by_day(table, random.random(999) < random.uniform(0.03, 0.25)) & table.hour.between(17, 22)
    return (50 + random.uniform(200, 3000) * event) * jitter(table, random, 0.04)


def seasonal(table, random):
    running = (table.time.dt.day_of_year - random.integers(365)) % 365 < random.integers(120, 250)
    return (random.choice([0, 0.5]) + running * (20 + 30 * table.hour.between(8, 18))) * jitter(table, random, 0.05)


def stepping(table, random):
    levels = np.repeat(np.exp(random.normal(0, 1.2, 999)), random.integers(4, 70, 999))
    return by_day(table, levels) * (10 + 8 * table.hour.between(8, 18)) * jitter(table, random, 0.05)


def zero_heavy(table, random):
    return (random.random(len(table)) < random.uniform(0.03, 0.3)) * 7 * jitter(table, random, 0.5)


def negative(table, random):
    sun = np.maximum(np.cos((table.hour - 12) / 4), 0) * by_day(table, random.random(999))
    return random.choice([0, 1]) * jitter(table, random, 0.3) - 6 * sun


KINDS = [on_and_off, bursty, seasonal, stepping, zero_heavy, negative]


def outlook_of(table, load, **options):
    history = history_of(table, load, until=ISSUED)
    return wattfit.Forecaster("none").fit(history).outlook(history, **options)


@pytest.mark.parametrize(("seed", "start"), [(0, "2022-05-01"), (1, "2023-07-05")], ids=["a year", "short"])
@pytest.mark.parametrize("kind", KINDS)
def test_nothing_goes_far_beyond_the_record(kind, seed, start):
    table = weather(start, "2023-08-04")
    load = kind(table, np.random.default_rng(seed))
    outlook, past = outlook_of(table, load, days=2), load[table.time < local(ISSUED)]
    answers = np.vstack([outlook.point, outlook.quantiles([0.001, 0.05, 0.95, 0.999]), outlook.paths(200)])
    slack = 0.25 * np.abs(past).max()

    assert answers.min() >= (past.min() - slack if past.min() < 0 else 0)
    assert answers.max() <= past.max() + slack * (past.max() > 0)
    assert (np.diff(answers[1:5], axis=0) >= 0).all()


def test_a_pump_s_planning_peak_is_near_its_record():
    table = weather()
    load = on_and_off(table, np.random.default_rng(1))
    peaks = wattfit.normalize(history_of(table, load)).peaks

    assert peaks.one_in_2.between(0.9 * load.max(), 1.1 * load.max()).all()


def test_record_heat_takes_the_forecast_and_its_band_beyond_the_record():
    table = weather("2022-06-01", "2023-08-02")
    hotter = table.temperature + (table.time >= local(ISSUED)) * (
        table.temperature.max() + 9 - table.temperature[-24:].max()
    )
    load = (100 + 8 * np.maximum(hotter - 18, 0)) * jitter(table, np.random.default_rng(0), 0.01)
    result = forecast(history_of(table.assign(temperature=hotter), load, until=ISSUED))

    assert result.forecast.max() == pytest.approx(load.max(), rel=0.15)
    assert result.p95.max() > result.forecast.max() > 1.2 * load[table.time < local(ISSUED)].max()


def test_steady_growth_goes_on_beyond_the_record():
    table = utility("2021-01-01", "2024-07-31")
    load = table.load * 1.25 ** ((table.time - table.time[0]) / pd.Timedelta(days=365))
    outlook = outlook_of(table, load, until="2024-07-31")
    free = replace(outlook, days=[replace(day, limits=None) for day in outlook.days])

    assert outlook.quantiles([0.95]).max() > 1.15 * load[table.time < local(ISSUED)].max()
    np.testing.assert_allclose(outlook.quantiles([0.5, 0.95]), free.quantiles([0.5, 0.95]), rtol=0.01)


@pytest.fixture(scope="module", params=[0, 0.4], ids=["off", "on standby"])
def irrigation(request):
    """It runs from about 15 April to about 20 October."""
    table, random = weather("2021-01-01", "2024-06-30"), np.random.default_rng(0)
    day, slip = table.time.dt.day_of_year, table.time.dt.year.map({2021: -3, 2022: 4, 2023: 0, 2024: 1})
    running = (day + slip).between(105, 293) * (20 + 30 * table.hour.between(8, 18))
    return table.assign(load=(request.param + running) * jitter(table, random, 0.03))


def monthly(table, column):
    return table.groupby(table.time.dt.strftime("%Y-%m"))[column].mean()


def test_a_seasonal_meter_is_expected_to_stop_and_to_start_again(irrigation, tmp_path):
    wattfit.Forecaster("none").fit(history_of(irrigation, irrigation.load, until=ISSUED)).save(tmp_path / "pump.json")
    recent = irrigation[irrigation.time >= local("2023-05-01")]
    history = history_of(recent, recent.load, until=ISSUED)
    result = wattfit.Forecaster.load(tmp_path / "pump.json").forecast(history, until="2024-06-30")
    means = monthly(result, "forecast")

    np.testing.assert_allclose(means[["2023-09", "2024-05", "2024-06"]], irrigation.load[-720:].mean(), rtol=0.08)
    assert monthly(result, "p95")["2023-11":"2024-03"].max() < 2


def test_an_idle_meter_is_forecast_idle_until_its_season(irrigation):
    result = forecast(history_of(irrigation, irrigation.load, until="2023-10-24"), holidays="none", until="2024-05-31")

    assert result.p95[:48].max() < 0.5
    assert monthly(result, "forecast")["2024-05"] == pytest.approx(irrigation.load[-720:].mean(), rel=0.08)
    assert codes(result) & {"seasonal-stop", "stale-history", "outage"} == {"seasonal-stop"}


def test_a_meter_that_has_read_zero_for_a_month_is_forecast_so():
    table = utility("2023-01-01", "2023-08-02")
    week, month = (
        forecast(history_of(table, table.load * (table.time < local(since)), until=ISSUED))
        for since in ("2023-07-20", "2023-06-28")
    )

    assert week.forecast.mean() == pytest.approx(table.load[-38:].mean(), rel=0.1)
    assert (month.p95 == 0).all()


def test_a_real_building_that_switches_on_and_off_stays_near_its_record(real_data):
    table = pd.read_parquet(real_data / "suite/cambridge.parquet").query("series == 'b115'")
    replay = wattfit.backtest(wattfit.read(table, timezone="Europe/London"), "2019-10-21", "2019-11-03")

    assert replay.p95.max() < 1.5 * table.load.max()
