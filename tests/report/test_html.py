import html
import re

import pytest
from report.samples import bolts, busy, finding, result, row

from sceneproof.acceptance.result import DeliveredFile, Inventory, Result
from sceneproof.report.html import render_report


def words(outcome):
    body = render_report(outcome).partition("<body>")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", body)).split())


def test_the_page_says_everything_in_order():
    expected = [
        "REJECT A requirement failed.",
        "Producer: repair the scene",
        "When 2.4 s Where (1.25, 0.3, 0.92) m To mend move +46 mm along x",
        "1,000 alike",
        "950 more in result.json",
        "Owner: review the contract",
        "Reviewer: look and decide",
        "Since the previous result",
        "The arm keeps 50 mm from the guard",
        "4 mm Wanted at least 50 mm",
        "3 subjects: 2 passed, 1 failed; 2 hidden",
        "from 0 s to 6 s",
        "Safety review, item 4",
        "control mesh",
        "ab" * 32,
        "cd" * 32,
        "Approval Implicit",
        "4 × 2 × 1.5 m",
        "/World/Steam is a volume",
        "20.5 kB",
        "delivery.physics",
        "delivery.units Units agree (skipped by the contract)",
    ]
    rest = words(busy())
    for piece in expected:
        assert piece in rest
        rest = rest.partition(piece)[2]


def test_every_link_leads_somewhere_on_the_page():
    page = render_report(busy())
    links = set(re.findall(r'href="([^"]*)"', page))
    assert links
    assert links <= {f"#{name}" for name in re.findall(r' id="([^"]*)"', page)}


@pytest.mark.parametrize("codes", [1, 100, 100_000])
def test_a_flood_of_findings_gives_a_small_page(codes):
    findings = [finding(f"/World/Bolt_{n}", code=str(n % codes)) for n in range(100_000)]
    files = [DeliveredFile(path=f"{n}.png", bytes=1, sha256="0" * 64) for n in range(5000)]
    page = render_report(result(row(findings=findings), inventory=Inventory(files=files)))
    assert len(page) < 150_000
    assert "100,000 required" in page


def test_a_short_fold_lists_all_its_findings():
    shown = words(result(row(findings=bolts(6))))
    assert all(f"/World/Bolt_{index} " in shown for index in range(6))
    assert "more in result.json" not in shown


def test_an_error_page_gives_the_cause_and_no_requirements():
    shown = words(Result(verdict="ERROR", error="contract.yaml:14: no such check."))
    assert "Nothing was checked." in shown
    assert "contract.yaml:14: no such check." in shown
    assert "Approval" not in shown
