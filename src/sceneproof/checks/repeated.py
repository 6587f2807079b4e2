"""One row that is many checks: one for each match of `for_each`, or for each set of values."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, ClassVar, Self, cast

import numpy as np
from pydantic import (
    Field,
    PrivateAttr,
    ValidationError,
    ValidationInfo,
    computed_field,
    create_model,
    model_validator,
)

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.checks.base import Check, StageCheck, missing_from
from sceneproof.checks.context import Context, Job
from sceneproof.checks.merging import is_within, joined, naming
from sceneproof.checks.narrowing import CheckMixin, KnownSelections, Narrowed, OwnSelect, narrowed
from sceneproof.checks.outcome import Measurement, Outcome, Settled, failed, undecided
from sceneproof.checks.parameters import Written, has_reference
from sceneproof.checks.references import (
    Values,
    parts_of_type,
    references_in,
    replaced,
)
from sceneproof.checks.repetition import ListedRows, Repetition
from sceneproof.geometry.motion.timeline import Span
from sceneproof.scene import expressions
from sceneproof.scene.selection import SUGGESTS, Selection, Subject, select_prims

KEYS = tuple(info.alias or name for name, info in Repetition.model_fields.items())
_ANY_MATCH = "/__each"


@dataclass
class _Tally:
    """What one measuring of a row collects besides its checks."""

    job: Job
    findings: list[Measurement] = field(default_factory=list)
    places: set[str] = field(default_factory=set)
    """Of the list's rows that belong to a match."""
    known: KnownSelections = field(default_factory=dict)


class Repeated(Repetition, CheckMixin):
    """Mixed into a check that has `for_each`, `where` or a parameter taken from each subject.

    Its own selections are the relative ones beneath every pattern of `for_each`, so they cover all
    that the row may read.
    """

    model: ClassVar[type[Check]]
    taken: ClassVar[Mapping[str, str]]
    """The keys that hold references, each with the name of its field."""

    _written: dict[str, Any] = PrivateAttr()
    _context: dict[str, Any] = PrivateAttr()
    _rows: ListedRows | None = PrivateAttr(None)

    @model_validator(mode="wrap")
    @classmethod
    def _read(cls, written: Any, handler: Callable[[Any], Self], info: ValidationInfo) -> Self:
        context = info.context
        assert isinstance(context, dict), "relative selections are anchored through the context"
        keys = {key: written[key] for key in KEYS if key in written}
        if each := Repetition.model_validate(keys, context=context).for_each:
            context["anchors"] = [it.text for it in expressions.patterns(expressions.parse(each))]
        context["relative"] = []
        if cls.taken:  # The check's own validators need the values, so they run for each subject.
            given = _fields_of(cls).model_validate(written, context=context)
            self = cast(Self, cls.model_construct(given.model_fields_set, **dict(given)))
            cast(Any, self)._validated()
        else:
            self = handler(written)
        self._written = {key: value for key, value in written.items() if key not in keys}
        self._context = context
        self._require_effect()
        return self

    def _require_effect(self) -> None:
        for name in self.taken.values():
            parts = parts_of_type(self.model.model_fields[name].rebuild_annotation())
            if name in Check.model_fields or Path in parts:
                raise ValueError(f"`{name}` cannot be taken from an attribute or a list")
        if self.for_each and not (self.relative or self.taken):
            raise ValueError("`for_each` has no effect; start a selection with ./ or make it .")
        if self.taken and not self.for_each and getattr(self, "unique", False):
            raise ValueError("`unique` compares all the subjects, so give it a row of its own")
        columns = [it.from_column for it in references_in(self._written) if it.from_column]
        if columns and self.list_ is None:
            raise ValueError("`from_column` needs a `list`")
        if self.list_ is not None:
            if not columns:
                raise ValueError("`list` has no effect unless a parameter has `from_column`")
            self._rows = ListedRows(self, columns)

    def validate_parameters(self) -> None:
        if not self.taken:
            super().validate_parameters()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def relative(self) -> list[tuple[str, str]]:
        """The relative selections as written, with their keys. They are part of the meaning."""
        return list(self._context["relative"])

    @property
    def rows(self) -> ListedRows | None:
        return self._rows

    def sentence(self) -> str:
        if self.taken:
            given = replaced(self._written, str)
            terms = [
                f"{key} {json.dumps(value, ensure_ascii=False)}".replace('"', "")
                for key, value in given.items()
                if key not in Check.model_fields
            ]
            words = f"{given['select'] if self.relative else self.select} meets `{self.kind}` with "
            words += wording.listing(terms, most=len(terms))
            words += f", by the list {self.list_.name}" if self.list_ else ""
        else:
            words = self._check(self._written, _ANY_MATCH)[0].sentence().replace(_ANY_MATCH, ".")
        if self.for_each:
            return f"For each {self.for_each}{self.narrowing}: {words}"
        return words.replace(self.select, self.select + self.narrowing, 1)

    def wanted(self) -> str | None:
        return None if self.taken else super().wanted()

    def measure_row(self, context: Context) -> Outcome:
        run = _Tally(Job(context, self._asked_span(context)))
        token = SUGGESTS.set(SUGGESTS.get())
        try:
            outcomes = [
                (check, self._measured(check, match, context)) for check, match in self._checks(run)
            ]
        finally:
            SUGGESTS.reset(token)
        if self._rows and outcomes:
            run.findings += self._rows.unread()
            run.findings += [] if self.optional else self._rows.unused(run.places)
        return self._joined(outcomes, run)

    def _asked_span(self, context: Context) -> Span:
        if self.simulate is not None or not self.names_time:
            return context.whole
        return Span(*(self.during or (self.at or 0.0,) * 2))

    def _measured(self, check: Check, match: Subject | None, context: Context) -> Outcome:
        SUGGESTS.set(match is None)  # The nearest path would be that of another match's part.
        outcome = check.measure_row(context)
        job = outcome.job
        is_joint = outcome.together or (job is not None and job.among and not job.selections[1:])
        if is_joint and self.taken and not self.for_each:
            message = "is judged as a whole, so a value cannot come from each; add `for_each`"
            return Outcome([undecided(self.select, "together", message)], inspected=0)
        if match is not None:
            outcome.chosen = {match.path, *(outcome.chosen or ())}
            written = self._written["select"]
            own = written if isinstance(written, str) else " + ".join(written)
            found = outcome.measurements or [Measurement(True, badness=-np.inf)] * bool(
                outcome.inspected
            )
            outcome.measurements = [naming(each, match, check.select, own) for each in found]
        return outcome

    def _checks(self, run: _Tally) -> Iterator[tuple[Check, Subject | None]]:
        """Each with its match, if it has one. Subjects with equal values share a check."""
        alone = self.for_each is not None or self.needs_baseline
        shares: dict[str, tuple[Narrowed, set[str]]] = {}
        meant = self._matches(run)
        if not (alone or self.taken):
            yield self._share_of(self._check(self._written)[0], meant, None, run), None
            return
        for match in (each for each, is_meant in meant.values() if is_meant):
            try:
                written = self._values(match, run)
                if alone:
                    yield self._relative_to(match, written, run), match
                    continue
                if (key := repr(written)) not in shares:
                    shares[key] = self._valid(written, match)[0], set()
                shares[key][1].add(match.path)
            except Settled as settled:
                run.findings += settled.measurements
        for check, paths in shares.values():
            yield self._share_of(check, meant, paths, run), None

    def _matches(self, run: _Tally) -> dict[str, tuple[Subject, bool]]:
        """By path, each match and whether `where` keeps it."""
        job, matches = run.job, dict[str, tuple[Subject, bool]]()
        selection = self._candidates(job)
        job.saw(replace(selection, subjects=[]))  # Its undrawn matches are in doubt.
        for each in selection.subjects:
            try:
                matches[each.path] = each, self.is_meant(each, job)
            except Settled as settled:
                matches[each.path] = each, False
                run.findings += settled.measurements
            if self._rows and not matches[each.path][1]:
                with suppress(Settled):
                    run.places.add(self._rows.item_of(each, job).place)
        if self.needs_baseline:  # What is gone, or has another value, must still be compared.
            earlier = Job(Context(job.baseline), job.span)
            for each in self._candidates(earlier).subjects:
                try:
                    matches |= {each.path: (each, True)} if self.is_meant(each, earlier) else {}
                except Settled:
                    matches.setdefault(each.path, (each, True))
        is_empty = not any(is_meant for _, is_meant in matches.values())
        if self.for_each or self.taken or self.needs_baseline:
            run.findings += [] if self.optional else missing_from(selection, job)
            if is_empty and matches and not (self.optional or run.findings):
                message = f"has no match{self.narrowing}"
                run.findings.append(failed(selection.expression, "empty-selection", message))
        return matches

    def _candidates(self, job: Job) -> Selection:
        """Groups are not taken apart here, since the attributes are on what was named."""
        expression, grain = self.for_each or self.select, self.grain()
        if self.reads == "prims":
            aside = Job(job.context, job.span)
            is_own = self.for_each is None and not self.taken
            return self.choose(expression, aside) if is_own else select_prims(job.scene, expression)
        grain = "placed" if self.for_each else "things" if grain == "components" else grain
        found = job.context.select(job.scene, expression, job.span, self.hidden == "include", grain)
        job.hidden += found.hidden
        if self.for_each:
            return replace(
                found, subjects=[x for x in found.subjects if x.path not in found.groups]
            )
        return found

    def _values(self, match: Subject, run: _Tally) -> dict[str, Any]:
        item = self._rows.item_of(match, run.job) if self._rows else None
        run.places.update([item.place] if item else [])
        values, fields = Values(match, item, run.job), self.model.model_fields
        try:
            return self._written | {
                key: replaced(self._written[key], partial(values.of, fields[name]))
                for key, name in self.taken.items()
            }
        except InputError as error:
            raise Settled(failed(match.path, "wrong-value", f"has no value: {error}")) from error

    def _check(self, written: dict[str, Any], anchor: str = "") -> tuple[Narrowed, set[str]]:
        """With its selections that are relative to the anchor."""
        relative: list[tuple[str, str]] = []
        context = self._context | {"anchors": [anchor], "relative": relative}
        check = narrowed(self.model).model_validate(written, context=context)
        shared = {
            name: getattr(self, name) for name in self.model_fields_set & {*Check.model_fields}
        }
        check = check.model_copy(update=shared | {"select": OwnSelect(check.select)})
        return check, {expressions.anchored(text, [anchor]) for _, text in relative}

    def _valid(self, written: dict[str, Any], match: Subject) -> tuple[Narrowed, set[str]]:
        try:
            return self._check(written, str(match.prim.GetPath()))
        except ValidationError as error:
            first = error.errors()[0]
            why = str(first["ctx"]["error"]) if first["type"] == "value_error" else first["msg"]
            sources = wording.listing([str(each) for each in references_in(self._written)], 6)
            values = ", ".join(f"{key}: {written[key]}" for key in self.taken)
            name = f"`{first['loc'][0]}` " if first["loc"] else ""
            why = name + why.replace("Input should", "must")
            message = f"gives {values} by {sources}, but {why.rstrip('.')}"
            raise Settled(failed(match.path, "wrong-value", message)) from error

    def _relative_to(self, match: Subject, written: dict[str, Any], run: _Tally) -> Check:
        check, relative = self._valid(
            written if self.for_each else written | {"select": "."}, match
        )
        prototype = f"{match.prim.GetPath()}/"

        def is_mine(subject: Subject) -> bool:
            """Within a PointInstancer, a prototype's prims are subjects in every instance."""
            if is_within(subject.path, match.path):
                return True
            return not f"{subject.prim.GetPath()}/".startswith(prototype)

        return check.narrow(lambda text: "[" in match.path and text in relative, is_mine, run.known)

    def _share_of(
        self,
        check: Narrowed,
        meant: Mapping[str, tuple[Subject, bool]],
        paths: set[str] | None,
        run: _Tally,
    ) -> Check:
        """The check of those matches, or with None of all that `where` does not rule out."""

        def keeps(subject: Subject) -> bool:
            path = subject.path
            if path not in meant:
                path = next((each for each in expressions.lineage(path) if each in meant), "")
            return path in paths if paths is not None else not path or meant[path][1]

        return check.narrow(lambda text: isinstance(text, OwnSelect), keeps, run.known)

    def _joined(self, outcomes: list[tuple[Check, Outcome]], run: _Tally) -> Outcome:
        whole = joined(outcomes, self.select, run.job)
        found = [*map(self._explained, whole.measurements)]
        whole.measurements = run.findings + found
        if not (self.for_each or self.taken or self.needs_baseline):
            [(_, only)] = outcomes
            whole.inspected, whole.together = only.inspected, only.together
            whole.measured, whole.complete = only.measured, only.complete
        elif not found:
            whole.inspected = 0
        return whole

    def _explained(self, found: Measurement) -> Measurement:
        if found.subject != self.select or self.for_each:
            return found
        message = found.message
        if found.code in ("empty-selection", "wrong-count") and self.where:
            message = f"{self.narrowing.strip()} {message.partition('; the nearest')[0]}"
        return replace(found, subject=self.select, message=message)


@cache
def _fields_of(model: type[Check]) -> type[Written]:
    fields: dict[str, Any] = {name: (x.annotation, x) for name, x in model.model_fields.items()}
    return cast(type[Written], create_model(model.__name__, __base__=Written, **fields))


@cache
def _repeated(model: type[Check], keys: frozenset[str]) -> type[Check]:
    fields = {info.alias or name: (name, info) for name, info in model.model_fields.items()}
    taken = {key: fields[key][0] for key in sorted(keys & fields.keys())}
    loosened: dict[str, Any] = {
        name: (Any, Field(alias=key if key != name else None)) for key, name in taken.items()
    }
    bases: Any = (Repeated, model)
    found = cast(type[Repeated], create_model(model.__name__, __base__=bases, **loosened))
    found.model, found.taken = model, taken
    return found


def model_for(model: type[Check], written: Mapping[Any, Any]) -> type[Check]:
    """The class that reads a requirement of that check."""
    if issubclass(model, StageCheck) or not model.model_fields.keys().isdisjoint(KEYS):
        return model
    return _repeated(model, frozenset(key for key in written if has_reference(written[key])))
