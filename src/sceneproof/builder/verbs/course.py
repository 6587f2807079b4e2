"""Verbs that steer the run and the agent's camera, and author nothing in the scene."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

from pydantic import AliasChoices, Field, StringConstraints

from sceneproof.builder.edit import names
from sceneproof.builder.edit.state import Allowance, Exemption
from sceneproof.builder.verbs.base import Action, BatchPreview, Names, Workspace, synonyms

_EXEMPTIONS = {
    "float": "floating", "floats": "floating", "overlaps": "overlap", "collision": "overlap",
    "sink": "sunk", "sunken": "sunk",
}  # fmt: skip
_Exemption = Annotated[Exemption, synonyms(_EXEMPTIONS)]


class Allow(Action):
    """Declares that it floats, overlaps or is sunk in the floor on purpose, as a balloon or a nail
    does. The owner reviews each, and it waives no requirement. Send `sunk` with the move.
    """

    computed = True

    name: Names
    what: _Exemption = Field(validation_alias=AliasChoices("what", "kind"))
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
    other: Names | None = None
    """What it may overlap; by default anything."""

    examples = ({"name": "balloon", "what": "floating", "reason": "it is full of helium"},)

    def declare(self, preview: BatchPreview) -> None:
        names.matching(self.name, preview.kinds)
        self._others([*preview.kinds, *preview.fixed])

    def run(self, work: Workspace) -> None:
        added = [
            Allowance(what=self.what, name=name, other=other, reason=self.reason)
            for name in work.named(self.name)
            for other in self._others([*work.editor.objects, *work.editor.fixed])
            if other != name
        ]
        latest = {(it.what, it.name, it.other): it for it in (*work.editor.session.allowed, *added)}
        work.editor.change(allowed=tuple(latest.values()))

    def _others(self, present: list[str]) -> Sequence[str | None]:
        if self.other is None or self.what != "overlap":
            return [None]
        return names.matching(self.other, present)


class Undo(Action):
    """Takes back the last batch that changed the scene. It comes first in its batch."""

    computed = True

    def run(self, work: Workspace) -> None:
        """The turn has already loaded the earlier state."""


class Finish(Action):
    """Ends the run. Send it alone, once the image shows what was asked for."""

    def run(self, work: Workspace) -> None:
        work.editor.change(finished=True)
