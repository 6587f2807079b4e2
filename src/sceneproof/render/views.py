"""Cameras for a view: a named direction that frames some parts, or an authored camera."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from pxr import Gf, UsdGeom

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import corners, transform
from sceneproof.render.camera import DEFAULT_SIZE, Camera, Size, axes_along, framed
from sceneproof.render.meshes import polygons_of
from sceneproof.render.renderer import RenderScene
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
    side = in_stage_axes(snapshot.scene, DIRECTIONS[name])
    return framing(snapshot, outline(snapshot, parts or ()), side, size, flat)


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
    count = sum(len(form.points) for form in forms if isinstance(form, PolygonMesh))
    if len(forms) > _MOST_FORMS or count > _MOST_POINTS:
        return snapshot.corners[ids].reshape(-1, 3)
    return np.vstack([
        transform(polygons_of(form)[0], matrix)
        for form, matrix in zip(forms, snapshot.matrices[ids], strict=True)
    ])  # fmt: skip


def framing(
    snapshot: RenderScene,
    points: Floats,
    side: Floats,
    size: Size = DEFAULT_SIZE,
    orthographic: bool = False,
    fill: float = _FILL,
) -> Camera:
    """Seen from `side`, the points span `fill` of the picture.

    An orthographic camera stands outside the whole scene. One in perspective comes close.
    """
    axes = axes_along(-np.asarray(side, dtype=np.float64), np.eye(3)[snapshot.up])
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
