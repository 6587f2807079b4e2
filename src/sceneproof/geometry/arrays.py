"""Names for the kinds of array that the kernel passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]


def packed(values: NDArray[Any], dtype: type = np.float64) -> NDArray[Any]:
    """The values as compiled code takes them: contiguous and writable, copied only if need be."""
    array: NDArray[Any] = np.ascontiguousarray(values, dtype=dtype)
    return array if array.flags.writeable else array.copy()
