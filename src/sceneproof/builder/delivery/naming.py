"""Names for prims that a batch can use, and in which their owner knows them."""

import re
from collections import Counter
from collections.abc import Sequence

from sceneproof.builder.names import RESERVED
from sceneproof.builder.state import CEILING, INWARDS

_LONGEST = 48
"""It leaves room for `_copy_12`."""
_OURS = {*RESERVED, *INWARDS, CEILING, "ground"}


def names_of(paths: Sequence[str]) -> list[str]:
    """The prim's own name, after as many of its ancestors' as tell it from the others."""
    steps = [[_plain(step) for step in path.split("/")[1:]] for path in paths]
    depths = [1] * len(paths)
    while True:
        names = ["_".join(own[-depth:]) for own, depth in zip(steps, depths, strict=True)]
        uses = Counter(names)
        unfit = [
            index
            for index, name in enumerate(names)
            if (uses[name] > 1 or name.lower() in _OURS) and depths[index] < len(steps[index])
        ]
        if not unfit:
            return _numbered([re.sub(r"^(?=\d)", "_", name[-_LONGEST:]) for name in names])
        for index in unfit:
            depths[index] += 1


def _plain(step: str) -> str:
    return re.sub(r"\W+", "_", step.removesuffix("]"), flags=re.ASCII).rstrip("_") or "object"


def _numbered(names: list[str]) -> list[str]:
    wanted, given = {*names}, dict[str, None]()
    for name in names:
        free, number = name, 0
        while free in given or free.lower() in _OURS or (number and free in wanted):
            number += 1
            free = f"{name}_{number}"
        given[free] = None
    return [*given]
