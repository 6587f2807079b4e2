"""A finding's measurement as lines. The picture, the 3D view and the layer all draw these."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sceneproof.acceptance.result import Finding, Requirement
from sceneproof.basics import wording
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import SLACK
from sceneproof.render.pen import AMBER, BLUE, GREEN, INK, RED, Color
from sceneproof.report import text

SUBJECT, OTHER, NAMED, MEASURE, MEND = RED, BLUE, AMBER, INK, GREEN
ZONE: Color = (116, 64, 168)


@dataclass(frozen=True, eq=False)
class Mark:
    kind: Literal["point", "segment", "arrow", "box"]
    points: Floats
    """One, two ends, or a least and a greatest corner."""
    label: str
    color: Color = MEASURE

    @property
    def length(self) -> float:
        return float(np.linalg.norm(self.points[-1] - self.points[0]))


def marks_of(row: Requirement, finding: Finding, subject_box: Floats | None) -> list[Mark]:
    """The most informative first."""
    marks, measured = [], _measured(row, finding)
    if finding.segment and finding.segment[0] != finding.segment[1]:
        ends = np.array(finding.segment)
        marks.append(Mark("segment", ends, wording.length(_rounded_length(ends[1] - ends[0]))))
    elif isinstance(finding.measured, list) and row.unit == "m" and subject_box is not None:
        marks += _dimensions(subject_box, finding.measured)
    place = finding.place or (finding.segment[0] if finding.segment else None)
    if place and not marks:
        marks.append(Mark("point", np.array([place]), measured))
    if finding.mend and any(finding.mend):
        move = np.array(finding.mend)
        start = place or (None if subject_box is None else subject_box.mean(axis=0))
        if start is not None and not (marks and _runs_along(marks[0], move)):
            label = f"move {wording.length(_rounded_length(move))}"
            marks.append(Mark("arrow", np.array([start, start + move]), label, MEND))
    if finding.box:
        marks.append(Mark("box", np.array(finding.box), "", ZONE))
    return marks


def headline(row: Requirement, finding: Finding) -> str:
    """`measured 4 mm, wanted at least 50 mm`; empty where there is no such pair."""
    measured = _measured(row, finding)
    return f"measured {measured}, wanted {row.wanted}" if measured and row.wanted else ""


def _measured(row: Requirement, finding: Finding) -> str:
    """Empty without a unit, since a bare number beside a ring would say nothing."""
    return text.quantity(finding.measured, row.unit) if row.unit else ""


def _rounded_length(vector: Floats) -> float:
    return float(f"{np.linalg.norm(vector):.4g}")


def _runs_along(mark: Mark, move: Floats) -> bool:
    """Whether the move is much the same as the segment, so that its arrow would only cover it."""
    run = mark.points[-1] - mark.points[0]
    apart = min(np.linalg.norm(run - move), np.linalg.norm(run + move))
    return mark.kind == "segment" and bool(apart < 0.25 * mark.length)


def _dimensions(box: Floats, sides: list[float]) -> list[Mark]:
    """Three edges of the box, if that is the box that was measured."""
    if len(sides) != 3 or not np.allclose(box[1] - box[0], sides, rtol=1e-4, atol=SLACK):
        return []
    marks = []
    for axis, side in enumerate(sides):
        ends = np.array([(box[1, 0], box[0, 1], box[0, 2])] * 2)
        ends[:, axis] = box[:, axis]
        if side > SLACK:
            marks.append(Mark("segment", ends, f"{wording.AXES[axis]} {wording.length(side)}"))
    return marks
