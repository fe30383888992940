"""The examples that the combination's network learns from: a meter's forecasts, and what came."""

import numpy as np

from wattfit.data.observed import Observed
from wattfit.model import Cache, ModelSpec, combination
from wattfit.model.evidence import TRACK_DAYS
from wattfit.model.fitted import fit_models
from wattfit.model.members import YEAR_AGO_DAYS, Members, Timeline
from wattfit.model.named_days import calendar_for
from wattfit.model.record import AHEAD_DAYS
from wattfit.model.residual_lags import LAG_DAYS, Kinds, Recent
from wattfit.model.schedule import Schedule

_MOST_DAYS = 1100  # of one meter
_BATCH_DAYS = 56


def fitted(history, holidays, cache=None):
    """A model whose record runs to the end of the history."""
    observed = Observed(history)
    day = observed.cutoff(int(history.read_until.timestamp())).day
    window = Schedule(observed).window_at(day)
    refit, calendar = window.refit_of(day) + 1, calendar_for(holidays, history)[0]
    return fit_models(observed, ModelSpec().components, calendar, window, [refit], cache or Cache())[0][refit]


def issue_days(model):
    record = model.record
    last = record.window.first_day - LAG_DAYS + np.flatnonzero(~np.isnan(record.load).all(1))[-1]
    return np.arange(max(record.window.first_day + max(19, record.warm_up_days), last - _MOST_DAYS), last)


def examples(model, days, known, leads):
    """Batches of forecasts issued on `days`, which are consecutive, with `known` periods read and one of `leads` each.

    Each has what `combination.gather` gives and the load that came, on the link's scale.
    """
    record, settings = model.record, model.settings
    first = days[0] + 1 - TRACK_DAYS
    load, *kinds = record.between(first - YEAR_AGO_DAYS - 1, days[-1] + AHEAD_DAYS + 1)
    timeline = Timeline(first - YEAR_AGO_DAYS - 1, load, Kinds(*map(np.nan_to_num, kinds)))
    day_ahead, made = model.residual_model(known, 1), []
    for batch in _batches(np.arange(first, days[-1] + 1)):
        refits = record.window.refit_of(batch).clip(0)
        made.append(combination.Hindcasts.of(batch, record.up_to(batch), refits, timeline, record, day_ahead, settings))
    hindcasts = combination.Hindcasts(*map(np.concatenate, zip(*made, strict=True)))

    for turn, lead in enumerate(leads):
        for batch in _batches(days[turn :: len(leads)]):
            refits, place = np.divmod(batch - record.window.first_day, record.window.refit_days)
            target, residuals = timeline.kinds_on(batch + lead), record.up_to(batch)[:, 1:]
            source = Members(timeline, batch, known, np.full(len(batch), lead), target, residuals)
            recent = Recent(residuals, record.typical[refits], source.lately, known, settings.residual)
            expected, spread = model.residual_model(known, lead).apply(recent.lags(target, lead), refits)
            came = timeline.load_on(batch + lead)
            structural = np.nan_to_num(came - record.residuals[refits, place + LAG_DAYS + lead])
            came[:, : known if lead == 0 else 0] = came[np.isnan(residuals[:, -3:]).all((1, 2))] = np.nan
            found = combination.gather(
                source,
                structural,
                expected,
                spread,
                hindcasts,
                first,
                record,
                model.link.logarithmic,
                settings.combination,
            )
            yield *found, came


def _batches(days):
    return [days[start : start + _BATCH_DAYS] for start in range(0, len(days), _BATCH_DAYS)]
