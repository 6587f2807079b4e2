"""Subjects that must stay where they were put."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.base import ToleranceCheck
from sceneproof.checks.context import Context, Job
from sceneproof.checks.mass import Mass
from sceneproof.checks.outcome import Measurement, undecided
from sceneproof.checks.parameters import MILLIMETRE, Length, SimulatedSeconds
from sceneproof.checks.simulated import simulating
from sceneproof.geometry.motion.timeline import Span
from sceneproof.scene.selection import Subject

if TYPE_CHECKING:
    from sceneproof.physics.displacement import SubjectMove

_FINEST_TOLERANCE = 5e-5
_TIPPED = 10.0
"""Degrees."""


class Stable(ToleranceCheck):
    """Under gravity it stays put, with all else fixed.

    The subjects are let go together, each as one rigid body. Authored mass and friction are used,
    and no physics schema is needed. It needs the `physics` extra.

    A subject fails when any point of it moves more than `tolerance` within `seconds`. The finding
    says whether it drops, falls, slides, rocks, topples or starts sunk. To test a stack, select
    every item in it. One requirement takes up to 2,000 subjects.

    - A centre of mass that is authored outside the subject fails.
    - A subject that hovers or is sunk drops or is eased out, and that counts as its move.
    - A faceted ball or cylinder that stands on a corner of a facet is taken as round.
    - Inside a closed shape whose faces point inwards, a subject is in a room. Inside any other it
      fails, or is UNKNOWN if that shape holds the whole scene.
    - It is UNKNOWN if it stays but is wedged over 1 mm deep, or if it moves but has a joint. For
      jointed things, use `still` with `simulate`.

    A subject that only balances fails, however slowly it would fall: its centre of mass, with its
    load, is over an edge of its support, and tipping would lower it.
    """

    kind, measures = "stable", "the largest move of a point"
    uses_gravity, reads_surroundings = True, True
    example = "select: /World/Crate_*, tolerance: 2 mm"

    seconds: SimulatedSeconds = 2.0
    """How long gravity acts."""
    tolerance: Length = MILLIMETRE
    """How far a point may move."""

    def validate_parameters(self) -> None:
        if self.during is not None:
            raise ValueError("give `at`, the moment of letting go, and `seconds`, not `during`")
        if self.tolerance < _FINEST_TOLERANCE:
            raise ValueError("give a `tolerance` of 0.05 mm or more: no simulation is finer")

    def sentence(self) -> str:
        seconds = wording.seconds(self.seconds)
        return f"{self.select} stays put within {self.allowed} for {seconds} under gravity"

    def span(self, context: Context) -> Span:
        """The moment of letting go."""
        start = super().span(context).start
        return Span(start, start)

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Measurement]:
        from sceneproof.physics.settling import settle

        with simulating(self.select):
            settling = settle(job.scene, subjects, self.seconds, self.tolerance, job.span.start)
        for note in settling.notes:
            job.note(note)
        return [self._judged(move, job) for move in settling.moves]

    def _judged(self, move: SubjectMove, job: Job) -> Measurement:
        if move.doubt:
            return undecided(move.subject, "not-simulated", move.doubt)
        if not move.moved:
            return Measurement(True, move.distance, subject=move.subject)
        code, message = self._fault(move, job.scene.up)
        is_straight = code in ("drops", "sunk") and move.turn < 1
        return Measurement(
            False,
            move.distance,
            message,
            subject=move.subject,
            code=code,
            place=move.start,
            time=job.span.start,
            mend=move.shift.round(5) if is_straight else None,
        )

    def _fault(self, move: SubjectMove, up: int) -> tuple[str, str]:
        far = wording.length(float(f"{move.distance:.3g}"))
        if move.sunk and move.time == 0:
            name, depth = move.sunk
            deep = wording.length(float(f"{depth:.3g}"))
            return "sunk", f"starts {deep} deep in {name} and moves {far}; move it clear"
        if not move.supports:
            within = wording.seconds(self.seconds)
            return "falls", f"falls {far} in {within} and meets nothing; put it on a support"
        support = move.supports[0]
        if move.balanced:
            return "topples", (
                f"is only balanced on {support}, and tips at the least nudge; "
                "stand it on a face, or chock it"
            )
        if move.turn > _TIPPED:
            return "topples", (
                f"tips or rolls on {support}, and moves {far}; "
                "bring its centre of mass over a level support, or chock it"
            )
        if np.linalg.norm(np.delete(move.shift, up)) < -0.05 * move.shift[up]:
            return "drops", f"drops {far} onto {support}; lower it until it rests there"
        if np.linalg.norm(move.shift) < move.distance / 2 or move.turn > 1:
            return "rocks", f"rocks on {support}, and moves {far}; seat it flat on its support"
        return "slides", f"slides {far} on {support}; level the support, or raise the friction"


CHECKS = (Stable, Mass)
