"""Measures a row on each reading of the scene that its doubts give, and joins the results."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from sceneproof.basics.statuses import NextAction
from sceneproof.checks.context import Context, Job
from sceneproof.checks.doubts.base import Doubt, DoubtKind, MeasuredRow
from sceneproof.checks.doubts.identity import EmptiedThing, LooseBody, SwappedMatches, UnmarkedGroup
from sceneproof.checks.doubts.moved import MovedByScene, UnseenCollider
from sceneproof.checks.doubts.presence import Intermittent, Transparent, UndrawnMatch
from sceneproof.checks.doubts.readers import DrawMode, OverriddenDefault
from sceneproof.checks.doubts.setting import (
    KeysOutsideRange,
    OddGravity,
    SharedFile,
    UnconvertedMotion,
)
from sceneproof.checks.doubts.stand_ins import DetachedPiece, Faint, Namesakes
from sceneproof.checks.doubts.strays import StrayPiece, ThinMember
from sceneproof.checks.doubts.surfaces import (
    CoarseTessellation,
    ConvertedCurves,
    DisplacedSurface,
    RawTriangles,
    UnstatedScheme,
)
from sceneproof.checks.doubts.unmeasured import bound_unmeasured
from sceneproof.checks.doubts.unsealed import Unsealed
from sceneproof.checks.doubts.wording import Blame, lead
from sceneproof.checks.outcome import Measurement, Outcome, severity_of
from sceneproof.scene.coarseness import coarse_shapes
from sceneproof.scene.layout import Part
from sceneproof.scene.rereading import Reading

if TYPE_CHECKING:
    from sceneproof.checks.base import Check

KINDS: tuple[DoubtKind, ...] = (
    OverriddenDefault(),
    DrawMode(),
    UndrawnMatch(),
    EmptiedThing(),
    LooseBody(),
    SwappedMatches(),
    Intermittent(),
    KeysOutsideRange(),
    OddGravity(),
    Transparent(),
    Faint(),
    StrayPiece(),
    ThinMember(),
    UnmarkedGroup(),
    Unsealed(),
    DetachedPiece(),
    Namesakes(),
    RawTriangles(),
    UnstatedScheme(),
    DisplacedSurface(),
    CoarseTessellation(),
    ConvertedCurves(),
    MovedByScene(),
    UnseenCollider(),
    SharedFile(),
    UnconvertedMotion(),
)
"""Each is also looked for in the other readings of those before it: a post that is revealed may
state no scheme, and a speck may hang on a transparent rod."""
DOUBT_CODES = frozenset(kind.code for kind in KINDS)
_ABOUT_DRAWING = (Transparent.code, UnstatedScheme.code, DisplacedSurface.code)
"""These leave a collider in no doubt."""


class _Step(NamedTuple):
    """One doubt on the way from the scene as authored to a reading."""

    kind: DoubtKind
    doubt: Doubt
    blame: Blame


def weigh(check: Check, context: Context) -> Outcome:
    """The row as authored, in which a subject passes only if it does on every reading.

    Single doubts go before their combinations, and a subject keeps the first that breaks it.
    """
    authored = _measure(check, context)
    while check.hidden == "include" and (guides := _named_guides(authored.job)):
        context = context.read_as(Reading(added=guides))
        authored = _measure(check, context)
    settled = check.settles + (_ABOUT_DRAWING if check.geometry == "collision" else ())
    outcome = replace(authored.outcome, measurements=list(authored.outcome.measurements))
    if outcome.inspected == 0 and not all(each.holds for each in outcome.measurements):
        return outcome
    waiting: deque[tuple[Context, MeasuredRow, int, tuple[_Step, ...]]] = deque()
    waiting.append((context, authored, 0, ()))
    while waiting:
        context, row, first, before = waiting.popleft()
        for index, kind in enumerate(KINDS[first:], first + 1):
            for doubt in () if kind.code in settled else kind.find(row):
                steps = (*before, _Step(kind, doubt, Blame(row, doubt.causes)))
                if doubt.reading is None or _fails_trial(check, context, outcome, steps):
                    _join(outcome, _left_open(row.outcome, doubt), steps)
                    continue
                other_context = context.read_as(doubt.reading)
                other = _measure(check, other_context)
                if not before:
                    _explain(outcome, authored.outcome, other.outcome, steps[0])
                _join(outcome, other.outcome, steps)
                if any(map(_may_pass, other.outcome.measurements)):
                    waiting.append((other_context, other, index, steps))
        if outcome.measurements and all(each.holds is False for each in outcome.measurements):
            break
    return outcome


def _named_guides(job: Job) -> dict[str, Part]:
    """The parts of the matches that are only guides or proxies, and are not drawn yet."""
    layout = job.scene.layout
    found = (x.subject for each in job.selections for x in each.undrawn if x.why == "guide")
    parts = (part for each in found for part in each.parts + each.unmeasured)
    nodes = ((part, layout.nodes.get(part.path)) for part in parts)
    return {part.path: part for part, node in nodes if node and not layout.part_of(node)}


def _measure(check: Check, context: Context) -> MeasuredRow:
    def plainly(context: Context) -> MeasuredRow:
        with coarse_shapes() as coarse:
            outcome = check.measure_row(context)
        job, outcome.job = outcome.job or Job(context, context.whole, outcome.notes), None
        job.coarse = coarse
        return MeasuredRow(check, outcome, job)

    row = plainly(context)
    bound_unmeasured(row, lambda reading: plainly(context.read_as(reading)))
    return row


def _fails_trial(
    check: Check, context: Context, outcome: Outcome, steps: tuple[_Step, ...]
) -> bool:
    """Whether the row fails, once the last doubt's trial has been joined to it."""
    *before, (kind, doubt, blame) = steps
    if doubt.trial is None:
        return False
    tried = _Step(kind, doubt, blame.within(doubt.trial))
    _join(outcome, _measure(check, context.read_as(doubt.trial)).outcome, (*before, tried))
    return any(each.holds is False for each in outcome.measurements)


def _may_pass(found: Measurement) -> bool:
    """It holds, or would on a reviewer's word."""
    return bool(found.holds) or (found.holds is None and found.action is NextAction.REVIEW_FINDING)


def _left_open(outcome: Outcome, doubt: Doubt) -> Outcome:
    passed = {each.subject: each for each in outcome.measurements if _may_pass(each)}
    names = list(doubt.confined or passed)
    if not (names or outcome.measurements) and outcome.inspected:
        names = [doubt.causes[0].name]
    found = (passed.get(name, Measurement(True, subject=name)) for name in names)
    return Outcome([each.doubted("", "") for each in found])


def _named(found: Iterable[Measurement]) -> set[str | None]:
    return {name for x in found for name in (x.subject, x.other if x.mutual else x.subject)}


def _join(outcome: Outcome, other: Outcome, steps: tuple[_Step, ...]) -> None:
    """Adds what does not hold on the other reading, unless the subject has a finding as bad.

    A reviewer's decision closes a row, so a finding that awaits one must hide no other doubt.
    """
    faults = [each for each in outcome.measurements if not each.holds]
    failed = _named(each for each in faults if each.holds is False)
    barred = _named(each for each in faults if not _may_pass(each))
    told = _named(each for each in faults if steps[1:] or each.code == steps[0].kind.code)
    found = []
    for each in (each for each in other.measurements if not each.holds):
        finding = _finding(each, steps, each.holds is False and all(x.kind.fails for x in steps))
        if finding.holds is False:
            is_new = each.subject not in failed
        else:
            is_new = each.subject not in barred and not (
                _may_pass(finding) and each.subject in told
            )
        found += [finding] * is_new
    if not found:
        return
    if other.inspected == 0 and outcome.inspected is None:  # Its findings name no subject.
        outcome.inspected = len({each.subject for each in outcome.measurements})
    if not failed and any(each.holds is False for each in found):
        outcome.measured = other.measured
    named = {each.subject for each in found}
    barred = _named(each for each in found if not _may_pass(each))
    kept = [
        each
        for each in outcome.measurements
        if not (each.subject in named if each.holds else _may_pass(each) and each.subject in barred)
    ]
    outcome.measurements = kept + sorted(found, key=severity_of)
    outcome.complete &= all(each.holds is False for each in found)


def _finding(found: Measurement, steps: tuple[_Step, ...], fails: bool) -> Measurement:
    causes = [step.blame.of(found) for step in steps]
    if not found.message:
        causes[-1] = steps[-1].doubt.confined.get(found.subject, causes[-1])
    clauses = [", and ".join(lead(found.subject, cause) for cause in causes)]
    if found.message:
        supposing = " and ".join(dict.fromkeys(step.doubt.supposing for step in steps))
        is_gone = found.code in ("absent", "empty-selection")
        clauses.append(f"{supposing}, {'nothing is left' if is_gone else f'it {found.message}'}")
    # Settling any one of the doubts removes this reading. The first that needs no repair leads.
    kind = next((step.kind for step in steps if not step.kind.fails), steps[-1].kind)
    return replace(
        found,
        holds=False if fails else None,
        code=found.code if found.error else kind.code,
        message="; ".join([*clauses, kind.remedy]),
        action=None if found.error else kind.action,
        mend=None,
    )


def _explain(outcome: Outcome, authored: Outcome, other: Outcome, step: _Step) -> None:
    """A failure that the other reading would mend says so, since that may be its cause."""
    faulty = _named(each for each in other.measurements if not each.holds)
    sound = {each.subject for each in other.measurements} - faulty
    failures = {each for each in authored.measurements if each.holds is False}
    for index, each in enumerate(outcome.measurements):
        if each in failures and each.subject in sound:
            cause = step.blame.of(each)
            hint = f"; {cause.name} {cause.fact}, and it complies {step.doubt.supposing}"
            outcome.measurements[index] = replace(each, message=each.message + hint)
