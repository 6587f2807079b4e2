"""Verbs that steer the run and the agent's camera, and author nothing in the scene."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    AliasChoices,
    BeforeValidator,
    Field,
    StringConstraints,
    WithJsonSchema,
)

from sceneproof.basics import wording
from sceneproof.builder.edit import names
from sceneproof.builder.edit.solids import point
from sceneproof.builder.edit.state import Allowance, Exemption
from sceneproof.builder.observe.cameras import VIEWS, axes_of, named_view
from sceneproof.builder.observe.inputs import FLOOR
from sceneproof.builder.verbs.base import Action, BatchPreview, Names, Number, Workspace, synonyms
from sceneproof.checks.parameters import lowered

_EXEMPTIONS = {
    "float": "floating", "floats": "floating", "overlaps": "overlap", "collision": "overlap",
    "sink": "sunk", "sunken": "sunk",
}  # fmt: skip
_Exemption = Annotated[Exemption, synonyms(_EXEMPTIONS)]
_ALIASES = {"side": "right", "rear": "back", "isometric": "iso", "above": "top", "plan": "top"}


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


def _known_view(text: str) -> str:
    view = text.strip().lower().replace("-", "_").replace(" ", "_")
    if (view := _ALIASES.get(view, view)) not in VIEWS:
        raise ValueError(f"must be {wording.listing(list(VIEWS), len(VIEWS), 'or')}")
    return view


_View = Annotated[
    str, AfterValidator(_known_view), WithJsonSchema({"type": "string", "enum": list(VIEWS)})
]
_Zoom = Annotated[Number, Field(ge=0.05, le=50)]


def _adjust(work: Workspace, **changes: Any) -> None:
    work.editor.change(view=work.editor.session.view.model_copy(update=changes))


class ViewScene(Action):
    """Frames the whole scene."""

    view: _View = "iso"
    zoom: _Zoom = 1
    """Above 1 is closer."""
    labels: bool = True
    """false shows the scene bare, to judge its look."""

    def run(self, work: Workspace) -> None:
        work.editor.change(view=named_view(self.view, zoom=self.zoom, labels=self.labels))


class FocusOn(Action):
    """Frames those objects, until the next ViewScene. A view is along the world's axes."""

    target: Names
    view: _View = "iso"
    zoom: _Zoom = 1
    labels: bool = True

    def declare(self, preview: BatchPreview) -> None:
        self._focus([*preview.kinds], [*preview.fixed])

    def run(self, work: Workspace) -> None:
        focus = self._focus([*work.editor.objects], [*work.editor.fixed])
        view = named_view(self.view, zoom=self.zoom, labels=self.labels, focus=focus)
        work.editor.change(view=view)

    def _focus(self, objects: list[str], walls: list[str]) -> tuple[str, ...]:
        wanted = [each if each in objects else names.wall_name(each) for each in self.target]
        wanted = [each for each in wanted if each.lower() != FLOOR]
        return tuple(names.matching(wanted, objects + walls))


class RotateCamera(Action):
    """Orbits by those degrees: to the right, and upwards."""

    horizontal: Number = 0
    vertical: Number = 0

    def run(self, work: Workspace) -> None:
        view = work.editor.session.view
        azimuth = (view.azimuth + self.horizontal + 180) % 360 - 180
        elevation = min(max(view.elevation + self.vertical, 0.0), 90.0)
        _adjust(work, azimuth=azimuth, elevation=elevation)


class MoveCamera(Action):
    """Moves it by that many metres, as it looks."""

    direction: Annotated[
        Literal["forward", "backward", "left", "right", "up", "down"], BeforeValidator(lowered)
    ]
    distance: Number

    def run(self, work: Workspace) -> None:
        view = work.editor.session.view
        right, up, forward = axes_of(view.azimuth, view.elevation)
        ways = {"forward": forward, "backward": -forward, "right": right, "left": -right, "up": up}
        _adjust(work, shift=point(view.shift + ways.get(self.direction, -up) * self.distance))
