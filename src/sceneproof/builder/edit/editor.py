"""A world's objects by name: measuring them in its scene, and authoring changes to them."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
from pxr import Sdf, Usd, UsdGeom

from sceneproof.basics.errors import InputError
from sceneproof.builder.assets.library import Library
from sceneproof.builder.edit.layer import EDITED_LOOKS, EditLayer, is_identity, remove_prim
from sceneproof.builder.edit.overrides import (
    PointInstance,
    bindings_of,
    contain_edits,
    deactivate_prims,
    is_point_instance,
    move_prim,
    reference_prim,
    set_bindings,
)
from sceneproof.builder.edit.setting import fit_floor, slab_under
from sceneproof.builder.edit.solids import Solid, agent_frame, parts_by_name, point, read_solid
from sceneproof.builder.edit.state import (
    ORIGIN,
    RESTORE,
    UNSCALED,
    BasePrim,
    BaseScene,
    Mounting,
    ObjectEntry,
    Session,
    WorldState,
)
from sceneproof.builder.observe.inputs import Point, RoomPlan
from sceneproof.geometry.arrays import Floats
from sceneproof.scene.layout import Part
from sceneproof.scene.scene import Scene
from sceneproof.scene.shading.material import Material, write_material

ROOM = "Room"


class SceneEditor:
    """Keep one for as long as its world is open: only what an edit reaches is read again."""

    def __init__(self, library: Library, base: BaseScene) -> None:
        """It starts with no edits and no objects."""
        self.library, self.base = library, base
        self.edits, self.session = EditLayer(library.folder, self.base), Session()
        scene = self.edits.scene
        self.to_agent = agent_frame(scene, self.base.level)
        """From the scene's world, in metres."""
        self._to_stage = np.asarray(np.linalg.inv(self.to_agent), np.float64)
        self._to_stage[:, :3] /= scene.meters_per_unit
        self._measured: dict[str, tuple[list[Part], Solid]] = {}
        self._solids: dict[str, Solid] = {}
        """As measured, or as last posed, so that a batch of moves reads the scene only once."""
        self._overridden = False
        """Whether prims of the base were edited since `contain_edits` last ran."""

    def load(self, state: WorldState) -> SceneEditor:
        self.edits.load(state.layer)
        self.session, self._solids, self._overridden = state.session, {}, False
        return self

    def at(self, state: WorldState) -> SceneEditor:
        """A second editor of the same world."""
        return SceneEditor(self.library, self.base).load(state)

    def save(self) -> WorldState:
        """Also fits the empty base's floor to what stands on it."""
        self._measure()
        if self.base.delivery is None:
            fit_floor(self.edits, self.floor_box(), self.library, self.session.floor_texture)
        return WorldState(layer=self.edits.text(), session=self.session)

    @property
    def scene(self) -> Scene:
        self._contain_edits()
        return self.edits.scene

    @property
    def objects(self) -> dict[str, ObjectEntry]:
        return self.session.objects

    @property
    def fixed(self) -> dict[str, ObjectEntry]:
        """The targets that no verb moves: the room's walls and ceiling, and the surroundings."""
        return self.session.walls | self.base.surroundings

    @property
    def present(self) -> dict[str, ObjectEntry]:
        """All that is in the saved scene and has a name."""
        return {name: entry for name, entry in self.objects.items() if entry.placed} | self.fixed

    def entry(self, name: str) -> ObjectEntry:
        return self.objects.get(name) or self.fixed[name]

    def solid(self, name: str) -> Solid:
        if name not in self._solids:
            self._measure()
        if self._solids[name].entry is not (entry := self.entry(name)):
            self._solids[name] = self._solids[name].with_entry(entry)
        return self._solids[name]

    def solids(self) -> dict[str, Solid]:
        """The solids of all that is present."""
        return {name: self.solid(name) for name in self.present}

    def parts(self) -> dict[str, list[Part]]:
        """The surfaces of everything that has a name."""
        paths = {name: entry.path for name, entry in (self.objects | self.fixed).items()}
        return parts_by_name(self.scene, paths)

    def floor_box(self) -> Floats:
        return slab_under(self.solids(), self.session.walls, self.base.delivery is not None)

    def asset(self, name: str) -> str | None:
        """Its key in the library; None for a prim of the base, or a copy of one."""
        entry = self.entry(name)
        return None if entry.source else self.edits.asset_of(entry.path)

    def bindings(self, name: str) -> dict[str, str]:
        """The materials that were bound within it, by their prims' paths relative to it."""
        path = self.entry(name).path
        return {} if is_point_instance(path) else bindings_of(self.edits, path)

    def appearance(self, name: str) -> str:
        """A key that changes with its shape and its materials, but not with its pose."""
        if source := self.entry(name).source:
            return repr((source.path, sorted(self.bindings(name).items())))
        return self.edits.asset_of(self.entry(name).path)

    def change(self, **fields: object) -> None:
        """Sets fields of the session."""
        self.session = self.session.but(**fields)

    def update(self, name: str, **fields: object) -> None:
        """Sets fields of an object's entry."""
        self.change(objects=self.objects | {name: self.objects[name].but(**fields)})

    def create(self, name: str, asset: str, description: str = "") -> None:
        """An unplaced object: a child of the base's `parent` that references the asset."""
        low, high = self.library.asset(asset).box
        foot = np.append((low + high)[:2] / 2, low[2])
        spec = self._define(self.base.parent, name, asset, point(-foot, 12), ORIGIN)
        spec.instanceable = True
        if printable := "".join(each if each.isprintable() else " " for each in description):
            spec.documentation = printable
        entry = ObjectEntry(path=str(spec.path), kind=name, description=description, placed=False)
        self.change(objects=self.objects | {name: entry})

    def set_room(self, room: RoomPlan, walls: Mapping[str, tuple[str, Point, Point]]) -> None:
        """Replaces the room. Each wall is given as its asset, its translation and its rotation."""
        for entry in self.session.walls.values():
            remove_prim(self.edits.layer, entry.path)
        parent, entries = self.base.parent, {}
        if self.base.delivery is None:
            # One component, since its walls meet and hold each other up.
            parent = f"{parent}/{ROOM}"
            self.edits.define(parent, "Xform").kind = "component"
        for name, (asset, translation, rotation) in walls.items():
            spec = self._define(parent, name, asset, translation, rotation)
            if parent != self.base.parent:
                spec.kind = "subcomponent"
            entries[name] = ObjectEntry(path=str(spec.path), kind=name, seen=True)
        self.change(room=room, walls=entries)

    def duplicate(self, name: str, copies: Sequence[str]) -> None:
        """Unplaced siblings with its edits so far. Later edits to one do not reach the others."""
        original, (first, *others) = self.solid(name), copies
        path, source = self._copy(original.entry, first)
        entry = original.entry.but(path=path, source=source, placed=False, mount=None)
        self.change(objects=self.objects | {first: entry.but(untouched=False, backdrop=False)})
        self._solids[first] = original
        self.pose(first, original.standing((0, 0), 0.0))
        parent, entries = Sdf.Path(path).GetParentPath(), {}
        with Sdf.ChangeBlock():  # So that the stage is composed once for all of them.
            for other in others:
                entries[other] = self.objects[first].but(path=self.edits.free_path(parent, other))
                self.edits.copy_prim(self.edits, path, entries[other].path)
                self._solids[other] = self._solids[first]
        self.change(objects=self.objects | entries)

    def adopt(self, name: str, other: SceneEditor) -> None:
        """Takes over a created object or a copy from another state of the same world."""
        entry = other.objects[name]
        path = self.edits.free_path(Sdf.Path(entry.path).GetParentPath(), Sdf.Path(entry.path).name)
        self.edits.copy_prim(other.edits, entry.path, path)
        self.change(objects=self.objects | {name: entry.but(path=path)})
        self.copy_appearance(name, other)

    def delete(self, names: Collection[str]) -> None:
        """A prim of the base is deactivated. Any other is removed from the layer."""
        kept = {name: entry for name, entry in self.objects.items() if name not in names}
        gone = {name: self.objects[name] for name in names}
        parts = self.parts() if any(entry.source for entry in gone.values()) else {}
        gprims = {}
        for name, entry in gone.items():
            self._solids.pop(name, None)
            if is_point_instance(entry.path):
                self._point_instance(entry.path).deactivate()
            elif entry.source and entry.source.path == entry.path:
                gprims[entry.path] = [*inner_paths(parts[name], entry.path)]
            else:
                remove_prim(self.edits.layer, entry.path)
        if gprims:
            deactivate_prims(self.edits, gprims, (entry.path for entry in kept.values()))
            self._overridden = True
        self.change(objects=kept)

    def pose(self, name: str, solid: Solid) -> None:
        """Gives an object the pose of a solid that was derived from its own."""
        entry = self.objects[name]
        if entry.source is None:
            translation = point(solid.matrix[3, :3], 12)
            self.edits.set_pose(entry.path, translation, solid.rotation, solid.scale)
        else:
            before, after = (each.matrix @ self._to_stage for each in (self.solid(name), solid))
            change = np.linalg.inv(before) @ after
            self.update(name, source=entry.source.but(rotation=solid.rotation, scale=solid.scale))
            if not is_identity(change):
                self._move(name, change)
                # In a scene with no kinds, an instance within an object is an object of its own.
                for inner in self._objects_within(entry.path):
                    self._move(inner, np.linalg.inv(change))
        self._solids[name] = solid

    def put(self, name: str, solid: Solid, mount: Mounting | None = None) -> None:
        """Poses an object and brings it into the scene."""
        self.pose(name, solid)
        self.update(name, placed=True, seen=False, untouched=False, mount=mount)

    def set_asset(self, name: str, asset: str) -> None:
        self.edits.set_asset(self.objects[name].path, asset)
        self._solids.pop(name, None)

    def bind(
        self, name: str, materials: Mapping[str, Material | str], is_whole: bool = False
    ) -> None:
        """Binds materials within a prim of the base, in place of those that were bound before.

        Each is a new one, since the prim's own may be shared, or the path of one in the stage.
        An instance stays one if its gprims all get the same material, and `is_whole` says so.
        """
        path, source = self._as_prim(name)
        paths = {
            inner: material if isinstance(material, str) else self._define_material(material)
            for inner, material in materials.items()
        }
        is_instance = self.edits.base.GetPrimAtPath(source).IsInstance()
        if is_instance and is_whole and len({*paths.values()}) == 1:
            paths = {".": paths.popitem()[1]}
        set_bindings(self.edits, path, source, paths)
        self._overridden = True

    def copy_appearance(self, name: str, other: SceneEditor) -> None:
        """From the object of that name in another state of the same world."""
        if asset := other.asset(name):
            self.set_asset(name, asset)
            return
        for material in map(Sdf.Path, other.bindings(name).values()):
            if other.edits.layer.GetPrimAtPath(material):
                self.edits.define(material.GetParentPath(), "Scope")
                self.edits.copy_prim(other.edits, str(material), str(material))
        self.bind(name, other.bindings(name))

    def _contain_edits(self) -> None:
        if self._overridden:
            sources = {each.path: each.source.path for each in self.objects.values() if each.source}
            contain_edits(self.edits, {path: it for path, it in sources.items() if path != it})
            self._overridden = False

    def _point_instance(self, path: str) -> PointInstance:
        """For an edit. Its arrays must not show the edits to an instancer that it references."""
        instance = PointInstance(self.edits, path)
        if instance.inherits_edits:
            self._contain_edits()
        self._overridden = True
        return instance

    def _measure(self) -> None:
        """Reads all solids from the scene. A part that no edit has reached is the same object."""
        measured, twins = {}, dict[Solid | None, Solid]()
        for name, parts in self.parts().items():
            entry, (earlier, solid) = self.entry(name), self._measured.get(name, ([], None))
            if not parts:
                raise InputError(
                    f"{name} has no surface, so a file in {self.library.folder} is missing or "
                    f"damaged. {RESTORE}."
                )
            pose = (entry.source.rotation, entry.source.scale) if entry.source else None
            if not solid or parts != earlier or pose not in (None, (solid.rotation, solid.scale)):
                # Copies share one solid until they are moved, so only the first of them is read.
                posed = self._solids.get(name)
                solid = twins[posed] = (posed and twins.get(posed)) or self._read(parts, entry)
            measured[name] = parts, solid
        self._measured = measured
        self._solids = {name: solid for name, (_, solid) in measured.items()}

    def _read(self, parts: list[Part], entry: ObjectEntry) -> Solid:
        source = entry.source
        pose = (None, source.rotation, source.scale) if source else self.edits.pose_of(entry.path)
        return read_solid(parts, self.to_agent, entry, *pose)

    def _define(
        self, parent: str, name: str, asset: str, translation: Point, rotation: Point
    ) -> Sdf.PrimSpec:
        path = self.edits.free_path(parent, name)
        spec = self.edits.define_object(path, asset, self._to_stage)
        self.edits.set_pose(path, translation, rotation, UNSCALED)
        # The asset is a component. In a scene with none, that would make it the only object.
        spec.kind = "component" if self.base.has_components else ""
        self._solids.pop(name, None)
        return spec

    def _copy(self, entry: ObjectEntry, name: str) -> tuple[str, BasePrim | None]:
        source = entry.source.but(is_copy=True) if entry.source else None
        if source and is_point_instance(entry.path):
            instance = self._point_instance(entry.path)
            return instance.as_prim(name), source.but(path=instance.prototype)
        path = self.edits.free_path(Sdf.Path(entry.path).GetParentPath(), name)
        self.edits.copy_prim(self.edits, entry.path, path)
        if source:
            self._overridden = True
            reference_prim(self.edits, path, source.path)
            for inner in self._objects_within(entry.path):
                relative = self.objects[inner].path.removeprefix(entry.path).partition("[")[0]
                self.edits.spec(path + relative).active = False
        return path, source

    def _move(self, name: str, change: Floats) -> None:
        path = self.objects[name].path
        if not (is_point_instance(path) and self._point_instance(path).move(change)):
            move_prim(self.edits, *self._as_prim(name), change)
            self._overridden = True

    def _as_prim(self, name: str) -> tuple[str, str]:
        """Its path and source. A point instance becomes a prim, to be stretched or recoloured."""
        entry = self.objects[name]
        assert entry.source is not None
        if not is_point_instance(entry.path):
            return entry.path, entry.source.path
        instance = self._point_instance(entry.path)
        path, source = instance.as_prim(), instance.prototype
        self.update(name, path=path, source=entry.source.but(path=source))
        instance.deactivate()
        return path, source

    def _objects_within(self, path: str) -> list[str]:
        prefix = f"{path}/"
        return [name for name, entry in self.objects.items() if entry.path.startswith(prefix)]

    def _define_material(self, material: Material) -> str:
        """Within the default prim if it can be, so that a reference to the scene keeps it."""
        default, parent = self.edits.stage.GetDefaultPrim(), Sdf.Path(self.base.parent)
        if default and default.IsActive() and holds_prims(default):
            parent = default.GetPath()
        looks = self.edits.define(parent.AppendChild(EDITED_LOOKS), "Scope")
        name = f"Colour_{hashlib.sha256(repr(material).encode()).hexdigest()[:8]}"
        if name not in looks.nameChildren:
            write_material(looks, name, material)
        return str(looks.path.AppendChild(name))


def holds_prims(prim: Usd.Prim) -> bool:
    """Whether it can be given children."""
    return not (prim.IsInstance() or prim.IsA(UsdGeom.Boundable))


def inner_paths(parts: Iterable[Part], top: str) -> dict[str, Part]:
    """The parts that lie at or beneath `top`, by their paths relative to it."""
    paths = ((Sdf.Path(part.path), part) for part in parts)
    return {str(path.MakeRelativePath(top)): part for path, part in paths if path.HasPrefix(top)}
