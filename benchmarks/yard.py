"""The benchmark scene: carts that weave along the aisles between rows of machines."""

import math
import random
from pathlib import Path

from pxr import Gf, Sdf, Vt

SECONDS, RATE = 30, 24
PITCH = 2.4
"""Metres from one machine to the next, and from one aisle to the next."""
_TYPES = Sdf.ValueTypeNames


def write_yard(path: Path, machines: int, carts: int, keys_a_second: float) -> None:
    """Every fiftieth cart swerves too near the machines, for about a fifth of a second."""
    rng, side = random.Random(7), math.ceil(math.sqrt(machines))
    layer = Sdf.Layer.CreateNew(str(path))
    layer.defaultPrim, layer.timeCodesPerSecond = "Yard", RATE
    layer.startTimeCode, layer.endTimeCode = 0, SECONDS * RATE
    layer.pseudoRoot.SetInfo("upAxis", "Z")
    layer.pseudoRoot.SetInfo("metersPerUnit", 1.0)
    with Sdf.ChangeBlock():
        yard = Sdf.PrimSpec(layer, "Yard", Sdf.SpecifierDef, "Xform")
        standing, moving = (
            Sdf.PrimSpec(yard, name, Sdf.SpecifierDef, "Xform") for name in ("Machines", "Carts")
        )
        for index in range(machines):
            size = rng.uniform(0.55, 0.7), rng.uniform(0.4, 0.5), rng.uniform(1, 2)
            place, turn = _prism(standing, f"Machine_{index}", size)
            place.default = Gf.Vec3d(index % side * PITCH, index // side * PITCH, 0)
            turn.default = rng.uniform(0, 180)
        for index in range(carts):
            place, turn = _prism(moving, f"Cart_{index}", (0.45, 0.25, 0.4))
            aisle = (index % (side - 1) + 0.5) * PITCH
            start, phase = rng.uniform(0, max(0, side * PITCH - 36)), rng.uniform(0, math.tau)
            for key in range(round(SECONDS * keys_a_second) + 1):
                time = key / keys_a_second
                swerve = 0.55 * (index % 50 == 0) * math.exp(-(((time - 15) / 0.4) ** 2))
                y = aisle + 0.05 * math.sin(time + phase) + swerve
                layer.SetTimeSample(place.path, time * RATE, Gf.Vec3d(start + 1.2 * time, y, 0))
                layer.SetTimeSample(turn.path, time * RATE, 4 * math.cos(time + phase))
    layer.Save()


def _prism(
    parent: Sdf.PrimSpec, name: str, size: tuple[float, float, float]
) -> tuple[Sdf.AttributeSpec, Sdf.AttributeSpec]:
    """A closed mesh of 60 triangles with an oval plan, and its translate and rotate ops."""
    prim, count = Sdf.PrimSpec(parent, name, Sdf.SpecifierDef, "Mesh"), 16
    prim.kind = "component"
    angles = [index * math.tau / count for index in range(count)]
    points = [
        (size[0] * math.cos(a), size[1] * math.sin(a), z) for z in (0, size[2]) for a in angles
    ]
    walls = [(i, (i + 1) % count, (i + 1) % count + count, i + count) for i in range(count)]
    faces = [range(count - 1, -1, -1), range(count, 2 * count), *walls]
    values = {
        "points": (_TYPES.Point3fArray, Vt.Vec3fArray(points)),
        "faceVertexCounts": (_TYPES.IntArray, [len(face) for face in faces]),
        "faceVertexIndices": (_TYPES.IntArray, [index for face in faces for index in face]),
        "subdivisionScheme": (_TYPES.Token, "none"),
        "xformOpOrder": (_TYPES.TokenArray, ["xformOp:translate", "xformOp:rotateZ"]),
    }
    for attribute, (kind, value) in values.items():
        varies = Sdf.VariabilityUniform if "Token" in str(kind).title() else Sdf.VariabilityVarying
        Sdf.AttributeSpec(prim, attribute, kind, varies).default = value
    return (
        Sdf.AttributeSpec(prim, "xformOp:translate", _TYPES.Double3),
        Sdf.AttributeSpec(prim, "xformOp:rotateZ", _TYPES.Double),
    )
