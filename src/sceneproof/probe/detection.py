"""Whether a fault changed the scene, and whether the contract's rows then change too."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

import numpy as np

from sceneproof.acceptance import runner
from sceneproof.acceptance.contract import Ask, Clause, Contract, Evidence
from sceneproof.acceptance.result import Requirement
from sceneproof.acceptance.runner import run_clause
from sceneproof.basics import wording
from sceneproof.basics.progress import Progress
from sceneproof.basics.statuses import Severity, Status
from sceneproof.checks import attributes, baseline, look, motion, outside, shape, space, states
from sceneproof.checks.base import Check
from sceneproof.checks.context import Context
from sceneproof.checks.registry import RULES
from sceneproof.geometry.boxes import union
from sceneproof.geometry.registration import surface_deviation
from sceneproof.probe.overrides import node_of, parts_of
from sceneproof.scene import expressions
from sceneproof.scene.bodies import body_of
from sceneproof.scene.expressions import lineage
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of

_MIN_CHANGE = 0.008
"""As a fraction of the subject's longest side. Turning a 32-sided cylinder stays below it."""
_SAMPLE_TIMES = (0.53, 0.29, 0.83, 0.13, 1.0, 0.67, 0.41, 0.0)
"""As fractions of the animation."""
_MOST_COMPARED = 3
_SEARCH_COARSENESS = 10
"""Proving two surfaces close is slow. A coarse search may miss a change, but never invents one."""
Detection = Literal["caught", "unknown", "flagged", "missed"]
_LOCAL_CHECKS = {
    check
    for module in (shape, baseline, space, motion, look, attributes, states)
    for check in module.CHECKS
}
"""Checks that read only what they select."""
_FILE_RULES = {"delivery.files"}
_DATA_RULES = {f"delivery.{name}" for name in ("stage", "meshes", "surfaces", "extents")}
"""Only tricks alter the stage's settings and a mesh's data. Nothing alters the files."""
_SHARED_TYPES = {"Material", "Skeleton", "SkelAnimation", "PointInstancer"}
"""Prims on which others, elsewhere in the scene, depend."""
_UNDECIDED = (Status.UNKNOWN, Status.ERROR)


@dataclass(frozen=True)
class SceneChange:
    time: float
    """A moment at which it shows."""
    part: Part
    """The gprim of the original scene in which it shows most."""


def change_of(kind: str, name: str, before: Context, after: Context) -> SceneChange | None:
    """Where and when the subject `name` differs, or None, as when a sphere is turned."""
    original, faulty = (parts_of(node_of(name, it.scene), it.scene) for it in (before, after))
    by_path = {(part.instance, part.path): part for part in faulty}
    pairs = [(part, by_path.get((part.instance, part.path))) for part in original]
    if kind == "rebind":
        rebound = (
            part
            for part, counterpart in pairs
            if counterpart
            and part.shown.at(0.0)
            and _material_fingerprints(part, before) != _material_fingerprints(counterpart, after)
        )
        return next((SceneChange(0.0, part) for part in rebound), None)
    times = [0.0]
    if duration := before.scene.clock.duration if kind in ("retime", "detach") else 0:
        spread = [int(share * duration * 1000) / 1000 for share in _SAMPLE_TIMES]
        switches = [time for part in (*original, *faulty) for time in part.shown.keys.tolist()]
        times = [*spread, *(time for time in switches if 0 <= time <= duration)]
    undecided = []
    for time in times:
        for part, counterpart in pairs:
            if part.shown.at(time) != (counterpart is not None and counterpart.shown.at(time)):
                return SceneChange(time, part)
        old, new = ([each for each in parts if each.shown.at(time)] for parts in (original, faulty))
        if not old or len(old) != len(new):
            continue
        boxes, moved = boxes_of(old, time), boxes_of(new, time)
        threshold = _MIN_CHANGE * float(np.ptp(union(boxes), axis=0).max())
        change = SceneChange(time, old[int(np.abs(boxes - moved).max(axis=(1, 2)).argmax())])
        if np.abs(union(boxes) - union(moved)).max() > threshold:
            return change
        undecided.append((float(np.abs(boxes - moved).max()), change, old, new, threshold))
    undecided.sort(key=lambda each: -each[0])
    for _, change, old, new, threshold in undecided[:_MOST_COMPARED]:
        if threshold and _differ(old, new, change.time, threshold):
            return change
    return None


def _differ(old: list[Part], new: list[Part], time: float, threshold: float) -> bool:
    one, other = (body_of(parts, time, threshold / 4) for parts in (old, new))
    try:
        return surface_deviation(one, other, threshold * _SEARCH_COARSENESS)[0] > threshold
    except ArithmeticError:
        return False


def _material_fingerprints(part: Part, context: Context) -> list[str]:
    materials = context.materials(context.scene)
    return [materials.fingerprint(each) for each, _ in materials.of(part.prim, 1)]


class Detector:
    def __init__(self, contract: Contract, original: Context, progress: Progress) -> None:
        self._contract, self._original = contract, original
        checks = [(it, it.body) for it in contract.clauses if isinstance(it.body, Check)]
        self._needing_files = [it.heading.id for it, body in checks if type(body) in outside.CHECKS]
        self._lacking_baseline = [
            it.heading.id for it, body in checks if body.needs_baseline and not original.baseline
        ]
        left_out = {*self._needing_files, *self._lacking_baseline}
        self._clauses = [it for it, _ in checks if it.heading.id not in left_out]
        self._before: dict[str, Requirement] = {}
        for step, clause in enumerate(self._clauses):
            progress("checking the scene as delivered", step, len(self._clauses))
            self._before[clause.heading.id] = run_clause(clause, original)
        for severity in (Severity.REQUIRED, Severity.ADVISORY):
            self._before |= {row.id: row for row in self._rule_rows(severity, original, set())}

    def outcome(
        self, subject: str, faulty: Context, is_trick: bool = False
    ) -> tuple[Detection, list[str]]:
        """With the ids of the rows that changed. Advisory rows run only if no required one did."""
        rows = self._rows(Severity.REQUIRED, subject, faulty, is_trick)
        if by := [row.id for row in rows if self._is_new(row, Status.FAIL)]:
            return "caught", by
        if by := [row.id for row in rows if self._is_new(row, *_UNDECIDED)]:
            return "unknown", by
        rows = self._rows(Severity.ADVISORY, subject, faulty, is_trick)
        by = [row.id for row in rows if self._is_new(row, Status.FAIL)]
        return "flagged" if by else "missed", by

    def notes(self) -> Iterator[str]:
        required = [row for row in self._before.values() if row.severity is Severity.REQUIRED]
        asks = [
            it.heading.id for it in self._contract.clauses if isinstance(it.body, Ask | Evidence)
        ]
        for names, sentence in (
            (
                [row.id for row in required if row.status is Status.FAIL],
                "The scene already fails {}. There, only a subject that newly fails is a catch.",
            ),
            (
                [row.id for row in required if row.status in _UNDECIDED],
                "Even without a fault, {} cannot be decided. `sceneproof check` says why.",
            ),
            (self._lacking_baseline, "Without --baseline, {} can catch nothing."),
            (
                self._needing_files,
                "Left out, because outside validators read only saved files: {}.",
            ),
            (asks, "A reviewer might notice more through {}, which the probe cannot answer."),
        ):
            if names:
                yield sentence.format(wording.listing(names))

    def _is_new(self, row: Requirement, *statuses: Status) -> bool:
        before = self._before[row.id]
        if row.status in statuses and before.status not in (*statuses, Status.FAIL):
            return True
        known = (*statuses, Status.FAIL)
        old = {it.subject for it in before.findings if it.status in known}
        # A finding on a pair may name either one, so the number of failed subjects counts too.
        more = Status.FAIL in statuses and row.subjects.failed > before.subjects.failed
        return more or any(it.status in statuses and it.subject not in old for it in row.findings)

    def _rows(
        self, severity: Severity, subject: str, faulty: Context, is_trick: bool
    ) -> list[Requirement]:
        path = subject.partition("[")[0]
        confined = faulty.scene.clock == self._original.scene.clock and self._is_confined(path)
        rows = [
            run_clause(clause, faulty)
            for clause in self._clauses
            if clause.severity is severity and (not confined or self._can_change(clause, path))
        ]
        skipped = _FILE_RULES if is_trick else _FILE_RULES | _DATA_RULES
        return [*rows, *self._rule_rows(severity, faulty, skipped)]

    def _rule_rows(
        self, severity: Severity, context: Context, skipped: set[str]
    ) -> Iterator[Requirement]:
        for rule in RULES.values():
            row = runner.rule_row(rule, self._contract)
            if row.severity is severity and rule.id not in skipped:
                yield runner.assess(row, partial(rule.evaluate, context.scene)).row

    def _is_confined(self, path: str) -> bool:
        """Whether a fault at `path` can affect nothing outside it."""
        layout = self._original.scene.layout
        beneath = f"{path}/"
        return not any(
            f"{each}/".startswith(beneath) or path.startswith(f"{each}/")
            for each in (*layout.prototypes, *self._shared_prims)
        )

    @cached_property
    def _shared_prims(self) -> list[str]:
        nodes = self._original.scene.layout.nodes.values()
        return [node.path for node in nodes if node.type in _SHARED_TYPES]

    def _can_change(self, clause: Clause, path: str) -> bool:
        if clause.heading.id not in self._selected:
            return True
        matches, ancestors = self._selected[clause.heading.id]
        return path in ancestors or not matches.isdisjoint(lineage(path))

    @cached_property
    def _selected(self) -> dict[str, tuple[set[str], set[str]]]:
        """For each check that reads only what it selects: those prims, and their ancestors."""
        found = {}
        for clause in self._clauses:
            body = clause.body
            if type(body) not in _LOCAL_CHECKS or getattr(body, "simulate", None) is not None:
                continue
            texts = [getattr(body, name, None) for name in ("select", "target", "via", "unless")]
            texts.append(getattr(getattr(body, "before", None), "select", None))
            matches = {
                path
                for text in filter(None, texts)
                for path in expressions.evaluate(
                    expressions.parse(text), self._original.scene.stage
                ).paths
            }
            found[clause.heading.id] = matches, {up for path in matches for up in lineage(path)}
        return found
