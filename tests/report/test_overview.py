"""A batch's page, in Chromium, and its table."""

import csv
import io

from sceneproof.batch.overview import Overview, SceneSummary, render_csv, render_page


def overview(*entries):
    made = Overview(
        version="0", scenes=[SceneSummary(folder="scenes/a", **each) for each in entries]
    )
    made.conclude()
    return made


def test_the_page_sorts_filters_and_shows_names_as_text(tmp_path, visit):
    odd = '<img src=x onerror="alert(1)">.usda'
    good = [{"scene": f"s{n}.usda", "verdict": "ACCEPT", "seconds": n / 10} for n in range(600)]
    bad = {"scene": odd, "verdict": "REJECT", "failed": ["gap", "tilt"], "points": [odd]}
    (file := tmp_path / "index.html").write_text(render_page(overview(*good, bad)), "utf-8")
    page = visit(file)
    names = page.locator("tbody code")
    assert (names.first.inner_text(), names.count()) == (odd, 500)
    page.click("#more")
    assert names.count() == 601
    page.click("th:has-text('Seconds') button")
    assert names.first.inner_text() == "s599.usda"
    page.click("th:has-text('Scene') button")
    assert names.all_inner_texts()[2:4] == ["s1.usda", "s2.usda"]
    page.fill("#words", "tilt")
    assert names.all_inner_texts() == [odd]
    page.select_option("#only", "ACCEPT")
    assert names.count() == 0


def test_no_cell_is_a_formula():
    names = ["=1+1.usda", "@a.usda", "-2.usda", " +3.usda", "\t=4.usda", "a;=5.usda", 'é,"b".usda']
    table = render_csv(overview(*({"scene": x, "verdict": "REJECT", "points": [x]} for x in names)))
    for delimiter in ",;":
        rows = list(csv.reader(io.StringIO(table), delimiter=delimiter))
        assert not [x for row in rows for x in row if x.strip().startswith(tuple("=+-@"))]
    assert 'é,"b".usda' in [row[0] for row in csv.reader(io.StringIO(table))]
