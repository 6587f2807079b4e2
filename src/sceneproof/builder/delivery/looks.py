"""A delivery's materials, and where another cannot be bound."""

from __future__ import annotations

from pxr import Gf, Sdf, UsdShade

from sceneproof.builder.delivery.record import Look
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Subject

_INPUTS = {
    "color": "diffuseColor",
    "metal": "metallic",
    "roughness": "roughness",
    "opacity": "opacity",
}


def materials_of(scene: Scene) -> dict[str, Look]:
    prims = (prim for prim in scene.stage.Traverse() if prim.IsA(UsdShade.Material))
    return {str(prim.GetPath()): _look(UsdShade.Material(prim)) for prim in prims}


def _look(material: UsdShade.Material) -> Look:
    shader, found = material.ComputeSurfaceSource()[0], dict[str, object]()
    for key, name in _INPUTS.items():
        given = shader.GetInput(name) if shader else None
        for source in given.GetValueProducingAttributes() if given else ():
            value = source.Get()
            if key == "color" and isinstance(value, Gf.Vec3f):
                found[key] = tuple(value)
            elif key != "color" and isinstance(value, float):
                found[key] = value
    return Look.model_validate(found)


def unpaintable(subject: Subject) -> str:
    top, seen = subject.prim.GetPath(), set()
    for part in subject.parts:
        if not Sdf.Path(part.path).HasPrefix(top):
            return f"it draws {part.path}, which lies outside it"
        prim = part.prim.GetParent()
        while prim and prim not in seen:
            seen.add(prim)
            for each in prim.GetAuthoredPropertiesInNamespace("material"):
                if each.GetMetadata("bindMaterialAs") == "strongerThanDescendants":
                    return f"{prim.GetPath()} binds a material that overrules those beneath it"
            prim = prim.GetParent()
    return ""
