import io
import pickle
import warnings

import pytest
from matplotlib.text import Text

from perfmodel import run
from perfmodel.report import roofline, sweep_views
from perfmodel.report.names import MAX_LABEL, labels, text_width
from perfmodel.report.plotting import figure, plain_log_ticks, png
from perfmodel.search.sweep import Plan
from perfmodel.study.scenario import Scenario

SMALL = {"kernel": "svd_quant", "params": {"m": 32, "n": 64, "k": 64}}


def test_a_crowded_roofline_shows_a_sample_and_says_so(monkeypatch):
    monkeypatch.setattr(roofline, "MAX_RUNS", 4)
    heading, series, _ = roofline.roofline(10 * run(SMALL, "none").runs, "many").args
    assert (heading, len(series)) == ("many, 1 point in 3", 4)


def test_the_plots_of_a_sweep_reach_the_painter_without_its_runs():
    axes = {"params.rank": [16, 32], "params.qmax": [6, 7]}
    sweep = Plan(Scenario.load(SMALL | {"sweep": axes}), "all").run(None, 1)
    line = type(sweep)(sweep.axes[:1], sweep.points[::2], 0)
    for plot in (
        sweep_views.over_axes(sweep, ""),
        sweep_views.over_axes(line, ""),
        sweep_views.pareto(line.points, ""),
    ):
        sent = pickle.dumps(plot)
        assert b"perfmodel.study" not in sent and png(pickle.loads(sent)()).startswith(b"\x89PNG")


def test_chinese_names_have_glyphs_wherever_the_figure_is_saved():
    axes = {"秩": {"低秩": {"params.rank": 16}, "高秩": {"params.rank": 32}}}
    sweep = Plan(Scenario.load(SMALL | {"sweep": axes})).run(None, 1)
    for plot in (sweep_views.over_axes(sweep, "标题"), roofline.roofline([point.run for point in sweep.points])):
        drawn = plot()
        with warnings.catch_warnings(action="error"):  # matplotlib warns of each glyph that it lacks
            drawn.savefig(io.BytesIO(), dpi=30)
        assert {"低秩", "高秩"} <= {text.get_text() for text in drawn.findobj(Text)}


@pytest.mark.parametrize("lines", [1, 2])
@pytest.mark.parametrize("shared", ["a long name ", "很长的名字"])
@pytest.mark.parametrize(("before", "after"), [(4, 0), (30, 0), (0, 30), (30, 30)])
def test_long_names_keep_what_tells_them_apart(shared, before, after, lines):
    shown = labels([f"{shared * before}{own}{shared * after}" for own in "XYZ"], lines)
    for own, text in zip("XYZ", shown, strict=True):
        assert own in text and len(text.splitlines()) <= lines
        assert max(map(text_width, text.splitlines())) <= MAX_LABEL + 1


def test_a_log_axis_of_less_than_a_decade_has_plain_numbers():
    with figure(3, 2) as drawn:
        (axes := drawn.subplots()).set(xscale="log", xlim=(15, 45))
        plain_log_ticks(axes.xaxis)
    assert {"20", "30", "40"} <= {text.get_text() for text in axes.get_xticklabels(minor=True)}
