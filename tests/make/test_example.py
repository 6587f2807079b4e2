"""The commands of docs/make.md, as they are written."""

import re
import sys
from pathlib import Path

import pytest
from report.conftest import browser  # noqa: F401 - a fixture.
from support import ROOT, box

import sceneproof

FULL_PICTURES = True
EXAMPLE = ROOT / "examples" / "make"


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text("utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace('"python', f'"{sys.executable}').splitlines()
    return [
        line.removeprefix("sceneproof ").partition("  #")[0].replace("$M", str(EXAMPLE))
        for line in lines
        if line.startswith("sceneproof ")
    ]


def failed(job, path):
    rows = job.read(path)["requirements"]
    return [row["id"] for row in rows if row["status"] == "FAIL"]


@pytest.mark.parametrize("which", [1, 2], ids=["recorded model", "command"])
def test_from_the_brief_through_a_rejection_to_accept(job, which):
    lines = commands("make.md")
    job.run(lines[0])
    assert job.run(re.sub(r"--out \w+", "--out job", lines[which])) == 0, job.said
    assert job.verdicts == ["REJECT", "ACCEPT"]
    assert failed(job, "rounds/1/check/result.json") == ["bench-size", "carton-size", "walkway"]
    delivered = sceneproof.check("job/best/scene/scene.usda", contract=EXAMPLE / "contract.yaml")
    assert (delivered.verdict, delivered.revision) == (
        "ACCEPT",
        job.journal["rounds"][1]["revision"],
    )
    if which == 1:
        assert [each["tokens"] for each in job.journal["rounds"]] == [43_617, 16_421]


def test_the_page_in_a_browser(job, browser):  # noqa: F811
    lid = {"id": "<img src=x>", "check": "count", "select": "/World/lid*", "equals": 1}
    job.contract(lid)
    job.approve()
    lidded = box("crate") + box("lid", (0, 0, 1), (1, 1, 1.1))
    job.plan(1, lidded, lidded)
    job.make()
    with browser.new_page() as page:
        faults = []
        page.on("console", lambda message: faults.append(message.text))
        page.goto(Path("job/make.html").resolve().as_uri())
        rows = [row.split("\t")[1:6] for row in page.locator("tr").all_inner_texts()[1:]]
        assert rows == [["REJECT", *counts] for counts in ("0020", "1001", "0001")]
        assert "<img src=x>" in page.inner_text("#round-1")
        assert "best" in page.inner_text("#round-2 h2")
        assert "no progress" in page.inner_text("#round-3 h2")
        assert "To act: Owner" in page.inner_text("#stop")
        assert page.evaluate("[...document.images].map(it => it.naturalWidth)") == [800] * 3
        links = page.evaluate("[...document.links].map(it => it.getAttribute('href'))")
    assert [it for it in links if it[0] != "#" and not Path("job", it).is_file()] + faults == []
