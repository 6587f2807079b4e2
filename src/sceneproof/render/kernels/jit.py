"""Array types and threads for the renderer's kernels."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any, TypeAlias, TypeVar

from numpy.typing import NDArray

from sceneproof.basics.system import cores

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


def on_all_cores(
    work: Callable[[Item], Result], items: Iterable[Item], most: int = 256
) -> list[Result]:
    """Plain threads, since Numba's own are not safe across a fork or beside other threads."""
    items = list(items)
    if len(items) < 2:
        return [work(item) for item in items]
    with ThreadPoolExecutor(min(cores(), most)) as pool:
        return list(pool.map(work, items))
