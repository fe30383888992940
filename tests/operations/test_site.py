"""A fleet's mornings through the command, and their site in Chromium."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browser import MARKUP, PHONE, check_page, open_page  # noqa: F401

import wattfit
from wattfit.operations.morning import run_morning

TOTAL = "total (partial)"
SIZES = {"north": 1.0, MARKUP: 0.5, "kiosk": 0.01}


def test_a_fleet_with_a_late_meter_and_a_failed_one(utility, cli, open_page, monkeypatch):  # noqa: F811
    monkeypatch.setattr("wattfit.report.site._MOST_ROWS", 4)
    load = utility.load
    meters = [load.assign(series=name, load_mw=load["load_mw"] * size) for name, size in SIZES.items()]
    meters[2] = meters[2][load["time"] < utility.at("2024-11-11 18:00")]
    utility.load = pd.concat([*meters, load[load["time"] > utility.at("2024-11-05")].assign(series="new")])
    utility.configure(output="bid.csv")
    utility.morning("2024-11-10 10:00")
    Path("site").mkdir()
    Path("site/index.html").write_text("mine")
    utility.deliver("2024-11-12 10:00")
    assert (cli("run", "--issued", "2024-11-12 10:00").status, Path("site/index.html").read_text()) == (2, "mine")
    Path("site/index.html").unlink()
    run = cli("run", "--issued", "2024-11-12 10:00", "--json")
    assert (run.status, json.loads(run.out)["failed"]) == (1, ["new"])
    assert run_morning(utility.path, "2024-11-12 10:00").new_issues == 0

    rows = utility.query("SELECT * FROM forecasts").query("issued.dt.day == 10 and lead_days == 1")
    wide = rows.pivot(index="time", columns="series", values=["forecast", "heating", "actual"])
    for name in ("forecast", "heating"):
        np.testing.assert_allclose(wide[name][TOTAL], wide[name][list(SIZES)].sum(axis=1))
    np.testing.assert_allclose(wide["actual"][TOTAL], wide["actual"].fillna(wide["forecast"])[list(SIZES)].sum(axis=1))
    assert set(pd.read_csv("bid.csv")["series"]) == set(SIZES)
    miss = wattfit.explain_miss("2024-11-11")
    assert (miss.members["series"][0], miss.members["mean"].sum()) == (
        "north",
        pytest.approx(miss.mean["miss"], abs=0.2),
    )
    assert wattfit.score_project().summary()["name"] == TOTAL

    shown = check_page(open_page, "site/index.html", charts=5, text=MARKUP)
    order = ["'new' has no forecast", "Expect a peak", "What changed", "Yesterday's miss", "The running record"]
    assert sorted(order, key=shown.index) == order
    seen = open_page("site/index.html", PHONE)
    seen.tab.click("text=All series")
    for expected in ([TOTAL, "north", MARKUP, "kiosk", "new"], ["kiosk", MARKUP, "north", TOTAL, "new"]):
        seen.tab.click("th:has-text('Peak') button")
        assert seen.tab.locator("#series td:first-child:visible").all_inner_texts() == expected[:4]
    assert "The first 4 of 5" in seen.tab.inner_text("body")
    for words, expected in (("no fore", ["new"]), ("KIO", ["kiosk"])):
        seen.tab.fill("#search", words)
        assert seen.tab.locator("#series td:first-child:visible").all_inner_texts() == expected
    assert seen.tab.evaluate("document.documentElement.scrollWidth") <= PHONE
    seen.tab.click("#series a:has-text('kiosk')")
    assert (seen.tab.inner_text("h1").startswith("kiosk"), seen.errors) == (True, [])
    assert all(address.startswith("file:") for address in seen.requests)


def test_a_metered_parent_is_reconciled_and_bid_in_quarter_hours(utility):
    load, other = utility.load, wattfit.simulate("2024-05-20", "2024-11-24", seed=1)["load_mw"]
    parts = {"east": load["load_mw"], "west": other, "plant": 1.05 * (load["load_mw"] + other)}
    utility.load = load[["time"]].assign(**{f"{name}_mw": values for name, values in parts.items()})
    Path("groups.csv").write_text("series,parent\neast_mw,plant_mw\nwest_mw,plant_mw\n")
    shape = {"step": "15min", "delivery_day": True, "hour_ending": True, "decimals": 1}
    utility.configure(groups="groups.csv", output="bid.csv", load_column="*_mw", **shape)
    morning = utility.morning("2024-11-02 10:00")

    reading = {"weather": utility.keys["weather"], "timezone": utility.zone, "load_column": "*_mw"}
    wattfit.Fleet("load.csv", groups="groups.csv", **reading).forecast(
        "afresh.csv", issued="2024-11-02 10:00", days=2, **shape
    )
    bid = pd.read_csv("bid.csv")
    pd.testing.assert_frame_equal(bid, pd.read_csv("afresh.csv"))
    assert (len(bid), morning.briefings.pages[0].series.name) == (4 * 25 * 4, "plant_mw")
    moved = utility.query("SELECT * FROM forecasts JOIN wattfit_extras USING (issue_id, time)")
    assert set(moved["name"]) == {"reconciliation"}
    np.testing.assert_allclose(moved["rest"], moved["value"], atol=1e-5)


def test_the_last_miss_of_a_meter_that_went_dead_is_a_share_of_its_usual_load(utility):
    load = utility.load
    dead = load["load_mw"].where(load["time"] < utility.at("2024-11-12"), 0.1)
    utility.load = pd.concat([load.assign(series="live"), load.assign(series="dead", load_mw=dead)])
    *_, morning = (utility.morning(f"2024-11-{day} 10:00") for day in (10, 11, 13))

    misses = morning.briefings.overview.set_index("series")["last_error"]
    means = load.groupby(load["time"].dt.strftime("%m-%d"))["load_mw"].mean()
    assert misses["live"] < 5
    assert misses["dead"] == pytest.approx(100 * means["11-12"] / (means["11-11"] / 2), rel=0.05)
