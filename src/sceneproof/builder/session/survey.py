"""Opening a delivery as a world's base: its objects, their names and kinds, and its ground."""

import hashlib
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from pxr import Kind

from sceneproof.acceptance.opening import compose, open_bundle
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import write_whole
from sceneproof.builder.assets.library import Library
from sceneproof.builder.assets.reading import material_of
from sceneproof.builder.edit.editor import SceneEditor, holds_prims, inner_paths
from sceneproof.builder.edit.names import names_of
from sceneproof.builder.edit.overrides import is_point_instance
from sceneproof.builder.edit.solids import Solid, agent_frame, angles_of, point, read_solid
from sceneproof.builder.edit.state import (
    MOST_OBJECTS,
    UNSCALED,
    BasePrim,
    BaseScene,
    Delivery,
    ObjectEntry,
)
from sceneproof.builder.observe.inputs import Cutaway, Point
from sceneproof.builder.session import notices
from sceneproof.checks.objects import objects_of
from sceneproof.collision.sweeping import DOWN, RigidShape
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_of, union
from sceneproof.geometry.motion.rotations import nearest_rotations
from sceneproof.geometry.tolerances import RESTING_GAP
from sceneproof.render.meshes import triangle_count
from sceneproof.scene.files.bundle import Bundle
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import form_of, matrices_of
from sceneproof.scene.selection import Subject

_MOST_TRIANGLES = 10_000_000
_MOST_SURROUNDINGS = 40
_MOST_PROBLEMS = 3
_SKEW = 5e-4
"""Metres by which an instance may differ from a like one. Its turn is often in half precision."""
_FLOOR_SHARE = 0.25
"""Of the scene's plan."""
_THIN = 0.15
"""A slab's thickness against its breadth."""
_LEVEL = 1e-5
"""Metres by which the heights of a level face may differ."""
_WALL_SHARE = 0.3
"""Of the plan's sides, which a wall or a ceiling spans."""
_HEAD_HEIGHT = 1.8
_OPENED = (
    "This is a delivered scene: change only what is asked for. The guide for this world says how "
    "such a world differs."
)
_IN_PART = "Open a part of it, through a layer that deactivates the rest."


class DeliverySurvey:
    """Refuses what cannot be a world before anything is written."""

    def __init__(self, path: Path, bundle_root: Path | None) -> None:
        self._scene = scene = compose(_whole_bundle(path, bundle_root))
        file, found = scene.bundle.path.name, objects_of(scene)
        if len(found.objects) > MOST_OBJECTS:
            fact = f"has {len(found.objects):,} objects, and a world holds {MOST_OBJECTS:,}"
            raise InputError(f"{file} {fact}. {_IN_PART}")
        objects = [each for each in found.objects if each.parts]
        subjects = [*objects, *_grouped([each for each in found.rest if each.parts])]
        if not subjects:
            raise InputError(f"{file} shows no surface at its start to work on.")
        triangles = sum(triangle_count(form_of(it, 0.0)) for each in subjects for it in each.parts)
        if triangles > _MOST_TRIANGLES:
            fact = f"draws {triangles:,} triangles, and a world holds {_MOST_TRIANGLES:,}"
            raise InputError(f"{file} {fact}. {_IN_PART}")
        names = names_of([each.path for each in subjects])
        self._subjects = dict(zip(names, subjects, strict=True))
        self._objects = names[: len(objects)]
        self._to_agent = agent_frame(scene, 0.0)
        self._kinds: dict[Hashable, str] = {}
        self._instances: dict[Hashable, tuple[str, Floats]] = {}
        self._solids = {name: self._solid(name, each) for name, each in self._subjects.items()}
        left = wording.listing([it.path for it in (*found.objects, *found.rest) if it.unmeasured])
        unmeasured = f"Only surfaces are drawn and measured, so all or part of {left} is not."
        self.notes = [unmeasured, _OPENED] if left else [_OPENED]

    def editor(self, library: Library, root: str | None = None) -> SceneEditor:
        """Copies the delivery into the library. The editor holds the world's first state.

        `root` is where its bundle first lay, if this is a copy.
        """
        bundle, stage, delivery = self._scene.bundle, self._scene.stage, self._delivery(root)
        entries = {name: solid.entry for name, solid in self._solids.items()}
        objects = {
            name: entries.pop(name).but(backdrop=name in delivery.floors) for name in self._objects
        }
        default, paths = stage.GetDefaultPrim(), {each.path for each in objects.values()}
        is_group = default and holds_prims(default) and str(default.GetPath()) not in paths
        kinds = (self._subjects[name].prim.GetMetadata("kind") for name in objects)
        base = BaseScene(
            folder=bundle.revision.removeprefix("sha256:")[:16],
            files=[file.path for file in bundle.files],
            root_layer=bundle.path.relative_to(bundle.root).as_posix(),
            parent=str(default.GetPath()) if is_group else "/",
            has_components=any(kind and Kind.Registry.IsA(kind, "component") for kind in kinds),
            surroundings={name: entry.but(backdrop=True) for name, entry in entries.items()},
            delivery=delivery,
        )
        for name in base.files:
            write_whole(library.folder / base.folder / name, (bundle.root / name).read_bytes())
        editor = SceneEditor(library, base)
        editor.change(objects=objects)
        editor.base = base.but(delivery=delivery.but(faults=notices.faults_as_delivered(editor)))
        return editor

    def _delivery(self, root: str | None) -> Delivery:
        level, floors = _floor_of(self._solids)
        solids = {name: solid.moved(DOWN * level) for name, solid in self._solids.items()}
        plan = union(np.array([solids[name].box for name in floors or solids]))[:, :2]
        cutaways: list[Cutaway] = []
        for name, solid in solids.items():
            cutaways += _cutaways_of(name, solid, self._subjects[name].parts, plan)
        return Delivery(
            root=root or str(self._scene.bundle.root),
            level=level,
            floors=(*floors,),
            plan=(point((*plan[0], 0)), point((*plan[1], 0))),
            middle=point(np.median([solids[it].center for it in self._objects or solids], axis=0)),
            cutaways=tuple(cutaways),
        )

    def _solid(self, name: str, subject: Subject) -> Solid:
        """Its rotation is its prim's. Its scale is 1, or is against the first like instance."""
        upright = self._to_agent[:3, :3]
        linear = upright.T @ subject.pose.at(0.0)[:3, :3] @ upright
        rotation = _rotation_of(linear)
        source = BasePrim(path=subject.path, rotation=rotation)
        entry = ObjectEntry(path=subject.path, kind=name, source=source, untouched=True)
        solid = read_solid(subject.parts, self._to_agent, entry, None, rotation, UNSCALED)
        if not np.isfinite(solid.box).all():
            raise InputError(f"some points of {subject.path} are not numbers. Export it again.")
        stretch, prototype = linear @ solid.turn.T, _prototype_key(subject)
        if prototype in self._instances:
            kind, first = self._instances[prototype]
            ratio = np.linalg.pinv(first) @ stretch
            scale = point(ratio.diagonal(), 6)
            if min(scale) > 0 and abs(ratio - np.diag(scale)).max() * solid.size.max() <= _SKEW:
                return solid.with_entry(entry.but(kind=kind, source=source.but(scale=scale)))
        kind = self._kinds.setdefault(_likeness(subject, solid.shape), name)
        self._instances.setdefault(prototype, (kind, stretch))
        return solid.with_entry(entry.but(kind=kind))


def _whole_bundle(path: Path, bundle_root: Path | None) -> Bundle:
    """A copy of a delivery that is not whole would not be the scene that its owner sees."""
    bundle = open_bundle(path, bundle_root)
    name, told = bundle.path.name, []
    if bundle.conversion is not None:
        raise InputError(f"{name} is not USD, so no layer can lie over it. Export it as USD.")
    for problem in bundle.problems[:_MOST_PROBLEMS]:
        if root := problem.wider_root:  # Its own fix names a flag that only `check` has.
            problem = replace(problem, fix=f"Copy it into the bundle, or give --bundle-root {root}")
        told.append(f"{problem.subject} {problem.message.rstrip('.')}.")
    if more := len(bundle.problems) - len(told):
        told.append(f"`sceneproof check` lists {more:,} more.")
    if why := " ".join(told):
        raise InputError(f"{name} is not a whole delivery, so it cannot be edited. {why}")
    return bundle


def _grouped(rest: list[Subject]) -> list[Subject]:
    """Under their ancestors, the deepest first, until they are few enough to list."""
    depth = max((each.path.count("/") for each in rest), default=0)
    while len(rest) > _MOST_SURROUNDINGS and depth > 1:
        depth -= 1
        groups: dict[str, Subject] = {}
        for each in rest:
            path = "/".join(each.path.split("/")[: depth + 1])
            groups.setdefault(path, replace(each, path=path, parts=[])).parts += each.parts
        rest = [*groups.values()]
    return rest


def _rotation_of(linear: Floats) -> Point:
    """The turn that is nearest to it. A mirror image is taken as one along its own X."""
    turn = nearest_rotations(linear)
    turn[0] *= np.sign(np.linalg.det(turn))
    return point(angles_of(turn), 4)


def _prototype_key(subject: Subject) -> Hashable:
    """Equal for instances that differ only in their poses."""
    if not (subject.prim.IsInstance() or is_point_instance(subject.path)):
        return subject.path
    local = matrices_of(subject.parts, 0.0) @ np.linalg.pinv(subject.pose.at(0.0))
    looks = ((form_of(part, 0.0), _look_of(part)) for part in subject.parts)
    return _digest(local), *looks


def _likeness(subject: Subject, shape: RigidShape) -> Hashable:
    """Equal for objects with the same parts and materials, which count as one kind."""
    parts = (*inner_paths(subject.parts, str(subject.prim.GetPath())),)
    points = _digest(shape.points - box_of(shape.points).mean(axis=0))
    return parts, points, *map(_look_of, subject.parts)


def _look_of(part: Part) -> Hashable:
    colors = part.prim.GetAttribute("primvars:displayColor").Get()
    return material_of(part.prim), _digest(np.array(colors or (), float))


def _digest(values: Floats) -> bytes:
    return hashlib.sha256((values.round(6) + 0.0).tobytes()).digest()


def _floor_of(solids: Mapping[str, Solid]) -> tuple[float, list[str]]:
    """The lowest broad surface that faces up, and whose it is; or else the lowest point."""
    low, high = union(np.array([solid.box for solid in solids.values()]))
    areas: dict[float, Counter[str]] = {}
    heights: dict[float, float] = {}
    for name, solid in solids.items():
        for height, area in _upward(solid, low[2] + _THIN * (high - low)[:2].max()):
            areas.setdefault(round(height, 3), Counter())[name] += area  # type: ignore[assignment]
            heights.setdefault(round(height, 3), height)
    for level, owners in sorted(areas.items()):
        area = owners.total()
        others = [solid for name, solid in solids.items() if name not in owners]
        beneath = sum(solid.bottom < level - RESTING_GAP for solid in others)
        is_broad = area >= _FLOOR_SHARE * (high - low)[:2].prod()
        is_thin = level - min(solids[name].bottom for name in owners) <= _THIN * area**0.5
        bears = others and 2 * beneath <= len(others) and all(it.top > level for it in others)
        if is_broad and is_thin and bears:
            return round(heights[level], 6) + 0.0, [*owners]
    return round(float(low[2]), 6) + 0.0, []


def _upward(solid: Solid, highest: float) -> Iterator[tuple[float, float]]:
    """The height and area of its level faces. A sheet counts whichever way it faces."""
    if solid.bottom > highest:
        return
    for piece in solid.body.pieces:
        corners = piece.points[piece.mesh.triangles]
        corners = corners[np.ptp(corners[..., 2], axis=1) < _LEVEL]
        areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, 2] / 2
        areas = np.abs(areas) if np.ptp(piece.box[:, 2]) < _LEVEL else areas
        heights, areas = corners[areas > 0, 0, 2], areas[areas > 0]
        _, first, groups = np.unique(heights.round(3), return_index=True, return_inverse=True)
        yield from zip(heights[first].tolist(), np.bincount(groups, areas).tolist(), strict=True)


def _cutaways_of(name: str, solid: Solid, parts: list[Part], plan: Floats) -> Iterator[Cutaway]:
    """Its gprims that are walls or ceilings of the whole. The floor is at z = 0."""
    sides = plan[1] - plan[0]
    for part, (low, high) in zip(parts, solid.body.boxes, strict=True):
        size = high - low
        axis = int(size.argmin())
        spans = np.delete(size[:2] >= _WALL_SHARE * sides, [axis] * (axis < 2))
        is_thin = size[axis] <= _THIN * np.median(size)
        if is_thin and spans.all() and high[2] >= _HEAD_HEIGHT:
            yield Cutaway(name, part.path, axis, round(float(low[axis] + high[axis]) / 2, 4))
