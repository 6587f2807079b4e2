"""Opening a delivery as a world's base: its objects, their names and kinds, and its ground."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable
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
from sceneproof.builder.edit.instancers import is_point_instance
from sceneproof.builder.edit.names import names_of
from sceneproof.builder.edit.setting import write_empty_base
from sceneproof.builder.edit.solids import Solid, SolidReader, agent_frame, angles_of, point
from sceneproof.builder.edit.state import (
    MOST_OBJECTS,
    UNSCALED,
    BasePrim,
    BaseScene,
    Delivery,
    ObjectEntry,
)
from sceneproof.builder.observe.inputs import Point
from sceneproof.builder.session import notices
from sceneproof.builder.session.ground import cutaways_of, floor_of
from sceneproof.checks.suspects.objects import objects_of
from sceneproof.collision.sweeping import DOWN, RigidShape
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_of, union
from sceneproof.render.meshes import triangle_count
from sceneproof.scene.files.bundle import Bundle
from sceneproof.scene.files.problems import Problem
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import form_of, matrices_of
from sceneproof.scene.selection import Subject

_MOST_TRIANGLES = 10_000_000
_MOST_SURROUNDINGS = 40
_MOST_PROBLEMS = 3
_SKEW = 5e-4
"""Metres by which an instance may differ from a like one. Its turn is often in half precision."""
_OPENED = (
    "This is a delivered scene: change only what is asked for. The guide for this world says how "
    "such a world differs."
)
_IN_PART = "Open a part of it, through a layer that deactivates the rest."


def start_editing(library: Library, survey: DeliverySurvey | None) -> SceneEditor:
    """Writes a world's base into its library. Gives an editor that holds its first state."""
    editor = (
        survey.editor(library) if survey else SceneEditor(library, write_empty_base(library.folder))
    )
    editor.base.write(library.folder)
    return editor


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
        self._subjects = dict(
            zip(names_of([each.path for each in subjects]), subjects, strict=True)
        )
        self._objects = [*self._subjects][: len(objects)]
        self._to_agent = agent_frame(scene, 0.0)
        self._reader = SolidReader(self._to_agent)
        self._kinds: dict[Hashable, str] = {}
        self._instances: dict[Hashable, tuple[str, Floats]] = {}
        self._solids = {name: self._solid(name, each) for name, each in self._subjects.items()}
        self.notes = [_OPENED]
        if left := [each.path for each in (*found.objects, *found.rest) if each.unmeasured]:
            which = wording.listing(left)
            self.notes.insert(
                0, f"Only surfaces are drawn and measured, so all or part of {which} is not."
            )

    def editor(self, library: Library) -> SceneEditor:
        """Copies the delivery into the library."""
        bundle, stage, delivery = self._scene.bundle, self._scene.stage, self._delivery()
        entries = {name: solid.entry for name, solid in self._solids.items()}
        objects = {
            name: entries.pop(name).but(backdrop=name in delivery.floors) for name in self._objects
        }
        parent = stage.GetDefaultPrim()
        is_object = parent and str(parent.GetPath()) in {each.path for each in objects.values()}
        kinds = (self._subjects[name].prim.GetMetadata("kind") for name in objects)
        base = BaseScene(
            folder=bundle.revision.removeprefix("sha256:")[:16],
            files=[file.path for file in bundle.files],
            root_layer=bundle.path.relative_to(bundle.root).as_posix(),
            parent=str(parent.GetPath())
            if parent and holds_prims(parent) and not is_object
            else "/",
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

    def _delivery(self) -> Delivery:
        level, floors = floor_of(self._solids)
        solids = {name: solid.moved(DOWN * level) for name, solid in self._solids.items()}
        plan = union(np.array([solids[name].box for name in floors or solids]))[:, :2]
        return Delivery(
            root=str(self._scene.bundle.root),
            level=level,
            floors=(*floors,),
            plan=(point((*plan[0], 0)), point((*plan[1], 0))),
            middle=point(np.median([solids[it].center for it in self._objects or solids], axis=0)),
            cutaways=tuple(
                cutaway
                for name, solid in solids.items()
                for cutaway in cutaways_of(name, solid, self._subjects[name].parts, plan)
            ),
        )

    def _solid(self, name: str, subject: Subject) -> Solid:
        """Its rotation is its prim's. Its scale is 1, or is against the first like instance."""
        upright = self._to_agent[:3, :3]
        linear = upright.T @ subject.pose.at(0.0)[:3, :3] @ upright
        rotation = _rotation_of(linear)
        source = BasePrim(path=subject.path, rotation=rotation)
        entry = ObjectEntry(path=subject.path, kind=name, source=source, untouched=True)
        solid = self._reader.read(subject.parts, entry, rotation, UNSCALED)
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
    name, problems = bundle.path.name, bundle.problems
    if bundle.conversion is not None:
        raise InputError(f"{name} is not USD, so no layer can lie over it. Export it as USD.")
    if problems:
        told = [_described(each) for each in problems[:_MOST_PROBLEMS]]
        if more := len(problems) - len(told):
            told.append(f"`sceneproof check` lists {more:,} more.")
        why = " ".join(told)
        raise InputError(f"{name} is not a whole delivery, so it cannot be edited. {why}")
    return bundle


def _described(problem: Problem) -> str:
    if root := problem.wider_root:  # Its own fix names a flag that only `check` has.
        problem = replace(problem, fix=f"Copy it into the bundle, or give --bundle-root {root}")
    return f"{problem.subject} {problem.message.rstrip('.')}."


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
    left, _, right = np.linalg.svd(linear)
    turn = left @ right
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
