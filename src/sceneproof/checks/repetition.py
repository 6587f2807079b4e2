"""The keys that repeat or narrow any check: `for_each`, `where` and `list`."""

from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from sceneproof.checks.attributes import Condition, lacks, signal_of, text_of, values_of
from sceneproof.checks.context import Job
from sceneproof.checks.equipment import EquipmentItem
from sceneproof.checks.inventory import InventoryCheck
from sceneproof.checks.outcome import Measurement, Settled, failed, undecided
from sceneproof.checks.parameters import NamedFile, Selector, Text, Written
from sceneproof.checks.references import steady_value
from sceneproof.scene.selection import Subject


def _condition(written: Any) -> Any:
    if isinstance(written, dict):
        return written
    return {"one_of" if isinstance(written, list) else "equals": written}


_Conditions = dict[
    Text, Annotated[Condition, BeforeValidator(_condition, json_schema_input_type=Any)]
]


class Repetition(Written):
    """What any check with a `select` may carry."""

    for_each: Selector | None = None
    """The requirement holds for each match. A selection that starts `./` is relative to the match,
    and `.` is the match itself."""
    where: Annotated[_Conditions, Field(min_length=1)] | None = None
    """Keeps only the matches of `for_each`, or else of `select`, whose attributes comply. Give each
    a value, a list of values, or a map with `min`, `max` or `matches`. A match that lacks the
    attribute fails."""
    list_: NamedFile | None = Field(None, alias="list")
    """A CSV or xlsx file with a row for each subject or match. In place of a parameter's value,
    `{from_column: NAME}` reads that row, as `{from_attribute: NAME}` reads the prim."""
    list_column: Text = "tag"
    """The column that identifies a row."""
    list_attribute: Text | None = None
    """The attribute that identifies a subject. By default its prim's name, or its path."""
    list_sheet: Text | None = None
    """Of a workbook."""

    @model_validator(mode="after")
    def _has_effect(self) -> Self:
        for key in ("list_column", "list_attribute", "list_sheet"):
            if key in self.model_fields_set and self.list_ is None:
                raise ValueError(f"`{key}` has no effect without `list`")
        for name, condition in (self.where or {}).items():
            if not condition.terms():
                raise ValueError(f"`where` asks nothing of {name}; give it a value or a limit")
        return self

    @property
    def narrowing(self) -> str:
        """` where service is "milk"`."""
        terms = [f"{name} is {' and '.join(it.terms())}" for name, it in (self.where or {}).items()]
        return f" where {' and '.join(terms)}" if terms else ""

    def is_meant(self, subject: Subject, job: Job) -> bool:
        """Whether `where` keeps the subject. Raises Settled if that cannot be told."""
        open_questions = []
        for name, condition in (self.where or {}).items():
            signal = signal_of(subject, name, job)
            values = [value for _, value in values_of(signal, job.span)] if signal else [None]
            if fault := _untold(subject, name, condition, values):
                open_questions.append(fault)
            elif not condition.allows(values[0]):
                return False
        if open_questions:
            raise Settled(*open_questions)
        return True


def _untold(
    subject: Subject, name: str, condition: Condition, values: list[Any]
) -> Measurement | None:
    so = "so `where` cannot tell whether it is meant"
    if None in values:
        message = f"{lacks(subject, name)}, {so}; author it, or narrow the selection by name"
        return failed(subject.path, "no-attribute", message)
    if condition.has_limits and any(condition.excess(each)[1] is None for each in values):
        message = f'has {name} = "{text_of(values[0])}", which is no number, {so}'
        return failed(subject.path, "wrong-value", message)
    # A number that changes may pass through the condition between two samples.
    may_cross = len(set(values)) > 1 and any(isinstance(each, float | tuple) for each in values)
    answers = set(map(condition.allows, values))
    if len(answers) > 1 or (may_cross and answers == {False}):
        message = f"has a {name} that changes over time, {so}; name a moment with `at`"
        return undecided(subject.path, "changing-value", message)
    return None


class ListedRows:
    """A list's rows, matched to subjects as `inventory` matches them."""

    def __init__(self, keys: Repetition, columns: list[str]) -> None:
        assert keys.list_ is not None
        self._columns, self._attribute = columns, keys.list_attribute
        self.inventory = InventoryCheck.model_construct(
            select="/",
            file=keys.list_,
            column=keys.list_column,
            attribute=keys.list_attribute,
            compare=dict(zip(columns, columns, strict=True)),
            sheet=keys.list_sheet,
        )
        self.inventory.validate_parameters()

    def item_of(self, subject: Subject, job: Job) -> EquipmentItem:
        """Raises Settled if the subject has no row."""
        items = self.inventory.listed.items
        label = subject.path if subject.path in items else str(subject.prim.GetName())
        if self._attribute:
            label = text_of(steady_value(subject, self._attribute, job))
        if (item := items.get(self.inventory.key(label))) is None:
            message = f'is not listed as "{label}" in {self.inventory.file.name}'
            raise Settled(failed(subject.path, "extra", message))
        return item

    def unused(self, used: set[str]) -> Iterator[Measurement]:
        """Findings for the rows that give a value and are not among those places."""
        for item in self.inventory.listed.items.values():
            if item.place not in used and any(item.row.cells[each] for each in self._columns):
                message = (
                    f"is listed at {item.place}, but nothing selected is that item; deliver it, "
                    "or add `optional: true` if the list covers more than this requirement"
                )
                yield failed(item.label, "missing", message)

    def unread(self) -> Iterator[Measurement]:
        return self.inventory.unread()
