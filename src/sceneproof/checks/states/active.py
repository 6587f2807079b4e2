"""How many subjects are in one state at a time."""

from __future__ import annotations

from collections.abc import Iterable

from sceneproof.basics import wording
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Observation, Outcome, failed
from sceneproof.checks.parameters import Seconds, Whole
from sceneproof.checks.states.breaches import WHEN, allowed, breach_observation, breaches_of
from sceneproof.checks.values import PrimCheck, Value, lacks, plain, same, shown, signal_of
from sceneproof.scene.selection import Subject


class Active(PrimCheck):
    """Exactly that many subjects have the value at all times."""

    kind, unit, measures = "active", "s", "seconds in breach"
    example = "select: /World/Pump_*, name: running, value: true, equals: 1"

    value: Value = True
    """What counts as active."""
    equals: Whole
    """How many."""
    tolerance: Seconds = 0.0
    """How long each breach may last."""

    def sentence(self) -> str:
        verb = "has" if self.equals == 1 else "have"
        return f"Exactly {self.equals} of {self.select} {verb} {self.name} = {shown(self.value)}"

    def wanted(self) -> str:
        return allowed(self.tolerance)

    def observe(self, job: Job, outcome: Outcome) -> None:
        super().observe(job, outcome)
        outcome.inspected, outcome.together = len(self.choose(self.select, job).subjects), True
        outcome.complete = outcome.inspected > 0

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Observation]:
        signals = {}
        for subject in subjects:
            if signal := signal_of(subject, self.name, job):
                signals[subject.name] = signal
            else:
                yield failed(subject.name, "no-attribute", lacks(subject, self.name))

        def fault(time: float) -> str | None:
            names = [
                name for name, each in signals.items() if same(plain(each.at(time)), self.value)
            ]
            if len(names) == self.equals:
                return None
            which = f": {wording.listing(names)}" if names else ""
            state = f"{self.name} = {shown(self.value)}"
            return f"has {len(names)} with {state}{WHEN} (wanted: {self.equals}){which}"

        breaches = breaches_of(list(signals.values()), job.span, fault)
        yield breach_observation(self.select, breaches, self.tolerance, job)
