"""What `approve`, `decide` and `triage` show in a terminal."""

from collections.abc import Sequence
from pathlib import Path

from sceneproof.basics import wording
from sceneproof.report import text
from sceneproof.report.printer import Printer, column, opinion_lines, padded
from sceneproof.review.approval import ApprovalRequest
from sceneproof.review.decisions import Answers
from sceneproof.review.records import Approval, Features, OpenQuestion, ScopeTerm
from sceneproof.review.scope import changes
from sceneproof.review.triage import TriagedItem

_TITLES = {
    "requirement": "Requirements",
    "declared": "Declared in the contract",
    "policy": "Policy",
    "rule": "Rules for every delivery",
}
_COLORS = {"added": "green", "removed": "red", "changed": "yellow"}
_MOST_NAMED = 12
_MOST_URGENT_FIRST = ("high", "medium", "low", "needs_person", "needs_context", "routine", None)


def print_scope(request: ApprovalRequest, out: Printer) -> None:
    """The scope as sentences, with what has changed since the last approval."""
    digest = wording.short_hash(request.scope.digest)
    out.line((f"The scope of {request.contract}", "bold"), (f" ({digest})", "dim"))
    _print_terms(request.scope.terms, out)
    out.gap()
    if scene := request.scene:
        materials = wording.counted(len(scene.features.materials), "material")
        moving = wording.counted(len(scene.features.motion), "animated part")
        if scene.features.motion:
            moving += f" ({wording.listing(scene.features.motion, _MOST_NAMED)})"
        out.line(
            ("Scene: ", "bold"),
            f"{scene.name}, revision {wording.short_hash(scene.revision)}, with {materials} and "
            f"{moving}. Any more that no requirement covers will need approval again.",
        )
    else:
        out.line("No scene yet: the first one checked sets the materials and animation agreed to.")
    if request.earlier is not None:
        _print_changes(request.earlier, request.scope.terms, request.gained, out)
    out.gap()


def _print_terms(terms: Sequence[ScopeTerm], out: Printer) -> None:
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


def _print_changes(
    earlier: Approval, terms: list[ScopeTerm], gained: Features, out: Printer
) -> None:
    changed = changes(earlier.terms, terms)
    out.gap()
    out.line((f"Since {earlier.by} approved it on {earlier.time:%Y-%m-%d}", "bold"))
    for change in changed:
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
    if not (changed or gained.materials or gained.motion):
        out.line("  Nothing has changed.")


def print_question(
    question: OpenQuestion, answers: Answers, position: str, review: Path, out: Printer
) -> None:
    out.gap()
    out.line((f"{position}  ", "dim"), (f"{question.id}  ", "bold"), text.prose(question.says))
    facts = [f"Look at {review / file}" for file in question.files]
    if question.item and question.item.basis:
        facts.append(f"The producer's basis: {text.prose(question.item.basis)}")
    for fact in (*facts, *question.facts, *question.caveats):
        out.line("  ", fact, hang=4)
    for line in opinion_lines(answers.opinion, answers.policy, whole=True):
        out.line("  ", *line, hang=4)


def print_triage(items: Sequence[TriagedItem], out: Printer) -> None:
    def urgency(item: TriagedItem) -> int:
        opinion = item.answers.opinion
        return _MOST_URGENT_FIRST.index(opinion and (opinion.risk or opinion.answer))

    for each in sorted(items, key=urgency):
        out.line((f"{each.question.id}  ", "bold"), text.prose(each.question.says))
        lines = opinion_lines(each.answers.opinion, each.answers.policy, whole=True)
        if each.error or not lines:
            lines.append([f"Not sorted: {each.error or 'a person has decided it.'}"])
        for line in lines:
            out.line("  ", *line, hang=4)
        out.gap()
    closed = sum(each.answers.policy.closed for each in items)
    out.line(
        f"{wording.counted(len(items), 'item')}, {closed:,} closed by the policy. "
        "Check the scene again for its verdict and report."
    )
