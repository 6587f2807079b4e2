"""Subjects that lie in the very place of another."""

from collections.abc import Hashable, Sequence

import numpy as np
from pxr import UsdGeom, UsdPhysics

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import SLACK
from sceneproof.scene.kinematics import JOINT_BODIES, joint_targets
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.selection import Subject

_SAME_SHARE = 0.03
"""How far a copy's sides may lie from the original's, as a share of its extent across them."""
_TESSELLATION_SHARE = 0.005
_SWEEP = np.array([0.5377, 0.7071, 0.4592])
"""A unit direction along which no usual row or grid of things lies."""
_FRAME_DECIMALS = 4


def duplicates(subjects: Sequence[Subject], time: float) -> dict[str, str]:
    """The path of each surplus copy at that moment, with that of the subject that it repeats."""
    posed = [each for subject in subjects if (each := _shown(subject, time)).parts]
    found = _of_solids([each for each in posed if not each.is_frame], time)
    firsts: dict[Hashable, str] = {}
    for each in posed:
        if each.is_frame and (first := firsts.setdefault(_frame_key(each), each.path)) != each.path:
            found[each.path] = first
    return found


def _shown(subject: Subject, time: float) -> Subject:
    """Most subjects are the same at all times, and are not worth a copy."""
    return subject.at(time) if any(part.changes for part in subject.parts) else subject


def _frame_key(subject: Subject) -> Hashable:
    """Links may share a frame and so may joints, as long as they join other bodies or axes."""
    prim = subject.parts[0].prim
    place = (subject.pose.at(subject.time).round(_FRAME_DECIMALS) + 0.0).tobytes()
    if prim.IsA(UsdPhysics.Joint):
        bodies = tuple(tuple(joint_targets(prim, name)) for name in JOINT_BODIES)
        axis = prim.GetAttribute("physics:axis")
        return prim.GetTypeName(), place, bodies, axis.Get() if axis else None
    is_placed = prim.IsA(UsdGeom.Xformable) and not prim.HasAPI(UsdPhysics.RigidBodyAPI)
    return (prim.GetTypeName(), place) if is_placed else subject.path


def _of_solids(subjects: list[Subject], time: float) -> dict[str, str]:
    """Sweep and prune on the centres of the boxes, then a closer look at the few that are left."""
    if len(subjects) < 2:
        return {}
    boxes = boxes_of([part for each in subjects for part in each.parts], time)
    starts = np.cumsum([0, *(len(each.parts) for each in subjects[:-1])])
    boxes = np.stack(
        (np.minimum.reduceat(boxes[:, 0], starts), np.maximum.reduceat(boxes[:, 1], starts)), axis=1
    )
    reach = _SAME_SHARE * np.linalg.norm(boxes[:, 1] - boxes[:, 0], axis=1) + SLACK
    along = boxes.mean(axis=1) @ _SWEEP
    order = np.argsort(along, kind="stable")
    found, waiting, step = {}, np.arange(1, len(order)), 1
    while len(waiting := waiting[waiting >= step]):
        one, other = order[waiting], order[waiting - step]
        is_open = along[one] - along[other] <= reach[one]
        is_near = np.abs(boxes[one] - boxes[other]).max(axis=(1, 2)) <= reach[one]
        for index in np.flatnonzero(is_open & is_near).tolist():
            copy, original = subjects[one[index]], subjects[other[index]]
            if _coincide(copy, original, reach[one[index]] / _SAME_SHARE):
                found[copy.path], is_open[index] = original.path, False
        waiting, step = waiting[is_open], step + 1
    return found


def _coincide(one: Subject, other: Subject, size: float) -> bool:
    """Compared along their principal axes, since two crossed braces have the same box."""
    mine, theirs = (_points(each, _TESSELLATION_SHARE * size) for each in (one, other))
    mine, theirs = mine - (centre := mine.mean(axis=0)), theirs - centre
    axes = np.hstack([np.linalg.eigh(each.T @ each)[1] for each in (mine, theirs)])
    box, other_box = (np.array([(x := each @ axes).min(0), x.max(0)]) for each in (mine, theirs))
    return bool((np.abs(box - other_box) <= _SAME_SHARE * (box[1] - box[0]) + SLACK).all())


def _points(subject: Subject, tolerance: float) -> Floats:
    return np.concatenate([points for points, _ in subject.meshes(tolerance)])
