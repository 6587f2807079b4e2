"""What a USD file draws at its start, as meshes. It is read as the renderer reads it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from sceneproof.basics.errors import InputError
from sceneproof.builder.assets import pictures
from sceneproof.builder.assets.asset import WHITE, Material, Mesh, Rgb, unit
from sceneproof.builder.assets.files.saving import PART_KEY
from sceneproof.builder.assets.normals import corner_normals
from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.polygons import triangulate
from sceneproof.render.material_table import Bindings, BoundMaterial, MaterialTable
from sceneproof.render.meshes import polygons_of
from sceneproof.render.networks import Input
from sceneproof.render.primvars import Gprim, Values
from sceneproof.render.textures import Textures
from sceneproof.scene.base_color import Constant, Texture
from sceneproof.scene.bundle import read_bundle
from sceneproof.scene.diagnostics import quiet
from sceneproof.scene.layout import Part
from sceneproof.scene.locations import Location
from sceneproof.scene.placement import form_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import Form, Surface

Y_TO_Z = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
"""From Y up and front +Z to Z up and front -Y."""


def open_usd(path: Path, root: Path | None = None) -> Scene:
    """Only files within `root`, by default its own folder, are read. All must be sound."""
    bundle = read_bundle(path, root or path.resolve().parent)
    if bundle.stage is None or bundle.problems:
        why = next((f"{each.subject} {each.message}" for each in bundle.problems), "it is no USD")
        why = why.partition(", allow a shared library")[0]  # An asset folder has no such flags.
        raise InputError(f"{path.name} cannot be read: {why.rstrip('.')}.")
    return Scene(bundle, bundle.stage)


def drawn(scene: Scene) -> list[tuple[Part, tuple[Mesh, ...]]]:
    """Each visible part's meshes, in its own coordinates. Instances share theirs."""
    with quiet():
        parts = [part for part in scene.visible_parts if isinstance(part.shape, Surface)]
        forms = [form_of(part, 0.0) for part in parts]
        outfits = MaterialTable(scene, 0.0, parts, forms, Textures(scene.bundle.root)).outfits
        made: dict[tuple[Form, Bindings], tuple[Mesh, ...]] = {}
        images: dict[Location, bytes] = {}
        for part, form, outfit in zip(parts, forms, outfits, strict=True):
            if (form, outfit) not in made:
                made[form, outfit] = tuple(_meshes(scene, part, form, outfit, images))
    return [(part, made[form, fit]) for part, form, fit in zip(parts, forms, outfits, strict=True)]


def _meshes(
    scene: Scene, part: Part, form: Form, outfit: Bindings, images: dict[Location, bytes]
) -> Iterator[Mesh]:
    points, counts, indices = polygons_of(form)
    corners, faces = triangulate(points[indices], counts, np.arange(len(indices)))
    if not len(corners):
        return
    if part.prim.GetAttribute("orientation").Get() == "leftHanded":
        corners = corners[:, ::-1]
    triangles = indices[corners]
    references = np.hstack((triangles, corners, faces[:, None]))
    given = Gprim(part.prim, part.shape, form, scene.clock.code(0.0)).normals
    normals = unit(_at(given, references)) if given else corner_normals(points, triangles, 1.0)
    slots = _at(outfit.slots, references)[:, 0, 0] if outfit.slots else np.zeros(len(faces))
    name = str(part.prim.GetCustomDataByKey(PART_KEY) or part.prim.GetName())
    for slot, coat in enumerate(outfit.coats):
        if (own := slots == slot).any():
            used, renumbered = np.unique(triangles[own], return_inverse=True)
            shape = points[used].astype(np.float64), renumbered.reshape(-1, 3).astype(np.int32)
            mesh = Mesh(name, *shape, normals[own], None, _plain(coat))
            yield _painted(mesh, coat, references[own], images)


def _plain(coat: BoundMaterial) -> Material:
    color, emission, opacity, roughness, metal = coat.inputs
    return Material(
        color=_constant(color, 0.45),
        metal=_constant(metal, 0.0)[0],
        roughness=_constant(roughness, 0.5)[0],
        opacity=_constant(opacity, 1.0)[0],
        emission=_constant(emission, 0.0),
    )


def _painted(
    mesh: Mesh, coat: BoundMaterial, references: Ints, images: dict[Location, bytes]
) -> Mesh:
    color, values = coat.inputs[0], coat.values[0]
    if values is None:
        return mesh
    source, rows = color.source, _at(values, references)
    if not isinstance(source, Texture):
        return replace(mesh, colors=rows, material=replace(mesh.material, color=WHITE))
    place = source.files.places[0]
    if place not in images:
        images[place] = pictures.as_png_or_jpeg(place.read())
    matrix = np.reshape(color.mapping.matrix, (3, 2))
    material = replace(mesh.material, color=source.scale, image=images[place])
    alpha = coat.inputs[2].source
    if isinstance(alpha, Texture) and alpha.files.places == source.files.places:
        material = replace(material, cutout=True, opacity=alpha.scale[0])
    return replace(mesh, uvs=rows[..., :2] @ matrix[:2] + matrix[2], material=material)


def _at(values: Values, references: Ints) -> Floats:
    return np.array(values.at_corners(references), np.float64)


def _constant(given: Input, otherwise: float) -> Rgb:
    color = given.source.color if isinstance(given.source, Constant) else (otherwise,) * 3
    red, green, blue = (round(float(each), 5) for each in color)
    return red, green, blue
