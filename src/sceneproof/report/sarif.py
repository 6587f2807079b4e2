"""Import these from `report.ci`."""

from sceneproof.report.ci import render_sarif as render_sarif
