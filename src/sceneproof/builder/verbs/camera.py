"""Verbs that move the agent's camera, and nothing in the scene."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from sceneproof.basics import wording
from sceneproof.builder import names
from sceneproof.builder.observe.viewpoints import VIEWS, axes_of
from sceneproof.builder.outline import BatchPreview
from sceneproof.builder.space.solids import point
from sceneproof.builder.state import FLOOR, AgentView
from sceneproof.builder.verbs.base import Action, Names, Number
from sceneproof.builder.working_state import WorkingState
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


def _view(name: str, zoom: float, labels: bool, focus: tuple[str, ...] = ()) -> AgentView:
    azimuth, elevation = VIEWS[name]
    return AgentView(azimuth=azimuth, elevation=elevation, zoom=zoom, focus=focus, labels=labels)


def _adjust(bench: WorkingState, **changes: Any) -> None:
    bench.change(view=bench.state.view.model_copy(update=changes))


class ViewScene(Action):
    """Frames the whole scene."""

    view: _View = "iso"
    zoom: _Zoom = 1
    """Above 1 is closer."""
    labels: bool = True
    """false shows the scene bare, to judge its look."""

    def run(self, bench: WorkingState) -> None:
        bench.change(view=_view(self.view, self.zoom, self.labels))


class FocusOn(Action):
    """Frames those objects, until the next ViewScene. A view is along the world's axes."""

    target: Names
    view: _View = "iso"
    zoom: _Zoom = 1
    labels: bool = True

    def sketch(self, outline: BatchPreview) -> None:
        self._focus([*outline.kinds], [*outline.walls])

    def run(self, bench: WorkingState) -> None:
        focus = self._focus([*bench.state.items], [*bench.state.fixed])
        bench.change(view=_view(self.view, self.zoom, self.labels, focus))

    def _focus(self, objects: list[str], walls: list[str]) -> tuple[str, ...]:
        wanted = [each if each in objects else names.wall_name(each) for each in self.target]
        wanted = [each for each in wanted if each.lower() != FLOOR]
        return tuple(names.matching(wanted, objects + walls))


class RotateCamera(Action):
    """Orbits by those degrees: to the right, and upwards."""

    horizontal: Number = 0
    vertical: Number = 0

    def run(self, bench: WorkingState) -> None:
        view = bench.state.view
        _adjust(
            bench,
            azimuth=(view.azimuth + self.horizontal + 180) % 360 - 180,
            elevation=min(max(view.elevation + self.vertical, 0.0), 90.0),
        )


class MoveCamera(Action):
    """Moves it by that many metres, as it looks."""

    direction: Annotated[
        Literal["forward", "backward", "left", "right", "up", "down"], BeforeValidator(lowered)
    ]
    distance: Number

    def run(self, bench: WorkingState) -> None:
        view = bench.state.view
        right, up, forward = axes_of(view.azimuth, view.elevation)
        ways = {"forward": forward, "backward": -forward, "right": right, "left": -right, "up": up}
        _adjust(bench, shift=point(view.shift + ways.get(self.direction, -up) * self.distance))
