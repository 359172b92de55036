import csv

import pytest

from perfmodel import InputError
from perfmodel.chip import load_chip
from perfmodel.study.accuracy.tables import read_measurements, shipped_tables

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
    assert len(blind) == 139
    assert [row.setup for row in blind] == [row.setup for row in read_measurements(shipped_tables())]
