"""Import these from `acceptance.opening`."""

from sceneproof.acceptance.opening import conversion_of as conversion_of
