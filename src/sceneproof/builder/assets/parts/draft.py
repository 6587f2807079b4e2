"""What a shape is made from."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sceneproof.builder.assets.parts import curves
from sceneproof.builder.assets.parts.fields import Fields, listed, vector
from sceneproof.builder.assets.parts.limits import Budget, Mistake
from sceneproof.geometry.arrays import Floats


@dataclass
class PartContext:
    fields: Fields
    budget: Budget
    point: Callable[[object, str], Floats]
    """Reads [x, y, z] or an anchor."""
    size: Floats | None = None
    """The box that the shape will be stretched to."""
    span: float | None = None
    """The distance between `from` and `to`."""
    path: Floats | None = None
    """A tube leaves its centre line here."""

    def radius(self) -> float:
        self.fields.apart("size", "radius", "diameter")
        self.fields.apart("radius", "diameter")
        if self.size is not None:
            return float(self.size[:2].max() / 2)
        if "diameter" in self.fields:
            return self.fields.length("diameter") / 2
        if "radius" not in self.fields:
            raise Mistake('it needs "radius", or "size": [x, y, z]')
        return self.fields.length("radius")

    def height(self) -> float:
        self.fields.alias("height", "length", "depth", "thickness")
        self.fields.apart("height", "size", "from")
        if self.size is not None:
            return float(self.size[2])
        if self.span is None and "height" not in self.fields:
            raise Mistake('it needs "height", or "from" and "to", or "size": [x, y, z]')
        return self.span or self.fields.length("height")

    def flat_points(self, key: str, form: str, least: int) -> Floats:
        if "points" not in self.fields:
            raise Mistake(f'it needs "{key}": [{form}, …]')
        said = self.fields.said("points")
        points = listed(self.fields.take("points"), said, least)
        return np.array([vector(each, f"a point {form} of {said}", 2) for each in points])

    def softened(self, points: Floats, closed: bool) -> Floats:
        """As `smooth` or `round` asks."""
        if self.fields.flag("smooth"):
            self.fields.apart("smooth", "round")
            return curves.smoothed(points, closed, self.budget.detail)
        radius = self.fields.length("round", 0, least=0)
        return curves.filleted(curves.distinct(points, closed), radius, closed, self.budget.detail)
