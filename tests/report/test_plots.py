import pickle

from perfmodel import run
from perfmodel.report import roofline, sweep_views
from perfmodel.report.plotting import png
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
