"""Subjects that must stay against some target."""

import math
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.base import Effect
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Curve, Measurement, worst_of
from sceneproof.checks.pairing import PairCheck, Pairing
from sceneproof.checks.parameters import MILLIMETRE, Length
from sceneproof.checks.proof import concluded, curve_of
from sceneproof.collision.broad_phase import MOST_PARTS_COMPARED, BroadPhase
from sceneproof.collision.narrow_phase import GapSearch
from sceneproof.collision.query import tessellation_error
from sceneproof.collision.rigid_groups import topology_changes
from sceneproof.collision.swept_bodies import CompoundBody, SweptBody
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import union
from sceneproof.geometry.motion.timeline import Span, common_span, grid
from sceneproof.geometry.search.worst_case import SearchGoal
from sceneproof.geometry.tolerances import COPLANAR, DISTANCE_PRECISION, SLACK


@dataclass(frozen=True)
class Stretch:
    """All that one subject shows through a span in which none of it appears or vanishes."""

    bodies: list[SweptBody]
    span: Span
    subject: int
    targets: BroadPhase
    pairing: Pairing
    sides: Floats
    """Of the subject's box, each at its least."""
    tolerance: float
    is_special: bool

    def target_path(self, proxy: int) -> str:
        return str(self.pairing.targets[self.targets.owners[proxy]].path)

    def curve(self, label: str, value_at: Callable[[float, bool], float]) -> Curve | None:
        def at(time: float) -> float | None:
            value = value_at(time, self.span.open and time >= self.span.end)
            return value if math.isfinite(value) else None

        moves = self.targets.moving or any(each.moves for each in self.bodies)
        return curve_of(label, at, self.span, max=self.tolerance) if moves else None


class ContactCheck(PairCheck):
    """Its default tolerance shrinks with the subject, or a small one could hide within it."""

    needs_some, unit = True, "m"
    usual_tolerance: ClassVar[float]

    tolerance: Length | None = None

    @abstractmethod
    def measure_stretch(self, stretch: Stretch, job: Job) -> Measurement: ...

    @abstractmethod
    def tolerance_beside(self, sides: Floats, up: int) -> float:
        """What is small beside a subject whose box has these sides."""

    def special_subjects(self, job: Job) -> Iterable[str]:
        """The paths of those for which more than geometry decides."""
        return ()

    @property
    def _widest(self) -> float:
        return self.usual_tolerance if self.tolerance is None else self.tolerance

    @property
    def allowed(self) -> str:
        return wording.length(self._widest)

    def wanted(self) -> str:
        return f"at most {self.allowed}"

    def _tolerance(self, sides: Floats, up: int) -> float:
        if self.tolerance is not None:
            return self.tolerance
        # Two digits, so that a finding gives a round limit.
        return min(self._widest, float(f"{max(self.tolerance_beside(sides, up), COPLANAR):.2g}"))

    def compare(self, pairing: Pairing, job: Job) -> Iterable[Measurement]:
        error = tessellation_error(self._widest)
        subjects, targets = pairing.query.broad_phases(error)
        proxies: list[list[int]] = [[] for _ in pairing.subjects]
        for proxy, owner in enumerate(subjects.owners.tolist()):
            proxies[owner].append(proxy)
        stretches = [
            [
                (span, _least_sides(shown, span))
                for span in job.span.split(topology_changes(subject.parts))
                if (shown := _shown(subjects.swept_bodies(own), span))
            ]
            for subject, own in zip(pairing.subjects, proxies, strict=True)
        ]
        up, special = job.scene.up, set(self.special_subjects(job))
        least = min(self._tolerance(sides, up) for each in stretches for _, sides in each)
        if tessellation_error(least) < error:
            subjects, targets = pairing.query.broad_phases(tessellation_error(least))
        passed: dict[Hashable, Measurement] = {}
        for index, subject in enumerate(pairing.subjects):
            is_special = subject.path in special
            key = (
                None if is_special else self._arrangement(proxies[index], subjects, targets, index)
            )
            if key in passed:
                yield replace(passed[key], subject=subject.path, other=None, place=None)
                continue
            bodies = subjects.swept_bodies(proxies[index])
            worst = worst_of(
                self.measure_stretch(
                    Stretch(
                        _shown(bodies, span),
                        span,
                        index,
                        targets,
                        pairing,
                        sides,
                        self._tolerance(sides, up),
                        is_special,
                    ),
                    job,
                )
                for span, sides in stretches[index]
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
        near = targets.near(box, 2 * self._widest + SLACK, span.start, span.end, subject)
        if not near or len(near) > MOST_PARTS_COMPARED or near[-1] >= targets.static_count:
            return None
        origin = subjects.static.origin(mine[0])
        own = subjects.static.congruence_key(mine, origin)
        return own, targets.static.congruence_key(near, origin)


def _shown(bodies: list[SweptBody], span: Span) -> list[SweptBody]:
    return [each for each in bodies if common_span(each.span, span)]


def _least_sides(bodies: list[SweptBody], span: Span) -> Floats:
    whole = CompoundBody(bodies, span)
    boxes = whole.boxes(grid(whole.keys, span.start, span.end)[: -1 if span.open else None])
    return np.asarray((boxes[:, 1] - boxes[:, 0]).min(axis=0))


class Touches(ContactCheck):
    """Each subject is always within `tolerance` of some target."""

    kind, measures, continuous = "touches", "largest gap", True
    example = "select: /World/Pipe, target: /World/Nozzle"
    usual_tolerance = MILLIMETRE

    tolerance: Length | None = None
    """The widest gap that counts as touching. By default 1 mm, or 5% of the diagonal of a subject
    that is under 20 mm across."""

    def tolerance_beside(self, sides: Floats, up: int) -> float:
        return float(np.linalg.norm(sides)) / 20

    def sentence(self) -> str:
        return f"{self.select} touches {self.target} within {self.allowed}"

    def more_geometry(self) -> Effect:
        return "helps"

    def measure_stretch(self, stretch: Stretch, job: Job) -> Measurement:
        allowed = stretch.tolerance
        goal = SearchGoal(allowed + SLACK, max(DISTANCE_PRECISION, allowed / 10))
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
            f"is {wording.length(worst.value)} from {other}{when}; "
            f"wanted: at most {wording.length(allowed)}",
            code="apart",
            place=(gap.on_a + gap.on_b) / 2,
            mend=gap.on_b - gap.on_a,
            segment=(gap.on_a, gap.on_b),
            curve=stretch.curve("gap", search.value),
            other=other,
        )
        return concluded(failure, worst, goal)
