"""Which objects an image really shows, and which view would show the others."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sceneproof.builder.observe.scenery import Glimpse, Scenery, Shot
from sceneproof.builder.observe.viewpoints import VIEWS, camera_for, cut_away
from sceneproof.builder.space.solids import Solid
from sceneproof.builder.state import AgentView, State

LEAST_PIXELS = 20
_LEAST_SHARE = 0.15
_PLENTY = 600
"""So many pixels show an object, however much of it is covered."""
_SURE = 2.0
"""Advice is tried with few rays, so it has to clear the limits by this factor."""
_GOOD_SHARE = 0.7
_RAYS, _TRIAL_RAYS = 2000, 500
_MOST_NAMED = 3
_MOST_DELIVERED = 8
"""Past so many, what was hidden in a delivery is not told."""
_ORDER = [*dict.fromkeys(["iso", *VIEWS])]


@dataclass(frozen=True)
class Hidden:
    by: list[str]
    """What covers most of it first. Empty if it is only too small."""
    advice: str
    """An action that shows it; empty if no named view does."""


def sight_of(
    state: State, solids: Mapping[str, Solid], scenery: Scenery, shots: Sequence[Shot]
) -> tuple[set[str], dict[str, Hidden]]:
    """The placed objects that are shown, and those hidden. The agent's own shot comes first."""
    view, shown, hidden = state.view, set[str](), dict[str, Hidden]()
    aimed = any(name in solids for name in view.focus) or view.zoom > 1 or any(view.shift)
    for name in (name for name in state.items if name in solids):
        if any(shot.pixels[name] >= _PLENTY for shot in shots):
            shown.add(name)
            continue
        glimpses = []
        for shot in shots:
            glimpses.append(glimpse := scenery.glimpse(name, shot.camera, shot.cut, _RAYS))
            # The buffers know only two layers, so they miss glass that is behind glass.
            if _is_enough(max(shot.pixels[name], glimpse.pixels), glimpse.whole):
                shown.add(name)
                break
        if (
            state.items[name].untouched
            and len(hidden) >= _MOST_DELIVERED
            and name not in view.focus
        ):
            continue
        if name not in shown and (glimpses[0].framed or not aimed or name in view.focus):
            hidden[name] = Hidden(_covers(glimpses), _advice(name, state, solids, scenery))
    return shown, hidden


def _is_enough(pixels: float, whole: float) -> bool:
    return pixels >= _PLENTY or pixels >= max(LEAST_PIXELS, _LEAST_SHARE * whole)


def _covers(glimpses: list[Glimpse]) -> list[str]:
    shares: Counter[str] = Counter()
    for glimpse in glimpses:
        if glimpse.pixels < glimpse.whole / 2 or glimpse.whole >= 2 * LEAST_PIXELS:
            total = glimpse.by.total()
            shares.update({name: 100 * count // total for name, count in glimpse.by.items()})
    return [name for name, percent in shares.most_common(_MOST_NAMED) if percent >= 10]


def _advice(name: str, state: State, solids: Mapping[str, Solid], scenery: Scenery) -> str:
    shares: dict[str, float] = {}
    for side in _ORDER:
        azimuth, elevation = VIEWS[side]
        camera = camera_for(AgentView(azimuth=azimuth, elevation=elevation, focus=(name,)), solids)
        glimpse = scenery.glimpse(name, camera, cut_away(state, camera.position), _TRIAL_RAYS)
        if _is_enough(glimpse.pixels / _SURE, glimpse.whole):
            shares[side] = glimpse.pixels / glimpse.whole
            if shares[side] >= _GOOD_SHARE:
                break
    return f'FocusOn("{name}", "{max(shares, key=shares.__getitem__)}", 1)' if shares else ""
