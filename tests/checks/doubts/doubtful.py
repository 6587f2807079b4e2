"""Scenes and rows that the tests of doubt share."""

from support import box

FLOOR = box("Floor", (-9, -9, -0.1), (9, 9, 0))
HIDDEN = 'token visibility = "invisible"'


def material(name, inputs):
    return f"""def Material "{name}" {{
        token outputs:surface.connect = </World/{name}/S.outputs:surface>
        token outputs:displacement.connect = </World/{name}/S.outputs:displacement>
        def Shader "S" {{
            uniform token info:id = "UsdPreviewSurface"
            {inputs}
            token outputs:surface
            token outputs:displacement
        }}
    }}
    """


def bound(gprim, name):
    """The text of a gprim, with a material on it."""
    schemas = '" (prepend apiSchemas = ["MaterialBindingAPI"])\n{\n'
    return gprim.replace('"\n{\n', f"{schemas}rel material:binding = </World/{name}>\n", 1)


def unstated(mesh):
    return mesh.replace('uniform token subdivisionScheme = "none"', "")


def boxes(name, *spans, more=""):
    """One mesh of several boxes, each given by two corners."""
    quads = [0, 3, 2, 1, 0, 1, 5, 4, 1, 2, 6, 5, 2, 3, 7, 6, 3, 0, 4, 7, 4, 5, 6, 7]
    points, indices = [], []
    for (a, b, c), (x, y, z) in spans:
        indices += [len(points) + each for each in quads]
        points += [(*xy, up) for up in (c, z) for xy in ((a, b), (x, b), (x, y), (a, y))]
    return (
        f'def Mesh "{name}"\n{{\npoint3f[] points = {points}\n'
        f"int[] faceVertexCounts = {[4] * 6 * len(spans)}\nint[] faceVertexIndices = {indices}\n"
        f'uniform token subdivisionScheme = "none"\n{more}\n}}\n'
    )


def ask(check, select, target=None, **keys):
    """A requirement on prims beneath /World."""
    targets = {"target": f"/World/{target}"} if target else {}
    return {"check": check, "select": f"/World/{select}", **targets, **keys}


def told(row):
    """A row's status, with the code of its first finding."""
    return (row.status, row.findings[0].code) if row.findings else row.status
