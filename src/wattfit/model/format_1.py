"""Bring a saved model of format 1 up to format 2. It had no checksum, so its every field is checked here."""

import base64
import math
from dataclasses import asdict
from typing import Any

import numpy as np

from wattfit.arrays import Floats
from wattfit.model.calendar_format_1 import migrated_calendar
from wattfit.model.mos import WeatherSettings
from wattfit.model.packing import packed
from wattfit.model.record import Record
from wattfit.model.schedule import TrainingWindow
from wattfit.model.settings import FORMAT_1
from wattfit.reading.options import known_zone
from wattfit.units import require_unit

_LAG_DAYS = 35  # by which its record began before its training window
_RECORD_ARRAYS = ("residuals", "typical", "load", "off", "special", "warmth")
_TEXT, _MAYBE_TEXT, _MAYBE_LIST = (str,), (str, type(None)), (list, type(None))
_FIELDS: dict[str, Any] = {
    "loss": _TEXT,
    "meter": {"step_seconds": (int,), "timezone": _MAYBE_TEXT, "unit": _MAYBE_TEXT, "temperature_unit": _MAYBE_TEXT},
    "link": {"logarithmic": (bool,), "typical": (float,), "signed": (bool,)},
    "stations": {"weights": (dict,), "offsets": (dict,)},
    "metered": (list,),
    "seen_weather": _MAYBE_LIST,
    "design": {"holidays": (list,), "temperature": _MAYBE_LIST, "inputs": (dict,), "parts": (list,)},
    "era": {"first_day": (int,), "start": (int,), "block_days": (int,), "logarithmic": (bool,), "signed": (bool,)},
}


def migrated(document: dict[str, Any]) -> dict[str, Any]:
    """Raises `ValueError`, `LookupError` or `TypeError` if it is damaged."""
    _check_types(document, _FIELDS)
    _check_values(document)
    design, window, zone = document["design"], dict(document["era"]), document["meter"]["timezone"]
    window["refit_days"] = window.pop("block_days")
    arrays = [_unpacked(document["record"][name]) for name in _RECORD_ARRAYS]
    record = Record.of(TrainingWindow(**window), *arrays)
    off = record.off
    first_day = window["first_day"] - _LAG_DAYS
    calendar = migrated_calendar(document["calendar"], zone and known_zone(zone), design["holidays"], first_day, off)
    return document | {
        "calendar": calendar.to_dict(first_day + len(off)),
        "design": design | {"own_terms": {"terms": [], "products": []}},
        **{name: packed(_unpacked(document[name])) for name in ("coefficients", "long_run")},
        "record": record.to_dict(),
        "settings": FORMAT_1.to_dict(),
        "stages": {"known": 0, "leads": []},
        "window": window,
        "weather_settings": asdict(WeatherSettings(scenario_days=0, scenario_widening=0.7)),
        "bounds": None,
        "cleaning": None,
        "adjustments": [],
        "per": None,
    }


def _unpacked(data: dict[str, Any]) -> Floats:
    return np.frombuffer(base64.b64decode(data["base64"], validate=True), "<f8").reshape(data["shape"])


def _check_types(document: dict[str, Any], fields: dict[str, Any]) -> None:
    for name, kinds in fields.items():
        if isinstance(kinds, dict):
            _check_types(document[name], kinds)
        elif type(document[name]) not in kinds:
            raise ValueError(f"{name} can't be {str(document[name])[:40]!r}")


def _check_values(document: dict[str, Any]) -> None:
    meter, design, stations, era = (document[name] for name in ("meter", "design", "stations", "era"))
    for unit in filter(None, (meter["unit"], meter["temperature_unit"])):
        require_unit(unit)
    scales = [*design["inputs"].values(), *filter(None, [design["temperature"]])]
    numbers = [*stations["weights"].values(), *stations["offsets"].values(), *(document["seen_weather"] or ())]
    step = meter["step_seconds"]
    sound = {
        "step": step > 0
        and 86_400 % step == 0
        and len(document["metered"]) == 86_400 // (step if 3600 % step else 3600),
        "metered": all(type(each) is bool for each in document["metered"]),
        "link": 0 < document["link"]["typical"] < math.inf,
        "scale": all(math.isfinite(centre) and 0 < spread < math.inf for centre, spread in scales),
        "stations": stations["weights"].keys() == stations["offsets"].keys() and all(map(math.isfinite, numbers)),
        "weights": all(weight >= 0 for weight in stations["weights"].values()),
        "era": era["block_days"] > 0 and -25_000 < era["first_day"] < era["start"] < 85_000,
    }
    if not all(sound.values()):
        raise ValueError(f"its {min(sound, key=sound.__getitem__)} can't be right")
