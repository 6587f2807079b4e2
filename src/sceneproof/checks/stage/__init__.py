"""What a contract asks of the stage as a whole."""

from sceneproof.checks.stage.duration import Duration
from sceneproof.checks.stage.settings import Stage

CHECKS = (Duration, Stage)
