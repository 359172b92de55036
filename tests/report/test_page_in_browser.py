"""The pages in a real Chromium: the one that PERFMODEL_BROWSER names, or one on PATH."""

import io
import json
import os
import shlex
import shutil

import pytest
from matplotlib.image import imread

from perfmodel.program.units import CoreKind
from perfmodel.report import charts
from tests.explanation.explaining import STREAM, command, line_of, scenario
from tests.support import IDEAL_CHIP, ROOT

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
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on(
        "request", lambda request: request.url.startswith((tmp_path / "out").as_uri()) or faults.append(request.url)
    )

    def opened(name, values=None, *options):
        """With no values, the page is there already."""
        page.printed = values and command(name, values, tmp_path, *options)
        assert not values or page.printed.exit_code == 0
        page.goto((tmp_path / "out" / f"{name}.html").as_uri())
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
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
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


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def section(page, heading):
    return page.locator("section", has=page.get_by_role("heading", name=heading)).inner_text()


def inked(canvas, x, y):
    """Whether anything is drawn in the ten pixels from this point."""
    read = """(canvas, [x, y]) => {
        const copy = new OffscreenCanvas(10, 1).getContext("2d");  // a second reading of the canvas itself is warned of
        copy.drawImage(canvas, -x, -y);
        return copy.getImageData(0, 0, 10, 1).data.some(Boolean);
    }"""
    return canvas.evaluate(read, [x, y])


def test_time_that_was_not_recorded_is_hatched_and_idle_time_is_not(report, monkeypatch):
    monkeypatch.setitem(charts._TRACED, CoreKind.AIV, 40)
    page = report("run", scenario(STREAM, IDEAL_CHIP | {"cube_cores": 2}, count=4 * 8 * 640, cores=4))
    canvas = page.locator(".timeline canvas")
    late = {"x": LEFT + (canvas.bounding_box()["width"] - LEFT - RIGHT) * 165 / 180, "y": TOP + 5}
    assert window(page) == (0, 0.18) and not inked(canvas, **late)  # its last load ends at 140 ns
    page.select_option(".timeline select", index=1)
    assert 0 < window(page)[1] < 0.1 and "is not idle time" in page.inner_text(".timeline")
    page.get_by_role("button", name="Whole task").click()
    assert inked(canvas, **late)
    canvas.hover(position=late | {"y": TOP + 1.5 * ROW})
    name, _, busy = page.inner_text(".tooltip").splitlines()
    assert (name, busy) == ("AIV2 vector is not recorded", "busy for 89% of the whole task")  # 160 cycles of 180


def test_the_timeline_is_read_by_keyboard_keeps_its_zoom_and_leaves_the_wheel_to_the_page(report):
    page = report("run", scenario(STREAM, IDEAL_CHIP | {"cube_cores": 2}, count=4 * 8 * 640, cores=4))
    canvas = page.locator(".timeline canvas")
    canvas.focus()
    press(page, "+", "ArrowRight")
    assert window(page) == (0.063, 0.153)
    page.select_option(".timeline select", index=1)
    assert window(page) == (0.063, 0.153)
    canvas.focus()
    press(page, "Home", "ArrowDown", "ArrowDown", "n", "n", "n", "p")
    assert page.inner_text(".timeline .reading").startswith("double; AIV2 vector, double; 0.050 to 0.070 us")
    press(page, "+", "+", "+", "n", "n", "n", "n")
    assert window(page)[0] < 0.13 < window(page)[1]  # it follows the seventh function

    canvas.hover()
    before, top = window(page), page.evaluate("scrollY")
    page.mouse.wheel(0, -100)
    page.wait_for_function("(top) => scrollY < top", arg=top)
    assert window(page) == before


def test_the_map_of_a_fused_kernel_has_its_cubes_loads_and_their_total(report):
    kernel = f"{ROOT}/examples/matmul_gelu.py:matmul_gelu"
    page = report("run", scenario(kernel, SMALL | {"cube_cores": 1}, m=256, n=512, k=512), "--data", "none")
    assert "The tiles read 0.79 MB from HBM. The whole run reads 0.79 MB" in page.inner_text("figcaption")
    page.locator(".tiles canvas").first.focus()
    told = []
    for _ in range(8):
        press(page, "ArrowRight")
        told.append(page.inner_text(".tiles .reading").split("; ")[-1])
    # Each block has two halves. The first reads strips of A and B, the next one of A, then one of B, then nothing.
    a, b = 128 * 512 * 2, 512 * 256 * 2
    assert told == [f"{size // 2:,} B from HBM" for size in (a + b, a, b, 0) for _ in range(2)]


def test_a_sweep_says_which_point_wins_by_how_much_and_which_axis_matters(report):
    axes = {"params.label": ["a", "b"], "params.buffers": [1, 2], "params.barrier": [False, True]}
    summary = section(report("sweep", scenario(STREAM) | {"sweep": axes}, "--jobs", "1"), "Summary")
    # 180 cycles, 250 with one buffer, and 320 with the barrier.
    assert (
        "The winner is label=a, buffers=2, barrier=False: 0.18 us. The next takes 0.0% longer, which is a tie"
        in summary
    )
    assert "matters most is barrier: the best point with the value True takes 77.8% longer" in summary
    assert "buffers also matters: the best point with the value 1 takes 38.9% longer" in summary
    assert "The choice of label does not change the best time" in summary


@pytest.mark.filterwarnings("ignore::perfmodel.base.notices.Notice")
@pytest.mark.parametrize(("name", "key"), [("sweep", "sweep"), ("tune", "search")])
def test_a_search_has_the_terminals_cautions_on_its_page(report, name, key):
    values = scenario("svd_quant", SMALL) | {key: {"params.stages": [2, 99]}}
    params = "params={m: 64, n: 64, k: 256, l1_tile: [64, 64, 128], tiling: small}"
    undone = "--set", "params.schedule.offset=2", "--set", "params.schedule={offset: 4}"
    page = report(name, values, "--jobs", "1", *undone, "--set", params)
    printed = [line for line in page.printed.stdout.splitlines() if line.startswith(("Expect", "Warning", "Illegal"))]
    cautions = section(page, "Cautions")
    assert len(printed) == (3 if name == "sweep" else 2) and all(line in cautions for line in printed)
    assert "Note: --set params.schedule.offset has no effect" in cautions


def test_every_change_that_explain_prints_can_be_pasted(report, tmp_path):
    values = scenario("cast", SMALL, count=4096, tile=256)
    page = report("explain", values)
    lines = [line.strip() for line in page.printed.stdout.splitlines()]
    shown = page.locator("code").all_inner_texts()
    assert shown == [line for line in lines if line.startswith("--set")]
    page.locator("code").first.click()
    assert page.evaluate("getSelection().toString()").strip() == shown[0]
    longest = max(shown, key=len)
    promised = page.locator("tr", has_text=longest).locator("td").first.inner_text()
    ran = command("run", values, tmp_path, "--json", "--data", "none", *shlex.split(longest))
    assert longest.count("--set") > 2 and f"{json.loads(ran.stdout)['runs'][0]['task_us']:,.2f}" == promised


def test_explain_says_why_its_limit_is_not_the_largest_time_beside_it(report):
    page = report("explain", scenario(STREAM, buffers=1))
    assert "More time goes to the vector pipe, but that is the work itself" in page.inner_text("p")
    assert "bottleneck" not in section(page, "Profile")
    assert "the bottleneck, is vector, at 64% of the task" in section(page, "Beside the critical path")


def test_commands_that_share_a_folder_keep_their_pages(report, tmp_path):
    values = scenario(STREAM) | {"sweep": {"params.buffers": [1, 2]}, "search": {"params.buffers": [1, 2]}}
    headings = {"explain": "Critical path", "run": "Verdict", "sweep": "Summary", "tune": "The best tilings"}
    for name, latest in zip(headings, ("explain", "run", "run", "run"), strict=True):
        assert command(name, values, tmp_path, *["--jobs", "1"] * (name in ("sweep", "tune"))).exit_code == 0
        assert report("report").inner_text("h2") == headings[latest]
    assert {name: report(name).inner_text("h2") for name in headings} == headings


NAME = "通义千问图像模型的下投影层" * 4
TINY = {"model_type": "llama", "hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 1}
TINY |= {"num_attention_heads": 1, "vocab_size": 64}
PROGRAM = """
#include "kernel_operator.h"
__global__ __vector__ void 填充() {
    AscendC::LocalTensor<float> ones(AscendC::TPosition::VECCALC, 0, 64);
    AscendC::Duplicate(ones, 1.0f, 64);
}
int main() { for (int i = 0; i < 3; ++i) 填充<<<2, nullptr, nullptr>>>(); }
"""


def first_rows(table, name):
    """With Chinese in place of a name."""
    return "".join((ROOT / "configs" / table).read_text("utf-8").splitlines(True)[:2]).replace(name, NAME)


def chinese_measurement():
    return first_rows("measurements/matmul.csv", "hl-a2-case1").replace("8192", "256")


def chinese_scenario():
    axis = {NAME: {f"{NAME}{stages}": {"params.stages": stages} for stages in (1, 2)}}
    values = scenario("matmul", SMALL | {"name": NAME}, m=64, n=512, k=64) | {"search": {"params.stages": [1, 2]}}
    return json.dumps(values | {"variants": axis[NAME], "sweep": axis})


@pytest.mark.parametrize(
    ("name", "suffix", "text", "options"),
    [
        ("run", "json", chinese_scenario, []),
        ("explain", "json", chinese_scenario, []),
        ("sweep", "json", chinese_scenario, ["--jobs", 1]),
        ("tune", "json", chinese_scenario, ["--jobs", 1]),
        ("compare", "json", chinese_scenario, ["--run", f"{NAME}1"]),
        ("validate", "csv", chinese_measurement, ["--jobs", 1]),
        ("model", "json", lambda: json.dumps(TINY), ["--jobs", 1, "--tokens", 16]),
        ("profile", "csv", lambda: first_rows("profiles/matmul_950pr.csv", "matmul"), ["--jobs", 1, "--chip", "950pr"]),
        ("run", "asc", lambda: PROGRAM, []),
    ],
)
def test_every_page_is_read_narrow_dark_and_by_keyboard(report, command, tmp_path, name, suffix, text, options):
    (given := tmp_path / f"{NAME}.{suffix}").write_text(text(), "utf-8")
    assert command(name, given, "--out", "out", *options)[0] == 0
    page = report(name)
    page.set_viewport_size({"width": 400, "height": 700})
    page.emulate_media(color_scheme="dark")
    page.wait_for_function("() => document.documentElement.scrollWidth <= 400", timeout=5000)

    for part in (page, page.locator(".plot").first):
        assert imread(io.BytesIO(part.screenshot()))[..., :3].mean() < 0.4
    brightest = (
        "(canvas) => Math.max(...canvas.getContext('2d').getImageData(0, 0, 100, 50).data.filter((_, i) => i % 4 < 3))"
    )
    assert all(each.evaluate(brightest) > 200 for each in page.locator(":is(.timeline, .load) canvas").all())

    # The Tab key reaches all that scrolls, opens or is drawn, and then the arrow keys move or read it.
    wanted = page.locator(".table, .plot, summary, select, button, .chart canvas:not(figure canvas + canvas)")
    for each in wanted.all():
        press(page, "Tab")
        assert each.evaluate("(node) => node === document.activeElement")
        tag = each.evaluate("(node) => node.tagName")
        if tag in ("SUMMARY", "CANVAS"):
            press(page, "Enter" if tag == "SUMMARY" else "ArrowDown")
    assert NAME[:13] in page.inner_text("body") and (suffix != "asc" or "填充" in page.inner_text("table"))
    assert all(page.locator(".reading").all_inner_texts()) and not page.locator("details:not([open])").count()
    page.locator(".plot").first.focus()
    press(page, "ArrowRight")
    page.wait_for_function("() => document.querySelector('.plot').scrollLeft > 0", timeout=5000)
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
