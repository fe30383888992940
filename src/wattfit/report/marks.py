"""What a chart can show, and how each is drawn. Positions are numbers, times or names; NaN leaves a gap.

Long data are thinned to what the eye can resolve, so a page's size and time don't grow with the data.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wattfit.arrays import Floats, Ints
from wattfit.report import svg, theme
from wattfit.report.scales import DAY_MS, Names, Scale

MOST_POINTS = 1200
Columns = Mapping[str, NDArray[Any]]


def positions(values: Any) -> NDArray[Any]:
    """Floats or names. Times become milliseconds on the local clock, so that no other zone has a say."""
    index = pd.Index(values)
    if is_time(index):
        wall = pd.DatetimeIndex(index).tz_localize(None)
        return np.asarray((wall - pd.Timestamp(0)) / pd.Timedelta(milliseconds=1), dtype=float)
    return np.asarray(index.to_numpy(float, na_value=np.nan) if index.dtype.kind in "biuf" else index.astype(str))


def is_time(values: Any) -> bool:
    return pd.Index(values).inferred_type in ("datetime64", "datetime", "date")


class Frame(NamedTuple):
    """The plotted area, in pixels."""

    x: Scale
    y: Scale
    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height

    def places(self, side: str, values: NDArray[Any]) -> Floats:
        """Numbers go up the side, and names down it."""
        if side == "x":
            return self.left + self.width * self.x.shares(values)
        shares = self.y.shares(values)
        return self.top + self.height * (shares if isinstance(self.y, Names) else 1 - shares)

    def placed(self, columns: Columns) -> dict[str, Floats]:
        return {name: self.places(name[0], values) for name, values in columns.items()}


@dataclass(frozen=True, eq=False)
class Mark(ABC):
    x: Any
    y: Any
    _: KW_ONLY
    label: str = ""  # for the legend
    colour: str | None = None  # by default, the theme's next

    @abstractmethod
    def columns(self) -> dict[str, NDArray[Any]]:
        """What is drawn. The first letter of each name is its axis."""

    @abstractmethod
    def draw(self, frame: Frame, columns: Columns, colour: str) -> str:
        """As SVG."""

    def symbol(self, x: float, y: float, colour: str) -> str:
        """Its key in the legend, around this point."""
        return svg.element("rect", x=x - 6, y=y - 5, width=12, height=10, fill=colour)


@dataclass(frozen=True, eq=False)
class Line(Mark):
    """A line through points in the order given. `dash` picks one of the theme's patterns; 0 is solid."""

    _: KW_ONLY
    dash: int = 0
    width: float = 2.0

    def columns(self) -> dict[str, NDArray[Any]]:
        x, y = positions(self.x), positions(self.y)
        kept = _extremes(y, y)
        return {"x": x[kept], "y": y[kept]}

    def draw(self, frame: Frame, columns: Columns, colour: str) -> str:
        x, y = frame.placed(columns).values()
        # A point between two gaps is closed on itself, and shows as a dot.
        return self._stroke("".join(_path(x[run], y[run]) + "Z" * (len(run) == 1) for run in _runs(x + y)), colour)

    def symbol(self, x: float, y: float, colour: str) -> str:
        return self._stroke(_path([x - 10, x + 10], [y, y]), colour)

    def _stroke(self, path: str, colour: str) -> str:
        dashes = ",".join(map(str, theme.DASHES[self.dash % len(theme.DASHES)])) or None
        ends = {"stroke_dasharray": dashes, "stroke_linejoin": "round", "stroke_linecap": None if dashes else "round"}
        return svg.element("path", d=path, fill="none", stroke=colour, stroke_width=self.width, **ends)


@dataclass(frozen=True, eq=False)
class Band(Mark):
    """The area from `y` up to `high`. Draw the widest first."""

    high: Any

    def columns(self) -> dict[str, NDArray[Any]]:
        low, high = positions(self.y), positions(self.high)
        kept = _extremes(low, high)
        return {"x": positions(self.x)[kept], "y": low[kept], "y2": high[kept]}

    def draw(self, frame: Frame, columns: Columns, colour: str) -> str:
        x, low, high = frame.placed(columns).values()
        areas = (_path(x[np.r_[run, run[::-1]]], np.r_[low[run], high[run[::-1]]]) for run in _runs(x + low + high))
        return svg.element("path", d="".join(f"{area}Z" for area in areas), fill=colour)


@dataclass(frozen=True, eq=False)
class Dots(Mark):
    """Points. Of more than `most`, a fixed random sample is drawn, with the outermost ones."""

    _: KW_ONLY
    size: float = 22.0  # square pixels
    opacity: float = 0.55
    most: int = MOST_POINTS

    def columns(self) -> dict[str, NDArray[Any]]:
        x, y = positions(self.x), positions(self.y)
        kept = np.flatnonzero(_known(x) & _known(y))
        if len(kept) > self.most:
            outermost = [pick(axis[kept]) for axis in (x, y) for pick in (np.argmin, np.argmax)]
            sample = np.random.default_rng(0).choice(len(kept), self.most - len(outermost), replace=False)
            kept = kept[np.union1d(sample, outermost)]
        return {"x": x[kept], "y": y[kept]}

    def draw(self, frame: Frame, columns: Columns, colour: str) -> str:
        points, radius = zip(*frame.placed(columns).values(), strict=True), self.size**0.5 / 2
        dots = "".join(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius:.1f}"/>' for x, y in points)
        return svg.element("g", dots, fill=colour, fill_opacity=self.opacity)

    def symbol(self, x: float, y: float, colour: str) -> str:
        return svg.element("circle", cx=x, cy=y, r=4, fill=colour)


@dataclass(frozen=True, eq=False)
class Bars(Mark):
    """Bars that reach on from `base`. They stand up, or lie down where `y` holds the names. Times are their starts."""

    _: KW_ONLY
    base: Any = 0.0

    def columns(self) -> dict[str, NDArray[Any]]:
        x, y = positions(self.x), positions(self.y)
        base = np.broadcast_to(np.asarray(self.base, dtype=float), x.shape)
        if y.dtype == object:
            columns = {"y": y, "x": base, "x2": base + x}
        elif x.dtype == object:
            columns = {"x": x, "y": base, "y2": base + y}
        else:
            gaps = np.diff(np.unique(x))
            step = gaps.min() if len(gaps) else DAY_MS if is_time(self.x) else 1
            left = x + (0.08 if is_time(self.x) else -0.42) * step
            columns = {"x": left, "x2": left + 0.84 * step, "y": base, "y2": base + y}
        return {name: values[_known(x) & _known(y)] for name, values in columns.items()}

    def draw(self, frame: Frame, columns: Columns, colour: str) -> str:
        at = frame.placed(columns)
        for side, scale, length in (("x", frame.x, frame.width), ("y", frame.y, frame.height)):
            if isinstance(scale, Names):
                at[side], at[f"{side}2"] = (at[side] + share * scale.step * length for share in (-0.4, 0.4))
        corners = zip(*(at[name].tolist() for name in ("x", "y", "x2", "y2")), strict=True)
        bars = (f"M{x:.1f},{y:.1f}H{x2:.1f}V{y2:.1f}H{x:.1f}Z" for x, y, x2, y2 in corners)
        return svg.element("path", d="".join(bars), fill=colour)


@dataclass(frozen=True, eq=False)
class Rule(Line):
    """A line right across the chart, at one value of `x` or of `y`."""

    x: Any = None
    y: Any = None
    _: KW_ONLY
    colour: str | None = theme.GREY
    width: float = 1.2

    def columns(self) -> dict[str, NDArray[Any]]:
        return {"y": positions([self.y])} if self.x is None else {"x": positions([self.x])}

    def draw(self, frame: Frame, columns: Columns, colour: str) -> str:
        at = frame.placed(columns)
        x, y = np.broadcast_arrays(at.get("x", [frame.left, frame.right]), at.get("y", [frame.top, frame.bottom]))
        return self._stroke("".join(_path(x[run], y[run]) for run in _runs(x + y)), colour)


def stacked(x: Any, parts: Mapping[str, Any]) -> list[Bars]:
    """Bars for parts that add up: the positive ones pile up from zero, and the negative ones down."""
    top = bottom = np.zeros(len(x))
    bars = []
    for label, part in parts.items():
        values = np.nan_to_num(positions(part))
        bars.append(Bars(x, values, label=label, base=np.where(values < 0, bottom, top)))
        top, bottom = top + np.maximum(values, 0), bottom + np.minimum(values, 0)
    return bars


def _runs(values: Floats) -> list[Ints]:
    """The places of each stretch between gaps."""
    known = np.flatnonzero(np.isfinite(values))
    return np.split(known, np.flatnonzero(np.diff(known) > 1) + 1) if len(known) else []


def _path(x: Iterable[float], y: Iterable[float]) -> str:
    return "M" + " ".join(map("{:.1f},{:.1f}".format, x, y))


def _known(values: NDArray[Any]) -> NDArray[np.bool_]:
    return np.ones(len(values), bool) if values.dtype == object else np.isfinite(values)


def _extremes(low: Floats, high: Floats) -> Ints:
    """The places of the lowest and highest value in each stretch, so that thinning loses no peak and no long gap."""
    count = len(low)
    if count <= MOST_POINTS:
        return np.arange(count)
    length = -(-2 * count // MOST_POINTS)
    starts = np.arange(0, count, length)
    places = [np.array([0, count - 1])]
    for values in (-low, high):
        padded = np.full(len(starts) * length, -np.inf)
        padded[:count] = np.where(np.isnan(values), -np.inf, values)
        places.append(starts + padded.reshape(-1, length).argmax(axis=1))
    return np.unique(np.concatenate(places))
