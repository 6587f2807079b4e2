"""The requirements that a scene's materials might be held to."""

from __future__ import annotations

from collections.abc import Iterator

from pxr import Usd

from sceneproof.advisers.groups import selections
from sceneproof.advisers.starter.measuring import Written
from sceneproof.checks.context import Context
from sceneproof.scene.base_color import Constant
from sceneproof.scene.placement import form_of
from sceneproof.scene.shapes import Mesh, Surface


def looks(context: Context) -> Iterator[tuple[str, Written]]:
    """For each material, most used first: its name, and what wears it."""
    scene = context.scene
    materials = context.materials(scene)
    parts = {part.path: part for part in scene.visible_parts if isinstance(part.shape, Surface)}
    materials.prepare(part.prim for part in parts.values())
    wearers: dict[tuple[str, object], list[str]] = {}
    for path, part in parts.items():
        form = form_of(part, 0.0)
        faces = form.faces.total if isinstance(form, Mesh) else 1
        worn = [material for material, _ in materials.of(part.prim, faces)]
        if len(worn) == 1 and worn[0]:
            wearers.setdefault(_look(worn[0], context), []).append(path)
        elif worn and all(worn):
            wearers.setdefault(("", None), []).append(path)
    for (material, color), paths in sorted(wearers.items(), key=lambda item: -len(item[1])):
        select = selections(_holders(paths, list(parts)), context)
        written: Written = {"check": "material", "select": select if select[1:] else select[0]}
        written |= {"material": material} if material.startswith("/") else {}
        written |= {"color": color} if color else {}
        yield material.rpartition("/")[2] or "mixed", written


def _look(material: Usd.Prim, context: Context) -> tuple[str, object]:
    """Each instance has a material path of its own, so those go by name and colour."""
    base = context.materials(context.scene).base_color(material)
    color = tuple(round(float(c), 3) for c in base.color) if isinstance(base, Constant) else ()
    name = material.GetName() if material.IsInstanceProxy() else material.GetPath().pathString
    return name, color if all(0 <= channel <= 1 for channel in color) else ()


def _holders(paths: list[str], every: list[str]) -> list[str]:
    """The highest prims that hold those gprims and no others."""
    mixed, mine = set[str](), set(paths)
    for path in every:
        while path not in mine and (path := path.rpartition("/")[0]) and path not in mixed:
            mixed.add(path)
    found: dict[str, None] = {}
    for path in paths:
        while (parent := path.rpartition("/")[0]).count("/") > 1 and parent not in mixed:
            path = parent
        found[path] = None
    return list(found)
