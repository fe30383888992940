from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from browser import DESKTOP, MARKUP, PHONE, check_page, open_page  # noqa: F401

from wattfit import DataError, Finding
from wattfit.report import (
    Axis,
    Band,
    Bars,
    Chart,
    Dots,
    Figure,
    Line,
    Page,
    Rule,
    Section,
    Table,
    number,
    save_charts,
    stacked,
    theme,
)

# ruff: noqa: F811 (a fixture is imported, then named as an argument)

YEAR = pd.date_range("2024-01-01", periods=366 * 96, freq="15min", tz="America/New_York")
LOAD = (
    900 + 200 * np.sin((YEAR.hour.to_numpy() - 9) / 24 * 2 * np.pi) + np.random.default_rng(0).normal(0, 9, len(YEAR))
)


def every_kind(name):
    """A page of every mark and block on simulated load, with `name` wherever a user's text can go."""
    days, load, axis = YEAR[:288], LOAD[:288], Axis(name, "MW")
    bands = [Band(days, load - 90, load + 90, label="90% band", colour=theme.PALE), Line(days, load, label=name)]
    parts = {name: LOAD[:96:4] - 900, "Cooling": np.full(24, 40), "Holiday": np.full(24, -30)}
    charts = [
        Chart(name, [*bands, Rule(x=days[96], label="Issued", dash=1), Rule(y=1150)], y=axis, caption=name),
        Chart("A year", [Line(YEAR, LOAD, width=1)], y=axis),
        Chart("Parts", stacked(YEAR[:96:4], parts), y=axis),
        Chart("Lying", [Bars([3, -1], [name, "Other"])], axis, height=70),
        Chart("Standing", [Bars([name, "Feb"], [0.3, 0.1]), Dots([name, "Feb"], [0.2, 0.2])], y=Axis(format=".0%")),
        Chart("Points", [Dots(np.roll(LOAD, 9), LOAD)], axis, Axis(name, "F", domain=(700, 1100))),
    ]
    table = Table(name, pd.DataFrame({"time": days[:2], name: [name, None], "MW": [1234.56, np.nan]}), caption=name)
    sections, findings = [Section(name, [name, *charts, table])], [Finding("gap", name, name, name, 3)]
    return Page(name, name, figures=[Figure(name, name, name)], sections=sections, findings=findings, notes=[name])


def labels(svg):
    return [node.text for node in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_a_page_is_drawn_offline_and_markup_stays_text(open_page, tmp_path):
    every_kind(MARKUP).save(tmp_path / "page.html")
    shown = check_page(open_page, tmp_path / "page.html", charts=6, text=MARKUP)
    assert "1,235" in shown
    assert (tmp_path / "page.html").stat().st_size < 1_000_000


@pytest.mark.parametrize(
    ("spoiler", "complaint"),
    [
        ("<b id=injected></b>", "markup was obeyed"),
        ("<img src='absent.png'>", "console errors|requests"),
        ("<style>.role-mark { display: none }</style>", "not drawn"),
    ],
)
def test_the_browser_check_can_fail(open_page, tmp_path, spoiler, complaint):
    page = Page("Title", "Answer", sections=[Section("Heading", [Chart("Chart", [Line([0, 1], [0, 1])])])])
    (tmp_path / "page.html").write_text(page.html().replace("</body>", f"{spoiler}</body>"), encoding="utf-8")
    with pytest.raises(AssertionError, match=complaint):
        check_page(open_page, tmp_path / "page.html", charts=1)


@pytest.mark.parametrize("name", ["a\x01b", "a.b[0]", 'it\'s "x" \\', "温度", "constructor", "__proto__"])
def test_any_name_can_be_drawn(name):
    chart = Chart(name, [Bars([name, "other"], [1, 2], label=name)], y=Axis(name))
    assert labels(chart._repr_svg_()).count(name.replace("\x01", " ")) == 4


def test_times_are_the_places_own():
    times = pd.date_range("2024-07-01 06:00", periods=7, freq="h", tz="America/Chicago")
    shown = labels(Chart("Load", [Line(times, range(7))])._repr_svg_())
    assert shown[:7] == [f"{hour:02}:00" for hour in range(6, 13)]
    assert "Local time (America/Chicago)" in shown


@pytest.mark.parametrize(
    ("x", "ticks"),
    [
        (pd.date_range("2024-07-01", periods=3), ["1 Jul", "06:00", "12:00", "18:00", "2 Jul"]),
        (pd.date_range("2024-07-03", periods=50), ["8 Jul", "15 Jul"]),
        (pd.date_range("2023-09-03", periods=500), ["Nov", "2024", "Mar"]),
        (pd.date_range("1965-09-03", periods=20_000), ["1970", "1980"]),
        ([-0.31, 0.4], ["−0.3", "−0.2", "−0.1", "0.0"]),
        ([1e6, 9e6], ["1,000,000", "2,000,000"]),
    ],
)
def test_ticks_are_round(x, ticks):
    assert labels(Chart("", [Line(x, np.zeros(len(x)))]).svg())[: len(ticks)] == ticks


def test_marks_stand_where_the_axes_say():
    image = ElementTree.fromstring(Chart("", [Dots([10, 20, 40], [300, 500, 1000])]).svg())
    texts = {node.text: node.attrib for node in image.findall(".//{*}text")}
    dot = image.findall(".//{*}circle")[1].attrib
    middle = (float(texts["400"]["y"]) + float(texts["600"]["y"])) / 2 - 4.2  # text stands on its baseline
    assert (float(dot["cx"]), float(dot["cy"])) == pytest.approx((float(texts["20"]["x"]), middle), abs=0.1)


def test_no_label_of_any_chart_is_cut_off_or_touches_another(open_page, tmp_path):
    every_kind("A rather long name of a meter, WITH CAPITALS").save(tmp_path / "page.html")
    for width in (DESKTOP, PHONE):
        boxes = "svg => [svg, ...svg.querySelectorAll('text')].map(node => node.getBoundingClientRect().toJSON())"
        for image in open_page(tmp_path / "page.html", width).tab.locator("svg:visible").all():
            whole, *texts = (np.array([b["left"], b["top"], -b["right"], -b["bottom"]]) for b in image.evaluate(boxes))
            assert all((text >= whole - 1).all() for text in texts)
            assert not any((np.maximum(*pair).reshape(2, 2).sum(0) < -1).all() for pair in combinations(texts, 2))


def test_thinning_keeps_peaks_and_gaps():
    load = LOAD.copy()
    load[[777, 20001]], load[5000:5200] = [5000, -70], np.nan
    for mark in (Line(YEAR, load), Dots(YEAR, load)):
        drawn = mark.columns()["y"]
        assert len(drawn) <= 1202
        assert (np.nanmin(drawn), np.nanmax(drawn)) == (-70, 5000)
    assert np.isnan(Line(YEAR, load).columns()["y"]).any()


def test_stacked_bars_pile_up_on_each_side_of_zero():
    last = stacked(["a", "b"], {"one": [2, -1], "two": [-3, -4], "three": [5, 1]})[-1].columns()
    assert (last["y"].tolist(), last["y2"].tolist()) == ([2, 0], [7, 1])


def test_images(tmp_path):
    charts = [Chart("Empty", [Line([], [])]), Chart("Flat", [Line([0, 1], [5, 5]), Dots([np.nan], [np.inf])])]
    save_charts(charts, tmp_path / "both.svg")
    assert {"Empty", "Flat"} <= set(labels((tmp_path / "both.svg").read_text(encoding="utf-8")))
    charts[1].save(tmp_path / "one.PNG")
    assert (tmp_path / "one.PNG").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(DataError, match="output-format"):
        charts[1].save(tmp_path / "one.jpg")


def test_numbers():
    shown = [number(12345.6, "MW"), number(-0.0476907), number(80.0, "F", 3), number(np.nan), number(2.5, "%", 2)]
    assert shown == ["12,346\u00a0MW", "−0.04769", "80.0\u00a0°F", "–", "2.5%"]
