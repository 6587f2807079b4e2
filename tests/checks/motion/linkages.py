"""Random linkages that can be restated, and where USD itself says that their points are."""

from dataclasses import dataclass, field

import numpy as np
from checks.motion.movies import listed
from pxr import Gf, Usd, UsdGeom
from support import group, write_scene

SECONDS = 2
LINK = "/World/Rig/Base/Link"
TIP = f"{LINK}/Tip"
OTHER = "/World/Rig/Other"


@dataclass
class Telling:
    """One way to state a scene. `turn` maps axes to axes, so that boxes stay boxes."""

    unit: float = 1.0
    rate: float = 24.0
    start: float = 0.0
    up: str = "Z"
    turn: np.ndarray = field(default_factory=lambda: np.eye(3))
    shift: np.ndarray = field(default_factory=lambda: np.zeros(3))
    instanced: bool = False

    @staticmethod
    def random(rng):
        turn = np.eye(3)[rng.permutation(3)] * rng.choice((-1, 1), 3)
        return Telling(
            float(rng.choice((0.01, 0.001, 0.0254))),
            float(rng.choice((25, 60, 1000))),
            float(rng.choice((0, 1001, -7))),
            "Y",
            turn * np.linalg.det(turn),
            rng.uniform(-1000, 1000, 3),
            bool(rng.integers(2)),
        )

    def place(self, point):
        return (np.asarray(point) @ self.turn + self.shift).tolist()

    def box(self, box):
        return np.sort(self.place(box), axis=0).tolist()

    def axis(self, index):
        """Its new name, and whether that runs the same way."""
        other = int(np.abs(self.turn[index]).argmax())
        return "xyz"[other], float(self.turn[index, other])

    def samples(self, kind, name, values):
        keyed = (f"{self.start + time * self.rate!r}: {value}" for time, value in values)
        return f"{kind} {name}.timeSamples = {{{', '.join(keyed)}}}\n"


def write_linkage(path, seed, telling):
    """Base carries Link, which carries Tip; Other moves by itself. The seed fixes the motion."""
    rng = np.random.default_rng(seed)

    def prim(kind, name, *children):
        return f'def {kind} "{name}"\n{{\n{_ops(rng, telling)}{"".join(children)}}}\n'

    frame = 'def Xform "Frame"\n{\n}\n'
    tip = prim("Mesh", "Tip", _points(rng, telling) + frame)
    link = prim("Xform", "Link", f'def Mesh "Body"\n{{\n{_points(rng, telling)}}}\n', tip + frame)
    parts = prim("Xform", "Base", link) + prim("Xform", "Other")
    placing = np.eye(4)
    placing[:3, :3], placing[3, :3] = telling.turn, telling.shift / telling.unit
    placed = (
        f"matrix4d xformOp:transform = {tuple(listed(placing))}\n"
        'uniform token[] xformOpOrder = ["xformOp:transform"]\n'
    )
    body = f'def Xform "Rig"\n{{\n{placed}{parts}}}\n'
    if telling.instanced:
        meta = "instanceable = true\nreferences = </World/Source>"
        body = f'class Xform "Source"\n{{\n{parts}}}\n' + group("Rig", more=placed, meta=meta)
    header = (
        f'metersPerUnit = {telling.unit}\nupAxis = "{telling.up}"\n'
        f"timeCodesPerSecond = {telling.rate}\nstartTimeCode = {telling.start}\n"
        f"endTimeCode = {telling.start + SECONDS * telling.rate}"
    )
    return write_scene(path, body, header=header)


def _times(rng):
    return np.sort(rng.choice(np.arange(-2, 23) / 10, rng.integers(2, 5), replace=False)).tolist()


def _ops(rng, telling):
    kinds = ["translate", "rotateXYZ", "rotateZ", "orient", "transform", "scale"]
    picked = rng.choice(kinds, rng.integers(1, 3), False, p=(0.3, 0.15, 0.2, 0.15, 0.1, 0.1))
    text = ""
    for kind in picked:
        values = [(time, *_value(rng, kind, telling.unit)) for time in _times(rng)]
        if rng.random() < 0.25:
            text += f"{values[0][1]} xformOp:{kind} = {values[0][2]}\n"
        else:
            text += telling.samples(values[0][1], f"xformOp:{kind}", [v[::2] for v in values])
    order = ", ".join(f'"xformOp:{kind}"' for kind in picked)
    return f"{text}uniform token[] xformOpOrder = [{order}]\n"


def _value(rng, kind, unit):
    shift, axis = rng.uniform(-0.5, 0.5, 3) / unit, rng.normal(size=3)
    turn = Gf.Rotation(Gf.Vec3d(*axis), rng.uniform(-70, 70))
    quaternion = turn.GetQuat()
    return {
        "translate": ("double3", tuple(shift.tolist())),
        "rotateXYZ": ("double3", tuple(rng.uniform(-90, 90, 3).tolist())),
        "rotateZ": ("double", rng.uniform(-300, 300)),
        "orient": ("quatd", (quaternion.GetReal(), *quaternion.GetImaginary())),
        "transform": ("matrix4d", tuple(listed(Gf.Matrix4d(turn, Gf.Vec3d(*shift))))),
        "scale": ("double3", tuple(rng.uniform(0.6, 1.4, 3).tolist())),
    }[kind]


def _points(rng, telling):
    count = int(rng.choice((3, 12, 90)))
    points = (rng.uniform(-0.3, 0.3, (count, 3)) + rng.uniform(-0.3, 0.3, 3)) / telling.unit
    text = (
        f"int[] faceVertexCounts = {[3] * (count - 2)}\n"
        f"int[] faceVertexIndices = {[n + k for n in range(count - 2) for k in range(3)]}\n"
        'uniform token subdivisionScheme = "none"\n'
    )
    if rng.random() < 0.75:
        return f"{text}point3f[] points = {listed(points)}\n"
    poses = [
        (t, listed(points + rng.normal(0, 0.05, points.shape) / telling.unit)) for t in _times(rng)
    ]
    return text + telling.samples("point3f[]", "points", poses)


class Oracle:
    """Of a linkage told in the plain way."""

    def __init__(self, path):
        self._stage = Usd.Stage.Open(str(path))

    def matrices(self, path, times):
        prim = self._stage.GetPrimAtPath(path)
        caches = (UsdGeom.XformCache(24 * float(time)) for time in times)
        return np.array([cache.GetLocalToWorldTransform(prim) for cache in caches])

    def deforms(self, path):
        return self._stage.GetPrimAtPath(path).GetAttribute("points").ValueMightBeTimeVarying()

    def places(self, path, times):
        """(k, n, 3) of the meshes at and beneath the path."""
        places = []
        for prim in Usd.PrimRange(self._stage.GetPrimAtPath(path)):
            if prim.IsA(UsdGeom.Mesh):
                points = prim.GetAttribute("points")
                own = np.array([np.array(points.Get(24 * float(t))) for t in times], float)
                matrices = self.matrices(prim.GetPath(), times)
                places.append(own @ matrices[:, :3, :3] + matrices[:, 3:, :3])
        return np.concatenate(places, axis=1)
