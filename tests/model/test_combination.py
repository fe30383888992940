"""The combination of members, on simulated meters whose right forecast is known, and on a few real ones."""

import json

import numpy as np
import pandas as pd
import pytest
from meters import covered, history_of, local, noise, utility, weather

import wattfit
from wattfit.model import packing
from wattfit.model.members import Ordered


@pytest.mark.parametrize(("level", "width"), [(0.5, 0.25), (0.05, 0.06), (0.99, 0.02)])
def test_a_weighted_quantile_is_the_mean_of_that_share_of_a_repeated_sample(level, width):
    random = np.random.default_rng(0)
    values, counts = random.standard_t(2, (3, 20, 2)), random.integers(0, 5, (3, 20))
    values[random.random(values.shape) < 0.2] = np.nan
    ordered = Ordered(values)

    found = ordered.quantile(ordered.shares(counts.astype(float)), level, width)

    for (row, period), value in np.ndenumerate(found):
        sample = np.sort(np.repeat(values[row, :, period], 200 * counts[row]))
        sample = sample[~np.isnan(sample)]
        low, high = (round((level + side * width / 2) * len(sample)) for side in (-1, 1))
        assert value == pytest.approx(sample[low:high].mean())


def test_packed_multiples_come_back_exactly():
    steps = np.array([[2.0**-30], [4.0]])
    values = packing.rounded(np.random.default_rng(0).standard_cauchy((2, 500)), steps)
    values[:, ::7] = np.nan

    document = json.loads(json.dumps(packing.packed_multiples(values, steps)))

    np.testing.assert_array_equal(packing.unpacked_multiples(document, steps), values)


def office(table, opens=8, closes=18):
    return 100 + 60 * (table.hour.between(opens, closes - 1) & ~table.weekend)


def test_new_opening_hours_are_followed_within_days_and_the_bands_narrow_again():
    table = weather("2022-06-01", "2023-10-31")
    truth = office(table).where(table.time < local("2023-09-04"), office(table, 12, 23))
    replay = wattfit.backtest(history_of(table, truth + noise(table, 2)), "2023-08-07", "2023-10-15", holidays="none")
    replay["missed"] = np.abs(replay.forecast - truth.set_axis(table.time)[replay.time].to_numpy())
    weeks = (
        replay.assign(width=replay.p95 - replay.p5).groupby(np.arange(len(replay)) // 168)[["missed", "width"]].mean()
    )

    assert weeks.missed[:4].max() < 1
    assert weeks.missed[4] > 3  # nothing could have foretold its first days
    assert weeks.missed[5:].max() < 2
    assert weeks.width[9] < 1.75 * weeks.width[3]


def test_a_utility_keeps_its_structural_model():
    table = utility("2022-01-01", "2023-07-20")
    parts = wattfit.explain(history_of(table, table.load, until="2023-07-19 10:00")).table

    assert parts.recent_load.abs().mean() < 0.005 * parts.forecast.mean()


def test_a_rare_event_that_is_an_input_is_forecast_in_full():
    table = weather("2022-01-01", "2023-10-31")
    table["works"] = ((table.time - table.time[0]).dt.days % 45 == 0).astype(float)
    load = (100 - 25 * table.works) * np.exp(noise(table, 0.03))
    history = history_of(table, load, columns=["temperature", "works"], inputs=["works"])
    replay = wattfit.backtest(history, "2023-08-01", "2023-10-31", holidays="none")

    assert replay.forecast[table.works.to_numpy()[-len(replay) :] > 0].mean() == pytest.approx(75, abs=2)


@pytest.fixture(scope="module")
def arena():
    """An event on one evening in five."""
    table = weather("2022-06-01", "2023-10-31")
    days = (table.time - table.time[0]).dt.days
    event = (np.random.default_rng(0).random(days.max() + 1) < 0.2)[days] & table.hour.between(17, 21)
    return history_of(table, (50 + 450 * event) * np.exp(noise(table, 0.04)))


def test_bands_are_skewed_where_the_load_is(arena):
    replay = wattfit.backtest(arena, "2023-07-01", "2023-10-31", holidays="none")
    evening, morning = (replay[replay.time.dt.hour == hour].median(numeric_only=True) for hour in (19, 8))

    assert [evening.p5, evening.forecast, morning.p95] == pytest.approx([47, 50, 53.4], rel=0.1)
    assert evening.p95 == pytest.approx(500, rel=0.3)
    assert 0.86 < covered(replay) < 0.95


def test_paths_agree_with_the_bands_and_the_mean_with_both(arena):
    outlook = wattfit.Forecaster("none", "squared").fit(arena, "2023-10-10 10:00").outlook(arena, "2023-10-10 10:00")
    paths, levels = outlook.paths(), np.array([0.05, 0.25, 0.5, 0.95])

    below = (paths <= outlook.quantiles(levels)[:, None]).mean((1, 2))
    assert below == pytest.approx(levels, abs=0.02)
    assert outlook.point == pytest.approx(paths.mean(0), rel=0.05)
    # An evening's hours rise together. The true chance is 0.2, but quantiles are smooth between 75% and 90%.
    events = paths[:, -24:] > 250
    assert 0.08 < events.any(1).mean() < 0.3
    assert events.any(1).mean() < 1.5 * events.mean(0).max()


@pytest.mark.parametrize(("loss", "like"), [("huber:1e6", "squared"), ("huber:1e-6", "absolute")])
def test_a_loss_between_the_mean_and_the_median_reaches_both(arena, loss, like):
    one, other = (
        wattfit.Forecaster("none", each).fit(arena, "2023-10-10").forecast(arena, "2023-10-10") for each in (loss, like)
    )

    np.testing.assert_allclose(one.forecast, other.forecast, rtol=0.01)


def test_a_saved_model_is_small_and_forecasts_the_same_at_any_time_and_lead():
    table = utility("2018-06-01", "2023-07-31")
    history = history_of(table, table.load)
    fitted = wattfit.Forecaster().fit(history, "2023-07-10 10:00")
    text = fitted.to_json()

    assert len(text) < 300_000
    for issued, days in (("2023-07-10 10:00", 1), ("2023-07-11 17:00", 1), ("2023-07-11 10:00", 20)):
        saved = wattfit.Forecaster.from_json(text).forecast(history, issued, days=days)
        pd.testing.assert_frame_equal(saved, fitted.forecast(history, issued, days=days), rtol=1e-9)


@pytest.mark.parametrize(
    ("file", "timezone", "holidays", "span", "most"),
    [
        ("day-ahead/duq.csv.gz", "America/New_York", "US", ("2015-06-01", "2015-08-31"), 0.25),
        ("suite/postcovid.csv.gz", None, "none", ("2020-03-15", "2020-05-15"), 0.9),
        ("suite/fox.parquet", "America/Phoenix", "US-AZ", ("2017-10-01", "2017-12-31"), 0.75),
    ],
)
def test_real_load_is_forecast_better_than_by_last_week(real_data, file, timezone, holidays, span, most):
    """A grid in summer, a city as it locked down, and buildings. `most` is a little over what is reached."""
    ratios, inside = [], []
    for history in wattfit.read_many(real_data / file, timezone=timezone)[:3]:
        replay = wattfit.backtest(history, *span, holidays=holidays).dropna()
        last_week = pd.Series(history.load, history.times).shift(168)[replay.time].to_numpy()
        ratios.append((replay.actual - replay.forecast).abs().mean() / (replay.actual - last_week).abs().mean())
        inside.append(covered(replay))

    assert np.mean(ratios) < most
    assert 0.8 < np.mean(inside) < 0.98
