"""Rules that point at likely trouble with no contract at all."""

from sceneproof.basics.statuses import NextAction, Severity
from sceneproof.checks.outcome import Rule
from sceneproof.checks.suspects.placement import check_floating, check_overlap
from sceneproof.checks.suspects.stretch import check_stretch

RULES = tuple(
    Rule(f"suspect.{name}", says, Severity.ADVISORY, evaluate, NextAction.REVIEW_FINDING)
    for name, says, evaluate in (
        ("stretch", "No unskinned mesh changes size by over 2% as it moves", check_stretch),
        ("overlap", "Separate objects do not run into each other", check_overlap),
        ("floating", "Every object touches something that leads to the ground", check_floating),
    )
)
