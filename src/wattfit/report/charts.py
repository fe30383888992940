"""A chart, and its drawing at any width."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wattfit.report import svg, theme
from wattfit.report.marks import Bars, Frame, Mark, is_time
from wattfit.report.scales import Axis as Axis
from wattfit.report.scales import Names, Numbers, Scale, Times
from wattfit.writing import PathLike, check_output, whole_file

IMAGE_SUFFIXES = (".png", ".svg")
_PLAIN = Axis()
_LINE_PX, _GAP_PX, _SYMBOL_PX = 18, 8, 26  # the height of a line of text, the room between things, and a legend's key


@dataclass(frozen=True, eq=False)
class Chart:
    """Marks on one pair of axes, drawn in the order given. It shows itself in a notebook."""

    title: str
    marks: Sequence[Mark]
    x: Axis = _PLAIN
    y: Axis = _PLAIN
    _: KW_ONLY
    caption: str = ""
    height: int = 260  # of the plotted area

    def svg(self, width: int = theme.WIDE_PX, titled: bool = False) -> str:
        """On a page its title is a heading, and only an image needs it inside."""
        content, height = self._drawn(width, titled)
        return svg.image(content, width, height)

    def save(self, path: PathLike) -> None:
        """Write the chart as PNG or SVG, by the extension."""
        save_charts([self], path)

    def _repr_svg_(self) -> str:
        return self.svg(titled=True)

    @cached_property
    def _columns(self) -> list[dict[str, NDArray[Any]]]:
        return [mark.columns() for mark in self.marks]

    @cached_property
    def _colours(self) -> list[str]:
        """Marks with one label share a colour."""
        taken = {mark.colour for mark in self.marks}
        free = [colour for colour in theme.COLOURS if colour not in taken] or theme.COLOURS
        labels = list(dict.fromkeys(mark.label for mark in self.marks if mark.colour is None))
        return [mark.colour or free[labels.index(mark.label) % len(free)] for mark in self.marks]

    @cached_property
    def _labelled(self) -> dict[str, tuple[Mark, str]]:
        pairs = zip(self.marks, self._colours, strict=True)
        return {mark.label: (mark, colour) for mark, colour in pairs if mark.label}

    def _values(self, side: str) -> NDArray[Any]:
        found = [values for columns in self._columns for name, values in columns.items() if name[0] == side]
        return np.concatenate(found or [np.empty(0)])

    def _times(self, side: str) -> pd.Index | None:
        given = (getattr(mark, side) for mark in self.marks)
        return next((pd.Index(values) for values in given if np.ndim(values) and is_time(values)), None)

    def _scale(self, side: str) -> Scale:
        values = self._values(side)
        if values.dtype == object:
            return Names(values)
        if self._times(side) is not None:
            return Times(values)
        has_margin = side == "x" and not any(isinstance(mark, Bars) for mark in self.marks)
        return Numbers(values, getattr(self, side), margin=0.015 * has_margin, rounded=side == "y")

    def _axis_title(self, side: str, room: float) -> str:
        title, times = str(getattr(self, side)), self._times(side)
        if times is not None and not title:
            title = f"Local time ({zone})" if (zone := getattr(times, "tz", None)) else "Local time"
        return svg.shortened(title, room)

    def _drawn(self, width: int, titled: bool) -> tuple[str, float]:
        """All that is in its image, and the height of that."""
        x, y, edge = self._scale("x"), self._scale("y"), 12 if titled else 2
        values, labels = y.ticks(self.height)
        labels, y_title = [svg.shortened(each, width / 3) for each in labels], self._axis_title("y", self.height + 20)
        left = edge + _LINE_PX * bool(y_title) + max(map(svg.width_of, labels), default=0) + _GAP_PX
        legend, top = self._legend(min(left, 60), width - edge, edge + 28 * titled)
        frame = Frame(x, y, left, top + _GAP_PX, width - edge - left, self.height)

        parts = [legend, self._x_axis(frame)]
        if titled:
            title = svg.shortened(self.title, (width - 2 * edge) / 1.35)
            parts.append(svg.text(title, edge, edge + _GAP_PX, font_size=15, font_weight="bold"))
        for label, place in zip(labels, frame.places("y", values).tolist(), strict=True):
            parts.append(svg.text(label, left - 6, place, "end", theme.MUTED))
            parts += [] if isinstance(y, Names) else [_line(left, place, frame.right, place, theme.RULE)]
        if y_title:
            parts.append(svg.text(y_title, -frame.top - frame.height / 2, edge + 6, "middle", transform="rotate(-90)"))
        height = frame.bottom + _LINE_PX + 6 + edge
        if x_title := self._axis_title("x", frame.width):
            parts.append(svg.text(x_title, left + frame.width / 2, frame.bottom + 2 * _LINE_PX - 3, "middle"))
            height += _LINE_PX
        return "".join([*parts, self._marks(frame)]), height

    def _x_axis(self, frame: Frame) -> str:
        """Labels that would touch are thinned to every second one, or third, and so on."""
        values, labels = frame.x.ticks(frame.width)
        labels, places = [svg.shortened(each, frame.width / 3) for each in labels], frame.places("x", values)
        halves = np.array([svg.width_of(label) / 2 for label in labels])
        middles, every = places.clip(frame.left - _GAP_PX + halves, frame.right - halves), 1
        while (np.abs(np.diff(middles[::every])) < halves[::every][1:] + halves[::every][:-1] + 4).any():
            every += 1
        parts = [
            _line(place, frame.top, place, frame.bottom, theme.RULE) for place in places if isinstance(frame.y, Names)
        ]
        parts += [_line(place, frame.bottom, place, frame.bottom + 5, theme.GREY) for place in places]
        for label, middle in zip(labels[::every], middles[::every], strict=True):
            parts.append(svg.text(label, middle, frame.bottom + 15, "middle", theme.MUTED))
        return "".join([*parts, _line(frame.left, frame.bottom, frame.right, frame.bottom, theme.GREY)])

    def _legend(self, left: float, right: float, top: float) -> tuple[str, float]:
        """Entries run on like words. Also gives where it ends."""
        parts, x, y = [], left, top + _LINE_PX / 2
        for label, (mark, colour) in self._labelled.items():
            shown = svg.shortened(label, right - left - _SYMBOL_PX)
            if x > left and x + _SYMBOL_PX + svg.width_of(shown) > right:
                x, y = left, y + _LINE_PX
            parts += [mark.symbol(x + 10.0, y, colour), svg.text(shown, x + _SYMBOL_PX, y)]
            x += _SYMBOL_PX + svg.width_of(shown) + 2 * _GAP_PX
        return "".join(parts), y + _LINE_PX / 2 if parts else top

    def _marks(self, frame: Frame) -> str:
        layers = zip(self.marks, self._columns, self._colours, strict=True)
        drawn = "".join(mark.draw(frame, columns, colour) for mark, columns, colour in layers)
        if not (self.x.domain or self.y.domain):
            return svg.element("g", drawn, class_="role-mark")
        box = {"x": frame.left, "y": frame.top, "width": frame.width, "height": frame.height}
        name = "clip-" + "-".join(map(svg.pixels, box.values()))  # two charts on a page share it only if they are alike
        clip = svg.element("clipPath", svg.element("rect", "", **box), id=name)
        return clip + svg.element("g", drawn, class_="role-mark", clip_path=f"url(#{name})")


def save_charts(charts: Sequence[Chart], path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Write charts one above another as a PNG or SVG image, whole or not at all, and never over one of `inputs`."""
    check_output(path, suffixes=IMAGE_SUFFIXES)
    groups, top = "", 0.0
    for content, height in (chart._drawn(theme.WIDE_PX, titled=True) for chart in charts):
        groups += svg.element("g", content, transform=f"translate(0,{top:g})")
        top += height
    image = svg.image(groups, theme.WIDE_PX, top)
    with whole_file(path, inputs) as scratch:
        if Path(path).suffix.lower() == ".png":
            from vl_convert import svg_to_png

            scratch.write_bytes(svg_to_png(image, scale=2))
        else:
            scratch.write_text(image, encoding="utf-8")


def _line(x1: float, y1: float, x2: float, y2: float, colour: str) -> str:
    return svg.element("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=colour)
