"""The level and the linear trend, which every model has."""

from collections.abc import Iterator

from wattfit.model.components.base import YEAR_DAYS, Basis, Component, Prior
from wattfit.terms import Column, Intercept


def _priors(basis: Basis) -> Iterator[Prior]:
    yield Prior("base", 1e-4, Intercept(), renewal_days=1_250_000)
    yield Prior("base", 0.7, Column("day", centre=basis.today, spread=YEAR_DAYS), renewal_days=14_000)


LEVEL = Component("level", _priors, "daily")
