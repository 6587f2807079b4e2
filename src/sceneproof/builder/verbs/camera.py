"""Verbs that move the agent's camera, and nothing in the scene."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from sceneproof.basics import wording
from sceneproof.builder.edit import names
from sceneproof.builder.edit.solids import point
from sceneproof.builder.observe.cameras import VIEWS, axes_of, named_view
from sceneproof.builder.observe.inputs import FLOOR
from sceneproof.builder.verbs.base import Action, BatchPreview, Names, Number, Workspace
from sceneproof.checks.parameters import lowered

_ALIASES = {"side": "right", "rear": "back", "isometric": "iso", "above": "top", "plan": "top"}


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
