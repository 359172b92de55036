import json
from collections import defaultdict
from itertools import pairwise

import pytest

from perfmodel.base.errors import InputError
from perfmodel.report.trace import Selection, trace
from perfmodel.sim.records import Tracing
from perfmodel.study.run import execute
from tests.explanation.explaining import STREAM, command, line_of, outcome_of, scenario


@pytest.fixture(scope="module")
def layer():
    return outcome_of("svd_quant", "ascend950pr", m=512, n=512, k=1024)


def traced(outcome, cores=None, window=None, megabytes=None):
    return trace(outcome.simulation, Selection.parse(cores, window, megabytes, outcome.case.chip))


def events(content, phases):
    return [event for event in json.loads(content)["traceEvents"] if event["ph"] in phases]


def test_two_tiles_through_one_buffer():
    content, cut = traced(outcome_of(STREAM, count=1280, buffers=1))
    assert cut is None
    assert sorted((e["tid"], round(e["ts"] * 1000), round(e["dur"] * 1000)) for e in events(content, "X")) == [
        ("MTE2", 0, 10), ("MTE2", 30, 10), ("MTE3", 30, 10), ("MTE3", 60, 10), ("VECTOR", 10, 20), ("VECTOR", 40, 20),
    ]  # fmt: skip
    assert [(e["cat"], e["ph"], e["tid"], e["ts"]) for e in events(content, "st") if e["cat"] == "VECTORToMTE2"] == [
        ("VECTORToMTE2", "s", "VECTOR", 0.03),
        ("VECTORToMTE2", "t", "MTE2", 0.03),
    ]
    (wait,) = (e for e in events(content, "B") if e["name"] == "WAIT_FLAG" and e["tid"] == "MTE2")
    assert wait["ts"] == 0.01 and wait["args"]["code"].endswith(f"explained_kernels.py:{line_of('wait for a')}")


def test_it_follows_the_viewers_conventions(layer):
    content, _ = traced(layer)
    assert content.index(b'"profilingType":"op"') < content.index(b"[")
    places = {e["pid"]: e["args"]["sort_index"] for e in events(content, "M") if e["name"] == "process_sort_index"}
    assert [places[f"core1.{name}"] for name in ("cubecore0", "veccore0", "veccore1")] == [4, 5, 6]
    lanes, depth, flows = defaultdict(list), defaultdict(int), defaultdict(list)
    for event in events(content, "XBEst"):
        lane = event["pid"], event["tid"]
        if event["ph"] == "X":
            lanes[lane].append((round(event["ts"] * 1000), round((event["ts"] + event["dur"]) * 1000)))
            assert all(isinstance(value, str) for value in event["args"].values())
        elif event["ph"] in "BE":
            depth[lane] += 1 if event["ph"] == "B" else -1
            assert depth[lane] in (0, 1)
        else:
            flows[event["id"]].append(event)
    assert {tid for _, tid in lanes} == {"MTE2", "MTE1", "CUBE", "FIXP", "VECTOR", "MTE3"}
    assert all(one[1] <= other[0] for spans in lanes.values() for one, other in pairwise(spans))
    assert all((s["ph"], t["ph"]) == ("s", "t") and s["ts"] <= t["ts"] for s, t in flows.values())
    assert any(s["pid"] != t["pid"] for s, t in flows.values())


def test_cores_and_a_window(layer):
    start, end = layer.run.task_us * 0.6, layer.run.task_us * 0.8
    everything = events(traced(layer)[0], "X")
    part = events(traced(layer, "1, 3-3", f"{start}:{end}")[0], "X")
    inside = [e for e in everything if e["pid"][:6] in ("core1.", "core3.") and start < e["ts"] < end - 0.001]
    assert inside and all(event in part for event in inside)
    assert all(e["pid"][4] in "13" and e["ts"] < end + 0.001 and e["ts"] + e["dur"] > start - 0.001 for e in part)


def test_the_size_limit_cuts_it_in_time(layer):
    content, cut = traced(layer, megabytes=0.1)
    assert 90_000 < len(content) <= 100_000
    assert max(event["ts"] for event in events(content, "X")) <= cut + 0.001 < layer.run.task_us


def test_a_trace_stops_where_the_kept_events_do():
    whole = outcome_of(STREAM, count=640 * 200)
    outcome = execute(whole.case, whole.launch, tracing=Tracing(lambda stream: 1100))
    assert traced(outcome)[1] < whole.run.task_us
    with pytest.raises(InputError, match="use --trace-cores"):
        traced(outcome, window="3.9:")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"cores": "one"}, "such as 0,4-7"),
        ({"cores": "3-1"}, "such as 0,4-7"),
        ({"cores": "32"}, "are 0 to 31"),
        ({"cores": "31"}, "this launch uses"),
        ({"window": "5"}, "START:END"),
        ({"window": "5:1"}, "START:END"),
        ({"window": "nan:1"}, "START:END"),
        ({"window": "9000:"}, "the task ends at"),
        ({"megabytes": 0}, "0.1 to 500"),
    ],
)
def test_bad_limits_are_refused(layer, given, message):
    with pytest.raises(InputError, match=message):
        traced(layer, **given)


def test_a_limit_implies_a_trace_and_a_run_without_one_removes_the_stale_file(tmp_path):
    file = tmp_path / "out" / "trace.json"
    result = command("run", scenario(STREAM, count=640 * 200), tmp_path, "--trace-limit", "0.1", "--data", "none")
    assert "reaches its size limit" in result.stderr and file.stat().st_size <= 100_000
    command("run", scenario(STREAM), tmp_path)
    assert not file.exists()
