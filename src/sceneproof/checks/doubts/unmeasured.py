"""Geometry that cannot be measured leaves a row open only if it could change the answer."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from sceneproof.basics.statuses import NextAction
from sceneproof.checks.doubts.base import Cause, MeasuredRow
from sceneproof.checks.doubts.wording import Blame, lead
from sceneproof.checks.outcome import Measurement, severity_of
from sceneproof.geometry.mesh import box_mesh
from sceneproof.scene.islands import polygons_of_triangles
from sceneproof.scene.layout import Part
from sceneproof.scene.rereading import Reading, key_of
from sceneproof.scene.shapes import Unmeasurable

_CODE = "unmeasurable"
_REMEDY = "deliver it as a sound mesh, or subtract it from the selection"


def bound_unmeasured(row: MeasuredRow, measure: Callable[[Reading], MeasuredRow]) -> None:
    """The row was measured without such geometry. Here its box takes its place."""
    check = row.check
    if check.reads != "surfaces" or _CODE in check.settles:
        return
    shapes = {x: x.shape for each, _ in row.things for x in each.unmeasured}
    if not shapes:
        return
    effect = check.more_geometry()
    causes, unbounded, boxes = [], [], {}
    for part, shape in shapes.items():
        assert isinstance(shape, Unmeasurable)
        causes.append(Cause(part.path, f"{shape.reason} and cannot be measured", part))
        if shape.box is None or effect == "unknown":
            unbounded.append(causes[-1])
        else:
            boxes[key_of(part)] = {"shape": polygons_of_triangles(box_mesh(shape.box))}
    boxed = measure(Reading(boxes)) if boxes else None
    row.outcome.measurements = list(_bounded(row, boxed, causes, unbounded))
    if boxed and row.outcome.inspected == 0:
        row.outcome.inspected = boxed.outcome.inspected


def _bounded(
    row: MeasuredRow, boxed: MeasuredRow | None, causes: list[Cause], unbounded: list[Cause]
) -> Iterator[Measurement]:
    effect, blame = row.check.more_geometry(), Blame(row, causes)
    found = row.outcome.measurements
    named = {each.subject for each in found}
    lost = [x.path for x, is_own in row.things if is_own and not x.parts and x.path not in named]
    lost = [] if row.outcome.together else lost
    worst: dict[str, Measurement] = {}
    for each in sorted(boxed.outcome.measurements if boxed else (), key=severity_of):
        worst[each.subject] = each
        worst |= {each.other: each} if each.mutual and each.other else {}
    confined = row.confined_to(unbounded) if unbounded else {}
    for each in (*found, *(Measurement(None, subject=path, code="no-pair") for path in lost)):
        other = worst.get(each.subject)
        cause = confined.get(each.subject) if confined else next(iter(unbounded), None)
        if each.holds:
            is_open = effect != "helps" and bool(cause or (other and not other.holds))
        elif each.holds is None:
            is_open = each.code == "no-pair"
            if is_open and effect == "harms" and other and other.holds and not cause:
                is_open, each = False, replace(other, subject=each.subject)
        else:
            is_open = effect != "harms" and _may_be_met(each, other, bool(cause), row)
        yield _opened(each, cause or blame.of(other or each)) if is_open else each


def _may_be_met(
    failure: Measurement, boxed: Measurement | None, is_unbounded: bool, row: MeasuredRow
) -> bool:
    """Whether the geometry might be what meets the requirement."""
    if failure.code in ("absent", "empty-selection"):
        return False
    if is_unbounded:
        return row.check.more_geometry() == "helps" or row.check.needs_some
    if boxed is None:
        return False
    is_nearer = boxed.badness < failure.badness and not row.check.measures_contact
    return boxed.holds is not False or boxed.code != failure.code or is_nearer


def _opened(found: Measurement, cause: Cause) -> Measurement:
    message = f"{lead(found.subject, cause)}; {_REMEDY}"
    if found.holds is False:
        message = f"{found.message}; but it {message}"
    holds = False if _is_broken(cause.part) else None
    action = NextAction.REPAIR_SCENE if holds is False else None
    measured = found.measured if holds is None else None
    return replace(
        found,
        holds=holds,
        measured=measured,
        code=_CODE,
        message=message,
        mend=None,
        action=action,
    )


def _is_broken(part: Part | None) -> bool:
    """Invalid data is for the producer to mend, and no question for the owner."""
    return part is not None and isinstance(part.shape, Unmeasurable) and part.shape.broken
