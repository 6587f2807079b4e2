"""How subjects lie against each other, and against zones."""

from sceneproof.checks.space.clearance import Clearance
from sceneproof.checks.space.contact import RestsOn, Touches
from sceneproof.checks.space.facing import Faces
from sceneproof.checks.space.level import Level
from sceneproof.checks.space.overlap import NoOverlap
from sceneproof.checks.space.passage import Passage
from sceneproof.checks.space.routes import Connected, NoRoute
from sceneproof.checks.space.zones import KeepClear, ServiceSpace

CHECKS = (
    Clearance,
    Touches,
    NoOverlap,
    RestsOn,
    Connected,
    NoRoute,
    Faces,
    Level,
    KeepClear,
    ServiceSpace,
    Passage,
)
