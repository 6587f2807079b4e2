"""Where a base-colour texture lies: triangles in the world and in the picture."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sceneproof.geometry.arrays import Floats, lengths
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.tolerances import EDGE_ON, NO_UV_AREA, SLACK
from sceneproof.geometry.topology import area_vectors
from sceneproof.render.camera import Camera
from sceneproof.render.kernels.surfaces import COLOR
from sceneproof.render.renderer import RenderScene
from sceneproof.render.textures import is_tiled
from sceneproof.scene.layout import Part
from sceneproof.scene.shading.base_color import Texture
from sceneproof.scene.shading.uv_mapping import covered_cells

_CELLS = 256
"""Along each side of the grid on which a picture's coverage is counted."""


@dataclass(frozen=True, eq=False)
class TexturedFaces:
    """The triangles that show one texture."""

    name: str
    size: tuple[int, int]
    tiled: bool
    repeats: tuple[bool, bool]
    """Whether some renderer repeats it beyond its edges, along u and along v."""
    corners: Floats
    """(n, 3, 3): world frame, metres."""
    uvs: Floats
    """(n, 3, 2): the picture runs from 0 to 1, with v upwards."""
    normals: Floats
    """(n, 3): of the side that is looked at."""

    @cached_property
    def areas(self) -> Floats:
        return lengths(area_vectors(self.corners))

    @cached_property
    def uv_areas(self) -> Floats:
        areas: Floats = np.linalg.det(self.uvs[:, 1:] - self.uvs[:, :1]) / 2
        return areas

    @property
    def times(self) -> float:
        """How many times the faces' UVs could cover the texture."""
        return float(np.abs(self.uv_areas).sum())

    def gradients(self) -> tuple[Floats, Floats]:
        """On each face, the world's step across the picture and up it. Zero where it is smeared."""
        sound, steps = np.abs(self.uv_areas) >= NO_UV_AREA, np.zeros((len(self.uvs), 2, 3))
        uvs, corners = self.uvs[sound], self.corners[sound]
        steps[sound] = np.linalg.solve(uvs[:, 1:] - uvs[:, :1], corners[:, 1:] - corners[:, :1])
        return steps[:, 0], steps[:, 1]

    def share_beyond(self, slack: float) -> float:
        """The share of the area that is on faces whose UVs reach past the texture's edge."""
        beyond = (np.abs(self.uvs - 0.5) > 0.5 + slack + SLACK).any(axis=(1, 2))
        return float(self.areas[beyond].sum() / self.areas.sum())

    def repeats_beyond(self, slack: float) -> bool:
        beyond = (np.abs(self.uvs - 0.5) > 0.5 + slack + SLACK).any(axis=(0, 1))
        return bool(np.logical_and(beyond, self.repeats).any())

    def share_shown(self) -> float:
        """How much of the picture is on some face."""
        return float(covered_cells(self.uvs * _CELLS, _CELLS).mean())


def textured_faces(
    snapshot: RenderScene, parts: Sequence[Part], camera: Camera | None
) -> list[TexturedFaces]:
    """One for each texture. With a camera, only of the faces that the parts turn towards it."""
    first: dict[object, tuple[Texture, tuple[str, str]]] = {}
    found: dict[object, list[tuple[Floats, Floats, Floats]]] = {}
    for part in parts:
        for texture, wrap, corners, uvs, normals in _textured(snapshot, part):
            if camera is not None:
                seen, normals = _facing(snapshot, parts, camera, corners, normals)
                corners, uvs, normals = corners[seen], uvs[seen], normals[seen]
            if len(corners):
                first.setdefault(texture.files.places, (texture, wrap))
                found.setdefault(texture.files.places, []).append((corners, uvs, normals))
    textured = []
    for places, (texture, wrap) in first.items():
        arrays = map(np.concatenate, zip(*found[places], strict=True))
        repeats = wrap[0] not in ("clamp", "black"), wrap[1] not in ("clamp", "black")
        name = texture.files.authored.rpartition("/")[2]
        size = snapshot.textures.stored(texture).size
        textured.append(TexturedFaces(name, size, is_tiled(texture), repeats, *arrays))
    return textured


def _textured(
    snapshot: RenderScene, part: Part
) -> Iterator[tuple[Texture, tuple[str, str], Floats, Floats, Floats]]:
    number, bindings = snapshot.numbers[part], snapshot.bindings_of(part)
    _, _, triangles, references = snapshot.pool.mesh(snapshot.forms[number])
    matrix = snapshot.matrices[number]
    slots = bindings.slots.at_corners(references)[:, 0, 0] if bindings.slots else 0
    # A mirroring transform turns the winding round, but not the front.
    is_left_handed = part.prim.GetAttribute("orientation").Get() == "leftHanded"
    inside_out = is_left_handed != (np.linalg.det(matrix[:3, :3]) < 0)
    for slot, bound in enumerate(bindings.materials):
        color, values = bound.inputs[COLOR], bound.values[COLOR]
        if not isinstance(color.source, Texture) or values is None:
            continue
        corners = transform(triangles.reshape(-1, 3, 3).astype(np.float64), matrix)
        own = (slots == slot) & (lengths(area_vectors(corners)) > 0)
        if not own.any():
            continue
        corners, uvs = corners[own], color.mapping.apply(values.at_corners(references[own]))
        for axis, wrap in enumerate(color.mapping.wrap):
            tile = np.floor((uvs[..., axis].min() + uvs[..., axis].max()) / 2)
            if wrap in ("repeat", "mirror"):  # Any one tile of an endless pattern will do.
                uvs[..., axis] -= tile
            if wrap == "mirror" and tile % 2:
                uvs[..., axis] = 1 - uvs[..., axis]
        normals = area_vectors(corners)
        normals /= np.linalg.norm(normals, axis=1, keepdims=True) * (-1 if inside_out else 1)
        yield color.source, color.mapping.wrap, corners, uvs, normals


def _facing(
    snapshot: RenderScene, parts: Sequence[Part], camera: Camera, corners: Floats, normals: Floats
) -> tuple[np.ndarray, Floats]:
    """Which triangles' centres the parts themselves do not hide, and the normals that are seen."""
    centres = corners.mean(axis=1)
    pixels = camera.project(centres)
    origins, directions = camera.rays(pixels[:, :2])
    slants = np.einsum("ij,ij->i", normals, directions)
    far = pixels[:, 2] - 1e-4 * float(np.ptp(corners, axis=(0, 1)).max())
    hidden = snapshot.cast(origins, directions, 0.0, far, snapshot.mask(parts)).parts >= 0
    return ~hidden & (np.abs(slants) > EDGE_ON), normals * -np.sign(slants)[:, None]
