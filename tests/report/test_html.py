import json
import re

import pytest

from perfmodel.report import charts
from perfmodel.report.html import MAX_BYTES, Chart, Image, Preformatted, Section, Table, page
from perfmodel.report.timeline import first_core
from perfmodel.sim.accelerator import engine
from perfmodel.sim.records import Tracing
from perfmodel.study.run import execute
from perfmodel.study.scenario import Scenario
from tests.explanation.explaining import STREAM, outcome_of
from tests.support import IDEAL_CHIP

MARKUP = '</script><b a="&">'


def test_every_kind_of_block_keeps_markup_as_text():
    blocks = [MARKUP, Table([MARKUP], [[MARKUP]]), Image(b"", MARKUP), Preformatted(MARKUP), Chart("load", MARKUP)]
    html = page(MARKUP, [Section(MARKUP, blocks), Section(MARKUP, blocks, folded=True)]).decode()
    assert "<b " not in html and html.count("&lt;/script&gt;&lt;b a=") == 2 + 2 * 6
    assert json.loads(re.search('application/json">(.*?)</script>', html)[1]) == MARKUP


def test_long_tables_are_cut_until_the_page_is_small():
    table = Table(["a"] * 10, [["<" * 200] * 10] * 3000, rest="results.csv")
    html = page("title", [Section("rows", [table]), Section("left out", [])])
    assert len(html) < MAX_BYTES
    assert b"The first 500 of 3,000 rows. results.csv has them all." in html and b"left out" not in html


def test_a_long_timeline_is_cut_and_says_so(monkeypatch):
    outcome = outcome_of(STREAM, count=640 * 100)
    assert not charts.timeline_chart(outcome).data["cores"][0]["cut"]
    monkeypatch.setattr(charts, "MAX_SLICES", 60)
    (core,) = charts.timeline_chart(outcome).data["cores"]
    assert core["cut"] and sum(len(lane["slices"]) for lane in core["lanes"]) == 5 * 30


def test_tiles_past_the_counted_loads_have_no_figure_for_misses(monkeypatch):
    monkeypatch.setattr(engine, "LOADS_COUNTED", 10)
    whole = outcome_of("matmul", "ascend950pr", m=256, n=2048, k=256, cores=1)
    tiles = charts.tile_map(execute(whole.case, whole.launch))["tiles"]
    assert tiles[0].hbm_bytes == 2 * 256 * 256 * 2 and tiles[-1].hbm_bytes is None


def test_the_start_of_a_long_vector_run_is_traced_from_when_the_cores_work():
    """A share of this task's time alone would end before the launch does."""
    case = Scenario.load({"kernel": "cast", "params": {"count": 2**20, "tile": 64}}).case("cast", {})
    launch = case.record()
    outcome = execute(case, launch, tracing=charts.page_tracing(launch.program)._replace(effort=2000))
    cores = charts.timeline_chart(outcome).data["cores"]
    assert len(cores) == case.chip.cube_cores and all(core["cut"] for core in cores)


def test_every_core_has_a_start_in_the_page(monkeypatch):
    monkeypatch.setattr(charts, "MAX_SLICES", 80)
    outcome = outcome_of(STREAM, IDEAL_CHIP | {"cube_cores": 4}, count=8 * 8 * 640, cores=8)
    cores = charts.timeline_chart(outcome).data["cores"]
    assert [sum(len(lane["slices"]) for lane in core["lanes"]) // 5 for core in cores] == [40, 20, 20, 20]


def test_the_plot_of_a_cut_timeline_hatches_what_is_missing():
    whole = outcome_of(STREAM)
    for outcome, missing in ((whole, 0), (execute(whole.case, whole.launch, tracing=Tracing(lambda _: 40)), 3)):
        (axes,) = first_core(outcome)().axes
        hatched = [each.get_paths()[0].get_extents() for each in axes.collections if each.get_hatch()]
        assert [box.x1 for box in hatched] == pytest.approx([0.18] * missing)
