"""Other weather, and the inputs that a user knows in advance."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from wattfit.arrays import Floats
from wattfit.model.components.base import Basis, Component, Prior, heating_and_cooling, hinges, seasons
from wattfit.model.weather import COVARIATE_BLOCKS, COVARIATE_LEADS
from wattfit.terms import Column, Term, Terms

_MOST_CROSSED = 6  # the pairs of more would outnumber all other terms


def _priors(basis: Basis) -> Iterator[Prior]:
    distinct: dict[str, Floats] = {}
    for name, values in basis.covariates.items():
        yield Prior("other inputs", 0.1, Column(f"input {name}"))
        # Sunshine at six nearby points needs the full set of terms once, not six times.
        size = np.linalg.norm(values)
        if not any(abs(values @ other) > 0.95 * size * np.linalg.norm(other) for other in distinct.values()):
            distinct[name] = values
            yield from (Prior("other inputs", *each) for each in _detail(name, basis.has_temperature))
    for one, other in combinations(distinct if len(distinct) <= _MOST_CROSSED else (), 2):
        yield Prior("other inputs", 2.5, Column(f"around {one}") * Column(f"around {other}"))


def _detail(name: str, has_temperature: bool) -> Iterator[tuple[float, Term | Terms]]:
    now, recent, daily = (Column(f"{kind} {name}") for kind in ("input", "recent", "daily"))
    yield 0.7, recent + daily
    yield 1.7, hinges(f"input {name}", (0.2,), (0.5, 0.75, 0.93))
    yield 10, hinges(f"daily {name}", (0.3,), (0.7,))
    yield from ((2.8, Column(f"{hours} hours on: {name}")) for hours in COVARIATE_LEADS)
    yield from ((10, Column(f"from {hour}: {name}")) for hour in COVARIATE_BLOCKS[:-1])
    yield from ((2, (now + recent) * seasons(1)), (10, daily * seasons(1)), (3, recent * Column("off")))
    if has_temperature:
        demand = heating_and_cooling("temperature 6h")
        yield from ((0.8, recent * demand), (8, daily * demand))


COVARIATES = Component("covariates", _priors, "weather")
