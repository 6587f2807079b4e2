"""One solid, written as USD in the many ways that tools write it."""

import numpy as np
from support import group

QUADS = {
    "bottom": [0, 3, 2, 1],
    "front": [0, 1, 5, 4],
    "right": [1, 2, 6, 5],
    "back": [2, 3, 7, 6],
    "left": [3, 0, 4, 7],
    "top": [4, 5, 6, 7],
}


def box_faces(low, high, without=(), inwards=False):
    """The faces of a box, each as its corners."""
    plan = [(low[0], low[1]), (high[0], low[1]), (high[0], high[1]), (low[0], high[1])]
    points = np.array([(x, y, z) for z in (low[2], high[2]) for x, y in plan], float)
    order = slice(None, None, -1 if inwards else 1)
    return [points[quad][order] for name, quad in QUADS.items() if name not in without]


def prism_faces(plan, bottom, top):
    """The faces of an upright prism over an anticlockwise outline. The first is its base."""
    low, high = (np.array([(x, y, z) for x, y in plan], float) for z in (bottom, top))
    sides = [np.array([low[n - 1], low[n], high[n], high[n - 1]]) for n in range(len(plan))]
    return [low[::-1], *sides, high]


def mesh(name, faces, more="", welded=True):
    points, indices = np.concatenate(faces), np.arange(sum(map(len, faces)))
    if welded:
        points, indices = np.unique(points, axis=0, return_inverse=True)
    return (
        f'def Mesh "{name}"\n{{\npoint3f[] points = {list(map(tuple, points.tolist()))}\n'
        f"int[] faceVertexCounts = {list(map(len, faces))}\n"
        f"int[] faceVertexIndices = {indices.ravel().tolist()}\n"
        f'uniform token subdivisionScheme = "none"\n{more}\n}}\n'
    )


def _with_junctions(faces):
    """Every other quad is cut in two, which its neighbours know nothing of."""
    cut = []
    for index, face in enumerate(faces):
        if index % 2 or len(face) != 4:
            cut.append(face)
            continue
        a, b, c, d = face
        near, far = (3 * a + b) / 4, (3 * d + c) / 4
        cut += [np.array([a, near, far, d]), np.array([near, b, c, far])]
    return cut


def _as_triangles(faces):
    halves = ([0, 1, 2], [0, 2, 3])
    return [each for f in faces for each in ([f[h] for h in halves] if len(f) == 4 else [f])]


def _placed(name, face):
    """About its own origin, under an Xform."""
    place = f"double3 xformOp:translate = {tuple(face[0].tolist())}\n"
    order = 'uniform token[] xformOpOrder = ["xformOp:translate"]'
    return group(name, mesh("Mesh", [face - face[0]]), more=place + order)


def _mirrored(name, faces):
    scale = 'double3 xformOp:scale = (-1, 1, 1)\nuniform token[] xformOpOrder = ["xformOp:scale"]'
    return mesh(name, [face[::-1] * (-1, 1, 1) for face in faces], scale)


def _left_handed(name, faces):
    return mesh(name, [face[::-1] for face in faces], 'uniform token orientation = "leftHanded"')


def _each(writers, faces):
    return "".join(writers[n % len(writers)](f"Face_{n}", [face]) for n, face in enumerate(faces))


WRITINGS = {
    "whole": lambda faces: mesh("Mesh", faces),
    "soup": lambda faces: mesh("Mesh", _as_triangles(faces), welded=False),
    "junctions": lambda faces: mesh("Mesh", _with_junctions(faces)),
    "mirrored": lambda faces: _mirrored("Mesh", faces),
    "left-handed": lambda faces: _left_handed("Mesh", faces),
    "by face": lambda faces: _each([mesh], faces),
    "by material": lambda faces: mesh("Paint", faces[::2]) + mesh("Steel", faces[1::2]),
    "placed faces": lambda faces: "".join(_placed(f"Face_{n}", f) for n, f in enumerate(faces)),
    "mixed faces": lambda faces: _each([mesh, _mirrored, _left_handed], _with_junctions(faces)),
}


def solid(name, faces, writing="whole", more=""):
    return group(name, WRITINGS[writing](faces), more=more)
