"""Heating and cooling: splines of the temperature, of its recent means, and of the day's course."""

from collections.abc import Iterator

from wattfit.model.components.base import Basis, Component, Prior, heating_and_cooling, hinges, seasons
from wattfit.model.weather import NEARBY_HOURS, PROFILE_HOURS
from wattfit.terms import Bumps, Column, Term, Terms

_SPLINES = {"temperature": 0.65, "temperature 2h": 0.4, "temperature 24h": 0.6, "temperature soon": 0.7, "high": 0.9}


def _priors(basis: Basis) -> Iterator[Prior]:
    if not basis.has_temperature:
        return
    # Many of these terms stand in for sunshine and humidity, and are needed less where those are given.
    variables = 1 + len(basis.covariates)
    for penalty, terms in _main_effects():
        yield Prior("temperature", penalty * variables**0.5, terms, renewal_days=200_000)
    for penalty, terms in _interactions():
        yield Prior("temperature", penalty * variables, terms, renewal_days=28_000)


def _main_effects() -> Iterator[tuple[float, Term | Terms]]:
    for name in ("temperature", "temperature 24h", "temperature 72h", "temperature soon"):
        yield 0.4, Column(name)
    yield 1.8, Column("temperature 168h")
    for name, penalty in _SPLINES.items():
        yield penalty, hinges(name, (0.1, 0.3), (0.5, 0.7, 0.9))
    for hours in NEARBY_HOURS:
        yield 0.7, heating_and_cooling(f"temperature {hours:+}")
    yield 4, hinges("high yesterday", (0.2, 0.5), (0.5, 0.8))
    for hour in PROFILE_HOURS:
        yield 1.7, Column(f"temperature at {hour}")
    yield 1, Column("morning rise") + Column("evening fall")
    yield 3, Column("roughness") + Column("warming soon")
    yield 2.2, hinges("since night", (0.2,), (0.5, 0.8)) + hinges("range", (0.15, 0.35), (0.7,))


def _interactions() -> Iterator[tuple[float, Term | Terms]]:
    for name in ("temperature 2h", "temperature 24h"):
        yield 2.2, heating_and_cooling(name) * (Column("off") + seasons(1))
    demand = heating_and_cooling("temperature 6h")
    yield 5, demand * (Column("holiday") + Column("after off"))
    yield 4, (Column("morning rise") + Column("evening fall")) * (demand + seasons(1))
    yield 3, (Column("roughness") + Column("warming soon")) * demand
    yield 2.4, Bumps("temperature 2h", 5) * Bumps("change", 3)
    yield 0.5, Bumps("temperature 6h", 5) * Bumps("temperature 72h", 4)
    yield 2.3, Bumps("temperature 6h", 5) * Bumps("range", 3)
    yield 5.5, Bumps("temperature 2h", 5) * seasons(1)
    yield 15, Bumps("temperature 2h", 5) * seasons(2)


TEMPERATURE = Component("temperature", _priors, "weather")
