"""Pipes in the forms that modellers and converters write."""

import numpy as np


def mesh(name, points, faces, more=""):
    """`points` may be time samples, by seconds."""
    if isinstance(points, dict):
        samples = ", ".join(f"{24 * time}: {_listed(each)}" for time, each in points.items())
        written = f"points.timeSamples = {{{samples}}}"
    else:
        written = f"points = {_listed(points)}"
    scheme = "" if "subdivisionScheme" in more else 'uniform token subdivisionScheme = "none"'
    return (
        f'def Mesh "{name}"\n{{\npoint3f[] {written}\n'
        f"int[] faceVertexCounts = {[len(face) for face in faces]}\n"
        f"int[] faceVertexIndices = {[int(i) for face in faces for i in face]}\n"
        f"{scheme}\n{more}\n}}\n"
    )


def _listed(points):
    return [tuple(point) for point in np.asarray(points, float).round(7).tolist()]


def circle(radius, sides=12):
    angles = np.arange(sides) * 2 * np.pi / sides
    return radius * np.stack([np.cos(angles), np.sin(angles)], axis=1)


def rectangle(width, height):
    return np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]]) * (width / 2, height / 2)


def rings(route, outline):
    """The outline carried along a route, and mitred at its corners."""
    route = np.asarray(route, float)
    ways = np.diff(route, axis=0)
    ways /= np.linalg.norm(ways, axis=1, keepdims=True)
    across = np.cross(np.eye(3)[2 if abs(ways[0, 2]) < 0.9 else 0], ways[0])
    across /= np.linalg.norm(across)
    found = [route[0] + outline @ [across, np.cross(ways[0], across)]]
    for corner, way, after in zip(route[1:], ways, [*ways[1:], ways[-1]], strict=True):
        normal = way + after
        found.append(found[-1] + np.outer((corner - found[-1]) @ normal / (way @ normal), way))
    return np.array(found)


def loft(stations, caps=True, closed=True):
    count, sides = stations.shape[:2]
    faces = [
        [
            i * sides + j,
            i * sides + (j + 1) % sides,
            (i + 1) * sides + (j + 1) % sides,
            (i + 1) * sides + j,
        ]
        for i in range(count - 1)
        for j in range(sides if closed else sides - 1)
    ]
    if caps:
        faces += [list(range(sides))[::-1], list(range((count - 1) * sides, count * sides))]
    return stations.reshape(-1, 3), faces


def hollow(route, outline):
    outer = rings(route, outline)
    return loft(np.concatenate([outer, rings(route, 0.9 * outline)[::-1], outer[:1]]), False)


def flanged(route, radius):
    route = np.asarray(route, float)
    first, last = ((b - a) / np.linalg.norm(b - a) * 0.02 for a, b in (route[:2], route[:-3:-1]))
    stops = [route[0], route[0] + first, *route[1:-1], route[-1] + last, route[-1]]
    thin, wide = rings(stops, circle(radius)), rings(stops, circle(1.8 * radius))
    return loft(np.concatenate([wide[:2], thin[1:-1], wide[-2:]]))


def implicit(kind, name, route, radius, more=""):
    start, end = np.asarray(route, float)
    length = np.linalg.norm(end - start)
    way = (end - start) / length
    across = np.cross(way, np.eye(3)[np.abs(way).argmin()])
    across /= np.linalg.norm(across)
    rows = [(*each, 0) for each in (across, np.cross(way, across), way)] + [(*(start + end) / 2, 1)]
    return (
        f'def {kind} "{name}"\n{{\ndouble radius = {radius}\n'
        f"double height = {length - 2 * radius * (kind == 'Capsule')}\n"
        f"matrix4d xformOp:transform = {tuple(_listed(rows))}\n"
        f'uniform token[] xformOpOrder = ["xformOp:transform"]\n{more}\n}}\n'
    )


def curve(name, route, radius):
    return (
        f'def BasisCurves "{name}"\n{{\nuniform token type = "linear"\n'
        f"int[] curveVertexCounts = [{len(route)}]\npoint3f[] points = {_listed(route)}\n"
        f'float[] widths = [{2 * radius}] (interpolation = "constant")\n}}\n'
    )


def _channel(r):
    inner = 0.9 * r
    outer = [(-r, r), (-r, -r), (r, -r), (r, r)]
    return np.array([*outer, (inner, r), (inner, -inner), (-inner, -inner), (-inner, r)])


MESHES = {
    "capped": lambda route, r: loft(rings(route, circle(r))),
    "open": lambda route, r: loft(rings(route, circle(r, 16)), False),
    "thick": lambda route, r: hollow(route, circle(r, 24)),
    "flanged": flanged,
    "duct": lambda route, r: loft(rings(route, rectangle(2 * r, 1.5 * r))),
    "open duct": lambda route, r: loft(rings(route, rectangle(2 * r, 1.5 * r)), False),
    "thick duct": lambda route, r: hollow(route, rectangle(2 * r, 1.5 * r)),
    "tray": lambda route, r: loft(rings(route, _channel(r))),
    "sheet tray": lambda route, r: loft(rings(route, _channel(r)[:4]), False, False),
}
FORMS = (*MESHES, "Cylinder", "Capsule", "curve")


def pipe(name, *route, radius=0.05, form="capped", more=""):
    if form in MESHES:
        return mesh(name, *MESHES[form](route, radius), more)
    return curve(name, route, radius) if form == "curve" else implicit(form, name, route, radius)
