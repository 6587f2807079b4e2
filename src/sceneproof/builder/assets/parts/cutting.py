"""Parts used as tools on others: to cut them, or to paint what lies inside the tool."""

from dataclasses import replace
from typing import Any

import numpy as np
from manifold3d import Manifold, OpType

from sceneproof.basics import wording
from sceneproof.builder.assets.parts.limits import Budget, Mistake
from sceneproof.builder.assets.parts.pieces import BuiltPart, PartSolid, box_around, posed
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_gaps, box_of

_SKIN = 1e-5
"""Tools grow by this share, so that one flush with a face leaves no film over the hole."""
_CREASE = 50.0
_SAMPLE = 24


def cut(pieces: list[BuiltPart], tools: list[BuiltPart], budget: Budget) -> list[BuiltPart]:
    left, _, changed = _split(pieces, tools, budget, keep_inside=False)
    if not left or not changed:
        raise _missed(f"the cut removes {'nothing' if left else 'everything'}", pieces, tools)
    return left


def painted(pieces: list[BuiltPart], tools: list[BuiltPart], budget: Budget) -> list[BuiltPart]:
    """Each tool in turn gives its look to what it holds."""
    for tool in tools:
        outside, inside, changed = _split(pieces, [tool], budget, keep_inside=True)
        if not changed:
            raise _missed("the paint covers nothing", pieces, [tool])
        coat = [replace(each, name=f"{each.name}/{tool.name}", look=tool.look) for each in inside]
        pieces = outside + coat
    return pieces


def _split(
    pieces: list[BuiltPart], tools: list[BuiltPart], budget: Budget, keep_inside: bool
) -> tuple[list[BuiltPart], list[BuiltPart], bool]:
    """What lies outside the tools, what lies inside, and whether they met anything."""
    boxes = np.concatenate([tool.boxes for tool in tools])
    budget.spend("cut", sum(tool.triangle_count for tool in tools) + len(boxes) ** 2 // 20)
    budget.spend("crossings", int((box_gaps(boxes[:, None], boxes) == 0).sum() - len(boxes)) // 2)
    budget.spend("copies", sum(len(piece.places) for piece in pieces))
    solids = [solid for tool in tools for solid in tool.solids()]
    grown = [_grown(solid, box) for solid, box in zip(solids, boxes, strict=True)]
    outside, inside, changed = [], [], False
    for piece in pieces:
        whole, solid = [], piece.form.solid
        for place, box in zip(piece.places, piece.boxes, strict=True):
            near = [grown[index] for index in np.flatnonzero(box_gaps(box, boxes) == 0)]
            if not near:
                whole.append(place)
                continue
            budget.spend("cut", solid.num_tri() + sum(each.num_tri() for each in near) + 100)
            budget.spend("meetings", _meetings([posed(solid, place), *near]))
            tool = posed(Manifold.batch_boolean(near, OpType.Add), np.linalg.inv(place))
            held, rest = solid.split(tool)
            if held.volume() <= solid.volume() * 1e-9:
                whole.append(place)
                continue
            changed = True
            outside += _remnant(piece, rest, place)
            inside += _remnant(piece, held, place) if keep_inside else []
        if whole:
            outside.append(replace(piece, places=np.array(whole)))
    return outside, inside, changed


def _meetings(solids: list[Any]) -> int:
    """About how many triangles of different solids lie close, which is what a cut costs."""
    meshes = (PartSolid(solid).arrays for solid in solids)
    each = [box_of(points[triangles]) for points, triangles in meshes]
    boxes, owners = np.concatenate(each), np.repeat(np.arange(len(each)), [*map(len, each)])
    sample = np.random.default_rng(0).integers(len(boxes), size=_SAMPLE)
    counts = [((box_gaps(boxes[n], boxes) == 0) & (owners != owners[n])).sum() for n in sample]
    return int(np.mean(counts) * len(boxes) / 2)


def _grown(solid: Any, box: Floats) -> Any:
    middle = box.mean(axis=0)
    return solid.translate(tuple(-middle)).scale((1 + _SKIN,) * 3).translate(tuple(middle))


def _remnant(piece: BuiltPart, solid: Any, place: Floats) -> list[BuiltPart]:
    solid = solid.as_original().simplify(np.ptp(piece.form.box, axis=0).min() * _SKIN)
    if solid.is_empty() or solid.volume() <= 0:
        return []
    form = replace(piece.form, solid=solid, crease=min(piece.form.crease, _CREASE))
    return [replace(piece, form=form, places=place[None])]


def _missed(fact: str, pieces: list[BuiltPart], tools: list[BuiltPart]) -> Mistake:
    tool, part = (" to ".join(map(wording.point, box_around(each))) for each in (tools, pieces))
    return Mistake(f"{fact}: it spans {tool}, and the part {part}. Move or resize it")
