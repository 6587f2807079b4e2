"""Subjects that must stay against some target."""

import math
from abc import abstractmethod
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.base import Effect, ToleranceCheck
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Curve, Measurement, worst_of
from sceneproof.checks.pairing import PairCheck, Pairing
from sceneproof.checks.parameters import MILLIMETRE, Length
from sceneproof.checks.proof import concluded, curve_of
from sceneproof.collision.broad_phase import MOST_PARTS_COMPARED, BroadPhase
from sceneproof.collision.narrow_phase import GapSearch, SupportSearch
from sceneproof.collision.query import tessellation_error
from sceneproof.collision.rigid_groups import topology_changes
from sceneproof.collision.swept_bodies import CompoundBody, SweptBody
from sceneproof.geometry.boxes import union
from sceneproof.geometry.motion.timeline import Span, common_span
from sceneproof.geometry.search.worst_case import Bisection, SearchGoal
from sceneproof.geometry.tolerances import DISTANCE_PRECISION, DROP_PRECISION, SLACK


@dataclass(frozen=True)
class _Stretch:
    """All that one subject shows through a span in which none of it appears or vanishes."""

    bodies: list[SweptBody]
    span: Span
    subject: int
    targets: BroadPhase
    pairing: Pairing

    def target_path(self, proxy: int) -> str:
        return str(self.pairing.targets[self.targets.owners[proxy]].path)

    def curve(self, label: str, search: Bisection, limit: float) -> Curve | None:
        def at(time: float) -> float | None:
            value = search.value(time, self.span.open and time >= self.span.end)
            return value if math.isfinite(value) else None

        moves = self.targets.moving or any(each.moves for each in self.bodies)
        return curve_of(label, at, self.span, max=limit) if moves else None


class _ContactCheck(PairCheck, ToleranceCheck):
    needs_some = True

    tolerance: Length = MILLIMETRE
    """The widest gap that counts as touching."""

    @abstractmethod
    def measure_stretch(self, stretch: _Stretch, job: Job) -> Measurement: ...

    def compare(self, pairing: Pairing, job: Job) -> Iterable[Measurement]:
        subjects, targets = pairing.query.broad_phases(tessellation_error(self.tolerance))
        proxies: list[list[int]] = [[] for _ in pairing.subjects]
        for proxy, owner in enumerate(subjects.owners.tolist()):
            proxies[owner].append(proxy)
        passed: dict[Hashable, Measurement] = {}
        for index, subject in enumerate(pairing.subjects):
            key = self._arrangement(proxies[index], subjects, targets, index)
            if key in passed:
                yield replace(passed[key], subject=subject.path, other=None, place=None)
                continue
            bodies = subjects.swept_bodies(proxies[index])
            worst = worst_of(
                self.measure_stretch(_Stretch(shown, span, index, targets, pairing), job)
                for span in job.span.split(topology_changes(subject.parts))
                if (shown := [each for each in bodies if common_span(each.span, span)])
            )
            yield replace(worst, subject=subject.path)
            if key is not None and worst.holds:
                passed[key] = worst

    def _arrangement(
        self, mine: list[int], subjects: BroadPhase, targets: BroadPhase, subject: int
    ) -> Hashable | None:
        """A key that is equal for static subjects that lie alike against static targets."""
        if len(mine) > MOST_PARTS_COMPARED or mine[-1] >= subjects.static_count:
            return None
        box, span = union(subjects.static.boxes[mine])[None], subjects.span
        near = targets.near(box, 2 * self.tolerance + SLACK, span.start, span.end, subject)
        if not near or len(near) > MOST_PARTS_COMPARED or near[-1] >= targets.static_count:
            return None
        origin = subjects.static.origin(mine[0])
        own = subjects.static.congruence_key(mine, origin)
        return own, targets.static.congruence_key(near, origin)


class Touches(_ContactCheck):
    """Each subject is always within `tolerance` of some target."""

    kind, measures, continuous = "touches", "largest gap", True
    example = "select: /World/Pipe, target: /World/Nozzle"

    def sentence(self) -> str:
        return f"{self.select} touches {self.target} within {self.allowed}"

    def more_geometry(self) -> Effect:
        return "helps"

    def measure_stretch(self, stretch: _Stretch, job: Job) -> Measurement:
        goal = SearchGoal(self.tolerance + SLACK, max(DISTANCE_PRECISION, self.tolerance / 10))
        search = GapSearch(stretch.bodies, stretch.targets, stretch.subject, goal)
        worst = search.run([stretch.span])
        when = job.when(worst.time)
        if (touch := search.nearest_target(worst.time)) is None:
            message = f"touches nothing{when}: no target is shown then"
            alone = Measurement(False, None, message, worst.value, code="no-target")
            return concluded(alone, worst, goal)
        gap, other = touch.gap, stretch.target_path(touch.proxy)
        failure = Measurement(
            False,
            worst.value,
            f"is {wording.length(worst.value)} from {other}{when}; wanted: {self.wanted()}",
            code="apart",
            place=(gap.on_a + gap.on_b) / 2,
            mend=gap.on_b - gap.on_a,
            segment=(gap.on_a, gap.on_b),
            curve=stretch.curve("gap", search, self.tolerance),
            other=other,
        )
        return concluded(failure, worst, goal)


class RestsOn(_ContactCheck):
    """A target is directly beneath each subject and touches it, and it has not sunk in."""

    kind, measures = "rests_on", "vertical gap or depth"
    example = "select: /World/Crate_*, target: /World/Pallet"

    tolerance: Length = 10 * MILLIMETRE
    """How far it may float or sink."""

    def sentence(self) -> str:
        return f"{self.select} rests on {self.target} within {self.allowed}"

    def measure_stretch(self, stretch: _Stretch, job: Job) -> Measurement:
        goal = SearchGoal(self.tolerance + SLACK, max(DROP_PRECISION, self.tolerance / 10))
        search = SupportSearch(stretch.bodies, stretch.targets, stretch.subject, goal, job.scene.up)
        worst = search.run([stretch.span])
        gap, time = worst.value, worst.time
        if gap <= goal.limit:
            return concluded(Measurement(False, gap), worst, goal)
        landing = search.support(time) if math.isfinite(gap) else None
        if landing is None:
            centre = CompoundBody(stretch.bodies, stretch.span).boxes(np.array([time]))[0].mean(0)
            message = f"has nothing of {self.target} beneath it{job.when(time)}"
            return Measurement(
                False, None, message, gap, code="unsupported", place=centre, time=time
            )
        fall, other = landing[0], stretch.target_path(landing[1])
        amount, rise = wording.length(gap), fall.height * np.eye(3)[job.scene.up]
        fault = f"floats {amount} above" if fall.height > 0 else f"is sunk {amount} into"
        return Measurement(
            False,
            gap,
            f"{fault} {other}{job.when(time)}; wanted: {self.wanted()}",
            code="floats" if fall.height > 0 else "sunk",
            place=fall.point,
            mend=-rise,
            segment=(fall.point, fall.point + rise),
            curve=stretch.curve("gap or depth", search, self.tolerance),
            other=other,
            time=time,
        )
