"""One set of parts taken out of another."""

from dataclasses import replace

import numpy as np
from manifold3d import Manifold, OpType

from sceneproof.basics import wording
from sceneproof.builder.assets.parts.limits import Budget, Mistake
from sceneproof.builder.assets.parts.pieces import Piece, box_around, posed
from sceneproof.geometry.boxes import box_gaps

_SKIN = 1e-5
"""Cutters grow by this share, so that one flush with a face leaves no film over the hole."""


def cut(pieces: list[Piece], cutters: list[Piece], budget: Budget) -> list[Piece]:
    boxes = np.concatenate([cutter.boxes for cutter in cutters])
    budget.spend("cut", sum(cutter.triangle_count for cutter in cutters) + len(boxes) ** 2 // 20)
    crossings = int((box_gaps(boxes[:, None], boxes) == 0).sum() - len(boxes)) // 2
    budget.spend("crossings", crossings)
    grown = [
        solid.translate(tuple(-middle)).scale((1 + _SKIN,) * 3).translate(tuple(middle))
        for solid, middle in zip(
            (solid for cutter in cutters for solid in cutter.solids()), boxes.mean(1), strict=True
        )
    ]
    left, changed = [], False
    for piece in pieces:
        whole = []
        for place, box in zip(piece.places, piece.boxes, strict=True):
            near = [grown[index] for index in np.flatnonzero(box_gaps(box, boxes) == 0)]
            solid = piece.form.solid
            if near:
                budget.spend("cut", solid.num_tri() + sum(each.num_tri() for each in near) + 100)
                tools = [posed(each, np.linalg.inv(place)) for each in near]
                solid = Manifold.batch_boolean([solid, *tools], OpType.Subtract)
            if solid.volume() >= piece.form.solid.volume() * (1 - 1e-9):
                whole.append(place)
                continue
            changed = True
            solid = solid.as_original().simplify(np.ptp(piece.form.box, axis=0).min() * _SKIN)
            if not solid.is_empty():
                form = replace(piece.form, solid=solid, crease=min(piece.form.crease, 50))
                left.append(replace(piece, form=form, places=place[None]))
        if whole:
            left.append(replace(piece, places=np.array(whole)))
    if not left or not changed:
        raise Mistake(
            f"the cut removes {'nothing' if left else 'everything'}: it spans {_span(cutters)}, "
            f"and what it cuts {_span(pieces)}. Move or resize it"
        )
    return left


def _span(pieces: list[Piece]) -> str:
    return " to ".join(wording.point(corner) for corner in box_around(pieces))
