"""Declared items: the producer's list of its own choices. Only the owner's policy judges them."""

from __future__ import annotations

import io
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator
from ruamel.yaml import YAML

from sceneproof.acceptance.documents import Document, Place, require_format, validate
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import write_whole
from sceneproof.checks.parameters import Selector, Text, Written, lowered

PREFIX = "declared."
_OWNERS_KEYS = (
    "policy", "severity", "needs_person", "judge_may_close", "engine_may_close", "risk", "rules",
)  # fmt: skip


def _filled(value: str) -> str:
    if not value.strip():
        raise ValueError("is empty")
    return value.strip()


def _bare_id(value: str) -> str:
    return _filled(value.strip().removeprefix(PREFIX))


Kind = Annotated[
    Literal["inference", "approximation", "tolerance", "choice"], BeforeValidator(lowered)
]
ItemId = Annotated[Text, AfterValidator(_bare_id)]
Sentence = Annotated[Text, AfterValidator(_filled)]


class DeclaredItem(Written):
    """One choice that the producer made."""

    id: ItemId
    """Its row is `declared.<id>`."""
    says: Sentence
    """What was chosen."""
    kind: Kind = "choice"
    """An inference, an approximation, a chosen tolerance, or another choice."""
    about: Selector | None = None
    """The prims that it concerns."""
    basis: Sentence | None = None
    """Why, or from what."""

    @property
    def row_id(self) -> str:
        return f"{PREFIX}{self.id}"

    @property
    def meaning(self) -> dict[str, Any]:
        """Its fields with whitespace normalised, so that rewrapping the YAML changes no hash."""
        written = self.model_dump(exclude_none=True)
        return {key: " ".join(value.split()) for key, value in written.items()}


class Declarations(Written):
    """A producer's list of its own choices."""

    sceneproof: Literal[1] = 1
    """The format version."""
    declared: list[Any] | None


def read_declared(path: Path) -> list[DeclaredItem]:
    """A map with `declared`, or the bare list. Raises InputError, with the line."""
    document = Document(path)
    data = document.data
    if isinstance(data, list):
        return read_items(data, document, ())
    if not isinstance(data, dict):
        example = "`sceneproof: 1`, then `declared: [{id: a, says: What was chosen}]`"
        raise document.error((), f"a list of declared items is written {example}")
    require_format(document, "declared items")
    _refuse_policy(data, document, ())
    listed = validate(Declarations, data, document, ()).declared
    return read_items(listed or [], document, ("declared",))


def read_items(listed: list[Any], document: Document, place: Place) -> list[DeclaredItem]:
    items: dict[str, DeclaredItem] = {}
    for index, written in enumerate(listed):
        here = (*place, index)
        if not isinstance(written, dict):
            example = "{id: wall, says: The wall is taken to be 0.2 m thick}"
            raise document.error(here, f"a declared item is a map, like {example}")
        _refuse_policy(written, document, here)
        item = validate(DeclaredItem, written, document, here, {"id": written.get("id")})
        if item.id in items:
            raise document.error((*here, "id"), f'two items have the id "{item.id}". Rename one')
        items[item.id] = item
    return list(items.values())


def require_consistent(declared: list[DeclaredItem], agreed: list[DeclaredItem], name: str) -> None:
    """Refuses a producer's list, named `name`, that rewords an item of the contract."""
    meanings = {item.id: item.meaning for item in agreed}
    for item in declared:
        if meanings.get(item.id, item.meaning) != item.meaning:
            raise InputError(
                f'{name} declares "{item.id}" otherwise than the contract does, and cannot '
                "replace it. Give it another id, or have the owner change the contract."
            )


def write_declared(path: Path, items: Iterable[DeclaredItem]) -> None:
    """The file that `--declared` reads: JSON if its name says so, else YAML."""
    listed = [item.model_dump(exclude_none=True) for item in items]
    whole = Declarations(declared=listed)
    if path.suffix.lower() == ".json":
        write_whole(path, f"{whole.model_dump_json(indent=2)}\n".encode())
        return
    yaml, text = YAML(), io.StringIO()
    yaml.indent(sequence=4, offset=2)
    yaml.width = 100
    yaml.dump(whole.model_dump(), text)
    write_whole(path, text.getvalue().encode())


def _refuse_policy(written: dict[Any, Any], document: Document, place: Place) -> None:
    for key in _OWNERS_KEYS:
        if key in written:
            message = f"`{key}` is for the owner to set, in the contract's `policy`. Remove it"
            raise document.error((*place, key), message)
