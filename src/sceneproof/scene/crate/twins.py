"""Prims that say the same, so that USD need be asked about only one of them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

from sceneproof.scene.crate.outline import Outline
from sceneproof.scene.crate.tables import Tables

Asked = ParamSpec("Asked")
Answer = TypeVar("Answer")
Hashes = NDArray[np.uint64]

_TYPE_BITS = np.uint64(0x90FF << 48)
"""Whether a value is an array or an edit of one, and its type. The rest tell how it is stored."""


class Twins:
    """Twins have the same metadata and the same properties, and may differ in default values.

    Only a prim that the root layer alone speaks of has any.
    """

    def __init__(self, outline: Outline | None = None) -> None:
        self._outline = outline if outline and outline.stands_alone else None
        if self._outline:
            self._salt = np.random.default_rng().integers(2**64, dtype=np.uint64)
            self._forms = _forms(self._outline.tables, self._salt)
        self._by_form = self._groups(())

    def once(
        self, read: Callable[Asked, Answer], *values: str
    ) -> Callable[Concatenate[str, Asked], Answer]:
        """`read` after a prim's path, run once for all twins that agree in these attributes.

        It must not look at the prim's name, its relatives or the values of its other attributes.
        """
        groups = self._groups(values) if values else self._by_form
        answers: dict[int, Answer] = {}

        def ask(path: str, /, *args: Asked.args, **kwargs: Asked.kwargs) -> Answer:
            if (group := groups.get(path)) is None:
                return read(*args, **kwargs)
            if group not in answers:
                answers[group] = read(*args, **kwargs)
            return answers[group]

        return ask

    def one_of_each(self) -> list[str] | None:
        """Paths among which every prim of the stage has a twin, where that is known."""
        if self._outline is None or len(self._by_form) + 1 < self._outline.prim_count:
            return None
        return list({form: path for path, form in self._by_form.items()}.values())

    def _groups(self, values: tuple[str, ...]) -> dict[str, int]:
        if self._outline is None:
            return {}
        tables, keys = self._outline.tables, self._forms.copy()
        rows = np.flatnonzero(
            tables.is_property & np.isin(tables.names, tables.tokens_for(*values))
        )
        said = _mixed(
            _mixed(self._salt + tables.sets[rows].astype(np.uint64))
            + tables.names[rows].astype(np.uint64)
        )
        np.add.at(keys, tables.parents[rows], said)
        plain = self._outline.plain
        return dict(zip(plain, keys[list(plain.values())].tolist(), strict=True))


def _forms(tables: Tables, salt: np.uint64) -> Hashes:
    """For each row, a hash of its fields and its properties', with only the types of defaults."""
    values = tables.field_values.copy()
    values[tables.fields_named("default")] &= _TYPE_BITS
    fields = _mixed(_mixed(values + salt) + tables.field_names.astype(np.uint64))
    sets = np.zeros(tables.set_count, np.uint64)
    np.add.at(sets, tables.field_sets, fields)
    forms = _mixed(sets[tables.sets] + tables.spec_types.astype(np.uint64) + salt)
    rows = np.flatnonzero(tables.is_property)
    np.add.at(
        forms, tables.parents[rows], _mixed(forms[rows] + tables.names[rows].astype(np.uint64))
    )
    return forms


def _mixed(numbers: Hashes) -> Hashes:
    """The finaliser of SplitMix64."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        numbers = (numbers ^ (numbers >> np.uint64(shift))) * np.uint64(factor)
    return numbers ^ (numbers >> np.uint64(31))
