"""Joins the outcomes of a repeated row's checks into one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sceneproof.checks.base import Check
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement, Outcome
from sceneproof.geometry.motion.timeline import Span
from sceneproof.scene.selection import Subject

_MOST_NOTES = 10


def joined(outcomes: Sequence[tuple[Check, Outcome]], select: str, job: Job) -> Outcome:
    """`job` takes in the checks' jobs, so that the row's doubts are weighed once."""
    whole, chosen, notes = Outcome(hidden=job.hidden, job=job), set[str](), dict[str, None]()
    seen = {id(each): replace(each, expression=select) for each in job.selections}
    for check, outcome in outcomes:
        whole.measurements += outcome.measurements
        chosen.update(outcome.chosen or ())
        notes |= dict.fromkeys(outcome.notes)
        if (own := outcome.job) is not None:
            job.context, job.among = own.context, job.among or own.among or outcome.together
            job.saw_keys(np.array([keyed.start, keyed.end] if (keyed := own.keyed) else []))
            for each in own.selections:
                is_own = each.expression == check.select
                seen[id(each)] = replace(each, expression=select) if is_own else each
    job.selections = list(seen.values())
    if spans := [each.interval for _, each in outcomes if each.interval]:
        job.span = Span(min(start for start, _ in spans), max(end for _, end in spans))
    whole.notes = job.notes = list(notes)[:_MOST_NOTES]
    whole.interval, whole.chosen = (job.span.start, job.span.end), chosen
    return whole


def is_within(path: str | None, match: str) -> bool:
    return path is not None and path.startswith(match) and path[len(match) :][:1] in ("", "/", "[")


def naming(found: Measurement, match: Subject, select: str, as_written: str) -> Measurement:
    """The measurement, such that it names the match."""
    # A finding on the selection as a whole holds the very object, and one on a prim only its path.
    if (
        found.subject is select
        or not found.subject
        or (found.code == "empty-selection" and found.subject == select)
    ):
        which = "" if as_written == "." else f"({as_written}) "
        return replace(found, subject=match.path, message=which + found.message)
    if is_within(found.subject, match.path) or is_within(found.other, match.path):
        return found
    return replace(found, message=f"{found.message} (for {match.path})")
