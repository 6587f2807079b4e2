"""Simulates a world, and repeats the run with finer colliders until no contact is spurious."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_of, corners, padded
from sceneproof.geometry.tolerances import ROUNDOFF
from sceneproof.physics.components import MeshComponent
from sceneproof.physics.world import DEFAULT_FRICTION, MissingEngine, PhysicsWorld

if TYPE_CHECKING:
    from sceneproof.physics.engine import Engine


SAMPLE_INTERVAL = 0.004
"""Seconds from one sample of the motion to the next."""
_MOST_ROUNDS = 6
_USUAL_SIZE = 0.05
_WINDOW = 25
_AT_REST = 4e-4
"""Settling ends once a window of samples shows far less motion than a surviving nudge would."""
_ROUNDING = 1e-7
"""Metres."""
_GRID = 10
"""Contacts within so many times the accuracy of one already tested are not tested again."""

Overlaps = dict[tuple[int, int], float]
"""The penetration depth of each pair of colliders."""


@dataclass(frozen=True)
class SpuriousContact:
    """A contact with a piece, where the mesh has nothing."""

    component: MeshComponent
    collider: int
    other: int
    time: float
    near: Floats
    """The box of the other collider, in the frame that the mesh had at the start."""


@dataclass
class Trajectory:
    times: Floats
    positions: Floats
    """(times, bodies, 3): each centre of mass."""
    orientations: Floats
    """(times, bodies, 4): each body's turn since the start, as x, y, z, w."""
    spurious: list[SpuriousContact]
    """The contacts that no finer collider could set right."""
    touches: dict[tuple[int, int], float]
    """When each pair of colliders first pressed on each other."""
    sunk: Overlaps
    """The overlaps at the start."""
    jammed: Overlaps
    """The overlaps that remain after the bodies were eased apart."""
    engine: Engine
    """As the run left it."""

    def rerun(self, seconds: float) -> Trajectory:
        """The same run, with each link moved by about the rounding of a stage's numbers."""
        model = self.engine.model
        with quiet_engine():
            return _run_once(model.world, seconds, model.step, model.accuracy, False, _ROUNDING)


def run(
    world: PhysicsWorld, seconds: float, step: float, accuracy: float, settling: bool
) -> Trajectory:
    """`step` is the time step for bodies of 50 mm and up, and is shortened for smaller ones.

    A settling undoes overlaps before time starts, and ends once all is at rest.
    """
    bolted = {path for path, link in world.links.items() if link.joints[0].kind == "fixed"}
    loose = [body for body in world.bodies if body.animation is None and body.name not in bolted]
    sizes = [np.ptp(body.box, axis=0).max() for body in loose]
    smallest = min((float(size) for size in sizes if size > 0), default=_USUAL_SIZE)
    step *= min(max(math.sqrt(smallest / _USUAL_SIZE), 0.1), 1.0)
    accuracy = min(accuracy, smallest / 200)
    with quiet_engine():
        for _ in range(2 * _MOST_ROUNDS):
            if not _refine(_run_once(world, 0.0, step, accuracy, False).spurious):
                break
        for remaining in reversed(range(_MOST_ROUNDS)):
            trajectory = _run_once(world, seconds, step, accuracy, settling)
            if not (remaining and _refine(trajectory.spurious)):
                break
    _note_materials(world, trajectory)
    return trajectory


@contextmanager
def quiet_engine() -> Iterator[None]:
    """Around any use of MuJoCo. Raises `MissingEngine` without it."""
    try:
        import mujoco

        # By default MuJoCo prints its warnings, and writes a log into the working folder.
        before = mujoco.get_mju_user_warning()
        mujoco.set_mju_user_warning(lambda _: None)
        try:
            yield
        finally:
            mujoco.set_mju_user_warning(before)
    except ImportError as error:
        raise MissingEngine(error) from error


def _refine(spurious: list[SpuriousContact]) -> bool:
    boxes: dict[MeshComponent, list[Floats]] = {}
    for each in spurious:
        boxes.setdefault(each.component, []).append(each.near)
    return sum(component.refine(np.array(near)) for component, near in boxes.items()) > 0


def _run_once(
    world: PhysicsWorld,
    seconds: float,
    step: float,
    accuracy: float,
    settling: bool,
    shift: float = 0.0,
) -> Trajectory:
    from sceneproof.physics.engine import Engine, SoftEngine
    from sceneproof.physics.model import EngineModel

    times = np.linspace(0, seconds, math.ceil(seconds / SAMPLE_INTERVAL - ROUNDOFF) + 1)
    interval = float(times[1]) if len(times) > 1 else SAMPLE_INTERVAL
    steps = math.ceil(interval / step - ROUNDOFF)
    if world.is_mujocos:
        step = world.options["option:timestep"]
        steps = max(math.floor(SAMPLE_INTERVAL / step + ROUNDOFF), 1)
        interval = steps * step
        times = np.arange(math.ceil(seconds / interval - ROUNDOFF) + 1) * interval
    model = EngineModel(world, interval / steps, accuracy)
    if shift:
        shifts = np.random.default_rng(0).normal(0, shift, (len(model.ids), 3))
        model.compiled.body_pos[model.ids] += shifts
    engine = (SoftEngine if world.is_mujocos else Engine)(model)
    data, audit = engine.data, _ContactAudit(engine)

    def overlaps() -> Overlaps:
        pairs = np.sort(model.collider_of[data.contact.geom], axis=1).tolist()
        found = sorted(zip((-data.contact.dist).tolist(), pairs, strict=True))
        return {(a, b): d for d, (a, b) in found if d > accuracy and (a, b) not in world.filtered}

    audit.inspect(pressed=False)
    sunk = overlaps()
    if settling:
        engine.ease_apart(accuracy / 10)
    jammed = overlaps()
    delivered = engine.poses()
    engine.launch()
    positions, orientations = (np.empty((len(times), len(model.ids), width)) for width in (3, 4))
    for sample in range(len(times)):
        positions[sample], orientations[sample] = engine.poses()
        if settling and sample >= 3 * _WINDOW and sample % _WINDOW == 0:
            recent = slice(sample - _WINDOW, sample + 1)
            shifts, swings = (np.ptp(x[recent], axis=0).max(1) for x in (positions, orientations))
            if (shifts + engine.sizes * swings).max() < _AT_REST * accuracy / seconds:
                positions[sample:], orientations[sample:] = positions[sample], orientations[sample]
                break
        for substep in range(steps if sample < len(times) - 1 else 0):
            engine.advance(first=not (sample or substep))
            audit.inspect()
            engine.update()
        engine.require_stable()
    positions[0], orientations[0] = delivered  # A jump to a joint's first state is a move too.
    return Trajectory(
        times, positions, orientations, audit.spurious, audit.touches, sunk, jammed, engine
    )


def _note_materials(world: PhysicsWorld, trajectory: Trajectory) -> None:
    """Note the assumed friction and restitution, but only of surfaces that touched."""
    for pair in trajectory.touches:
        sides = [world.colliders[number] for number in pair]
        frictions = [(side.material.static, side.material.dynamic) for side in sides]
        restitutions = [(side.material.restitution,) for side in sides]
        for noun, usual, values in (
            ("friction", DEFAULT_FRICTION, frictions),
            ("restitution", 0, restitutions),
        ):
            is_stated = any(getattr(side.material, f"{noun}_mode") for side in sides)
            authored = [value for value in values if value[0] is not None]
            for side, value in zip(sides, values, strict=True):
                if not authored:
                    world.assumed.add(f"a {noun} of {usual}", side.name)
                elif value[0] is None:
                    world.assumed.add(f"the {noun} of the surface that it touches", side.name)
                elif len(set(authored)) > 1 and not (is_stated or world.is_mujocos):
                    world.assumed.add(f"the mean {noun} where unlike surfaces meet", side.name)
        for side in sides:
            if any(mesh.decomposed for mesh in side.meshes):
                world.assumed.add("CoACD's convex pieces stand for the mesh", side.name)


class _ContactAudit:
    """Tests a run's contacts with convex pieces against the meshes that they stand for."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._accuracy = engine, engine.model.accuracy
        self._is_approximate = np.array([x is not None for x in engine.model.approximated], bool)
        self._tested: set[tuple[int, ...]] = set()
        self.spurious: list[SpuriousContact] = []
        self.touches: dict[tuple[int, int], float] = {}
        """When each pair of colliders first pressed on each other."""
        self._pressing = b""

    def inspect(self, pressed: bool = True) -> None:
        """Test the contacts that bear a force or, without `pressed`, those that overlap."""
        data, model = self._engine.data, self._engine.model
        if not data.ncon:
            return
        contact = data.contact
        rows = contact.efc_address
        if pressed:
            active = np.flatnonzero(rows >= 0)
            active = active[data.efc_force[rows[active]] > 0]
        else:
            active = np.flatnonzero(contact.dist < -self._accuracy)
        geoms = contact.geom[active]
        if (pressing := geoms.tobytes()) != self._pressing:
            self._pressing = pressing
            for first, second in model.collider_of[geoms].tolist():
                self.touches.setdefault((first, second), data.time)
        for side in (0, 1):
            if len(contacts := active[self._is_approximate[geoms[:, side]]]):
                self.spurious += self._spurious(contacts, side)

    def _spurious(self, contacts: Floats, side: int) -> Iterator[SpuriousContact]:
        data, model = self._engine.data, self._engine.model
        contact = data.contact
        geoms, gaps = contact.geom[contacts], contact.dist[contacts]
        towards = contact.frame[contacts, :3] * (1 - 2 * side)
        surface = contact.pos[contacts] - towards * gaps[:, None] / 2
        deepest = surface + towards * np.minimum(gaps, 0)[:, None]
        positions = self._at_start(np.stack((surface, deepest), axis=1), geoms[:, side])
        cells = np.floor(positions[:, 0] / (_GRID * self._accuracy)).astype(np.int64)
        for index, key in enumerate(map(tuple, np.hstack((geoms, cells)).tolist())):
            if key in self._tested:
                continue
            self._tested.add(key)
            own, other = geoms[index, side], geoms[index, 1 - side]
            component = model.approximated[own]
            assert component is not None
            probes = positions[index, : 1 + (gaps[index] < -self._accuracy)]
            if not all(component.contains(point, self._accuracy) for point in probes):
                first, second = model.collider_of[[own, other]].tolist()
                yield SpuriousContact(component, first, second, data.time, self._box(other, own))

    def _box(self, geom: int, seen_from: int) -> Floats:
        data = self._engine.data
        middle, half = self._engine.model.compiled.geom_aabb[geom].reshape(2, 3)
        own = corners(np.array([middle - half, middle + half]))
        positions = own @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom]
        box = box_of(self._at_start(positions[None], np.array([seen_from]))[0])
        return padded(box, _GRID * self._accuracy)

    def _at_start(self, positions: Floats, geoms: Floats) -> Floats:
        """Points (k, n, 3) on k geoms, moved back to where the geoms were at the start."""
        data, model = self._engine.data, self._engine.model
        bodies = model.compiled.geom_bodyid[geoms]
        own = (positions - data.xpos[bodies, None]) @ data.xmat[bodies].reshape(-1, 3, 3)
        return np.asarray(own + model.origins[bodies, None])
