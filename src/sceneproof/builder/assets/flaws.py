"""What is wrong with an asset's geometry."""

from dataclasses import dataclass

import numpy as np

from sceneproof.basics import wording
from sceneproof.builder.assets.islands import Island, clusters_of, islands_of, separate_objects
from sceneproof.builder.assets.layer import AssetLayer
from sceneproof.geometry.body import Body
from sceneproof.geometry.boxes import union
from sceneproof.geometry.distance import nearest
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.topology import area_vectors

_SMALLEST, _LARGEST = 0.004, 60.0
"""Metres. An object whose longest side is outside this range probably has the wrong unit."""
_LEAST_GAP, _GAP_SHARE, _MOST_GAP = 0.001, 0.005, 0.03
"""A part is adrift beyond this share of the object's diagonal, clamped to these metres."""
_MOST_NAMED = 4


@dataclass(frozen=True)
class Flaw:
    kind: str
    """empty, size, inside_out, adrift or several."""
    message: str
    refuses: bool = False
    """Whether the asset is refused for it. Otherwise it is a warning."""


def flaws_of(asset: AssetLayer) -> list[Flaw]:
    meshes = [(name, mesh) for name, mesh in asset.meshes if _has_surface(mesh)]
    if not meshes:
        return [Flaw("empty", "It has no surface. Give it at least one part.", refuses=True)]
    size = np.ptp(union(np.array([mesh.box for _, mesh in meshes])), axis=0)
    islands = islands_of(meshes)
    flaws = [*_size(size.tolist()), *_inside_out(islands)]
    if things := separate_objects(islands):
        names = wording.listing([_label(thing) for thing in things], _MOST_NAMED)
        message = (
            f"It is {len(things)} separate objects ({names}). "
            "Create each by itself and then place them, or join them if they are one thing."
        )
        # A file or a generated mesh is not the agent's to take apart.
        return [*flaws, Flaw("several", message, refuses=asset.origin in ("parts", "model"))]
    tolerance = np.clip(_GAP_SHARE * np.linalg.norm(size), _LEAST_GAP, _MOST_GAP)
    return flaws + _adrift(clusters_of(islands, float(tolerance)))


def _has_surface(mesh: TriMesh) -> bool:
    return bool(np.isfinite(mesh.points).all() and area_vectors(mesh.points[mesh.triangles]).any())


def _size(size: list[float]) -> list[Flaw]:
    if _SMALLEST <= max(size) <= _LARGEST:
        return []
    extreme = "large" if max(size) > _LARGEST else "small"
    fact = f"It measures {wording.size(size)}, which is very {extreme} for one object"
    return [Flaw("size", f"{fact}. Sizes are in metres.")]


def _inside_out(islands: list[Island]) -> list[Flaw]:
    """A closed surface that faces inwards is a fault, unless it is a cavity in another."""
    inward = [island for island in islands if island.volume < 0]
    outward = np.array([each.mesh.box for each in islands if each.volume > 0]).reshape(-1, 2, 3)

    def is_cavity(island: Island) -> bool:
        low, high = island.mesh.box
        return bool(((outward[:, 0] < low) & (outward[:, 1] > high)).all(axis=1).any())

    names = {f'"{each.name}"': None for each in inward if not is_cavity(each) and each.is_closed}
    if not names:
        return []
    fact = f"{wording.listing(list(names))} {'is' if len(names) == 1 else 'are'} inside out"
    return [Flaw("inside_out", f"{fact}: the faces point inwards. Reverse them in the source.")]


def _adrift(clusters: list[list[Island]]) -> list[Flaw]:
    """The first cluster is the main one. Copies of one part are reported together."""
    loose: dict[str, list[list[Island]]] = {}
    for cluster in clusters[1:]:
        loose.setdefault(_label(cluster), []).append(cluster)
    main, flaws = Body(island.piece for island in clusters[0]), []
    for label, alike in list(loose.items())[:_MOST_NAMED]:
        gap = nearest(Body(island.piece for island in alike[0]), main)
        if gap is None:
            continue
        who = f"Part {label} is" if len(alike) == 1 else f"{len(alike)} pieces of {label} are"
        where = f'{wording.length(round(gap.distance, 4))} from "{clusters[0][gap.piece_b].name}"'
        move = wording.point((gap.on_b - gap.on_a).round(4))
        fix = f"Move {'it' if len(alike) == 1 else 'the first'} by {move}, or join them."
        flaws.append(Flaw("adrift", f"{who} adrift, {where}. {fix}"))
    if others := list(loose)[_MOST_NAMED:]:
        flaws.append(Flaw("adrift", f"Also adrift: {wording.listing(others, 6)}."))
    return flaws


def _label(cluster: list[Island]) -> str:
    return f'"{max(cluster, key=lambda island: island.area).name}"'
