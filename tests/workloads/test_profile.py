import csv
import json

import pytest

import perfmodel
from perfmodel import InputError
from perfmodel.chip import load_chip
from perfmodel.workloads.profile import read_calls
from tests.support import SHARED
from tests.workloads.profiles import ALL_REDUCE, COLUMNS, LINEAR, NORM, needs_shared, row, write

ROWS = [NORM, LINEAR, ALL_REDUCE, NORM]
OP_SUMMARY = ["Op Name", "OP Type", "Task Type", "Task Start Time(us)", "Task Duration(us)", "Block Num", *COLUMNS[6:]]


def read(path, chip="ascend910b2", **options):
    return perfmodel.profile(path, chip, jobs=1, **options)


def changed(rows, column, change):
    at = COLUMNS.index(column)
    return [[*each[:at], change(each[at]), *each[at + 1 :]] for each in rows]


FORMS = {
    "op_summary": {"columns": OP_SUMMARY},
    "a BOM and every cell quoted": {"encoding": "utf-8-sig", "quoting": csv.QUOTE_ALL},
    "UTF-16 with tabs": {"encoding": "utf-16", "delimiter": "\t"},
    "semicolons and decimal commas": {
        "delimiter": ";",
        "rows": changed(ROWS, "Duration(us)", lambda us: f"{us:.3f}".replace(".", ",")),
    },
    "one layer of quotes": {"rows": changed(ROWS, "Input Shapes", lambda shapes: shapes.strip('"'))},
    "types by number": {"rows": changed(ROWS, "Input Data Types", lambda types: types.replace("DT_BF16", "27"))},
    "two files joined": {"rows": [NORM, LINEAR, [], COLUMNS, ALL_REDUCE, NORM]},
    "columns in another order": {"columns": COLUMNS[::-1], "rows": [each[::-1] for each in ROWS]},
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_each_form_of_the_file_gives_the_same_rows(tmp_path, form):
    rows = read(write(tmp_path / "p.csv", **{"rows": ROWS} | form)).rows
    assert [(each["type"], each["measured_us"]) for each in rows] == [
        *(("RmsNorm", 12.5), ("MatMulV2", 9.25), ("hcom_allReduce_", 500), ("RmsNorm", 12.5))
    ]
    assert rows == read(write(tmp_path / "plain.csv", ROWS)).rows


def test_a_prediction_never_depends_on_a_time(tmp_path):
    plain, slow = (
        read(write(tmp_path / "p.csv", own), None) for own in (ROWS, changed(ROWS, "Duration(us)", lambda us: 70 * us))
    )
    assert [each["predicted_us"] for each in plain.rows] == [each["predicted_us"] for each in slow.rows]
    assert plain.summary["chip"] == "ascend910b2" and "24 AI cores" in plain.summary["guesses"][0]


def test_the_sums_keep_communication_and_streams_apart(tmp_path):
    unknown, shapeless = (
        row("Mystery", "f:64", "f:64", 5.75),
        ["m", "MemSet", "AI_VECTOR_CORE", "1", 10, 48, *["N/A"] * 6],
    )
    result = read(write(tmp_path / "p.csv", [*ROWS, unknown, shapeless]))
    sums = {
        name: result.summary[name] for name in ("measured_us", "carried_over_us", "unpredicted_us", "streamed_share")
    }
    assert list(sums.values()) == [50, 500, 10, 5.75 / 50]
    assert [bool(each["reason"]) for each in result.rows] == [each["predicted_us"] is None for each in result.rows]
    assert [each["predicted_us"] is None for each in result.rows] == [False, False, True, False, False, True]


def test_the_ranking_is_by_the_time_of_all_launches(tmp_path):
    slow, often = (changed([own], "Duration(us)", lambda _, us=us: us) for own, us in ((LINEAR, 1000), (NORM, 500)))
    first, second = read(write(tmp_path / "p.csv", slow + 3 * often)).operators
    assert (first.type, first.launches, second.type) == ("RmsNorm", 3, "MatMulV2")
    assert first.to_win_us == pytest.approx(3 * (500 - first.tuned_us)) and first.tuned_us < first.predicted_us


def test_tune_searches_the_first(tmp_path):
    path = write(tmp_path / "p.csv", [row("SwiGlu", "b:4,256", "b:4,128")])
    auto, tuned = (read(path, tune=count).operators[0] for count in (0, 1))
    assert auto.tuned == "auto" and tuned.tuned.startswith("tile") and tuned.tuned_us <= auto.tuned_us


def test_projection(tmp_path):
    path = write(tmp_path / "p.csv", ROWS)
    assert [each["projected_us"] for each in read(path, to="ascend910b2").rows] == [12.5, 9.25, 500, 12.5]
    slower = read(path, to={"base": "ascend910b2", "clock": "900 MHz"}).rows
    assert 12.5 < slower[0]["projected_us"] <= 25 and slower[2]["projected_us"] == 500
    assert read(path, to="ascend950pr").rows[1]["projected_us"] == read(path, "ascend950pr").rows[1]["predicted_us"]


def test_a_type_that_the_target_lacks_has_no_projection(tmp_path):
    path = write(tmp_path / "p.csv", [row("DynamicMxQuant", "b:8,128", "8:8,128 e:8,2,2")])
    result = read(path, "ascend950pr", to="ascend910b2")
    assert result.rows[0]["projected_us"] is None and result.summary["unprojected_us"] == 10


def test_the_users_own_value_wins_over_the_librarys(tmp_path):
    path = write(tmp_path / "p.csv", [NORM])
    chips = [
        read(path, "ascend950pr", overrides=own).operators[0].scenario["chip"]
        for own in ({}, {"chip.hbm.efficiency": 1})
    ]
    assert [load_chip(each).hbm.efficiency for each in chips] == [0.86, 1]


@pytest.mark.parametrize("kernel", ["svd_quant", "matmul", "attention", "rms_norm", "swiglu", "quantize", "cast"])
def test_our_own_op_summary_gives_its_own_time(command, tmp_path, kernel):
    (tmp_path / "s.yaml").write_text(f"kernel: {kernel}" + "\nparams: {m: 64, n: 128, k: 256}" * (kernel == "matmul"))
    assert command("run", "s.yaml", "--data", "none", "--out", "r")[0] == 0
    (own,) = read(tmp_path / "r" / "op_summary.csv", "ascend950pr").rows
    assert own["predicted_us"] == pytest.approx(own["measured_us"], abs=0.001)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Name,Type,Duration(us),Block Dim\nx,N/A,1.5,2", "has no shapes. Profile again at level 1"),
        (",".join(COLUMNS) + "\nx,N/A,AI_CORE,1,1.5,2" + ",N/A" * 6, "has no shapes. Profile again at level 1"),
        ("a,b\n1,2", r"no header line has a column duration\(us\)"),
        (",".join(COLUMNS), "lists no launches"),
        (",".join(COLUMNS) + '\nx,Add,AI_CORE,1,-2,2,"8;8",FLOAT;FLOAT,,8,FLOAT', "p.csv:2: duration: expected a time"),
        (",".join(COLUMNS) + '\nx,Add,AI_CORE,1,2,2,"8;8', "p.csv:2: a quote is never closed"),
        (
            ",".join(COLUMNS) + ",Attributes\nx,Add,AI_CORE,1,2,2,8,FLOAT,,8,FLOAT,,{",
            "p.csv:2: attributes: not valid JSON",
        ),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "p.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "p.csv")


@pytest.mark.parametrize(
    ("path", "message"),
    [("RmsNrom.l2", "Did you mean 'RmsNorm'"), ("all.kvlen", "Did you mean 'kv_len'"), ("l2", "expected TYPE")],
)
def test_a_bad_statement_is_refused(tmp_path, path, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path / "p.csv", ROWS), overrides={path: "cold"})


def test_the_command_writes_names_as_text_and_scenarios_that_repeat_the_time(command, tmp_path):
    name = '=1+1 <b>"\u7b97\u5b50"'
    write(tmp_path / "p.csv", [[name, *NORM[1:]], LINEAR, row("<script>", "f:64", "f:64")])
    status, out, _ = command("profile", "p.csv", "--chip", "910b2", "--to", "950pr", "--json")
    rows, folder = json.loads(out)["rows"], tmp_path / "reports" / "p"
    assert status == 0 and rows[0]["name"] == name and "projected_us" in rows[0]
    assert "'=1+1" in (folder / "operators.csv").read_text("utf-8-sig")
    assert "<script>" not in (folder / "report.html").read_text("utf-8")
    times = [perfmodel.run(file, "none").runs[0].task_us for file in sorted(folder.glob("scenarios/*.yaml"))]
    assert times == [each["predicted_us"] for each in rows]


def test_each_distinct_operator_is_simulated_once_and_then_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("PERFMODEL_CACHE", str(tmp_path))
    path, steps = write(tmp_path / "p.csv", 500 * [row("Sigmoid", "f:64", "h:64")]), []
    assert len(read(path, progress=lambda *step: steps.append(step)).rows) == 500
    assert steps == [(1, 1), (1, 1)]  # the library's kernel, and ours
    read(path, progress=lambda *step: steps.append(step))
    assert len(steps) == 2


@needs_shared
def test_the_profilers_own_file():
    calls, (guess, _) = read_calls(SHARED / "profiles" / "raw_kernel_details_910b2.csv", None, {})
    assert len(calls.of_rows) == 191 and calls.profile.durations[0] == 53.741
    assert calls.chip.name == "ascend910b2" and "1,800 MHz" in guess
