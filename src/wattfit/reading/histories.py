"""The way in: files and frames to one `History` for each series."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np
import pandas as pd

from wattfit.arrays import Floats, Ints
from wattfit.data import History
from wattfit.data.forecasts import WeatherForecast
from wattfit.errors import DataError, Finding
from wattfit.reading import vocabulary as say
from wattfit.reading.collection import Collection, collect
from wattfit.reading.grids.alignment import response_findings, shape_findings
from wattfit.reading.grids.forecasts import weather_forecasts
from wattfit.reading.grids.grid import Grid, grid_for, local
from wattfit.reading.grids.loads import gap_findings, in_unit
from wattfit.reading.grids.meters import Meter, net_load, unused_channels, wanted_meters
from wattfit.reading.grids.weather import Weather, gather, prepared
from wattfit.reading.options import ReadKeywords, ReadOptions, Source, listed
from wattfit.reading.periods import exclusion_ahead, read_periods
from wattfit.reading.quantities.columns import Role
from wattfit.reading.quantities.tracks import Track
from wattfit.reading.table import some_of
from wattfit.reading.times.zones import seconds_of, to_instants


@dataclass(frozen=True)
class Failure:
    """A series that can't be used, and why."""

    name: str
    finding: Finding


def read(sources: Source, options: ReadOptions | None = None, /, **settings: Unpack[ReadKeywords]) -> History:
    """Read one meter's load and its weather. Whatever isn't given is inferred.

    A keyword that names columns or series takes a name or a pattern such as `zone_*`, or a list of them.

    Parameters
    ----------
    sources : path, frame, or a list of them
        Files or folders of readings, or pandas or polars frames.
    options : ReadOptions, optional
        Any of the keywords below, gathered in one object.
    settings
        The keywords below, which override `options`.
    weather : path, frame, or a list of them
        Weather observations and forecasts. Where two give the same thing, the earlier wins.
    timezone : str
        The place's IANA zone, such as America/Chicago.
    label_timezone : str
        The zone of times that have no offset, if it isn't the place's.
    labels : {"start", "end"}
        Which end of its interval a time names.
    time_column : str or list of str
        The column of the time, or those of a date and a time of day.
    time_format : str
        The form of those columns, joined by spaces, in the codes of `strptime`.
    date_order : {"dmy", "mdy", "ymd"}
        How to read 01/02/24.
    encoding : str
        The text's encoding, such as cp1251.
    delimiter : str
        The character between cells, or "tab" or "space".
    header_row : int
        The header's row, counted from 1, or 0 where there is none.
    sheet : str
        The workbook's sheet, by name or number.
    decimal : {".", ","}
        The decimal mark.
    missing : str or list of str
        More marks for a missing value.
    series_column : str or list of str
        The columns that name the meter in a long table.
    series : str or list of str
        The meters wanted, or single channels of them.
    load_column, temperature_column : str or list of str
        The columns of the load, and of the air's temperature.
    import_column, export_column : str or list of str
        The channels that add to the load, and those taken off it: headings, or cells that name a long table's rows.
    temperature_forecast_column : str
        The column of the day-before forecast, if it isn't headed `temperature_forecast`.
    inputs : str or list of str
        More columns to model the load on, which are known in advance.
    compare : str or list of str
        Columns of other people's load forecasts.
    unit, temperature_unit : str
        The units of the load, such as kWh or MW, and of temperature (C, F or K), where the file states none.
    default_unit, default_temperature_unit : str
        The same, but giving way in silence to any mention in the file.
    exclude, trust : path, frame, or a list of them
        Periods, as `start,end`, to leave out of the fit, and whose readings are real however odd.

    Returns
    -------
    History
    """
    options = replace(options or ReadOptions(), **settings)
    collection = collect(sources, options)
    series = _meters(collection, options)
    if len(series) > 1:
        cause = f"there are {len(series):,} series here: {some_of(series)}"
        fix = "Choose one with `series` or `load_column`. In Python, wattfit.read_many reads them all"
        raise collection.loads[0].table.error("several-series", cause, fix)
    return _or_raise(assemble(collection, options, series))[0]


def read_many(
    sources: Source, options: ReadOptions | None = None, /, **settings: Unpack[ReadKeywords]
) -> list[History]:
    """Read every series of wide or long tables. Series of one step share their `times` and their common weather.

    Parameters
    ----------
    sources, options, settings
        As for `read`.

    Returns
    -------
    list of History
    """
    return _or_raise(read_each(sources, options, **settings))


def read_each(
    sources: Source, options: ReadOptions | None = None, /, **settings: Unpack[ReadKeywords]
) -> list[History | Failure]:
    """As `read_many`, but a series that can't be used gives a `Failure` in its place, and doesn't stop the rest.

    Parameters
    ----------
    sources, options, settings
        As for `read`.

    Returns
    -------
    list of History or Failure
    """
    options = replace(options or ReadOptions(), **settings)
    return assemble(collect(sources, options), options)


def _or_raise(results: list[History | Failure]) -> list[History]:
    for result in results:
        if isinstance(result, Failure):
            raise DataError(result.finding)
    return [result for result in results if isinstance(result, History)]


def _meters(collection: Collection, options: ReadOptions) -> dict[str, Meter]:
    if not collection.loads:
        table = collection.tracks[0].table
        cause = f"there is weather here but no load; the columns are {some_of(table.columns, 20)}"
        raise table.error("no-load", cause, "Give a file of load too, or name its column with `load_column`")
    return wanted_meters(collection.loads, options)


def assemble(
    collection: Collection, options: ReadOptions, series: dict[str, Meter] | None = None
) -> list[History | Failure]:
    zone, common = collection.zone, list(collection.findings)
    series = series or _meters(collection, options)
    common += [] if options.series else unused_channels(collection.loads, series)
    others = [track for track in collection.tracks if track.role is not Role.LOAD]
    meter_keys = {track.series for track in collection.loads} | {track.name for track in collection.loads}
    # An archive's places are stations, unless they are the meters themselves.
    others = [track if track.series in meter_keys else replace(track, series=None) for track in others]
    shared = [prepared(track, zone, common) for track in others if track.series is None]
    owned: dict[str | None, list[Track]] = {}
    for track in others:
        owned.setdefault(track.series, []).append(track)

    results: dict[str, History | Failure] = {}
    meters: dict[tuple[int, int], list[_Meter]] = {}
    for name, meter in series.items():
        try:
            findings: list[Finding] = []
            load, exported = net_load(meter, zone, findings)
            keys = dict.fromkeys(track.series or name for track in meter.tracks)
            own = [prepared(track, zone, findings) for key in keys for track in owned.get(key, [])]
            step = int(load.lengths[0])
            meters.setdefault((step, int(load.starts[0] % step)), []).append(
                _Meter(name, load, exported, own, findings)
            )
        except DataError as error:
            results[name] = Failure(name, error.finding)
    for alike in meters.values():
        grid = grid_for(
            [meter.load for meter in alike], shared + [track for meter in alike for track in meter.own], zone
        )
        spans = [_spans(periods, options, zone) for periods in (options.exclude, options.trust)]
        excluded, trusted = (grid.within(*span) if span.size else None for span in spans)
        for history in _histories(alike, shared, grid, options):
            ahead = _exclusions_ahead(history, spans[0], grid)
            results[history.name] = replace(
                history,
                excluded=excluded,
                trusted=trusted,
                how_read=collection.how_read,
                findings=(*common, *history.findings, *ahead),
            )
    return [results[name] for name in series]


@dataclass(frozen=True)
class _Meter:
    name: str
    load: Track
    exported: Floats | None  # beside each of the load's values
    own: list[Track]  # weather and inputs from its own rows of a long table
    findings: list[Finding]


def _spans(sources: Source, options: ReadOptions, zone: str | None) -> Ints:
    """Two rows: the instants at which some periods start, and those at which they end."""

    def instant(time: pd.Timestamp) -> int:
        seconds = seconds_of(pd.DatetimeIndex([time])).astype(np.int64)
        if time.tz is not None and zone is None:
            cause = "the periods have offsets, but the readings have no zone"
            raise DataError(Finding("zone-needed", cause, "Pass `timezone`"))
        return int(seconds[0] if time.tz is not None else to_instants(seconds, zone)[0][0])

    periods = [period for source in listed(sources) for period in read_periods(source, date_order=options.date_order)]
    return np.array([(instant(period.start), instant(period.end)) for period in periods], np.int64).reshape(-1, 2).T


def _exclusions_ahead(history: History, spans: Ints, grid: Grid) -> list[Finding]:
    ahead = spans[0][spans[0] >= history.read_until.timestamp()] if spans.size else ()
    return [exclusion_ahead(local(min(ahead), grid.zone))] if len(ahead) else []


def _histories(meters: list[_Meter], shared: list[Track], grid: Grid, options: ReadOptions) -> Iterator[History]:
    weathers: dict[object, Weather] = {}
    forecasts: dict[object, tuple[WeatherForecast, ...]] = {}
    for meter in meters:
        load = meter.load
        # Meters whose own rows carry the same weather share one copy of it.
        tracks = [in_unit(t, load.unit) if t.role is Role.COMPARISON else t for t in (*meter.own, *shared)]
        key = (
            load.unit,
            *((track.name, hash(track.starts.tobytes()), hash(track.values.tobytes())) for track in meter.own),
        )
        if key not in weathers:
            weathers[key] = gather([track for track in tracks if not track.is_forecast], grid)
            forecasts[key] = weather_forecasts([track for track in tracks if track.is_forecast], grid, weathers[key])
        weather, values = weathers[key], grid.place(load)
        file, last_row = load.table.place(load.positions[np.flatnonzero(np.isfinite(load.values))[-1]])
        yield History(
            times=grid.times,
            step=pd.Timedelta(seconds=grid.step),
            load=values,
            exported=None if meter.exported is None else grid.place(replace(load, values=meter.exported)),
            temperatures=weather.named(Role.TEMPERATURE),
            forecasts=forecasts[key],
            temperature_high=weather.one(Role.HIGH),
            temperature_low=weather.one(Role.LOW),
            inputs=weather.named(Role.WEATHER, Role.INPUT),
            planned=frozenset(name for name in weather.named(Role.INPUT) if not say.is_weather(name))
            - {forecast.variable for forecast in forecasts[key]},
            comparisons=weather.named(Role.COMPARISON),
            name=meter.name,
            unit=load.unit,
            temperature_unit=weather.unit,
            file=file,
            last_row=last_row,
            findings=(*meter.findings, *_grid_findings(load, grid, values, weather), *weather.findings),
        )


def _grid_findings(load: Track, grid: Grid, values: Floats, weather: Weather) -> list[Finding]:
    findings = [*gap_findings(load, grid, values), *shape_findings(load, grid, values)]
    temperature = weather.one(Role.TEMPERATURE)
    if temperature is not None and not np.isfinite(temperature + values).any():
        cause = f"there is no temperature for any of the readings of {load.name!r}"
        findings.append(load.finding("weather-unused", cause, "Check the weather's dates"))
    elif temperature is not None and all(finding.code != "weather-out-of-step" for finding in weather.findings):
        findings += response_findings(load, grid, values, temperature)
    return findings
