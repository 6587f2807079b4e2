"""How far each subject of a settling moved, or fell afterwards if it was only balanced."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Floats, batches, lengths
from sceneproof.geometry.motion import rotations
from sceneproof.geometry.tolerances import SLACK
from sceneproof.geometry.topology import components
from sceneproof.physics.trajectory import Overlaps, Trajectory, quiet_engine
from sceneproof.physics.world import PhysicsWorld

_WEDGED = 1e-3
"""Metres: an overlap this deep may hold a body up, whatever the tolerance."""
_PUSH_SPEED, _BRIEFEST_PUSH = 0.02, 0.15
"""Metres a second, and seconds. A faster push could rock what is stable beyond its tolerance."""
_PUSH_REACH = 3
"""A push lasts until a body that nothing stops has moved this many times the tolerance."""


@dataclass(frozen=True)
class SubjectMove:
    """How one subject moved. Metres, degrees and seconds, along the world's axes."""

    subject: str
    distance: float
    """The largest move of a point."""
    time: float | None
    """When it first passed the tolerance. None if it stayed until the time was up."""
    balanced: bool
    """It stayed until the time was up, but only in an unstable balance."""
    start: Floats
    """Its centre of mass."""
    shift: Floats
    """Of its centre of mass, at the end."""
    turn: float
    supports: list[str]
    """What it pressed on, the earliest first."""
    sunk: tuple[str, float] | None
    """What it started deepest in, and how deep."""
    doubt: str | None
    """Why the outcome cannot be trusted either way. Reads on from the subject."""

    @property
    def moved(self) -> bool:
        return self.balanced or self.time is not None


class _Fall(NamedTuple):
    """How far a balanced body went once it was tipped, and its last pose."""

    distance: float
    position: Floats
    orientation: Floats


class DisplacementReader:
    def __init__(
        self, world: PhysicsWorld, trajectory: Trajectory, tolerance: float, points: list[Floats]
    ) -> None:
        """`points` holds, for each body, those of its points that can move farthest."""
        self._world, self._trajectory, self._tolerance = world, trajectory, tolerance
        self._points = points
        numbers = {body: number for number, body in enumerate(world.bodies)}
        self._owners = [-1 if c.body is None else numbers[c.body] for c in world.colliders]
        self._reaches = [
            self._reach(number, trajectory.positions[:, number], trajectory.orientations[:, number])
            for number in range(len(points))
        ]
        outside = (trajectory.times[reach > tolerance + SLACK] for reach in self._reaches)
        self._left_at = [float(times[0]) if len(times) else None for times in outside]
        self._touched: list[list[int]] = [[] for _ in world.bodies]
        links = []
        for first, second in trajectory.touches:
            for own, other in ((first, second), (second, first)):
                if self._owners[own] >= 0:
                    self._touched[self._owners[own]].append(other)
            if min(pair := (self._owners[first], self._owners[second])) >= 0:
                links.append(pair)
        self._islands = components(len(world.bodies), *np.array(links, dtype=int).reshape(-1, 2).T)

    def moves(self, joints: list[str | None]) -> list[SubjectMove]:
        """`joints` has, for each body, the path of one that holds it in the scene."""
        with quiet_engine():
            falls = self._falls([n for n, left in enumerate(self._left_at) if left is None])
        return [self._move(number, falls.get(number), joint) for number, joint in enumerate(joints)]

    def _falls(self, stayed: list[int]) -> dict[int, _Fall]:
        """Tips each balanced body, since it may have only a hair to fall, as a chair that rocks."""
        from sceneproof.physics.balance import Statics

        engine = self._trajectory.engine
        engine.model.sharpen_contacts()
        engine.update()
        statics, rest = Statics(engine), engine.data.qpos.copy()
        pivots = {number: statics.pivots(number) for number in stayed}
        seconds = max(_PUSH_REACH * self._tolerance / _PUSH_SPEED, _BRIEFEST_PUSH)
        speed, found = _PUSH_REACH * self._tolerance / seconds, dict[int, _Fall]()
        while tipped := {n: left.pop(0) for n, left in pivots.items() if left and n not in found}:
            engine.rest_at(rest)
            for number, pivot in tipped.items():
                reach = np.cross(pivot.axis, self._points[number] - pivot.point)
                engine.turn(pivot.bodies, pivot.point, pivot.axis * speed / lengths(reach).max())
            positions, orientations = engine.run(seconds)
            for number in tipped:
                far = float(
                    self._reach(number, positions[:, number], orientations[:, number]).max()
                )
                if far > self._tolerance:
                    found[number] = _Fall(far, positions[-1, number], orientations[-1, number])
        return found

    def _reach(self, number: int, positions: Floats, orientations: Floats) -> Floats:
        """In each of these poses, how far its farthest point is from where it began."""
        points, centre = self._points[number], self._world.bodies[number].inertia.centre
        changes = rotations.from_quaternions(orientations) - np.eye(3)
        shifts = positions[:, None] - centre
        return np.concatenate([
            np.linalg.norm((points - centre) @ changes[batch] + shifts[batch], axis=2).max(axis=1)
            for batch in batches(len(changes), len(points))
        ])  # fmt: skip

    def _move(self, number: int, fall: _Fall | None, joint: str | None) -> SubjectMove:
        body, trajectory = self._world.bodies[number], self._trajectory
        doubt, left = self._doubt(number), self._left_at[number]
        distance, position, turn = fall or (
            float(self._reaches[number].max()),
            trajectory.positions[-1, number],
            trajectory.orientations[-1, number],
        )
        if (fall or left is not None) and joint:
            doubt = (
                f"moves when let go, but {joint} holds it and `stable` leaves joints "
                "out; ask `still` with `simulate`"
            )
        return SubjectMove(
            subject=body.name,
            distance=distance,
            time=left,
            balanced=fall is not None,
            start=body.inertia.centre,
            shift=position - body.inertia.centre,
            turn=float(np.degrees(2 * np.arccos(min(abs(turn[3]), 1.0)))),
            supports=list(dict.fromkeys(map(self._name, self._touched[number]))),
            sunk=self._deepest(number, trajectory.sunk),
            doubt=doubt,
        )

    def _name(self, collider: int) -> str:
        found = self._world.colliders[collider]
        return found.body.name if found.body else found.name

    def _deepest(self, number: int, overlaps: Overlaps) -> tuple[str, float] | None:
        found = [
            (self._name(other), depth)
            for pair, depth in overlaps.items()
            for own, other in (pair, pair[::-1])
            if self._owners[own] == number
        ]
        return max(found, key=lambda each: each[1], default=None)

    def _doubt(self, number: int) -> str | None:
        left = self._left_at[number]
        for each in self._trajectory.spurious:
            owners = [self._owners[c] for c in (each.collider, each.other) if self._owners[c] >= 0]
            is_in_time = left is None or each.time <= left
            if is_in_time and self._islands[number] in self._islands[owners]:
                return f"cannot be judged: {self._world.too_intricate(each.collider)}"
        doubts = (self._world.colliders[other].doubt for other in self._touched[number])
        if left is None and (doubt := next(filter(None, doubts), None)):
            return doubt
        jam = self._deepest(number, self._trajectory.jammed)
        if left is None and jam and jam[1] > min(self._tolerance, _WEDGED):
            return (
                f"is wedged {wording.length(jam[1])} deep in {jam[0]}, which may be all that "
                "holds it; move them apart"
            )
        return None
