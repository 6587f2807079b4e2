"""What `sceneproof inspect` finds. World frame, metres and seconds, at time 0."""

from typing import Literal

from pydantic import BaseModel, Field

from sceneproof.acceptance.result import Conversion
from sceneproof.report.kinematics import Kinematics

Triple = tuple[float, float, float]


class InspectedPrim(BaseModel):
    """A prim or an instance, with all that it draws."""

    path: str
    type: str
    kind: str | None = None
    gprims: int = 0
    size: Triple | None = None
    """Along the world axes. Null where nothing visible can be measured."""
    center: Triple | None = None
    materials: list[str] = Field(default_factory=list)
    attributes: dict[str, str] = Field(default_factory=dict)
    """Its own custom attributes, with their values in words."""
    traits: list[str] = Field(default_factory=list)
    """Such as `moves`, `hidden` or `instance`."""


class Branch(InspectedPrim):
    """One line of the tree, which is listed depth first."""

    depth: int
    beneath: int = 0
    """Prims beneath it that are not listed."""
    alike: int = 0
    """Siblings that differ from it by a number in their names, and are not listed."""
    pattern: str | None = None
    """A selection that includes it and those siblings."""
    others: int = 0
    """Children that are not listed, though others are."""


class Remark(BaseModel):
    path: str
    """A prim or a file."""
    message: str
    """Continues a sentence that starts with the path."""


class MaterialUse(BaseModel):
    path: str
    look: str
    """Its base colour or texture, in words."""
    gprims: int


class AttributeUse(BaseModel):
    name: str
    type: str
    prims: int
    first: str
    """The first prim that has it."""
    values: list[str]
    """The first few that differ."""
    animated: bool


class Selected(BaseModel):
    """What a requirement with this `select` would measure at time 0."""

    expression: str
    subjects: list[InspectedPrim]
    hidden: int
    """Matches left out as invisible."""
    bare: int
    """Matches left out because they draw nothing."""
    absent: list[Remark]
    """Paths that are spelt out but gave no subject."""
    why_empty: str | None
    """Continues a sentence that starts with the expression."""


class Inspection(BaseModel):
    """A scene as a contract's author needs to know it.

    With a selection, `gprims`, `bounds`, `materials`, `bare_gprims` and `unmeasured` describe
    its subjects; the rest still describes the stage.
    """

    sceneproof: Literal[1] = 1
    """The format version."""
    scene: str
    revision: str
    files: int
    prims: int
    gprims: int
    """Visible at time 0, instances counted."""
    bounds: tuple[Triple, Triple] | None
    """Least and greatest corner. Null if nothing can be measured."""
    meters_per_unit: float
    up_axis: str
    rate: float
    """Time codes a second."""
    time_codes: tuple[float, float]
    duration: float
    unauthored: list[str]
    """The stage metadata above for which a default is used."""
    default_prim: str | None
    cameras: list[str]
    tree: list[Branch]
    """Folded when large. With a selection of one prim, what is beneath it; of more, empty."""
    materials: list[MaterialUse]
    bare_gprims: int
    """Gprims with faces that have no material."""
    attributes: list[AttributeUse]
    """Custom attributes."""
    changing: list[Remark]
    """What moves (the prims that drive it, not those carried along), deforms or comes and goes."""
    hidden: list[str]
    """The outermost prims and instances that are invisible at time 0."""
    unmeasured: list[Remark]
    problems: list[Remark]
    """Problems with the delivery's files."""
    selection: Selected | None = None
    conversion: Conversion | None = None
    kinematics: Kinematics | None = None
    """Null for a scene with no joints."""
