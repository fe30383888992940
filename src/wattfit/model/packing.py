"""Arrays as compressed text that reads back to the last bit."""

import base64
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wattfit.arrays import Floats


def rounded(values: Floats, step: Floats | float) -> Floats:
    """To the nearest multiple of `step`. With a power of two, the result is exact and rounds to itself."""
    return np.asarray(np.rint(values / step) * step + 0.0)  # adding 0 turns -0 into 0


def single_precision(values: Floats) -> Floats:
    return values.astype(np.float32).astype(float)


def packed(values: Floats, kind: str | None = None) -> dict[str, Any]:
    """`kind` is a NumPy type that holds these values exactly. By default it is the smaller float that does."""
    kind = kind or ("<f4" if np.array_equal(values, single_precision(values), equal_nan=True) else "<f8")
    # Bytes of the same significance are much alike, so they compress better side by side.
    planes = values.astype(kind).reshape(-1, 1).view(np.uint8).T
    squeezers = (zlib.compressobj(strategy=each) for each in (zlib.Z_DEFAULT_STRATEGY, zlib.Z_RLE))
    # In noise, the repeats that the first finds by chance cost more than they save.
    content = min((each.compress(planes.tobytes()) + each.flush() for each in squeezers), key=len)
    return {"shape": values.shape, "type": kind, "zlib": base64.b64encode(content).decode()}


def unpacked(document: dict[str, Any]) -> Floats:
    """Raises `ValueError`, `TypeError` or `KeyError` if the document is damaged."""
    return _as_stored(document).astype(float)


def inflated(document: dict[str, Any]) -> dict[str, Any]:
    """If it is a packed array, the same with plain bytes, for a container that has compression of its own."""
    if not isinstance(document.get("zlib"), str):
        return document
    kind, shape = document["type"], document["shape"]
    try:
        text = base64.b64decode(document["zlib"], validate=True)
        planes = zlib.decompressobj().decompress(text, np.dtype(kind).itemsize * int(np.prod(shape)) + 1)
    except zlib.error as error:
        raise ValueError(str(error)) from None
    return {"shape": shape, "type": kind, "planes": planes}


def _as_stored(document: dict[str, Any]) -> NDArray[Any]:
    kind, shape, planes = np.dtype(document["type"]), document["shape"], inflated(document)["planes"]
    by_value = np.empty((len(planes) // kind.itemsize, kind.itemsize), np.uint8)
    for place, plane in enumerate(np.frombuffer(planes, np.uint8).reshape(kind.itemsize, -1)):
        by_value[:, place] = plane
    return np.asarray(by_value.view(kind).reshape(shape))


def packed_multiples(values: Floats, step: Floats | float) -> dict[str, Any]:
    """Values that are NaN or multiples of `step`, as the change from each to the next."""
    known = ~np.isnan(values)
    changes = np.diff((values / step)[known], prepend=0)
    folded = 2 * np.abs(changes) - (changes < 0)  # 0, -1, 1, -2 become 0, 1, 2, 3
    return {"known": packed(known.astype(float), "u1"), "changes": packed(folded, _unsigned_type(folded))}


def unpacked_multiples(document: dict[str, Any], step: Floats | float) -> Floats:
    known, folded = _as_stored(document["known"]) > 0, _as_stored(document["changes"])
    changes = ((folded >> 1) ^ -(folded & 1)).view(f"i{folded.itemsize}")
    values = np.full(known.shape, np.nan)
    values[known] = changes.cumsum(dtype=np.int64)
    values *= step
    return values


def _unsigned_type(values: Floats) -> str:
    return np.dtype(np.min_scalar_type(int(values.max(initial=0)))).newbyteorder("<").str
