"""Compilation and threads for the renderer's kernels."""

import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypeAlias, TypeVar

from numpy.typing import NDArray

from sceneproof.basics.machine import cores
from sceneproof.geometry.kernels import jit
from sceneproof.geometry.kernels.jit import Function

Array: TypeAlias = NDArray[Any]
Singles: TypeAlias = Annotated[Array, "float32", 1]
SingleTable: TypeAlias = Annotated[Array, "float32", 2]
SingleImage: TypeAlias = Annotated[Array, "float32", 3]
IndexImage: TypeAlias = Annotated[Array, "int32", 3]
LongTable: TypeAlias = Annotated[Array, "int64", 2]
Bytes: TypeAlias = Annotated[Array, "uint8", 1]
ByteImage: TypeAlias = Annotated[Array, "uint8", 3]
DoubleImage: TypeAlias = Annotated[Array, "float64", 3]

Item = TypeVar("Item")
Result = TypeVar("Result")


def compiled(function: Function) -> Function:
    return jit.compiled(_stamped(function))


def inner(function: Function) -> Function:
    return jit.inner(_stamped(function))


def on_all_cores(
    work: Callable[[Item], Result], items: Iterable[Item], most: int = 256
) -> list[Result]:
    """Plain threads, since Numba's own are not safe across a fork or beside other threads."""
    items = list(items)
    if len(items) < 2:
        return [work(item) for item in items]
    with ThreadPoolExecutor(min(cores(), most)) as pool:
        return list(pool.map(work, items))


def _stamped(function: Function) -> Function:
    """Numba's cache misses edits to a callee in another file, so name it for all of them."""
    function.__name__ += f"_{_checksum():08x}"
    return function


@cache
def _checksum() -> int:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return zlib.crc32(b"".join(source.read_bytes() for source in sources))
