"""How subjects move, between the samples too."""

from sceneproof.checks.motion.attached import Attached
from sceneproof.checks.motion.drift import Carried, Still
from sceneproof.checks.motion.events import Event, Order
from sceneproof.checks.motion.hinge import Hinge
from sceneproof.checks.motion.place import Inside, Path, Position
from sceneproof.checks.motion.rigid import Rigid
from sceneproof.checks.motion.speed import Speed
from sceneproof.checks.motion.travel import Travel, Turns

CHECKS = (
    Position,
    Inside,
    Path,
    Still,
    Rigid,
    Attached,
    Carried,
    Speed,
    Travel,
    Turns,
    Hinge,
    Event,
    Order,
)
