"""Import these from `report.run_page`."""

from sceneproof.report.run_page import StepSummary as StepSummary
