"""Days that no calendar lists, and the depth of a holiday's dip, on simulated meters with known answers."""

import json
from datetime import date

import holidays
import numpy as np
import pandas as pd
import pytest
from dateutil.easter import easter
from meters import codes, history_of, noise, weather

import wattfit
from wattfit.data.days import day_number
from wattfit.model.calendar import Calendar
from wattfit.model.cycles import CYCLES, EID_AL_FITR, Recurrence
from wattfit.model.recurring import recurrences

YEARS = range(2019, 2025)


def first_days(country, name, years=YEARS):
    listed = (holidays.country_holidays(country, years=year, language="en_US") for year in years)
    return [min(days.get_named(name)) for days in listed]


def stretches(firsts, start, stop):
    return [day + pd.Timedelta(days=offset) for day in firsts for offset in range(start, stop)]


UNLISTED = {
    "Obon": stretches([date(year, 8, 13) for year in YEARS], 0, 4),
    "works vacation": stretches([date.fromisocalendar(year, 29, 1) for year in YEARS], 0, 21),
    "summer vacation": stretches([date(year, 6, 20) for year in YEARS], 0, 60),
    "Ramadan": stretches(first_days("TR", "Fitr"), -29, 0),
    "lunar new year": stretches(first_days("SG", "Chinese New Year"), -1, 8),
    "Holy Week": stretches(map(easter, YEARS), -6, 0),
}


@pytest.fixture(scope="module")
def table():
    return weather("2019-01-01", "2024-12-31", "1D")


def plant(table, dips, seed=0):
    """150 on weekdays and 100 at weekends, with cooling, and 25 less on weekdays in `dips`."""
    days = table.time.dt.date
    truth = 100 + ~table.weekend * (50 - 25 * days.isin(dips)) + 2 * np.maximum(table.temperature - 18, 0)
    return history_of(table, truth + noise(table, 2, seed)), truth.set_axis(days)


def missed_by(table, dips, given="none", since="2019"):
    """The mean error on the weekdays of the last year's dips, from a forecast made before they began."""
    table = table[table.time >= since]
    history, truth = plant(table, dips)
    days = [day for day in dips if day.year == 2024 and day.weekday() < 5]
    issued = pd.Timestamp(days[0]) - pd.Timedelta(days=3)
    result = wattfit.Forecaster(given).fit(history, issued).forecast(history, issued, until=days[-1])
    return (result.set_index(result.time.dt.date).forecast[days] - truth[days]).abs().mean(), codes(result)


@pytest.mark.parametrize("name", UNLISTED)
def test_days_that_recur_are_foreseen_after_two_years(table, name):
    error, found = missed_by(table, UNLISTED[name], since="2021-12")
    assert error < 8
    assert "recurring-days" in found or name == "summer vacation"


@pytest.mark.parametrize("seed", range(2))
def test_what_happened_once_or_on_other_dates_is_not_expected_again(table, seed):
    firsts = [date(2020, 3, 9), date(2021, 6, 14), date(2022, 10, 3), date(2023, 8, 7)]
    history, _ = plant(table, stretches(firsts, 0, 7), seed)
    assert wattfit.Forecaster("none").fit(history).model.design.calendar.recurring == ()


def test_odd_days_that_line_up_by_luck_are_seldom_expected_again():
    days = 17_000 + np.arange(3 * 364)
    found = 0
    for random in map(np.random.default_rng, range(20)):
        closed = (random.random(len(days)) < 0.05) * random.uniform(0.3, 1, len(days))
        load = 0.3 * ((days + 3) % 7 < 5) * (1 - closed) + random.normal(0, 0.015, len(days))
        found += len(recurrences(Calendar(), load[:, None], np.full((len(days), 1), np.nan), days[0]))
    assert found <= 8


def test_one_holiday_among_many_is_learned_in_full(table):
    assert missed_by(table, [date(year, 7, 4) for year in YEARS], "US")[0] < 4


def test_a_named_vacation_is_learned_from_one_year(table):
    named = pd.DataFrame({"start": [f"{year}-06-20" for year in YEARS], "end": [f"{year}-08-18" for year in YEARS]})
    assert missed_by(table, UNLISTED["summer vacation"], named, since="2023")[0] < 4


def test_half_of_ramadan_is_learned_from_one_year_where_eid_is_a_holiday(table):
    assert missed_by(table, UNLISTED["Ramadan"], "TR", since="2023")[0] < 12.5


def test_a_festival_eve_is_learned_from_other_festivals(table):
    eves = stretches(sorted(first_days("TR", "Fitr") + first_days("TR", "Adha")), -1, 0)
    assert missed_by(table, eves, "TR", since="2022")[0] < 6


def test_the_lunar_years_keep_within_a_day_of_the_published_ones():
    years = range(2003, 2050)
    for year, day in zip(years, first_days("ID", "Lunar New Year", years), strict=True):
        assert abs(CYCLES["Chinese"](year) + 60 - day_number(day)) <= 1
    for day in first_days("TR", "Fitr", range(2002, 2033)):
        assert EID_AL_FITR.covers(np.array([day_number(day)]))


def test_recurring_days_are_saved():
    calendar = Calendar(recurring=(Recurrence("week", 196, 21),))
    assert Calendar.from_dict(json.loads(json.dumps(calendar.to_dict(20_000))), None) == calendar
    assert str(calendar.recurring[0]) == "21 days from day 1 of week 29"
