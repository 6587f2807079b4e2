"""Net rotation."""

from __future__ import annotations

import math

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.context import Job
from sceneproof.checks.motion.base import MotionCheck, at
from sceneproof.checks.outcome import Observation, status_of, undecided
from sceneproof.checks.parameters import MILLIMETRE, Angle, AngleSize, Axis
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.fit import fitted_rotations
from sceneproof.geometry.motion.pose import STILL, Chain
from sceneproof.geometry.motion.rotations import nearest_rotations
from sceneproof.geometry.motion.timeline import merge
from sceneproof.geometry.motion.track import batches
from sceneproof.geometry.search.spin import Spin, spin_of
from sceneproof.scene.posed.clumps import Clump
from sceneproof.scene.posed.figure import Figure, figures_of
from sceneproof.scene.selection import Subject

_STEP = math.radians(2)
_ROUNDING = 1e-4
"""Degrees: single precision, over many keys."""


def spin_against(clump: Clump, frame: Chain = STILL) -> Spin:
    """How a clump turns, along the axes that `frame` had at the start."""
    track, chain = clump.track() if clump.deforms else clump.hull(), clump.world.chain
    rest = at(track, clump.span.start)
    start = nearest_rotations(frame.at(clump.span.start)[:3, :3])

    def orientations(times: Floats, before: bool) -> Floats:
        if clump.deforms:
            parts = batches(len(times), len(rest))
            own = np.concatenate(
                [fitted_rotations(rest, track.at(times[p], before)) for p in parts]
            )
        else:
            own = nearest_rotations(chain.matrices(times, before)[:, :3, :3])
        if frame is STILL:
            return own
        return own @ nearest_rotations(frame.matrices(times, before)[:, :3, :3]).mT @ start

    return spin_of(orientations, merge((track.keys, frame.keys)), (chain, frame), clump.span, _STEP)


def leading(figure: Figure, subject: Subject) -> Clump:
    """The clump that moves as the subject's prim does, or else the largest."""
    own = (each for each in figure.clumps if each.world.chain is subject.pose.chain)
    return max(own, key=lambda clump: clump.size, default=figure.main)


def lost(name: str, time: float) -> Observation:
    message = (
        f"flips at {wording.seconds(time)}, so no one can say which way it turned; "
        "give it keys less than half a turn apart"
    )
    return undecided(name, "flips", message)


class Turns(MotionCheck):
    """Each subject's net rotation, whole turns counted, right-handed about a world axis."""

    kind, unit, measures = "turns", "°", "the angle"

    axis: Axis
    angle: Angle
    tolerance: AngleSize = 1.0

    def sentence(self) -> str:
        return f"{self.select} turns {self.wanted()} about {self.axis}"

    def wanted(self) -> str:
        return f"{wording.degrees(self.angle)} ± {wording.degrees(self.tolerance)}"

    def measure(self, subject: Subject, job: Job) -> Observation:
        total, others = np.zeros(3), []
        for figure in figures_of(subject.parts, job.span, MILLIMETRE):
            lead = leading(figure, subject)
            spin = spin_against(lead)
            if spin.lost_at is not None:
                return lost(subject.name, spin.lost_at)
            total += np.degrees(spin.steps.sum(axis=0))
            others += [
                each.parts[0].name
                for each in figure.clumps
                if each.world.chain is not lead.world.chain
            ]
        if others:
            job.note("Where a subject's parts move differently, the subject's own prim counts.")
        angle = float(total[wording.AXES.index(self.axis)])
        off = abs(angle - self.angle)
        message = f"turns {wording.degrees(angle)} about {self.axis}; wanted: {self.wanted()}"
        if others:
            message += f"; {wording.listing(others)} moves otherwise, so select that if it is meant"
        else:
            message += self._likely_cause(angle, total)
        status = status_of(off <= self.tolerance + _ROUNDING)
        return Observation(
            subject.name, status, message, "wrong-turn", angle, off, time=job.span.end
        )

    def _likely_cause(self, angle: float, total: Floats) -> str:
        main = int(np.abs(total).argmax())
        if wording.AXES[main] != self.axis and abs(total[main]) > self.tolerance:
            return f"; it turns {wording.degrees(total[main])} about {wording.AXES[main]}"
        if abs(angle + self.angle) <= self.tolerance:
            return "; it turns the other way"
        if abs((angle - self.angle + 180) % 360 - 180) <= self.tolerance:
            return "; it ends right but by whole turns less or more, as wrapped angles or sparse keys do"
        return ""
