"""An outside producer: a packing station of boxes, which acts on sizes and clearances.

python producer.py OUT FINDINGS
"""

import json
import re
import sys
from pathlib import Path

out, findings = map(Path, sys.argv[1:])
kept = out / "layout.json"  # The folder is as this script left it in the round before.
layout = {"bench": [1.6, 0.8, 0.9], "carton": [0.4, 0.3, 0.3], "walkway": 0.8}
if kept.exists():
    layout = json.loads(kept.read_text())

for finding in json.loads(findings.read_text())["findings"]:
    name = finding["subject"].removeprefix("/World/").partition("_")[0]
    if finding["check"] == "size":
        sides = finding["wanted"].partition(" m")[0].split(" × ")
        pairs = zip(sides, layout[name], strict=True)
        layout[name] = [now if side == "any" else float(side) for side, now in pairs]
    elif finding["check"] == "clearance":
        layout["walkway"] = float(re.search(r"[\d.]+", finding["wanted"])[0])


def box(name, size, x, y, z, color):
    """`z` is its foot."""
    return f"""    def Cube "{name}" {{
        double size = 1
        color3f[] primvars:displayColor = [{color}]
        double3 xformOp:translate = {(x, y, z + size[2] / 2)}
        double3 xformOp:scale = {tuple(size)}
        uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:scale"]
    }}
"""


width, depth, height = layout["bench"]
boxes = [
    box("Floor", (7, 5, 0.1), 1, -0.5, -0.1, (0.6, 0.6, 0.6)),
    box("bench", layout["bench"], 0, 0, 0, (0.2, 0.3, 0.5)),
    box("carton_1", layout["carton"], -width / 4, 0, height, (0.6, 0.4, 0.2)),
    box("carton_2", layout["carton"], width / 4, 0, height, (0.6, 0.4, 0.2)),
    box("stool", (0.35, 0.35, 0.65), 0, -depth / 2 - 0.4, 0, (0.1, 0.1, 0.1)),
    box("rack", (1.2, 0.5, 2), width / 2 + layout["walkway"] + 0.61, 0, 0, (0.7, 0.3, 0.1)),
]
header = '#usda 1.0\n(\n    defaultPrim = "World"\n    metersPerUnit = 1\n    upAxis = "Z"\n)\n'
(out / "scene.usda").write_text(f'{header}def Xform "World" {{\n{"".join(boxes)}}}\n')
kept.write_text(json.dumps(layout))
