"""Random arms among random obstacles, written in any units, and measured by USD and FCL alone."""

from dataclasses import dataclass, field

import fcl
import numpy as np
from geometry.solids import box, channel, lump, prism, turn
from pxr import Gf, Usd, UsdGeom, Vt

SECONDS = 2.0


@dataclass(frozen=True)
class Telling:
    """One way to write a scene down. None of them may change a verdict."""

    unit: float = 1.0
    up: str = "Z"
    rate: float = 24.0
    start: float = 0.0
    move: np.ndarray = field(default_factory=lambda: np.eye(4))
    instanced: bool = False


def random_mesh(rng, size):
    shapes = (
        lambda: box((-1, -0.4, -0.3), (1, 0.4, 0.3)),
        lambda: lump(rng),
        lambda: channel(),
        lambda: prism([(-1, -1), (1, -1), (0, 1)], -0.5, 0.5),
    )
    mesh = shapes[rng.integers(len(shapes))]()
    points = mesh.points - mesh.box.mean(axis=0)
    return points * size / np.abs(points).max() * rng.uniform(0.5, 1, 3), mesh.triangles


def random_link(rng):
    """A mesh, and ops of (kind, {seconds: value}) that place it in its parent."""
    times = np.unique([0, *rng.uniform(0, SECONDS, rng.integers(0, 3)).round(2), SECONDS]).tolist()
    offset = rng.normal(0, 0.35, 3)
    ops = [("translate", {0.0: offset})]
    kind = rng.choice(["rotateX", "rotateY", "rotateZ", "orient", "translate", "transform"])
    values = {
        "orient": lambda: (q := rng.normal(size=4)) / np.linalg.norm(q),
        "translate": lambda: rng.normal(0, 0.5, 3),
        "transform": lambda: turn(rng.integers(3), rng.uniform(-50, 50)),
    }.get(kind, lambda: rng.uniform(-400, 400))
    ops.append((kind, {time: values() for time in times}))
    points, triangles = random_mesh(rng, 0.2)
    poses = {0.0: points}
    if rng.random() < 0.25:
        poses[SECONDS] = points * rng.uniform(0.8, 1.3, 3) + rng.normal(0, 0.1, 3)
    return poses, triangles, ops


def random_scene(seed):
    """Two arms, each a list of links, and some posts."""
    rng = np.random.default_rng(seed)
    arms = [[random_link(rng) for _ in range(rng.integers(1, 4))] for _ in range(2)]
    arms[1][0][2].insert(0, ("translate", {0.0: np.array([1.5, 0, 0])}))
    posts = []
    for _ in range(3):
        points, triangles = random_mesh(rng, 0.3)
        place = (
            (direction := rng.normal(size=3)) / np.linalg.norm(direction) * rng.uniform(0.7, 1.6)
        )
        posts.append(({0.0: points}, triangles, [("translate", {0.0: place})]))
    return arms, posts


def write(path, scene, told):
    arms, posts = scene
    stage = Usd.Stage.CreateNew(str(path))
    UsdGeom.SetStageMetersPerUnit(stage, told.unit)
    UsdGeom.SetStageUpAxis(stage, told.up)
    stage.SetTimeCodesPerSecond(told.rate)
    stage.SetStartTimeCode(told.start)
    stage.SetEndTimeCode(told.start + SECONDS * told.rate)
    world = UsdGeom.Xform.Define(stage, "/World")
    stage.SetDefaultPrim(world.GetPrim())
    move = told.move @ (turn(0, -90) if told.up == "Y" else np.eye(4))
    move[3, :3] /= told.unit
    world.AddTransformOp().Set(Gf.Matrix4d(move.tolist()))
    groups = {f"Arm_{n}": arm for n, arm in enumerate(arms)}
    groups |= {f"Post_{n}": [post] for n, post in enumerate(posts)}
    for name, links in groups.items():
        top = UsdGeom.Xform.Define(stage, f"/World/{name}").GetPrim()
        path = top.GetPath()
        if told.instanced:
            path = stage.CreateClassPrim(f"/Source_{name}").GetPath()
            top.GetReferences().AddInternalReference(path)
        for link in links:
            _write_link(stage, path := path.AppendChild("Link"), *link, told)
        top.SetInstanceable(told.instanced)
    stage.Save()
    return stage


def _write_link(stage, path, poses, triangles, ops, told):
    def keyed(attribute, samples, convert):
        for time, value in samples.items():
            code = told.start + time * told.rate if len(samples) > 1 else Usd.TimeCode.Default()
            attribute.Set(convert(value), code)

    link, double = UsdGeom.Xform.Define(stage, path), UsdGeom.XformOp.PrecisionDouble
    for index, (kind, samples) in enumerate(ops):
        op = getattr(link, f"Add{kind[0].upper()}{kind[1:]}Op")(double, f"n{index}")
        convert = {
            "translate": lambda value: Gf.Vec3d(*(value / told.unit)),
            "orient": lambda value: Gf.Quatd(*value),
            "transform": lambda value: Gf.Matrix4d(value.tolist()),
        }
        keyed(op, samples, convert.get(kind, float))
    mesh = UsdGeom.Mesh.Define(stage, path.AppendChild("Mesh"))
    mesh.CreateSubdivisionSchemeAttr("none")
    keyed(
        mesh.CreatePointsAttr(), poses, lambda points: Vt.Vec3fArray.FromNumpy(points / told.unit)
    )
    mesh.CreateFaceVertexCountsAttr([3] * len(triangles))
    mesh.CreateFaceVertexIndicesAttr(triangles.ravel().tolist())


def meshes_at(stage, path, seconds):
    """(points, triangles) of each mesh under the path, for a stage in metres at 24 codes."""
    cache = UsdGeom.XformCache(code := seconds * 24)
    for prim in Usd.PrimRange(stage.GetPrimAtPath(path)):
        if mesh := UsdGeom.Mesh(prim):
            matrix = np.array(cache.GetLocalToWorldTransform(prim))
            points = np.array(mesh.GetPointsAttr().Get(code), float)
            triangles = np.reshape(mesh.GetFaceVertexIndicesAttr().Get(), (-1, 3))
            yield points @ matrix[:3, :3] + matrix[3, :3], triangles


def distance_at(stage, path, others, seconds):
    """0 if the surfaces cross, or one holds the other."""
    mine = list(meshes_at(stage, path, seconds))
    theirs = [mesh for other in others for mesh in meshes_at(stage, other, seconds)]
    if any(_holds(a, b[0][0]) or _holds(b, a[0][0]) for a in mine for b in theirs):
        return 0.0
    models = [[_model(*mesh) for mesh in meshes] for meshes in (mine, theirs)]
    return max(0.0, min(fcl.distance(a, b) for a in models[0] for b in models[1]))


def _model(points, triangles):
    model = fcl.BVHModel()
    model.beginModel(len(points), len(triangles))
    model.addSubModel(points, triangles)
    model.endModel()
    return fcl.CollisionObject(model)


def _holds(mesh, point):
    """By the solid angle that the mesh fills."""
    if (point < mesh[0].min(axis=0)).any() or (point > mesh[0].max(axis=0)).any():
        return False
    rays = mesh[0][mesh[1]] - point
    a, b, c = (rays / np.linalg.norm(rays, axis=2, keepdims=True)).transpose(1, 0, 2)
    under = 1 + (a * b + b * c + c * a).sum(axis=1)
    return abs(np.arctan2((a * np.cross(b, c)).sum(axis=1), under).sum()) > np.pi
