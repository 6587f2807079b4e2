"""Assets as the tracer takes them. Each is prepared once, however many objects use it."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from pathlib import Path

import numpy as np

from sceneproof.builder.assets import Material, Mesh
from sceneproof.render.kernels import surfaces as k
from sceneproof.render.kernels.jit import Array
from sceneproof.render.meshes import MeshPool
from sceneproof.render.textures import Stored, Textures
from sceneproof.scene import shapes

_CHANNELS = 5


class Model:
    """Meshes merged under one tree, each with a coat of its own."""

    def __init__(self, meshes: Sequence[Mesh], translucent: bool, coats: list[Array]) -> None:
        self.translucent = translucent
        counts = [len(mesh.triangles) for mesh in meshes]
        starts = np.cumsum([0, *(len(mesh.points) for mesh in meshes)])
        indices = np.vstack([mesh.triangles + at for mesh, at in zip(meshes, starts, strict=False)])
        faces = shapes.Polygons(np.full(len(indices), 3), indices.ravel())
        self.form = shapes.Mesh(faces, np.vstack([mesh.points for mesh in meshes])[faces.used])
        slots = np.repeat(np.arange(len(meshes)), 3 * np.array(counts)).reshape(-1, 3)
        columns = [slots, *(mesh.normals for mesh in meshes)]
        if any(mesh.uvs is not None or mesh.colors is not None for mesh in meshes):
            columns += map(_paint, meshes)
        self.values: Array = np.vstack([each.reshape(-1, 3) for each in columns], dtype=np.float32)
        """Each face's coat, then each corner's normal, then its UVs or its colour."""
        self.normals, self.paint = len(indices), 4 * len(indices)
        """Where those start."""
        self.inputs: Array = np.vstack(coats)


class Workshop:
    """Makes models, and keeps them and their textures."""

    def __init__(self) -> None:
        self._textures = Textures(Path())
        self._stored: dict[bytes, Stored] = {}
        self._models: dict[Hashable, list[Model]] = {}
        self._kit: Kit | None = None

    def models(self, key: Hashable, meshes: Sequence[Mesh]) -> list[Model]:
        """One for what is opaque and one for what is not, since that is slower to trace."""
        if key not in self._models:
            groups: dict[bool, list[Mesh]] = {}
            for mesh in meshes:
                if len(mesh.triangles):
                    translucent = mesh.material.opacity < 1 or mesh.material.cutout
                    groups.setdefault(translucent, []).append(mesh)
            self._models[key] = [
                Model(group, translucent, [*map(self._coat, group)])
                for translucent, group in groups.items()
            ]
        return self._models[key]

    def kit(self, keys: Sequence[Hashable]) -> Kit:
        """Of the models under those keys. The others are forgotten."""
        self._models = {key: self._models[key] for key in keys}
        models = [model for each in self._models.values() for model in each]
        if self._kit is None or {*models} != {*self._kit.outfits}:
            self._kit = Kit(models, self._textures, self._kit)
        return self._kit

    def _coat(self, mesh: Mesh) -> Array:
        """One row of the inputs' table for each channel."""
        look, rows = mesh.material, np.zeros((_CHANNELS, k.INPUT_COLUMNS))
        scale, offset = rows[:, k.SCALE : k.OFFSET], rows[:, k.OFFSET : k.PICK]
        offset[k.COLOR], offset[k.EMISSION] = look.color, look.emission
        offset[k.OPACITY :] = [[look.opacity], [look.roughness], [look.metal]]
        varying = []
        if _is_textured(mesh):
            varying = [k.COLOR, k.OPACITY] if look.cutout else [k.COLOR]
            stored = self._texture(look)
            rows[varying, k.KIND] = k.IMAGE
            rows[k.COLOR, k.PICK : k.MAPPING], rows[k.OPACITY, k.PICK : k.MAPPING] = (0, 1, 2), 3
            rows[:, k.MAPPING : k.LEVEL] = 1, 0, 0, 1, 0, 0
            rows[:, k.LEVEL : k.THRESHOLD] = stored.first, stored.end, 0, k.REPEAT, k.REPEAT
            rows[k.COLOR, k.SRGB] = 1
        elif mesh.colors is not None:
            varying, rows[k.COLOR, k.KIND] = [k.COLOR], k.PRIMVAR
        scale[varying], offset[varying] = offset[varying], 0
        return rows

    def _texture(self, look: Material) -> Stored:
        assert look.image is not None
        if look.image not in self._stored:
            self._stored[look.image] = self._textures.add(look.image)
        return self._stored[look.image]


class Kit:
    """Models end to end, in the tables that the kernels read."""

    def __init__(self, models: list[Model], textures: Textures, earlier: Kit | None) -> None:
        self.pool: MeshPool = MeshPool(
            [model.form for model in models], earlier.pool if earlier else None
        )
        self.outfits: dict[Model, tuple[int, int, int, int]] = {}
        coats, inputs, values = [], 0, 0
        for model in models:
            normals = values + model.normals
            self.outfits[model] = inputs // _CHANNELS, values, normals, k.FACE_VARYING
            rows = range(inputs, inputs + len(model.inputs))
            coats += [(row, values + model.paint, k.FACE_VARYING) for row in rows]
            inputs, values = rows.stop, values + len(model.values)
        self._values = np.vstack([model.values for model in models])
        self._coats = np.array(coats, np.int32).reshape(-1, 3 * _CHANNELS)
        self._rest = np.vstack([model.inputs for model in models]), *textures.arrays()

    def looks(self, parts: Sequence[Model]) -> k.ShadingTables:
        outfits = np.array([self.outfits[model] for model in parts], np.int32).reshape(-1, 4)
        return self.pool.references, self._values, outfits, self._coats, *self._rest


def _is_textured(mesh: Mesh) -> bool:
    return mesh.material.image is not None and mesh.uvs is not None


def _paint(mesh: Mesh) -> Array:
    paint = np.zeros((len(mesh.triangles), 3, 3))
    if _is_textured(mesh):
        paint[..., :2] = mesh.uvs
    elif mesh.colors is not None:
        paint[:] = mesh.colors
    return paint
