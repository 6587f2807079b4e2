"""The verbs that only a storyboard has."""

from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BeforeValidator, Field, StringConstraints

from sceneproof.builder.edit import names
from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.verbs.base import Action, BatchPreview, Names, Number, Workspace
from sceneproof.storyboard.board import SHOT_NAME

_SYNONYMS = {
    "closeup": "close_up", "close": "close_up", "extreme_closeup": "extreme_close_up",
    "long": "wide", "establishing": "extreme_wide", "mid": "medium", "eye_level": "eye",
    "top": "overhead", "rear": "back", "behind": "back",
}  # fmt: skip


def _term(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    term = "_".join(value.lower().replace("-", " ").split())
    term = term.removesuffix("_shot").removesuffix("_angle")
    return _SYNONYMS.get(term, term)


_Term = BeforeValidator(_term)
ShotSize = Literal["extreme_wide", "wide", "full", "medium", "close_up", "extreme_close_up"]
Angle = Literal["eye", "low", "high", "overhead"]
Side = Literal[
    "front", "front_right", "right", "back_right", "back", "back_left", "left", "front_left"
]
_Name = Annotated[str, BeforeValidator(lambda it: str(it) if type(it) is int else it)]


class Shot(Action):
    """Draws the scene, as the batch has staged it so far, as the next panel."""

    name: Annotated[_Name, Field(pattern=SHOT_NAME)]
    """New for each shot: letters, digits, `-` and `_`."""
    subject: Names | None = None
    """What to frame: objects, or paths of prims. By default the whole scene."""
    size: Annotated[ShotSize, _Term] = "full"
    """From `medium` on, a standing figure is cut: at the waist, the shoulders, the chin."""
    angle: Annotated[Angle, _Term] = "eye"
    side: Annotated[Side, _Term] = "front"
    """Where the camera stands, as seen facing a lone subject's front; else along the axes."""
    time: Annotated[Number, Field(ge=0)] | None = None
    """Seconds into a scene that moves. By default that of the shot before."""
    lens: Annotated[Number, Field(ge=12, le=300)] = 40
    """Millimetres, on 35 mm film. With a shorter one the camera comes nearer."""
    camera: str | None = None
    """The name or path of one of the scene's cameras, instead of size, angle, side and lens."""
    hide: Names | None = None
    """What is in the way, to leave out of this panel alone."""

    examples = ({"name": "2", "subject": "anna", "size": "medium", "side": "front_left"},)

    def declare(self, preview: BatchPreview) -> None:
        given = {"size", "angle", "side", "lens"} & self.model_dump(exclude_defaults=True).keys()
        if self.camera and given:
            raise ActionError(f"a `camera` is used as it stands. Leave out it or `{min(given)}`.")
        named = [*(self.subject or ()), *(self.hide or ())]
        names.matching([it for it in named if it[:1] != "/"], [*preview.kinds, *preview.fixed])

    def run(self, work: Workspace) -> None:
        work.lift_sunken()
        work.checkpoints.append(work.editor.save())


class Describe(Action):
    """Reads a panel back: what the image really shows, and where it departs from the direction."""

    name: _Name
    text: Annotated[
        str, StringConstraints(strip_whitespace=True, min_length=20, max_length=1000)
    ] = Field(validation_alias=AliasChoices("text", "description"))

    examples = ({"name": "2", "text": "Anna from the waist up, facing left. The cup is cut off."},)

    def run(self, work: Workspace) -> None:
        """It changes the storyboard, and nothing in the scene."""
