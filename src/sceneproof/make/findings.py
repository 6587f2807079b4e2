"""The `repair_scene` findings of a result, as a file for a command and as words for the builder."""

from __future__ import annotations

import json
from collections import Counter

from sceneproof.acceptance.rounds import repairs
from sceneproof.basics import wording
from sceneproof.basics.statuses import Severity
from sceneproof.make.job import ProducerTask

_MOST_OF_ROW, _LONGEST_LINE, _MOST_CHARACTERS = 6, 600, 8000


def as_file(order: ProducerTask) -> bytes:
    last, severities = order.last, (Severity.REQUIRED, Severity.ADVISORY)
    listed = [
        {"requirement": row.id}
        | row.model_dump(mode="json", include={"says", "severity", "check", "wanted", "unit"})
        | finding.model_dump(mode="json")
        for severity in severities
        for row, finding in (repairs(last, severity) if last else ())
    ]
    whole = {"sceneproof": 1, "round": order.number, "revision": last and last.revision}
    return f"{json.dumps(whole | {'findings': listed}, indent=2)}\n".encode()


def heading(order: ProducerTask) -> str:
    return f"Repairs for round {order.number}."


def as_instruction(order: ProducerTask, step: int) -> str:
    """It stays in every later observation, of a model that remembers nothing."""
    assert order.last is not None
    lines = [
        f"{heading(order)} The scene of step {step} was checked and rejected. This list replaces "
        "any earlier one, and is not updated as you work: compare it with the objects as they are "
        "now, mend what is still wrong, and Finish. /World/NAME is the object NAME."
    ]
    found, told, length = repairs(order.last), Counter[str](), 0
    for row, finding in found:
        if told[row.id] < _MOST_OF_ROW and length < _MOST_CHARACTERS:
            mend = f" A move of {wording.point(finding.mend)} mends it." if finding.mend else ""
            fault = f"- {finding.subject} {finding.message.rstrip('.')}.{mend}"
            asked = [] if told[row.id] else [f'Required, "{row.id}": {row.says.rstrip(".")}.']
            added = [line[:_LONGEST_LINE] for line in (*asked, fault)]
            lines, length = lines + added, length + sum(map(len, added))
            told[row.id] += 1
    if more := len(found) - told.total():
        lines.append(f"And {wording.counted(more, 'more finding')}.")
    return "\n".join(lines)
