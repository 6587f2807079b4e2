"""Writes a tray, the same tray moved and dented, and its repair. Usage: python make.py [FOLDER]"""

import sys
from pathlib import Path

from pxr import Usd, UsdGeom

HALF_WIDTH, HALF_DEPTH, HEIGHT, WALL = 0.2, 0.15, 0.06, 0.01


def ring(inset: float, z: float) -> list[tuple[float, float, float]]:
    x, y = HALF_WIDTH - inset, HALF_DEPTH - inset
    return [(-x, -y, z), (x, -y, z), (x, y, z), (-x, y, z)]


def write_tray(path: Path, x: float, dent: float = 0.0) -> None:
    """`dent` lifts the middle of the inner floor, which leaves the box around the tray alone."""
    points = [*ring(0, 0), *ring(0, HEIGHT), *ring(WALL, HEIGHT), *ring(WALL, WALL)]
    points.append((0, 0, WALL + dent))
    faces = [(0, 3, 2, 1)]
    for a, b in ((0, 1), (1, 2), (2, 3), (3, 0)):
        faces += [(a + start, b + start, b + start + 4, a + start + 4) for start in (0, 4, 8)]
        faces.append((a + 12, b + 12, 16))

    stage = Usd.Stage.CreateInMemory()
    UsdGeom.SetStageMetersPerUnit(stage, 1)
    UsdGeom.SetStageUpAxis(stage, "Z")
    stage.SetDefaultPrim(UsdGeom.Xform.Define(stage, "/World").GetPrim())
    tray = UsdGeom.Mesh.Define(stage, "/World/Tray")
    tray.CreatePointsAttr(points)
    tray.CreateFaceVertexCountsAttr([len(face) for face in faces])
    tray.CreateFaceVertexIndicesAttr([index for face in faces for index in face])
    tray.CreateExtentAttr([(-HALF_WIDTH, -HALF_DEPTH, 0), (HALF_WIDTH, HALF_DEPTH, HEIGHT)])
    tray.CreateSubdivisionSchemeAttr("none")
    tray.AddTranslateOp().Set((x, 0, 0))
    stage.GetRootLayer().Export(str(path))


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
    write_tray(folder / "baseline.usda", x=0)
    write_tray(folder / "scene.usda", x=0.5, dent=0.04)
    write_tray(folder / "repaired.usda", x=0.5)
