"""Writes the panel, 60 mm too narrow, and its repair. Usage: python make.py [FOLDER]"""

import sys
from pathlib import Path

from pxr import Usd, UsdGeom

HEIGHT = 0.16


def write_panel(path: Path, width: float) -> None:
    stage = Usd.Stage.CreateInMemory()
    UsdGeom.SetStageMetersPerUnit(stage, 1)
    UsdGeom.SetStageUpAxis(stage, "Z")
    stage.SetDefaultPrim(UsdGeom.Xform.Define(stage, "/World").GetPrim())
    panel = UsdGeom.Mesh.Define(stage, "/World/Panel")
    panel.CreatePointsAttr([(0, 0, 0), (width, 0, 0), (width, HEIGHT, 0), (0, HEIGHT, 0)])
    panel.CreateFaceVertexCountsAttr([4])
    panel.CreateFaceVertexIndicesAttr([0, 1, 2, 3])
    panel.CreateExtentAttr([(0, 0, 0), (width, HEIGHT, 0)])
    panel.CreateSubdivisionSchemeAttr("none")
    stage.GetRootLayer().Export(str(path))


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
    write_panel(folder / "scene.usda", width=0.24)
    write_panel(folder / "repaired.usda", width=0.30)
