"""Parquet that is read a few series at a time gives what it gives when read whole."""

import numpy as np
import pandas as pd
import pytest
from fleets import long_table, meter, wide_table
from pandas.testing import assert_frame_equal

from wattfit import DataError, Fleet
from wattfit.fleet import gathering, parquet
from wattfit.fleet import long_table as long_tables
from wattfit.reading import large

COUNT = 8


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(large, "WHOLE_CELLS", 100)
    monkeypatch.setattr(long_tables, "_SORTED_AT_ONCE", 3000)
    monkeypatch.setattr(long_tables, "_HELD_ROWS", 2000)
    monkeypatch.setattr(gathering, "_PIECE_ROWS", 2000)
    monkeypatch.setattr(parquet, "HeldMeters", None)  # so that falling back to reading it whole fails


def by_series(table, path):
    table.to_parquet(path, row_group_size=1000)


def by_time(table, path):
    table.sort_values("time", kind="stable").astype({"series": "category"}).to_parquet(path, row_group_size=1000)


def folder_for_each_series(table, path):
    table.to_parquet(path, partition_cols=["series"])


def folder_for_each_month(table, path):
    table.assign(part=table["time"].dt.strftime("%b")).to_parquet(path, partition_cols=["part"])


def file_for_each_series(table, path):
    path.mkdir()
    for name, rows in table.groupby("series"):
        rows.drop(columns="series").to_parquet(path / f"{name}.parquet")


def key_under_another_name(table, path):
    table.rename(columns={"series": "feeder"}).to_parquet(path)


LAYOUTS = [
    by_series,
    by_time,
    folder_for_each_series,
    folder_for_each_month,
    file_for_each_series,
    key_under_another_name,
]


@pytest.mark.parametrize("save", LAYOUTS)
def test_every_layout_gives_the_same_readings(tmp_path, save):
    save(long_table(COUNT), tmp_path / "fleet.parquet")
    Fleet(tmp_path / "fleet.parquet").check(tmp_path / "tidy.parquet")
    assert_frame_equal(pd.read_parquet(tmp_path / "tidy.parquet"), Fleet(long_table(COUNT)).check().table)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["fleet.parquet", "tidy.parquet"]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_text_and_workbooks_are_written_in_pieces_too(tmp_path, suffix):
    Fleet(long_table(3)).check(tmp_path / f"tidy{suffix}")
    written = (
        pd.read_csv(tmp_path / "tidy.csv")
        if suffix == ".csv"
        else pd.read_excel(tmp_path / "tidy.xlsx", engine="calamine")
    )
    np.testing.assert_allclose(written["load"], long_table(3)["load_mw"])


def test_a_wide_table_is_read_by_columns(tmp_path):
    wide_table().to_parquet(tmp_path / "wide.parquet", row_group_size=500)
    streamed, whole = (Fleet(source, series="meter_[123]") for source in (tmp_path / "wide.parquet", wide_table()))
    assert_frame_equal(streamed.forecast().table, whole.forecast().table, check_exact=True)


def test_a_wide_table_s_late_starters_are_found(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "_SAMPLE_CELLS", 100)
    table = wide_table(3).rename(columns={"meter_0": "ash", "meter_1": "birch", "meter_2": "cedar"})
    table.loc[:500, "birch"] = np.nan
    table.to_parquet(tmp_path / "wide.parquet")
    assert_frame_equal(Fleet(tmp_path / "wide.parquet").check().table, Fleet(table).check().table)


def test_workers_read_their_own_rows_and_the_weather(tmp_path):
    table, weather = long_table(3, stations=1).drop(columns="temperature_c"), tmp_path / "weather.csv"
    meter(0)[["time", "temperature_c"]].to_csv(weather, index=False)
    by_time(table, tmp_path / "fleet.parquet")
    streamed, whole = (Fleet(source, weather=weather, jobs=2) for source in (tmp_path / "fleet.parquet", table))
    assert_frame_equal(streamed.forecast().table, whole.forecast().table, check_exact=True)


def test_a_mistyped_year_stops_only_its_series_and_is_placed(tmp_path, monkeypatch):
    monkeypatch.setattr("wattfit.fleet.meters._SMALLEST_SHARE", 1)
    monkeypatch.setattr(parquet, "_SAMPLE_CELLS", 1_000_000)
    table = long_table(4)
    row = table.index[table["series"] == "m2"][7]
    table.loc[row, "time"] = pd.Timestamp("1925-06-01", tz="America/New_York")
    by_series(table, tmp_path / "fleet.parquet")
    result = Fleet(tmp_path / "fleet.parquet").check()
    (failure,) = result.failures
    assert (failure.name, failure.finding.file, failure.finding.row) == ("m2", str(tmp_path / "fleet.parquet"), row + 1)
    assert list(result.series["series"]) == ["m0", "m1", "m3"]


def test_a_damaged_file_stops_only_its_series(tmp_path, monkeypatch):
    monkeypatch.setattr(large, "WHOLE_CELLS", 10**9)
    folder_for_each_series(long_table(3), tmp_path / "fleet")
    damaged = next((tmp_path / "fleet" / "series=m1").iterdir())
    damaged.write_bytes(damaged.read_bytes()[:100])
    result = Fleet(tmp_path / "fleet").check()
    assert [(each.name, each.finding.code) for each in result.failures] == [("m1", "truncated")]
    assert list(result.series["series"]) == ["m0", "m2"]


@pytest.mark.parametrize("save", [by_series, by_time])
def test_keys_may_be_numbers_or_two_columns(tmp_path, save):
    table = long_table(COUNT)
    numbers = table["series"].str[1:].astype(int)
    save(table.assign(series=numbers), tmp_path / "numbers.parquet")
    assert Fleet(tmp_path / "numbers.parquet").check().series["series"].tolist() == list(map(str, range(COUNT)))
    pairs = table.drop(columns="series").assign(
        site=numbers.map(lambda n: "abcd"[n // 2]), phase=numbers.map(lambda n: "xy"[n % 2])
    )
    pairs.to_parquet(tmp_path / "pairs.parquet", row_group_size=1000)
    streamed = Fleet(tmp_path / "pairs.parquet").check().table
    assert_frame_equal(streamed, Fleet(pairs).check().table)


def test_one_series_can_be_picked_out(tmp_path):
    by_time(long_table(COUNT), tmp_path / "fleet.parquet")
    np.testing.assert_array_equal(Fleet(tmp_path / "fleet.parquet").history("m3").load, meter(3, 1)["load_mw"])
    with pytest.raises(DataError, match="missing-series"):
        Fleet(tmp_path / "fleet.parquet", series="m99")
