"""Reads what a scene draws at its start, as the renderer does, for import and export.

Of a material, this keeps the base colour with its texture, metal, roughness, opacity and emission.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from pxr import Usd

from sceneproof.basics.errors import InputError
from sceneproof.builder.assets.colors import rounded_rgb
from sceneproof.builder.assets.normals import corner_normals, normalized
from sceneproof.builder.assets.textures import as_png_or_jpeg, texture_path
from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.mesh import TriMesh
from sceneproof.render.material_table import MaterialTable
from sceneproof.render.meshes import PrimvarValues, triangles_of
from sceneproof.render.textures import Textures
from sceneproof.scene.diagnostics import quiet
from sceneproof.scene.files.bundle import read_bundle
from sceneproof.scene.files.locations import Location
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import form_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.shading.base_color import Constant, Primvar, Texture
from sceneproof.scene.shading.material import GREY, Material, Rgb, TextureMap
from sceneproof.scene.shading.materials import Materials
from sceneproof.scene.shading.networks import MaterialInput, read_network
from sceneproof.scene.shapes import Surface

Y_TO_Z = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
"""From Y up and front +Z to Z up and front -Y."""

Primvars = dict[str, Floats]
"""By name, a value for each corner of each triangle."""
_FLAT_CREASE = 1.0
"""Degrees. USD draws the faces of a mesh that has no normals flat."""


def read_scene(path: Path, root: Path | None = None) -> Scene:
    """Only files within `root`, by default its own folder, are read. All must be sound."""
    bundle = read_bundle(path, root or path.resolve().parent)
    for problem in bundle.problems:
        # The fix for a file outside the root names options that only `check` has.
        fix = "Copy it into the bundle." if problem.wider_root else problem.fix
        why = f"{problem.subject} {problem.fact} {fix}".rstrip()
        raise InputError(f"{path.name} cannot be read: {why}")
    if bundle.stage is None:
        raise InputError(f"{path.name} cannot be read: it is no USD.")
    return Scene(bundle, bundle.stage)


def material_of(gprim: Usd.Prim) -> Material:
    """The material bound to a gprim. Its texture has the path that the shader gives."""
    materials = Materials(gprim.GetStage())
    bound = materials.of(gprim, 1)[0][0]
    return Material() if bound is None else _material(read_network(materials.surfaces(bound)))


class SceneMeshes:
    """The visible surfaces of a scene as triangle meshes with one material each."""

    def __init__(self, scene: Scene) -> None:
        self._texture_paths: dict[Location, str] = {}
        self.textures: dict[str, bytes] = {}
        """The images of the materials read so far, by the paths that those give them."""
        with quiet():
            self.parts = [part for part in scene.visible_parts if isinstance(part.shape, Surface)]
            forms = [form_of(part, 0.0) for part in self.parts]
            table = MaterialTable(scene, 0.0, self.parts, forms, Textures(*scene.roots))
        self._bindings = dict(zip(self.parts, table.bindings, strict=True))

    def instance_key(self, part: Part) -> Hashable:
        """Equal for parts that differ only in their pose."""
        return form_of(part, 0.0), self._bindings[part]

    def of(self, part: Part, matrix: Floats) -> Iterator[tuple[TriMesh, Material, Primvars]]:
        """A part's faces by material, under a row-vector matrix. Mirrored, they still face out."""
        form, bindings = form_of(part, 0.0), self._bindings[part]
        points, references = triangles_of(form)
        if not len(references):
            return
        points, linear = transform(points.astype(np.float64), matrix), matrix[:3, :3]
        is_left_handed = part.prim.GetAttribute("orientation").Get() == "leftHanded"
        if is_left_handed != (np.linalg.det(linear) < 0):
            references = references[:, [2, 1, 0, 5, 4, 3, 6]]
        triangles = references[:, :3]
        if bindings.normals:
            normals = normalized(_at(bindings.normals, references) @ np.linalg.pinv(linear).T)
        else:
            normals = corner_normals(points, triangles, _FLAT_CREASE)
        slots = (
            _at(bindings.slots, references)[:, 0, 0]
            if bindings.slots
            else np.zeros(len(references))
        )
        for slot, bound in enumerate(bindings.materials):
            if (own := slots == slot).any():
                colors = _at(bound.values[0], references[own]) if bound.values[0] else None
                material, primvars = self._shading(bound.inputs, colors)
                primvars["normals"] = normals[own]
                yield TriMesh(points, triangles).subset(np.flatnonzero(own)), material, primvars

    def _shading(
        self, inputs: Sequence[MaterialInput], values: Floats | None
    ) -> tuple[Material, Primvars]:
        """`values` are those of the primvar that the base colour reads, if the mesh has it."""
        color = inputs[0]
        if values is None:
            plain = MaterialInput(Constant(_constant(color, GREY[0])))
            return _material([plain, *inputs[1:]]), {}
        if not isinstance(color.source, Texture):
            return _material(inputs), {"displayColor": values}
        place = color.source.files.places[0]
        if place not in self._texture_paths:
            image = as_png_or_jpeg(place.read())
            self._texture_paths[place] = texture_path(image)
            self.textures[self._texture_paths[place]] = image
        return _material(inputs, self._texture_paths[place]), {"st": color.mapping.apply(values)}


def _material(inputs: Sequence[MaterialInput], image_path: str | None = None) -> Material:
    color, emission, opacity, roughness, metal = inputs
    glow = _constant(emission, 0.0)
    material = Material(
        color=_constant(color, GREY[0]),
        metal=_constant(metal, 0.0)[0],
        roughness=_constant(roughness, 0.5)[0],
        opacity=_constant(opacity, 1.0)[0],
        emission=glow if any(glow) else None,
        vertex_colors=isinstance(color.source, Primvar),
    )
    if not isinstance(image := color.source, Texture):
        return material
    texture = TextureMap(image_path or image.files.authored, scale=(*image.scale, 1))
    alpha = opacity.source
    if isinstance(alpha, Texture) and alpha.files.authored == image.files.authored:
        cutout = TextureMap(texture.path, "a", (alpha.scale[0],) * 4)
        return replace(material, color=texture, opacity=cutout)
    return replace(material, color=texture)


def _at(values: PrimvarValues, references: Ints) -> Floats:
    return np.array(values.at_corners(references), np.float64)


def _constant(given: MaterialInput, default: float) -> Rgb:
    return rounded_rgb(given.source.color if isinstance(given.source, Constant) else [default] * 3)
