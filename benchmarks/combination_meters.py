"""The meters that the combination's network learns from: public ones, mixtures of those, and simulated ones."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from common import data_folder, public_sets

import wattfit
from wattfit.data.resampling import resample
from wattfit.simulation import simulate

_UNSCORED = {
    "steel": {"file": "suite/steel.parquet", "holidays": "KR", "group": "buildings"},
    "school": {"file": "hard/school.csv.gz", "holidays": "US", "group": "buildings"},
    "net_load": {"file": "hard/net_load.csv.gz", "timezone": "Europe/Amsterdam", "holidays": "NL", "group": "solar"},
    "norway": {"file": "hard/norway_no5.csv.gz", "timezone": "Europe/Oslo", "holidays": "NO", "group": "grid"},
}
_ZONES = (1, 4, 5, 6, 8, 9, 10, 11, 12, 13, 14, 16, 17, 19, 20)  # of GEFCom2012, without those that repeat another
_MIXTURES = {"buildings": 280, "homes": 100, "grid": 120, "forecast_weather": 40, "solar": 40}


class Meter(NamedTuple):
    half: int  # of the scored sets, that its readings come from, or else 0
    group: str
    history: wattfit.History
    holidays: str


def meters():
    random, public = np.random.default_rng(0), []
    for spec in (public_sets() | _UNSCORED).values():
        histories = wattfit.read_many(data_folder() / spec["file"], timezone=spec.get("timezone"))
        own = [Meter(spec.get("half", 0), spec["group"], each, spec["holidays"]) for each in histories]
        public += own
        yield from own
        yield from (own[0]._replace(history=each) for each in _derived(histories, random))
    zones = wattfit.read_many(data_folder() / "fleet/gefcom2012_zones.csv.gz")
    yield from (Meter(public_sets()["gefcom2012"]["half"], "grid", zones[number - 1], "US") for number in _ZONES)
    yield from (Meter(0, "simulated", each, "US") for each in _simulated(random))
    yield from _mixtures([each for each in public if np.isfinite(each.history.load).sum() > 200 * 24], random)


def _mixtures(public, random):
    """New meters with real habits, as in mixup. They keep the network from learning the few real ones by heart."""

    def pick(group, halves=(1, 2)):
        among = [each for each in public if each.group == group and each.half in halves]
        return among[random.integers(len(among))]

    for group, count in _MIXTURES.items():
        small = group in ("buildings", "homes")
        for _ in range(count):
            first = pick(group)
            second = pick(random.choice(["buildings", group, "homes"], p=(0.65, 0.25, 0.1)), [first.half])
            table, others = _hours(first.history), _hours(second.history)
            alone = random.random() < 0.25
            length = 24 * random.integers(300, 800) if small else 24 * random.integers(500, 1300)
            length = length if alone else min(length, len(others) - 168)  # so that nothing of the other comes twice
            table = table[24 * random.integers(max(1, (len(table) - length) // 24)) :][:length]
            load = table["load"] / table["load"].abs().mean()
            load = load if alone else _mixed(load, _moved(others, table.index, random), small, random)
            load = load.shift(random.integers(-3, 4)).to_numpy()
            kept = table.columns.drop("load") if random.random() < (0.55 if alone else 0.9) else ()
            history = wattfit.History(
                table.index, pd.Timedelta("1h"), load, {name: table[name].to_numpy() for name in kept}
            )
            yield first._replace(history=history, holidays=first.holidays if random.random() < 0.85 else "none")


def _hours(history):
    """Load and any temperature, on the local clock, from the first reading to the last."""
    columns = {"load": history.load} | dict(list(history.temperatures.items())[:1])
    table = pd.DataFrame(columns, history.times.tz_localize(None)).groupby(level=0).first().asfreq("h")
    return table[table["load"].first_valid_index() : table["load"].last_valid_index()]


def _moved(table, times, random):
    """Its load over its mean size at `times`, from the same weekdays in much the same season, wrapping round."""
    load = table["load"].to_numpy()
    load = load[: len(load) // 168 * 168]
    hours = (times - table.index[0]) // pd.Timedelta("1h")
    places = hours - hours[0] // (168 * 52) * (168 * 52) + 168 * random.integers(-8, 9)
    return pd.Series(load[places % len(load)] / np.nanmean(np.abs(load)), times)


def _mixed(own, other, small, random):
    """A sum; or one that the other scales; or one that takes on part of the other's habits, in spells."""
    way = random.choice(3, p=(0.5, 0.3, 0.2) if small else (0.2, 0.6, 0.2))
    share = random.uniform(0.1, 1 if small else 0.6)
    if way == 0:
        return own + share * other
    other = other.where(other > 0.05).interpolate(limit_direction="both").fillna(1)
    other = other.rolling(random.choice([3, 3, 24]), center=True, min_periods=1).mean()
    if way == 2:
        share = share * (np.cumsum(random.random(len(own)) < 1 / (24 * 90)) % 2)
    return own * other**share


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
