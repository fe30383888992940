"""The pages of the commands that read a meter, in a browser."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browser import MARKUP, check_page, open_page  # noqa: F401

import wattfit

ZONE = "--timezone", "America/New_York"


@pytest.fixture(scope="module")
def table():
    """Over a year of 15-minute readings, with a gap and a spike."""
    table = wattfit.simulate("2024-05-01", "2025-07-16", step="15min")
    table.loc[(table["time"] >= "2025-07-15 10:00") | table["time"].between("2024-12-03", "2024-12-05"), "load_mw"] = (
        np.nan
    )
    table.loc[20_000, "load_mw"] *= 40
    return table


@pytest.fixture(scope="module")
def meter(table, tmp_path_factory):
    path = tmp_path_factory.mktemp("private-folder") / "meter.parquet"
    table.rename(columns={"load_mw": MARKUP}).to_parquet(path)
    return path, "--load-column", MARKUP, "--unit", "MW", *ZONE


@pytest.fixture(scope="module")
def daily(table):
    return wattfit.read(table.set_index("time").resample("D").mean().iloc[-120:].reset_index())


@pytest.mark.parametrize(
    ("command", "charts", "answer"),
    [
        (["forecast"], 3, "Expect a peak of"),
        (["backtest", "--from", "2025-06-20"], 6, "Over 25 days on observed weather"),
        (["check"], 4, "% of the readings from 1 May 2024 to 15 Jul 2025"),
        (["explain"], 5, "above an average day in mild weather: cooling adds"),
        (["normalize", "--change-date", "2025-05-01"], 5, "from 1 May 2025"),
    ],
)
def test_each_command_writes_a_page_that_starts_with_the_answer(cli, open_page, meter, command, charts, answer):  # noqa: F811
    run = cli(*command, *meter, "--report", "page.html")
    assert run.status == 0, run.err
    shown = check_page(open_page, "page.html", charts, MARKUP)
    assert answer in [line for line in shown.splitlines() if line][1]
    assert "private-folder" not in Path("page.html").read_text()


@pytest.mark.parametrize("command", ["forecast", "backtest", "check", "explain"])
def test_a_page_that_fails_leaves_nothing_written(cli, monkeypatch, daily, command):
    def fail(*_):
        raise RuntimeError("no charts")

    daily.to_frame().to_csv("meter.csv", index=False)
    monkeypatch.setattr("wattfit.report.Chart.svg", fail)
    with pytest.raises(RuntimeError, match="no charts"):
        cli(command, "meter.csv", *ZONE, "-o", "table.csv", "--report", "page.html")
    assert [path.name for path in Path().iterdir()] == ["meter.csv"]


def test_the_page_gives_the_forecast_in_the_unit_asked_for(daily):
    outlook = wattfit.Forecaster().fit(daily).outlook(daily)
    energy = 24 * outlook.point.max() / 1000
    assert f"{energy:.2f}\u00a0GWh" in wattfit.page(outlook, output_unit="GWh").answer


def test_daily_results_show_themselves(daily, open_page, tmp_path):  # noqa: F811
    outlook = wattfit.Forecaster().fit(daily).outlook(daily)
    scores = wattfit.score(wattfit.backtest(daily, "2025-06-20"), daily)
    for result, charts in ((daily, 2), (outlook, 3), (scores, 5), (wattfit.explain(outlook), 3)):
        (tmp_path / "cell.html").write_text(f'<meta charset="utf-8"><body style="margin:0">{result._repr_html_()}')
        check_page(open_page, tmp_path / "cell.html", charts)


def test_check_has_pages_for_weather_alone_and_for_several_meters(cli, open_page, table):  # noqa: F811
    week = table.iloc[:672]
    week[["time", "temperature_c"]].to_csv("weather.csv", index=False)
    pd.concat([week.assign(meter=name) for name in ("north", MARKUP)]).to_csv("fleet.csv", index=False)
    assert cli("check", "weather.csv", *ZONE, "--report", "weather.html").status == 0
    assert cli("check", "fleet.csv", "--series-column", "meter", *ZONE, "--report", "fleet.html").status == 0
    check_page(open_page, "weather.html", 1, "672 weather observations")
    assert "2 series were read" in check_page(open_page, "fleet.html", 2, MARKUP)


def test_the_tables_of_a_forecast_and_of_a_backtest_have_pages():
    history = wattfit.read(wattfit.simulate("2024-04-01", "2024-06-30"))
    table = wattfit.Forecaster().fit(history, "2024-06-20T10:00").forecast(history, "2024-06-20T10:00")
    replay = wattfit.backtest(history, "2024-06-10", "2024-06-25")

    assert f"{table['forecast'].max():,.0f}" in wattfit.page(table).answer
    assert f"{100 * (replay['forecast'] / replay['actual'] - 1).abs().mean():.2f}%" in wattfit.page(replay).answer
    with pytest.raises(TypeError, match="no page"):
        wattfit.page(table[["time"]])
