"""Saved models: each released format opens, and a damaged file is refused or harmless."""

import json
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wattfit
from wattfit.model import mos, saving

RELEASED = Path(__file__).parent / "released"
VERSIONS = sorted(path.name for path in RELEASED.iterdir())


def forecast_of(forecaster, version="1"):
    history = wattfit.read(RELEASED / version / "simulated.csv", **forecaster.reading_defaults())
    return forecaster.forecast(history).filter(regex="^forecast|^p")


@pytest.mark.parametrize("version", VERSIONS)
def test_a_model_saved_by_each_release_gives_the_forecast_that_it_did(version):
    result = forecast_of(wattfit.Forecaster.load(RELEASED / version / "model.json"), version)
    expected = pd.read_csv(RELEASED / version / "forecast.csv")[result.columns]

    np.testing.assert_allclose(result, expected, rtol=0.01 if version == "1" else 1e-4)


def test_an_old_model_saves_in_the_new_format_unchanged():
    old = wattfit.Forecaster.load(RELEASED / "1" / "model.json")
    text = old.to_json()

    assert json.loads(text)["version"] == 2
    np.testing.assert_allclose(forecast_of(wattfit.Forecaster.from_json(text)), forecast_of(old), rtol=1e-3)


def test_a_model_keeps_its_settings_when_the_defaults_change(monkeypatch):
    history = wattfit.read(RELEASED / "1" / "simulated.csv", timezone="America/New_York")
    text = wattfit.Forecaster().fit(history).to_json()
    before = forecast_of(wattfit.Forecaster.from_json(text))
    defaults = mos.WeatherSettings.__init__.__defaults__
    monkeypatch.setattr(mos.WeatherSettings.__init__, "__defaults__", tuple(2 * d for d in defaults))

    pd.testing.assert_frame_equal(forecast_of(wattfit.Forecaster.from_json(text)), before)
    assert not np.allclose(forecast_of(wattfit.Forecaster().fit(history)), before)


def test_the_record_reads_back_to_the_last_bit():
    history = wattfit.read(RELEASED / "2" / "simulated.csv", timezone="America/New_York")
    history.load[[*range(200, 210), 301]] = np.nan
    fitted = wattfit.Forecaster().fit(history)
    record = wattfit.Forecaster.from_json(fitted.to_json()).model.record

    assert len(set(record.steps)) > 1
    np.testing.assert_array_equal(record.residuals, fitted.model.record.residuals)


def test_the_network_is_named_if_it_comes_with_wattfit_and_else_is_saved_whole():
    text = (RELEASED / "2" / "model.json").read_text()
    saved = saving.from_json(text)
    combination = saved.model.settings.combination
    own = replace(combination, network={name: 2 * values for name, values in combination.network.items()})
    model = replace(saved.model, settings=replace(saved.model.settings, combination=own))
    again = saving.from_json(saving.to_json(saved._replace(model=model)))

    np.testing.assert_equal(again.model.settings.combination.network, own.network)
    document = json.loads(text)
    assert len(document["settings"]["combination"]["network"]) == 64
    document["settings"]["combination"]["network"] = "of a later release"
    with pytest.raises(wattfit.DataError, match="Upgrade wattfit"):
        saving.from_document(document)


def test_the_layout_of_a_file_does_not_matter():
    text = wattfit.Forecaster.load(RELEASED / "1" / "model.json").to_json()

    assert wattfit.Forecaster.from_json(json.dumps(json.loads(text), indent=1)).to_json() == text


def places(value, path=()):
    """The path to each field, and to the first item of each list."""
    children = value.items() if isinstance(value, dict) else enumerate(value[:1]) if isinstance(value, list) else ()
    for key, child in children:
        yield (*path, key)
        yield from places(child, (*path, key))


def damaged(document):
    for number, (*parents, last) in enumerate(places(document)):
        for harm in (None, "text", -1, 0, float("nan"), [], {}, "delete")[number % 2 :: 2]:
            copy = parent = deepcopy(document)
            for key in parents:
                parent = parent[key]
            if harm == "delete":
                del parent[last]
            else:
                parent[last] = harm
            if copy != document:
                yield (*parents, last, harm), json.dumps(copy)


def test_any_edit_of_a_model_is_refused():
    document = json.loads(wattfit.Forecaster.load(RELEASED / "1" / "model.json").to_json())

    for _, text in damaged(document):
        with pytest.raises(wattfit.DataError, match="bad-model"):
            wattfit.Forecaster.from_json(text)


def test_a_damaged_model_of_format_1_is_refused_or_gives_numbers():
    history = wattfit.read(RELEASED / "1" / "simulated.csv", timezone="America/New_York")
    refused = 0
    for edit, text in damaged(json.loads((RELEASED / "1" / "model.json").read_text())):
        try:
            assert wattfit.Forecaster.from_json(text).forecast(history).notna().all(axis=None), edit
        except wattfit.DataError:
            refused += 1

    assert refused > 100
