"""Lazy compilation, with one signature for each function, read from its annotations."""

import inspect
import re
import zlib
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, TypeAlias, TypeVar, cast, get_args, get_origin

from sceneproof.basics.progress import compiling
from sceneproof.geometry import tolerances
from sceneproof.geometry.arrays import Floats, Ints

Column: TypeAlias = Annotated[Floats, "float64", 1]
Table: TypeAlias = Annotated[Floats, "float64", 2]
IndexColumn: TypeAlias = Annotated[Ints, "int32", 1]
IndexTable: TypeAlias = Annotated[Ints, "int32", 2]
Signs: TypeAlias = Annotated[Ints, "int8", 1]

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile at the first call. Arrays must be `packed`."""
    return cast(Function, _LazyKernel(function))


def inner(function: Function) -> Function:
    """Compile a function that only compiled code calls, and that allocates nothing."""
    # Leaving out the Python wrapper and reference counts halves both compile and call time.
    return cast(Function, _LazyKernel(function, no_cpython_wrapper=True, _nrt=False))


class _LazyKernel:
    def __init__(self, function: Callable[..., Any], **options: bool) -> None:
        self._function = function
        self._options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}

    def __call__(self, *arguments: Any) -> Any:
        return self._dispatcher(*arguments)

    @property
    def _numba_type_(self) -> Any:
        """What Numba asks for when it meets this object in a function that it is compiling."""
        return self._dispatcher._numba_type_

    @cached_property
    def _dispatcher(self) -> Any:
        import numba

        from sceneproof.geometry.kernels.cache import KernelCache

        function = self._function
        parameters = inspect.signature(function).parameters.values()
        signature = tuple(_numba_type(parameter.annotation) for parameter in parameters)
        checksum = _checksum(Path(function.__code__.co_filename).parent)
        function.__qualname__ = f"{function.__name__}_{checksum:08x}"
        if numba.config.DISABLE_JIT:
            return function
        was_compiling = compiling.is_set()
        try:
            dispatcher = numba.njit(**self._options)(function)
            dispatcher._cache = KernelCache(function)
            dispatcher.compile(signature)
            dispatcher.disable_compile()
            return dispatcher
        except (RuntimeError, OSError):  # There is nowhere to write a cache.
            return numba.njit([signature], **self._options)(function)
        finally:
            if not was_compiling:
                compiling.clear()


def _numba_type(annotation: Any) -> Any:
    from numba import types

    if get_origin(annotation) is Annotated:
        dtype, dimensions = annotation.__metadata__
        return types.Array(getattr(types, dtype), dimensions, "C")
    if get_origin(annotation) is tuple:
        return types.Tuple([_numba_type(part) for part in get_args(annotation)])
    return {float: types.float64, int: types.int64, bool: types.boolean}[annotation]


@cache
def _checksum(folder: Path) -> int:
    """Of all that a kernel in `folder` is compiled from, to name its entry in Numba's cache.

    That cache notices edits only to the kernel's own file. Its callees are in its folder or in
    this one, and the values of the tolerances that they name are compiled in.
    """
    files = sorted({*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    source = b"".join(file.read_bytes() for file in files)
    constants = set(re.findall(rb"[A-Z][A-Z0-9_]+", source))
    values = [value for name, value in vars(tolerances).items() if name.encode() in constants]
    return zlib.crc32(source + repr(values).encode())
