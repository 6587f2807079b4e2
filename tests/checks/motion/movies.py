"""Things that move in known ways, as USD text. Times are seconds."""

import math

import numpy as np
from support import attribute, box, group, ops, row

BINDS = 'prepend apiSchemas = ["SkelBindingAPI"]'


def ask(tmp_path, body, check, seconds=4, header=None, **parameters):
    """The row of one requirement, about /World/A unless it says otherwise."""
    stage = {"seconds": seconds} | ({"header": header} if header else {})
    return row(tmp_path, body, {"check": check, "select": "/World/A", **parameters}, **stage)


def said(found):
    return found.findings[0].message.partition("; it complies at the start")[0]


def cube(name="A", more="", **moves):
    """0.2 m wide, about its origin."""
    return box(name, (-0.1,) * 3, (0.1,) * 3, (ops(**moves) if moves else "") + "\n" + more)


def bar(name="A", more="", **moves):
    """1 m long from its origin along x, and 0.1 m thick."""
    moving = ops(**moves) if moves else ""
    return box(name, (0, -0.05, -0.05), (1, 0.05, 0.05), f"{moving}\n{more}")


def shape(kind, name="A", more="", **moves):
    return f'def {kind} "{name}"\n{{\n{ops(**moves) if moves else ""}\n{more}\n}}\n'


def shown(**flips):
    return attribute("token", "visibility", dict(sorted(
        (time, "inherited" if state == "on" else "invisible")
        for state, times in flips.items() for time in times
    )))  # fmt: skip


def jump(time, was, now):
    """Two samples a hair apart, which is how USD writes a jump."""
    return {time - 1e-10: was, time: now}


def quaternion(degrees):
    """About z."""
    return (math.cos(math.radians(degrees) / 2), 0, 0, math.sin(math.radians(degrees) / 2))


def matrix(degrees, shift=(0, 0, 0)):
    """About z."""
    c, s = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return ((c, s, 0, 0), (-s, c, 0, 0), (0, 0, 1, 0), (*shift, 1))


def baked(make, degrees, seconds=4):
    """An even turn, keyed on every frame."""
    frames = seconds * 24
    return {frame / 24: make(degrees * frame / frames) for frame in range(frames + 1)}


def spline(op, knots):
    """Knots are in time codes, as USD writes them."""
    return (
        f"double xformOp:{op}.spline = {{\nbezier,\n{knots}\n}}\n"
        f'uniform token[] xformOpOrder = ["xformOp:{op}"]'
    )


def listed(points):
    return [tuple(point) for point in np.asarray(points, float).tolist()]


def mesh(points, name="A", more="", **moves):
    """Triangles over the points in turn. A dict of points is time samples."""

    def each(make):
        if isinstance(points, dict):
            samples = {time: make(some) for time, some in points.items()}
            changes = len({str(sample) for sample in samples.values()}) > 1
            return samples if changes else next(iter(samples.values()))
        return make(points)

    text = (
        attribute("point3f[]", "points", each(listed))
        + attribute("int[]", "faceVertexCounts", each(lambda some: [3] * (len(some) // 3)))
        + attribute("int[]", "faceVertexIndices", each(lambda s: list(range(len(s) // 3 * 3))))
    )
    text += 'uniform token subdivisionScheme = "none"\n'
    return shape("Mesh", name, text + more, **moves)


TRIANGLE = np.array([(0, 0, 0), (1, 0, 0), (0, 0.5, 0)], float)


def tyre(around, across):
    """The points of a torus about z, 0.3 m in radius overall."""
    u, v = np.meshgrid(*(np.arange(n) * math.tau / n for n in (around, across)))
    radii = 0.25 + 0.05 * np.cos(v)
    return np.stack((radii * np.cos(u), radii * np.sin(u), 0.05 * np.sin(v)), -1).reshape(-1, 3)


def skinned(degrees, method="classicLinear"):
    """TRIANGLE on one joint, which turns about z through the 4 s."""
    identity, meta = f"[{matrix(0)}]", '(\ninterpolation = "vertex"\nelementSize = 1\n)'
    turns = attribute("quatf[]", "rotations", {0: [quaternion(0)], 4: [quaternion(degrees)]})
    return _rig(
        f'uniform token[] joints = ["j"]\n{turns}'
        "float3[] translations = [(0, 0, 0)]\nhalf3[] scales = [(1, 1, 1)]",
        f"int[] primvars:skel:jointIndices = [0, 0, 0] {meta}\n"
        f"float[] primvars:skel:jointWeights = [1, 1, 1] {meta}\n"
        f'uniform token primvars:skel:skinningMethod = "{method}"',
        f"uniform matrix4d[] bindTransforms = {identity}\n"
        f"uniform matrix4d[] restTransforms = {identity}",
    )


def morphing():
    """TRIANGLE, whose tip a blend shape draws out by 0.4 m at 2 s and lets back by 4 s."""
    weights = attribute("float[]", "blendShapeWeights", {0: [0], 2: [1], 4: [0]})
    return _rig(
        f'uniform token[] blendShapes = ["long"]\n{weights}',
        'uniform token[] skel:blendShapes = ["long"]\nrel skel:blendShapeTargets = [<Long>]\n'
        'def BlendShape "Long"\n{\n'
        "uniform vector3f[] offsets = [(0, 0, 0), (0.4, 0, 0), (0, 0, 0)]\n}",
        f"uniform matrix4d[] bindTransforms = [{matrix(0)}]\n"
        f"uniform matrix4d[] restTransforms = [{matrix(0)}]",
    )


def _rig(animation, skin, skeleton):
    body = mesh(TRIANGLE, "Skin", f"rel skel:skeleton = <../Bones>\n{skin}")
    return (
        f'def SkelRoot "A" ({BINDS})\n{{\ndef Skeleton "Bones" ({BINDS})\n{{\n'
        f'uniform token[] joints = ["j"]\n{skeleton}\nrel skel:animationSource = <Motion>\n'
        f"{shape('SkelAnimation', 'Motion', animation)}}}\n"
        + body.replace('"Skin"', f'"Skin" ({BINDS})')
        + "}\n"
    )


def instancer(positions, name="A", more=""):
    """Of `cube`."""
    count = len(next(iter(positions.values())))
    text = (
        f"rel prototypes = [<Proto>]\nint[] protoIndices = {[0] * count}\n"
        f"{attribute('point3f[]', 'positions', positions)}{more}{cube('Proto')}"
    )
    return shape("PointInstancer", name, text)


def instance(source, **moves):
    """/World/A as a native instance of the given prims."""
    meta = "instanceable = true\nreferences = </World/Source>"
    return f'class Xform "Source"\n{{\n{source}}}\n' + group("A", more=ops(**moves), meta=meta)


def clipped(folder, samples):
    """`cube`, whose translation comes from a value clip alone."""
    keyed = attribute("double3", "xformOp:translate", samples)
    (folder / "clip.usda").write_text(f'#usda 1.0\nover "A"\n{{\n{keyed}}}\n', encoding="utf-8")
    meta = (
        "clips = {\ndictionary default = {\nasset[] assetPaths = [@clip.usda@]\n"
        'string primPath = "/A"\ndouble2[] active = [(0, 0)]\n'
        "double2[] times = [(0, 0), (96, 96)]\n}\n}"
    )
    order = 'double3 xformOp:translate\nuniform token[] xformOpOrder = ["xformOp:translate"]'
    return group("A", cube("Body"), more=order, meta=meta)
