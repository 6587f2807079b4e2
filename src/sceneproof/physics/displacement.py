"""How far each subject of a settling moved, or fell afterwards if it was only balanced."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Flags, Floats, batches
from sceneproof.geometry.motion import rotations
from sceneproof.geometry.tolerances import SLACK
from sceneproof.geometry.topology import components
from sceneproof.physics.trajectory import Overlaps, Trajectory, quiet_engine
from sceneproof.physics.world import PhysicsWorld

if TYPE_CHECKING:
    from sceneproof.physics.engine import Engine


_WEDGED = 1e-3
"""Metres: an overlap this deep may hold a body up, whatever the tolerance."""
LONGEST_WATCH = 30.0
"""Seconds."""
_JOLT, _WINDOW = 0.02, 0.1
"""Seconds: for contacts to take up a nudge, and over which a speed is measured."""
_WINDOWS_A_ROUND = 10
_DIED_AWAY = 0.01
"""The share of a nudge's speed beneath which a body is at rest."""
_GAINING = 1.005
"""A body is watched while its speed is this many times what the last two rounds predict."""
_FALLING = 2.0
"""A fall reaches this many times the speed that its first acceleration would give."""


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

    def moves(self, joints: list[str | None]) -> list[Displacement]:
        """`joints` has, for each body, the path of one that holds it in the scene."""
        stayed = np.array([left is None for left in self._left_at])
        with quiet_engine():
            falls = _BalanceWatch(self._trajectory.engine).falls(stayed) if stayed.any() else {}
        return [self._move(number, falls.get(number), joint) for number, joint in enumerate(joints)]

    def _reach(self, number: int, positions: Floats, orientations: Floats) -> Floats:
        """In each of these poses, how far its farthest point is from where it began."""
        points, centre = self._points[number], self._world.bodies[number].inertia.centre
        changes = rotations.from_quaternions(orientations) - np.eye(3)
        shifts = positions[:, None] - centre
        return np.concatenate([
            np.linalg.norm((points - centre) @ changes[batch] + shifts[batch], axis=2).max(axis=1)
            for batch in batches(len(changes), len(points))
        ])  # fmt: skip

    def _move(self, number: int, fall: _LostBalance | None, joint: str | None) -> Displacement:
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


@dataclass(frozen=True)
class _LostBalance:
    """The poses of a balanced body while it was watched, laid out as in `Trajectory`."""

    positions: Floats
    orientations: Floats
    drift: float
    """How far the nudge alone could have carried a point by then."""
    finished: bool


class _BalanceWatch:
    """Tells a stable body from one in unstable balance, which may take any time to fall.

    After a nudge, a stable body comes to rest or sways, a ball keeps its speed, and a body on a
    slope accelerates evenly. Only a balanced body accelerates more and more.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine, self._start = engine, engine.data.time
        self._spins = np.array([body.angular_velocity for body in engine.model.world.bodies])
        self._nudges = np.linalg.norm(self._spins, axis=1) * engine.sizes
        self._poses = [engine.poses()]

    def falls(self, among: Flags) -> dict[int, _LostBalance]:
        """Continue a finished settling. Gives the bodies that turn out to be balanced."""
        model, at_rest = self._engine.model, _DIED_AWAY * self._nudges
        model.sharpen_contacts()
        # The first nudge cannot tip anything over an edge that lies across its axis.
        across = np.cross(self._spins, model.world.down)
        self._engine.spin_up(across * (among & (self._speeds(_JOLT) < at_rest))[:, None])
        self._speeds(_JOLT)
        first = self._speeds(_WINDOW)
        watched = among & (first > at_rest)
        if not watched.any():
            return {}
        speed = self._speeds(_WINDOW)
        even, gain = np.maximum(first, speed), np.maximum(speed - first, 0)
        speed = np.minimum(first, speed)
        rise, falling = np.zeros_like(speed), np.zeros_like(watched)
        found: dict[int, _LostBalance] = {}
        for _ in range(round(LONGEST_WATCH / _WINDOW / _WINDOWS_A_ROUND)):
            speeds = []
            for _ in range(_WINDOWS_A_ROUND):
                speeds.append(self._speeds(_WINDOW))
                even = even + gain
                falling |= speeds[-1] > _FALLING * even
            # A median, since contacts give a jolt now and then, above all in a stack.
            before, speed = speed, np.median(speeds[_WINDOWS_A_ROUND // 2 :], axis=0)
            gaining, rise = speed > _GAINING * (before + rise), np.maximum(speed - before, 0)
            found |= self._falls_of(watched & falling & ~gaining, finished=True)
            watched &= gaining
            if not watched.any():
                break
        return found | self._falls_of(watched, finished=False)

    def _speeds(self, seconds: float) -> Floats:
        """Run on, and give about the mean speed of each body's fastest point."""
        engine = self._engine
        for _ in range(steps := max(round(seconds / engine.model.step), 1)):
            engine.advance()
            engine.update()
        engine.require_stable()
        self._poses.append(engine.poses())
        (positions, orientations), (later_positions, later_orientations) = self._poses[-2:]
        shifts = np.linalg.norm(later_positions - positions, axis=1)
        swings = 2 * np.linalg.norm(later_orientations - orientations, axis=1) * engine.sizes
        return np.asarray(np.hypot(shifts, swings) / (steps * engine.model.step))

    def _falls_of(self, which: Flags, finished: bool) -> dict[int, _LostBalance]:
        positions, orientations = (np.stack(x, axis=1) for x in zip(*self._poses, strict=True))
        drifts = (self._nudges * (self._engine.data.time - self._start)).tolist()
        numbers = np.flatnonzero(which).tolist()
        return {
            n: _LostBalance(positions[n], orientations[n], drifts[n], finished) for n in numbers
        }
