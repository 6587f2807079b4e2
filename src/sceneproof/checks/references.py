"""Parameters that differ from subject to subject: taken from an attribute, or from a list."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self, get_args

from pydantic import model_validator
from pydantic.fields import FieldInfo

from sceneproof.basics.statuses import NextAction
from sceneproof.checks.attributes import Plain, lacks, plain, signal_of, text_of, values_of
from sceneproof.checks.context import Job
from sceneproof.checks.equipment import EquipmentItem
from sceneproof.checks.outcome import Settled, failed, undecided
from sceneproof.checks.parameters import QUANTITY, REFERRING, Text, Written
from sceneproof.scene.selection import Subject


class Reference(Written):
    """Stands in place of a parameter's value, or of one element of it."""

    from_attribute: Text | None = None
    """An attribute of the subject, or with `for_each` of the match."""
    from_column: Text | None = None
    """A column of the `list`, in the row of that subject or match."""
    unit: Text | None = None
    """That of a bare number, such as `mm` or `L`. A column's header may give it too."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.from_attribute is None) == (self.from_column is None):
            raise ValueError("takes one of `from_attribute` and `from_column`")
        return self

    def __str__(self) -> str:
        source = f"its {self.from_attribute or f'listed {self.from_column}'}"
        return source + (f" in {self.unit}" if self.unit else "")


def replaced(written: Any, by: Callable[[Reference], Any]) -> Any:
    """A parameter as it is written, with each reference in it replaced."""
    if isinstance(written, dict):
        if REFERRING.isdisjoint(written):
            return {key: replaced(each, by) for key, each in written.items()}
        return by(Reference.model_validate(written))
    return [replaced(each, by) for each in written] if isinstance(written, list) else written


def references_in(written: Any) -> list[Reference]:
    found: list[Reference] = []
    replaced(written, found.append)
    return found


def parts_of_type(annotation: Any) -> Iterator[Any]:
    """The type, and every type and marker within it."""
    yield annotation
    for argument in get_args(annotation):
        yield from parts_of_type(argument)


def steady_value(subject: Subject, name: str, job: Job) -> Plain:
    """Raises Settled unless the subject has one value for the attribute throughout the span."""
    if (signal := signal_of(subject, name, job)) is not None:
        values = {value for _, value in values_of(signal, job.span)}
        if len(values) > 1:
            message = f"has a {name} that changes over time; name a moment with `at`"
            raise Settled(undecided(subject.path, "changing-value", message))
        if None not in values:
            return plain(values.pop())
    raise Settled(failed(subject.path, "no-attribute", lacks(subject, name)))


@dataclass(frozen=True)
class Values:
    """What the references of a row give for one subject."""

    subject: Subject
    item: EquipmentItem | None
    job: Job

    def of(self, field: FieldInfo, reference: Reference) -> Any:
        """The value as a contract would write it for that field. Raises Settled if it has none."""
        parts = list(parts_of_type(field.rebuild_annotation()))
        unit = reference.unit or ""
        if reference.from_attribute:
            value = steady_value(self.subject, reference.from_attribute, self.job)
            return _as_written(value, unit, parts)
        assert self.item is not None and reference.from_column is not None
        table, row, column = self.item.table, self.item.row, reference.from_column
        if not (cell := row.cells[column]):
            message = f"has no {column} at {self.item.place}; fill in that cell"
            action = NextAction.REVIEW_SPECIFICATION
            raise Settled(failed(self.subject.path, "no-value", message, action=action))
        if str in parts or not (number := table.number(row, column)):
            return cell
        own = number[1] or table.units[column]
        if QUANTITY not in parts and own != table.column_units[column]:
            return cell  # Plain numbers are not converted, so another unit makes this no number.
        return _as_written(number[0], own or unit, parts)


def _as_written(value: Plain, unit: str, parts: list[Any]) -> Any:
    if isinstance(value, tuple):
        return [_as_written(each, unit, parts) for each in value]
    if isinstance(value, bool):
        return value
    if str in parts:
        return text_of(value)
    if QUANTITY in parts and unit and not any(map(str.isalpha, text_of(value)[-1:])):
        return f"{value} {unit}"
    return int(value) if isinstance(value, float) and value.is_integer() else value
