"""Check an OpenUSD scene against what its owner agreed to.

Only the names in `__all__` are public. Each is loaded when first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sceneproof.acceptance.result import Capture, Finding, Requirement, Result
    from sceneproof.basics.statuses import NextAction, Severity, Status, Verdict
    from sceneproof.checks.base import Check
    from sceneproof.checks.outcome import Measurement
    from sceneproof.checks.pairing import PairCheck
    from sceneproof.checks.parameters import Angle, Length, Time
    from sceneproof.scene.selection import Subject
    from sceneproof.workflows.checking import check

__all__ = [
    "Angle", "Capture", "Check", "Finding", "Length", "Measurement", "NextAction", "PairCheck",
    "Requirement", "Result", "Severity", "Status", "Subject", "Time", "Verdict", "check",
]  # fmt: skip

_HOMES = {
    "check": "workflows.checking",
    **dict.fromkeys(("Capture", "Finding", "Requirement", "Result"), "acceptance.result"),
    **dict.fromkeys(("NextAction", "Severity", "Status", "Verdict"), "basics.statuses"),
    "Check": "checks.base",
    "PairCheck": "checks.pairing",
    "Measurement": "checks.outcome",
    "Subject": "scene.selection",
    **dict.fromkeys(("Angle", "Length", "Time"), "checks.parameters"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sceneproof' has no attribute {name!r}")
    return getattr(import_module(f"sceneproof.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
