"""Indicators that must show a source's state."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Annotated

from pydantic import Field

from sceneproof.checks.base import Settled, only_target
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Observation, failed, undecided
from sceneproof.checks.parameters import Seconds, Selector, Text
from sceneproof.checks.states.breaches import WHEN, allowed, breach_observation, breaches_of
from sceneproof.checks.values import PrimCheck, Value, lacks, plain, same, shown, signal_of
from sceneproof.scene.selection import Subject
from sceneproof.scene.signals import Signal


class Follows(PrimCheck):
    """An indicator shows its source's state at all times."""

    kind, unit, measures = "follows", "s", "seconds in disagreement"
    example = "select: /World/Lamp, name: lit, target: /World/Valve, target_name: open"

    target: Selector
    """The one source."""
    target_name: Text | None = None
    """The source's attribute. By default the same as `name`."""
    map: Annotated[dict[Value, Value], Field(min_length=1)] | None = None
    """From the source's value to the subject's. Without it they are equal."""
    tolerance: Seconds = 0.0
    """How long each disagreement may last."""

    def sentence(self) -> str:
        return (
            f"{self.name} of {self.select} follows {self.target_name or self.name} of {self.target}"
        )

    def wanted(self) -> str:
        return allowed(self.tolerance)

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Observation]:
        source_name = self.target_name or self.name
        source = only_target(self.choose(self.target, job), job)
        state = signal_of(source, source_name, job)
        if state is None:
            raise Settled(failed(source.name, "no-attribute", lacks(source, source_name)))
        others = [s for s in subjects if s.name != source.name or self.name != source_name]
        if not others:
            raise Settled(
                undecided(source.name, "no-pair", "is its own source, so nothing is compared")
            )
        for subject in others:
            if (signal := signal_of(subject, self.name, job)) is None:
                yield failed(subject.name, "no-attribute", lacks(subject, self.name))
                continue
            fault = partial(self._fault, signal, state, source.name)
            breaches = breaches_of((signal, state), job.span, fault)
            seen = breach_observation(subject.name, breaches, self.tolerance, job)
            yield replace(seen, other=source.name)

    def _fault(self, signal: Signal, state: Signal, source: str, time: float) -> str | None:
        has, cause = plain(signal.at(time)), plain(state.at(time))
        due = cause
        if self.map is not None:
            due = next((value for key, value in self.map.items() if same(cause, key)), None)
        if same(has, due):
            return None
        remedy = "`map` does not list" if due is None else f"calls for {shown(due)}"
        return f"shows {shown(has)}{WHEN} while {source} is {shown(cause)}, which {remedy}"
