"""The overlaps that an IFC model declares."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sceneproof.geometry.boxes import box_of
from sceneproof.scene.conversion.ifc_shapes import IfcShapes

Entity = Any
_WIDEST_TRIM = 0.15
"""How far, in metres, a door or window may reach past the sides of its opening."""


def declared_joins(model: Entity, shapes: IfcShapes) -> Iterator[tuple[Entity, ...]]:
    """Pairs of elements, and wholes whose parts may overlap each other."""
    return (pair for pair in _joins(model, shapes) if all(each is not None for each in pair))


def _joins(model: Entity, shapes: IfcShapes) -> Iterator[tuple[Entity, ...]]:
    for each in model.by_type("IfcRelFillsElement"):
        opening, filling = each.RelatingOpeningElement, each.RelatedBuildingElement
        for void in opening.VoidsElements if opening and filling else ():
            if _sits_in(filling, opening, void.RelatingBuildingElement, shapes):
                yield filling, void.RelatingBuildingElement
    for each in model.by_type("IfcRelConnectsElements"):
        ends = each.RelatingElement, each.RelatedElement
        yield ends
        yield from ((x, end) for x in getattr(each, "RealizingElements", ()) for end in ends)
    for each in model.by_type("IfcRelConnectsPorts"):
        yield _owner(each.RelatingPort), _owner(each.RelatedPort)
    for each in model.by_type("IfcRelCoversBldgElements"):
        yield from ((x, each.RelatingBuildingElement) for x in each.RelatedCoverings)
    for each in model.by_type("IfcRelProjectsElement"):
        yield each.RelatingElement, each.RelatedFeatureElement
    for each in (*model.by_type("IfcRelAggregates"), *model.by_type("IfcRelNests")):
        # A storey or a building is an aggregate too, and declares nothing.
        if each.RelatingObject and each.RelatingObject.is_a("IfcElement"):
            yield (each.RelatingObject,)


def _owner(port: Entity) -> Entity:
    owners = [each.RelatingObject for each in getattr(port, "Nests", ())]
    owners += [each.RelatedElement for each in getattr(port, "ContainedIn", ())]
    return next(iter(owners), None)


def _sits_in(filling: Entity, opening: Entity, host: Entity, shapes: IfcShapes) -> bool:
    """A door that was moved and left its opening behind runs into its wall like anything else."""
    if host is None or (frame := shapes.frame_of(opening)) is None:
        return False
    door, hole, wall = (shapes.points_of(each, frame) for each in (filling, opening, host))
    if door is None or hole is None:
        return False
    inner, outer = box_of(door), box_of(hole)
    past = np.maximum(outer[0] - inner[0], inner[1] - outer[1])
    through = np.ptp(door if wall is None else wall, axis=0).argmin()
    return bool(np.delete(past, through).max() <= _WIDEST_TRIM)
