"""Other words for the language's shapes and keys, as models tend to write them."""

import re


def _synonyms(meanings: dict[str, str]) -> dict[str, str]:
    return {word: meant for meant, words in meanings.items() for word in words.split()}


SHAPE_SYNONYMS = _synonyms(
    {
        "box": "cube cuboid block slab plank beam rounded_box roundedbox round_box",
        "cylinder": "rod disc disk",
        "cone": "frustum",
        "sphere": "ball ellipsoid",
        "dome": "hemisphere",
        "capsule": "pill",
        "torus": "ring donut doughnut",
        "wedge": "ramp",
        "lathe": "revolve revolution",
        "extrude": "extrusion prism polygon",
        "tube": "pipe sweep curve wire",
        "text": "label letters",
        "group": "union",
    }
)
KEY_SYNONYMS = _synonyms(
    {
        "shape": "type primitive",
        "name": "id",
        "at": "position pos center centre location translate translation",
        "size": "dimensions dims",
        "rotate": "rotation rot",
        "from": "start",
        "to": "end",
        "radius": "r radii bottom_radius radius_bottom base_radius radius1 r1 outer_radius "
        "major_radius",
        "top_radius": "radius_top radius2 r2 end_radius",
        "inner_radius": "hole_radius",
        "tube_radius": "minor_radius tube",
        "height": "h",
        "round": "rounded rounding bevel fillet corner_radius chamfer",
        "sides": "segments",
        "wall": "hollow wall_thickness shell",
        "points": "profile outline path polygon vertices",
        "text": "string content",
        "parts": "children group",
        "cut": "subtract minus holes cuts cutouts difference",
        "repeat": "array",
        "color": "colour",
        "colors": "colours",
        "metal": "metallic metalness",
        "roughness": "rough",
        "opacity": "alpha",
        "emission": "emissive glow emit",
        "texture": "pattern",
        "note": "comment description",
    }
)


def plain(word: str) -> str:
    """`radiusTop` and `Radius top` as `radius_top`."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", word[:60].strip())
    return re.sub(r"[\s-]+", "_", parted).lower()
