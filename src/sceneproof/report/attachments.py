"""Import these from `report.exhibits`."""

from sceneproof.report.exhibits import attach as attach
