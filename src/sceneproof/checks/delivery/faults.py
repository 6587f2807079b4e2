"""Gathers a rule's faults into one measurement for each subject."""

from sceneproof.basics import wording
from sceneproof.checks.outcome import Outcome, failed

_MOST_IN_A_MESSAGE = 4

Fault = tuple[str, str]
"""A code, and a message that reads on from the subject."""


class Faults:
    def __init__(self) -> None:
        self._by_subject: dict[str, dict[str, str]] = {}

    def add(self, subject: str, code: str, message: str) -> None:
        self._by_subject.setdefault(subject, {}).setdefault(message.rstrip("."), code)

    def outcome(self, inspected: int) -> Outcome:
        measurements = []
        for subject, faults in self._by_subject.items():
            messages = list(faults)
            text = ". It also ".join(messages[:_MOST_IN_A_MESSAGE])
            if rest := len(messages[_MOST_IN_A_MESSAGE:]):
                text += f". It has {wording.counted(rest, 'more fault')}"
            # Subjects fold into one line only when they have the same kinds of fault.
            measurements.append(failed(subject, "+".join(sorted(set(faults.values()))), text))
        return Outcome(measurements, inspected=max(inspected, len(measurements)))
