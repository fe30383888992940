"""Whatever became known after the time of issue is changed, and no verb's answer moves. The data are simulated."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import wattfit
from wattfit.simulation import simulate_forecasts

ZONE = "America/New_York"
GROUPS = {"a": "north", "b": "north", "north": "all", "c": "all"}


@cache
def world():
    """Three feeders and a parent's meter, with humidity, which has no forecasts, and an archive of temperature's."""
    tables = {
        name: wattfit.simulate("2025-04-01", "2025-07-20", seed=seed, weather_seed=0) for seed, name in enumerate("abc")
    }
    tables["north"] = tables["a"].assign(load_mw=1.05 * (tables["a"]["load_mw"] + tables["b"]["load_mw"]))
    humidity = 60 + 10 * np.random.default_rng(0).standard_normal(len(tables["a"]))
    readings = pd.concat(table.assign(series=name, humidity=humidity) for name, table in tables.items())
    return readings.reset_index(drop=True), simulate_forecasts(tables["a"], days=4)


def changed(issued, random):
    """Later readings and observations are scaled, spoilt or lost, and so are later issues."""
    readings, archive = (table.copy() for table in world())

    def spoil(table, column, later):
        count = int(later.sum())
        harm = random.choice([0.5, 1.3]) * random.choice([1, 1, 1, 1, 0, np.nan], count) + random.normal(0, 0.05, count)
        table.loc[later, column] *= harm

    for column in ("load_mw", "temperature_c", "humidity"):
        spoil(readings, column, readings["time"] + pd.Timedelta(hours=1) > issued)
    spoil(archive, "temperature_c", archive["issued"] > issued)
    return readings, archive


def one(readings, archive):
    return wattfit.read(readings, weather=archive, timezone=ZONE, series="a")


def many(readings, archive):
    return wattfit.Fleet(readings, weather=archive, timezone=ZONE, groups=GROUPS)


def replayed(issued, lead):
    day = issued.date() + pd.Timedelta(days=lead)
    return {"start": day, "end": day, "days_ahead": lead, "issue_time": issued.time()}


VERBS = {
    "forecast": lambda data, at, lead: wattfit.forecast(one(*data), at, days=lead).table,
    "daily forecast": lambda data, at, lead: wattfit.forecast(one(*data), at, days=lead, step="1d").table,
    "fit": lambda data, at, lead: pd.DataFrame({"model": [wattfit.fit(one(*data), at).to_json()]}),
    "explain": lambda data, at, lead: explained(wattfit.explain(one(*data), at, days=lead)),
    "peak": lambda data, at, lead: wattfit.peak(one(*data), at, days=lead, top=2, season="07-01:07-18", threshold=1500),
    "backtest": lambda data, at, lead: wattfit.backtest(one(*data), **replayed(at, lead)),
    "replayed peak": lambda data, at, lead: wattfit.peak(one(*data), top=2, season="07-01:07-18", **replayed(at, lead)),
    "fleet forecast": lambda data, at, lead: many(*data).forecast(issued=at, days=lead).table,
    "fleet backtest": lambda data, at, lead: many(*data).backtest(**replayed(at, lead)).table,
    "fleet peak": lambda data, at, lead: many(*data).peak(issued=at, days=lead).table,
}


def explained(result):
    return pd.concat([result.table, result.comparison.parts, result.per_degree, result.what_if])


@pytest.mark.parametrize(("seed", "verb"), list(enumerate(VERBS)))
def test_nothing_that_became_known_later_moves_the_answer(seed, verb):
    random = np.random.default_rng(seed)
    issued = pd.Timestamp("2025-07-03", tz=ZONE) + int(random.integers(10 * 48)) * pd.Timedelta(minutes=30)
    lead = int(random.integers(1, 4))

    def answer(data):
        return pd.DataFrame(VERBS[verb](data, issued, lead)).drop(columns=["actual", "actual_time"], errors="ignore")

    plain = answer(world())
    assert_frame_equal(answer(changed(issued, random)), plain, rtol=1e-9)
    if verb == "forecast":  # the same harm a day sooner does show
        assert not np.allclose(answer(changed(issued - pd.Timedelta(days=1), random))["forecast"], plain["forecast"])


@pytest.mark.parametrize(("day", "count"), [("2024-06-20", 0), ("2024-07-02", 1), ("2024-07-08", 0), ("2024-08-01", 1)])
def test_an_exclusion_of_the_hours_forecast_says_that_it_changes_nothing(day, count):
    exclude = pd.DataFrame({"start": [day], "end": [day]})
    history = wattfit.read(wattfit.simulate("2024-05-20", "2024-07-10"), timezone="America/New_York", exclude=exclude)

    findings = wattfit.forecast(history, issued="2024-07-01 10:00").summary()["findings"]

    assert [finding.code for finding in findings].count("exclusion-ahead") == count
