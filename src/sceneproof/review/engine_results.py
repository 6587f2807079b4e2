"""Import these from `review.imports`."""

from sceneproof.review.imports import EngineResults as EngineResults
