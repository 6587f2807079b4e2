"""Copies of a part: in rows, around an axis, along a path and in a mirror."""

from dataclasses import replace

import numpy as np

from sceneproof.builder.assets.parts import curves
from sceneproof.builder.assets.parts.anchors import Names
from sceneproof.builder.assets.parts.fields import Fields, listed, shown
from sceneproof.builder.assets.parts.limits import (
    MOST_COPIES,
    MOST_TRIANGLES,
    Budget,
    Mistake,
    TooFine,
)
from sceneproof.builder.assets.parts.looks import color_of
from sceneproof.builder.assets.parts.pieces import (
    BuiltPart,
    about,
    box_around,
    shifting,
    turn_about,
)
from sceneproof.geometry.arrays import Floats

_SYNONYMS = {
    **dict.fromkeys(("n", "times", "copies"), "count"),
    **dict.fromkeys(("offset", "spacing", "by", "delta"), "step"),
    **dict.fromkeys(("centre", "pivot"), "center"),
    **dict.fromkeys(("axis", "radial"), "around"),
    "path": "along",
    "degrees": "arc",
    "colours": "colors",
}
_ORIGIN = np.zeros(3)


def copied(pieces: list[BuiltPart], matrices: Floats, budget: Budget) -> list[BuiltPart]:
    copies = len(matrices) * sum(len(piece.places) for piece in pieces)
    if copies > MOST_COPIES:
        raise Mistake(f"it makes {copies:,} copies, and the most is {MOST_COPIES:,}. Make fewer")
    budget.spend("copies", copies)
    check_triangles(pieces, len(matrices))
    return [piece.moved(matrices) for piece in pieces]


def check_triangles(pieces: list[BuiltPart], times: int = 1) -> None:
    if (count := times * sum(piece.triangle_count for piece in pieces)) > MOST_TRIANGLES:
        raise TooFine(
            f"with it there are {count:,} triangles, and the budget is {MOST_TRIANGLES:,}. "
            "Make fewer copies, or use plain boxes for small things"
        )


def repeated(
    pieces: list[BuiltPart], written: object, names: Names, budget: Budget
) -> list[BuiltPart]:
    for each in listed(written, '"repeat"', 0, 4) if isinstance(written, list) else [written]:
        fields = Fields(each, '"repeat"', _SYNONYMS)
        matrices = _matrices(fields, box_around(pieces).mean(axis=0), names)
        copies = copied(pieces, matrices, budget)
        if "colors" in fields:
            colors = listed(fields.take("colors"), '"colors"', 1, 12)[: len(matrices)]
            copies = [
                replace(
                    piece.moved(matrices[index :: len(colors)]),
                    look=replace(piece.look, color=color_of(color, 'one of "colors"')),
                )
                for index, color in enumerate(colors)
                for piece in pieces
            ]
        fields.finish("this repeat")
        pieces = copies
    return pieces


def mirrored(pieces: list[BuiltPart], written: object, budget: Budget) -> list[BuiltPart]:
    axes = {True: "x", False: ""}[written] if isinstance(written, bool) else written
    axes = list(axes.replace(",", "").replace(" ", "")) if isinstance(axes, str) else axes
    if not isinstance(axes, list) or any(each not in list("xyzXYZ") for each in axes):
        raise Mistake(f'"mirror" must be "x", "y", "z" or several, like "xy", not {shown(written)}')
    for axis in sorted({"xyz".index(each.lower()) for each in axes}):
        flip = np.diag(1 - 2 * np.eye(4)[axis])
        pieces = copied(pieces, np.array([np.eye(4), flip]), budget)
    return pieces


def _matrices(fields: Fields, middle: Floats, names: Names) -> Floats:
    if isinstance(fields.peek("count"), list):
        return _grid(fields)
    count = fields.count("count", None, 1, MOST_COPIES)
    scales = np.linspace(1, fields.number("taper", 1, 0.01, 100), count)
    if "along" in fields:
        return _along(fields, scales, middle, names)
    if "step" not in fields and "around" not in fields:
        raise Mistake('"repeat" needs "step": [x, y, z], "around": "z" or "along": a path')
    step = fields.vector("step")
    matrices = np.array([about(middle, np.eye(3) * scale) for scale in scales])
    if "around" in fields:
        fields.apart("arc", "angle")
        is_flag = fields.peek("around") is True and fields.flag("around")
        axis = 2 if is_flag else "xyz".index(fields.choice("around", tuple("xyz"), "z"))
        center = names.point(fields.take("center", [0, 0, 0]), '"center"')
        arc = fields.number("arc", 360, -7200, 7200)
        angle = arc / (count if abs(arc) == 360 else max(count - 1, 1))
        angle = fields.number("angle", angle, -360, 360)
        if abs(angle) == 360:
            angle /= count
        matrices = matrices @ [about(center, turn_about(axis, angle * n)) for n in range(count)]
    elif count > 1 and not step.any():
        raise Mistake('"step" is zero, so the copies would lie in each other. Give their spacing')
    matrices[:, 3, :3] += np.arange(count)[:, None] * step
    return matrices


def _grid(fields: Fields) -> Floats:
    counts = fields.sizes("count", least=1)
    if (counts % 1).any() or counts.prod() > MOST_COPIES:
        raise Mistake(f'"count" must be whole numbers that make at most {MOST_COPIES:,} copies')
    step = fields.vector("step")
    if ((counts > 1) & (step == 0)).any():
        raise Mistake('a grid needs "step": [x, y, z], the spacing along each axis')
    return np.array([shifting(step * cell) for cell in np.ndindex(*counts.astype(int))])


def _along(fields: Fields, scales: Floats, middle: Floats, names: Names) -> Floats:
    written = fields.take("along")
    if isinstance(written, str):
        path = names.find(written).path
        if path is None:
            raise Mistake(f'{shown(written)} has no path. Name a tube, or give "along" points')
    else:
        points = listed(written, '"along"', 2)
        path = np.array([names.point(each, 'a point of "along"') for each in points])
        if fields.flag("smooth", True):
            loop = curves.is_loop(path)
            path = curves.smoothed(path, loop, 1)
            path = np.vstack([path, path[:1]]) if loop else path
    path = curves.distinct(path)
    if len(path) < 2:
        raise Mistake('"along" needs two points that differ')
    along = curves.distances(path)
    first, last = fields.vector("range", 2) if "range" in fields else (0, 1)
    if not 0 <= first < last <= 1:
        raise Mistake('"range" must be two rising shares of the path, like [0.2, 1]')
    whole_loop = curves.is_loop(path) and last - first == 1
    places = np.linspace(first, last, len(scales), endpoint=not whole_loop) * along[-1]
    frames = curves.frames_along(path)
    blends = curves.sampled(frames.reshape(-1, 9), along, places).reshape(-1, 3, 3)
    left, _, right = np.linalg.svd(blends)
    twist = fields.number("twist", 0, -360, 360)
    turns = fields.flag("turn", True)
    # It may be drawn where the path starts or at the origin, whichever it is nearer to.
    home = path[0] if np.linalg.norm(middle - path[0]) < np.linalg.norm(middle) else _ORIGIN
    matrices = []
    for index, point in enumerate(curves.sampled(path, along, places)):
        frame = left[index] @ right[index] if turns else frames[0]
        linear = scales[index] * frames[0].T @ turn_about(2, twist * index) @ frame
        matrices.append(about(home, linear) @ shifting(point - home))
    return np.array(matrices)
