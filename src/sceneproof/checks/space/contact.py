"""Subjects that must stay against some target."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Hashable, Iterable
from dataclasses import replace

import numpy as np

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks.base import worst_of
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Curve, Observation, as_point
from sceneproof.checks.pairing import PairCheck, Pairing
from sceneproof.checks.parameters import MILLIMETRE, SLACK, Length
from sceneproof.checks.proof import concluded, curve_error, curve_of
from sceneproof.collision.broad_phase import BroadPhase
from sceneproof.collision.contact_searches import Farthest, SupportGap
from sceneproof.collision.pairs import overlap_of
from sceneproof.collision.rigid_groups import switches
from sceneproof.collision.swept_bodies import CompoundBody, SweptBody
from sceneproof.geometry.boxes import union
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.search.bisection import Bisection
from sceneproof.geometry.search.goal import Goal

_MOST_PARTS_COMPARED = 64


class _Against(PairCheck):
    needs_some, unit = True, "m"

    tolerance: Length = MILLIMETRE
    """The widest gap that counts as touching."""

    def wanted(self) -> str:
        return f"at most {wording.length(self.tolerance)}"

    @abstractmethod
    def hold(
        self,
        members: list[SweptBody],
        span: Span,
        home: int,
        targets: BroadPhase,
        of: Pairing,
        job: Job,
    ) -> Observation:
        """`members` are all that subject number `home` shows through the span."""

    def compare(self, pairing: Pairing, job: Job) -> Iterable[Observation]:
        subjects, targets = pairing.crowds(curve_error(self.tolerance))
        units: list[list[int]] = [[] for _ in pairing.subjects]
        for unit, owner in enumerate(subjects.owners.tolist()):
            units[owner].append(unit)
        passed: dict[Hashable, Observation] = {}
        for home, subject in enumerate(pairing.subjects):
            key = self._arrangement(units[home], subjects, targets, home)
            if key in passed:
                yield replace(passed[key], subject=subject.name, other=None, place=None)
                continue
            presences = subjects.presences(units[home])
            seen = [
                self.hold(members, span, home, targets, pairing, job)
                for span in job.span.split(switches(subject.parts))
                if (members := [each for each in presences if overlap_of(each.span, span)])
            ]
            yield (worst := worst_of(seen))
            if key is not None and worst.status is Status.PASS:
                passed[key] = worst

    def _curve(
        self,
        label: str,
        search: Bisection,
        members: list[SweptBody],
        span: Span,
        targets: BroadPhase,
    ) -> Curve | None:
        def at(time: float) -> float | None:
            value = search.value(time, span.open and time >= span.end)
            return value if math.isfinite(value) else None

        moves = targets.movers or any(each.moves for each in members)
        return curve_of(label, at, span, max=self.tolerance) if moves else None

    def _arrangement(
        self, mine: list[int], subjects: BroadPhase, targets: BroadPhase, home: int
    ) -> Hashable | None:
        """Equal for standing subjects that lie alike against standing targets."""
        if len(mine) > _MOST_PARTS_COMPARED or mine[-1] >= subjects.first_mover:
            return None
        box, span = union(subjects.still.boxes[mine])[None], subjects.span
        near = targets.near(box, 2 * self.tolerance + SLACK, span.start, span.end, home)
        if not near or len(near) > _MOST_PARTS_COMPARED or near[-1] >= targets.first_mover:
            return None
        origin = subjects.still.origin(mine[0])
        return subjects.still.arrangement(mine, origin), targets.still.arrangement(near, origin)


class Touches(_Against):
    """Each subject is always within `tolerance` of some target."""

    kind, measures, continuous = "touches", "largest gap", True
    example = "select: /World/Pipe, target: /World/Nozzle"

    def sentence(self) -> str:
        return f"{self.select} touches {self.target} within {wording.length(self.tolerance)}"

    def hold(
        self,
        members: list[SweptBody],
        span: Span,
        home: int,
        targets: BroadPhase,
        of: Pairing,
        job: Job,
    ) -> Observation:
        goal = Goal(self.tolerance + SLACK, precision=max(1e-4, self.tolerance / 10))
        search = Farthest(members, targets, home, goal)
        worst = search.run([span])
        when = job.when(worst.time)
        seen = Observation(
            of.subjects[home].name, Status.FAIL, badness=worst.value, time=worst.time
        )
        if (touch := search.touch(worst.time)) is None:
            message = f"touches nothing{when}: no target is shown then"
            return concluded(replace(seen, message=message, code="no-target"), worst, goal)
        gap, other = touch.gap, of.targets[targets.owners[touch.unit]].name
        seen = replace(
            seen,
            message=f"is {wording.length(worst.value)} from {other}{when}; wanted: {self.wanted()}",
            code="apart",
            measured=worst.value,
            other=other,
            place=as_point((gap.on_a + gap.on_b) / 2),
            mend=as_point(gap.on_b - gap.on_a),
            segment=(as_point(gap.on_a), as_point(gap.on_b)),
            curve=self._curve("gap", search, members, span, targets),
        )
        return concluded(seen, worst, goal)


class RestsOn(_Against):
    """A target is directly beneath each subject and touches it, and it has not sunk in."""

    kind, measures = "rests_on", "vertical gap or depth"
    example = "select: /World/Crate_*, target: /World/Pallet"

    tolerance: Length = 10 * MILLIMETRE
    """How far it may float or sink."""

    def sentence(self) -> str:
        return f"{self.select} rests on {self.target} within {wording.length(self.tolerance)}"

    def hold(
        self,
        members: list[SweptBody],
        span: Span,
        home: int,
        targets: BroadPhase,
        of: Pairing,
        job: Job,
    ) -> Observation:
        goal, up = Goal(self.tolerance + SLACK, max(5e-4, self.tolerance / 10)), job.scene.up
        search = SupportGap(members, targets, home, goal, up)
        worst = search.run([span])
        when = job.when(worst.time)
        seen = Observation(
            of.subjects[home].name, Status.FAIL, badness=worst.value, time=worst.time
        )
        if worst.value <= goal.limit:
            return concluded(replace(seen, measured=worst.value), worst, goal)
        landing = search.landing(worst.time) if math.isfinite(worst.value) else None
        if landing is None:
            box = CompoundBody(members, span).boxes(np.array([worst.time]))[0]
            message = f"has nothing of {self.target} beneath it{when}"
            return replace(seen, message=message, code="unsupported", place=as_point(box.mean(0)))
        fall, other = landing[0], of.targets[targets.owners[landing[1]]].name
        amount = wording.length(worst.value)
        fault = f"floats {amount} above" if fall.height > 0 else f"is sunk {amount} into"
        return replace(
            seen,
            message=f"{fault} {other}{when}; wanted: {self.wanted()}",
            code="floats" if fall.height > 0 else "sunk",
            measured=worst.value,
            other=other,
            place=as_point(fall.point),
            mend=as_point(-fall.height * np.eye(3)[up]),
            segment=(as_point(fall.point), as_point(fall.point + fall.height * np.eye(3)[up])),
            curve=self._curve("gap or depth", search, members, span, targets),
        )
