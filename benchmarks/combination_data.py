"""The examples that the combination's network learns from: forecasts of public and simulated meters, and what came."""

from dataclasses import replace

import numpy as np
import pandas as pd
from common import data_folder, public_sets

import wattfit
from wattfit.data.observed import Observed
from wattfit.data.resampling import resample
from wattfit.model import Cache, ModelSpec, combination
from wattfit.model.evidence import TRACK_DAYS
from wattfit.model.fitted import fit_models
from wattfit.model.members import YEAR_AGO_DAYS, Members, Timeline
from wattfit.model.named_days import calendar_for
from wattfit.model.record import AHEAD_DAYS
from wattfit.model.residual_lags import LAG_DAYS, Kinds, Recent
from wattfit.model.schedule import Schedule
from wattfit.simulation import simulate

_MOST_DAYS = 1100  # of one meter
_BATCH_DAYS = 56


def meters():
    """Each meter's site, its history and its holidays. What is derived from a site's meters belongs to that site."""
    random = np.random.default_rng(0)
    sites = {name: (spec["file"], spec.get("timezone"), spec["holidays"]) for name, spec in public_sets().items()}
    sites |= {
        "steel": ("suite/steel.parquet", None, "KR"),
        "school": ("hard/school.csv.gz", None, "US"),
        "net_load": ("hard/net_load.csv.gz", "Europe/Amsterdam", "NL"),
        "norway": ("hard/norway_no5.csv.gz", "Europe/Oslo", "NO"),
    }
    for site, (file, timezone, holidays) in sites.items():
        histories = wattfit.read_many(data_folder() / file, timezone=timezone)
        yield from ((site, each, holidays) for each in [*histories, *_derived(histories, random)])
    zones = wattfit.read_many(data_folder() / "fleet/gefcom2012_zones.csv.gz")
    yield from (
        ("gefcom2012", zones[number - 1], "US") for number in (1, 4, 5, 6, 8, 9, 10, 11, 12, 13, 14, 16, 17, 19, 20)
    )
    yield from (("simulated", each, "US") for each in _simulated(random))


def _derived(histories, random):
    """Totals of a few meters, short histories, and coarser steps."""
    for number in range(len(histories) // 6):
        chosen = random.choice(len(histories), random.integers(2, 9), replace=False)
        yield replace(histories[0], load=sum(histories[index].load for index in chosen), name=f"total {number}")
    for index in random.choice(len(histories), 1 + len(histories) // 8, replace=False):
        history = histories[index]
        days = (history.times - history.times[0]).days.to_numpy()
        start = random.integers(max(1, days[~np.isnan(history.load)][-1] - 200))
        kept = (days >= start) & (days < start + random.choice([55, 110, 200]))
        yield replace(history, load=np.where(kept, history.load, np.nan), name=f"young {index}")
        yield replace(resample(history, pd.Timedelta(random.choice(["24h", "24h", "3h"]))), name=f"coarse {index}")


def _simulated(random):
    """Utilities, and loads that the public sets have too few of: plants that run for days, events, and changes."""
    for seed, kind in enumerate([*range(6)] * 4 + [0, 5, 5] * 5):
        history = wattfit.read(simulate("2022-01-01", "2023-08-31", seed=seed, weather_seed=seed % 3))
        hours, days = history.times.hour, (history.times - history.times[0]).days.to_numpy()
        noise = np.exp(random.uniform(0.01, 0.08) * random.standard_normal(len(days)))
        chance, start = random.random(days[-1] + 1), random.integers(6, 18)
        running = (chance < random.uniform(0.15, 0.7))[days // random.integers(1, 8)]
        event = (chance < random.uniform(0.04, 0.3))[days] & (hours >= start) & (hours < start + 6)
        steps = np.cumsum((chance < 0.012) * random.normal(0, 0.2, len(chance)))[days]
        factors = [1, noise, np.exp(steps), noise * (1 + running * random.choice([1, 20, 200]))]
        factors.append(noise * (1 + event * random.choice([1, 5, 20])))
        spell = np.cumsum(chance < 0.008)[days]
        opens, closes = (random.integers(*span, spell[-1] + 1)[spell] for span in ((5, 12), (15, 24)))
        factors.append(noise * (1 + 0.7 * ((hours >= opens) & (hours < closes) & (history.times.day_of_week < 5))))
        base = history.load if kind < 3 or seed < 6 else 1000
        yield replace(history, load=base * factors[kind], name=f"simulated {seed}")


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
