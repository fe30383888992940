"""Forecasts from weather forecasts, on a simulated utility whose forecasts have known errors."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from meters import ZONE, codes, covered, forecast, local, noise, utility

import wattfit
from wattfit.data.forecasts import WeatherForecast
from wattfit.data.resampling import resample
from wattfit.model import COMPONENTS, Component
from wattfit.simulation import simulate_forecasts
from wattfit.terms import Categories, Column

NOW = "2023-07-19 10:00"


@pytest.fixture(scope="module")
def table():
    return utility("2022-07-01", "2023-10-31")


@pytest.fixture(scope="module")
def archive(table):
    observed = table.rename(columns={"temperature": "temperature_c"})
    return simulate_forecasts(observed[observed.time >= local("2023-03-01")], 4).rename(
        columns={"temperature_c": "temperature"}
    )


@pytest.fixture(scope="module")
def fitted(table):
    return wattfit.Forecaster().fit(read(table), NOW)


def read(table, *weather):
    return wattfit.read(table, weather=list(weather), timezone=ZONE)


def miss(outlook, table):
    """The expected temperature less the one that came."""
    expected = outlook.weather_table().set_index("time").temperature
    return expected - table.set_index("time").temperature.reindex(expected.index)


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 9)), unique=True), st.integers(-1, 7))
def test_the_newest_issue_by_a_time_is_what_a_plain_search_finds(pairs, until):
    issued, valid = np.array(sorted(pairs), int).reshape(-1, 2).T
    starts = np.arange(-1.0, 11)

    values, _ = WeatherForecast("x", issued, valid, 1.0 * issued).newest(starts, 1, until)

    expected = [max((i for i, v in pairs if v == start and i <= until), default=np.nan) for start in starts]
    np.testing.assert_array_equal(values, expected)


@pytest.mark.parametrize("lead", [0, 1, 3, 6])  # the last is beyond the forecasts
def test_a_replay_is_the_forecast_from_the_history_as_of_its_issue(table, archive, lead):
    history, day = read(table, archive), f"2023-07-{19 + lead}"
    replay = wattfit.backtest(history, day, day, days_ahead=lead)
    direct = forecast(history.as_of(local(NOW)), days=lead)

    columns = ["forecast", "p5", "p95"]
    np.testing.assert_allclose(direct[columns][-len(replay) :], replay[columns], rtol=1e-7)


def test_a_saved_model_needs_only_three_months(table, archive, fitted):
    recent = [rows[rows.time >= local("2023-04-18")] for rows in (table, archive)]

    pd.testing.assert_frame_equal(fitted.forecast(read(*recent), NOW), fitted.forecast(read(table, archive), NOW))


def test_bands_hold_at_each_lead(table, archive):
    for lead in (1, 4):
        assert 0.85 < covered(wattfit.backtest(read(table, archive), "2023-05-01", days_ahead=lead)) < 0.95


def test_a_bias_by_hour_is_learned(table, fitted):
    biased = table.assign(temperature_forecast=table.temperature + 2 + 2 * np.sin(table.time.dt.hour / 4))

    assert miss(fitted.outlook(read(biased), NOW), table).abs().max() < 0.3


@pytest.mark.parametrize(("observed_error", "least", "most"), [(0, 0, 0.2), (2, 0.7, 1)])
def test_a_covariate_is_learned_from_its_forecasts_as_far_as_the_load_follows_them(table, observed_error, least, most):
    days = (table.time - table.time[0]).dt.days
    wind, in_observation, in_forecast = np.random.default_rng(0).standard_normal((3, days.max() + 1))[:, days]
    given = table[["time", "temperature"]].assign(
        load=table.load * (1 + 0.1 * wind),
        temperature_forecast=table.temperature + noise(table, 1),
        wind_speed=15 + 3 * wind + observed_error * in_observation,
        wind_speed_forecast=15 + 3 * wind + in_forecast,
    )
    shares = wattfit.Forecaster().fit(read(given), NOW).model.stations.forecast_shares

    assert least <= shares["wind_speed"] <= most


def test_a_useless_forecast_is_not_trusted(table, fitted):
    junk = table.temperature + np.repeat(noise(table, 9), 24)[: len(table)]
    history = read(table.assign(temperature_forecast=junk))
    misses = [miss(fitted.outlook(history, f"2023-07-{day} 10:00"), table).abs().mean() for day in range(19, 31)]

    assert np.mean(misses) < 0.55 * (junk - table.temperature).abs().mean()


def test_the_better_vendor_gets_the_weight(table, archive, fitted):
    offsets = np.repeat(noise(archive, 4), 50)[: len(archive)]
    poor = archive.assign(source="b", temperature=archive.temperature + offsets)
    both = fitted.outlook(read(table, pd.concat([archive.assign(source="a"), poor])), NOW)
    better, worse = (fitted.outlook(read(table, each), NOW) for each in (archive, poor))

    assert np.abs(both.point - better.point).mean() < 0.3 * np.abs(worse.point - better.point).mean()


def test_members_become_scenarios_and_their_spread_counts_once(table, archive, fitted):
    def width(*shifts):
        members = [archive.assign(member=n, temperature=archive.temperature + shift) for n, shift in enumerate(shifts)]
        outlook = fitted.outlook(read(table, pd.concat(members)), NOW)
        assert len(outlook.weathers) == len(shifts) + 1
        return np.ptp(outlook.quantiles([0.05, 0.95]), axis=0)[14:].mean()

    assert width(-0.3, 0, 0.3) == pytest.approx(width(0, 0, 0), rel=0.02)
    assert width(-5, 0, 5) > 1.5 * width(0, 0, 0)


def test_an_old_issue_widens_the_bands(table, archive, fitted):
    stale = archive[archive.issued < local("2023-07-17")]
    fresh, old = (fitted.forecast(read(table, each), NOW) for each in (archive, stale))

    assert (old.p95 - old.p5).mean() > 1.1 * (fresh.p95 - fresh.p5).mean()


def test_a_variable_without_forecasts_is_left_out(table, archive):
    result = forecast(read(table.assign(humidity=60 + noise(table, 8)), archive), NOW)

    assert "weather-not-forecast" in codes(result)
    np.testing.assert_allclose(result.forecast, forecast(read(table, archive), NOW).forecast)


def test_a_day_before_column_is_unknown_further_ahead(table, fitted):
    def replayed(shift):
        column = table.temperature + shift * (table.time >= local("2023-07-21"))
        return fitted.forecast(read(table.assign(temperature_forecast=column)), NOW, days=3)

    pd.testing.assert_frame_equal(replayed(0), replayed(5))


def test_a_live_forecast_takes_the_newest_issue_however_late_the_readings(table, archive, fitted):
    known = table[table.time < local("2023-07-19 04:00")]
    issues = archive[archive.issued < local("2023-07-20")]
    warmer = issues.assign(temperature=issues.temperature + 3 * (issues.issued > local("2023-07-19")))

    assert (
        fitted.forecast(read(known, warmer)).forecast.max() > 1.03 * fitted.forecast(read(known, issues)).forecast.max()
    )


def test_tomorrow_may_stand_in_the_observations_column_beside_past_forecasts(table, fitted):
    past = table.time < local(NOW)
    live = table.assign(load=table.load.where(past), temperature_forecast=table.temperature.where(past))

    assert miss(fitted.outlook(read(live[live.time < local("2023-07-21")])), table).abs().max() < 0.01


def test_forecasts_alone_stand_in_for_observations(table):
    only = table.rename(columns={"temperature": "temperature_forecast"})

    np.testing.assert_allclose(forecast(read(only), NOW).forecast, forecast(read(table), NOW).forecast, rtol=0.002)


@pytest.mark.parametrize("step", ["1d", "15min"])
def test_other_steps_use_the_forecasts_and_no_later_observation(table, archive, step):
    def replayed(shift, issues=archive):
        rows = table.assign(temperature=table.temperature + shift * (table.time >= local("2023-07-19 11:00")))
        if step == "1d":
            return wattfit.backtest(resample(read(rows, issues), step), "2023-07-20", "2023-07-20").forecast
        fine = rows.set_index("time").load.resample(step).interpolate().reset_index()
        return wattfit.backtest(read(fine, rows.drop(columns="load"), issues), "2023-07-20", "2023-07-20").forecast

    warmer = archive.assign(temperature=archive.temperature + 3 * (archive.issued > local("2023-07-19")))
    np.testing.assert_allclose(replayed(0), replayed(4))
    assert replayed(0, warmer).mean() > 1.02 * replayed(0).mean()


def test_weather_that_stops_before_tomorrow_is_an_error_unless_asked_for(table, fitted):
    history = read(table[table.time < local("2023-07-19 18:00")])

    with pytest.raises(wattfit.DataError, match="no temperature after 2023-07-19 18:00"):
        fitted.forecast(history, NOW)
    assert len(fitted.forecast(history, NOW, days=0)) == 14


def test_a_forecast_again_under_the_weather_that_came(table, archive, fitted):
    history = read(table, archive)
    again = fitted.reforecast(fitted.outlook(history, NOW), fitted.observed_weather(history))

    np.testing.assert_allclose(again.point, fitted.outlook(replace(history, forecasts=()), NOW).point, rtol=1e-9)


def test_a_users_own_terms_are_learned_and_saved(table):
    audit = (table.time.dt.month % 2 == 0) & (table.time.dt.day_of_week == 2)
    history = read(table.assign(load=table.load * (1 + 0.1 * audit)))
    own = Component.of(
        "audits",
        Categories("month", (2, 4, 6, 8, 10, 12), unseen="zero") * Categories("weekday", (2,), unseen="zero")
        + Column("temperature"),
        0.1,
    )
    issued, truth = "2023-08-01 10:00", history.to_frame().set_index("time").load

    def error(forecaster):
        result = forecaster.forecast(history, issued)[14:]
        return np.abs(result.forecast.to_numpy() / truth[result.time].to_numpy() - 1).mean()

    with_own = wattfit.Forecaster(components=[*COMPONENTS, own]).fit(history, issued)
    assert error(with_own) < 0.6 * error(wattfit.Forecaster().fit(history, issued))
    assert error(wattfit.Forecaster.from_json(with_own.to_json())) == pytest.approx(error(with_own))
