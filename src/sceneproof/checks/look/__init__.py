"""The materials and textures of subjects."""

from sceneproof.checks.look.material import MaterialCheck
from sceneproof.checks.look.texture import TextureCheck

CHECKS = (MaterialCheck, TextureCheck)
