"""Bounds on how far parts move within a span, apart from the motion that they all share."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from sceneproof.collision.rigid_groups import (
    RigidGroup,
    has_fixed_points,
    matrices_through,
    rigid_groups_of,
    topology_changes,
)
from sceneproof.geometry.arrays import Floats, batches, lengths
from sceneproof.geometry.boxes import box_of, corners, joined, padded
from sceneproof.geometry.motion.pose import IDENTITY, Chain, Pose, relative_poses
from sceneproof.geometry.motion.rotations import from_vectors, nearest_rotations, to_vectors
from sceneproof.geometry.motion.steps import Fixed, Slerp, Step
from sceneproof.geometry.motion.timeline import Span, grid, merge
from sceneproof.geometry.motion.track import Track
from sceneproof.geometry.search.worst_case import subdivided
from sceneproof.geometry.tolerances import FAR, MATRIX_ROUNDING, SLACK
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of

Invariance = Literal["none", "translation", "upright", "rigid"]
"""The shared motion that is left out: none, any translation, that and any turn about the up axis,
or every rigid motion."""

_MOST_POSITIONS = 32_000
"""Of all the points tracked, at the cuts that are added between keys."""
_MOST_POSINGS = 32
_BOX_PRECISION = 5e-4


def travel(
    parts: Sequence[Part],
    span: Span,
    limit: float,
    invariance: Invariance = "none",
    up: int = 2,
    axes: Sequence[int] = (0, 1, 2),
) -> float:
    """A bound on how far any point gets along the axes from where it is at the span's start.

    It is infinite if it may pass `limit`, or if a part appears, vanishes or gets other faces. The
    shared motion that is left out is that of the first part.
    """
    changing = [part for part in parts if part.changes]
    if span.is_moment or not changing:
        return 0.0
    if switches(changing, span) or not all(map(has_fixed_points, changing)):
        return math.inf
    if not (groups := [each.without_spin() for each in rigid_groups_of(changing, span, SLACK)]):
        return 0.0
    poses, has_static = [group.world for group in groups], len(changing) < len(parts)
    if invariance in ("upright", "rigid") and not has_static:
        axis = up if invariance == "upright" else None
        poses = _unturned(carried_poses(poses, span, axis), span, axis)
    tracks = [group.bounding_track(pose) for group, pose in zip(groups, poses, strict=True)]
    if not any(track.moves for track in tracks):
        return 0.0
    first = _positions(tracks, np.array([span.start]), False)
    bound = math.inf
    # The keys alone often settle it, either way.
    for precision in (math.inf, limit / 8):
        cuts, error = cuts_of(tracks, span, precision)
        farthest = 0.0
        for _, positions in positions_at(tracks, cuts, span):
            moves = (positions - first) * np.isin(range(3), axes)
            if has_static:
                moves = np.pad(moves, ((0, 0), (0, 1), (0, 0)))
            if invariance != "none":
                moves = moves - box_of(moves).mean(axis=1, keepdims=True)
            farthest = max(farthest, float(np.nan_to_num(lengths(moves), nan=math.inf).max()))
            if farthest > limit:
                return math.inf
        if (bound := farthest + error) <= limit and error <= limit / 8:
            break
    return bound if bound <= limit else math.inf


def stays_within(
    parts: Sequence[Part], span: Span, distance: float, invariance: Invariance, up: int = 2
) -> bool:
    """Whether no point gets farther than that from where it starts, but for rounding."""
    return travel(parts, span, max(distance, 0.0) + SLACK, invariance, up) < math.inf


def only_translates(chain: Chain, span: Span) -> bool:
    linears = (matrices_through(step, span)[:, :3, :3] for step in chain.steps)
    return chain.rigid_tail == len(chain.steps) and all((each == each[0]).all() for each in linears)


def switches(parts: Sequence[Part], span: Span) -> bool:
    """Whether any part appears, vanishes or gets other faces after the span's start."""
    return len(span.split(topology_changes(part for part in parts if part.changes))) > 1


def swept_boxes(parts: Sequence[Part], span: Span) -> Floats:
    """(n, 2, 3): a box that holds each part while it is shown. Inverted if it never is."""
    boxes = np.full((len(parts), 2, 3), np.inf) * [[1], [-1]]
    static = [row for row, part in enumerate(parts) if not part.changes]
    boxes[static] = boxes_of([parts[row] for row in static], span.start)
    rows = {part: row for row, part in enumerate(parts) if part.changes}
    for group in rigid_groups_of(rows, span, SLACK):
        own = [rows[part] for part in group.parts]
        boxes[own] = joined(boxes[own], _swept_boxes(group.without_spin()))
    return np.asarray(boxes)


def _swept_boxes(group: RigidGroup) -> Floats:
    if not has_fixed_points(group.parts[0]):
        return np.array([[[-FAR] * 3, [FAR] * 3]])
    track = group.bounding_track()
    cuts, error = cuts_of([track], group.span, _BOX_PRECISION)
    if not group.deforms:
        track = Track(corners(group.part_boxes).reshape(-1, 3), group.world, group.span)
    boxes = np.full((len(group.parts), 2, 3), np.inf) * [[1], [-1]]
    for _, positions in positions_at([track], cuts, group.span):
        by_part = positions.reshape(len(positions), len(boxes), -1, 3).swapaxes(0, 1)
        boxes = joined(boxes, box_of(by_part.reshape(len(boxes), -1, 3)))
    return padded(boxes, min(error, FAR))


def cuts_of(tracks: Sequence[Track], span: Span, precision: float) -> tuple[Floats, float]:
    """Times between which the points go straight, and the chord error: `precision`, if it can."""
    cuts = grid(merge(track.keys for track in tracks), span.start, span.end)

    def errors(cuts: Floats) -> Floats:
        each = [track.chord_errors(cuts[:-1], cuts[1:]) for track in tracks if track.moves]
        return np.asarray(np.max([np.zeros(len(cuts) - 1), *each], axis=0))

    found = errors(cuts)
    if precision < found.max() < math.inf:
        count = sum(track.count for track in tracks)
        most = max(_MOST_POSITIONS // count, _MOST_POSINGS)
        if any(track.count != 8 for track in tracks):  # More than a box is a mesh to be posed.
            most = _MOST_POSINGS
        cuts = subdivided(cuts, np.sqrt(found / precision), most)
        found = errors(cuts)
    return cuts, float(found.max())


def positions_at(
    tracks: Sequence[Track], cuts: Floats, span: Span
) -> Iterator[tuple[Floats, Floats]]:
    """Batches of times and (k, n, 3) positions: at each cut in the span, and just before it."""
    count = sum(track.count for track in tracks)
    arrivals = cuts[:0] if span.is_moment else cuts[1:]
    for times, before in ((arrivals, True), (cuts[:-1] if span.open else cuts, False)):
        for batch in batches(len(times), count):
            yield times[batch], _positions(tracks, times[batch], before)


def _positions(tracks: Sequence[Track], times: Floats, before: bool) -> Floats:
    return np.concatenate([track.at(times, before) for track in tracks], axis=1)


def seen_from(
    chain: Chain, parts: Sequence[Part], span: Span, then: Floats = IDENTITY
) -> list[Part]:
    """The parts as they would move if the chain stood still from the span's start.

    `then` is a further matrix for them all.
    """
    last, poses = Fixed(chain.at(span.start) @ then), {}
    for own in {part.pose.chain for part in parts}:
        mine, theirs = list(own.steps), list(chain.steps)
        while mine and theirs and mine[-1] is theirs[-1]:
            del mine[-1], theirs[-1]
        poses[own] = Pose.of([*mine, *(step.inverse() for step in reversed(theirs)), last])
    return [replace(p, pose=Pose(p.pose.matrix).then(poses[p.pose.chain])) for p in parts]


def carried_poses(poses: Sequence[Pose], span: Span, up: int | None) -> list[Pose]:
    """Each of the groups' world poses, in a frame that is carried along with the first.

    The frame is the world's at the span's start. With `up`, it never tilts that axis.
    """
    chain = poses[0].chain
    tail = chain.steps[len(chain.steps) - chain.rigid_tail :]
    if up is not None:
        tail = _upright_tail(tail, span, up)
    if not tail or not all(pose.moves for pose in poses):
        return list(poses)
    carrier, found = Chain(tail), []
    for pose in poses:
        mine, theirs = relative_poses(pose.chain, carrier)
        found.append(mine.then(Pose(np.linalg.inv(theirs.matrix) @ carrier.at(span.start))))
    return found


def _upright_tail(steps: tuple[Step, ...], span: Span, up: int) -> tuple[Step, ...]:
    axis = np.eye(3)[up]
    for count, step in enumerate(reversed(steps)):
        axes = matrices_through(step, span)[:, :3, :3] @ axis
        axes /= lengths(axes)[:, None]
        if not np.abs(axes - axes[0]).max() <= MATRIX_ROUNDING:
            return steps[len(steps) - count :]
        axis = axes[0]
    return steps


def _unturned(poses: list[Pose], span: Span, up: int | None) -> list[Pose]:
    """Also without the turn that the first still makes, as it does if its matrices are baked."""
    if not poses[0].moves:
        return poses
    keys = grid(poses[0].chain.keys, span.start, span.end)
    linear = np.concatenate((poses[0].matrices(keys[:-1]), poses[0].matrices(keys[-1:], True)))
    turns = nearest_rotations(np.linalg.pinv(linear[0, :3, :3]) @ linear[:, :3, :3], proper=True)
    if up is not None:
        x, y = (up + 1) % 3, (up + 2) % 3
        yaws = np.arctan2(turns[:, x, y] - turns[:, y, x], turns[:, x, x] + turns[:, y, y])
        turns = from_vectors(yaws[:, None] * np.eye(3)[up])
    if np.abs(turns - IDENTITY[:3, :3]).max() <= MATRIX_ROUNDING:
        return poses
    vectors = np.pad(to_vectors(turns[:-1].mT @ turns[1:]), ((1, 1), (0, 0)))
    turn = Slerp(keys, np.concatenate((turns[:1], turns)), vectors)
    return [pose.then(Pose.of([turn.inverse()])) for pose in poses]
