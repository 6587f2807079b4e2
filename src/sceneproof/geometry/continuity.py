"""Whether a thing's connected components lead from one end to the other without a gap."""

import numpy as np

from sceneproof.geometry.body import Body, Piece
from sceneproof.geometry.distance import ClosestPoints, nearest
from sceneproof.geometry.shells import weld_reach
from sceneproof.geometry.topology import island_rows, weld


def islands_of(body: Body) -> Body:
    """The same triangles, with a piece for each connected component of each mesh."""
    return Body(island for piece in body.pieces for island in _islands(piece))


def break_between(islands: Body, start: Body, end: Body, reach: float) -> ClosestPoints | None:
    """The nearest gap past the islands that `start` leads to, if none of them leads to `end`."""
    alone = [Body([piece]) for piece in islands.pieces]

    def touching(body: Body, known: set[int]) -> list[int]:
        near = set(islands.tree.near(body.boxes, reach)[1].tolist()) - known
        return [index for index in sorted(near) if nearest(alone[index], body, reach)]

    goals = set(touching(end, set()))
    waiting = touching(start, set())
    reached = set(waiting)
    while waiting and goals.isdisjoint(reached):
        found = touching(alone[waiting.pop()], reached)
        reached.update(found)
        waiting += found
    if not goals.isdisjoint(reached):
        return None
    near_side = Body(islands.pieces[index] for index in sorted(reached))
    far_side = Body(piece for index, piece in enumerate(islands.pieces) if index not in reached)
    return nearest(near_side, far_side)


def _islands(piece: Piece) -> list[Piece]:
    mesh = piece.mesh
    if len(mesh.islands) == 1:
        return [piece]
    corners = weld(mesh.points, weld_reach(mesh.box))[mesh.triangles]
    return [
        Piece(mesh.subset(rows), piece.points[np.unique(mesh.triangles[rows])])
        for rows in island_rows(len(mesh.points), corners)
    ]
