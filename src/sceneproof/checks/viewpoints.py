"""Where a check or a question looks from: a direction, or a camera's path."""

from typing import Annotated

from pydantic import AfterValidator

from sceneproof.basics import wording

_DIRECTIONS = ("front", "rear", "left", "right", "top", "bottom", "iso")


def is_camera(viewpoint: str) -> bool:
    return viewpoint.startswith("/")


def phrase_of(viewpoint: str) -> str:
    """`from the front`, `from /World/Camera`."""
    if viewpoint == "iso":
        return "in the iso view"
    return f"from {viewpoint}" if is_camera(viewpoint) else f"from the {viewpoint}"


def _known(value: str) -> str:
    if value not in _DIRECTIONS and not is_camera(value):
        hint = wording.suggestion(value, _DIRECTIONS)
        raise ValueError(f'must be a direction or a camera\'s path, not "{value}". {hint}')
    return value


Viewpoint = Annotated[str, AfterValidator(_known)]
