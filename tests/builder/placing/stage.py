"""Furniture of known sizes, and a workspace that checks itself after every verb."""

from itertools import combinations

import numpy as np
from manifold3d import Manifold, Mesh64, OpType

from sceneproof.builder.assets.layer import AssetLayer
from sceneproof.builder.assets.supply import Supply
from sceneproof.builder.edit.editor import SceneEditor
from sceneproof.builder.edit.names import matching
from sceneproof.builder.session.notices import PlacementMonitor
from sceneproof.builder.verbs.base import Workspace
from sceneproof.collision.sweeping import collides, touches
from sceneproof.geometry.mesh import TriMesh
from sceneproof.scene.shading.material import Material


def box(x, y, z, at=(0, 0, 0)):
    """`at` is the middle of its base."""
    return Manifold.cube((x, y, z)).translate((at[0] - x / 2, at[1] - y / 2, at[2]))


def drum(radius, height, base=0.0):
    return Manifold.cylinder(height, radius, radius, 32).translate((0, 0, base))


def legs(x, y, height):
    return [box(0.04, 0.04, height, (a, b, 0)) for a in (-x, x) for b in (-y, y)]


SHAPES = {
    "table": [box(1.6, 0.9, 0.04, (0, 0, 0.71)), *legs(0.76, 0.41, 0.71)],
    "round": [drum(0.8, 0.04, 0.71), drum(0.06, 0.68, 0.03), drum(0.3, 0.03)],
    "chair": [
        box(0.44, 0.44, 0.04, (0, 0, 0.41)),
        box(0.44, 0.04, 0.45, (0, 0.2, 0.45)),
        *legs(0.2, 0.2, 0.41),
    ],
    "bookcase": [
        *(box(0.8, 0.3, 0.02, (0, 0, z)) for z in (0, 0.4, 0.8, 1.2)),
        *(box(0.02, 0.3, 1.22, (x, 0, 0)) for x in (-0.41, 0.41)),
    ],
    "bin": [box(0.4, 0.3, 0.25) - box(0.38, 0.28, 1, (0, 0, 0.01))],
    "bowl": [
        (Manifold.sphere(0.15, 32) - Manifold.sphere(0.14, 32)).translate((0, 0, 0.145))
        ^ box(1, 1, 0.11)
    ],
    "apple": [Manifold.sphere(0.04, 16)],
    "can": [drum(0.033, 0.12)],
    "plate": [drum(0.12, 0.02) - drum(0.1, 0.02, 0.01)],
    "book": [box(0.04, 0.16, 0.24)],
    "crate": [box(0.6, 0.4, 0.3)],
    "sofa": [box(2, 0.9, 0.45), box(2, 0.2, 0.4, (0, 0.35, 0.45))],
    "rug": [box(2.4, 1.8, 0.012)],
    "picture": [box(0.6, 0.03, 0.4)],
    "pendant": [drum(0.2, 0.2), drum(0.01, 0.6, 0.2)],
    "board": [box(0.3, 0.04, 2)],
    "canopy": [box(2.2, 1.6, 0.04, (0, 0, 2)), *legs(1.05, 0.75, 2)],
    "plank": [box(2, 0.2, 0.03)],
}


def asset_of(solids):
    asset = AssetLayer()
    for solid in solids:
        raw = solid.to_mesh64()
        asset.add_mesh(
            "part", TriMesh(np.array(raw.vert_properties), np.array(raw.tri_verts)), Material()
        )
    return asset


class Stage:
    def __init__(self, library, base, keys):
        self.editor, self.keys, self.monitor = SceneEditor(library, base), keys, PlacementMonitor()

    def add(self, kind, count=1, at=None, yaw=0):
        """Unplaced, unless `at` gives the middle of its base."""
        for number in range(count):
            name = f"{kind}_copy_{number}" if number else kind
            self.editor.create(name, self.keys[kind])
            self.editor.update(name, kind=kind)
            solid = self[name].posed(rotation=(0, 0, yaw))
            solid = solid.standing(at or (0, 0), (*(at or (0, 0)), 0)[2])
            self.editor.put(name, solid) if at else self.editor.pose(name, solid)
        return self

    def __getitem__(self, name):
        return self.editor.solid(name)

    def all(self, pattern):
        return [self[name] for name in matching([pattern], self.editor.objects)]

    def do(self, verb, *args, **named):
        """Gives its notes. A refusal changes nothing, as in a batch."""
        before, work = self.editor.save(), Workspace(self.editor, Supply(self.editor.library))
        try:
            verb(**dict(zip(verb.model_fields, args, strict=False)), **named).run(work)
        except Exception:
            self.editor.load(before)
            raise
        self.editor.save()
        assert not (faults := self.faults()), (verb.__name__, args, named, faults)
        return " ".join(work.notes)

    def faults(self):
        """By the verbs' own tolerances, which are stricter than those of the warnings."""
        solids, walls = self.editor.solids(), self.editor.session.walls
        pairs = [(a, b) for a, b in combinations(solids, 2) if a not in walls]
        met = [(a, b) for a, b in pairs if touches(solids[a], solids[b])]
        held = {*walls, *(name for name, solid in solids.items() if abs(solid.bottom) < 1e-4)}
        for _ in solids:
            held |= {name for pair in met if held & {*pair} for name in pair}
        return [
            *(f"{a} is in {b}" for a, b in met if collides(solids[a], solids[b])),
            *(f"{name} floats" for name in solids if name not in held),
            *(f"{name} is sunk" for name, solid in solids.items() if solid.bottom < -1e-4),
            *(each.notice.message for each in self.monitor.warnings(self.editor)),
        ]

    def shared_volume(self):
        """The most that any two share, by booleans that owe nothing to the builder's geometry."""
        solids = self.editor.solids()
        volumes = [0.0]
        for (one, a), (other, b) in combinations(solids.items(), 2):
            near = (a.box[0] < b.box[1]).all() and (b.box[0] < a.box[1]).all()
            if near and not {one, other} <= self.editor.session.walls.keys():
                volumes.append((_filled(a) ^ _filled(b)).volume())
        return max(volumes)


def _filled(solid):
    pieces = [
        Manifold(Mesh64(piece.points, piece.mesh.triangles.astype(np.uint64)))
        for piece in solid.body.pieces
    ]
    assert all(piece.volume() > 0 for piece in pieces)
    return Manifold.batch_boolean(pieces, OpType.Add)


def looks_at(solid, place):
    way = np.subtract(place[:2], solid.center[:2])
    return solid.front[:2] @ way / np.linalg.norm(way) > 0.99999
