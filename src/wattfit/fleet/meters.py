"""A fleet's series, and how they are cut into partitions that a worker can read by itself."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from wattfit.data import History
from wattfit.errors import DataError, Finding
from wattfit.fleet.groups import Groups
from wattfit.reading import Failure, ReadOptions
from wattfit.reading.options import listed
from wattfit.reading.table import matching, some_of

_MOST_SERIES, _MOST_ROWS = 32, 600_000  # in a partition
_SMALLEST_SHARE, _LARGEST_SHARE = 20, 8  # a partition has a 20th of all the series, or an 8th of those left


class Partition(Protocol):
    def read(self) -> list[History | Failure]: ...


class Meters(Protocol):
    weather_of: Mapping[str, Hashable]  # for each series, in the input's order; equal where their weather is
    most_together: int

    def partitions(self, batches: Sequence[Sequence[str]], scratch: Path) -> Iterator[Partition]:
        """One for each batch of names. `scratch` is an empty folder that workers can read."""


@dataclass(frozen=True)
class _Held:
    results: list[History | Failure]

    def read(self) -> list[History | Failure]:
        return self.results


class HeldMeters:
    """Series that have been read already."""

    def __init__(self, results: Sequence[History | Failure]) -> None:
        self._results = {result.name: result for result in results}
        if len(self._results) < len(results):
            fix = "Give each a name of its own, as dataclasses.replace(history, name=...) does"
            raise DataError(Finding("same-name", "Some of these histories have the same name", fix))
        self.weather_of: Mapping[str, Hashable] = {result.name: _weather_key(result) for result in results}
        self.most_together = _MOST_SERIES

    def partitions(self, batches: Sequence[Sequence[str]], scratch: Path) -> Iterator[Partition]:
        return (_Held([self._results[name] for name in names]) for names in batches)


def _weather_key(result: History | Failure) -> float:
    stations = result.temperatures.values() if isinstance(result, History) else ()
    return float(sum(values[values > 0].sum() for values in stations))


def most_together(rows_each: int) -> int:
    return min(_MOST_SERIES, _MOST_ROWS // rows_each)


def chosen_names(key_of_name: Mapping[str, str], options: ReadOptions, shown: str) -> list[str]:
    """Those that `series` asks for, by their own names or by their keys in a long table."""
    names: list[str] = []
    for pattern in listed(options.series):
        keys = set(matching(key_of_name.values(), [pattern]))
        found = matching(key_of_name, [pattern]) or [name for name, key in key_of_name.items() if key in keys]
        if not found:
            cause = f"there is no series {pattern!r}; the series are {some_of(key_of_name, 20)}"
            raise DataError(Finding("missing-series", cause, "Name one of them with `series`", shown))
        names += found
    return list(dict.fromkeys(names or key_of_name))


def in_batches(meters: Meters, wanted: Collection[str], groups: Groups) -> list[list[str]]:
    """Series with the same weather come together, to share work, and then those of a group, to share sums.

    The number of workers has no say, so that sums are taken in one order and come out the same to the last bit.
    """
    weather_of = {name: weather for name, weather in meters.weather_of.items() if name in wanted}
    places = {weather: place for place, weather in enumerate(dict.fromkeys(weather_of.values()))}
    names = sorted(weather_of, key=lambda name: (places[weather_of[name]], groups.totals_of[name][::-1]))
    batches, start = [], 0
    while start < len(names):  # large ones cost less for each series, and small ones at the end keep all workers busy
        size = max(1, len(names) // _SMALLEST_SHARE, (len(names) - start) // _LARGEST_SHARE)
        batches.append(names[start : start + min(size, max(1, meters.most_together))])
        start += len(batches[-1])
    return batches
