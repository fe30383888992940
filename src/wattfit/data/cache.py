"""Work that depends on weather and calendar but not on load, or that is asked for twice, is done once."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

Result = TypeVar("Result")


class Cache:
    """Hand one of these to the forecasters of a fleet, and they reuse what their meters have in common.

    Results are filed by the content that they came from, so sharing never changes a forecast.
    """

    def __init__(self) -> None:
        self._kinds: dict[str, list[tuple[list[object], Any]]] = {}

    def once(self, kind: str, content: Iterable[object], compute: Callable[[], Result], kept: int = 2) -> Result:
        """What `compute` gives, if it is not among the `kept` latest results of its kind. Nobody may change it.

        Parameters
        ----------
        kind
            A name for the work.
        content
            All that the result depends on: arrays, things that their `repr` describes, and others by their identity.
        compute
            Does the work.
        kept
            The number of results of this kind to hold.
        """
        key, shelf = list(map(_comparable, content)), self._kinds.get(kind, [])
        found = next((entry for entry in shelf if entry[0] == key), None)
        # The oldest goes before the new one is made, and lists are replaced whole so that threads can share them.
        self._kinds[kind] = shelf = [entry for entry in shelf if entry is not found][: kept - 1]
        found = found or (key, compute())
        self._kinds[kind] = [found, *shelf]
        result: Result = found[1]
        return result


def _comparable(item: object) -> object:
    """Comparing bytes is many times as quick as hashing them."""
    if isinstance(item, np.ndarray):
        return item.shape, item.tobytes()
    return item if type(item).__eq__ is object.__eq__ else repr(item)
