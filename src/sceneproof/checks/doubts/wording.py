"""Which of the prims in doubt a finding names, and how."""

from functools import cached_property

import numpy as np

from sceneproof.checks.doubts.base import Cause, MeasuredRow
from sceneproof.checks.outcome import Measurement
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_gaps, box_of, corners, transform, union
from sceneproof.scene.expressions import lineage
from sceneproof.scene.layout import Part
from sceneproof.scene.rereading import Reading, key_of
from sceneproof.scene.shapes import Surface, Unmeasurable


def lead(subject: str, cause: Cause) -> str:
    """Reads on from the subject's path."""
    return cause.fact if cause.name == subject else f"depends on {cause.name}, which {cause.fact}"


class Blame:
    """Picks a cause within the subject or the other prim, and of several the nearest."""

    def __init__(self, row: MeasuredRow, causes: list[Cause]) -> None:
        self._row, self._causes = row, causes

    def within(self, reading: Reading) -> "Blame":
        """Among only the causes that the reading changes."""
        changed = [x for x in self._causes if x.part and key_of(x.part) in reading.changed]
        return Blame(self._row, changed)

    def of(self, found: Measurement) -> Cause:
        within = self._beneath
        among: list[int] = [*within.get(found.subject, ()), *within.get(found.other or "", ())]
        among = among or list(range(len(self._causes)))
        place = self._place(found) if among[1:] else None
        if place is None:
            return self._causes[among[0]]
        return self._causes[among[int(box_gaps(self._boxes[among], place).argmin())]]

    @cached_property
    def _beneath(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for index, cause in enumerate(self._causes):
            name = cause.part.name if cause.part else cause.name
            for path in {name, *lineage(name.partition("[")[0])} if name[0] == "/" else ():
                found.setdefault(path, []).append(index)
        return found

    @cached_property
    def _boxes(self) -> Floats:
        return np.array([self._box(cause.part) for cause in self._causes])

    @cached_property
    def _parts(self) -> dict[str, list[Part]]:
        return {each.path: each.parts for each, _ in self._row.things}

    def _place(self, found: Measurement) -> Floats | None:
        if found.place is not None:
            return np.array([found.place, found.place], float)
        parts = self._parts.get(found.subject)
        return union(np.array([self._box(part) for part in parts])) if parts else None

    def _box(self, part: Part | None) -> Floats:
        """Inverted, and so far from everything, where it is not known."""
        time, shape = self._row.job.span.start, part and part.shape
        box = shape.box if isinstance(shape, Unmeasurable) else None
        box = shape.cage.at(time).box if isinstance(shape, Surface) else box
        if part is None or box is None:
            return box_of(np.empty((0, 3)))
        return box_of(transform(corners(box), part.pose.at(time)))
