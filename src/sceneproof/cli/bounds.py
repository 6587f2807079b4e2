"""Groups of flags that several commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from sceneproof.basics import limits

JsonFlag = Annotated[bool, Parameter(name="--json")]


@Parameter(name="*", group="Limits")
@dataclass(frozen=True, kw_only=True)
class BoundFlags:
    """A command takes them as `bounds: BoundFlags = USUAL_BOUNDS`.

    Parameters
    ----------
    allow_root
        A further folder that the scene's files may lie in, such as a shared library. It may be
        repeated.
    limit
        Change a limit, like prims=5000000: prims, triangles, instances, nesting, layers, unpacked,
        pixels, aliases or seconds. It may be repeated.
    """

    allow_root: tuple[Path, ...] = ()
    limit: tuple[str, ...] = ()

    def limits(self) -> dict[str, float]:
        return limits.parse(self.limit)


USUAL_BOUNDS = BoundFlags()
