"""Reading a brief's sources, and the numbers in them."""

import io
import random

import openpyxl
import pypdfium2
import pytest
from PIL import Image
from ruamel.yaml import YAML

from sceneproof.advisers.briefs.brief import figures
from sceneproof.advisers.briefs.reading import read_brief
from sceneproof.advisers.briefs.sentences import sentences
from sceneproof.advisers.writing import flow
from sceneproof.basics.errors import InputError

DRAWING = b"""%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj
2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 400 400]/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj
4 0 obj<</Length 90>>stream
BT /F 12 Tf 20 350 Td (Width 300 mm.) Tj ET BT /F 12 Tf 220 50 Td (Height 160 mm.) Tj ET
endstream endobj
trailer<</Root 1 0 R>>"""


def manifest(folder, *sources):
    lines = "".join(f"  - {each}\n" for each in sources)
    (folder / "brief.yaml").write_text(f"sceneproof: 1\nsources:\n{lines}questions: [Why?]\n")
    return read_brief([folder / "brief.yaml"])


def test_markdown_is_cut_into_sentences_with_their_lines():
    text = (
        "# Title\n\nIt is approx. 1.5 m\nwide. It is red.\n\n1. One.\n2. Two\n\n"
        "| part | width (mm) |\n|---|---|\n| Panel | 300 |\n"
    )
    assert [(each.line, each.text) for each in sentences(text)] == [
        (1, "Title"),
        (3, "It is approx. 1.5 m wide."),
        (4, "It is red."),
        (6, "One."),
        (7, "Two"),
        (11, "part: Panel; width: 300 mm"),
    ]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("300 × 160 × 2 mm", [0.3, 0.16, 0.002]),
        ("300x160mm", [0.3, 0.16]),
        ("1,200 mm or 0,30 m", [1.2, 0.3]),
        ("tank T-101 and P2", []),
        ("at (-4.5, 1.5) m", [-4.5, 1.5]),
        ("2-4 s", [2, 4]),
        ("1 1/2 in", [0.0381]),
        ("to (-6.2, 9.5) in aisle A", [-6.2, 9.5]),
        ("put 6 in the room", [6]),
        ("2 motors at 250 mm/s", [2, 0.25]),
        ("two turns, 80%", [720, 0.8]),
        ("someone often", []),
    ],
)
def test_figures(text, values):
    assert [each.value for each in figures(text)] == pytest.approx(values)


def test_properties_of_any_text():
    chance, yaml = random.Random(1), YAML(typ="safe", pure=True)
    bits = [
        "a",
        "Bc",
        "7",
        "0",
        " ",
        "\n",
        ". ",
        ",",
        "/",
        "-",
        "#",
        ": ",
        "|",
        '"',
        "?",
        "mm",
        "é",
    ]
    for _ in range(300):
        text = "".join(chance.choices(bits, k=chance.randint(1, 12)))
        figures(text)
        assert yaml.load(flow({"a": [text], "b": text})) == {"a": [text], "b": text}
        if "|" not in text:
            assert " ".join(each.text for each in sentences(text)).count("Bc") == text.count("Bc")


@pytest.mark.parametrize(
    ("rotation", "region"), [(0, [0, 0, 0.5, 0.5]), (90, [0.5, 0, 1, 0.5]), (270, [0, 0.5, 0.5, 1])]
)
def test_a_region_of_a_pdf_gives_its_words_and_its_picture(tmp_path, rotation, region):
    document = pypdfium2.PdfDocument(DRAWING)
    document[0].set_rotation(rotation)
    document.save(tmp_path / "a.pdf")
    brief = manifest(
        tmp_path, f"{{file: a.pdf, role: authoritative, pages: [1], region: {region}}}"
    )
    assert [(p.place, p.text) for p in brief.passages[1:-1]] == [("a.pdf, page 1", "Width 300 mm.")]
    assert Image.open(io.BytesIO(brief.images[0])).convert("L").getextrema() == (0, 255)


def test_a_workbook_gives_rows(tmp_path):
    book = openpyxl.Workbook()
    for cells in (["Parts"], [], ["tag", "width (mm)"], ["Panel", 300]):
        book.active.append(cells)
    book.save(tmp_path / "a.xlsx")
    row = manifest(tmp_path, "{file: a.xlsx, role: authoritative}").passages[1]
    assert (row.place, row.text) == ("a.xlsx, Sheet:4", "tag: Panel; width: 300 mm")


def test_a_text_brings_the_files_that_it_names_but_none_from_outside(tmp_path):
    (folder := tmp_path / "brief").mkdir()
    for path in (tmp_path / "secret.csv", folder / "list.csv", folder / "unnamed.csv"):
        path.write_text("tag\nA\n")
    (folder / "link.csv").symlink_to(tmp_path / "secret.csv")
    Image.new("RGB", (4, 4)).save(folder / "a b.png")
    (folder / "a.md").write_text("See `list.csv`, ../secret.csv, link.csv and ![it](a%20b.png).")
    assert [(each.name, each.role) for each in read_brief([folder / "a.md"]).sources] == [
        ("a.md", "authoritative"),
        ("list.csv", "authoritative"),
        ("a b.png", "illustrative"),
    ]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{file: a.pdf, role: authorative}", 'brief.yaml:3: .*Did you mean "authoritative"'),
        ("{file: a.pdf}", "`role` is missing"),
        ("{file: b.pdf, role: authoritative}", "no file"),
        ("{file: a.pdf, role: authoritative, pages: [2]}", "has 1 page, so no page 2"),
        ("{file: a.pdf, role: authoritative, region: [1, 0, 0, 1]}", "left, top, right, bottom"),
        ("{file: a.pdf, role: illustrative}", "nothing authoritative"),
        ("{file: a.png, role: authoritative, pages: [1]}", "cannot have"),
        ("{file: a.png, role: authoritative}", "not a readable picture"),
        ("{file: bad.pdf, role: authoritative}", "not a readable PDF"),
        ("{file: a.docx, role: authoritative}", "Save it as Markdown"),
    ],
)
def test_bad_sources_are_named(tmp_path, source, cause):
    (tmp_path / "a.pdf").write_bytes(DRAWING)
    for name in ("a.png", "bad.pdf", "a.docx"):
        (tmp_path / name).write_text("junk")
    with pytest.raises(InputError, match=cause):
        manifest(tmp_path, source)
