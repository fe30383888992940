"""Each verb's options, declared once with their defaults, their help and their checks.

A field is a keyword in Python, an option of the command, and a key of the daily job's file. What can be checked without
data is checked when the request is made, so that a fleet never takes a mistake for a fault of its series. Nothing heavy
is imported until then, since `--help` reads these classes.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import time, timedelta
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeGuard, TypeVar

from wattfit.errors import DataError, Finding

if TYPE_CHECKING:
    import pandas as pd

    from wattfit.data import History
    from wattfit.data.dates import When
    from wattfit.linear import Loss
    from wattfit.metrics import Costs
    from wattfit.model import Cache, Component, Forecaster, ModelSpec
    from wattfit.model.named_days import Holidays
    from wattfit.reading.options import Source
    from wattfit.tasks.models import FleetModels
    from wattfit.tasks.seasons import PeakRule

T = TypeVar("T")
MODEL, WHEN, RESULTS, PEAKS = "Model", "When", "Results", "Peaks"  # headings of `--help`


class Option(NamedTuple):
    metavar: str | None
    help: str  # for the command and the docstring; it names other options as messages do
    heading: str | None  # None keeps it off the command line
    kind: Any  # what the command line turns its text into
    flag: str | None  # where that isn't the field's name


def option(
    default: T, metavar: str | None, help: str, heading: str | None, kind: Any = str, flag: str | None = None
) -> T:
    return field(default=default, metadata={"option": Option(metavar, help, heading, kind, flag)})


def bad_option(cause: str, fix: str = "") -> DataError:
    return DataError(Finding("bad-option", cause, fix))


def written_unit(quantity: object) -> str:
    """The unit of a value such as "500kW", or "" for a bare number. Anything else is refused."""
    from wattfit.units import parse_quantity

    unit = re.sub(r"^[-+−\d.eE\s]*", "", str(quantity))
    parse_quantity(str(quantity), unit or None, "1h")
    return unit


def _numbers(given: object, kind: Callable[[str], T], keyword: str, example: str) -> tuple[T, ...]:
    """From a number, text with commas, or a list of either."""
    items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    try:
        return tuple(kind(each.strip("pP% ")) for item in items for each in str(item).split(",") if each.strip())
    except ValueError:
        cause = f"`{keyword}` {','.join(map(str, items))!r} is not a list of numbers"
        raise bad_option(cause, f"Write it as {example}") from None


@dataclass(frozen=True, kw_only=True)
class Request:
    """A verb's request derives from the groups below. Each checks its own fields, and calls on to the next."""

    def __post_init__(self) -> None:
        pass

    @property
    def paths(self) -> list[Path]:
        """The files that these options name, so that none is written over."""
        return []

    def reading_defaults(self) -> dict[str, Any]:
        """Options of `wattfit.read` that follow from these, where the user gives no other."""
        return {}

    @property
    def needed_inputs(self) -> tuple[str, ...]:
        """Columns to read besides those that the user names."""
        return ()

    def for_series(self, names: Iterable[str]) -> Self:
        """All that a fleet's worker needs for these series."""
        return self

    def given(self, group: type[Request]) -> list[str]:
        """The fields of a group that differ from their defaults."""
        pairs = {each.name: (getattr(self, each.name), each.default) for each in fields(group)}
        return [name for name, (own, usual) in pairs.items() if (own is not None if usual is None else own != usual)]


@dataclass(frozen=True, kw_only=True)
class Step(Request):
    step: str | None = option(None, "STEP", "Give results at another step, such as 1h or 1d.", RESULTS)

    def __post_init__(self) -> None:
        super().__post_init__()
        if (step := self.asked_step) is not None and (not step or timedelta(days=1) % step):
            raise bad_option(f"`step` {self.step} doesn't divide a day", "Use one such as 15min, 1h or 1d")

    @property
    def asked_step(self) -> timedelta | None:
        from wattfit.data.dates import duration

        return None if self.step is None else duration(self.step, "`step`")

    def shape_history(self, history: History) -> History:
        """The history to work from, which may have a finding more."""
        from wattfit.data.resampling import resample

        return history if self.step is None else resample(history, self.step)


@dataclass(frozen=True, kw_only=True)
class Shape(Step):
    """The ways to shape results: `shape_history` before the work, and `shape_table` after it."""

    output_unit: str | None = option(None, "UNIT", "Convert results to this unit, such as MW or kWh.", RESULTS)
    output_labels: str = option("start", "start|end", "Label each interval by its start or its end.", RESULTS)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.result_unit("kW")
        if self.output_labels not in ("start", "end"):
            raise bad_option(f"`output_labels` can't be {self.output_labels!r}", "Use start or end")

    def result_unit(self, unit: str | None) -> str | None:
        """The unit that results will be in, given the load's."""
        from wattfit.data.shaping import check_output_unit

        return unit if self.output_unit is None else check_output_unit(unit, self.output_unit)[1]

    def shape_history(self, history: History) -> History:
        self.result_unit(history.unit)  # refuses, before the work, what can't be converted
        return super().shape_history(history)

    def label(self, table: pd.DataFrame, step: pd.Timedelta, columns: Iterable[str] = ("time",)) -> pd.DataFrame:
        from wattfit.data.shaping import label_by_ends

        return label_by_ends(table, step, columns) if self.output_labels == "end" else table

    def shape_table(self, table: pd.DataFrame, load_columns: Iterable[str], history: History) -> pd.DataFrame:
        """`history` is the one that `shape_history` gave."""
        from wattfit.data.shaping import convert_columns

        if self.output_unit is not None:
            table = convert_columns(table, load_columns, history.unit, self.output_unit, history.step)
        return self.label(table, history.step)


@dataclass(frozen=True, kw_only=True)
class HandOver(Shape):
    """A forecast's table as a market takes it. Here `step` may be shorter than the readings' too."""

    delivery_day: bool = option(False, None, "Give only tomorrow, or the day that `until` names.", RESULTS, bool)
    hour_ending: bool = option(
        False, None, "Add date and hour_ending: 1 to 24, or to 23 or 25 when the clocks change.", RESULTS, bool
    )
    decimals: int | None = option(None, "N", "Round the table to N decimal places.", RESULTS, int)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.decimals is not None and not -9 <= self.decimals <= 15:
            raise bad_option(f"`decimals` must be from -9 to 15, not {self.decimals}")
        self._check_hours(None)

    @property
    def names_last_day(self) -> bool:
        """If not, the delivery day is tomorrow, however far the forecast runs."""
        return False

    def parts_of(self, step: timedelta) -> int:
        """Into how many of the results' intervals one of `step` is split."""
        asked = self.asked_step
        is_part = asked and asked >= timedelta(minutes=1) and step <= timedelta(hours=1) and not step % asked
        return step // asked if asked and is_part else 1

    def shape_history(self, history: History) -> History:
        self._check_hours(history.step)
        self.result_unit(history.unit)
        return history if self.parts_of(history.step) > 1 else super().shape_history(history)

    def _check_hours(self, own_step: timedelta | None) -> None:
        if self.hour_ending and (step := self.asked_step or own_step) and timedelta(hours=1) % step:
            raise bad_option("`hour_ending` needs a step that divides an hour", "Leave it out, or change `step`")


@dataclass(frozen=True, kw_only=True)
class ModelOptions(Request):
    """The fields of `ModelSpec` but the loss, which only some verbs have a use for."""

    holidays: Holidays = option(
        None,
        "US-PA",
        "A region, none, or a file of named days; or several. Default: those of the zone.",
        MODEL,
        list[str],
    )
    cleaning: str | None = option(
        None, "auto|none", "Keep faulty readings out of the fit (auto, the default), or take all as real.", MODEL
    )
    adjustments: Source | None = option(None, "FILE", "Known changes, as start,end,name,operation,value.", MODEL, Path)
    per: str | None = option(None, "COLUMN", "Model load for each unit of this column, such as customers.", MODEL)
    components: Sequence[Component] | None = option(
        None, None, "The structural model's terms, as for `ModelSpec`.", None
    )

    def __post_init__(self) -> None:
        from wattfit.model.named_days import named_calendar

        super().__post_init__()
        named_calendar(self.spec.holidays, None)

    @cached_property
    def spec(self) -> ModelSpec:
        from wattfit.model import ModelSpec

        given = {each.name: getattr(self, each.name, None) for each in fields(ModelSpec)}
        return ModelSpec(**{name: value for name, value in given.items() if value is not None})

    @property
    def paths(self) -> list[Path]:
        from wattfit.model.named_days import sources_of

        return [
            *super().paths,
            *(Path(each) for each in [*sources_of(self.holidays), self.adjustments] if _is_file(each)),
        ]

    @property
    def needed_inputs(self) -> tuple[str, ...]:
        return (*super().needed_inputs, *([self.per] if self.per else []))

    def for_series(self, names: Iterable[str]) -> Self:
        """A worker of a cluster has another working folder."""
        from wattfit.model.named_days import sources_of

        request = super().for_series(names)
        if self.holidays is None and self.adjustments is None:
            return request
        holidays = [_absolute(each) for each in sources_of(self.holidays)] or None
        return replace(request, holidays=holidays, adjustments=_absolute(self.adjustments))

    def unfitted(self, cache: Cache | None = None) -> Forecaster:
        from wattfit.model import Forecaster

        return Forecaster.from_spec(self.spec, cache)


def _is_file(given: object) -> TypeGuard[str | PathLike[str]]:
    return isinstance(given, str | PathLike) and Path(given).is_file()


def _absolute(given: Any) -> Any:
    return Path(given).absolute() if _is_file(given) else given


@dataclass(frozen=True, kw_only=True)
class LossOption(ModelOptions):
    loss: Loss | str | None = option(
        None, "LOSS", "What to minimise: absolute (the default), squared, deadband:EPSILON or quantile:LEVEL.", MODEL
    )


@dataclass(frozen=True)
class Issued(Request):
    issued: When | None = option(None, "TIME", "Use only what was known by then. Default: all readings.", WHEN)

    def __post_init__(self) -> None:
        from wattfit.data.dates import local_day

        super().__post_init__()
        if self.issued is not None:
            local_day(self.issued, "`issued`")


@dataclass(frozen=True, kw_only=True)
class Horizon(Issued):
    days: int | None = option(None, "N", "Run to the end of the Nth day after today. Default: 1.", WHEN, int)
    until: When | None = option(None, "DATE", "Run to the end of this day.", WHEN)
    high: float | str | None = option(None, "80F", "Tomorrow's highest temperature.", WHEN)
    low: float | str | None = option(None, "62F", "Tomorrow's lowest temperature.", WHEN)

    def __post_init__(self) -> None:
        from wattfit.data.dates import local_day
        from wattfit.units import parse_quantity

        super().__post_init__()
        if self.days is not None and self.until is not None:
            raise bad_option("`days` and `until` both set the end", "Give one of them")
        last = None if self.until is None else local_day(self.until, "`until`")
        if (self.days or 0) < 0 or (last and self.issued and last < local_day(self.issued, "`issued`")):
            raise bad_option("The forecast would end before it is issued", "Choose a later end")
        units = [written_unit(each) for each in (self.high, self.low) if each is not None]
        if len(units) == 2 and all(units) == any(units):
            high, low = (parse_quantity(str(each), "C") for each in (self.high, self.low))
            if high < low:
                raise bad_option(f"The high, {self.high}, is below the low, {self.low}", "Swap them")


@dataclass(frozen=True, kw_only=True)
class Ahead(Horizon, ModelOptions):
    """What a forecast from now takes: how far it runs, and a model to fit or one that was saved."""

    model: Forecaster | FleetModels | str | PathLike[str] | None = option(
        None, "FILE", "Use a model that is fitted already, such as one that wattfit fit saved.", MODEL, Path
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.saved  # noqa: B018  # a damaged file is refused now

    @cached_property
    def saved(self) -> Forecaster | FleetModels | None:
        if not isinstance(self.model, str | PathLike):
            return self.model
        from wattfit.tasks.models import load_models

        return load_models(self.model)

    @property
    def paths(self) -> list[Path]:
        path = getattr(self.model, "path", self.model)
        return [*super().paths, *([Path(path)] if isinstance(path, str | PathLike) else [])]

    def reading_defaults(self) -> dict[str, Any]:
        return self.saved.reading_defaults() if self.saved else {}

    def for_series(self, names: Iterable[str]) -> Self:
        from wattfit.tasks.models import FleetModels

        request = replace(self, model=self.saved.only(names)) if isinstance(self.saved, FleetModels) else self
        return super(Ahead, request).for_series(names)


@dataclass(frozen=True)
class Span(Request):
    start: When | None = option(None, "DATE", "The first local day to replay.", WHEN, flag="--from")
    end: When | None = option(None, "DATE", "The last day to replay. Default: the last one read.", WHEN, flag="--to")

    def __post_init__(self) -> None:
        from wattfit.data.dates import local_day

        super().__post_init__()
        given = {"`start`": self.start, "`end`": self.end}
        days = [local_day(when, name) for name, when in given.items() if when is not None]
        if days != sorted(days):
            raise bad_option("`end` is before `start`", "Swap them")


@dataclass(frozen=True, kw_only=True)
class Timing(Request):
    """When each forecast of a replay is made, and what it knows."""

    issue_time: str | time = option("10:00", "TIME", "The local time of each replayed forecast.", WHEN)
    days_ahead: int | str | Sequence[int] = option(
        1, "N", "Days from the day of issue to the day forecast. A backtest takes several, as 1,3,7.", WHEN, list[str]
    )
    data_delay: str | timedelta = option("0h", "24h", "How long after its end a reading arrives.", WHEN)
    progress: Callable[[int, int], None] | None = option(
        None, None, "Called as a replay goes, with the days done and the days in all.", None
    )

    def __post_init__(self) -> None:
        from wattfit.data import dates
        from wattfit.model.forecaster import LONGEST_HORIZON_DAYS

        super().__post_init__()
        dates.time_of_day(self.issue_time, "`issue_time`")
        dates.duration(self.data_delay, "`data_delay`")
        if not self.leads or not all(0 <= lead <= LONGEST_HORIZON_DAYS for lead in self.leads):
            raise bad_option(f"`days_ahead` must be from 0 to {LONGEST_HORIZON_DAYS}")

    @property
    def leads(self) -> list[int]:
        """In days, the shortest first."""
        return sorted(set(_numbers(self.days_ahead, int, "days_ahead", "1 or 1,3,7")))

    @property
    def delay(self) -> timedelta:
        from wattfit.data.dates import duration

        return duration(self.data_delay, "`data_delay`")


@dataclass(frozen=True, kw_only=True)
class Bands(Request):
    quantiles: Sequence[float] | str = option("5,10,25,50,75,90,95", "5,50,95", "The bands, in percent.", RESULTS)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.bands  # noqa: B018

    @cached_property
    def percents(self) -> tuple[float, ...]:
        return _numbers(self.quantiles, float, "quantiles", "5,50,95")

    @property
    def bands(self) -> dict[str, float]:
        """Each band's column, and its level from 0 to 1."""
        from wattfit.model.outlook import band_levels

        return band_levels(self.percents)


@dataclass(frozen=True, kw_only=True)
class CostOptions(Request):
    cost_under: float | None = option(
        None, "X", "What a unit too little costs. With `cost_over`, forecast what costs least.", MODEL, float
    )
    cost_over: float | None = option(None, "Y", "What a unit too much costs.", MODEL, float)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.costs  # noqa: B018

    @property
    def costs(self) -> Costs | None:
        from wattfit.metrics import Costs

        return Costs.given(self.cost_under, self.cost_over)


@dataclass(frozen=True, kw_only=True)
class FitRequest(Step, Issued, LossOption):
    pass


@dataclass(frozen=True, kw_only=True)
class ForecastRequest(HandOver, Bands, CostOptions, Ahead, LossOption):
    @property
    def names_last_day(self) -> bool:
        return self.until is not None


@dataclass(frozen=True, kw_only=True)
class BacktestRequest(Shape, Bands, CostOptions, Timing, Span, LossOption):
    pass


@dataclass(frozen=True, kw_only=True)
class ExplainRequest(Shape, Ahead, LossOption):
    against: When | None = option(None, "DATE", "The past day to compare with. Default: the last one read.", WHEN)

    def __post_init__(self) -> None:
        from wattfit.data.dates import local_day

        super().__post_init__()
        if self.against is not None:
            local_day(self.against, "`against`")


@dataclass(frozen=True, kw_only=True)
class PeakRequest(Shape, Bands, Timing, Span, Ahead):
    threshold: float | str | None = option(None, "500kW", "Give the chance of passing this load.", PEAKS)
    top: int | None = option(
        None, "N", "Call the days that may end among the season's N highest. Give the grid's load.", PEAKS, int
    )
    season: str | None = option(None, "06-01:09-30", "The days that count for `top`. Default: the year.", PEAKS)
    monthly: bool = option(
        False, None, "Each month has its own highest day, as for a demand charge, or `top` days.", PEAKS, bool
    )
    call_at: float | None = option(None, "PERCENT", "The chance at which a day is called. Default: 5.", PEAKS, float)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.threshold is not None:
            written_unit(self.threshold)
        if self.rule is None and self.call_at is not None:
            raise bad_option("`call_at` needs the peaks to call", "Add `top=5`")
        if self.call_at is not None and not 1 <= self.call_at <= 100:
            raise bad_option("`call_at` is in percent, from 1 to 100", "For 0.2 write 20")
        if self.start is None and self.end is not None:
            raise bad_option("A replay needs its first day", "Add `start`")
        if self.start is None:
            if self.delay or self.leads != [1] or "issue_time" in self.given(Timing):
                cause = "`issue_time`, `days_ahead` and `data_delay` are for a replay"
                raise bad_option(cause, "Add `start`, or use `issued` and `days`")
        elif clashing := [*self.given(Horizon), *(["model"] if self.model else [])]:
            cause = f"`{clashing[0]}` is for a forecast, and `start` and `end` replay the past"
            raise bad_option(cause, "Leave one or the other out")
        if len(self.leads) > 1:
            raise bad_option("A replay of peaks has one lead", "Give `days_ahead` one number")

    @cached_property
    def rule(self) -> PeakRule | None:
        from wattfit.tasks.seasons import PeakRule

        return PeakRule.given(self.top, self.season, self.monthly)
