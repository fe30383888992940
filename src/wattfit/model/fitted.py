"""A fitted model: the design, stage 1's coefficients as of one day, and the record that the later stages come from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from wattfit.arrays import Flags, Floats
from wattfit.data.cache import Cache
from wattfit.data.days import Days, mean_of_known
from wattfit.data.observed import Observed
from wattfit.model.bounds import Bounds
from wattfit.model.calendar import Calendar
from wattfit.model.calibration import Calibration
from wattfit.model.carried import Carried
from wattfit.model.components import Component
from wattfit.model.design import Design
from wattfit.model.design_matrix import DesignMatrix, predict, weather_content
from wattfit.model.evidence import TRACK_DAYS
from wattfit.model.link import Link
from wattfit.model.long_run import PAST_DAYS, LongRun
from wattfit.model.mos import WeatherSettings
from wattfit.model.pilot import Pilot
from wattfit.model.record import AHEAD_DAYS, Record
from wattfit.model.recurring import recurrences
from wattfit.model.residual_model import ResidualModel
from wattfit.model.schedule import TrainingWindow
from wattfit.model.seen_weather import SeenWeather
from wattfit.model.settings import Settings, current_settings
from wattfit.model.stations import Stations
from wattfit.model.structural import days_needed, fit_structure

_DESIGN_DAYS = 2 * 364  # of weather and load before a training window, to choose its design from
_LEADS = (0, 1, 2, 3, 4, 5, 6, 7, 10, AHEAD_DAYS)  # those in between use the next
_LEADS_AT_ONCE = 3  # they share their work, but each holds its samples in memory


@dataclass(frozen=True, eq=False)
class Model:
    design: Design
    stations: Stations
    link: Link
    coefficients: Floats  # (periods, columns)
    long_run: LongRun
    metered: Flags  # (periods,): the times of day that have been read
    seen_weather: SeenWeather | None
    record: Record
    refit: int
    weather_settings: WeatherSettings = field(default_factory=WeatherSettings)
    bounds: Bounds | None = None  # a model of format 1 has none
    settings: Settings = field(default_factory=current_settings)
    usual_known: int = 0  # the periods of its last day that had been read when it was fitted
    # A saved model has the stages for today and tomorrow at that time of issue, which spares it most of its work.
    saved_stages: Mapping[tuple[int, int], tuple[ResidualModel, Calibration]] = field(default_factory=dict)
    # What has been worked out so far, by the periods known. The models of one record share the first two.
    residual_models: dict[tuple[int, int], ResidualModel] = field(default_factory=dict)
    hindcasts: dict[int, dict[int, tuple[Floats, ...]]] = field(default_factory=dict)
    calibrations: dict[tuple[int, int], Calibration] = field(default_factory=dict)
    carried: Carried | None = None  # in the daily job

    @property
    def day(self) -> int:
        """The first day whose readings it hasn't learned from."""
        return self.record.window.refit_day(self.refit)

    def bounded_load(self, observed: Observed, values: Floats, errors: Floats) -> Floats:
        """The load where the structural model's `values` are missed by `errors`, both on the link's scale."""
        load = self.link.load(values + errors)
        return self.bounds.held(self.link, observed, values, load) if self.bounds else load

    def later_stages(self, known: int, leads: Iterable[int]) -> dict[int, tuple[ResidualModel, Calibration]]:
        """For forecasts each of `leads` days on from a day with `known` periods, or else the longest lead on record."""
        longest = self.day - self.record.window.first_day - self.record.warm_up_days - 7
        on_record = [days for days in _LEADS if days <= max(1, longest)]
        keys = {lead: (known, next((days for days in on_record if days >= lead), on_record[-1])) for lead in leads}
        if set(keys.values()) <= self.saved_stages.keys() and max(keys) <= max(on_record):
            return {lead: self.saved_stages[key] for lead, key in keys.items()}
        # The combination judges its members by their day-ahead errors.
        self._fit_residual_models(known, [lead for _, lead in keys.values()] + [1] * bool(self.settings.combination))
        window, prior_days = self.record.window, self.settings.calibration.prior_days
        for key in keys.values() - self.calibrations.keys():
            self.calibrations[key] = Calibration.of(
                self.residual_models[key], window, self.refit, self.link, prior_days
            )
        return {lead: (self.residual_models[key], self.calibrations[key]) for lead, key in keys.items()}

    def stages_to_dict(self) -> dict[str, Any]:
        # A model that has forecast further ahead will be asked to again.
        used = [lead for _, lead in (*self.calibrations, *self.saved_stages)]
        leads = range(min(max([1, *used]), 7) + 1)
        stages = self.later_stages(self.usual_known, leads) if self.settings.combination else {}
        recent = -(-TRACK_DAYS // self.record.window.refit_days) + 1  # refits that hindcasts are made with
        saved = [{"model": stage.to_dict(recent), "errors": errors.to_dict()} for stage, errors in stages.values()]
        return {"known": self.usual_known, "leads": saved}

    def with_stages(self, document: Mapping[str, Any]) -> "Model":
        known, prior_days = int(document["known"]), self.settings.calibration.prior_days
        stages = {
            (known, lead): (
                ResidualModel.from_dict(saved["model"], known, lead, self.refit),
                Calibration.from_dict(saved["errors"], prior_days),
            )
            for lead, saved in enumerate(document["leads"])
        }
        return replace(self, usual_known=known, saved_stages=stages)

    def residual_model(self, known: int, lead: int) -> ResidualModel:
        if (known, lead) in self.saved_stages:
            return self.saved_stages[known, lead][0]
        self._fit_residual_models(known, [lead])
        return self.residual_models[known, lead]

    def _fit_residual_models(self, known: int, leads: Iterable[int]) -> None:
        new, settings = (
            sorted({lead for lead in leads if (known, lead) not in self.residual_models}),
            self.settings.residual,
        )
        for start in range(0, len(new), _LEADS_AT_ONCE):
            group = new[start : start + _LEADS_AT_ONCE]
            for lead, samples in zip(group, self.record.samples(known, group, settings), strict=True):
                self.residual_models[known, lead] = ResidualModel.fit(self.record, known, lead, *samples, settings)


def fit_models(
    observed: Observed,
    components: Sequence[Component],
    calendar: Calendar,
    window: TrainingWindow,
    refits: list[int],
    cache: Cache | None = None,
) -> tuple[Mapping[int, Model], DesignMatrix]:
    """The model at each of `refits`, from one pass over the history, and the rows that the pass built."""
    design_days = window.start - _DESIGN_DAYS, window.start
    typical = float(mean_of_known(np.abs(observed.load.between(*design_days)), (0, 1)))
    link = Link(window.logarithmic, typical or 1.0, window.signed)
    load = Days(observed.load.first, link.of(observed.load.values))
    calendar = calendar.with_past(Days(window.first_day, load.between(window.first_day, window.start)))
    known_load, off = load.between(*design_days), calendar.columns(*design_days)["off"]
    stations = Stations.learn(observed, known_load, off, *design_days)
    weather, span = stations.weather(observed), days_needed(window, max(refits))
    # Without a variable that won't be known, the others' coefficients take up what they can of its effect.
    weather = replace(
        weather, inputs={name: days for name, days in weather.inputs.items() if observed.is_known_ahead(name)}
    )
    past_days = window.first_day, window.start
    recurring = recurrences(calendar, load.between(*past_days), weather.temperature.between(*past_days), past_days[0])
    calendar = replace(calendar, recurring=recurring)
    pilot = Pilot(known_load, weather.temperature.between(*design_days), off)
    if link.logarithmic and any(pilot.is_lowered_by(days.between(*design_days)) for days in observed.covariates):
        # Generation behind the meter takes off an amount, and not a share.
        link = replace(link, logarithmic=False)
        load = Days(observed.load.first, link.of(observed.load.values))

    def build() -> DesignMatrix:
        holidays = tuple(sorted(set(calendar.named_days(*span).values())))
        design = Design.learn(components, calendar, holidays, weather, *design_days, eased=True)
        return DesignMatrix(design, weather, *span)

    # Rows are kept for days after the refit too, which a forecast from this same history goes on to use.
    content = [window[:3], components, calendar]
    content += weather_content(weather, min(span[0], design_days[0]), span[1])
    matrix = cache.once("design matrix", content, build) if cache else build()
    coefficients, record = fit_structure(matrix, load, window, max(refits), pilot.penalty_multiplier(), cache)

    models: dict[int, Model] = {}
    shared: dict[str, Any] = {"residual_models": {}, "hindcasts": {}}
    for refit in refits:
        day, latest = window.refit_day(refit), coefficients[refit]
        past = record.load[: day - span[0]]
        read = ~np.isnan(past)
        seen = SeenWeather.of(weather.temperature.between(span[0], day), read) if matrix.design.temperature else None
        structure = predict(matrix.rows(max(span[0], day - PAST_DAYS), day), latest)
        residuals, bounds = (
            past[-PAST_DAYS:] - structure,
            Bounds.learn(observed, link, day, past[-PAST_DAYS:], structure),
        )
        fitted = (
            latest,
            LongRun.fit(residuals, record.typical[refit], latest[:, matrix.design.trend]),
            read.sum(0) >= 5,
            seen,
        )
        models[refit] = Model(matrix.design, stations, link, *fitted, record, refit, bounds=bounds, **shared)
    return models, matrix
