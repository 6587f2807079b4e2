"""Candidate requirements on a robot: how many links and joints, what they weigh, how they move."""

from collections.abc import Iterator

from sceneproof.advisers.candidates import Candidate, try_out
from sceneproof.checks.context import Context
from sceneproof.report.kinematics import JointSummary, LinkSummary

_COUNTED = {
    "links": "//{hasAPI:PhysicsRigidBodyAPI}",
    "joints": "//{isa:PhysicsJoint}",
    "articulation-roots": "//{hasAPI:PhysicsArticulationRootAPI}",
}
_MASS_MARGIN = 0.01
_GRAM = 0.001


def counts(context: Context) -> Iterator[tuple[str, Candidate]]:
    for name, select in _COUNTED.items():
        written: Candidate = {"check": "count", "select": select}
        if (row := try_out(written | {"min": 1}, context)) and row.measured:
            yield name, written | {"equals": row.measured}


def masses(link: LinkSummary) -> list[Candidate]:
    """A frame, which weighs nothing, may weigh a gram."""
    if link.mass is None:
        return []
    low, high = (float(f"{link.mass * (1 + side * _MASS_MARGIN):.4g}") for side in (-1, 1))
    limits = {"min": low, "max": high} if low else {"max": _GRAM}
    return [{"check": "mass", "select": link.path, **limits}]


def joint(summary: JointSummary) -> list[Candidate]:
    written: Candidate = {"check": "joint", "select": summary.path, "type": summary.type}
    written["bodies"] = [body or "world" for body in summary.bodies]
    if summary.axis and summary.limits:
        axis = [round(each, 3) + 0.0 for each in summary.axis]
        along = [f"{'+' if x > 0 else '-'}{name}" for x, name in zip(axis, "xyz", strict=True) if x]
        written["axis"] = axis if along[1:] else along[0]
        digits = 2 if summary.type == "revolute" else 4
        ends = [None if end is None else round(end, digits) + 0.0 for end in summary.limits]
        written["limits"] = "none" if ends == [None, None] else ends
    return [written]
