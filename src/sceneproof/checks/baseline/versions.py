"""A subject's parts and points, each with its earlier self."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.motion.track import lengths
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import form_of
from sceneproof.scene.shapes import Mesh

if TYPE_CHECKING:
    from sceneproof.geometry.body import Body

_PRIMITIVE_SHARE = 1e-3
"""Of a primitive's size: the error of the points by which two of them are compared."""
FINEST = 1e-5


@dataclass(frozen=True)
class Versions:
    """The parts of one subject that are shown at one time, now and in the baseline."""

    name: str
    time: float
    now: list[Part]
    then: list[Part]

    def paired(self) -> list[tuple[Part, Part]] | str:
        """Each part with its earlier self, or which has none."""
        now, then = ({(p.instance, p.path): p for p in parts} for parts in (self.now, self.then))
        if len(now) == len(then) == 1:
            return [(self.now[0], self.then[0])]
        for verb, keys in (
            ("lost", then.keys() - now.keys()),
            ("gained", now.keys() - then.keys()),
        ):
            if keys:
                return f"has {verb} {wording.listing(sorted(a or b for a, b in keys))}"
        return [(part, then[key]) for key, part in now.items()]

    def points(self) -> tuple[Floats, Floats] | str:
        """Corresponding points in the world, or why there are none."""
        pairs = self.paired()
        if isinstance(pairs, str):
            return pairs
        now, then = [], []
        for part, earlier in pairs:
            found = corresponding(part, earlier, self.time)
            if found is None:
                where = "" if part.path == self.name else f" in {part.path}"
                return f"has other points or faces than in the baseline{where}"
            now.append(transform(found[0], part.pose.at(self.time)))
            then.append(transform(found[1], earlier.pose.at(self.time)))
        return np.vstack(now), np.vstack(then)

    def bodies(self, error: float) -> tuple[Body, Body]:
        from sceneproof.scene.bodies import body_of

        return body_of(self.now, self.time, error), body_of(self.then, self.time, error)


def corresponding(part: Part, earlier: Part, time: float) -> tuple[Floats, Floats] | None:
    now, then = form_of(part, time), form_of(earlier, time)
    if isinstance(now, Mesh) and isinstance(then, Mesh):
        return (now.points, then.points) if now.faces.same_as(then.faces) else None
    for share in (_PRIMITIVE_SHARE, np.inf):
        first, second = (
            form.tessellated(share * max(float(np.ptp(form.box)), FINEST))[0]
            for form in (now, then)
        )
        if np.array_equal(first.triangles, second.triangles):
            return first.points, second.points
    return None


def largest(offsets: Floats, places: Floats) -> tuple[float, Floats]:
    distances = lengths(offsets)
    return float(distances.max()), places[distances.argmax()]
