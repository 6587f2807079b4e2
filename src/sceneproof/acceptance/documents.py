"""YAML or JSON, read into plain data and validated. Every error names the line or the key."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeVar, get_args

import numpy as np
from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from sceneproof.basics import limits, wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import FORMAT, read_text
from sceneproof.checks.parameters import Padded

Place = tuple[Any, ...]
"""The keys and indices that lead to a value."""

_TAG = "tag:yaml.org,2002:"
_Model = TypeVar("_Model", bound=BaseModel)
_TYPE_NAMES = {
    "string": "text", "int": "a whole number", "float": "a number", "bool": "true or false",
    "tuple": "a list", "list": "a list", "dict": "a map", "model": "a map", "path": "a file's name",
}  # fmt: skip


class DocumentError(InputError):
    """A fault in a document, with its place kept apart from what is wrong there."""

    def __init__(self, where: str, problem: str) -> None:
        super().__init__(where, problem)
        self.where, self.problem = where, problem

    def __str__(self) -> str:
        return f"{self.where} {self.problem}"


class Document:
    """The data of a YAML or JSON file, or of `text` that stands for that file."""

    def __init__(self, path: Path, text: str | None = None) -> None:
        self.name, self.folder = path.name, path.parent
        self._lines: dict[Place, int] = {}
        self._yaml = YAML(typ="safe", pure=True)
        text = read_text(path) if text is None else text
        if text.lstrip().startswith("{"):
            text = text.replace("\t", " ")  # JSON may be indented with tabs; YAML may not.
        try:
            root = self._yaml.compose(text)
            sizes: dict[int, int] = {}
            limits.require("aliases", _size(root, sizes) - len(sizes), self.name)
            self.data: Any = None if root is None else self._value(root, ())
        except MarkedYAMLError as error:
            raise self._syntax_error(error, text) from error
        except RecursionError as error:
            problem = "is nested too deeply, or an alias holds itself."
            raise DocumentError(self.name, problem) from error
        except (YAMLError, ValueError, LookupError, OverflowError, AssertionError) as error:
            if isinstance(error, YAMLError | ValueError) and not str(error).startswith("chr()"):
                cause = str(error).splitlines()[0]
                raise DocumentError(self.name, f"is not YAML or JSON: {cause}.") from error
            raise DocumentError(
                self.name,
                "has a %YAML line or a backslash escape that YAML does not know. "
                "Remove the line, or put text with backslashes in single quotes.",
            ) from error

    def error(self, place: Place, message: str, owner: object = None) -> DocumentError:
        """`owner` is the id of the requirement or item that holds the place."""
        where = self._where(place) + (f' "{owner}":' if owner else "")
        return DocumentError(where, message if message.endswith((".", "?")) else f"{message}.")

    def _where(self, place: Place) -> str:
        """The line of the place, or of the nearest thing that holds it."""
        while place and place not in self._lines:
            place = place[:-1]
        return f"{self.name}:{self._lines.get(place, 1)}:"

    def _value(self, node: Node, place: Place) -> Any:
        self._lines.setdefault(place, node.start_mark.line + 1)
        if isinstance(node, SequenceNode):
            return [self._value(item, (*place, index)) for index, item in enumerate(node.value)]
        if isinstance(node, MappingNode):
            return self._mapping(node, place)
        return self._scalar(node, place)

    def _scalar(self, node: Node, place: Place) -> Any:
        kind = str(node.tag).removeprefix(_TAG)
        if not isinstance(node, ScalarNode):
            raise self.error(place, "a key must be text, not a list or a map; put it in quotes")
        if kind == "int" and re.fullmatch("0[0-9]{1,30}", node.value):
            return Padded(node.value)
        if kind in ("null", "bool", "int", "float"):
            try:
                return self._yaml.constructor.construct_object(node)
            except (LookupError, ValueError):
                message = f'"{node.value[:40]}" cannot be read as {kind}; put it in quotes'
                raise self.error(place, message) from None
        if kind not in ("str", "timestamp", "value"):
            raise self.error(
                place, f"the tag {node.tag} means nothing here; put the value in quotes"
            )
        return _well_formed(node.value)

    def _mapping(self, node: MappingNode, place: Place) -> dict[Any, Any]:
        own: dict[Any, Any] = {}
        shared: list[Node] = []
        for key_node, value_node in node.value:
            if key_node.tag == f"{_TAG}merge":
                shared += value_node.value if isinstance(value_node, SequenceNode) else [value_node]
                continue
            key, line = self._scalar(key_node, place), key_node.start_mark.line + 1
            if key in own:
                raise DocumentError(f"{self.name}:{line}:", f'"{key}" is given twice. Keep one.')
            self._lines.setdefault((*place, key), line)
            own[key] = self._value(value_node, (*place, key))
        for index, source in enumerate(shared):
            if not isinstance(source, MappingNode):
                raise self.error(place, "`<<` must be followed by a map")
            own = self._mapping(source, (*place, "<<", index)) | own
        return own

    def _syntax_error(self, error: MarkedYAMLError, text: str) -> DocumentError:
        mark = error.problem_mark or error.context_mark
        number = mark.line + 1 if mark else 1
        line = "".join(text.splitlines()[number - 1 : number])
        hint = "Check its brackets, quotes and indentation."
        if line.startswith("```"):
            hint = "Remove the lines of the Markdown code fence."
        elif "\xa0" in "".join(text.splitlines()[max(0, number - 2) : number]):
            hint = "Replace the no-break space, on this line or the one before, with a plain one."
        elif re.search(r"^\s*// ", text, re.MULTILINE):
            hint = "A comment starts with #, not //."
        elif "escape" in (error.problem or ""):
            hint = "Write a path with forward slashes, or put it in single quotes."
        elif "\t" in line:
            hint = "Indent with spaces, not tabs."
        elif "//{" in line or "*{" in line:
            hint = "Put a path expression that holds braces in quotes."
        began = error.context_mark.line + 1 if error.context_mark else number
        since = f" (in what began on line {began})" if began != number else ""
        problem = f"{error.problem or error.context}{since}. {hint}"
        return DocumentError(f"{self.name}:{number}:", problem)


class PythonDocument(Document):
    """Data that a program built. Its relative paths start at the working directory."""

    def __init__(self, data: object, variable: str) -> None:
        self.name, self.folder, self._variable = "<dict>", Path(), variable
        try:
            self.data = self._as_plain(data, ())
        except RecursionError:
            raise DocumentError(variable, "is nested too deeply, or holds itself.") from None

    def _where(self, place: Place) -> str:
        return f"{self._variable}{''.join(f'[{step!r}]' for step in place)}:"

    def _as_plain(self, value: object, place: Place) -> Any:
        """A copy made only of the types that a file can hold."""
        if isinstance(value, np.ndarray | np.generic):
            value = value.tolist()
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, Real):
            return int(value) if isinstance(value, Integral) else float(value)
        if isinstance(value, str | os.PathLike):
            return _well_formed(os.fsdecode(value))
        if isinstance(value, Mapping):
            return {key: self._as_plain(each, (*place, key)) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [self._as_plain(each, (*place, index)) for index, each in enumerate(value)]
        kinds = "text, a path, a number, a bool, None, a list or a dict"
        raise self.error(place, f"must be {kinds}, not {type(value).__name__}")


def _well_formed(text: str) -> str:
    """Joins surrogate pairs, which is how JSON writes a character beyond the basic plane."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _size(node: Node | None, sizes: dict[int, int]) -> int:
    """The number of values with aliases expanded: a few lines can stand for billions."""
    if id(node) not in sizes:
        size = 1
        if isinstance(node, SequenceNode):
            for item in node.value:
                size += _size(item, sizes)
        elif isinstance(node, MappingNode):
            for key, value in node.value:
                size += _size(key, sizes) + _size(value, sizes)
        sizes[id(node)] = size
    return sizes[id(node)]


def require_format(document: Document, what: str) -> None:
    """Refuses a map that states another format version. It may state none."""
    version = document.data.get("sceneproof")
    if version is not None and (version != FORMAT or isinstance(version, bool)):
        newer = isinstance(version, int) and version > FORMAT
        fix = "Upgrade Sceneproof" if newer else "Write `sceneproof: 1`"
        message = f"this Sceneproof reads {what} of format {FORMAT}, not {version!r}. {fix}"
        raise document.error(("sceneproof",), message)


def validate(
    model: type[_Model],
    data: Mapping[Any, Any],
    document: Document,
    place: Place,
    context: dict[str, Any] | None = None,
    other_keys: Iterable[str] = (),
) -> _Model:
    """The data at `place` as a model. Pydantic's errors become one line that an author can act on.

    `other_keys` are valid beside the model's own, and are offered for a misspelt key.
    """
    try:
        return model.model_validate(data, context=context)
    except InputError as error:
        raise document.error(place, str(error)) from error
    except ValidationError as error:
        # A misspelt key also makes the right one missing; the misspelling is the cause.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        path = _written_path(data, first["loc"])
        message = _explain(first, path, model, [*other_keys])
        raise document.error((*place, *path), message, (context or {}).get("id")) from error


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
    if (wanted := _TYPE_NAMES.get(kind.partition("_")[0])) is not None:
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
