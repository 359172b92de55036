import csv
import json

import pytest
from typer.testing import CliRunner

from perfmodel import InputError
from perfmodel.accuracy.tables import read_measurements, shipped_tables
from perfmodel.chip import load_chip
from perfmodel.cli import app
from tests.support import SHARED

HEADER = "id,kernel,chip,m,n,k,a_dtype,l1_m,l1_n,l1_ka,schedule,extras,task_us,mac_us"
CLEAN = f"""{HEADER}
a,matmul,ascend950pr,4096,512,256,fp16,128,256,128,"rr:swz(3,1)",loop=plain;l1_halves,1234.5,
b,matmul,ascend950pr,256,512,256,bf16,128,256,128,rr:row,,12.25,3.5
"""
SEMICOLONS = f"""{HEADER.replace(",", ";")}
a;matmul;ascend950pr;4.096;512;256;fp16;128;256;128;rr:swz(3,1);"loop=plain;l1_halves";1.234,5;N/A
b;matmul;ascend950pr;256;512;256;bf16;128;256;128;rr:row;;12,25;3,5
"""
MSTUNER = """case_id,task_duration(us),device_id,operation,description,m,n,k,A,B,C
7,25.000,0,Gemm,catlass_gemm_{}_fp16xRowMajor_fp16xColumnMajor_fp32xRowMajor_128x256x256_128x256x64_swizzle3x1,1024,512,2048,fp16:row,fp16:column,fp32:row
"""


def read(tmp_path, text, encoding="utf-8", chip=None):
    path = tmp_path / "table.csv"
    path.write_bytes(text.encode(encoding))
    return read_measurements([path], chip)


def meaning(rows):
    return [(row.id, row.setup.case().params, row.setup.chip.name, row.task_us, row.profile) for row in rows]


def test_a_row_becomes_parameters(tmp_path):
    first, second = read(tmp_path, CLEAN)
    params = first.setup.case().params
    assert (params.m, params.l1_tile, params.loop, params.l1_halves) == (4096, (128, 256, 128), "plain", True)
    assert (params.schedule.order, params.schedule.offset, params.schedule.direction) == ("swizzle", 3, 1)
    assert (first.task_us, first.profile, second.profile) == (1234.5, {}, {"mac_us": 3.5})


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN, "utf-16"),
        (SEMICOLONS, "utf-8"),
        (SEMICOLONS + ";;;;\n", "cp1252"),
        ("Mesures d\u00e9cembre,,\n\n" + CLEAN.replace("\nb,", "\n,,,\n\nb,"), "cp1252"),
        (CLEAN.replace("4096", '"4,096"').replace("1234.5", '"1,234.50"').replace("512", "512.0"), "utf-8"),
        (CLEAN.replace(HEADER, HEADER.upper().replace(",", ", ")).replace("fp16", "FP16"), "utf-8"),
    ],
)
def test_tables_as_spreadsheets_save_them(tmp_path, text, encoding):
    assert meaning(read(tmp_path, text, encoding)) == meaning(read(tmp_path, CLEAN))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (SEMICOLONS.replace("1.234,5", "1,234").replace("12,25", "12").replace("3,5", "3"), "fraction or thousands"),
        (SEMICOLONS.replace("12,25", "12.25"), "decimal point and some a decimal comma"),
        (CLEAN.replace('"rr:swz(3,1)"', "rr:swz(3,1)").replace("1234.5,", "1234.5,1"), "table.csv:2: 15 cells"),
        (CLEAN.replace("12.25", "fast"), "table.csv:3: task_us: expected a number"),
        (CLEAN.replace("12.25", "0"), "above zero"),
        (CLEAN.replace("4096", "40.5"), "m: expected a whole number"),
        (CLEAN.replace("l1_halves", "l1_half"), "Did you mean 'l1_halves'"),
        (CLEAN.replace("rr:row", "rr:diagonal"), "table.csv:3: schedule"),
        (CLEAN.replace("schedule", "shedule"), "Did you mean 'schedule'"),
        (CLEAN.replace("mac_us", "m"), "there twice"),
        (CLEAN.replace("task_us", "time"), "no header line"),
        (HEADER, "0 rows"),
        (MSTUNER.format("00_basic_matmul"), "--chip"),
        (MSTUNER.format("08_grouped_matmul"), "not 08_grouped_matmul"),
    ],
)
def test_refusals_name_the_cause(tmp_path, text, words):
    with pytest.raises(InputError) as refusal:
        read(tmp_path, text)
    assert words in str(refusal.value)


def test_mstuner_results(tmp_path):
    (row,) = read(tmp_path, MSTUNER.format("00_basic_matmul"), chip=load_chip("910b3"))
    params = row.setup.case().params
    assert (row.id, row.task_us, row.setup.chip.name, row.setup.l2_start) == ("7", 25.0, "ascend910b3", "cold")
    assert (params.m, params.n, params.k, params.l1_tile, params.l0_k) == (1024, 512, 2048, (128, 256, 256), 64)
    assert (params.b_layout, str(params.out_dtype), params.schedule.direction) == ("column", "float32", 1)
    assert read(tmp_path, MSTUNER.format("43_ascend950_basic_matmul"))[0].setup.chip.name == "ascend950pr"


@pytest.mark.parametrize(
    ("notation", "expected"),
    [
        ("rr:swat(2)+tail(1x2)", {"order": "aswt", "window": 2, "tail": (1, 2)}),
        ("rr:col+tail(grow)", {"order": "column", "tail": "grow"}),
        (
            "blk(512x256):row/swz(2,1)+halves",
            {"block": (512, 256), "inner_order": "swizzle", "offset": 2, "halves": True},
        ),
    ],
)
def test_schedule_notation(tmp_path, notation, expected):
    schedule = read(tmp_path, CLEAN.replace("rr:swz(3,1)", notation))[0].setup.case().params.schedule
    assert {name: getattr(schedule, name) for name in expected} == expected


def test_labels_and_measured_times_do_not_reach_the_setup(tmp_path):
    for path in shipped_tables():
        with path.open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        for row in rows:
            row |= dict.fromkeys(("id", "family", "group", "source", "notes"), "x")
            row |= {column: "1" for column in row if column.endswith("_us")}
        with (tmp_path / path.name).open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
    blind = read_measurements(sorted(tmp_path.glob("*.csv")))
    assert len(blind) == 204
    assert [row.setup for row in blind] == [row.setup for row in read_measurements(shipped_tables())]


PROBLEM = {"kernel": "matmul", "chip": "950pr", "m": 256, "n": 256, "k": 1024, "task_us": 9}
NOTATION = PROBLEM | {"a_dtype": "fp16", "l1_m": 128, "l1_n": 128, "l1_ka": 64}


def one_row(cells):
    return ",".join(cells) + "\n" + ",".join(f'"{cell}"' for cell in cells.values()) + "\n"


def params_of(tmp_path, cells):
    return read(tmp_path, one_row(cells))[0].setup.case().params.model_dump(mode="json")


def command(tmp_path, text, *arguments):
    (tmp_path / "table.csv").write_text(text, encoding="utf-8")
    return CliRunner().invoke(app, [*arguments, str(tmp_path / "table.csv"), "--out", str(tmp_path), "--jobs", "1"])


@pytest.mark.parametrize(
    ("column", "cell", "value"),
    [
        ("out_dtype", "fp32", "float32"),
        ("stages", "3", 3),
        ("stages", "{l1a: 4}", {"l1a": 4, "l1b": 2, "l0a": 2, "l0b": 2, "l0c": 1}),
        ("bias", "TRUE", True),
        ("bias", "1.0", True),
        ("loop", "refill", "refill"),
        ("l2_hint", "0", False),
        ("library", "runtime_tiling", "runtime_tiling"),
        ("shuffle_k", "yes", True),
    ],
)
def test_a_column_named_like_a_parameter_sets_it(tmp_path, column, cell, value):
    assert params_of(tmp_path, NOTATION)[column] != value
    assert params_of(tmp_path, NOTATION | {column: cell})[column] == value


@pytest.mark.parametrize("tile", ["128x128x64", "128,128,64", "[128, 128, 64]"])
def test_parameters_can_stand_for_the_notation_or_repeat_it(tmp_path, tile):
    named = {"dtype": "half", "l1_tile": tile}
    assert (
        params_of(tmp_path, PROBLEM | named) == params_of(tmp_path, NOTATION | named) == params_of(tmp_path, NOTATION)
    )


def test_columns_for_the_parts_of_a_schedule(tmp_path):
    schedule = params_of(tmp_path, NOTATION | {"schedule": "aswt", "schedule.window": 2, "schedule.tail": "none"})
    assert schedule == params_of(tmp_path, NOTATION | {"schedule": "rr:swat(2)"})


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ({"dtype": "bf16"}, "dtype: it makes dtype bf16, but the column a_dtype makes it fp16"),
        ({"c_dtype": "fp16", "out_dtype": "fp32"}, "out_dtype: .* the column c_dtype"),
        ({"l1_tile": "128x256x64"}, "l1_tile: it makes l1_tile.n 256, but the column l1_n makes it 128"),
        ({"l1b_stages": 4, "stages": 2}, "stages: .* the column l1b_stages"),
        ({"extras": "shuffle_k", "shuffle_k": 0}, "shuffle_k: .* the column extras"),
        ({"extras": "mdl_template", "loop": "refill"}, "loop: .* the column extras makes it plain"),
        ({"schedule": "rr:swz(3,0)", "schedule.offset": 4}, "schedule.offset: .* the column schedule"),
        ({"l1_tile": "128x128"}, "l1_tile: expected the form"),
    ],
)
def test_columns_that_disagree_are_refused(tmp_path, cells, words):
    with pytest.raises(InputError, match=f"table.csv:2: {words}"):
        read(tmp_path, one_row(NOTATION | cells))


def test_a_column_that_has_no_effect_is_named(tmp_path):
    done = command(tmp_path, one_row(NOTATION | {"stage": "tuned", "buffers": 3}), "validate")
    assert done.exit_code == 0
    assert all(f"the column {name!r} means nothing in a matmul row" in done.stderr for name in ("stage", "buffers"))


def test_a_chip_that_stands_for_an_unknown_one_is_named(tmp_path):
    done = command(tmp_path, one_row(NOTATION | {"chip": "rack 4"}), "validate", "--chip", "910b3")
    assert done.exit_code == 0 and "table.csv:2: ascend910b3 stands for 'rack 4'" in done.stderr


def test_a_name_may_start_with_a_hash(tmp_path):
    text = CLEAN.replace("\na,", "\n#measured on Monday, twice\n#baseline,").replace("\nb,", "\n# b,")
    done = command(tmp_path, text, "validate", "--json")
    found = json.loads(done.stdout)
    assert [row["id"] for row in found["rows"]] == ["#baseline"]
    assert found["skipped"] == [{"id": "# b", "where": f"{tmp_path}/table.csv:4", "reason": "it is commented out"}]
    assert "table.csv:3: a name that starts with #" in done.stderr and "table.csv:2" not in done.stderr


@pytest.mark.parametrize("arguments", [["validate"], ["calibrate", "--fit", "launch.init", "--rounds", "1"]])
def test_mstuner_rows_that_failed_or_pad_are_skipped_and_named(tmp_path, arguments):
    header, row = MSTUNER.splitlines()
    plain = row.format("06_optimized_matmul_without_padding")
    rows = [
        plain,
        plain.replace("25.000", "0.000"),
        row.format("06_optimized_matmul_padding_a_only"),
        plain.replace("fp16xColumnMajor", "fp16xPaddingColumnMajor"),
    ]
    text = "\n".join([header, *(f"{number}{each[1:]}" for number, each in enumerate(rows))])
    done = command(tmp_path, text, *arguments, "--chip", "910b3", "--json")
    found = json.loads(done.stdout)
    assert found.get("summary", found)["rows"] == 1
    reasons = {each["id"]: each["reason"] for each in found["skipped"]}
    assert list(reasons) == ["1", "2", "3"] and "failed" in reasons["1"]
    assert reasons["2"] == reasons["3"] == "it pads an operand in a pass of its own, which is not modelled"
    assert all(done.stderr.count(reason) == 1 for reason in reasons.values())


@pytest.mark.parametrize(
    "text",
    [
        "Op Name,OP Type,Task Type,Task Duration(us),Block Dim\nmm,MatMulV3,AI_CORE,12.5,24\n",
        "Name;Type;Accelerator Core;Duration(us)\nmm;MatMulV3;AI_CORE;12,5\n",
        "Op Name,Op Type,Task Duration(us),Block Dim,Mix Block Dim,Device Id,\nmm,cube,12.5,24,NA,0,\n",
    ],
)
def test_a_profile_is_refused_as_what_it_is(tmp_path, text):
    with pytest.raises(InputError, match=r"is a profiler's list of launches .* records no tiling"):
        read(tmp_path, text, "utf-8-sig", load_chip())


def test_our_own_op_summary_is_refused_as_a_profile(tmp_path):
    assert CliRunner().invoke(app, ["run", "dequant", "--data", "none", "--out", str(tmp_path)]).exit_code == 0
    with pytest.raises(InputError, match="is a profiler's list of launches"):
        read_measurements([tmp_path / "op_summary.csv"])


@pytest.mark.skipif(not (SHARED / "measurements").is_dir(), reason="the tables are not beside the checkout")
def test_the_shipped_rows_are_those_of_the_reference_tables():
    def facts(paths):
        rows = read_measurements(paths)
        return {row.id: (row.setup._replace(chip=row.setup.chip.base), row.task_us, row.profile) for row in rows}

    reference = facts([SHARED / "measurements" / path.name for path in shipped_tables()])
    for name in "gelu1-mem-950", "gelu1-vf-950":  # their source launches five times on the same data
        reference[name] = reference[name][0]._replace(l2_start="warm"), *reference[name][1:]
    assert facts(shipped_tables()).items() <= reference.items()


def test_a_users_own_columns_and_an_unfinished_row_do_not_refuse_the_table(tmp_path):
    header = "id,kernel,chip,m,n,k,a_dtype,l1_m,l1_n,l1_ka,task_us,library,bias"
    rows = ["a,matmul,950pr,32,32,32,fp16,32,32,32,9,CATLASS,-0.03", "#b,matmul,950pr,32,32,32,fp16,32,32,32,,,"]
    done = command(tmp_path, "\n".join([header, *rows]), "validate", "--json")
    assert [row["id"] for row in json.loads(done.stdout)["rows"]] == ["a"]
    assert "'CATLASS' is no value of the parameter library" in done.stderr and "commented out" in done.stderr
