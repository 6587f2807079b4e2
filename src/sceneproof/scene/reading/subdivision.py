"""Reading a Mesh's subdivision scheme, creases, corners and holes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pxr import Usd

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.motion.timeline import merge
from sceneproof.geometry.subdivision.cages import BOUNDARY_RULES, SCHEMES, TRIANGLE_RULES, Tags
from sceneproof.scene.clock import Clock
from sceneproof.scene.limit_surfaces import Subdivision
from sceneproof.scene.reading.signals import Signal, integers
from sceneproof.scene.shapes import PolygonMesh, Surface, Unmeasurable

_TOKENS = {"interpolateBoundary": BOUNDARY_RULES, "triangleSubdivisionRule": TRIANGLE_RULES}
_ATTRIBUTES = (
    *_TOKENS,
    *("creaseIndices", "creaseLengths", "creaseSharpnesses"),
    *("cornerIndices", "cornerSharpnesses", "holeIndices"),
)
_PLAIN = {scheme: Subdivision((Tags(scheme),)) for scheme in SCHEMES}


class _SubdivisionError(Exception):
    """Its message reads on from the prim's path."""


def read_subdivision(prim: Usd.Prim, scheme: Any, polygons: Surface, clock: Clock) -> Subdivision:
    """`scheme` is the value of subdivisionScheme, and is not "none"."""
    # A value clip can animate an attribute that no layer of the prim names.
    authored = _ATTRIBUTES if clock.keyed else prim.GetAuthoredPropertyNames()
    attributes = {name: prim.GetAttribute(name) for name in _ATTRIBUTES if name in authored}
    signals = {name: Signal(a, clock) for name, a in attributes.items() if a.HasAuthoredValue()}
    try:
        scheme = _token("subdivisionScheme", scheme, (*SCHEMES, "none"))
        if scheme == "loop":
            _require_triangles(polygons)
        if not signals:
            return _PLAIN[scheme]
        points = Signal(prim.GetAttribute("points"), clock)
        times = merge((polygons.breaks, *(each.keys for each in signals.values()))).tolist()
        runs: dict[float, Tags] = {}
        for time in [times[0] - 1, *times] if times else [0.0]:
            values = {name: signal.at(time) for name, signal in signals.items()}
            tags = _tags(scheme, values, len(points.at(time) or ()) or np.inf)
            if not runs or tags != next(reversed(runs.values())):
                runs[time] = tags
    except _SubdivisionError as error:
        return Subdivision(fault=Unmeasurable(str(error), broken=True))
    if not set(list(runs)[1:]) <= set(polygons.breaks.tolist()):
        return Subdivision(fault=Unmeasurable("has creases or corners that are animated"))
    return Subdivision(tuple(runs.values()), (0.0, *list(runs)[1:]))


def _require_triangles(polygons: Surface) -> None:
    for time in (*polygons.keys[:1].tolist(), *polygons.breaks.tolist()) or (0.0,):
        mesh = polygons.at(time)
        if isinstance(mesh, PolygonMesh) and (count := int((mesh.faces.counts != 3).sum())):
            faces = wording.counted(count, "face")
            raise _SubdivisionError(
                f'has {faces} of more than three corners, which its subdivisionScheme "loop" '
                "cannot subdivide"
            )


def _tags(scheme: str, values: dict[str, Any], point_count: float) -> Tags:
    boundary, triangles = (
        _token(name, values.get(name) or allowed[0], allowed) for name, allowed in _TOKENS.items()
    )
    holes = integers(values.get("holeIndices"))
    gaps = () if holes is None else tuple(holes.tolist())
    if scheme == "bilinear":
        return Tags(scheme, holes=gaps)
    creased, cornered = (_points(name, values, point_count) for name in ("crease", "corner"))
    sharpness = _sharpnesses("corner", values)
    if len(sharpness) != len(cornered):
        counts = f"{len(sharpness):,} cornerSharpnesses for {len(cornered):,} cornerIndices"
        raise _SubdivisionError(f"has {counts}")
    corners = tuple(zip(cornered.tolist(), sharpness.tolist(), strict=True))
    return Tags(scheme, boundary, triangles, tuple(_creases(creased, values)), corners, gaps)


def _creases(points: Ints, values: dict[str, Any]) -> Iterator[tuple[int, int, float]]:
    sizes, sharpness = integers(values.get("creaseLengths")), _sharpnesses("crease", values)
    if sizes is None or sizes.sum() != len(points):
        raise _SubdivisionError(
            f"has creaseLengths that do not add up to its {len(points):,} creaseIndices"
        )
    if (sizes < 2).any():
        raise _SubdivisionError("has creaseLengths under 2, though a crease needs two points")
    edge_count = len(points) - len(sizes)
    if len(sharpness) == len(sizes):
        sharpness = sharpness.repeat(sizes - 1)
    elif len(sharpness) != edge_count:
        raise _SubdivisionError(
            f"has {len(sharpness):,} creaseSharpnesses for {wording.counted(len(sizes), 'crease')} "
            f"of {wording.counted(edge_count, 'edge')} in all"
        )
    tails = np.delete(np.arange(len(points)), np.cumsum(sizes) - 1)
    return zip(points[tails].tolist(), points[tails + 1].tolist(), sharpness.tolist(), strict=True)


def _points(kind: str, values: dict[str, Any], count: float) -> Ints:
    indices = integers(values.get(f"{kind}Indices"))
    if indices is None:
        raise _SubdivisionError(f"has {kind}Indices that are not an array of integers")
    if len(outside := indices[(indices < 0) | (indices >= count)]):
        raise _SubdivisionError(f"has {kind}Indices outside its points, such as {outside[0]}")
    return indices


def _sharpnesses(kind: str, values: dict[str, Any]) -> Floats:
    value = values.get(f"{kind}Sharpnesses")
    array = np.asarray(() if value is None else value)
    if array.ndim != 1 or array.dtype.kind not in "fiu" or np.isnan(array).any():
        raise _SubdivisionError(f"has {kind}Sharpnesses that are not an array of numbers")
    return array.astype(np.float64)


def _token(name: str, value: Any, allowed: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in allowed:
        choices = ", ".join(f'"{each}"' for each in allowed)
        raise _SubdivisionError(f'has the {name} "{value}", which is not one of {choices}')
    return value
