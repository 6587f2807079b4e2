"""A delivery as a world's first state."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
from pxr import Kind, Sdf

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.builder import notices
from sceneproof.builder.assets import Asset
from sceneproof.builder.assets.files.loading import MOST_TRIANGLES
from sceneproof.builder.assets.files.usd import Y_TO_Z, drawn
from sceneproof.builder.delivery.looks import materials_of, unpaintable
from sceneproof.builder.delivery.naming import names_of
from sceneproof.builder.delivery.record import Delivery, Origin
from sceneproof.builder.delivery.site import floor_of, screens_of
from sceneproof.builder.library import Library
from sceneproof.builder.space.solids import angles_of, point, turning
from sceneproof.builder.stage.overs import holds_prims
from sceneproof.builder.state import Item, Point, Site, State
from sceneproof.builder.verbs.objects import MOST_OBJECTS
from sceneproof.builder.working_state import WorkingState
from sceneproof.checks.suspects.objects import objects_of
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_of, transform, union
from sceneproof.scene.layout import Part
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Subject

_MOST_DRAWN = 10_000_000
_MOST_SURROUNDINGS = 40
_OPENED = (
    "This is a delivered scene: change only what is asked for. The guide for this world says how "
    "such a world differs."
)
_SKEW = 5e-4
"""Metres by which a shared asset may miss an instance, whose turn is often in half precision."""
_IN_PART = "Open a part of it, through a layer that deactivates the rest."


class Survey:
    """Refuses what cannot be a world before anything is written."""

    def __init__(self, scene: Scene) -> None:
        self._scene, found = scene, objects_of(scene)
        self._upright = np.eye(4) if scene.up == 2 else Y_TO_Z
        if len(found.objects) > MOST_OBJECTS:
            self._refuse(f"has {len(found.objects):,} objects, and a world holds {MOST_OBJECTS:,}")
        self._meshes = {part: meshes for part, meshes in drawn(scene) if meshes}
        self._objects, self._rest = self._solid(found.objects), _grouped(self._solid(found.rest))
        self._assets: dict[Hashable, str] = {}
        self._prototypes: dict[Hashable, tuple[str, Floats]] = {}
        counts = {each.name: self._triangles(each) for each in (*self._objects, *self._rest)}
        if not counts:
            raise InputError(f"{scene.bundle.path.name} shows no surface at its start to work on.")
        if (total := sum(counts.values())) > _MOST_DRAWN:
            self._refuse(f"draws {total:,} triangles, and a world holds {_MOST_DRAWN:,}")
        for path in (path for path, count in counts.items() if count > MOST_TRIANGLES):
            self._refuse(f"has over {MOST_TRIANGLES:,} triangles in {path} alone")
        left = [each.name for each in (*found.objects, *found.rest) if each.unmeasured]
        self.notes = [
            f"Only surfaces are drawn and measured, so all or part of {wording.listing(left)} "
            "is not."
        ] * bool(left)
        self.notes.append(_OPENED)

    def state(self, library: Library) -> State:
        """Copies the delivery into the library."""
        subjects = [*self._objects, *self._rest]
        named = dict(zip(names_of([each.name for each in subjects]), subjects, strict=True))
        objects = [*named][: len(self._objects)]
        items = {name: self._item(name, each, library) for name, each in named.items()}
        level, floors = floor_of({name: library.solid(item) for name, item in items.items()})
        kinds: dict[str, str] = {}
        for name, item in items.items():
            changes = {
                "center": point(np.subtract(item.center, (0, 0, level))),
                "kind": kinds.setdefault(item.asset, name),
                "backdrop": name in floors or name not in objects,
            }
            items[name] = item.model_copy(update=changes)
        solids = {name: library.solid(item) for name, item in items.items()}
        plan = union(np.array([solids[name].box for name in floors or solids]))[:, :2]
        middle = np.median([solids[name].center for name in objects or solids], axis=0)
        site = Site(
            delivery=self._scene.bundle.revision.removeprefix("sha256:")[:16],
            level=level,
            has_floor=bool(floors),
            plan=(point((*plan[0], 0)), point((*plan[1], 0))),
            middle=point(middle),
            screens=tuple(it for name in solids for it in screens_of(name, solids[name], plan)),
            surroundings={name: item for name, item in items.items() if name not in objects},
        )
        state = State(items={name: items[name] for name in objects}, site=site)
        origins = {
            named[name].name: Origin(name=name, item=item, unpaintable=unpaintable(named[name]))
            for name, item in state.items.items()
        }
        delivery = self._record(origins, WorkingState(state, library))
        library.add_delivery(site.delivery, delivery, self._scene.bundle.root)
        return state

    def _record(self, origins: dict[str, Origin], bench: WorkingState) -> Delivery:
        bundle, stage = self._scene.bundle, self._scene.stage
        parent = stage.GetDefaultPrim()
        if not parent or str(parent.GetPath()) in origins or not holds_prims(parent):
            parent = stage.GetPseudoRoot()
        holders = {parent.GetPath()}
        holders |= {Sdf.Path(path.partition("[")[0]).GetParentPath() for path in origins}
        kinds = (each.prim.GetMetadata("kind") for each in self._objects)
        touching, faults = notices.as_delivered(bench)
        return Delivery(
            scene=bundle.path.relative_to(bundle.root).as_posix(),
            files=[file.path for file in bundle.files],
            source=str(bundle.root),
            parent=str(parent.GetPath()),
            has_components=any(kind and Kind.Registry.IsA(kind, "component") for kind in kinds),
            origins=origins,
            materials=materials_of(self._scene),
            taken=sorted(
                str(child.GetPath())
                for holder in holders
                for child in stage.GetPrimAtPath(holder).GetAllChildren()
            ),
            touching=touching,
            faults=faults,
        )

    def _item(self, name: str, subject: Subject, library: Library) -> Item:
        """Its asset has its delivered size, and is turned back by the prim's own turn."""
        own = self._upright.T @ subject.pose.at(0.0) @ self._upright
        rotation, frame = _rotation(own[:3, :3]), np.eye(4)
        frame[:3, :3] = turning(rotation)
        placed = [(part, part.pose.at(0.0) @ self._upright) for part in subject.parts]
        points = np.vstack(
            [transform(mesh.points, at) for part, at in placed for mesh in self._meshes[part]]
        )
        if not np.isfinite(points).all():
            raise InputError(f"some points of {subject.name} are not numbers. Export it again.")
        stretch = own[:3, :3] @ frame[:3, :3].T
        shape, reach = self._prototype(subject), float(np.ptp(points, axis=0).max())
        key, first = self._prototypes.get(shape, ("", stretch))
        ratio = np.linalg.pinv(first) @ stretch
        scale = ratio.diagonal().round(6)
        if not key or scale.min() <= 0 or abs(ratio - np.diag(scale)).max() * reach > _SKEW:
            frame[3, :3] = box_of(points @ frame[:3, :3].T).mean(axis=0) @ frame[:3, :3]
            back = np.asarray(np.linalg.inv(frame), np.float64)
            key, scale = self._asset(subject, placed, back, library), np.ones(3)
            self._prototypes.setdefault(shape, (key, stretch))
        return Item(
            kind=name,
            asset=key,
            center=point(box_of(points).mean(axis=0)),
            rotation=rotation,
            scale=point(scale),
            placed=True,
            prim=subject.name,
            delivered=True,
            untouched=True,
        )

    def _prototype(self, subject: Subject) -> Hashable:
        """The same for instances that differ only in their poses, so that they share an asset."""
        if not (subject.prim.IsInstance() or subject.name.endswith("]")):
            return subject.name
        back = np.linalg.pinv(subject.pose.at(0.0))
        return tuple(
            (self._meshes[part], _part_name(part, subject), _rounded(part.pose.at(0.0) @ back))
            for part in subject.parts
        )

    def _asset(
        self, subject: Subject, placed: list[tuple[Part, Floats]], back: Floats, library: Library
    ) -> str:
        pieces = [(self._meshes[part], _part_name(part, subject), at @ back) for part, at in placed]
        likeness = tuple((meshes, label, _rounded(at)) for meshes, label, at in pieces)
        if likeness not in self._assets:
            moved = (replace(m.moved(at), name=label) for it, label, at in pieces for m in it)
            self._assets[likeness] = library.add(Asset(tuple(moved), "library"))
        return self._assets[likeness]

    def _solid(self, subjects: Sequence[Subject]) -> list[Subject]:
        kept = (replace(it, parts=[p for p in it.parts if p in self._meshes]) for it in subjects)
        return [each for each in kept if each.parts]

    def _triangles(self, subject: Subject) -> int:
        return sum(len(mesh.triangles) for part in subject.parts for mesh in self._meshes[part])

    def _refuse(self, fact: str) -> None:
        raise InputError(f"{self._scene.bundle.path.name} {fact}. {_IN_PART}")


def _grouped(rest: list[Subject]) -> list[Subject]:
    """Under their ancestors, the deepest first, until they are few enough to list."""
    depth = max((each.name.count("/") for each in rest), default=0)
    while len(rest) > _MOST_SURROUNDINGS and depth > 1:
        depth -= 1
        groups: dict[str, Subject] = {}
        for each in rest:
            path = "/".join(each.name.split("/")[: depth + 1])
            groups.setdefault(path, replace(each, name=path, parts=[])).parts += each.parts
        rest = [*groups.values()]
    return rest


def _rotation(linear: Floats) -> Point:
    """The turn that is nearest to it. A mirror image is taken as one along its own X."""
    left, _, right = np.linalg.svd(linear)
    turn = left @ right
    turn[0] *= np.sign(np.linalg.det(turn))
    return point(angles_of(turn), 4)


def _rounded(matrix: Floats) -> bytes:
    return (matrix.round(6) + 0.0).tobytes()


def _part_name(part: Part, subject: Subject) -> str:
    """The gprim's path from its object, which is how a colour finds its way back."""
    path, top = Sdf.Path(part.path), subject.prim.GetPath()
    return str(path.MakeRelativePath(top)) if path.HasPrefix(top) else str(path.name)
