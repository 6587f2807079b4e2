"""The wording of a clash, shared by the checks that look for interpenetration."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks.outcome import Observation, Point, as_point
from sceneproof.checks.pairing import Pairing
from sceneproof.checks.proof import concluded, curve_of
from sceneproof.collision import clashes as collision
from sceneproof.collision.query import PairQuery, PosedPair
from sceneproof.geometry.search.goal import Goal, Worst
from sceneproof.scene.layout import Part


def clash_observation(
    clash: collision.Clash, subject: str, target: str, when: str = ""
) -> Observation:
    """The finding that one thing runs into another. `subject` and `target` are their names."""
    parts = clash_parts(clash, subject, target)
    message = f"runs {wording.length(clash.depth)} into {target}{when}{parts}"
    if clash.is_duplicate:
        message = f"lies in the very place of {target}{when}; one may be a stray copy"
    seen = Observation(
        subject,
        Status.FAIL,
        message,
        "copy" if clash.is_duplicate else "overlap",
        measured=clash.depth,
        badness=clash.depth,
        other=target,
        mutual=clash.query.is_mutual(clash.subject, clash.target),
        mend=as_point(clash.overlap.move) if clash.overlap else None,
    )
    return concluded_clash(clash, seen)


def concluded_clash(clash: collision.Clash, seen: Observation) -> Observation:
    """`seen` with the clash's time, place and curve; UNKNOWN if it was only not ruled out."""
    seen = replace(seen, time=clash.worst.time)
    if clash.overlap:
        span = clash.query.span_of(clash.subject, clash.target)
        curve = curve_of("depth", clash.depth_at, span, max=clash.tolerance)
        seen = replace(seen, place=as_point(clash.overlap.point), curve=curve)
    return concluded(seen, clash.worst, Goal(0.0))


def clash_parts(clash: collision.Clash, subject: str, target: str) -> str:
    """The `parts_note` for the two parts that are deepest in each other."""
    if clash.overlap is None:
        return ""
    return parts_note(clash.posed, clash.overlap.piece_a, clash.overlap.piece_b, subject, target)


def parts_note(posed: PosedPair, piece_a: int, piece_b: int, subject: str, target: str) -> str:
    """` (its Leg against Top)`, where the subject or the target has several parts."""
    words = []
    if len(posed.mine) > 1 and (mine := _name_within(posed.mine[piece_a], subject)):
        words.append(f"its {mine}")
    if posed.target_has_many_parts and (theirs := _name_within(posed.theirs[piece_b], target)):
        words.append(f"against {theirs}")
    return f" ({' '.join(words)})" if words else ""


def _name_within(part: Part, owner: str) -> str:
    if part.name == owner:
        return part.path.rpartition("/")[2] if part.instance else ""
    return part.name.removeprefix(f"{owner}/")


@dataclass(frozen=True)
class Clash:
    found: collision.Clash
    subject: int
    target: int
    worst: Worst
    depth: float
    place: Point | None
    move: Point | None
    parts: str

    def observation(self, seen: Observation) -> Observation:
        return concluded_clash(self.found, seen)


def clashes(pairing: Pairing, tolerance: float, share: float = 0.0) -> Iterator[Clash]:
    subjects = [each.parts for each in pairing.subjects]
    targets = [each.parts for each in pairing.targets]
    is_same = pairing.targets is pairing.subjects
    query = PairQuery(subjects, subjects if is_same else targets, pairing.span, pairing.homes)
    for c in collision.find_clashes(query, tolerance, share):
        parts = clash_parts(c, pairing.subjects[c.subject].name, pairing.targets[c.target].name)
        place = as_point(c.overlap.point) if c.overlap else None
        move = as_point(c.overlap.move) if c.overlap else None
        yield Clash(c, c.subject, c.target, c.worst, c.depth, place, move, parts)


def overlap_observation(clash: Clash, pairing: Pairing, when: str) -> Observation:
    names = pairing.subjects[clash.subject].name, pairing.targets[clash.target].name
    return clash_observation(clash.found, *names, when)
