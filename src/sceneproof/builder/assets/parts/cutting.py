"""Parts used as tools on others: to cut them, or to paint what lies inside the tool."""

from dataclasses import replace
from typing import Any

import numpy as np
from manifold3d import Manifold, OpType

from sceneproof.basics import wording
from sceneproof.builder.assets.parts.limits import BuildBudget, PartError
from sceneproof.builder.assets.parts.solids import BuiltPart, PartSolid, box_around, transformed
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_gaps, box_of
from sceneproof.geometry.tolerances import ROUNDOFF

_GROWTH = 1e-5
"""Tools grow by this share, so that one flush with a face leaves no film over the hole."""
_CREASE = 50.0
_SAMPLE = 24


def cut(parts: list[BuiltPart], tools: list[BuiltPart], budget: BuildBudget) -> list[BuiltPart]:
    left, _, changed = _split(parts, tools, budget, keep_inside=False)
    if not left or not changed:
        raise _miss_error(f"the cut removes {'nothing' if left else 'everything'}", parts, tools)
    return left


def painted(parts: list[BuiltPart], tools: list[BuiltPart], budget: BuildBudget) -> list[BuiltPart]:
    """Each tool in turn gives its look to what it encloses."""
    for tool in tools:
        outside, inside, changed = _split(parts, [tool], budget, keep_inside=True)
        if not changed:
            raise _miss_error("the paint covers nothing", parts, [tool])
        recolored = [
            replace(each, name=f"{each.name}/{tool.name}", style=tool.style) for each in inside
        ]
        parts = outside + recolored
    return parts


def _split(
    parts: list[BuiltPart], tools: list[BuiltPart], budget: BuildBudget, keep_inside: bool
) -> tuple[list[BuiltPart], list[BuiltPart], bool]:
    """What lies outside the tools, what lies inside, and whether they met anything."""
    boxes = np.concatenate([tool.boxes for tool in tools])
    budget.spend("cut", sum(tool.triangle_count for tool in tools) + len(boxes) ** 2 // 20)
    budget.spend("crossings", int((box_gaps(boxes[:, None], boxes) == 0).sum() - len(boxes)) // 2)
    budget.spend("copies", sum(len(part.matrices) for part in parts))
    manifolds = [manifold for tool in tools for manifold in tool.manifolds()]
    grown = [_grown(manifold, box) for manifold, box in zip(manifolds, boxes, strict=True)]
    outside, inside, changed = [], [], False
    for part in parts:
        uncut, manifold = [], part.solid.manifold
        for matrix, box in zip(part.matrices, part.boxes, strict=True):
            near = [grown[index] for index in np.flatnonzero(box_gaps(box, boxes) == 0)]
            if not near:
                uncut.append(matrix)
                continue
            budget.spend("cut", manifold.num_tri() + sum(each.num_tri() for each in near) + 100)
            budget.spend("close_pairs", _close_pairs([transformed(manifold, matrix), *near]))
            tool = transformed(Manifold.batch_boolean(near, OpType.Add), np.linalg.inv(matrix))
            enclosed, rest = manifold.split(tool)
            if enclosed.volume() <= manifold.volume() * ROUNDOFF:
                uncut.append(matrix)
                continue
            changed = True
            outside += _remainder(part, rest, matrix)
            inside += _remainder(part, enclosed, matrix) if keep_inside else []
        if uncut:
            outside.append(replace(part, matrices=np.array(uncut)))
    return outside, inside, changed


def _close_pairs(manifolds: list[Any]) -> int:
    """About how many triangles of different solids lie close, which is what a cut costs."""
    meshes = (PartSolid(manifold).mesh for manifold in manifolds)
    each = [box_of(mesh.points[mesh.triangles]) for mesh in meshes]
    boxes, owners = np.concatenate(each), np.repeat(np.arange(len(each)), [*map(len, each)])
    sample = np.random.default_rng(0).integers(len(boxes), size=_SAMPLE)
    counts = [((box_gaps(boxes[n], boxes) == 0) & (owners != owners[n])).sum() for n in sample]
    return int(np.mean(counts) * len(boxes) / 2)


def _grown(manifold: Any, box: Floats) -> Any:
    middle = box.mean(axis=0)
    return manifold.translate(tuple(-middle)).scale((1 + _GROWTH,) * 3).translate(tuple(middle))


def _remainder(part: BuiltPart, manifold: Any, matrix: Floats) -> list[BuiltPart]:
    manifold = manifold.as_original().simplify(np.ptp(part.solid.box, axis=0).min() * _GROWTH)
    if manifold.is_empty() or manifold.volume() <= 0:
        return []
    solid = replace(part.solid, manifold=manifold, crease=min(part.solid.crease, _CREASE))
    return [replace(part, solid=solid, matrices=matrix[None])]


def _miss_error(fact: str, parts: list[BuiltPart], tools: list[BuiltPart]) -> PartError:
    tool, span = (" to ".join(map(wording.point, box_around(each))) for each in (tools, parts))
    return PartError(f"{fact}: it spans {tool}, and the part {span}. Move or resize it")
