"""Open points as plain lines, for the outputs that other programs show."""

from sceneproof.acceptance.result import Finding, Requirement, Result
from sceneproof.basics.statuses import Severity
from sceneproof.report import text
from sceneproof.report.agenda import Fold, is_open, next_steps


def sentence(row: Requirement, finding: Finding | None) -> str:
    if finding is None:
        return text.visible(" ".join([f"{text.prose(row.says).rstrip('.')}.", *row.notes[:1]]))
    subject = "" if finding.subject == row.id else finding.subject
    return text.visible(f"{subject} {finding.message}".strip())


def folded(fold: Fold) -> str:
    lead = f"{len(fold.findings):,} alike, the worst: " if fold.findings[1:] else ""
    return lead + sentence(fold.row, fold.worst)


def holds_back(row: Requirement) -> bool:
    """Whether the row keeps the scene from being accepted."""
    return is_open(row) and row.severity is Severity.REQUIRED


def required_points(result: Result, most: int) -> list[str]:
    """What stands between the scene and acceptance, the most pressing first."""
    if result.error is not None:
        return [text.visible(result.error)]
    steps = [step for step in next_steps(result) if not step.advisory]
    lines = [
        f"{fold.status} {text.visible(fold.row.id)}: {folded(fold)}"
        for step in steps
        for fold in step.shown(most, max(1, most // 3))[0]
    ]
    return [*lines, *(step.remark for step in steps if step.remark)][:most]
