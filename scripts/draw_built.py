"""Redraws docs/images/built.jpg from the runs in examples/built.

scripts/draw_built.py WORLDS     replays each run into WORLDS, unless it is there already
"""

import sys
from pathlib import Path

from PIL import Image

from sceneproof.workflows.worlds.world import open_world, replay

ROOT = Path(__file__).parent.parent
NAMES = ("dining", "living-room", "workshop", "cans", "robot-cell", "campsite")
WIDTH, HEIGHT, COLUMNS = 720, 560, 3

if __name__ == "__main__":
    sheet = Image.new("RGB", (WIDTH * COLUMNS, HEIGHT * len(NAMES) // COLUMNS))
    for number, name in enumerate(NAMES):
        folder = Path(sys.argv[1], name)
        if not folder.exists():
            replay(ROOT / "examples" / "built" / f"{name}.json", folder)
        row, column = divmod(number, COLUMNS)
        sheet.paste(open_world(folder).portrait((WIDTH, HEIGHT)), (column * WIDTH, row * HEIGHT))
    sheet.save(ROOT / "docs" / "images" / "built.jpg", quality=86, optimize=True)
