"""JSON and arrays as one compressed block. `scripts/unpack.js` reads it."""

import json
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray


def pack(document: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> bytes:
    """The length of the JSON, the JSON, then each array with its bytes sorted by significance."""
    index = [(name, array.dtype.name, array.size) for name, array in arrays.items()]
    head = json.dumps({**document, "arrays": index}, allow_nan=False).encode()
    blocks = [len(head).to_bytes(4, "little"), head]
    for array in arrays.values():
        flat = np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1)
        blocks.append(flat.view(np.uint8).reshape(-1, array.itemsize).T.tobytes())
    return zlib.compress(b"".join(blocks), 4)
