"""The wording of a clash, shared by the checks that look for interpenetration."""

from __future__ import annotations

from dataclasses import replace

from sceneproof.basics import wording
from sceneproof.checks.outcome import Measurement
from sceneproof.checks.proof import concluded, curve_of
from sceneproof.collision.clashes import Clash
from sceneproof.collision.query import PosedPair
from sceneproof.geometry.search.goal import SearchGoal
from sceneproof.scene.layout import Part


def clash_measurement(clash: Clash, subject: str, target: str, when: str = "") -> Measurement:
    """The finding that one thing runs into another. `subject` and `target` are their paths."""
    parts = clash_parts(clash, subject, target)
    message = f"runs {wording.length(clash.depth)} into {target}{when}{parts}"
    if clash.is_duplicate:
        message = f"lies in the very place of {target}{when}; one may be a stray copy"
    found = Measurement(
        False,
        clash.depth,
        message,
        subject=subject,
        code="copy" if clash.is_duplicate else "overlap",
        other=target,
        mutual=clash.query.is_mutual(clash.subject, clash.target),
        mend=clash.overlap.move if clash.overlap else None,
    )
    return concluded_clash(clash, found)


def concluded_clash(clash: Clash, found: Measurement) -> Measurement:
    """`found` with the clash's time, place and curve; UNKNOWN if it was only not ruled out."""
    if clash.overlap:
        span = clash.query.span_of(clash.subject, clash.target)
        curve = curve_of("depth", clash.depth_at, span, max=clash.tolerance)
        found = replace(found, place=clash.overlap.point, curve=curve)
    return concluded(found, clash.worst, SearchGoal(0.0))


def clash_parts(clash: Clash, subject: str, target: str) -> str:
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
