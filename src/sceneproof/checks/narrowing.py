"""A check that sees only a share of its selections, as one of a repeated row's checks does."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any, cast

from pydantic import PrivateAttr, create_model

from sceneproof.checks.base import Check
from sceneproof.checks.context import Job
from sceneproof.checks.parameters import Written
from sceneproof.scene.selection import Selection, Subject

if TYPE_CHECKING:
    CheckMixin = Check
else:  # As a base, Check would put its own fields in place of those that a check overrides.
    CheckMixin = Written

KnownSelections = dict[object, tuple[Selection, Job]]
"""Whole selections, which the checks of one row share."""


class OwnSelect(str):
    """A check's `select`, as opposed to a `target` or a subject that has the same text."""


class Narrowed(CheckMixin):
    _applies: Callable[[str], bool] = PrivateAttr()
    _keeps: Callable[[Subject], bool] = PrivateAttr()
    _known: KnownSelections = PrivateAttr()

    def narrow(
        self,
        applies: Callable[[str], bool],
        keeps: Callable[[Subject], bool],
        known: KnownSelections,
    ) -> Check:
        """`applies` picks the expressions, and `keeps` the subjects of those."""
        self._applies, self._keeps, self._known = applies, keeps, known
        return self

    def choose(self, expression: str, job: Job, geometry: bool | None = None) -> Selection:
        if not self._applies(expression):
            return super().choose(expression, job, geometry)
        if (key := (expression, job.scene, job.span, geometry)) not in self._known:
            aside = Job(job.context, job.span)
            self._known[key] = super().choose(expression, aside, geometry), aside
        (whole, aside), keeps = self._known[key], self._keeps
        subjects = list(filter(keeps, whole.subjects))
        undrawn = [each for each in whole.undrawn if keeps(each.subject)]
        job.saw_parts(part for each in subjects for part in each.parts)
        for sentence in aside.notes:
            job.note(sentence)
        return job.saw(replace(whole, subjects=subjects, undrawn=undrawn))


@cache
def narrowed(model: type[Check]) -> type[Narrowed]:
    bases: Any = (Narrowed, model)
    return cast(type[Narrowed], create_model(model.__name__, __base__=bases))
