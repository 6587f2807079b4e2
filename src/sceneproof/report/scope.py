"""A scope as plain sentences, for the person who is to approve it."""

from collections.abc import Sequence

from sceneproof.acceptance.scope import ScopeChange
from sceneproof.basics import wording
from sceneproof.report import text
from sceneproof.report.printer import Printer, column, padded
from sceneproof.review.records import Approval, Features, Term

_TITLES = {
    "requirement": "Requirements",
    "declared": "Declared in the contract",
    "policy": "Policy",
    "rule": "Rules for every delivery",
}
_COLORS = {"added": "green", "removed": "red", "changed": "yellow"}
_MOST_NAMED = 12


def print_terms(terms: Sequence[Term], out: Printer) -> None:
    for term in terms:
        if term.section not in _TITLES:
            title = "Intended use: " if term.section == "use" else "Baseline: "
            out.line((title, "bold"), text.prose(term.says))
    for section, title in _TITLES.items():
        listed = [term for term in terms if term.section == section]
        if listed:
            out.gap()
            out.line((title, "bold"))
        width = column([term.id for term in listed], 24)
        for term in listed:
            out.line("  ", (padded(term.id, width), "bold"), text.prose(term.says), hang=width + 4)
            for note in term.notes:
                out.line(" " * (width + 4), (text.prose(note), "dim"), hang=width + 4)


def print_changes(
    earlier: Approval, changes: Sequence[ScopeChange], gained: Features, out: Printer
) -> None:
    out.gap()
    out.line((f"Since {earlier.by} approved it on {earlier.time:%Y-%m-%d}", "bold"))
    for change in changes:
        term, label = change.term, (padded(change.what, 7), _COLORS[change.what])
        out.line("  ", label, (f"{term.id}  ", "bold"), text.prose(term.says), hang=11)
        if change.was is not None:
            same = change.was.says == term.says
            was = "It reads the same" if same else f"It was: {text.prose(change.was.says)}"
            differs = f" (differs in: {', '.join(change.differing)})"
            out.line(" " * 11, (was + differs, "dim"), hang=11)
    for what, names in (("materials", list(gained.materials)), ("animation", gained.motion)):
        if names:
            listed = wording.listing(names, _MOST_NAMED)
            out.line("  ", (padded("new", 7), "green"), f"{what}: {listed}", hang=11)
    if not (changes or gained.materials or gained.motion):
        out.line("  Nothing has changed.")


def print_reference(name: str, revision: str, features: Features, out: Printer) -> None:
    materials = wording.counted(len(features.materials), "material")
    moving = wording.counted(len(features.motion), "animated part")
    out.line(
        ("Scene: ", "bold"),
        f"{name}, revision {wording.short_hash(revision)}, with {materials} and {moving}. "
        "Any more that no requirement covers will need approval again.",
    )
