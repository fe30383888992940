"""A model as JSON, with its settings and its calendar, so that no later release changes its forecasts."""

import hashlib
import json
import marshal
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from wattfit.data.adjustments import Adjustment, KnownChanges
from wattfit.data.days import Days, day_date
from wattfit.errors import DataError, Finding
from wattfit.linear import Loss, parse_loss
from wattfit.model import format_1
from wattfit.model.bounds import Bounds
from wattfit.model.calendar import Calendar
from wattfit.model.conforming import Meter
from wattfit.model.design import Design, Scale
from wattfit.model.fitted import Model
from wattfit.model.link import Link
from wattfit.model.long_run import LongRun
from wattfit.model.mos import WeatherSettings
from wattfit.model.packing import packed, unpacked
from wattfit.model.record import AHEAD_DAYS, Record
from wattfit.model.residual_lags import LAG_DAYS
from wattfit.model.schedule import TrainingWindow
from wattfit.model.seen_weather import SeenWeather
from wattfit.model.settings import LEARNED, Settings, current_settings
from wattfit.model.stations import Stations
from wattfit.model.weather import Weather
from wattfit.reading.options import known_zone
from wattfit.terms import FeatureMap

FORMAT, VERSION = "wattfit-model", 2
FLEET_OPENING = b'{"format": "wattfit-fleet",'  # how a file with a model for each of many series begins
_BEFORE_CHECKSUM = ',"sha256":'
Parsed = TypeVar("Parsed")


class Saved(NamedTuple):
    model: Model
    meter: Meter
    loss: Loss
    cleaning: str | None
    changes: KnownChanges  # those that were undone for the fit


def to_json(saved: Saved) -> str:
    model, meter, loss, cleaning, changes = saved
    design, record = model.design, model.record
    try:
        own_terms = design.own_terms.to_dict()
    except ValueError as error:
        raise DataError(Finding("bad-option", f"This model can't be saved: {error}", "Give it as an input")) from None
    document = {
        "format": FORMAT,
        "version": VERSION,
        "fitted_until": day_date(model.day).isoformat(),
        "loss": str(loss),
        "cleaning": cleaning,
        "adjustments": [asdict(each) for each in changes.adjustments],
        "per": changes.per,
        "weather_settings": asdict(model.weather_settings),
        "meter": asdict(meter),
        "calendar": design.calendar.to_dict(model.day),
        "link": asdict(model.link),
        "stations": asdict(model.stations),
        "metered": model.metered.tolist(),
        "seen_weather": model.seen_weather,
        "bounds": model.bounds and model.bounds.to_dict(),
        "design": {
            "holidays": design.holidays,
            "temperature": design.temperature,
            "inputs": design.inputs,
            "daily_terms": design.daily_terms.to_dict(),
            "weather_terms": design.weather_terms.to_dict(),
            "own_terms": own_terms,
            "parts": design.parts,
        },
        "coefficients": packed(model.coefficients),
        "long_run": packed(model.long_run.coefficients),
        "window": record.window._asdict(),
        "record": record.to_dict(),
        "settings": _settings_to_dict(model.settings),
        "stages": model.stages_to_dict(),
    }
    body = _body(document)
    return f'{body}{_BEFORE_CHECKSUM}"{_checksum(body)}"}}\n'


def _settings_to_dict(settings: Settings) -> dict[str, Any]:
    """The network that comes with wattfit is a quarter of a model, and the same in all, so it is only named."""
    own, learned = settings.combination, current_settings().combination
    if not (own and learned and own.network.keys() == learned.network.keys()) or not all(
        np.array_equal(values, learned.network[name]) for name, values in own.network.items()
    ):
        return settings.to_dict()
    document = replace(settings, combination=replace(own, network={})).to_dict()
    document["combination"]["network"] = _network_in(LEARNED)[0]
    return document


def _settings_from_dict(document: dict[str, Any]) -> Settings:
    if document["combination"] and isinstance(name := document["combination"]["network"], str):
        networks = dict(map(_network_in, LEARNED.parent.glob("combination*.json")))
        if name not in networks:
            raise DataError(Finding("bad-model", "This model is from another version of wattfit", "Upgrade wattfit"))
        document["combination"]["network"] = networks[name]
    return Settings.from_dict(document)


@cache
def _network_in(path: Path) -> tuple[str, dict[str, Any]]:
    """Its name, which is a checksum, and its document. Those of earlier releases stay beside the current one."""
    document = json.loads(path.read_bytes())
    return _checksum(_body(document)), document


def _body(document: dict[str, Any]) -> str:
    """What comes before the checksum, and what that is of."""
    return json.dumps(document, allow_nan=False, separators=(",", ":"))[:-1]


def _checksum(body: str) -> str:
    return hashlib.sha256(body.encode()).hexdigest()


def holds_fleet(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(FLEET_OPENING)) == FLEET_OPENING
    except OSError:
        return False


def from_file(path: Path, span: tuple[int, int] = (0, -1)) -> Saved:
    """`span` is the model's offset and length in bytes, in a file that holds several."""
    if span[0] == 0 and holds_fleet(path):
        fix = "Fit this series alone, or use wattfit.FleetModels"
        raise DataError(Finding("bad-model", "These are the models of a fleet", fix, str(path)))
    try:
        with path.open("rb") as file:
            file.seek(span[0])
            return from_json(file.read(span[1]), str(path))
    except OSError as error:
        raise DataError(Finding("bad-model", f"This can't be read: {error.strerror}", file=str(path))) from None


def from_json(text: str | bytes, file: str | None = None) -> Saved:
    def refusal(cause: str, fix: str = "Give a file that wattfit fit wrote") -> DataError:
        return DataError(Finding("bad-model", cause, fix, file))

    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        raise refusal("This is not JSON, or is cut short") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise refusal("This is not a wattfit model")
    if (version := document.get("version")) not in (1, VERSION):
        raise refusal(f"This model has format version {version}, and {VERSION} is the newest known", "Upgrade wattfit")
    try:
        if version == 1:
            return _tried(_checked(_rebuilt(format_1.migrated(document))))
        saved, as_written = document.pop("sha256"), text if isinstance(text, str) else text.decode(errors="replace")
        # Only a file that has been laid out anew needs writing out again.
        if saved != _checksum(as_written.rpartition(_BEFORE_CHECKSUM)[0]) and saved != _checksum(_body(document)):
            raise ValueError("it has changed since it was saved")
        return _checked(_rebuilt(document))
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise refusal(f"This model is damaged ({error})", "Run wattfit fit again") from None


def from_document(document: dict[str, Any]) -> Saved:
    """From JSON that is parsed already, and known to be whole and of this release."""
    return _rebuilt(document)


def _tried(saved: Saved) -> Saved:
    """Only a run of its terms shows that they are whole."""
    model = saved.model
    design, periods = model.design, len(model.metered)
    usual = {name: Days(model.day, np.full((1, periods), scale.centre)) for name, scale in design.inputs.items()}
    temperature = Days(model.day, np.full((1, periods), design.temperature.centre if design.temperature else 0.0))
    with np.errstate(all="ignore"):
        rows = design.rows(Weather(temperature, inputs=usual), model.day, model.day + 1).matrix
    numbers = rows, model.long_run.coefficients, model.record.off, model.record.warmth
    if not all(np.isfinite(each).all() for each in numbers):
        raise ValueError("its terms can't be worked out")
    return saved


def _rebuilt(document: dict[str, Any]) -> Saved:
    meter = Meter(**document["meter"])
    design = _shared(_design, (document["design"], document["calendar"], meter.timezone))
    record = Record.from_dict(TrainingWindow(**document["window"]), document["record"])
    model = Model(
        design,
        Stations(**document["stations"]),
        Link(**document["link"]),
        unpacked(document["coefficients"]),
        LongRun(unpacked(document["long_run"])),
        np.array(document["metered"], bool),
        document["seen_weather"] and SeenWeather(*map(float, document["seen_weather"])),
        record,
        len(record.typical) - 1,
        WeatherSettings(**document["weather_settings"]),
        bounds=document["bounds"] and Bounds.from_dict(document["bounds"]),
        settings=_shared(_settings_from_dict, document["settings"]),
    )
    model = model.with_stages(document["stages"])
    changes = KnownChanges(tuple(Adjustment(**each) for each in document["adjustments"]), document["per"])
    return Saved(model, meter, parse_loss(document["loss"]), document["cleaning"], changes)


def _design(parts: tuple[dict[str, Any], dict[str, Any], str | None]) -> Design:
    saved, calendar, zone = parts
    return Design(
        _shared(Calendar.from_dict, calendar, zone and known_zone(zone)),
        tuple(saved["holidays"]),
        saved["temperature"] and Scale(*saved["temperature"]),
        {name: Scale(*scale) for name, scale in saved["inputs"].items()},
        _shared(FeatureMap.from_dict, saved["daily_terms"]),
        _shared(FeatureMap.from_dict, saved["weather_terms"]),
        FeatureMap.from_dict(saved["own_terms"]),
        tuple(saved["parts"]),
    )


def _shared(parse: Callable[..., Parsed], saved: Any, *more: str | None) -> Parsed:
    """The models of a fleet have much in common, which is parsed once."""
    parsed: Parsed = _parsed(parse, marshal.dumps(saved, 2), *more)  # the quickest way to something hashable
    return parsed


@lru_cache(maxsize=16)
def _parsed(parse: Callable[..., Any], saved: bytes, *more: str | None) -> Any:
    return parse(marshal.loads(saved), *more)


def _checked(saved: Saved) -> Saved:
    model = saved.model
    record, periods = model.record, len(model.metered)
    refits, length = len(record.typical), record.window.refit_days
    days = LAG_DAYS + refits * length + AHEAD_DAYS
    if (
        model.coefficients.shape != (periods, len(model.design.names))
        or not np.isfinite(model.coefficients).all()
        or model.long_run.after(0).shape != (periods,)
        or record.residuals.shape != (refits, LAG_DAYS + length + AHEAD_DAYS, periods)
        or {record.load.shape, record.warmth.shape} != {(days, periods)}
        or {record.off.shape, record.special.shape} != {(days,)}
    ):
        raise ValueError("its arrays don't fit together")
    return saved
