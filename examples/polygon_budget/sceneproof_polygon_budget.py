"""A budget of triangles for each subject."""

import numpy as np

from sceneproof import Check, Length, Measurement, Subject


class PolygonBudget(Check):
    """Each subject is drawn with no more than so many triangles."""

    kind, measures = "polygon_budget", "the most triangles in one subject"
    example = "select: /World/*, max: 5000, ignore_under: 5 cm"

    max: int
    """Triangles, with every instance counted."""
    ignore_under: Length = 0
    """A subject whose longest side is shorter than this has no budget."""

    def sentence(self) -> str:
        return f"{self.select} has at most {self.max:,} triangles"

    def measure(self, subject: Subject) -> Measurement:
        if np.ptp(subject.box(), axis=0).max() < self.ignore_under:
            return Measurement(True)
        count = sum(len(triangles) for _, triangles in subject.meshes())
        message = f"has {count:,} triangles; remove {count - self.max:,}"
        return Measurement(count <= self.max, count, message)
