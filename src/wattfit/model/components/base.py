"""What a component of the structural model is, and the terms that several of them share."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple, Self

from wattfit.arrays import Floats
from wattfit.errors import DataError, Finding
from wattfit.model.calendar import Calendar
from wattfit.terms import Fourier, Hinges, Term, Terms

YEAR_DAYS = 365.2425
_HINGE_WIDTH = 0.7  # in standard deviations of the temperature or the covariate


class Prior(NamedTuple):
    """A ridge penalty is the noise's variance over the coefficient's: about how many days it takes to learn it."""

    part: str  # of an explanation
    penalty: float
    terms: Term | Terms
    renewal_days: float = 120_000  # in which a coefficient would wander as far as its penalty allows


class Basis(NamedTuple):
    """What a component may choose its terms by."""

    calendar: Calendar
    holidays: tuple[str, ...]  # the names that get effects of their own
    today: int
    has_temperature: bool
    covariates: Mapping[str, Floats]  # each one's standardised values in the training window


@dataclass(frozen=True)
class Component:
    """A named group of the structural model's terms. `Component.of` makes one from your own.

    Parameters
    ----------
    name
        What it is called, once in a model.
    priors
        Gives its terms, each with a ridge penalty.
    table
        What the terms read: the calendar's columns ("daily"), the standardised weather's ("weather"), or those that
        `Component.of` lists ("plain").
    """

    name: str
    priors: Callable[[Basis], Iterable[Prior]]
    table: Literal["daily", "weather", "plain"]

    @classmethod
    def of(cls, name: str, terms: Term | Terms, penalty: float = 0.5) -> Self:
        """Your own terms, which each hour of the day fits for itself.

        Parameters
        ----------
        name
            What the component is called.
        terms
            From `wattfit.terms`. They may read `temperature` and each covariate, by its name and in its own unit;
            `day` (since 1970), `day_of_year`, `month` and `weekday` (0 is Monday); and `off`, `work` and `holiday`,
            which are 0 or 1.
        penalty
            The ridge penalty on each column, once that is scaled to a largest size of 1: about the number of such
            days that it takes to learn half of an effect.
        """
        if not 0 < penalty < float("inf"):
            raise DataError(Finding("bad-option", f"`penalty` must be above 0, not {penalty}"))
        return cls(name, partial(_given, Prior(name, penalty, terms)), "plain")


def _given(prior: Prior, _: Basis) -> list[Prior]:
    return [prior]


def seasons(*harmonics: int) -> Fourier:
    return Fourier("day", YEAR_DAYS, harmonics)


def hinges(name: str, below: tuple[float, ...], above: tuple[float, ...]) -> Terms:
    """Hinges that face outward from the middle of the data, so that each tail has its own slope."""
    return Hinges(name, quantiles=below, width=_HINGE_WIDTH, down=True) + Hinges(
        name, quantiles=above, width=_HINGE_WIDTH
    )


def heating_and_cooling(name: str) -> Terms:
    return hinges(name, (0.45,), (0.6,))
