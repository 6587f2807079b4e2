"""Import these from `report.ci`."""

from sceneproof.report.ci import render_markdown as render_markdown
