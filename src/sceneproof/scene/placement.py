"""Where parts are at one moment: world frame, metres."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from sceneproof.geometry.arrays import Floats, batches
from sceneproof.geometry.boxes import box_batches, box_of, corners, transform
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.motion.pose import STATIC, Chain
from sceneproof.geometry.tolerances import NEGLIGIBLE_SHARE
from sceneproof.scene.layout import Part
from sceneproof.scene.limit_surfaces import MOST_SEARCHED, LimitSurface
from sceneproof.scene.shapes import Form, PolygonMesh, Surface, own_boxes

_FEW_POINTS = 200


def form_of(part: Part, time: float, before: bool = False) -> Form:
    assert isinstance(part.shape, Surface), "only measurable parts are placed"
    return part.shape.at(time, before)


def matrices_of(parts: Sequence[Part], time: float, before: bool = False) -> Floats:
    """(n, 4, 4). A chain that parts share is evaluated once."""
    matrices = np.empty((len(parts), 4, 4))
    for some in box_batches(len(parts)):
        matrices[some] = [part.pose.matrix for part in parts[some]]
    moving: dict[Chain, list[int]] = {}
    for index, part in enumerate(parts):
        if part.pose.chain is not STATIC:
            moving.setdefault(part.pose.chain, []).append(index)
    for chain, members in moving.items():
        matrices[members] = matrices[members] @ chain.at(time, before)
    return matrices


def boxes_of(parts: Sequence[Part], time: float, frame: Floats | None = None) -> Floats:
    """The exact (n, 2, 3) box of each part, in the world or after the further matrix `frame`."""
    matrices = matrices_of(parts, time)
    forms = [form_of(part, time) for part in parts]
    return boxes_under(forms, matrices if frame is None else matrices @ frame)


def cage_boxes_of(parts: Sequence[Part], time: float) -> Floats:
    """As `boxes_of`, but with the looser box of its cage for a subdivision surface: far quicker."""
    return boxes_under([form_of(part, time).cage for part in parts], matrices_of(parts, time))


def boxes_under(forms: Sequence[Form], matrices: Floats) -> Floats:
    boxes = np.empty((len(forms), 2, 3))
    for some in box_batches(len(forms)):
        boxes[some] = _boxes_under(forms[some], matrices[some])
    return boxes


def _boxes_under(forms: Sequence[Form], matrices: Floats) -> Floats:
    # A form's own box gives the exact answer unless the form is rotated off the axes.
    sizes = np.abs(matrices[:, :3, :3])
    turned: dict[Form, list[int]] = {}
    is_turned = (sizes.sum(1) > sizes.max(1) * (1 + NEGLIGIBLE_SHARE)).any(1)
    for index in np.flatnonzero(is_turned).tolist():
        turned.setdefault(forms[index], []).append(index)
    boxes, aligned = np.empty((len(forms), 2, 3)), ~is_turned
    own = own_boxes(list(compress(forms, aligned.tolist())))
    boxes[aligned] = box_of(transform(corners(own), matrices[aligned]))
    singles: dict[int, list[tuple[int, Floats]]] = {}
    searched: dict[int, LimitSurface] = {}
    for form, members in turned.items():
        if len(members) == 1 and isinstance(form, PolygonMesh) and len(form.points) <= _FEW_POINTS:
            singles.setdefault(len(form.points), []).append((members[0], form.points))
        elif isinstance(form, LimitSurface) and len(members) <= MOST_SEARCHED:
            searched |= dict.fromkeys(members, form)
        else:
            boxes[members] = form.boxes(matrices[members])
    if searched:
        members = list(searched)
        boxes[members] = LimitSurface.boxes_of_each([*searched.values()], matrices[members])
    for count, alike in singles.items():
        for batch in batches(len(alike), count):
            members = [index for index, _ in alike[batch]]
            points = np.array([points for _, points in alike[batch]])
            boxes[members] = box_of(transform(points, matrices[members]))
    return boxes


def own_error(matrix: Floats, error: float) -> float:
    """An error in metres, in the local coordinates that `matrix` takes to the world."""
    gain = float(np.sqrt(np.abs(matrix[:3, :3] @ matrix[:3, :3].T).sum(axis=1).max()))
    return error / gain if gain > 0 else np.inf


def surface_of(part: Part, time: float, error: float) -> tuple[TriMesh, Floats]:
    """The part's triangles, within `error` of its surface, and their points in the world."""
    matrix = part.pose.at(time)
    mesh, points = form_of(part, time).tessellated(own_error(matrix, error))
    return mesh, transform(points, matrix)
