"""Pydantic's complaints as one line that a contract's author can act on."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from sceneproof.acceptance.documents import Document, Place
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError

Model = TypeVar("Model", bound=BaseModel)
_KINDS = {
    "string": "text", "int": "a whole number", "float": "a number", "bool": "true or false",
    "tuple": "a list", "list": "a list", "dict": "a map", "model": "a map", "path": "a file's name",
}  # fmt: skip


def validate(
    model: type[Model],
    data: Mapping[Any, Any],
    document: Document,
    place: Place,
    context: dict[str, Any] | None = None,
    other_keys: Iterable[str] = (),
) -> Model:
    """`other_keys` are valid beside the model's own, and are offered for a misspelt key."""
    try:
        return model.model_validate(data, context=context)
    except InputError as error:
        raise document.error(place, str(error)) from error
    except ValidationError as error:
        # A misspelt key also makes the right one missing; the misspelling is the cause.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        path = _written_path(data, first["loc"])
        owner = f'"{data_id}": ' if (data_id := (context or {}).get("id")) else ""
        message = _explain(first, path, model, [*other_keys])
        raise document.error((*place, *path), owner + message) from error


def _written_path(data: Any, location: Place) -> Place:
    """The location without the names that pydantic gives to the members of a union."""
    path = []
    for step in location:
        in_list = isinstance(data, list) and isinstance(step, int) and step < len(data)
        if in_list or (isinstance(data, Mapping) and step in data):
            path.append(step)
            data = data[step]
    return tuple(path)


def _explain(
    error: Mapping[str, Any], path: Place, model: type[BaseModel], others: list[str]
) -> str:
    kind, last = error["type"], error["loc"][-1] if error["loc"] else None
    name = next((f"`{step}`" for step in reversed(path) if isinstance(step, str)), "")
    if kind in ("extra_forbidden", "invalid_key"):
        valid = [*_keys(model), *others] if len(path) == 1 else _nested_keys(model)
        hint = wording.suggestion(str(last), valid)
        if error["input"] is None and not wording.closest(str(last), valid):
            hint = "Put a value that holds a comma in quotes, and a space after each colon."
        return f'no key named "{last}". {hint}'
    if kind == "missing":
        return f"`{last}` is missing" if isinstance(last, str) else f"{name} has too few values"
    if kind == "too_long":
        return (
            f"{name} takes {error['ctx']['max_length']} values, not {error['ctx']['actual_length']}"
        )
    if kind in ("too_short", "string_too_short"):
        return f"{name} is empty"
    if kind == "literal_error":
        options = re.findall(r"'([^']*)'", error["ctx"]["expected"])
        given = str(error["input"])
        return f'{name} cannot be "{given}". {wording.suggestion(given, options)}'
    if kind == "value_error":
        return f"{name} {error['ctx']['error']}".strip()
    if (wanted := _KINDS.get(kind.partition("_")[0])) is not None:
        quotes = wanted == "text" and isinstance(error["input"], bool | float | int)
        fix = ". Put it in quotes" if quotes else ""
        return f"{name} must be {wanted}, not {_described(error['input'])}{fix}"
    return f"{name} {error['msg'].replace('Input should', 'must')}"


def _described(value: Any) -> str:
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "a map"
    if isinstance(value, str):
        return f'"{value[:60]}"'
    return "empty" if value is None else str(value).lower()[:60]


def _keys(model: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def _nested_keys(model: type[BaseModel]) -> list[str]:
    def models(annotation: Any) -> Iterator[type[BaseModel]]:
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            yield annotation
        for argument in get_args(annotation):
            yield from models(argument)

    fields = model.model_fields.values()
    return [key for field in fields for inner in models(field.annotation) for key in _keys(inner)]
