"""Rewrite the sheet in docs/building.md from the objects in examples/parts."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from sceneproof.builder.assets.parts.building import build_parts

ROOT = Path(__file__).parent.parent
SIDE, COLUMNS = 440, 4


def picture_of(source: Path, folder: Path) -> Image.Image:
    asset = build_parts(json.loads(source.read_text()))
    scene, out = folder / f"{source.stem}.usdc", folder / f"{source.stem}.png"
    asset.save(scene)
    options = ["--out", str(out), "--size", f"{SIDE}x{SIDE}", "--quality", "fine"]
    subprocess.run([sys.executable, "-m", "sceneproof", "render", str(scene), *options], check=True)
    picture = Image.open(out).convert("RGB")
    triangles = sum(len(mesh.triangles) for _, mesh in asset.meshes)
    caption = f"{source.stem}: {triangles:,} triangles"
    ImageDraw.Draw(picture).text((8, 6), caption, "black", ImageFont.load_default(15))
    return picture


def main() -> None:
    sources = sorted((ROOT / "examples/parts").glob("*.json"))
    sheet = Image.new("RGB", (COLUMNS * SIDE, -(-len(sources) // COLUMNS) * SIDE), "white")
    with tempfile.TemporaryDirectory() as folder:
        for index, source in enumerate(sources):
            row, column = divmod(index, COLUMNS)
            sheet.paste(picture_of(source, Path(folder)), (column * SIDE, row * SIDE))
    sheet.save(ROOT / "docs/images/parts.jpg", quality=88)


if __name__ == "__main__":
    main()
