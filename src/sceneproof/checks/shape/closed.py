"""Whether a subject bounds a solid."""

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.base import Check
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement
from sceneproof.checks.proof import sample_times, worst_sample
from sceneproof.geometry.mesh import TriMesh, concatenate
from sceneproof.geometry.motion.timeline import grid, merge
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import surface_of
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import Surface


class Closed(Check):
    """Each subject is watertight, after welding coincident points.

    It counts open edges, and does not look for faces that cross.
    """

    kind, measures = "closed", "open edges"
    example = "select: /World/Tank"

    def sentence(self) -> str:
        return f"{self.select} is watertight"

    def wanted(self) -> str:
        return "0 open edges"

    def measure(self, subject: Subject) -> Measurement:
        sheets = _open_parts(subject)
        whole = _joined(sheets, subject.time) if sheets else None
        if whole is None or whole.closed:
            return Measurement(True, 0)
        edges = whole.open_edges
        fault = f"has {wording.counted(edges, 'open edge')}" if edges else "encloses no volume"
        paths = [part.path for part in sheets if part.path != subject.path]
        where = f" in {wording.listing(paths)}" if paths else ""
        return Measurement(False, edges, fault + where, code="open")

    def measure_over(self, subject: Subject, job: Job) -> Measurement:
        # Faces change only at keys, and points that meet at two keys meet between them.
        keys = merge(part.shape.keys for part in subject.parts if isinstance(part.shape, Surface))
        times = {*sample_times(subject.parts, job.span), *grid(keys, job.span.start, job.span.end)}
        samples = [each for time in sorted(times) if (each := self.measure_at(subject, time))]
        # Open parts that move separately can come apart between the samples.
        may_part = len(samples) > 1 and any(
            len({part.pose.chain for part in _open_parts(subject.at(time))}) > 1 for time in times
        )
        return worst_sample(samples, subject.path, may_part)


def _open_parts(subject: Subject) -> list[Part]:
    return [part for part in subject.parts if not surface_of(part, subject.time, np.inf)[0].closed]


def _joined(parts: list[Part], time: float) -> TriMesh:
    """A solid is often delivered as one open mesh for each face or material."""
    surfaces = [surface_of(part, time, np.inf) for part in parts]
    if len(surfaces) == 1:
        return surfaces[0][0]
    return concatenate([TriMesh(points, mesh.triangles) for mesh, points in surfaces])
