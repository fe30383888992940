"""A project at work: its readings, its models and its zone, which `run`, `score` and `explain` all start from."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wattfit.data import History
from wattfit.errors import DataError, Finding
from wattfit.fleet import Fleet
from wattfit.operations.checksums import digest, table_digest
from wattfit.operations.connection import query_table
from wattfit.operations.database import Database, Issue, Series, open_database
from wattfit.operations.models import ModelShelf
from wattfit.operations.project import Project, downloader, matching_files
from wattfit.reading import ReadOptions
from wattfit.reading.options import listed
from wattfit.tasks.amounts import InUnit
from wattfit.tasks.requests import FitRequest
from wattfit.tasks.verbs import reading_options

_MOST_JOBS, _SERIES_FOR_A_JOB = 4, 16  # unasked: each takes some hundreds of MB, and a moment to start


class Workplace:
    """Nothing is read until it is needed, and then only once. `cores` may be used unless the project sets `jobs`."""

    def __init__(self, project: Project, cores: int = 1) -> None:
        self._cores = cores
        self.project, self.shelf = project, ModelShelf(project.state / "models")
        self._last: History | None = None

    @cached_property
    def files(self) -> list[Path]:
        """Of load. A download is one without being named."""
        downloaded = [each["path"] for name, each in self.project.downloads.items() if name == "eia"]
        return list(dict.fromkeys([*matching_files(self.project.job.files or []), *downloaded]))

    @cached_property
    def options(self) -> ReadOptions:
        project, weather = self.project, matching_files(listed(self.project.options.weather))
        if asked := project.downloads.get("weather"):
            from wattfit.sources.open_meteo import issue_paths

            archive, members = issue_paths(asked["path"])
            has_past = asked.get("past_forecasts") or asked.get("lead_days")
            kept = [*[archive] * bool(has_past), *[members] * bool(asked.get("ensemble"))]
            weather += [asked["path"], *filter(Path.exists, kept)]
        return reading_options(project.request, replace(project.options, weather=list(dict.fromkeys(weather)) or None))

    @cached_property
    def queried(self) -> list[pd.DataFrame]:
        query = self.project.job.query
        return [query_table(self.project.query_database, query)] if query else []

    @cached_property
    def fleet(self) -> Fleet:
        """Of one series, it may be."""
        job, sources = self.project.job, [*self.queried, *self.files]
        jobs = 1 if job.jobs is None else job.jobs
        fleet = Fleet(sources, self.options, groups=job.groups, jobs=jobs, scheduler=job.scheduler)
        if job.jobs is None and job.scheduler is None:
            fleet.jobs = max(1, min(self._cores, _MOST_JOBS, len(fleet.names) // _SERIES_FOR_A_JOB))
        return fleet

    @property
    def is_fleet(self) -> bool:
        return len(self.fleet.names) > 1 or self.project.job.groups is not None

    def totals(self, made: Mapping[str, Issue]) -> list[str]:
        """The totals and metered parents among a run's issues, with the whole fleet's first."""
        sums = [name for name in made if made[name].members]
        parents = [name for name in self.fleet.metered_parents if name in made] if self.project.job.groups else []
        # The whole comes last of the totals, unless it has a meter.
        if parents and not (sums and set(parents) & set(made[sums[-1]].members)):
            return [*parents, *sorted(sums, key=lambda name: -len(made[name].members))]
        return [*sums[-1:], *sorted(sums[:-1], key=lambda name: -len(made[name].members)), *parents]

    @property
    def credits(self) -> list[str]:
        """That the publishers of what is downloaded ask for."""
        return [import_module(downloader(service).__module__).CREDIT for service in self.project.downloads]

    @cached_property
    def timezone(self) -> str:
        zone = self.project.options.timezone or self.history(self.fleet.names[0]).timezone
        if zone is None:
            cause = "The readings have no zone, so their times can't be set beside the clock's"
            raise DataError(
                Finding("zone-needed", cause, 'Add timezone = "Europe/Madrid" or the like', str(self.project.path))
            )
        return zone

    @cached_property
    def inputs(self) -> list[Path]:
        """Every file that is read."""
        return [*self.files, *listed(self.options.weather), *self._settings_files, *listed(self.project.job.groups)]

    def history(self, name: str) -> History:
        """At the step that is forecast."""
        if self._last is None or self._last.name != name:
            self._last = self.project.request.shape_history(self.fleet.history(name))
        return self._last

    def as_read(self, series: Series) -> pd.DataFrame:
        """By time, from its first reading to its last in the files: `actual`, then others' forecasts, in its unit."""
        try:
            history = None if series.is_total else self.history(series.name)
            if history and history.step == series.step:
                loads = {"actual": history.load, **history.comparisons}
                table = InUnit.of(history, series.unit).table(pd.DataFrame({"time": history.times, **loads}))
                read = np.flatnonzero(~np.isnan(history.load))
                return table.iloc[read[0] : read[-1] + 1].set_index("time")
        except DataError:  # it has left the files, or can't be read from them today
            pass
        return pd.DataFrame({"actual": []})

    def readings(self, series: Series, kept: pd.Series) -> pd.Series:
        """By time: as the files have them now, and where those don't reach, as the database has `kept` them."""
        now = self.as_read(series)["actual"]
        if now.empty:
            return kept
        return pd.concat([kept[kept.index < now.index[0]], now, kept[kept.index > now.index[-1]]])

    @contextmanager
    def database(self, create: bool = False) -> Iterator[Database]:
        with open_database(self.project.database, self.timezone, create) as database:
            yield database

    @cached_property
    def inputs_digest(self) -> str:
        """Of all that a forecast depends on, but for its time of issue."""
        settings = sorted(self.project.settings.items())
        return digest(version("wattfit"), settings, *map(table_digest, self.queried), files=self.inputs)

    @cached_property
    def fit_digest(self) -> str:
        """Of all that a fit depends on, but for the weather, and the readings and adjustments that a model checks."""
        bearing: Any = {*vars(ReadOptions()), *FitRequest.__dataclass_fields__} - {"series", "compare", "adjustments"}
        settings = sorted(item for item in self.project.settings.items() if item[0] in bearing)
        files = [path for path in self._settings_files if path != self.project.request.adjustments]
        return digest(version("wattfit"), settings, files=files)

    @property
    def _settings_files(self) -> list[Path]:
        return [*listed(self.options.exclude), *listed(self.options.trust), *self.project.request.paths]
