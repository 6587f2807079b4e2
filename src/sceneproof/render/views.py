"""Cameras for a view: from a named direction, authored, or wherever some parts are seen best."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike
from pxr import Gf, UsdGeom

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.geometry.arrays import Flags, Floats
from sceneproof.geometry.boxes import box_of, corners, diagonal, padded, transform
from sceneproof.geometry.tolerances import ROUNDOFF
from sceneproof.render.camera import DEFAULT_SIZE, Camera, Size, axes_along, framed
from sceneproof.render.meshes import polygons_of
from sceneproof.render.renderer import RenderScene
from sceneproof.render.silhouettes import CLEAREST
from sceneproof.scene.layout import Part
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import PolygonMesh

DIRECTIONS = {
    "front": (0, -1, 0),
    "rear": (0, 1, 0),
    "left": (-1, 0, 0),
    "right": (1, 0, 0),
    "top": (0, 0, 1),
    "bottom": (0, 0, -1),
    "iso": (1, -1, 1),
}
"""Where the viewer stands, in a Z-up stage."""
_FILL = 0.86
_MOST_FORMS, _MOST_POINTS = 500, 2_000_000
_BEARINGS = (35, -35, 8, 80, -80, 125, -125, 170)
"""Degrees from the front towards the right, the most familiar first."""
_ELEVATIONS = {28: 1.0, 8: 0.9, 60: 0.85, -25: 0.6}
"""Degrees, each with how much it is preferred."""
_PROBES = 40
"""Rays along each side of a trial picture."""
_VIEWPOINT_FILL = 0.6
_ENOUGH = 0.7
"""The share of a subject that must be seen for a view to be clear."""
_MOST_LAYERS = 12
_LARGEST_NEIGHBOUR = 3.0
"""What is larger than the subject by more than this, like a floor, is not framed."""


class CameraError(InputError):
    """An authored camera is absent or unusable."""

    def __init__(self, path: str, fault: str) -> None:
        super().__init__(f"{path} {fault}.")
        self.path, self.fault = path, fault


def in_stage_axes(scene: Scene, direction: ArrayLike) -> Floats:
    """A direction that is given for Z up, in this stage's axes."""
    x, y, z = np.asarray(direction, dtype=np.float64)
    return np.array([x, y, z] if scene.up == 2 else [x, z, -y])


def view(
    snapshot: RenderScene,
    name: str = "iso",
    parts: Iterable[Part] | None = None,
    size: Size = DEFAULT_SIZE,
    orthographic: bool | None = None,
) -> Camera:
    """`name` is a direction or a camera's path. Of the directions only `iso` has perspective."""
    if name.startswith("/"):
        return authored(snapshot.scene, name, snapshot.time, size)
    require_view(snapshot.scene, name)
    flat = name != "iso" if orthographic is None else orthographic
    return framing(snapshot, outline(snapshot, parts or ()), DIRECTIONS[name], size, flat)


def require_view(scene: Scene, name: str) -> None:
    """Raises InputError unless `view` would know the name."""
    if name.startswith("/"):
        authored(scene, name, 0.0)
    elif name not in DIRECTIONS:
        paths = cameras(scene)
        meant = [path for path in paths if path.lower().endswith(f"/{name.lower()}")]
        meant += ["rear"] * (name.lower() == "back")
        hint = f'Did you mean "{meant[0]}"?' if meant else wording.suggestion(name, DIRECTIONS)
        if paths and not meant:
            hint += f" The scene's cameras: {wording.listing(paths)}."
        raise InputError(f'a view is from a direction or a camera\'s path, not "{name}". {hint}')


def outline(snapshot: RenderScene, parts: Iterable[Part] = ()) -> Floats:
    """Points that span the parts, or all that is drawn if none of them is.

    They are the surfaces' own points, or the corners of the parts' boxes if those are too many.
    """
    ids = snapshot.ids_of(parts) or list(range(len(snapshot.parts)))
    if not ids:
        return corners(snapshot.bounds)
    forms = [snapshot.forms[index] for index in ids]
    count = sum(len(polygons_of(form)[0]) for form in forms if isinstance(form.cage, PolygonMesh))
    if len(forms) > _MOST_FORMS or count > _MOST_POINTS:
        return snapshot.corners[ids].reshape(-1, 3)
    points = (polygons_of(form)[0] for form in forms)
    return np.vstack(list(map(transform, points, snapshot.matrices[ids])))


def framing(
    snapshot: RenderScene,
    points: Floats,
    side: ArrayLike,
    size: Size = DEFAULT_SIZE,
    orthographic: bool = False,
    fill: float = _FILL,
) -> Camera:
    """Seen from `side`, which is given for Z up, the points span `fill` of the picture.

    An orthographic camera stands outside the whole scene. One in perspective comes close.
    """
    axes = axes_along(-in_stage_axes(snapshot.scene, side), np.eye(3)[snapshot.up])
    return framed(points, axes, snapshot.bounds, size, orthographic, fill)


def cameras(scene: Scene) -> list[str]:
    return [path for path, node in scene.layout.nodes.items() if node.type == "Camera"]


def authored(scene: Scene, path: str, time: float, size: Size = DEFAULT_SIZE) -> Camera:
    """Never re-aimed. Its picture keeps its aspect ratio and fits in `size`."""
    node = scene.layout.nodes.get(path)
    if node is None or node.type != "Camera":
        others = wording.closest(path, cameras(scene), most=3, cutoff=0)
        fault = "is not in the scene" if node is None else "is not a Camera"
        hint = f"its cameras include {wording.listing(others)}" if others else "it has no camera"
        raise CameraError(path, f"{fault}; {hint}")
    lens = UsdGeom.Camera(node.prim).GetCamera(scene.clock.code(time))
    flat, unit = lens.projection == Gf.Camera.Orthographic, scene.meters_per_unit
    near, far = lens.clippingRange.min * unit, lens.clippingRange.max * unit
    aperture = np.array([lens.horizontalAperture, lens.verticalAperture])
    offset = np.array([lens.horizontalApertureOffset, lens.verticalApertureOffset])
    numbers = np.array([*aperture, 1 if flat else lens.focalLength])
    if not (np.isfinite([*numbers, *offset]).all() and (numbers > 0).all() and near < far):
        raise CameraError(path, "needs apertures and a focal length above 0, and a clipping range")
    matrix = node.pose.at(time)
    if not np.isfinite(matrix).all() or np.linalg.matrix_rank(matrix[:3, :3]) < 3:
        raise CameraError(path, "has a transform that is flat or not finite")
    scale = Gf.Camera.APERTURE_UNIT * unit if flat else 1 / lens.focalLength
    (left, bottom), (right, top) = (offset - aperture / 2) * scale, (offset + aperture / 2) * scale
    width, height = np.maximum(np.rint(aperture * (size / aperture).min()), 1).astype(int).tolist()
    axes = axes_along(-matrix[2, :3], matrix[1, :3] / np.linalg.norm(matrix[1, :3]))
    camera = Camera(matrix[3, :3], axes, (left, right, bottom, top), (width, height), flat)
    return replace(camera, near=near if flat else max(near, 0.0), far=far)


@dataclass(frozen=True)
class Viewpoint:
    camera: Camera
    ghost: list[Part]
    """What is in the way, if no side gives a clear view. Pass it to `render`."""


def viewpoint(
    snapshot: RenderScene,
    subject: Sequence[Part],
    other: Sequence[Part] = (),
    places: ArrayLike = (),
    size: Size = DEFAULT_SIZE,
    reach: float | None = None,
) -> Viewpoint:
    """A view of the subject, of `other` beside it, and of `places`: a point or a segment's ends.

    With `reach`, only so many metres around the places are framed.
    """
    marks = np.asarray(places, dtype=np.float64).reshape(-1, 3)
    points = _points_to_frame(snapshot, subject, other, marks, reach)
    own, beside = snapshot.mask(subject), snapshot.mask(other)
    slack = 0.01 * diagonal(box_of(points))
    trials = []
    for elevation, preference in _ELEVATIONS.items():
        for rank, bearing in enumerate(_BEARINGS):
            up, around = np.radians((elevation, bearing))
            side = (np.sin(around) * np.cos(up), -np.cos(around) * np.cos(up), np.sin(up))
            camera = framing(snapshot, points, side, size, fill=_VIEWPOINT_FILL)
            trial = _TrialView(snapshot, camera, own, beside & ~own, marks, slack)
            trials.append((trial, preference * (1 - 0.015 * rank)))
    largest = max(trial.area for trial, _ in trials) or 1

    def score(entry: tuple[_TrialView, float]) -> float:
        trial, preference = entry
        shown = (0.15 + trial.seen) * (0.5 + trial.other_seen) * (0.3 + trial.marks_seen)
        return float(preference * shown * trial.broadside * (0.1 + trial.area / largest) ** 0.3)

    best, _ = max(trials, key=score)
    clear = best.seen >= _ENOUGH and not best.marks_blocked
    return Viewpoint(best.camera, [] if clear else best.obstacles())


def obstacles(snapshot: RenderScene, camera: Camera, subject: Sequence[Part]) -> list[Part]:
    """The parts that stand between a camera and the subject."""
    own = snapshot.mask(subject)
    return _TrialView(snapshot, camera, own, np.zeros_like(own), np.empty((0, 3)), 0.0).obstacles()


def _points_to_frame(
    snapshot: RenderScene,
    subject: Sequence[Part],
    other: Sequence[Part],
    marks: Floats,
    reach: float | None,
) -> Floats:
    if reach is not None and len(marks):
        return corners(padded(box_of(marks), reach))
    points = np.vstack((corners(box_of(outline(snapshot, subject))), marks))
    if snapshot.mask(other).any():
        both = np.vstack((points, corners(box_of(outline(snapshot, other)))))
        if diagonal(box_of(both)) < _LARGEST_NEIGHBOUR * diagonal(box_of(points)):
            return both
    return points


class _TrialView:
    """A coarse id buffer from one camera, compared with that of the subject alone."""

    def __init__(
        self,
        snapshot: RenderScene,
        camera: Camera,
        own: Flags,
        beside: Flags,
        marks: Floats,
        slack: float,
    ) -> None:
        self.snapshot, self.camera, self._own, self._beside = snapshot, camera, own, beside
        origins, directions = camera.rays(self._pixels())
        whole, alone, neighbour = (
            snapshot.cast(origins, directions, camera.near, camera.far, among, least)
            for among, least in ((None, 0.5), (own, CLEAREST), (beside, CLEAREST))
        )
        covered, next_to = alone.parts >= 0, (neighbour.parts >= 0) & (alone.parts < 0)
        self.area = float(covered.mean()) * self._window
        self.seen = _share((whole.distances >= alone.distances - ROUNDOFF)[covered], 0.0)
        self.other_seen = _share((whole.distances >= neighbour.distances - ROUNDOFF)[next_to], 0.0)
        self._to_subject = origins[covered], directions[covered], alone.distances[covered]
        projected = camera.project(marks)
        self._to_marks = *camera.rays(projected[:, :2]), projected[:, 2] - slack
        stops = snapshot.cast(*self._to_marks[:2], camera.near, self._to_marks[2]).parts
        self.marks_seen = _share(stops < 0, 1.0)
        self.marks_blocked = bool((~(own | beside))[stops[stops >= 0]].any())
        self.broadside = 1.0
        if len(marks) > 1 and (length := np.linalg.norm(marks[-1] - marks[0])):
            self.broadside = 1.05 - float((marks[-1] - marks[0]) @ camera.axes[2] / length) ** 2

    def obstacles(self) -> list[Part]:
        """Found by depth peeling. The neighbour counts only if it hides much of the subject."""
        found = np.zeros_like(self._own)
        for (origins, directions, far), kept in (
            (self._to_subject, self._own),
            (self._to_marks, self._own | self._beside),
        ):
            for _ in range(_MOST_LAYERS):
                among = ~(kept | found)
                stops = self.snapshot.cast(origins, directions, self.camera.near, far, among).parts
                counts = np.bincount(stops[stops >= 0], minlength=len(found))
                if counts[self._beside].sum() < (1 - _ENOUGH) * len(origins):
                    counts[self._beside] = 0
                if counts.sum() <= 0.01 * len(origins):
                    break
                found |= counts > 0
        return list(compress(self.snapshot.parts, found))

    def _pixels(self) -> Floats:
        """A grid over the subject's part of the picture, and a little around it."""
        size = np.array(self.camera.size, dtype=np.float64)
        seen = self.camera.project(self.snapshot.corners[self._own].reshape(-1, 3))[:, :2]
        low, high = np.zeros(2), size
        if len(seen) and np.isfinite(seen).all():
            spare = 0.15 * np.ptp(seen, axis=0)
            low, high = np.clip((seen.min(axis=0) - spare, seen.max(axis=0) + spare), 0, size)
        self._window = float((high - low).prod())
        steps = (np.indices((_PROBES, _PROBES)).reshape(2, -1).T + 0.5) / _PROBES
        return low + steps * (high - low)


def _share(flags: Flags, if_none: float) -> float:
    return float(flags.mean()) if len(flags) else if_none
