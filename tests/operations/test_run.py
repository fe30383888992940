import json
import re
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import wattfit
from wattfit import DataError
from wattfit.model.combination import Hindcasts
from wattfit.model.evidence import TRACK_DAYS
from wattfit.model.residual_model import ResidualModel
from wattfit.operations import morning, schema
from wattfit.operations.locking import locked
from wattfit.operations.morning import issue, run_morning
from wattfit.operations.project import Project
from wattfit.operations.workplace import Workplace

WHEN = "2024-11-10 10:00"


def test_by_the_clock_the_same_inputs_give_one_issue_a_day(utility, monkeypatch):
    def at(day, minute):
        monkeypatch.setattr(morning, "now", lambda: datetime(2024, 11, day, 15, minute, 7, 999, UTC))
        return run_morning(utility.path).new_issues

    utility.configure(output="bid.csv")
    utility.deliver(WHEN, late_hours=20)
    assert at(10, 5) == 1
    bid = Path("bid.csv").read_bytes()
    Path("bid.csv").rename(f".wattfit-{'0' * 32}.csv")  # as a kill while it was written would leave it
    assert (at(10, 25), Path("bid.csv").read_bytes(), list(Path().glob(".wattfit-*"))) == (0, bid, [])
    utility.deliver(WHEN)
    assert (at(10, 45), at(11, 5)) == (1, 1)

    first = utility.query("SELECT min(time) AS time, issued FROM forecasts GROUP BY issued ORDER BY issued")
    assert first["issued"].dt.strftime("%d %X").tolist() == ["10 10:05:07", "10 10:45:07", "11 10:05:07"]
    assert first["time"].dt.hour.tolist() == [10] * 3
    as_text = utility.query("SELECT issued || ' ' || time AS times FROM forecasts ORDER BY 1")["times"][0]
    assert as_text == "2024-11-10T15:05:07+00:00 2024-11-10T15:00:00+00:00"


def test_an_issue_keeps_all_that_went_into_it_and_stands(either):
    Path("changes.csv").write_text("start,end,name,operation,value\n2024-11-11,,Data centre,add,20MW\n")
    either.configure(adjustments="changes.csv", quantiles=[2.5, 50], output="bid.csv", output_unit="kW")
    either.morning(WHEN)
    rows = either.query("SELECT * FROM forecasts ORDER BY time")
    np.testing.assert_allclose(rows[list(schema.PARTS)].sum(axis=1), rows["forecast"], rtol=1e-12)
    np.testing.assert_allclose(rows["adjustments"], 20_000 * (rows["lead_days"] > 0), atol=1e-6)
    assert not rows["rest"].any()
    assert list(pd.read_csv("bid.csv").dropna(axis=1)) == ["time", "forecast", "p2.5", "p50", "issued"]
    (issue,) = either.query("SELECT adjustments, version FROM wattfit_issues JOIN wattfit_runs USING (issued)").to_dict(
        "records"
    )
    assert (json.loads(issue["adjustments"])[0]["name"], issue["version"][0]) == ("Data centre", "0")
    weather = either.query("SELECT time, value FROM wattfit_weather ORDER BY time")
    issued = either.forecasts[either.forecasts["issued"] == either.at("2024-11-10 06:00")].merge(weather)
    assert (len(issued), (issued["value"] - issued["temperature_c"]).abs().mean() < 1) == (len(rows), True)

    bid = Path("bid.csv").read_bytes()
    either.load["load_mw"] *= 1.1
    again = either.morning(WHEN)
    assert (again.new_issues, again.findings[0].code, Path("bid.csv").read_bytes()) == (0, "issue-kept", bid)
    pd.testing.assert_frame_equal(either.query("SELECT * FROM forecasts ORDER BY time"), rows)

    with Project.load(either.path).database.connect() as connection:
        context = MigrationContext.configure(
            connection, opts={"version_table": "wattfit_version", "compare_type": False}
        )
        assert compare_metadata(context, schema.metadata) == []
    either.query("UPDATE wattfit_version SET version_num = '99'")
    with pytest.raises(DataError, match="Upgrade wattfit"):
        run_morning(either.path, WHEN)


def test_a_past_morning_is_filled_in_and_scored_and_leaves_the_bid_alone(utility):
    utility.configure(output="bid.csv")
    utility.morning(WHEN)
    bid = Path("bid.csv").read_bytes()
    past = run_morning(utility.path, "2024-11-07 10:00")
    assert (past.new_issues, past.findings[0].code, Path("bid.csv").read_bytes()) == (1, "hand-over-kept", bid)
    assert utility.query("SELECT intervals FROM wattfit_scores ORDER BY day")["intervals"].tolist() == [14, 24, 24]


def test_another_unit_or_a_lost_model_starts_afresh(utility):
    utility.morning("2024-11-08 10:00")
    (model,) = Path(".wattfit").rglob("*.model")
    model.write_bytes(model.read_bytes()[:9000])
    utility.configure(output_unit="kW")
    assert utility.morning("2024-11-09 10:00").refitted == 1
    means = utility.query("SELECT unit, avg(forecast) AS mean FROM forecasts GROUP BY unit").set_index("unit")["mean"]
    assert means["kW"] / means["MW"] == pytest.approx(1000, rel=0.2)


def test_a_second_run_stops_at_once(utility, cli):
    with locked(Path(".wattfit")):
        run = cli("run")
    assert (run.status, "Another wattfit run" in run.err, Path("wattfit.db").exists()) == (2, True, False)


def test_load_from_a_query(either):
    either.morning("2024-11-09 10:00")
    either.deliver(WHEN)
    with Project.load(either.path).database.connect() as connection:
        table = either.load.assign(time=either.load["time"].dt.tz_convert("UTC"), note="100%")
        table = table if either.url else table.astype({"time": str})
        table.to_sql("readings", connection, index=False, dtype={"load_mw": sa.Numeric(8, 1)})
        connection.commit()
    either.configure(files=None, query="SELECT time, load_mw FROM readings WHERE note LIKE '1%' AND note <> ':x'")
    assert run_morning(either.path, WHEN).new_issues == 1
    read = either.query("SELECT time, actual FROM forecasts WHERE actual IS NOT NULL").merge(either.load)
    assert (len(read), read["actual"].tolist()) == (24, read["load_mw"].tolist())


@pytest.mark.parametrize("form", ["${DB_PASSWORD}", "wr0ngPassw0rd", "wr0ng@Passw0rd"])
def test_no_message_has_a_password(utility, postgresql_url, cli, monkeypatch, form):
    monkeypatch.setenv("DB_PASSWORD", "wr0ng/Passw0rd")
    utility.configure(database=postgresql_url.replace("${DB_PASSWORD}", form))
    utility.deliver(WHEN)
    run = cli("score")
    assert (run.status, "`database`" in run.err, re.findall("wr0ng|Passw0rd", run.out + run.err)) == (2, True, [])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('timezome = "UTC"', "'timezome' is not a key. Did you mean timezone"),
        ("[download.weather]\nlatitud = 3", "'download.weather.latitud' is not a key"),
        ('[download.weather]\napi_key = "x"', "'download.weather.api_key' is not a key"),
        ('days = "two"', "'days' has the wrong kind of value. Give a number"),
        ('timezone = ["UTC"]', "'timezone' has the wrong kind"),
        ("days = true", "'days' has the wrong kind"),
        ('load-column = "a"\nload_column = "b"', "given twice"),
        ('loss = "best"', "best"),
        ("days = ", "line 2"),
        ('database = "sqlite:///${NO_SUCH_VARIABLE}"', "NO_SUCH_VARIABLE"),
        ('database = "wattfit.db"', "not a database's URL"),
        ('output = "load.csv"', "is an input"),
        ('output = "{day}.csv"', "{tomorrow}"),
    ],
)
def test_a_fault_in_the_project_file_is_named(utility, text, words):
    utility.deliver(WHEN)
    utility.path.write_text(f'files = ["load.csv"]\n{text}\n')
    with pytest.raises(DataError, match=re.escape(words)):
        run_morning(utility.path, WHEN)
    assert not Path("wattfit.db").exists()


def test_keys_are_spelt_as_options_or_keywords_and_paths_start_at_the_file(tmp_path):
    text = 'files = "a.csv"\ninput = "price"\nload-column = ["x"]\nissued = 2024-11-10T10:00:00\nholidays = "US"\n'
    (tmp_path / "wattfit.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    project = Project.load(tmp_path)
    assert (project.job.files, project.options.inputs) == ([tmp_path / "a.csv"], "price")
    assert (project.request.issued, project.database.file) == ("2024-11-10T10:00:00", tmp_path / "wattfit.db")


def test_what_a_morning_carries_on_changes_no_forecast(utility, monkeypatch):
    made, stages, hindcasts, fit = [], [], Hindcasts.of, ResidualModel.fit
    monkeypatch.setattr(Hindcasts, "of", lambda days, *rest: made.append(len(days)) or hindcasts(days, *rest))
    monkeypatch.setattr(ResidualModel, "fit", lambda *given: stages.append(1) or fit(*given))

    def lived(when, **options):
        """The days of hindcasts that it made, and whether it fitted later stages."""
        made.clear(), stages.clear()
        utility.deliver(when, **options)
        issue(Workplace(Project.load(utility.path)), when)
        work = sum(made), bool(stages)
        history = wattfit.read("load.csv", weather=utility.keys["weather"], timezone=utility.zone)
        afresh = wattfit.forecast(history, issued=when, days=2).table
        kept = utility.query("SELECT * FROM forecasts ORDER BY issued, time").tail(len(afresh))
        pd.testing.assert_frame_equal(kept[afresh.columns].reset_index(drop=True), afresh, False, rtol=1e-9)
        return work

    utility.morning("2024-11-07 15:00")  # by hand, the day before cron takes over
    assert lived("2024-11-08 10:00") == (TRACK_DAYS, True)
    assert lived("2024-11-09 10:00") == (2, False)
    utility.load.loc[utility.load["time"].between("2024-11-08 12:00-05:00", "2024-11-08 18:00-05:00"), "load_mw"] += 40
    assert lived("2024-11-10 10:00") == (3, False)
    utility.weather.loc[utility.weather["time"] == "2024-11-08 09:00-05:00", "temperature_c"] += 3
    assert lived("2024-11-11 10:00") == (4, False)
    (carried,) = Path(".wattfit").rglob("*.hindcasts")
    carried.write_bytes(carried.read_bytes()[:-100] + bytes(100))
    assert lived("2024-11-12 10:00") == (TRACK_DAYS, False)
    lived("2024-11-13 10:00", late_hours=30)

    (model,) = Path(".wattfit").rglob("*.model")  # none was refitted
    model.write_bytes(model.read_bytes()[:-100] + bytes(100))
    assert utility.morning("2024-11-13 11:00").refitted == 1
