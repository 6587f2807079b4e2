"""Subjects that must be borne by their targets."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import ClassVar

import numpy as np

from sceneproof.basics import wording
from sceneproof.basics.statuses import NextAction
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement
from sceneproof.checks.parameters import MILLIMETRE, Length
from sceneproof.checks.proof import concluded
from sceneproof.checks.space.contact import ContactCheck, Stretch
from sceneproof.collision.support_search import Centre, Support, SupportSearch
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import COPLANAR, JUST_BEFORE, SLACK
from sceneproof.scene.expressions import lineage
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Subject

_HEIGHT_SHARE, _DIAGONAL_SHARE, _SUNK_SHARE = 1 / 20, 1 / 200, 1 / 4
_MASS_ATTRIBUTES = frozenset(("physics:mass", "physics:density", "physics:centerOfMass"))


class RestsOn(ContactCheck):
    """Each subject is borne by the targets: it neither floats, nor has sunk in, nor would tip off.

    Its contacts are wherever it is within `tolerance` of a target beneath it. Those with all the
    targets together must surround the point beneath its centre of mass. Friction is not judged.

    The density is taken to be even. Where masses are authored it must be borne by those too, and
    if it is borne only by those it is UNKNOWN. So is a subject with a piece that hovers.
    """

    kind, measures = "rests_on", "vertical gap or depth"
    example = "select: /World/Crate_*, target: /World/Pallet"
    usual_tolerance = 10 * MILLIMETRE
    bears_subjects: ClassVar[bool] = True

    tolerance: Length | None = None
    """How far it may float or sink. By default 10 mm, and less for a small subject: 5% of its
    height, or 0.5% of its diagonal if that is more. It may then sink a quarter of its height at
    most."""

    def sentence(self) -> str:
        return f"{self.select} rests on {self.target} within {self.allowed}"

    def tolerance_beside(self, sides: Floats, up: int) -> float:
        return max(_HEIGHT_SHARE * sides[up], _DIAGONAL_SHARE * float(np.linalg.norm(sides)))

    def special_subjects(self, job: Job) -> Iterable[str]:
        return _with_authored_mass(job.scene)

    def measure_stretch(self, stretch: Stretch, job: Job) -> Measurement:
        even = self._search(stretch, job)
        if not stretch.is_special or (even.holds is False and even.code != "tips"):
            return even
        if (centre := _authored_centre(stretch, job.scene)) is None:
            return even
        authored = self._search(stretch, job, centre)
        if not authored.holds or even.holds is not False:
            return even if authored.holds else authored
        message = f"is borne only by its authored masses. At an even density it {even.message}"
        return even.doubted("borne-by-mass", message, action=NextAction.REVIEW_FINDING)

    def _search(self, stretch: Stretch, job: Job, centre: Centre | None = None) -> Measurement:
        up, gap = job.scene.up, stretch.tolerance
        depth = gap
        if self.tolerance is None:
            depth = min(gap, max(_SUNK_SHARE * stretch.sides[up], COPLANAR))
        search = SupportSearch(
            stretch.bodies, stretch.targets, stretch.subject, up, gap, depth, centre
        )
        worst = search.settle(stretch.span)
        if worst.value <= search.goal.limit:
            return concluded(Measurement(False, worst.value), worst, search.goal)
        time, moment = worst.time, search.worst_moment
        fault = Measurement(False, None, badness=worst.value, time=time)
        if not math.isfinite(worst.value) or (support := search.support(*moment)) is None:
            message = f"has nothing of {self.target} beneath it{job.when(time)}"
            return replace(fault, message=message, code="unsupported", place=search.centre(*moment))
        height, other = support.hit.height, stretch.target_path(support.proxy)
        fault = replace(fault, measured=abs(height), other=other)
        if abs(height) <= search.goal.limit and not search.is_sunk(support):
            return _tipping(fault, search, support, up, job.when(time))
        amount, rise = wording.length(abs(height)), height * np.eye(3)[up]
        how = f"floats {amount} above" if height > 0 else f"is sunk {amount} into"
        allowed = wording.length(gap if height > 0 else depth)
        return replace(
            fault,
            message=f"{how} {other}{job.when(time)}; wanted: at most {allowed}",
            code="floats" if height > 0 else "sunk",
            place=support.hit.point,
            mend=-rise,
            segment=(support.hit.point, support.hit.point + rise),
            curve=stretch.curve("gap or depth", search.height),
        )


def _tipping(
    fault: Measurement, search: SupportSearch, support: Support, up: int, when: str
) -> Measurement:
    centre = search.centre(*search.worst_moment)
    move = search.overhang(support, centre)
    inwards = np.roll(np.append(0.0, np.zeros(2) if move is None else move), up)
    beneath = np.where(np.arange(3) == up, support.hit.point, centre)
    amount = wording.length(max(round(float(np.linalg.norm(inwards)), 4), SLACK))
    message = (
        f"would tip off {fault.other}{when}: its centre of mass is {amount} outside its contacts; "
        "move it over them, or name what else bears it in `target`"
    )
    return replace(
        fault, message=message, code="tips", place=beneath, segment=(beneath, beneath + inwards)
    )


def _with_authored_mass(scene: Scene) -> set[str]:
    """The prims with a mass, a density or a centre of mass at or beneath them."""
    nodes = scene.layout.nodes.values()
    weighed = (node.path for node in nodes if not _MASS_ATTRIBUTES.isdisjoint(node.names))
    return {above for path in weighed for above in lineage(path)}


def _authored_centre(stretch: Stretch, scene: Scene) -> Centre | None:
    """None if the masses cannot be read, which `delivery.physics` reports."""
    from sceneproof.physics.properties import PhysicalProperties
    from sceneproof.scene.kinematics import Untranslatable

    subject: Subject = stretch.pairing.subjects[stretch.subject]
    parts = subject.parts_at(stretch.span.start)

    @cache
    def centre(time: float, before: bool) -> Floats | None:
        moment = max(time - before * JUST_BEFORE, stretch.span.start)
        inertia = PhysicalProperties(scene, moment).inertia(subject.prim, parts, subject.path)
        return None if inertia is None else inertia.centre

    try:
        first = centre(stretch.span.start, False)
    except Untranslatable:
        return None
    if first is None:
        return None
    return lambda time, before: first if (found := centre(time, before)) is None else found
