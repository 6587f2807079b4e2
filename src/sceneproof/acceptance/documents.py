"""A YAML or JSON file as plain data that remembers its lines."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from sceneproof.basics import limits
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import read_text
from sceneproof.basics.formats import FORMAT
from sceneproof.checks.parameters import Padded

Place = tuple[Any, ...]
"""The keys and indices that lead to a value."""

_TAG = "tag:yaml.org,2002:"


class Document:
    def __init__(self, path: Path) -> None:
        self.name = path.name
        self._lines: dict[Place, int] = {}
        self._yaml = YAML(typ="safe", pure=True)
        text = read_text(path)
        if text.lstrip().startswith("{"):
            text = text.replace("\t", " ")  # JSON may be indented with tabs; YAML may not.
        try:
            root = self._yaml.compose(text)
            sizes: dict[int, int] = {}
            limits.require("aliases", _size(root, sizes) - len(sizes), self.name)
            self.data: Any = None if root is None else self._value(root, ())
        except MarkedYAMLError as error:
            raise InputError(self._syntax_error(error, text)) from error
        except RecursionError as error:
            raise InputError(
                f"{self.name} is nested too deeply, or an alias holds itself."
            ) from error
        except (YAMLError, ValueError, LookupError, OverflowError, AssertionError) as error:
            if isinstance(error, YAMLError | ValueError) and not str(error).startswith("chr()"):
                cause = str(error).splitlines()[0]
                raise InputError(f"{self.name} is not YAML or JSON: {cause}.") from error
            raise InputError(
                f"{self.name} has a %YAML line or a backslash escape that YAML does not know. "
                "Remove the line, or put text with backslashes in single quotes."
            ) from error

    def error(self, place: Sequence[Any], message: str) -> InputError:
        """An error at the line of the place, or of the nearest thing that holds it."""
        known = tuple(place)
        while known and known not in self._lines:
            known = known[:-1]
        ending = "" if message.endswith((".", "?")) else "."
        return InputError(f"{self.name}:{self._lines.get(known, 1)}: {message}{ending}")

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
        # JSON writes a character beyond the basic plane as two escapes.
        return node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def _mapping(self, node: MappingNode, place: Place) -> dict[Any, Any]:
        own: dict[Any, Any] = {}
        shared: list[Node] = []
        for key_node, value_node in node.value:
            if key_node.tag == f"{_TAG}merge":
                shared += value_node.value if isinstance(value_node, SequenceNode) else [value_node]
                continue
            key, line = self._scalar(key_node, place), key_node.start_mark.line + 1
            if key in own:
                raise InputError(f'{self.name}:{line}: "{key}" is given twice. Keep one.')
            self._lines.setdefault((*place, key), line)
            own[key] = self._value(value_node, (*place, key))
        for index, source in enumerate(shared):
            if not isinstance(source, MappingNode):
                raise self.error(place, "`<<` must be followed by a map")
            own = self._mapping(source, (*place, "<<", index)) | own
        return own

    def _syntax_error(self, error: MarkedYAMLError, text: str) -> str:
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
        return f"{self.name}:{number}: {error.problem or error.context}{since}. {hint}"


def _size(node: Node | None, sizes: dict[int, int]) -> int:
    """With aliases written out, which can make a few lines stand for billions of values."""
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
    """Of a document that is a map. It may leave its version out."""
    version = document.data.get("sceneproof")
    if version is not None and (version != FORMAT or isinstance(version, bool)):
        newer = isinstance(version, int) and version > FORMAT
        fix = "Upgrade Sceneproof" if newer else "Write `sceneproof: 1`"
        message = f"this Sceneproof reads {what} of format {FORMAT}, not {version!r}. {fix}"
        raise document.error(("sceneproof",), message)
