"""Plants one fault after another in a session layer, which lives only in memory."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pxr import Usd

from sceneproof.acceptance.contract import read_contract
from sceneproof.acceptance.opening import compose, find_file, open_bundle
from sceneproof.advisers.groups import Group
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.progress import Progress, silent
from sceneproof.checks.context import Context
from sceneproof.probe.changes import SceneChange, change_of
from sceneproof.probe.detection import Watch
from sceneproof.probe.faults import KINDS, Fault, Maker
from sceneproof.probe.overrides import override_of
from sceneproof.probe.record import Planted, Probe
from sceneproof.probe.remedies import Remedies
from sceneproof.probe.targets import victims
from sceneproof.scene import diagnostics
from sceneproof.scene.bundle import Bundle
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Subject

FAULTS = 40
_HEAD_START = 3
"""Faults that each series of things gets before any mere part does."""
_MOST_IN_VAIN = 8
"""Overrides of one kind in a row that change nothing, after which that kind is given up."""


@dataclass(frozen=True)
class Trial:
    """A fault in place. Its scene is good until the next is planted."""

    kind: str
    group: Group
    fault: Fault
    change: SceneChange
    faulty: Context


def probe(
    scene: Path,
    contract: Path,
    *,
    bundle_root: Path | None = None,
    allow_roots: Sequence[Path] = (),
    baseline: Path | None = None,
    most: int = FAULTS,
    seed: int = 0,
    progress: Progress = silent,
) -> Probe:
    """Raises InputError."""
    if most < 1:
        raise InputError(f"--faults must be at least 1, not {most}.")
    agreed = read_contract(find_file(contract, bundle_root, "contract"))
    with diagnostics.quiet():
        progress("reading the scene", 0, 1)
        # All are walked before any is composed, since walking reloads the layers that they share.
        delivered, copy = (
            open_bundle(scene, bundle_root, "scene", agreed.conversion, allow_roots) for _ in "ab"
        )
        earlier = baseline and open_bundle(
            baseline, bundle_root, "baseline", agreed.conversion, allow_roots
        )
        original = Context(compose(delivered), compose(earlier, "baseline") if earlier else None)
        if original.scene.bounds is None:
            causes = (f": {each.subject} {each.message}." for each in delivered.problems)
            cause = next(causes, ". Probe a scene that does.")
            raise InputError(f"{scene} shows nothing to plant a fault in{cause}")
        watch = Watch(agreed, original, progress)
        remedies = Remedies(original, (clause.heading.id for clause in agreed.clauses))
        planted: list[Planted] = []
        for trial in trials(original, copy, seed):
            progress("checking faults", len(planted), most)
            planted.append(_checked(trial, watch, remedies))
            if len(planted) == most:
                break
    notes, outcomes = [*watch.notes()], Counter(each.outcome for each in planted)
    if len(planted) < most and (absent := [k for k in KINDS if all(f.kind != k for f in planted)]):
        notes.append(f"Nothing was found to {wording.listing(absent, len(KINDS), 'or')}.")
    return Probe(
        scene=delivered.path.relative_to(delivered.root).as_posix(),
        contract=agreed.name,
        revision=delivered.revision,
        seed=seed,
        planted=len(planted),
        caught=outcomes["caught"],
        unknown=outcomes["unknown"],
        flagged=outcomes["flagged"],
        missed=outcomes["missed"],
        faults=planted,
        notes=notes,
    )


def _checked(trial: Trial, watch: Watch, remedies: Remedies) -> Planted:
    kind, subject = trial.kind, trial.fault.subject
    outcome, by = watch.outcome(subject.name, trial.faulty)
    remedy = None
    if outcome != "caught":
        remedy = remedies.find(kind, subject, trial.group, trial.change, trial.faulty)
    says = trial.fault.says
    return Planted(
        kind=kind, subject=subject.name, says=says, outcome=outcome, by=by, remedy=remedy
    )


def trials(original: Context, copy: Bundle, seed: int) -> Iterator[Trial]:
    """The kinds take turns, and each goes to the series of things that has had the fewest."""
    chance, stage = random.Random(seed), compose(copy).stage
    things, details = victims(original)
    groups, used = [*things, *details], Counter(dict.fromkeys(details, _HEAD_START))
    chance.shuffle(groups)
    seen: set[tuple[str, str]] = set()

    def members(group: Group) -> Iterator[Subject]:
        return iter(chance.sample(group.members, len(group.members)))

    def of_kind(kind: str) -> Iterator[Trial]:
        left, in_vain = {group: members(group) for group in groups}, 0
        while left and in_vain < _MOST_IN_VAIN:
            group = min(left, key=lambda each: used[each])
            subject = next(left[group], None)
            fault = KINDS[kind](Maker(subject, original, chance)) if subject else None
            if fault is None:
                del left[group]
            elif (kind, name := fault.subject.name) not in seen:
                seen.add((kind, name))
                faulty = _planted(fault, original, copy, stage)
                change = change_of(kind, name, original, faulty)
                in_vain = 0 if change else in_vain + 1
                if change:
                    used[group] += 1
                    yield Trial(kind, group, fault, change, faulty)

    turns = [of_kind(kind) for kind in KINDS]
    while turns:
        if trial := next(kind := turns.pop(0), None):
            turns.append(kind)
            yield trial


def _planted(fault: Fault, original: Context, copy: Bundle, stage: Usd.Stage) -> Context:
    stage.GetSessionLayer().Clear()
    # This target allows for the session layer's own rate of time codes.
    with Usd.EditContext(stage, stage.GetEditTargetForLocalLayer(stage.GetSessionLayer())):
        fault.plant(override_of(fault.subject.name, original.scene, stage))
    return Context(Scene(copy, stage), original.baseline)
