"""Check an OpenUSD scene against what its owner agreed to.

Only the names in `__all__` are public. Each is loaded when first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sceneproof.acceptance.result import Capture, Finding, Requirement, Result
    from sceneproof.basics.statuses import NextAction, Severity, Status, Verdict
    from sceneproof.checks.authoring import Check, Measurement, Subject
    from sceneproof.checks.parameters import Angle, Length, Time
    from sceneproof.workflows.checking import check

__all__ = [
    "Angle", "Capture", "Check", "Finding", "Length", "Measurement", "NextAction", "Requirement",
    "Result", "Severity", "Status", "Subject", "Time", "Verdict", "check",
]  # fmt: skip

_HOMES = {
    "check": "workflows.checking",
    **dict.fromkeys(("Capture", "Finding", "Requirement", "Result"), "acceptance.result"),
    **dict.fromkeys(("NextAction", "Severity", "Status", "Verdict"), "basics.statuses"),
    **dict.fromkeys(("Check", "Measurement", "Subject"), "checks.authoring"),
    **dict.fromkeys(("Angle", "Length", "Time"), "checks.parameters"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sceneproof' has no attribute {name!r}")
    return getattr(import_module(f"sceneproof.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
