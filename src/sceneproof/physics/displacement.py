"""How far each subject of a settling moved, read from the trajectory."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Floats, batches
from sceneproof.geometry.motion import rotations
from sceneproof.geometry.tolerances import SLACK
from sceneproof.geometry.topology import components
from sceneproof.physics.balance import LONGEST_WATCH, LostBalance
from sceneproof.physics.trajectory import Overlaps, Trajectory
from sceneproof.physics.world import PhysicsWorld, too_intricate

_WEDGED = 1e-3
"""Metres: an overlap this deep may hold a body up, whatever the tolerance."""


@dataclass(frozen=True)
class Displacement:
    """How one subject moved. Metres, degrees and seconds, along the world's axes."""

    subject: str
    distance: float
    """The largest move of a point."""
    time: float | None
    """When it first passed the tolerance. None if it stayed until the time was up."""
    balanced: bool
    """It left the tolerance only after the time was up, by falling out of a balance."""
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


class DisplacementReader:
    """Reads each body's displacement from a trajectory."""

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
        self._left_at = [
            float(trajectory.times[over.argmax()])
            if (over := reach > tolerance + SLACK).any()
            else None
            for reach in self._reaches
        ]
        self.stayed = np.array([left is None for left in self._left_at])
        self._touched: list[list[int]] = [[] for _ in world.bodies]
        links = []
        for first, second in trajectory.touches:
            for own, other in ((first, second), (second, first)):
                if self._owners[own] >= 0:
                    self._touched[self._owners[own]].append(other)
            if min(pair := (self._owners[first], self._owners[second])) >= 0:
                links.append(pair)
        self._islands = components(len(world.bodies), *np.array(links, dtype=int).reshape(-1, 2).T)

    def _reach(self, number: int, positions: Floats, orientations: Floats) -> Floats:
        """In each of these poses, how far its farthest point is from where it began."""
        points, centre = self._points[number], self._world.bodies[number].inertia.centre
        changes, shifts = (
            rotations.from_quaternions(orientations) - np.eye(3),
            positions[:, None] - centre,
        )
        return np.concatenate([
            np.linalg.norm((points - centre) @ changes[batch] + shifts[batch], axis=2).max(axis=1)
            for batch in batches(len(changes), len(points))
        ])  # fmt: skip

    def move(self, number: int, fall: LostBalance | None, joint: str | None) -> Displacement:
        """`joint` is the path of one that holds the body in the scene."""
        body, trajectory = self._world.bodies[number], self._trajectory
        doubt, left, balanced = self._doubt(number), self._left_at[number], False
        position, turn = trajectory.positions[-1, number], trajectory.orientations[-1, number]
        distance = float(self._reaches[number].max())
        if fall:
            fallen = float(self._reach(number, fall.positions, fall.orientations).max())
            if balanced := fallen > self._tolerance + fall.drift:
                distance, position, turn = fallen, fall.positions[-1], fall.orientations[-1]
            elif not fall.finished:
                doubt = doubt or (
                    f"is still gathering speed {wording.seconds(LONGEST_WATCH)} after the time is "
                    "up, so it may only be balanced; give it a broader support"
                )
        if (balanced or left is not None) and joint:
            doubt = (
                f"moves when let go, but {joint} holds it and `stable` leaves joints "
                "out; ask `still` with `simulate`"
            )
        return Displacement(
            subject=body.name,
            distance=distance,
            time=left,
            balanced=balanced,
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
            if self._islands[number] in self._islands[owners] and (
                left is None or each.time <= left
            ):
                return f"cannot be judged: {too_intricate(self._world, each.collider)}"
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
