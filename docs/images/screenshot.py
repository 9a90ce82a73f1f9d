"""Make report.png from the demo: `python docs/images/screenshot.py [FOLDER of a finished demo]`."""

import io
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import sync_playwright

import siftrec

WIDTH, SCALE, COLOURS = 940, 1.5, 256
SHOWN = ["Verdict", "Scores", "Training curves"]
HIDE_THE_REST = """shown => document.querySelectorAll("main > section").forEach(
    section => section.hidden = !shown.includes(section.querySelector("h2").textContent))"""


def screenshot(report: Path) -> bytes:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 600}, device_scale_factor=SCALE)
        page.goto(report.resolve().as_uri())
        page.wait_for_selector("body[data-drawn]")
        page.evaluate(HIDE_THE_REST, SHOWN)
        page.add_style_tag(content="main { padding-bottom: 0.5rem }")
        return page.screenshot(full_page=True)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        if not sys.argv[1:]:
            siftrec.demo(scratch)
        picture = screenshot(Path(sys.argv[1] if sys.argv[1:] else scratch, "report.html"))
    small = (
        Image.open(io.BytesIO(picture)).convert("RGB").quantize(COLOURS, Image.Quantize.MAXCOVERAGE)
    )
    small.save(Path(__file__).with_name("report.png"), optimize=True)
