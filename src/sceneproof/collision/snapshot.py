"""Parts posed at one moment, and their triangles."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property, lru_cache

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, Ints
from sceneproof.geometry.body import Body, Piece
from sceneproof.geometry.boxes import BoxTree, transform
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.tolerances import ROUNDOFF
from sceneproof.geometry.topology import area_vectors
from sceneproof.scene.joining import join
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_under, form_of, matrices_of, own_error
from sceneproof.scene.shapes import Form, PolygonMesh
from sceneproof.scene.solids import as_solid, has_faces, is_plain
from sceneproof.scene.tessellation import tessellation

_MOST_POINTS_KEPT = 20_000_000
_PIECE_OVERHEAD = 200
"""The memory of a cached piece besides its points, counted in points."""
_MOST_POINTS_OF_A_BOX = 36
_ROUGH_MARGIN = 2
"""The error of a tessellation is an estimate, and least sure where it is coarsest."""


class Snapshot:
    """The boxes of all its parts at once, and the triangles of each when they are first needed.

    Parts are numbered consecutively. `owners` gives the group of each, and `members` the reverse.
    Open meshes are joined into solids, so `parts` may be fewer than those given.
    """

    def __init__(self, groups: Sequence[Sequence[Part]], time: float, error: float) -> None:
        """`error` is that of the tessellation of curved surfaces, in metres."""
        groups = join(groups, time)
        self.parts = [part for group in groups for part in group]
        self.time, self.error = time, error
        sizes = [len(group) for group in groups]
        self.owners: Ints = np.repeat(np.arange(len(groups)), sizes)
        self._starts: Sequence[int] = np.cumsum([0, *sizes]).data
        self._forms = [form_of(part, time) for part in self.parts]
        self._matrices = matrices_of(self.parts, time)
        self.boxes: Floats = boxes_under(self._forms, self._matrices)
        self.tree = BoxTree(self.boxes)
        self._by_content: dict[Hashable, Form] = {}
        self._shared: dict[Form, Form] = {}
        self._plain: dict[Form, bool] = {}
        self._boxlike: dict[Form, bool] = {}
        self._pieces: dict[tuple[int, bool], Piece] = {}
        self._points_kept = 0

    def members(self, owner: int) -> range:
        return range(self._starts[owner], self._starts[owner + 1])

    @cached_property
    def owner_boxes(self) -> Floats:
        """Inverted for a group with no parts."""
        boxes = np.full((len(self._starts) - 1, 2, 3), np.inf) * [[1], [-1]]
        np.minimum.at(boxes[:, 0], self.owners, self.boxes[:, 0])
        np.maximum.at(boxes[:, 1], self.owners, self.boxes[:, 1])
        return np.asarray(boxes)

    def gaps_are_exact(self, ones: Ints, others: Ints) -> Flags:
        """For which pairs of parts the gap between their boxes is the gap between them."""
        exact = np.zeros(len(ones), bool)
        for slabs, things in ((ones, others), (others, ones)):
            # A thing's outermost point is on its box, so over a wider slab it is the nearest.
            slab, thing = self.boxes[slabs], self.boxes[things]
            is_within = (slab[:, 0] <= thing[:, 0]) & (thing[:, 1] <= slab[:, 1])
            pierces = (thing[:, 0] < slab[:, 0]) & (slab[:, 1] < thing[:, 1])
            over = np.flatnonzero((is_within.sum(axis=1) >= 2) & ~pierces.any(axis=1) & ~exact)
            exact[over] = self._fill_their_boxes(slabs[over])
        rest = np.flatnonzero(~exact)
        rest = rest[self._fill_their_boxes(ones[rest])]
        exact[rest] = self._fill_their_boxes(others[rest])
        return exact

    def _fill_their_boxes(self, indices: Ints) -> Flags:
        """Which of these parts are exactly their boxes."""
        asked, places = np.unique(indices, return_inverse=True)
        sizes = np.abs(self._matrices[asked, :3, :3])
        is_aligned = (sizes.sum(axis=2) <= sizes.max(axis=2) * (1 + ROUNDOFF)).all(axis=1)
        is_aligned[is_aligned] = [self._is_box(i) for i in asked[is_aligned].tolist()]
        return np.asarray(is_aligned[places])

    def _is_box(self, index: int) -> bool:
        form, part = self._forms[index], self.parts[index]
        if form not in self._boxlike:
            is_large = isinstance(form, PolygonMesh) and len(form.points) > _MOST_POINTS_OF_A_BOX
            self._boxlike[form] = False
            if not is_large and form.cage is form and has_faces(part, self.time):
                fills = _fills_its_box(tessellation(form, np.inf)[0])
                self._boxlike[form] = fills and self._is_plain(index)
        return self._boxlike[form]

    def body(self, indices: Iterable[int]) -> Body:
        return Body(self._piece(index) for index in indices)

    def is_subdivided(self, indices: Iterable[int]) -> bool:
        return any(self._forms[index].cage is not self._forms[index] for index in indices)

    def rough_body(self, indices: Iterable[int]) -> tuple[Body, float]:
        """With limit surfaces at their coarsest, and how far that may lie from `body`."""
        pieces, error = [], 0.0
        for index in indices:
            if not self.is_subdivided([index]):
                pieces.append(self._piece(index))
                continue
            pieces.append(self._piece(index, rough=True))
            own = self._form(index).error(np.inf) / own_error(self._matrices[index], 1.0)
            error = max(error, _ROUGH_MARGIN * own + self.error)
        return Body(pieces), error

    def congruence_key(self, indices: Sequence[int], origin: Floats) -> Hashable:
        """Equal for the same shapes in the same poses about `origin`, as instances often are."""
        matrices = self._matrices[indices, :, :3]
        matrices[:, 3] -= origin
        return (matrices.round(8) + 0.0).tobytes(), *(self._form(index) for index in indices)

    def origin(self, index: int) -> Floats:
        return np.asarray(self._matrices[index, 3, :3])

    def _form(self, index: int) -> Form:
        """Copies of a mesh share one form, and so the work of triangulating and welding it."""
        form = self._forms[index]
        if form not in self._shared:
            key = (form.faces, form.points.tobytes()) if isinstance(form, PolygonMesh) else form
            self._shared[form] = self._by_content.setdefault(key, form)
        part = self.parts[index]
        if self._is_plain(index) or (solid := as_solid(part, self.time)) is part:
            return self._shared[form]
        return form_of(solid, self.time)

    def _is_plain(self, index: int) -> bool:
        if (form := self._forms[index]) not in self._plain:
            self._plain[form] = is_plain(self.parts[index], self.time)
        return self._plain[form]

    def _piece(self, index: int, rough: bool = False) -> Piece:
        if (key := (index, rough)) not in self._pieces:
            if self._points_kept > _MOST_POINTS_KEPT:
                self._pieces, self._points_kept = {}, 0
            error = np.inf if rough else self.error
            self._pieces[key] = piece_of(self._form(index), self._matrices[index], error)
            self._points_kept += len(self._pieces[key].points) + _PIECE_OVERHEAD
        return self._pieces[key]


def piece_of(form: Form, matrix: Floats, error: float) -> Piece:
    """The form under the matrix, with a curved surface true to `error` metres."""
    error = 0.0 if isinstance(form, PolygonMesh) else own_error(matrix, error)
    mesh, points = tessellation(form, error)
    return Piece(mesh, transform(points, matrix))


@lru_cache(4096)
def _fills_its_box(mesh: TriMesh) -> bool:
    """Whether it is a solid box or a flat rectangle, aligned with its axes."""
    if len(mesh.triangles) != 2:
        return mesh.is_box
    sides = np.sort(mesh.box[1] - mesh.box[0])
    points = mesh.points[mesh.triangles]
    on_corners = (points[:, :, None] == mesh.box).any(axis=2).all()
    centred = np.allclose(points.mean(axis=(0, 1)), mesh.box.mean(axis=0), rtol=0, atol=ROUNDOFF)
    return bool(sides[0] == 0 and on_corners and centred and area_vectors(points).any(axis=1).all())
