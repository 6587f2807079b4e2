"""A rule: a check that needs no contract."""

from collections.abc import Callable
from dataclasses import dataclass

from sceneproof.basics.statuses import NextAction, Severity
from sceneproof.checks.outcome import Outcome
from sceneproof.scene.scene import Scene


@dataclass(frozen=True)
class Rule:
    id: str
    says: str
    """What holds when it passes."""
    severity: Severity
    evaluate: Callable[[Scene], Outcome]
    on_failure: NextAction = NextAction.REPAIR_SCENE
    background: bool = False
    """Releases the interpreter and reads only the stage, so it may run beside the other rules."""
    version: int = 1
    """Raised when the rule's meaning changes; it is part of a result's `scope`."""
