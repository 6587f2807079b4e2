"""How subjects lie against each other, and against zones."""

from sceneproof.checks.space.alignment import Faces, Level
from sceneproof.checks.space.clearance import Clearance, NoOverlap
from sceneproof.checks.space.compare import Compare
from sceneproof.checks.space.contact import Touches
from sceneproof.checks.space.offset import Offset
from sceneproof.checks.space.passage import Passage
from sceneproof.checks.space.reach import Reach
from sceneproof.checks.space.resting import RestsOn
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
    Offset,
    Compare,
    KeepClear,
    ServiceSpace,
    Passage,
    Reach,
)
