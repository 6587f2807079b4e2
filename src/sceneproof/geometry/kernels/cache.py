"""Loading compiled kernels without starting Numba's compiler."""

from typing import Any

from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from sceneproof.basics.progress import compiling


class KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's own cache first imports its compiler, which takes longer than a small check.

    The kernels need only Numba's runtime. A kernel that used a set or a dict would need more.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            rtsys.initialize(context)
            found = self._load_overload(signature, context)
        except (AttributeError, TypeError, OSError):  # Another version of Numba, or a lost file.
            found = super().load_overload(signature, context)
        if found is None:
            compiling.set()
        return found
