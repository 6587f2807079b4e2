"""Whether subjects are watertight."""

from __future__ import annotations

import numpy as np

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks.base import EachCheck, moments, worst_of_samples
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Observation
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.motion.timeline import grid, merge
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import surface_of
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import Surface


class Closed(EachCheck):
    """Each subject is watertight, after welding coincident points."""

    kind, measures = "closed", "open edges"
    example = "select: /World/Tank"

    def sentence(self) -> str:
        return f"{self.select} is watertight"

    def wanted(self) -> str:
        return "0 open edges"

    def measure(self, subject: Subject, job: Job) -> Observation:
        # Faces change only at keys, and points that meet at two keys meet between them.
        keys = merge(part.shape.keys for part in subject.parts if isinstance(part.shape, Surface))
        times = {*moments(subject.parts, job.span), *grid(keys, job.span.start, job.span.end)}
        seen, may_part = [], False
        for time in sorted(map(float, times)):
            if parts := subject.parts_at(time):
                sheets = [part for part in parts if not surface_of(part, time, np.inf)[0].closed]
                may_part |= len({part.pose.chain for part in sheets}) > 1
                seen.append(self._judge(subject.name, sheets, time, job))
        return worst_of_samples(seen, subject.name, sampled=may_part and len(seen) > 1)

    def _judge(self, name: str, sheets: list[Part], time: float, job: Job) -> Observation:
        whole = _joined(sheets, time) if sheets else None
        if whole is None or whole.closed:
            return Observation(name, Status.PASS, measured=0)
        edges = whole.open_edges
        fault = f"has {wording.counted(edges, 'open edge')}" if edges else "encloses no volume"
        paths = [part.path for part in sheets if part.path != name]
        message = fault + (f" in {wording.listing(paths)}" if paths else "") + job.when(time)
        return Observation(name, Status.FAIL, message, "open", edges, edges, time=time)


def _joined(parts: list[Part], time: float) -> TriMesh:
    """A solid is often delivered as one open mesh for each face or material."""
    meshes, points = zip(*(surface_of(part, time, np.inf) for part in parts), strict=True)
    if len(meshes) == 1:
        only: TriMesh = meshes[0]
        return only
    starts = np.cumsum([0, *map(len, points[:-1])])
    triangles = [mesh.triangles + start for mesh, start in zip(meshes, starts, strict=True)]
    return TriMesh(np.vstack(points), np.vstack(triangles))
