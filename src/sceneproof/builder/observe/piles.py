"""Copies that stand so close together that one name serves them all."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from sceneproof.builder.space.solids import Solid
from sceneproof.geometry.boxes import box_gaps

_LEAST = 6
_LARGEST = 0.45
"""Metres. Furniture is moved piece by piece, and needs its names."""


def piles_of(solids: Mapping[str, Solid], names: Collection[str]) -> Iterator[list[str]]:
    kinds: dict[str, list[str]] = {}
    for name in names:
        if solids[name].size.max() <= _LARGEST:
            kinds.setdefault(solids[name].item.kind, []).append(name)
    for copies in (copies for copies in kinds.values() if len(copies) >= _LEAST):
        boxes = np.array([solids[name].box for name in copies])
        reach, left = solids[copies[0]].size.max() / 2, np.ones(len(copies), dtype=bool)
        while left.any():
            pile = [int(left.argmax())]
            left[pile] = False
            for index in pile:
                near = np.flatnonzero(left & (box_gaps(boxes[index], boxes) <= reach))
                left[near] = False
                pile += near.tolist()
            if len(pile) >= _LEAST:
                yield [copies[index] for index in pile]
