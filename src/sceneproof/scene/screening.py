"""The last step of reading a layout: parts whose transform is unsound, or that have no area."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats
from sceneproof.geometry.boxes import box_batches
from sceneproof.geometry.motion.pose import Pose
from sceneproof.geometry.motion.timeline import Schedule
from sceneproof.geometry.tolerances import MATRIX_ROUNDING
from sceneproof.scene.area import are_singular, area_test, while_sized, without_flat_faces
from sceneproof.scene.reading.local_attributes import mistyped_op
from sceneproof.scene.shapes import EMPTY, Shape, Unmeasurable

if TYPE_CHECKING:
    from sceneproof.scene.layout import Part


def screen(parts: list[Part]) -> None:
    """Changes the parts in place. One that is scaled to zero for a time is not shown then."""
    trimmed = without_flat_faces(list({part.shape: None for part in parts}))
    for part in parts if trimmed else ():
        part.shape = trimmed.get(part.shape, part.shape)
    lost, collapsing = set(), set()
    for chain in {part.pose.chain for part in parts if part.pose.moves}:
        matrices = chain.matrices(chain.keys)
        if not _is_affine(matrices).all():
            lost.add(chain)
        elif are_singular(matrices[:, :3, :3]).any():
            collapsing.add(chain)
    flattened: dict[Shape, list[Part]] = {}
    for some in box_batches(len(parts)):
        matrices = np.array([part.pose.matrix for part in parts[some]])
        is_sound = _is_affine(matrices)
        singular = are_singular(np.where(is_sound[:, None, None], matrices[:, :3, :3], 0))
        for part, sound, flat in zip(
            parts[some], is_sound.tolist(), singular.tolist(), strict=True
        ):
            if not sound or part.pose.chain in lost:
                # A part with a NaN in its pose would seem far from everything, and pass.
                part.shape = Unmeasurable(_why_unplaced(part), broken=True)
            elif flat or part.pose.chain in collapsing:
                flattened.setdefault(part.shape, []).append(part)
    _drop_collapsed(flattened)


def _why_unplaced(part: Part) -> str:
    prim = part.prim
    while prim:
        if op := mistyped_op(prim):
            wrong = f"{op.GetPath()} is a {op.GetTypeName()}, which is the wrong type for that op"
            return f"has a transform that USD cannot compute: {wrong}"
        prim = prim.GetParent()
    return "has a transform that is not finite and affine"


def _is_affine(matrices: Floats) -> Flags:
    affine = np.abs(matrices[:, :, 3] - (0, 0, 0, 1)).max(axis=1) < MATRIX_ROUNDING
    return np.asarray(affine & np.isfinite(matrices).all(axis=(1, 2)))


def _drop_collapsed(flattened: dict[Shape, list[Part]]) -> None:
    # Parts that vanish together keep one schedule, since that is how they are grouped.
    schedules: dict[tuple[Schedule, bytes, bytes], Schedule] = {}
    for shape, parts in flattened.items():
        if isinstance(shape, Unmeasurable) and shape.broken:
            continue
        kept = area_test(shape)(np.array([part.pose.matrix[:3, :3] for part in parts]))
        for part, keeps in zip(parts, kept.tolist(), strict=True):
            if keeps and part.pose.moves:
                sized = _while_scaled(shape, part.pose)
                key = part.shown, sized.keys.tobytes(), sized.states.tobytes()
                part.shown = schedules.setdefault(key, part.shown & sized)
                keeps = bool(sized.states.any())
            if not keeps:
                part.shape = EMPTY


def _while_scaled(shape: Shape, pose: Pose) -> Schedule:
    keeps_area, keys = area_test(shape), pose.chain.keys

    def is_sized(time: float, before: bool) -> bool:
        return bool(keeps_area(pose.at(time, before)[None, :3, :3])[0])

    return while_sized(keys, keeps_area(pose.matrices(keys)[:, :3, :3]), is_sized)
