"""Import these from `report.ci`."""

from sceneproof.report.ci import OUTCOMES as OUTCOMES
from sceneproof.report.ci import JUnitCase as JUnitCase
from sceneproof.report.ci import render_cases as render_cases
from sceneproof.report.ci import render_junit as render_junit
