"""Doubts about where a surface lies."""

import math
from collections.abc import Hashable, Iterator
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from pxr import Usd

from sceneproof.basics import wording
from sceneproof.basics.statuses import NextAction
from sceneproof.checks.doubts.base import Cause, Doubt, DoubtKind, MeasuredRow
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import diagonal, union
from sceneproof.geometry.facets import bulges
from sceneproof.geometry.motion.pose import Pose
from sceneproof.geometry.motion.steps import scalings, translations
from sceneproof.geometry.tolerances import TINY, WELD_SHARE
from sceneproof.scene.coarseness import offset
from sceneproof.scene.colliders import hull_of
from sceneproof.scene.kinematics import KinematicTree
from sceneproof.scene.layout import Part
from sceneproof.scene.limit_surfaces import LimitSurface, Subdivision
from sceneproof.scene.placement import cage_boxes_of
from sceneproof.scene.rereading import Reading, key_of
from sceneproof.scene.reshaping import pushed
from sceneproof.scene.shading.effects import effects_of
from sceneproof.scene.shapes import Form, PolygonMesh, Shape, Surface

_MANY, _TRIED = 50, 8
"""Of more meshes than the first, so many subjects' parts and targets' parts are tried first."""
_MOST_POINTS_SHARED, _STEPS = 2000, 1_000_000
"""Meshes of so few points are compared, to one part in so many of their boxes."""
_SEEN = 0.005
"""Of a subject's diagonal: a smaller error in a picture is lost in that of sampling it."""
_SIDES = ((1, "outwards"), (-1, "inwards"))
_BULGES: WeakKeyDictionary[PolygonMesh, tuple[Floats, Floats]] = WeakKeyDictionary()


class UnstatedScheme(DoubtKind):
    """USD subdivides a mesh that states no scheme. Most simulators do not."""

    code, fails = "no-scheme", True
    remedy = 'author subdivisionScheme: "none" for flat faces, or "catmullClark"'

    def find(self, row: MeasuredRow) -> Iterator[Doubt]:
        if row.check.reads != "surfaces":
            return
        unstated = (part for part in row.parts if part.shape.states_no_scheme)
        shapes = {x: shape for x in unstated if (shape := x.shape.as_subdivided()) is not x.shape}
        if shapes:
            causes = [Cause(part.path, "states no subdivisionScheme", part) for part in shapes]
            originals: dict[Hashable, Form] = {}
            changed = [(key_of(x), _shared(x, shape, originals)) for x, shape in shapes.items()]
            doubt = Doubt(causes, Reading(dict(changed)), "with that subdivided, as USD draws it")
            if len({fields["shape"] for _, fields in changed}) > _MANY:
                doubt.trial = Reading(dict(changed[:_TRIED] + changed[-_TRIED:]))
                doubt.confined = row.confined_to(causes)
            yield doubt


def _shared(part: Part, limit: Shape, originals: dict[Hashable, Form]) -> dict[str, Any]:
    """The part's fields as a limit surface, which may be that of a scaled copy of its mesh.

    Subdivision commutes with scaling, and generated scenes hold thousands of boxes.
    """
    mesh = part.shape
    if not (isinstance(mesh, PolygonMesh) and isinstance(limit, Form)):
        return {"shape": limit}
    if len(mesh.points) > _MOST_POINTS_SHARED or limit.subdivision != Subdivision():
        return {"shape": limit}
    sides = np.maximum(np.ptp(mesh.box, axis=0), TINY)
    steps = ((mesh.points - mesh.box[0]) / sides * _STEPS).round().astype(np.int32)
    octaves = np.frexp(sides)[1]  # A copy that is stretched far would be refined far too finely.
    first = originals.setdefault((mesh.faces, steps.tobytes(), octaves.tobytes()), limit)
    if first is limit:
        return {"shape": limit}
    box = first.cage.at(0.0).box
    scale = sides / np.maximum(np.ptp(box, axis=0), TINY)
    matrix = scalings(scale) @ translations(mesh.box[0] - box[0] * scale)
    return {"shape": first, "pose": Pose(matrix).then(part.pose)}


class DisplacedSurface(DoubtKind):
    """A renderer may push a surface along its normals. A simulator leaves it flat."""

    code, action = "displaced", NextAction.REVIEW_FINDING
    remedy = "bake the displacement into the mesh or remove it, or have a reviewer `decide`"

    def find(self, row: MeasuredRow) -> Iterator[Doubt]:
        if row.check.reads != "surfaces":
            return
        surfaces = [part for part in row.parts if isinstance(part.shape, Surface)]
        pushes = effects_of(row.job.scene).displaced(surfaces, row.job.span)
        forms = {x: x.shape for x in pushes if isinstance(x.shape, Form) and pushes[x] < math.inf}
        if rest := [part for part in pushes if part not in forms]:
            causes = [Cause(x.path, "is displaced in a way that has no bound", x) for x in rest]
            yield Doubt(causes, confined=row.confined_to(causes))
        causes = [
            Cause(x.path, f"is displaced by up to {wording.length(pushes[x])}", x) for x in forms
        ]
        for sign, side in _SIDES if forms else ():
            changed = {
                key_of(x): {"shape": pushed(form, x.pose.at(row.job.span.start), sign * pushes[x])}
                for x, form in forms.items()
            }
            yield Doubt(causes, Reading(changed), f"with that pushed {side}")


class CoarseTessellation(DoubtKind):
    """A surface that could not be tessellated finely enough lies to one side of its triangles."""

    code, action = "coarse", NextAction.REVIEW_SPECIFICATION
    remedy = "split it into smaller gprims, or widen the tolerance"

    def find(self, row: MeasuredRow) -> Iterator[Doubt]:
        coarse = row.job.coarse
        errors = {x: coarse[x.shape] for x in row.parts if x.shape in coarse} if coarse else {}
        errors |= _drawn_errors(row)
        causes = []
        for part, error in errors.items():
            metres = error * float(np.linalg.norm(part.pose.at(row.job.span.start)[:3, :3], 2))
            fact = f"is too intricate to tessellate finer than {wording.length(metres)}"
            causes.append(Cause(part.path, fact, part))
        for sign, side in _SIDES if errors else ():
            changed = {key_of(x): {"shape": offset(x.shape, sign * by)} for x, by in errors.items()}
            yield Doubt(causes, Reading(changed), f"if that lies so far {side}")


def _drawn_errors(row: MeasuredRow) -> dict[Part, float]:
    """Of the limit surfaces whose error in a picture is not small beside what is looked at."""
    check, time = row.check, row.job.span.start
    if not check.reads_surroundings or check.uses_gravity:
        return {}
    forms = {x: x.shape.at(time) for x in row.parts if isinstance(x.shape, Surface)}
    limits = {part: form for part, form in forms.items() if isinstance(form, LimitSurface)}
    subjects = [each.parts for each, is_subject in row.things if is_subject and each.parts]
    if not (limits and subjects):
        return {}
    least = _SEEN * min(diagonal(union(cage_boxes_of(parts, time))) for parts in subjects)
    return {
        part: form.drawing.error
        for part, form in limits.items()
        if form.drawing.error * np.linalg.norm(part.pose.at(time)[:3, :3], 2) > least
    }


class RawTriangles(DoubtKind):
    """Most engines collide a moving body's raw triangles as their convex hull."""

    code = "raw-triangles"
    remedy = "give it convexDecomposition, sdf or convexHull as its physics:approximation"

    def find(self, row: MeasuredRow) -> Iterator[Doubt]:
        if row.check.geometry != "collision":
            return
        tree, causes, changed = KinematicTree(row.job.scene), [], {}
        for part in (each for each in row.parts if each.prim.GetTypeName() == "Mesh"):
            body = tree.body_at(part.instancer or part.path)
            is_free = not tree.is_kinematic(body) if body else _has_body(part.prim, tree)
            if not is_free or tree.approximation(part.prim) not in ("none", "meshSimplification"):
                continue
            cause = Cause(part.name, "is a collider of raw triangles on a moving body", part)
            if not isinstance(mesh := part.shape, PolygonMesh):
                yield Doubt([cause], confined=row.confined_to([cause]))
            elif not _fills(mesh, hull := hull_of(mesh)):
                causes.append(cause)
                changed[key_of(part)] = {"shape": hull}
        if causes:
            yield Doubt(causes, Reading(changed), "with that as its convex hull")


def _has_body(prim: Usd.Prim, tree: KinematicTree) -> bool:
    """For a gprim in a PointInstancer's prototype, whose bodies the tree does not list."""
    return bool(prim) and (tree.is_body(prim) or _has_body(prim.GetParent(), tree))


def _fills(mesh: PolygonMesh, hull: PolygonMesh) -> bool:
    own, whole = mesh.triangles, hull.triangles
    return own.closed and math.isclose(abs(own.volume), abs(whole.volume), rel_tol=WELD_SHARE)


class ConvertedCurves(DoubtKind):
    """A curved surface of an IFC or STEP file bulges past the facets that it was converted to."""

    code, action = "faceted", NextAction.REVIEW_SPECIFICATION
    remedy = "widen the tolerance, or ask for a finer `tessellation` in `conversion`"

    def find(self, row: MeasuredRow) -> Iterator[Doubt]:
        notes = row.job.scene.conversion
        if not (notes and notes.faceted) or row.check.reads != "surfaces":
            return
        for index, (_, side) in enumerate(_SIDES):
            causes, changed = [], {}
            for part in row.parts:
                mesh, error = part.shape, notes.faceted.get(part.path)
                if error is None or not isinstance(mesh, PolygonMesh):
                    continue
                if mesh.original not in _BULGES:
                    _BULGES[mesh.original] = bulges(mesh.points, mesh.faces.indices.reshape(-1, 3))
                if (move := _BULGES[mesh.original][index]).any():
                    fact = f"is curved, and converted to within {wording.length(error)}"
                    causes.append(Cause(part.path, fact, part))
                    moved = PolygonMesh(mesh.faces, mesh.points + error * move, mesh)
                    changed[key_of(part)] = {"shape": moved}
            if causes:
                yield Doubt(causes, Reading(changed), f"if that lies so far {side}")
