"""Calendar dates in text. A table has few distinct dates, so each is parsed once, in plain Python."""

import datetime as dt
import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

from wattfit.arrays import Floats

_ENGLISH = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_LANGUAGES = [
    "de",
    "fr",
    "es",
    "it",
    "pt",
    "nl",
    "sv",
    "da",
    "nb",
    "fi",
    "pl",
    "cs",
    "hu",
    "ro",
    "tr",
    "ru",
    "uk",
    "el",
]  # where two share a name, the earlier wins
_WORD = r"[^\W\d_]{2,10}"
_GAP = r"(?:[-/., ]+|\s?[年月년월]\s?| de )"
_DATE = re.compile(
    rf"(?:{_WORD}\.?,? )?(?:"
    rf"(\d{{1,4}})(?:st|nd|rd|th)?{_GAP}(\d\d?|{_WORD}){_GAP}(\d{{4}}|\d\d?)"
    rf"|({_WORD}){_GAP}(\d\d?)(?:st|nd|rd|th)?{_GAP}(\d{{4}}|\d\d)"
    rf"|(\d\d?)({_WORD})(\d{{4}}|\d\d)"
    r"|((?:19|20)\d\d)([01]\d)([0-3]\d)(?=$|[T _:]\d)"
    r")(?!\d|[.,]\d+$)[日일.]?"
)
RESPELLINGS = {  # into a date, then a clock time with a colon, then AM or PM
    r"^(\d\d?:[\d:]+(?: ?[AaPp][Mm])?),? (\S*\d[-/.]\S+)$": r"\2 \1",  # 14:00 01/07/2024
    r"^(\w{3} \w{3} +\d\d?) (\d\d:.*) (\d{4})$": r"\1 \3 \2",  # Mon Jul 1 14:00:00 EDT 2024
    r"^(\S+\d) [a-z]{2,3}\.? (\d\d?)\.(\d\d)$": r"\1 \2:\3",  # 1.7.2024 klo 14.00
    r"^(\d{4}-\d\d-\d\d)[t-](\d\d)[:-](\d\d)": r"\1 \2:\3",  # 2024-07-01t14:00
    r"^(.*)(?:오전|上午|午前) ?(\d\S+)$": r"\1\2 AM",
    r"^(.*)(?:오후|下午|午後) ?(\d\S+)$": r"\1\2 PM",
}
# A weekday, or "at". A letter that touches the day's number is a slip of the finger.
_AFTER_DATE = re.compile(r",? ?\(?(?:(?:(?<!\d)|(?<=\d{4}))[^\W\d_]{1,10}|@)?\.?\)?")
_ORDERS = {"ymd": (0, 1, 2), "dmy": (2, 1, 0), "mdy": (2, 0, 1)}  # where the year, month and day stand
_EPOCH = dt.date(1970, 1, 1).toordinal()


class AmbiguousDatesError(ValueError):
    """Holds a date that can be read in two ways, and the orders that fit."""


def looks_like_date(cell: str) -> bool:
    """Whether a cell begins with a date."""
    parts = _parts(_DATE.match(respelled(cell.lstrip("'")[:60])))
    return parts is not None and any(_day_number(parts, order) is not None for order in _ORDERS)


@lru_cache(maxsize=4096)  # each partition of a fleet has the same times
def respelled(cell: str) -> str:
    for pattern, usual in RESPELLINGS.items():
        cell = re.sub(pattern, usual, cell)
    return cell


def parse_dates(texts: Sequence[str], order: str | None = None, *, consecutive: bool = True) -> Floats:
    """Days since 1970, NaN for what is no date.

    Without `order`, it is the one in which most of the dates exist. Where that leaves two, and the dates are known to
    be `consecutive`, it is the one that makes them so.
    """
    readings = _best_readings([_whole_date(text) for text in texts], order, consecutive=consecutive)
    first, *others = readings.values()
    differing = np.flatnonzero((first != others[0]) & np.isfinite(first)) if others else np.array([], int)
    if len(differing) and "." not in texts[differing[0]]:  # nobody writes month.day.year
        raise AmbiguousDatesError(texts[differing[0]], list(readings))
    return first


def order_shown(cells: Sequence[str]) -> str | None:
    """The order of day and month, if the dates that these cells begin with leave only one."""
    orders = list(_best_readings([_parts(_DATE.match(respelled(cell))) for cell in cells], None, consecutive=True))
    return orders[0] if orders in (["dmy"], ["mdy"]) else None


def _best_readings(parts: list[tuple[str, ...] | None], order: str | None, *, consecutive: bool) -> dict[str, Floats]:
    readings = {
        name: np.array([part and _day_number(part, name) for part in parts], dtype=float)
        for name in ([order] if order else _likely_orders(parts))
    }
    most = max(np.isfinite(days).sum() for days in readings.values())
    readings = {name: days for name, days in readings.items() if np.isfinite(days).sum() == most}
    monthly = {name: days for name, days in readings.items() if _are_firsts_of_months(days)}
    if monthly:
        readings = monthly
    elif consecutive:
        runs = {name: int((np.diff(np.unique(days)) == 1).sum()) for name, days in readings.items()}
        readings = {name: days for name, days in readings.items() if runs[name] == max(runs.values())}
    if len(readings) > 1 and "ymd" in readings:
        del readings["ymd"]  # a two-digit year comes first only where the dates show it
    return readings


@lru_cache(maxsize=256)
def month_number(word: str) -> int | None:
    """The month that a name or an abbreviation stands for. English needs no other language loaded."""
    plain = _plain(word)
    for language in ("en", *_LANGUAGES) if len(plain) > 2 and plain.isalpha() else ():
        if len(found := {number for name, number in _month_names(language) if name.startswith(plain)}) == 1:
            return found.pop()
    return None


@cache
def _month_names(language: str) -> list[tuple[str, int]]:
    if language == "en":
        return [(name, number) for number, name in enumerate(_ENGLISH, start=1)]
    from babel.dates import get_month_names

    forms = [
        get_month_names(width, use, language) for width in ("wide", "abbreviated") for use in ("format", "stand-alone")
    ]
    return [(_plain(name), number) for names in forms for number, name in names.items()] + [("mrz", 3)]  # Windows's


def _plain(word: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", word.lower())))


def _are_firsts_of_months(days: Floats) -> bool:
    """Read the other way round, years of monthly dates would be the first twelve days of each January."""
    dates = np.unique(days[np.isfinite(days)]).astype(np.int64).astype("datetime64[D]")
    return len(dates) > 12 and bool((dates.astype("datetime64[M]") == dates).all())


def _likely_orders(parts: list[tuple[str, ...] | None]) -> list[str]:
    """Try the orders on some of the dates first, to spare trying a hopeless one on all."""
    some = [part for part in parts[:: len(parts) // 50 + 1] if part]
    if all(len(part[0]) == 4 for part in parts if part):
        return ["ymd"]
    fits = {order: sum(_day_number(part, order) is not None for part in some) for order in _ORDERS}
    return [order for order in _ORDERS if fits[order] >= 0.8 * max(fits.values())]


def _whole_date(text: str) -> tuple[str, ...] | None:
    text = " ".join(text.lstrip("'").split())
    match = _DATE.match(text)
    return _parts(match) if match and _AFTER_DATE.fullmatch(text, match.end()) else None


def _parts(match: re.Match[str] | None) -> tuple[str, ...] | None:
    return tuple(filter(None, match.groups())) if match else None


def _day_number(parts: tuple[str, ...], order: str) -> int | None:
    if not parts[0].isdecimal():
        order = "mdy"
    elif len(parts[0]) == 4:
        order = "ymd"
    elif not parts[1].isdecimal() and order == "mdy":
        order = "dmy"
    year, month, day = (parts[place] for place in _ORDERS[order])
    if len(year) not in (2, 4):
        return None
    century = 0 if len(year) == 4 else 2000 if int(year) < 70 else 1900
    try:
        date = dt.date(century + int(year), int(month) if month.isdecimal() else month_number(month) or 0, int(day))
    except ValueError:
        return None
    return date.toordinal() - _EPOCH
