"""The verbs in which code does the arithmetic."""

from sceneproof.builder.verbs.base import Action
from sceneproof.builder.verbs.placing.arrange import Arrange
from sceneproof.builder.verbs.placing.beside import Beside
from sceneproof.builder.verbs.placing.face import Face
from sceneproof.builder.verbs.placing.lean import Lean
from sceneproof.builder.verbs.placing.mount import Mount
from sceneproof.builder.verbs.placing.put_on import PutOn
from sceneproof.builder.verbs.placing.room import Room
from sceneproof.builder.verbs.placing.slide import Slide

VERBS: tuple[type[Action], ...] = (PutOn, Face, Beside, Slide, Arrange, Mount, Lean, Room)
