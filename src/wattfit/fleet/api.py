"""The way in: a fleet, and what can be asked of it."""

import inspect
import shutil
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Executor
from dataclasses import replace
from datetime import date
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any, Generic, ParamSpec, Protocol, TypeVar, Unpack

import pandas as pd
import pyarrow as pa

from wattfit.data import History
from wattfit.errors import DataError, Finding, by_severity, under_strict
from wattfit.fleet.executors import executor_for, work_through
from wattfit.fleet.gathering import Gathered
from wattfit.fleet.groups import read_groups
from wattfit.fleet.meters import HeldMeters, Meters, in_batches
from wattfit.fleet.parquet import parquet_meters
from wattfit.fleet.reconciling import remainders
from wattfit.fleet.result import FleetResult
from wattfit.fleet.store import Part, fingerprint, work_folder
from wattfit.fleet.worker import Task, forget_shared_work, work_on
from wattfit.reading import Failure, ReadKeywords, ReadOptions, read_each
from wattfit.reading.large import large_parquet
from wattfit.reading.options import Source, listed
from wattfit.tasks import backtest, check, fit, forecast, peak, requests
from wattfit.tasks.models import FleetModels, of_one_series, save_models
from wattfit.tasks.requests import Ahead, Request, Step, bad_option, written_unit
from wattfit.tasks.verbs import Context, Verb, describe, reading_options
from wattfit.writing import TABLE_SUFFIXES, check_output, write_tables

Output = str | PathLike[str] | None
Q = TypeVar("Q", bound=Request)
P = ParamSpec("P")


class _Call(Protocol[P]):
    def __call__(self, output: Output = None, *given: P.args, **keywords: P.kwargs) -> FleetResult: ...


class _Method(Generic[P]):
    """A verb as a method of `Fleet`, with its request's fields as typed and documented parameters."""

    def __init__(self, verb: Verb[Q, Any], request: Callable[P, Q], output: str = "The file for the table") -> None:
        def method(self: "Fleet", output: Output = None, *given: Any, **keywords: Any) -> FleetResult:
            return self.run(verb, request(*given, **keywords), output)

        method.__name__, method.__qualname__ = verb.name, f"Fleet.{verb.name}"
        method.__doc__ = f"`wattfit {verb.name}` for every series.\n\nParameters\n----------\noutput\n    {output}."
        describe(method, list(inspect.signature(method).parameters.values())[:2], request)
        self._method = method

    def __get__(self, fleet: "Fleet | None", owner: type) -> _Call[P]:
        return self._method.__get__(fleet, owner)  # type: ignore[no-any-return]


class Fleet:
    """Many series, each of which gets the result that it would get alone. One that fails doesn't stop the rest.

    Each verb is a method that takes an `output` file and the keywords of the call for one series. Given `output`, it
    streams the table there and can carry on after an interruption; else the result holds the table.

    Parameters
    ----------
    sources, options, **settings
        As for `read`. A list of histories will do too.
    groups
        A file, frame or mapping of `series,parent`, and perhaps `limit`, for totals.
    model
        A file that `fit` saved, to forecast from.
    jobs
        The number of local processes to work in.
    scheduler
        The address of a Dask cluster to work on.
    progress
        Called with the series done and the series in all.
    """

    forecast = _Method(forecast.FORECAST, requests.ForecastRequest)
    backtest = _Method(backtest.BACKTEST, requests.BacktestRequest)
    peak = _Method(peak.PEAK, requests.PeakRequest)
    check = _Method(check.CHECK, requests.Shape)
    fit = _Method(fit.FIT, requests.FitRequest, "The .json file for all the models")

    def __init__(
        self,
        sources: Source,
        options: ReadOptions | None = None,
        /,
        *,
        groups: Source | None = None,
        model: str | PathLike[str] | None = None,
        jobs: int = 1,
        scheduler: str | None = None,
        progress: Callable[[int, int], None] | None = None,
        **settings: Unpack[ReadKeywords],
    ) -> None:
        if jobs < 1:
            raise bad_option(f"`jobs` must be 1 or more, not {jobs}")
        self.jobs, self.scheduler, self.progress = jobs, scheduler, progress
        self._models = None if model is None else FleetModels.load(model)
        options = options or ReadOptions(**(self._models.reading_defaults() if self._models else {}))
        self._sources, self._options = sources, replace(options, **settings)
        self._meters = _meters(sources, self._options)
        self._groups, self._has_groups = read_groups(groups, self.names), groups is not None
        others = [*listed(self._options.weather), *listed(self._options.exclude), *listed(self._options.trust), groups]
        self._files = list(_files([*listed(sources), *others]))

    @property
    def names(self) -> list[str]:
        """Of the series, in the input's order."""
        return list(self._meters.weather_of)

    @property
    def metered_parents(self) -> list[str]:
        """The series that `groups` makes parents of others, with the one that has all under it, if any, first."""
        return sorted(self._groups.metered, key=lambda name: name != self._groups.whole)

    def __repr__(self) -> str:
        return f"<Fleet of {len(self.names):,} series>"

    def history(self, name: str) -> History:
        """One series by itself.

        Parameters
        ----------
        name
            One of `names`.
        """
        if name not in self._meters.weather_of:
            raise DataError(Finding("missing-series", f"There is no series {name!r}"))
        (read,) = next(self._meters.partitions([[name]], Path())).read()  # one series needs no scratch folder
        if isinstance(read, Failure):
            raise DataError(read.finding)
        return read

    def run(
        self,
        verb: Verb[Q, Any],
        request: Q,
        output: Output = None,
        *,
        keep_table: bool = True,
        strict: bool = False,
        receive: Callable[[str, bytes], None] | None = None,
    ) -> FleetResult:
        """Run any verb on every series. The methods named for verbs call this.

        Parameters
        ----------
        verb, request
            What to do, and its options.
        output
            The file for the table, or for the models of `fit`.
        keep_table
            Without it or `output`, the result has only the summary.
        strict
            Refuse, before anything is written, a run with any warning or failure.
        receive
            Called with the name and the `content` of each outcome that has any: the series', and then the totals'.
            A series that was reconciled comes twice running, the second time with what `verb.total` made of it.
        """
        request, saves_models = self._completed(request), verb is fit.FIT
        target, inputs = None if output is None else Path(output), [*self._files, *request.paths]
        if target is not None:
            check_output(target, inputs, (".json",) if saves_models else TABLE_SUFFIXES)
        elif saves_models:
            raise bad_option("The models need a file to be saved in", "Give `output`")
        keeps, named = keep_table or target is not None, listed(self._options.inputs)
        context = Context(in_fleet=True, in_groups=self._has_groups, keeps_table=keeps, inputs=named)
        run = fingerprint((verb, request.for_series(self.names), self._meters, self._groups), inputs) if target else ""
        with work_folder(target, run, on_cluster=self.scheduler is not None) as folder:
            with executor_for(min(self.jobs, len(self.names)), self.scheduler) as executor:
                gathered, resumed = self._gather(verb, request, context, folder, executor)
            refusal = _refusal(gathered, strict)
            if refusal is None:
                for name, content in gathered.contents() if receive else ():
                    receive(name, content)  # type: ignore[misc]
                table = None
                if target and saves_models:
                    sizes = {name: each.size for name, each in gathered.done.items()}
                    save_models(sizes, (model for _, model in gathered.contents()), target, inputs)
                elif target:
                    write_tables(gathered.pieces(self._has_groups), target, inputs)
                elif keep_table:
                    table = pd.concat(gathered.pieces(self._has_groups), ignore_index=True)
                return gathered.result(table, resumed)
        raise DataError(refusal)  # out here, so that the work folder goes: there is nothing to carry on

    def _completed(self, request: Q) -> Q:
        """With the fleet's models. What doesn't suit a fleet is refused now, and not by each series or total."""
        for name, limit in self._groups.limits.items():
            if not written_unit(limit) and getattr(request, "output_unit", None):
                cause = f"The limit of {name!r} has no unit, so it could be in the data's or in the results'"
                raise DataError(Finding("ambiguous-quantity", cause, f"Write it as {limit}kW or the like"))
        if (options := reading_options(request, self._options)).inputs != tuple(listed(self._options.inputs)):
            self._options, self._meters = options, _meters(self._sources, options)
        if isinstance(request, Ahead) and (request.saved or self._models):
            if request.saved and not isinstance(request.saved, FleetModels):
                raise of_one_series(request.model)
            return replace(request, model=request.saved or self._models)
        return request

    def _gather(
        self, verb: Verb[Q, Any], request: Q, context: Context, folder: Path, executor: Executor | None
    ) -> tuple[Gathered, int]:
        """Every series' outcome, and how many of them an earlier run had finished."""
        scratch, groups, sets = folder / "scratch", self._groups, [(self._meters, request)]
        if verb.reconciles and groups.metered and isinstance(request, Step):
            rests = remainders(self._meters, groups.metered, request, _emptied(scratch))
            groups = groups.with_remainders({rest.name: parent for parent, rest in rests.items()})
            own = {name: None for name in ("adjustments", "per", "model") if hasattr(request, name)}
            sets.append((HeldMeters(list(rests.values())), replace(request, **own)))
        gathered, numbers = Gathered(verb, request, groups), count()

        def work(meters: Meters, names: Collection[str], request: Q, now: str | None = None) -> int:
            """The parts are numbered in an order that depends on the fleet alone."""
            batches = {Part(folder / f"{next(numbers)}.zip"): each for each in in_batches(meters, names, groups)}
            pending = {part: names for part, names in batches.items() if not part.is_whole()}
            resumed = done = len(names) - sum(map(len, pending.values()))
            partitions = meters.partitions(list(pending.values()), _emptied(scratch))
            tasks = [
                Task(verb, request.for_series(names), context, partition, *groups.of(names), part, now)
                for (part, names), partition in zip(pending.items(), partitions, strict=True)
            ]
            pa.default_memory_pool().release_unused()  # or every forked worker would start with it
            for part in work_through(executor, work_on, tasks):
                done += len(batches[part])
                if self.progress and meters is self._meters and now is None:
                    self.progress(done, len(names))
            for part in batches:
                gathered.add(part)
            return resumed

        try:
            resumed, *_ = (work(meters, meters.weather_of, own_request) for meters, own_request in sets)
            # Only now is it known where the others' readings end. The late ones are forecast again from then.
            for (now, last), names in gathered.late().items():
                for meters, own_request in sets:
                    days = (date.fromisoformat(last) - date.fromisoformat(now[:10])).days
                    horizon: dict[str, Any] = {"issued": now} | (
                        {} if getattr(request, "until", None) else {"days": days}
                    )
                    work(meters, meters.weather_of.keys() & names, replace(own_request, **horizon), now)
        finally:
            forget_shared_work()
        return gathered, resumed


def _emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return folder


def _refusal(gathered: Gathered, strict: bool) -> Finding | None:
    """Why nothing is to be written."""
    if not gathered.done:
        first, *others = gathered.failures
        if all(other.finding == first.finding for other in others):
            return first.finding
        cause = f"all {len(others) + 1:,} series failed, {first.name!r} first. {first.finding.cause}"
        return replace(first.finding, cause=cause)
    warnings = by_severity(gathered.result(None, 0).all_findings)[0] if strict else []
    if not warnings:
        return None
    refusal = under_strict(warnings)
    return replace(refusal, cause=f"{refusal.cause}. The first of {len(warnings):,}: {warnings[0].cause}")


def _meters(sources: Source, options: ReadOptions) -> Meters:
    given = listed(sources)
    if given and all(isinstance(source, History | Failure) for source in given):
        return HeldMeters(given)
    if files := large_parquet(given):
        # Workers read these for themselves, perhaps from another working folder.
        options = replace(options, weather=_absolute(options.weather), exclude=_absolute(options.exclude))
        return parquet_meters([Path(source) for source in given], files, options)
    return HeldMeters(read_each(sources, options))


def _absolute(sources: Source) -> list[Any]:
    return [
        Path(each).expanduser().absolute() if isinstance(each, str | PathLike) else each for each in listed(sources)
    ]


def _files(sources: list[Source]) -> Iterator[Path]:
    """All that are read, but for hidden ones, among which a work folder may be."""
    for path in (source for source in _absolute(sources) if isinstance(source, Path)):
        inside = (each for each in path.rglob("*") if not any(p.startswith(".") for p in each.relative_to(path).parts))
        yield from filter(Path.is_file, sorted(inside) if path.is_dir() else [path])
