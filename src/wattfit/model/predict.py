"""Apply a model's stages to the days that some forecasts cover."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wattfit.arrays import Floats, Ints
from wattfit.data.observed import Cutoff, Observed
from wattfit.linear import Absolute, Loss, Quantile, Squared
from wattfit.model import combination
from wattfit.model.calibration import Calibration
from wattfit.model.combination import Bands, Hindcasts
from wattfit.model.design_matrix import DesignMatrix, predict
from wattfit.model.evidence import TRACK_DAYS
from wattfit.model.fitted import Model
from wattfit.model.members import LEVELS, YEAR_AGO_DAYS, Members, Timeline
from wattfit.model.outlook import EVEN_LEVELS, DayOutlook
from wattfit.model.packing import rounded
from wattfit.model.record import LOAD_STEP, WARMTH_STEP
from wattfit.model.residual_lags import LAG_DAYS, Kinds, Recent
from wattfit.model.structure_ahead import Structure
from wattfit.model.within_hour import WithinHour


class Request(NamedTuple):
    """One forecast: the history as of its issue, stage 1's view of the days ahead, and the rows of the grid wanted."""

    observed: Observed
    cutoff: Cutoff
    structure: Structure
    rows: Ints


class _Correction(NamedTuple):
    """What later stages make of one day's periods, on the link's scale."""

    expected: Floats  # stage 2's residual
    spread: Floats  # the size of the error that stage 2 leaves
    errors: Calibration
    combined: Floats  # what the combination adds to stage 2
    bands: Bands | None = None


def predict_days(model: Model, loss: Loss, matrix: DesignMatrix, requests: Sequence[Request]) -> list[list[DayOutlook]]:
    """Each request's days. Requests are in order of issue, and `matrix` has the rows of the days before them."""
    outlooks: list[list[DayOutlook]] = [[] for _ in requests]
    latest = _Latest(model, matrix, requests)
    for known in {request.cutoff.known for request in requests}:
        chosen = [index for index, request in enumerate(requests) if request.cutoff.known == known]
        for index, days in zip(chosen, _Batch(latest, [requests[index] for index in chosen]).days(loss), strict=True):
            outlooks[index] = days
    return outlooks


class _Latest:
    """A model's record, carried on by the readings since its refit."""

    def __init__(self, model: Model, matrix: DesignMatrix, requests: Sequence[Request]) -> None:
        self.model, last = model, requests[-1]
        reach = YEAR_AGO_DAYS + TRACK_DAYS if model.settings.combination else LAG_DAYS
        first, stop = requests[0].cutoff.day - reach, last.cutoff.day + 1
        self.start = max(first, model.day - LAG_DAYS)
        rows, usable = matrix.rows(self.start, stop), matrix.usable(self.start, stop)
        self.load = np.where(usable, model.link.of(last.observed.load.between(self.start, stop)), np.nan)
        self.residuals = self.load - predict(rows, model.coefficients)
        arrays = model.record.between(first, stop)
        fresh = rounded(self.load, LOAD_STEP), rows.off, rows.special, rounded(rows.warmth, WARMTH_STEP)
        for array, values in zip(arrays, fresh, strict=True):
            array[self.start - first :] = values
        self.timeline = Timeline(first, arrays[0], Kinds(*map(np.nan_to_num, arrays[1:])))

    def hindcasts(self, known: int, first: int, stop: int) -> Hindcasts:
        """For the days from `first` up to `stop`. The models of a replay hand on those that they have made."""
        model, record = self.model, self.model.record
        made = model.hindcasts.get(known, {})
        if model.carried:
            # All that hindcasts read, apart from the model itself.
            lately = self.timeline.load, *self.timeline.kinds
            inputs = [each[self.start - self.timeline.first :] for each in lately]
            inputs.append(rounded(self.residuals, record.steps[model.refit]))
            marks = model.carried.marks(known, self.start, np.column_stack(inputs))
            made = model.carried.recall(marks)
        days = np.array([day for day in range(first, stop) if day not in made], int)
        if len(days):
            refits = ((days - record.window.first_day) // record.window.refit_days).clip(0, model.refit)
            residuals = record.up_to(days)
            fresh = days >= model.day
            behind = days[fresh, None] + np.arange(-LAG_DAYS, 1) - self.start
            residuals[fresh] = rounded(self.residuals[behind], record.steps[model.refit])
            day_ahead = model.residual_model(known, 1)
            new = Hindcasts.of(days, residuals, refits, self.timeline, record, day_ahead, model.settings)
            made = made | dict(zip(days.tolist(), zip(*new, strict=True), strict=True))
        made = {day: made[day] for day in range(first, stop)}
        if model.carried:
            model.carried.keep(marks, made)
        elif model.refit < len(record.typical) - 1:  # the record has the same readings, which are now final
            model.hindcasts[known] = {day: rows for day, rows in made.items() if day < stop - 1}
        return Hindcasts(*map(np.array, zip(*made.values(), strict=True)))


class _Batch:
    """Forecasts whose last days have the same number of periods read. None has a later reading within its reach."""

    def __init__(self, latest: _Latest, requests: Sequence[Request]) -> None:
        self._latest, self._model, self._requests = latest, latest.model, requests
        self._known = requests[0].cutoff.known
        self._days = np.array([request.cutoff.day for request in requests])
        behind = self._days[:, None] + np.arange(1 - LAG_DAYS, 1)
        self._residuals, self._past = latest.residuals[behind - latest.start], latest.timeline.kinds_on(behind)
        for index, (_, cutoff, structure, _) in enumerate(requests):
            if cutoff.day == structure.first:  # the rest of this day's weather is not yet known
                self._residuals[index, -1] = latest.load[cutoff.day - latest.start] - structure.values[0, 0]
                self._past.warmth[index, -1] = rounded(structure.kinds.warmth[0], WARMTH_STEP)

        self._parts = [dict(_by_day(request)) for request in requests]
        # From here on, arrays have a row for each day of each request.
        pairs = [(index, day) for index, parts in enumerate(self._parts) for day in parts]
        self._owners, days = np.array(pairs).T
        self._leads = days - self._days[self._owners]
        places = [(requests[index].structure, day - requests[index].structure.first) for index, day in pairs]
        self._structural = np.array([structure.values[:, place].mean(0) for structure, place in places])
        kinds = [[values[place] for values in structure.kinds] for structure, place in places]
        self._target = Kinds(*map(np.array, zip(*kinds, strict=True)))

    def days(self, loss: Loss) -> Iterator[list[DayOutlook]]:
        corrections = iter(self._combined(self._corrected()))
        for request, parts, off in zip(self._requests, self._parts, self._past.off, strict=True):
            observed, link = request.observed, self._model.link
            within = WithinHour(observed, link, request.cutoff, off) if observed.slots_per_period > 1 else None
            yield [
                _day(self._model, loss, request, day, rows, next(corrections), within) for day, rows in parts.items()
            ]

    def _corrected(self) -> list[_Correction]:
        """Stage 2: the residual to expect in each period, and the size of the error that will be left."""
        model, settings = self._model, self._model.settings.calibration
        stages = model.later_stages(self._known, self._leads.tolist())
        if not all(len(errors) for _, errors in stages.values()):
            cause = "There are too few days of readings, with their weather, to measure errors on"
            raise self._requests[0].observed.error("too-little-history", cause, "Give more history")
        typical = model.record.typical[np.full(len(self._days), model.refit)]
        recent = Recent(self._residuals, typical, self._past, self._known, model.settings.residual)
        corrections = {}
        for lead, (residual_model, errors) in stages.items():
            rows = np.flatnonzero(self._leads == lead)
            owners = self._owners[rows]
            # `recent` takes a day for each request. Those with none at this lead borrow one, and are then left out.
            targets = np.full(len(self._days), rows[0])
            targets[owners] = rows
            lags = recent.lags(Kinds(*(values[targets] for values in self._target)), lead)
            expected, spread = (values[owners] for values in residual_model.apply(lags, model.refit))
            if (beyond := lead - residual_model.lead) > 0:
                # Past the longest lead on record, recent errors fade, and the level wanders off.
                shift = recent.shift[owners, None]
                expected = shift + (expected - shift) * 0.5 ** (beyond / settings.fade_days)
                long_run = np.array([model.long_run.after(day + lead - model.day) for day in self._days[owners]])
                expected += long_run * (1 - 0.5 ** (beyond / settings.settle_days))
                wander_days = settings.wander_refits * model.record.window.refit_days
                wander = model.record.level_variance(model.refit) * beyond / wander_days
                spread = np.sqrt(spread**2 + wander / errors.deviation**2)
            for row, residual, size in zip(rows.tolist(), expected, spread, strict=True):
                corrections[row] = _Correction(residual, size, errors, np.zeros_like(residual))
        return [corrections[row] for row in range(len(self._leads))]

    def _combined(self, corrections: list[_Correction]) -> list[_Correction]:
        """Stage 3, for the days that it has a share in."""
        settings = self._model.settings.combination
        if settings is None or not len(rows := np.flatnonzero(self._leads < settings.fade_days[1])):
            return corrections
        owners, leads, target = self._owners[rows], self._leads[rows], Kinds(*(each[rows] for each in self._target))
        source = Members(self._latest.timeline, self._days[owners], self._known, leads, target, self._residuals[owners])
        source.past.warmth[:, -1] = self._past.warmth[owners, -1]
        first = int(self._days[0]) + 1 - TRACK_DAYS
        hindcasts = self._latest.hindcasts(self._known, first, int(self._days[-1]) + 1)
        structural = self._structural[rows]
        expected, spread = (np.array([corrections[row][field] for row in rows]) for field in (0, 1))
        record, logarithmic = self._model.record, self._model.link.logarithmic
        found = combination.gather(
            source, structural, expected, spread, hindcasts, first, record, logarithmic, settings
        )
        quantiles = combination.combined(*found, settings)
        widths = spread * np.array([corrections[row].errors.width for row in rows])[:, None]
        quantiles = combination.rescaled(quantiles, widths, target.warmth, found[0], settings)
        quantiles = combination.hedged(quantiles, structural + expected, found[0], settings)
        apart, design = self._set_apart()[rows], self._model.design
        if design.own_terms.names or design.inputs.keys() & self._requests[0].observed.planned:
            # The user knows of something that the medians don't, such as a rare event.
            apart = np.fmax(apart, source.unlike_lately(structural) / self._model.record.typical[self._model.refit])
        usual = 1 / (1 + (apart / settings.holiday_residuals) ** 4)
        for row, lead, own, corrected, kept in zip(rows, leads, quantiles, structural + expected, usual, strict=True):
            if kept < 0.999:
                alone = corrected + corrections[row].errors.quantiles(LEVELS)[:, None] * corrections[row].spread
                own = kept * own + (1 - kept) * alone
            median, bands = combination.median_and_bands(own, lead, settings)
            corrections[row] = corrections[row]._replace(combined=bands.share * (median - corrected), bands=bands)
        return corrections

    def _set_apart(self) -> Floats:
        """How far the holiday terms put each day from the week before its issue, in typical residuals.

        Recent weeks' load says little of a day like that, and stage 1 has its past years.
        """
        model, first, days = self._model, int(self._days[0]) - 7, self._days[self._owners] + self._leads
        effects = model.design.holiday_effects(model.coefficients, first, int(days.max()) + 1)
        lately = np.median(effects[self._days[:, None] - first - np.arange(7)], axis=1)[self._owners]
        return np.asarray(np.abs(effects[days - first] - lately).mean(1) / model.record.typical[model.refit])


def _by_day(request: Request) -> Iterator[tuple[int, Ints]]:
    days = request.observed.grid.day[request.rows]
    for day in range(days[0], days[-1] + 1):
        if len(rows := request.rows[slice(*days.searchsorted([day, day + 1]))]):
            yield day, rows


def _day(
    model: Model, loss: Loss, request: Request, day: int, rows: Ints, correction: _Correction, within: WithinHour | None
) -> DayOutlook:
    observed, structure, link = request.observed, request.structure, model.link
    expected, spread, errors, combined, bands = correction
    index = day - structure.first
    centres, jitter = structure.values[:, index] + expected + combined, np.zeros(observed.grid.slots)
    if len(centres) > 1 and np.ptp(centres, axis=0).max() < 1e-12:  # the scenarios haven't begun to differ
        centres = centres[:1]
    if within:
        centres, jitter = within.spread_out(centres, day, float(structure.kinds.off[index]))

    slots = observed.grid.slot[rows]
    periods = slots // observed.slots_per_period
    centres = np.where(model.metered[periods], centres[:, slots], np.nan)
    spread, jitter, share = spread[periods], jitter[slots], bands.share if bands else 0
    point: Floats | float = 0
    if share < 1:
        # The calibration's own regression says how many spreads to add, for the median and for the loss.
        slope, to_median = link.slope(centres), (1 - share) * errors.median_offset * spread
        medians = link.bounded(link.load(centres) + slope * to_median)
        reach = np.hypot(spread, jitter / errors.deviation) if isinstance(loss, Quantile) else spread
        point = link.bounded(medians + (errors.offset(loss) - errors.median_offset) * slope * reach).mean(0)
        centres = link.of(medians) if link.logarithmic else centres + to_median

    bands = bands and bands._replace(reach=bands.reach[:, periods])
    weather_error = structure.weather_error[index, periods]
    outlook = DayOutlook(
        day, rows, periods, centres[0], centres, spread, weather_error, jitter, errors, combined[periods], bands
    )
    if len(centres) > 1 and not isinstance(loss, Squared):
        level = loss.level if isinstance(loss, Quantile) else 0.5  # of all the scenarios together
        return replace(outlook, point=link.load(outlook.quantiles(np.array([level]))[0]))
    own = _least_loss(outlook, loss, link.load) if share else 0
    return replace(outlook, point=np.asarray(share * own + (1 - share) * point))


def _least_loss(outlook: DayOutlook, loss: Loss, to_load: Callable[[Floats], Floats]) -> Floats:
    """The load with the least expected loss. The weather is taken as given, so that a replay is the same as live."""
    median = to_load(outlook.centres[0])
    if isinstance(loss, Absolute):
        return median
    if isinstance(loss, Quantile):
        sure = replace(outlook, weather_error=np.zeros_like(outlook.weather_error))
        return to_load(sure.quantiles(np.array([loss.level]))[0])
    outcomes = to_load(outlook.centres[:, None] + outlook.own_errors(EVEN_LEVELS)).reshape(-1, len(median))
    if isinstance(loss, Squared):
        return np.asarray(outcomes.mean(0))
    low, high = outcomes.min(0), outcomes.max(0)
    for _ in range(40):  # a convex loss, so each step rules out a third. Of equal answers, the median is nearest
        points = np.array([2 * low + high, low + 2 * high]) / 3
        left, right = loss.values(outcomes - points[:, None]).mean(1) + 1e-9 * np.abs(points - median)
        low, high = np.where(left > right, points[0], low), np.where(left > right, high, points[1])
    return np.asarray((low + high) / 2)
