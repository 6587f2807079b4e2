"""Array types, and small operations on arrays of vectors."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sceneproof.geometry.tolerances import TINY

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]

_POINTS_AT_ONCE = 1_000_000


def packed(values: NDArray[Any], dtype: type = np.float64) -> NDArray[Any]:
    """The values as compiled code takes them: contiguous and writable, copied only if need be."""
    array: NDArray[Any] = np.ascontiguousarray(values, dtype=dtype)
    return array if array.flags.writeable else array.copy()


def gather(values: NDArray[Any], rows: Ints) -> NDArray[Any]:
    """`values[rows]`, in a quarter of the time where each row is a short vector."""
    return np.asarray(values.take(rows, axis=0))


def crosses(a: Floats, b: Floats) -> Floats:
    """`np.cross`, whose overhead is several times its work on a small mesh."""
    found = np.empty(np.broadcast(a, b).shape)
    for axis, i, j in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        np.subtract(a[..., i] * b[..., j], a[..., j] * b[..., i], out=found[..., axis])
    return found


def lengths(vectors: Floats) -> Floats:
    """The length of each vector along the last axis."""
    return np.asarray(np.sqrt(np.einsum("...i,...i->...", vectors, vectors)))


def least_lengths(first: Floats, last: Floats) -> tuple[Floats, Floats]:
    """The distance from the origin to each segment, and how far along it (0 to 1) that is."""
    change = last - first
    squares = np.maximum(np.einsum("...i,...i->...", change, change), TINY)
    shares = (-np.einsum("...i,...i->...", first, change) / squares).clip(0, 1)
    return lengths(first + shares[..., None] * change), shares


def batches(times: int, points: int) -> Iterator[slice]:
    """Slices of `times` samples of `points` points each, small enough to bound the memory used."""
    size = max(1, _POINTS_AT_ONCE // max(1, points))
    return (slice(first, first + size) for first in range(0, times, size))
