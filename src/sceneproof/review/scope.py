"""The scope that an owner approves: a contract's meaning, as one hash and as sentences.

Approvals and decisions are stored with the hash, so it must stay the same for the same contract.
Comments, order, `says`, `source`, `proposed` and the units of a quantity are no part of it. The
contents of the files that it names, the baseline and each check's version are.
"""

from dataclasses import asdict, dataclass
from typing import Any

from sceneproof.acceptance.contract import CAPTURE_BUDGET, Ask, Clause, Contract, fingerprint
from sceneproof.acceptance.runner import clause_row, describe, rule_row
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.statuses import Severity
from sceneproof.checks.base import Check
from sceneproof.checks.registry import RULES
from sceneproof.review.records import Baseline, ScopeTerm, Section

_LEADS = {"ask": "To be looked at: ", "evidence": "To be supplied: ", "gap": "Not checked: "}


@dataclass(frozen=True)
class Scope:
    digest: str
    terms: list[ScopeTerm]


@dataclass(frozen=True)
class ScopeChange:
    what: str
    """added, removed or changed."""
    term: ScopeTerm
    was: ScopeTerm | None = None

    @property
    def differing(self) -> list[str]:
        """The parameters that changed. A sentence does not show a file's contents, or a version."""
        before, now = self.was.parts if self.was else {}, self.term.parts
        return sorted(key for key in before.keys() | now.keys() if before.get(key) != now.get(key))


def scope_of(contract: Contract, baseline: Baseline | None) -> Scope:
    """A rule is part of it only if it is required, or the contract sets its severity."""
    revision = baseline.revision if baseline else None
    rules = [rule_row(rule, contract) for rule in RULES.values()]
    rules = [row for row in rules if row.id in contract.rules or row.severity is Severity.REQUIRED]
    rows = [*(clause_row(clause, revision) for clause in contract.clauses), *rules]
    meaning: list[Any] = [contract.intended_use, {r.id: r.definition for r in rows}, revision]
    # Each is left out at its default, so that adding a setting makes no approval stale.
    if contract.capture_budget != CAPTURE_BUDGET:
        meaning.append({"capture_budget": contract.capture_budget})
    if contract.policy.meaning:
        meaning.append({"policy": contract.policy.meaning})
    if contract.declared:
        meaning.append({"declared": {item.id: item.meaning for item in contract.declared}})
    use = contract.intended_use
    terms = [_term("use", "intended_use", use, {"wording": use})] if use else []
    terms += [_requirement(clause, revision) for clause in contract.clauses]
    for item in contract.declared:
        terms.append(_term("declared", item.row_id, f"{item.says} ({item.kind})", item.meaning))
    terms += _policy(contract)
    for row in rules:
        parts = {"severity": row.severity, "rule version": RULES[row.id].version}
        terms.append(_term("rule", row.id, f"{row.says} ({row.severity})", parts))
    if agreed := contract.conversion:
        # Approvals on record hold the first two even where they are not given.
        stated = {
            key: list(value) if isinstance(value, tuple) else value
            for key, value in asdict(agreed).items()
            if value is not None or key in ("meters_per_unit", "up")
        }
        meaning.append({"conversion": stated})
        unit = wording.length(agreed.meters_per_unit) if agreed.meters_per_unit else "as usual"
        says = f"In a converted file, 1 unit is {unit} and up is {agreed.up or 'as usual'}"
        if agreed.tessellation:
            says += f"; facets are within {wording.length(agreed.tessellation)}"
        if agreed.include:
            says += f"; {wording.listing(agreed.include)} are included"
        terms.append(_term("policy", "conversion", says, stated))
    if baseline is not None:
        says = f"{baseline.name}, revision {wording.short_hash(baseline.revision)}"
        terms.append(_term("baseline", "baseline", says, {"revision": revision}))
    return Scope(fingerprint(meaning), terms)


def changes(before: list[ScopeTerm], now: list[ScopeTerm]) -> list[ScopeChange]:
    earlier, found = {(term.section, term.id): term for term in before}, []
    for term in now:
        was = earlier.pop((term.section, term.id), None)
        if was is None or was.parts != term.parts:
            found.append(ScopeChange("changed" if was else "added", term, was))
    return found + [ScopeChange("removed", term) for term in earlier.values()]


def _term(
    section: Section, name: str, says: str, meaning: dict[str, Any], *notes: str
) -> ScopeTerm:
    parts = {key: fingerprint(value)[-16:] for key, value in meaning.items()}
    return ScopeTerm(section=section, id=name, says=says, notes=list(notes), parts=parts)


def comparing(contract: Contract) -> list[Clause]:
    """The requirements that need a baseline."""
    return [it for it in contract.clauses if isinstance(it.body, Check) and it.body.needs_baseline]


def require_comparison(contract: Contract | None) -> None:
    """For a run that is given a baseline."""
    if contract is None or not comparing(contract):
        raise InputError(
            "--baseline has no effect, since no requirement compares with it. Add `unchanged` or "
            "`same_shape` to the contract, or leave the baseline out."
        )


def _requirement(clause: Clause, baseline: str | None) -> ScopeTerm:
    """The term says what is really checked. The owner's own sentence is only a note."""
    row, body = clause_row(clause, baseline), clause.body
    says = describe(body)["says"]
    notes = [f"In the contract's words: {row.says}"] if clause.heading.says else []
    if isinstance(body, Ask):
        views = [
            f"{shot.of or 'the scene'} from {shot.view}"
            + f" at {wording.seconds(shot.at)}" * bool(shot.at)
            for shot in body.shots
        ]
        says += f" Views: {wording.listing(views, 12)}"
    elif row.kind == "check":
        # Few sentences mention these, and each can loosen a check.
        written = body.model_dump(include={"optional", "hidden"}, exclude_defaults=True)
        says += "; it may match nothing" * ("optional" in written)
        says += "; invisible geometry counts" * ("hidden" in written)
    says = _LEADS.get(row.kind, "") + says + " (advisory)" * (row.severity is Severity.ADVISORY)
    notes += [f"Source: {row.source}"] if row.source else []
    return _term("requirement", row.id, says, clause.meaning, *notes)


def _policy(contract: Contract) -> list[ScopeTerm]:
    policy, meaning = contract.policy, contract.policy.meaning
    closes = "Only a person closes a question"
    if names := meaning.get("judge_may_close"):
        which = "any question" if "*" in names else wording.listing(names, len(names))
        closes = f'A judge\'s "consistent" closes {which}, with no person'
    rules = sorted({rule.sentence() for rule in policy.declared})
    default = "declared items are required, and need a person"
    treated = ". ".join([*rules, f"Otherwise {default}"]) if rules else default.capitalize()
    sentences = {"judge_may_close": closes, "declared": treated}
    if pairs := meaning.get("engine_may_close"):
        sentences["engine_may_close"] = ". ".join(
            f"A PASS imported from {engine} closes {'any evidence' if row == '*' else row}, "
            "with no person"
            for engine, row in pairs
        )
        sentences["judge_may_close"] = closes.replace("Only a person", "No judge")
    if risks := meaning.get("risk"):
        sentences["risk"] = " ".join(f"{k.capitalize()} risk: {v}" for k, v in risks.items())
    terms = [
        _term("policy", f"policy.{name}", says, {name: meaning.get(name)})
        for name, says in sentences.items()
    ]
    if (budget := contract.capture_budget) != CAPTURE_BUDGET:
        says = f"The questions may ask for {wording.counted(budget, 'picture')}"
        terms.append(_term("policy", "capture_budget", says, {"capture_budget": budget}))
    return terms
