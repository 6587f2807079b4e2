"""The one vocabulary of a result."""

from enum import StrEnum


class Status(StrEnum):
    """What became of one requirement."""

    PASS = "PASS"
    FAIL = "FAIL"
    UNKNOWN = "UNKNOWN"
    ERROR = "ERROR"
    NO_SUBJECTS = "NO_SUBJECTS"
    UNASSESSED = "UNASSESSED"


class NextAction(StrEnum):
    """Whose move it is."""

    NONE = "none"
    REPAIR_SCENE = "repair_scene"
    PROVIDE_EVIDENCE = "provide_evidence"
    REVIEW_SPECIFICATION = "review_specification"
    REVIEW_FINDING = "review_finding"
    FIX_ENVIRONMENT = "fix_environment"


class Severity(StrEnum):
    """Only required rows count in the verdict."""

    REQUIRED = "required"
    ADVISORY = "advisory"
    SKIP = "skip"


class Verdict(StrEnum):
    """What became of the delivery."""

    REJECT = "REJECT"
    ERROR = "ERROR"
    NEEDS_REVIEW = "NEEDS_REVIEW"
    ACCEPT = "ACCEPT"
    UNSCOPED = "UNSCOPED"

    @property
    def exit_code(self) -> int:
        """The command's exit code for this verdict."""
        return {"REJECT": 2, "NEEDS_REVIEW": 3, "ERROR": 4}.get(self.value, 0)
