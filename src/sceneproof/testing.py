"""Scenes as tests, under pytest or any runner that takes an AssertionError for a failure."""

from __future__ import annotations

import io
from os import PathLike
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sceneproof.acceptance.result import Result

__all__ = ["assert_accepted", "assert_rejected"]


def assert_accepted(scene: str | PathLike[str], **options: Any) -> Result:
    """The verdict is ACCEPT, or UNSCOPED with no contract. Options are `sceneproof.check`'s."""
    __tracebackhide__ = True
    from sceneproof.workflows.checking import check

    result = check(scene, **options)
    if result.exit_code:
        raise AssertionError(f"{scene} is not accepted.\n{_summary(result)}")
    return result


def assert_rejected(scene: str | PathLike[str], *, by: str | None = None, **options: Any) -> Result:
    """The verdict is REJECT, and the requirement `by` is among those that failed."""
    __tracebackhide__ = True
    from sceneproof.workflows.checking import check

    result = check(scene, **options)
    failed = [x.id for x in result.requirements if x.status == "FAIL" and x.severity == "required"]
    if result.verdict != "REJECT" or (by is not None and by not in failed):
        cause = "" if by is None else f" by {by}"
        raise AssertionError(f"{scene} is not rejected{cause}.\n{_summary(result)}")
    return result


def _summary(result: Result) -> str:
    from rich.console import Console

    from sceneproof.report.terminal import print_summary

    page = io.StringIO()
    print_summary(result, Console(file=page, width=100, color_system=None))
    return page.getvalue()
