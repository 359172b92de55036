"""The pages in a real Chromium: the one that PERFMODEL_BROWSER names, or one on PATH."""

import os
import shutil

import pytest

from tests.explanation.explaining import STREAM, command, line_of, scenario

NAMES = (os.environ.get("PERFMODEL_BROWSER", ""), "chromium", "chromium-browser", "google-chrome")
BROWSER = next(filter(None, map(shutil.which, NAMES)), None)
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
MARKUP = "<img src=x>"
SMALL = {"base": "ascend950pr", "cube_cores": 4}
LEFT, RIGHT, TOP, ROW = 104, 12, 24, 26  # the timeline's margins and lanes, in pixels

pytestmark = pytest.mark.skipif(not BROWSER, reason="there is no Chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=BROWSER, args=FLAGS)
        yield launched
        launched.close()


@pytest.fixture
def report(browser, tmp_path):
    """Runs a command and opens its page. The test fails on any console message, script error or request."""
    page, faults = browser.new_page(offline=True, viewport={"width": 1200, "height": 900}), []
    url = (tmp_path / "out" / "report.html").as_uri()
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.url == url or faults.append(request.url))

    def opened(name, values, *options):
        assert command(name, values, tmp_path, *options).exit_code == 0
        page.goto(url)
        assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
        return page

    yield opened
    page.close()
    assert faults == []


def window(page):
    start, _, end, _ = page.inner_text(".timeline output").split()
    return float(start), float(end)


def test_the_timeline_tells_of_the_instruction_under_the_pointer_and_zooms(report):
    page = report("run", scenario(STREAM, label=MARKUP))
    canvas = page.locator(".timeline canvas")
    width = canvas.bounding_box()["width"] - LEFT - RIGHT
    third_function = {"x": LEFT + width * 60 / 180, "y": TOP + 1.5 * ROW}
    canvas.hover(position=third_function)
    lines = page.inner_text(".tooltip").splitlines()
    assert lines[:3] == [MARKUP, f"AIV0 vector, {MARKUP}", "0.050 to 0.070 us (20 ns)"]
    assert lines[3].endswith(f"explained_kernels.py:{line_of('core.vector(')}")

    assert window(page) == (0, 0.18)
    picture = canvas.evaluate("(canvas) => canvas.toDataURL()")
    page.mouse.wheel(0, -100)
    page.wait_for_function("() => !document.querySelector('.timeline output').textContent.endsWith('0.180 us')")
    assert window(page) == pytest.approx((0.015, 0.15), abs=0.001)
    assert canvas.evaluate("(canvas) => canvas.toDataURL()") != picture

    canvas.drag_to(canvas, source_position=third_function, target_position=third_function | {"x": LEFT})
    assert window(page) == pytest.approx((0.045, 0.18), abs=0.001)
    page.get_by_role("button", name="Whole task").click()
    page.get_by_role("button", name="Zoom in").click()
    assert window(page) == (0.045, 0.135)
    page.set_viewport_size({"width": 100, "height": 300})
    page.wait_for_function("() => document.querySelector('.timeline canvas').width < 400")


def test_a_run_has_every_section_and_a_map_for_each_variant(report):
    values = scenario("matmul", SMALL, m=512, n=768, k=256) | {"variants": {MARKUP: {"params.schedule": "row"}}}
    page = report("run", values)
    headings = " ".join(page.locator("h2, summary").all_inner_texts())
    for word in ("Verdict", "Variants", "Roofline", "Timeline", "Load", "tiles", "Check", "Resolved scenario"):
        assert word in headings
    assert "Its result is right" in page.inner_text("section") and page.locator("img").count() == 1
    assert page.locator("figcaption").nth(1).inner_text().startswith(MARKUP)
    page.locator(".tiles canvas").nth(3).hover(position={"x": 5, "y": 5})
    assert page.inner_text(".tooltip") == "rows 0:256, columns 0:256\ncore 0, round 1\n262,144 B from HBM"
    page.locator(".load canvas").hover(position={"x": LEFT + 5, "y": 5})
    assert page.inner_text(".tooltip").startswith("AIC0 running")
    page.select_option(".timeline select", index=3)
    told = []
    for x in range(LEFT, 1100, 50):
        page.locator(".timeline canvas").hover(position={"x": x, "y": TOP + 2.5 * ROW})
        told.append(page.inner_text(".tooltip"))
    assert any(text.startswith("Mmad 256x256") and "AIC3 cube" in text for text in told)


def test_the_page_of_explain(report):
    page = report("explain", scenario(STREAM, buffers=1))
    assert "limited by waiting for a free buffer" in page.inner_text("p")
    assert "--set params.buffers=2" in page.inner_text("body") and window(page) == (0, 0.25)


def test_the_page_of_sweep(report):
    values = scenario("matmul", SMALL, m=256, n=256, k=256) | {"sweep": {"params.stages": [1, 2]}}
    assert "stages" in report("sweep", values, "--jobs", "1").inner_text("table")
