"""From numbers, times and names to places along one side of a chart, and the ticks that label them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wattfit.arrays import Floats

DAY_MS = 86_400_000
Ticks = tuple[NDArray[Any], list[str]]  # values, and their labels
_UNIT_MS = {"m": 60_000, "h": 3_600_000, "D": DAY_MS, "M": 30.44 * DAY_MS, "Y": 365.25 * DAY_MS}
_TIME_STEPS = {
    "m": (1, 5, 15, 30),
    "h": (1, 3, 6, 12),
    "D": (1, 2, 7, 14),
    "M": (1, 2, 3, 6),
    "Y": (1, 2, 5, 10, 20, 50),
}


@dataclass(frozen=True)
class Axis:
    """An axis of times needs no title: it says that it shows local time, and of which zone."""

    title: str = ""
    unit: str | None = None
    _: KW_ONLY
    zero: bool = False  # always so for bars
    domain: tuple[float, float] | None = None
    format: str | None = None  # as Python's `format` takes it, such as ".0%" or "d"
    ticks: Sequence[float] | None = None

    def __str__(self) -> str:
        unit = f"°{self.unit}" if self.unit in ("C", "F") else self.unit
        return f"{self.title} ({unit})" if unit else self.title


class Scale(ABC):
    @abstractmethod
    def shares(self, values: NDArray[Any]) -> Floats:
        """How far along each is, from 0 to 1."""

    @abstractmethod
    def ticks(self, length_px: float) -> Ticks: ...


class Names(Scale):
    """Each is in the middle of its share of the side."""

    def __init__(self, values: NDArray[Any]) -> None:
        self._places = {name: place for place, name in enumerate(dict.fromkeys(values))}
        self.step = 1 / (len(self._places) + 0.2)

    def shares(self, values: NDArray[Any]) -> Floats:
        return np.array([(self._places[name] + 0.6) * self.step for name in values])

    def ticks(self, length_px: float) -> Ticks:
        return np.array(list(self._places), object), list(map(str, self._places))


class Numbers(Scale):
    def __init__(self, values: Floats, axis: Axis, *, margin: float = 0, rounded: bool = False) -> None:
        """Unless the axis has a domain, its ends are `rounded`, or a `margin` of the span beyond the values."""
        self._axis, (low, high) = axis, _extent(values)
        if low == high:
            low, high = low - (abs(low) / 10 or 1), high + (abs(high) / 10 or 1)
        if axis.zero:
            low, high = min(low, 0), max(high, 0)
        if rounded:
            step = _round_step((high - low) / 10)
            low, high = step * math.floor(low / step + 1e-9), step * math.ceil(high / step - 1e-9)
        self._low, self._high = axis.domain or (low - margin * (high - low), high + margin * (high - low))

    def shares(self, values: Floats) -> Floats:
        return (values - self._low) / (self._high - self._low or 1)

    def ticks(self, length_px: float) -> Ticks:
        (low, high), form = sorted((self._low, self._high)), self._axis.format
        step = _round_step((high - low) / max(5, length_px // 90))
        step = max(step, 1) if form and form.endswith("d") else step
        values = step * np.arange(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
        if self._axis.ticks is not None:
            values = np.array([tick for tick in self._axis.ticks if low <= tick <= high], float)
        form = form or (f"z,.{max(0, -math.floor(math.log10(step)))}f" if 1e-6 <= step < 1e12 else "z.6g")
        labels = (format(round(value) if form.endswith("d") else value, form) for value in values.tolist())
        return values, [label.replace("-", "−") for label in labels]


class Times(Scale):
    """Milliseconds on the local clock."""

    def __init__(self, values: Floats) -> None:
        first, last = _extent(values)
        self._first, self._last = (first, last) if first < last else (first - DAY_MS, last + DAY_MS)

    def shares(self, values: Floats) -> Floats:
        return (values - self._first) / (self._last - self._first)

    def ticks(self, length_px: float) -> Ticks:
        """Each is labelled by the largest unit of time that starts at it."""
        least_ms = (self._last - self._first) / max(6, length_px / 70)
        steps = ((unit, count) for unit, counts in _TIME_STEPS.items() for count in counts)
        unit, count = next(((unit, count) for unit, count in steps if count * _UNIT_MS[unit] >= least_ms), ("Y", 100))
        first, last = np.array([self._first, self._last]).astype("M8[ms]").astype(f"M8[{unit}]").astype(int)
        monday = 4 * (unit == "D" and count >= 7)
        times = np.arange(first - (first - monday) % count, last + 1, count).astype(f"M8[{unit}]").astype("M8[ms]")
        times = times[times.astype(float) >= self._first]
        labels = [
            (f"{time:%b}" if time.month > 1 else f"{time:%Y}")
            if unit in "MY"
            else (f"{time:%H:%M}" if time.hour or time.minute else f"{time.day} {time:%b}")
            for time in times.tolist()
        ]
        return times.astype(float), labels


def _extent(values: Floats) -> tuple[float, float]:
    values = values[np.isfinite(values)]
    return (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)


def _round_step(size: float) -> float:
    """The nearest of 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(size := size or 1))
    return power * min((1, 2, 5, 10), key=lambda factor: abs(math.log(factor * power / size)))
