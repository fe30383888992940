"""The second rival: Amazon's pretrained Chronos-2, which gets no training on the meter.

It needs the `chronos` extra, and downloads the model from Hugging Face on its first run. suite.py calls it.
"""

from functools import cache

import numpy as np
import pandas as pd
import torch
from chronos import Chronos2Pipeline
from lightgbm_rival import DAY, HOUR, KNOWN_HOURS, PERCENTS, calendar_features

CONTEXT_HOURS = 2048
AHEAD_HOURS = 48 - KNOWN_HOURS


@cache
def pipeline():
    return Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu", dtype=torch.float32)


def covariates(hours, region, all_weather):
    """Days off and the temperature. `all_weather` adds the other variables, and heating and cooling degrees."""
    weather = hours.drop(columns="load")
    table = weather if all_weather else weather.filter(["temperature"])
    if all_weather and "temperature" in table:
        excess = table["temperature"] - (65 if table["temperature"].max() > 55 else 18)  # °F or °C
        table = table.assign(heating=(-excess).clip(lower=0), cooling=excess.clip(lower=0))
    return table.assign(off=calendar_features(hours.index, region)["off"]).astype(np.float32)


def backtest(hours, region, days, all_weather):
    """`forecast` and a column for each of `PERCENTS`, for the hours of `days`, as issued on the day before each."""
    known, tasks = covariates(hours, region, all_weather), []
    for day in days:
        issued = day - DAY + KNOWN_HOURS * HOUR
        past, ahead = slice(issued - CONTEXT_HOURS * HOUR, issued - HOUR), slice(issued, day + DAY - HOUR)
        tasks.append(
            {
                "target": hours["load"][past].to_numpy(np.float32, copy=True),
                "past_covariates": {name: values[past].to_numpy(copy=True) for name, values in known.items()},
                "future_covariates": {name: values[ahead].to_numpy(copy=True) for name, values in known.items()},
            }
        )
    levels = [percent / 100 for percent in PERCENTS]
    quantiles, _ = pipeline().predict_quantiles(tasks, AHEAD_HOURS, levels, batch_size=16)
    times = days.repeat(24) + pd.to_timedelta(np.tile(np.arange(24), len(days)), unit="h")
    table = pd.DataFrame(torch.cat([each[0, -24:] for each in quantiles]), times, [f"p{each}" for each in PERCENTS])
    return table.assign(forecast=table["p50"])
