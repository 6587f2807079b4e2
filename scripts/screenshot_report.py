"""Writes docs/images/press-line-report.png. Run it after changing how the report looks."""

import io
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import sceneproof

TOP = Path(__file__).parent.parent
EXAMPLE = TOP / "examples" / "press_line"
TARGET = TOP / "docs" / "images" / "press-line-report.png"
WIDTH = 1440


def screenshot(report: Path) -> bytes:
    """The page down to the end of its first finding, with the 3D view at the second."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 1200}, reduced_motion="reduce")
        page.goto(report.as_uri())
        page.wait_for_function("() => window.sceneproof")
        bottom = page.locator("#finding-1").evaluate("each => each.getBoundingClientRect().bottom")
        page.set_viewport_size({"width": WIDTH, "height": round(bottom)})
        page.locator("#finding-2 .fly").dispatch_event("click")
        page.wait_for_function("() => !window.sceneproof.view.waiting")
        return page.screenshot()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        sceneproof.check(EXAMPLE / "scene.usda", contract=EXAMPLE / "contract.yaml", out=folder)
        image = Image.open(io.BytesIO(screenshot(Path(folder) / "report.html")))
    TARGET.parent.mkdir(exist_ok=True)
    image.save(TARGET, optimize=True)
    print(f"{TARGET}: {TARGET.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
