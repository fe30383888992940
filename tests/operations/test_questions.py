"""The miss and the change, where the cause is known because the test made it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wattfit
from wattfit.operations.morning import run_morning

HEADER = "start,end,name,operation,value\n"


def adds_up(split):
    np.testing.assert_allclose(split.table[split.parts].sum(axis=1), split.table[split.kind], atol=1e-9)
    return split.mean


def test_a_miss_is_laid_to_the_variable_whose_forecast_was_wrong(utility, cli):
    wind = pd.Series(np.random.default_rng(0).gamma(4, 1, 200).repeat(24)[: len(utility.load)])
    utility.weather["wind_speed"] = wind
    utility.load["load_mw"] += 15 * wind
    utility.forecasts = utility.forecasts[["issued", "time"]].merge(utility.weather)
    wrong = utility.forecasts["issued"].dt.strftime("%m-%d") == "11-12"
    utility.forecasts.loc[wrong, "temperature_c"] -= 6  # the simulated load rises by about 14 MW a degree
    Path("changes.csv").write_text(HEADER + "2024-11-13,2024-11-13,Test of a furnace,add,30\n")
    utility.configure(adjustments="changes.csv")
    utility.morning("2024-11-12 10:00")
    utility.deliver("2024-11-14 10:00")  # no run need have seen the readings

    mean = adds_up(wattfit.explain_miss("2024-11-13"))
    assert 45 < mean["weather: temperature"] < 100
    assert (abs(mean["weather: wind_speed"]) < 3, mean["adjustments"], abs(mean["model"]) < 35) == (
        True,
        pytest.approx(30),
        True,
    )
    for model in Path(".wattfit").rglob("*.model"):
        model.unlink()
    said = json.loads(cli("explain", "--miss", "2024-11-13", "--json").out)
    assert said["parts"] == pytest.approx(mean[list(said["parts"])].to_dict(), abs=0.5)
    assert said["adjustments"] == pytest.approx({"Test of a furnace": 30})
    assert "The largest part was the temperature forecast" in cli("explain", "--miss", "2024-11-13").out


def test_an_adjustment_is_blamed_only_if_it_did_not_come_true(utility, cli, monkeypatch):
    utility.forecasts.loc[utility.forecasts["issued"].dt.strftime("%m-%d") == "11-12", "temperature_c"] -= 6
    Path("changes.csv").write_text(HEADER + "2024-11-13,,Data centre,add,300.1\n")
    utility.configure(adjustments="changes.csv")
    for day in (11, 12):
        utility.morning(f"2024-11-{day} 10:00")
    change = wattfit.explain_change("tomorrow", issued="2024-11-12 12:00")
    assert (change.day.day, change.table["adjustments"].any(), change.adjustments) == (13, False, {})

    monkeypatch.setattr("wattfit.operations.morning.now", lambda: utility.at("2024-11-14 23:00").tz_convert("UTC"))
    utility.deliver("2024-11-14 10:00")
    assert "The largest part was adjustments" in cli("explain", "--miss", "yesterday").out
    utility.load.loc[utility.load["time"] >= utility.at("2024-11-13"), "load_mw"] += 300
    utility.deliver("2024-11-14 10:00")
    assert "The largest part was the temperature forecast" in cli("explain", "--miss", "yesterday").out


def test_a_change_is_laid_to_the_one_thing_that_changed(utility):
    def change(minute, **options):
        run_morning(utility.path, f"2024-11-12 10:{minute:02}", **options)
        mean = adds_up(wattfit.explain_change("2024-11-13"))
        return {part: mean[part] for part in ("weather", "refit", "adjustments", "readings") if abs(mean[part]) > 0.3}

    utility.morning("2024-11-12 10:00")
    utility.forecasts.loc[utility.forecasts["time"] >= utility.at("2024-11-12 12:00"), "temperature_c"] -= 4
    utility.deliver("2024-11-12 10:00")
    assert change(1) == {"weather": pytest.approx(50, abs=25)}

    utility.load.loc[utility.load["time"] >= utility.at("2024-11-12 00:00"), "load_mw"] += 40
    utility.deliver("2024-11-12 10:00")
    assert change(2) == {"readings": pytest.approx(22, abs=20)}

    Path("changes.csv").write_text(HEADER + "2024-11-13,,Data centre,add,20\n")
    utility.configure(adjustments="changes.csv")
    assert change(3) == {"adjustments": pytest.approx(20)}

    utility.configure(holidays="none", loss="squared")
    assert list(change(4)) == ["refit"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--miss", "2024-11-13"), "no readings"),
        (("--miss", "2020-01-01"), "No forecast of 'load_mw' for 2020-01-01"),
        (("--change", "2024-11-13"), "Only one issue"),
        (("--miss", "yesterweek"), "--miss 'yesterweek' is not a date"),
        (("--miss", "2024-11-13", "--series", "other"), "there are 'load_mw'"),
        (("--miss", "2024-11-13", "--holidays", "FR"), "--holidays has no use"),
        (("load.csv", "--miss", "2024-11-13"), "Name no file"),
    ],
)
def test_a_question_with_no_answer(arguments, words, cli, one_morning):
    run = cli("explain", *([] if "load.csv" in arguments else [one_morning]), *arguments)
    assert (run.status, words in run.err) == (2, True), run.err
