"""delivery.materials: a material that is bound can shade its gprim as it was meant to."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from pxr import Usd, UsdPhysics

from sceneproof.checks.delivery.survey import Fault, Faults, source_path, survey
from sceneproof.checks.outcome import Outcome, rule
from sceneproof.scene.files import images
from sceneproof.scene.files.images import UnreadableImageError
from sceneproof.scene.files.locations import Location
from sceneproof.scene.scene import Scene
from sceneproof.scene.shading.base_color import Texture, base_color, input_source
from sceneproof.scene.shading.color_spaces import ColorSpace
from sceneproof.scene.shading.materials import Materials
from sceneproof.scene.shading.shader_nodes import Connection, Files, ShaderNode, UsdNode
from sceneproof.scene.shading.uv_mapping import UvMapping, missing_uvs
from sceneproof.scene.shapes import EMPTY

_DATA = ("normal", "roughness", "metal", "occlusion", "displacement", "orm_", "ao_")
"""Words in the names of shader inputs that take numbers, not colours."""
_SMALL_FILE = 2**19
"""Bytes. A mask of black and white is no larger."""
_EXTREME, _BLURRED_EDGES = 0.02, 0.1


@dataclass
class _Needs:
    """What a material asks of the gprims that it is bound to, and its own faults."""

    mappings: dict[UvMapping, None] = field(default_factory=dict)
    faults: list[tuple[str, Fault]] = field(default_factory=list)


@rule(
    "delivery.materials", "Bound materials have a shader, UVs for their textures, and raw data maps"
)
def check_materials(scene: Scene) -> Outcome:
    """Fails on a bound material that has no working shader, or whose textures are read wrongly.

    That is a texture whose UVs the gprim lacks or the shader does not connect, and a normal,
    roughness, metal, occlusion or displacement map that is decoded as sRGB. `auto` decodes every
    8-bit RGB image. A map that is also the base colour passes, and so does a black and white mask.
    """
    entries, materials, faults = survey(scene), Materials(scene.stage), Faults()
    names = {name for each in {entry.names for entry in entries} for name in each}
    is_textured = scene.bundle.materialx or any(x.endswith((":file", "_texture")) for x in names)
    defined = [entry.node.prim for entry in entries if entry.node.type == "Material"]
    if not is_textured and all(_is_working(each, materials) for each in defined):
        return faults.outcome(len(defined))
    reader = _MaterialReader(scene, materials)
    needs = {source_path(each): reader.needs(each) for each in defined}
    drawn = [entry for entry in entries if entry.part and entry.shape is not EMPTY]
    mappings = {mapping for each in needs.values() for mapping in each.mappings}
    has_faults = any(x.faults for x in needs.values()) or any(x.doubt for x in mappings)
    if not (has_faults or scene.bundle.materialx):  # Then only a gprim's UVs can be at fault.
        wanted = {f"primvars:{mapping.primvar}" for mapping in mappings}
        drawn = [entry for entry in drawn if not wanted.issubset(entry.names)]
    prims = [entry.node.prim for entry in drawn]
    for prim, bound in zip(prims, materials.on(prims), strict=True):
        # Subsets that take every face leave none to the gprim's own material.
        if bound[1:] and (counts := prim.GetAttribute("faceVertexCounts")):
            total = len(counts.Get(scene.clock.start) or ())
            bound = tuple(material for material, _ in materials.of(prim, total))
        for material in filter(None, bound):
            if (key := source_path(material)) not in needs:
                needs[key] = reader.needs(material)
            for subject, fault in needs[key].faults:
                faults.add(subject, fault)
            for mapping in needs[key].mappings:
                if missing := missing_uvs(mapping, prim):
                    faults.add(str(prim.GetPath()), ("no-uvs", "has {}. {}".format(*missing)))
    return faults.outcome(len(needs))


def _is_working(material: Usd.Prim, materials: Materials) -> bool:
    return materials.is_shaded(material) or material.HasAPI(UsdPhysics.MaterialAPI)


class _MaterialReader:
    def __init__(self, scene: Scene, materials: Materials) -> None:
        self._scene, self._materials = scene, materials
        self._is_altered = cache(self._decoding_alters)

    def needs(self, material: Usd.Prim) -> _Needs:
        path, needs = str(material.GetPath()), _Needs()
        if not _is_working(material, self._materials):
            fact = "is bound, but has no working shader, so what it is bound to is drawn plain"
            needs.faults.append((path, ("no-shader", f"{fact}. Connect one to its surface output")))
        for surface in self._materials.surfaces(material):
            color = base_color(surface)
            colors = color.files.places if isinstance(color, Texture) else ()
            if isinstance(color, Texture):
                needs.mappings[color.mapping] = None
            for name in surface.input_names:
                is_data = any(word in name.lower() for word in _DATA) and "color" not in name
                for node, texture in _textures(surface, surface.input(name), set()):
                    if node is not surface:
                        needs.mappings[texture.mapping] = None
                    if is_data and texture.files.places != colors and self._is_decoded(texture):
                        subject = str(node.prim.GetPath()) if isinstance(node, UsdNode) else path
                        needs.faults.append((subject, _decoded(texture, name, node)))
        return needs

    def _is_decoded(self, texture: Texture) -> bool:
        places = texture.files.places[:1] if texture.srgb else ()
        return any(self._is_altered(place, texture.space) for place in places)

    def _decoding_alters(self, place: Location, space: ColorSpace | None) -> bool:
        try:
            data = images.delivered(place, self._scene.roots)
            if space is None and not images.is_srgb(data):
                return False
            if len(data) > _SMALL_FILE:
                return True
            values = images.pixels(data)[..., :3]
        except UnreadableImageError:
            return False
        return bool((np.abs(values - 0.5) < 0.5 - _EXTREME).mean() > _BLURRED_EDGES)


def _textures(
    owner: ShaderNode, value: object, seen: set[ShaderNode]
) -> Iterator[tuple[ShaderNode, Texture]]:
    """The images that feed an input, each with the node that reads it."""
    if isinstance(value, Files) and isinstance(value.space, ColorSpace):  # As MDL takes them.
        yield owner, Texture(value, value.space)
    elif isinstance(value, Connection) and (node := value.node) not in seen:
        seen.add(node)
        if not isinstance(node.input("file"), Files):
            for name in node.input_names:
                if isinstance(upstream := node.input(name), Connection):
                    yield from _textures(node, upstream, seen)
        elif isinstance(texture := input_source(value, 0.0, ""), Texture):
            yield node, texture


def _decoded(texture: Texture, name: str, node: ShaderNode) -> Fault:
    how = "as a colour" if texture.space else "as sRGB, which is what `auto` makes of 8-bit RGB"
    setting = "sourceColorSpace" if node.kind == "UsdUVTexture" else "the file's colour space"
    fact = f"reads the {name} map {texture.files.authored} {how}, which distorts its values"
    return "color-space", f'{fact}. Set {setting} to "raw"'
