"""The options for many series."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from wattfit.cli.help import option
from wattfit.cli.outputs import ReportOutput
from wattfit.errors import DataError
from wattfit.tasks.requests import bad_option

if TYPE_CHECKING:
    from wattfit.data import History
    from wattfit.fleet import Fleet
    from wattfit.reading import ReadOptions

_option = partial(option, heading="Many series")


@dataclass(frozen=True)
class FleetOptions:
    groups: Annotated[
        Path | None, _option("--groups", "FILE", "A table of series,parent (and perhaps limit), for totals.")
    ] = None
    jobs: Annotated[int, _option("--jobs", "N", "Work on this many cores. Default: 1.")] = 1
    scheduler: Annotated[str | None, _option("--scheduler", "ADDRESS", "Work on this Dask cluster.")] = None

    @property
    def paths(self) -> list[Path]:
        return [self.groups] if self.groups else []

    def prepare(self, report: ReportOutput, paths: Sequence[Path]) -> None:
        """Refuse what can't work before anything is read."""
        if self.jobs < 1:
            raise bad_option(f"`jobs` must be 1 or more, not {self.jobs}")
        report.check(paths)
        if self.scheduler is not None:
            from wattfit.fleet.executors import executor_for

            with executor_for(self.jobs, self.scheduler):
                pass

    def read(self, files: Sequence[Path], options: "ReadOptions") -> "History | Fleet":
        """The one series that the files hold, or else their fleet."""
        from wattfit.reading import Failure, read_each
        from wattfit.reading.large import large_parquet

        if large_parquet(files):
            fleet = self.of(files, options)
            return fleet.history(fleet.names[0]) if len(fleet.names) == 1 and not self.groups else fleet
        first, *others = found = read_each(files, options)
        if others or self.groups:
            return self.of(found, options)
        if isinstance(first, Failure):
            raise DataError(first.finding)
        return first

    def of(self, sources: Sequence[Any], options: "ReadOptions") -> "Fleet":
        from wattfit.fleet import Fleet

        return Fleet(list(sources), options, groups=self.groups, jobs=self.jobs, scheduler=self.scheduler)
