"""Whether a subject bounds a solid."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.base import Check
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement
from sceneproof.checks.proof import sample_times, worst_sample
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.crossings import self_crossings, stay_apart
from sceneproof.geometry.mesh import TriMesh, concatenate
from sceneproof.geometry.motion.timeline import grid, merge
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import form_of
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import PolygonMesh, Surface
from sceneproof.scene.solids import is_left_handed

_SQUASHED = 1e3
"""A transform with a larger condition number may leave a solid too thin to hold anything."""
_MESHES_KEPT = 8
_MOST_HALVINGS, _MOST_TRIANGLES = 10, 1_000_000
"""Of one interval between keys, and of the triangles that are followed through all intervals."""


class Closed(Check):
    """Each subject is watertight, holds a volume, and does not pass through itself.

    Coincident points are welded, and a T-junction is no gap. A solid may be split over several
    meshes, and separate shells may touch or overlap. A mesh that deforms is UNKNOWN if its faces
    come so close between its keys that a crossing cannot be ruled out.
    """

    kind, measures = "closed", "open edges"
    takes_colliders = True
    example = "select: /World/Tank"

    def sentence(self) -> str:
        return f"{self.select} is watertight"

    def wanted(self) -> str:
        return "0 open edges"

    def measure(self, subject: Subject) -> Measurement:
        for skin in _skins(subject):
            if fault := skin.fault(subject):
                return fault
        return Measurement(True, 0)

    def measure_over(self, subject: Subject, job: Job) -> Measurement:
        # Faces change only at keys, and points that meet at two keys meet between them.
        keys = merge(part.shape.keys for part in subject.parts if isinstance(part.shape, Surface))
        times = {*sample_times(subject.parts, job.span), *grid(keys, job.span.start, job.span.end)}
        samples = [each for time in sorted(times) if (each := self.measure_at(subject, time))]
        # Open parts that move separately can come apart between the samples.
        may_part = len(samples) > 1 and any(
            len({part.pose.chain for part in _open_parts(subject.at(time))}) > 1 for time in times
        )
        found = worst_sample(samples, subject.path, may_part)
        if not (found.holds and any(part.shape.deforms for part in subject.parts)):
            return found
        shown = merge(part.shown.keys for part in subject.parts)
        cuts = grid(merge([keys, shown]), job.span.start, job.span.end).tolist()
        return self._between_keys(subject, cuts) or found

    def _between_keys(self, subject: Subject, cuts: list[float]) -> Measurement | None:
        """Halves each interval until no crossing is possible in it, or one is seen."""
        waiting, work = [(*pair, 0) for pair in pairwise(cuts)][::-1], 0
        while waiting:
            start, end, depth = waiting.pop()
            skins = [each for each in _skins(subject.at(start)) if each.deforms]
            work += sum(each.size for each in skins)
            if work <= _MOST_TRIANGLES and all(each.stays_apart(start, end) for each in skins):
                continue
            middle = (start + end) / 2
            if (seen := self.measure_at(subject, middle)) and not seen.holds:
                return seen
            if depth == _MOST_HALVINGS or work > _MOST_TRIANGLES:
                message = (
                    f"may pass through itself{subject.at(middle).when}, between its keys; "
                    "keep its faces apart there, or ask about less time with `at` or `during`"
                )
                return Measurement(True, 0, subject=subject.path).doubted(
                    "unproved", message, time=middle
                )
            waiting += (middle, end, depth + 1), (start, middle, depth + 1)
        return None


class _Skin:
    """Parts that should bound a solid together, as one mesh under a matrix."""

    def __init__(self, parts: list[Part], time: float, is_fine: bool = False) -> None:
        self._parts, forms = parts, [form_of(part, time) for part in parts]
        self._is_coarse = not is_fine and any(form.cage is not form for form in forms)
        surfaces = [form.drawn() if is_fine else form.tessellated(np.inf) for form in forms]
        matrices = np.array([part.pose.at(time) for part in parts])
        self._ends = np.cumsum([len(points) for _, points in surfaces])
        # Curves are closed as they are made, but may fold at a bend.
        self._may_cross = any(isinstance(form.cage, PolygonMesh) for form in forms)
        (self._mesh, points), self._matrix = surfaces[0], matrices[0].copy()
        if parts[1:] or not np.linalg.cond(self._matrix[:3, :3]) < _SQUASHED:
            # A weld allows for rounding that grows with the coordinates, so these stay small.
            self._matrix[:3, :3] = np.eye(3)
            matrices[:, 3, :3] -= self._matrix[3, :3]
            placed = []
            for part, (mesh, own), matrix in zip(parts, surfaces, matrices, strict=True):
                way = -1 if is_left_handed(part) != (np.linalg.det(matrix) < 0) else 1
                placed.append(TriMesh(transform(own, matrix), mesh.triangles[:, ::way]))
            self._mesh = concatenate(placed)
        elif not np.array_equal(points, self._mesh.points):
            self._mesh = TriMesh(points, self._mesh.triangles)

    @property
    def deforms(self) -> bool:
        return self._may_cross and any(part.shape.deforms for part in self._parts)

    @property
    def size(self) -> int:
        return len(self._mesh.triangles)

    def stays_apart(self, start: float, end: float) -> bool:
        """Whether its faces cannot cross in an interval with no key. Its parts move as one."""
        ends: list[list[Floats]] = [[], []]
        error = 0.0
        for part in self._parts:
            assert isinstance(part.shape, Surface)
            matrix = part.pose.matrix if self._parts[1:] else np.eye(4)
            for points, form in zip(
                ends, (part.shape.at(start), part.shape.at(end, True)), strict=True
            ):
                points.append(transform(form.tessellated(np.inf)[1], matrix))
            rates = part.shape.rates(np.array([start]), np.array([end]))
            gain = float(np.linalg.norm(matrix[:3, :3], 2))
            error = max(error, gain * rates.acceleration[0] * (end - start) ** 2 / 8)
        (first, last), mesh = map(np.concatenate, ends), self._mesh
        if not np.isfinite(error) or first.shape != last.shape:
            return False
        is_everted = (
            TriMesh(first, mesh.triangles).volume * TriMesh(last, mesh.triangles).volume < 0
        )
        return not is_everted and stay_apart(first, last, mesh.triangles, mesh.shells.labels, error)

    def fault(self, subject: Subject) -> Measurement | None:
        mesh = self._mesh
        if count := mesh.open_edges:
            gaps = mesh.shells.gaps[(mesh.shells.gaps < len(mesh.points)).all(axis=1)]
            owners = np.unique(np.searchsorted(self._ends, gaps, side="right")).tolist()
            ends = transform(mesh.points[gaps[0] if len(gaps) else [0, 0]], self._matrix)
            where = self._where(
                [self._parts[index] for index in owners], subject, ends.mean(axis=0)
            )
            message = f"has {wording.counted(count, 'open edge')}{where}; close the gap"
            if _is_flat(mesh):
                message = f"is flat, so it holds nothing: it {message.partition(';')[0]}"
            return Measurement(False, count, message, code="open", place=ends.mean(axis=0))
        if not mesh.has_solid:
            place = transform(mesh.box, self._matrix).mean(axis=0)
            message = f"encloses no volume{self._where(self._parts, subject, place)}"
            return Measurement(False, 0, message, code="open", place=place)
        if self._may_cross and len(crossings := _crossings(mesh)):
            if self._is_coarse:  # Coarse facets of a thin, curved wall cut through each other.
                return _Skin(self._parts, subject.time, is_fine=True).fault(subject)
            place = transform(crossings[:1], self._matrix)[0]
            where = self._where(self._parts, subject, place)
            message = f"passes through itself{where}; move the faces that cross apart"
            return Measurement(False, 0, message, code="self-crossing", place=place)
        return None

    @staticmethod
    def _where(parts: list[Part], subject: Subject, place: Floats) -> str:
        paths = [part.path for part in parts if part.path != subject.path]
        within = f" in {wording.listing(paths)}" if paths else ""
        return f"{within}, near {wording.point(place)}{subject.when}"


def _skins(subject: Subject) -> Iterator[_Skin]:
    """The open parts together, as when each face or material has a mesh, then each closed one."""
    if sheets := _open_parts(subject):
        yield _Skin(sheets, subject.time)
    known = set(sheets)
    yield from (_Skin([part], subject.time) for part in subject.parts if part not in known)


def _open_parts(subject: Subject) -> list[Part]:
    time = subject.time
    return [part for part in subject.parts if not form_of(part, time).tessellated(np.inf)[0].closed]


def _is_flat(mesh: TriMesh) -> bool:
    points = mesh.points[mesh.used]
    return bool(np.linalg.matrix_rank(points - points[0]) < 3)


@lru_cache(_MESHES_KEPT)
def _crossings(mesh: TriMesh) -> Floats:
    return self_crossings(mesh.points, mesh.triangles, mesh.shells.labels)
