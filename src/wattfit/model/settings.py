"""The constants that act after the fit. A model carries its own, so retuning them never changes a saved model."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

from wattfit.arrays import Floats
from wattfit.model.packing import packed_multiples, rounded, unpacked_multiples

_NETWORK_STEP = 1 / 256
LEARNED = Path(__file__).with_name("combination.json")  # written by benchmarks/fit_combination.py


@dataclass(frozen=True)
class ResidualSettings:
    """Stage 2. Sizes are in typical residuals or errors."""

    penalty: float = 11
    half_life_days: float = 750
    pooled_hours: float = 1.5
    huber: float = 1.2
    spread_huber: float = 5
    wild: float = 12  # beyond this a residual is clipped, a day is ignored, and three days are a new level
    like_weather: float = 0.3  # spreads of temperature within which two days count as alike
    guess: float = 0.4  # the share of the last days' residual that the regression is shrunk toward
    half_lives_days: tuple[float, ...] = (4, 14, 10, 21, 2.5)  # short, long, same kind, same weekday, roughness
    # Days more than this before the training window only train the mean, and in longer strides, which is quicker.
    recent_days: float = 364
    growth: float = 0.25  # it is solved again when the days that it has seen have grown by this share, or in four weeks


@dataclass(frozen=True)
class CalibrationSettings:
    """The bands of stages 1 and 2 alone, and what happens past the longest lead on record."""

    prior_days: float = 12  # with no more days than this, the errors' shape is mostly taken to be logistic
    fade_days: float = 30  # the half-life of a recent error
    settle_days: float = 15  # the half-life of the way from stage 1's latest level to its long run
    wander_refits: float = 7  # in which the level drifts by as much again as it is missed by from refit to refit


class Median(NamedTuple):
    """A member that is a weighted median over recent days."""

    days: str  # which count most: "all", or those of like "kind", "weekday", "weather" or "lead-up"
    half_life_days: float


@dataclass(frozen=True, eq=False)
class CombinationSettings:
    """Stage 3. `network` was learned for these members, so they change together."""

    network: Mapping[str, Floats]
    # The first three of the load, and the first of the residuals, lend their other quantiles to the bands.
    load_medians: tuple[Median, ...] = (
        Median("kind", 10),
        Median("all", 14),
        Median("lead-up", 25),
        Median("all", 1.5),
        Median("kind", 2),
        Median("kind", 5),
        Median("kind", 30),
        Median("weekday", 9),
        Median("weekday", 30),
        Median("weather", 18),
    )
    residual_medians: tuple[Median, ...] = (
        Median("all", 14),
        Median("all", 2.5),
        Median("kind", 7),
        Median("weekday", 21),
    )
    fade_days: tuple[int, int] = (14, 28)  # the leads between which it gives way to stages 1 and 2
    holiday_residuals: float = 6  # it has half its share of a day that the calendar sets this many residuals apart
    hot_warmth: tuple[float, float] = (0.9, 1.2)  # spreads of temperature at which heat begins to count, and is full
    hedge: float = 0.35  # the most that it gives back to stage 2


@dataclass(frozen=True, eq=False)
class Settings:
    """With no `combination`, the forecast is that of stages 1 and 2, as in models of format 1."""

    residual: ResidualSettings = ResidualSettings()
    calibration: CalibrationSettings = CalibrationSettings()
    combination: CombinationSettings | None = None

    def to_dict(self) -> dict[str, Any]:
        document = asdict(self)
        if self.combination:
            document["combination"]["network"] = packed_network(self.combination.network)
        return document

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        """Raises `KeyError`, `TypeError` or `ValueError` if the document is damaged."""
        combination = (saved := document["combination"]) and CombinationSettings(
            _unpacked_network(saved["network"]),
            tuple(Median(*each) for each in saved["load_medians"]),
            tuple(Median(*each) for each in saved["residual_medians"]),
            tuple(saved["fade_days"]),
            float(saved["holiday_residuals"]),
            tuple(saved["hot_warmth"]),
            float(saved["hedge"]),
        )
        residual = ResidualSettings(*_numbers(ResidualSettings, document["residual"]))
        calibration = CalibrationSettings(*_numbers(CalibrationSettings, document["calibration"]))
        return cls(residual, calibration, combination)


# Spelt out, so that a change to the defaults leaves the models of that format as they were.
FORMAT_1 = Settings(
    ResidualSettings(11, 750, 1.5, 1.2, 5, 12, 0.3, 0.4, (4, 14, 10, 21, 2.5), 1e6, 0),
    CalibrationSettings(12, 30, 15, 7),
)


@cache
def current_settings() -> Settings:
    return Settings(combination=CombinationSettings(_unpacked_network(json.loads(LEARNED.read_bytes()))))


def packed_network(network: Mapping[str, Floats]) -> dict[str, Any]:
    return {
        name: packed_multiples(rounded(values.astype(float), _NETWORK_STEP), _NETWORK_STEP)
        for name, values in network.items()
    }


def _unpacked_network(document: Mapping[str, Any]) -> dict[str, Floats]:
    return {name: unpacked_multiples(values, _NETWORK_STEP) for name, values in document.items()}


def _numbers(kind: Any, document: Mapping[str, Any]) -> list[Any]:
    values = [document[field.name] for field in fields(kind)]
    return [tuple(map(float, value)) if isinstance(value, list | tuple) else float(value) for value in values]
