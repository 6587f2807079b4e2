"""A file as people really save it reads as the clean one does, or the message names the cause."""

import json

import pytest
from support import box, write_scene

import sceneproof
from sceneproof.acceptance.contract import read_contract
from sceneproof.advisers.briefs.reading import read_brief
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import read_text
from sceneproof.basics.quantities import LENGTH
from sceneproof.basics.tables import read_table
from sceneproof.batch.discovery import SceneJob, read_manifest
from sceneproof.builder.session.batch import read_batch


def contract(path):
    return [(it.heading.id, it.heading.says, it.meaning) for it in read_contract(path).clauses]


def batch(path):
    read = read_batch(read_text(path))
    if read.faults:
        raise InputError(read.faults[0])
    return read.actions


def brief(path):
    return [(it.role, it.text) for it in read_brief([path]).passages if it.form != "heading"]


def listed(path):
    table = read_table(path, ["tag", "width"])
    return [row.cells["tag"] for row in table.rows], table.quantities("width", LENGTH)


def manifest(path):
    return read_manifest(path, SceneJob(path))


SIZE = "check: size\n    select: /World/crate\n    size: [1, 1, 1]\n    tolerance: 0.001\n"
ACTIONS = [
    {"type": "Create", "args": {"name": "on", "description": "a café table"}},
    {"type": "Translate", "args": {"name": "on", "axis": "x", "distance": 0.001}},
]
FILES = {
    "contract.yaml": (
        contract,
        f'sceneproof: 1\nrequirements:\n  - id: "no"\n    says: Größe\n    {SIZE}'
        f'  - id: "on"\n    {SIZE}',
    ),
    "batch.json": (batch, json.dumps({"actions": ACTIONS}, indent=1, ensure_ascii=False)),
    "brief.md": (
        brief,
        "# Café\n\nIt is 2.4 m long.\n\n| tag | width (mm) |\n|---|---|\n| P-1 | 300 |\n\n"
        "## Open questions\n\nIs it heated?\n\n## Doors\n\nThe door is clear.\n",
    ),
    "list.csv": (listed, "tag,width (mm)\nSüd,300.5\nno,1200\non,1\n"),
    "scenes.csv": (manifest, "scene,contract\nscène 1.usda,a.yaml\nno,a.yaml\n"),
    "scenes.yaml": (manifest, 'scenes:\n  - scene: scène 1.usda\n  - scene: "no"\n'),
    "scenes.txt": (manifest, "scène 1.usda\nno\n"),
}


def read(tmp_path, name, *changes, encoding="utf-8"):
    reader, text = FILES[name]
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    (folder := tmp_path / "pièce jointe (2)").mkdir(exist_ok=True)
    (folder / name).write_bytes(text.encode(encoding))
    return reader(folder / name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", FILES)
def test_as_windows_saves_it(tmp_path, name, encoding):
    assert read(tmp_path, name, "\n", "\r\n", encoding=encoding) == read(tmp_path, name) != []


@pytest.mark.parametrize(
    "case",
    [
        ("contract.yaml", "0.001", "1e-3"),
        ("contract.yaml", "0.001", "1mm"),
        ("contract.yaml", "0.001", "1 MM"),
        ("contract.yaml", '"', ""),
        ("batch.json", "0.001", "1e-3"),
        ("batch.json", '"type": "Create"', '"Type": "CREATE"', '"axis"', '"Axis"'),
        ("list.csv", ",", ";", ".", ","),
        ("list.csv", "tag,", "Pumps of hall 3\n\ntag,"),
        ("list.csv", "tag,width (mm)", "TAG,WIDTH (MM)"),
        ("list.csv", "on,1", "on,1e-3 m", "1200", "1200mm"),
        ("scenes.csv", "scene,contract", "Week 12\nScene,CONTRACT", ",", ";"),
        ("scenes.yaml", '"', ""),
        ("brief.md", "## Open questions", "**Open questions:**", "## Doors", "**Doors**"),
        ("brief.md", "## Open questions", "## **Open questions**"),
        ("brief.md", "## Open questions", "Open questions\n---", "## Doors", "Doors\n-----"),
        ("brief.md", "| tag | width (mm) |", "tag | width (mm)", "| P-1 | 300 |", "P-1 | 300"),
        ("brief.md", "It is", "<!-- It was\n3 m long. -->It is"),
    ],
    ids=lambda case: f"{case[0]} {case[2]!a}",
)
def test_as_people_type_it(tmp_path, case):
    assert read(tmp_path, *case) == read(tmp_path, case[0])


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        (("contract.yaml", "0.001", "0,001"), ":8: .*decimals with a point"),
        (("contract.yaml", "0.001", "1 Mm"), ":8: .*no unit"),
        (("contract.yaml", "says:", "id:"), ':4: "id" is given twice'),
        (("contract.yaml", "select:", "Select:"), 'Did you mean "select"'),
        (("contract.yaml", "Größe", "!!bool 2"), ":4: .*in quotes"),
        (("contract.yaml", "Größe", '"C:\\Users"'), ":4: .*forward slashes"),
        (("contract.yaml", "Größe", '"\\U99999999"'), "backslash escape"),
        (("contract.yaml", "sceneproof", "%YAML 1.3\n---\nsceneproof"), "%YAML line"),
        (("batch.json", '"axis"', '"name"'), '"name" twice'),
        (("batch.json", "0.001", "0,001"), "line 15"),
        (("batch.json", "0.001", '"1mm"'), "`distance` must be a valid number"),
        (("list.csv", "(mm)", "(mm),Tag"), 'two columns are named "tag"'),
        (("list.csv", "300.5", '"1,200"'), "could be 1200 or 1.2"),
        (("scenes.yaml", '"no"', "a\n    scene: b"), ':4: "scene" is given twice'),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_what_is_not_understood_is_named(tmp_path, case, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, *case)


def test_a_read_only_bundle_with_accents_is_checked_and_left_alone(tmp_path):
    read(tmp_path, "contract.yaml")
    scene = write_scene(tmp_path / "livraison né 2" / "scène 1.usda", box("crate"))
    for path in (scene, scene.parent):
        path.chmod(0o555)
    changed = scene.parent.stat().st_mtime_ns
    result = sceneproof.check(scene, contract=next(tmp_path.rglob("contract.yaml")))
    assert (result.verdict, result["no"].status) == ("ACCEPT", "PASS")
    assert scene.parent.stat().st_mtime_ns == changed  # Which holds for root too.
