import csv
import io
import re

import pytest

from perfmodel.report.op_summary import op_summary
from tests.explanation.explaining import STREAM, command, outcome_of


def row_of(outcome, name="case"):
    content = op_summary([outcome.run.model_copy(update={"name": name})], [outcome.launch.tensors.values()])
    (row,) = csv.DictReader(io.StringIO(content.decode()))
    return row


def test_an_int8_matmul_on_a2():
    outcome = outcome_of(
        "matmul", "ascend910b1", m=8, n=512, k=256, dtype="int8", b_layout="nz", l1_tile=[16, 128, 256]
    )
    row = row_of(outcome)
    assert len(row) == 46 and list(row)[:2] == ["Device_id", "Model ID"] and list(row)[-1] == "cube_utilization(%)"
    assert (row["Task Type"], row["Block Dim"], row["Mix Block Dim"]) == ("AI_CORE", "4", "0")
    assert (row["Input Shapes"], row["Output Shapes"]) == ('"8,256;16,16,16,32"', '"8,512"')
    assert (row["Input Data Types"], row["Input Formats"]) == ("INT8;INT8", "ND;FRACTAL_NZ")
    assert (row["Output Data Types"], row["aiv_time(us)"], row["aiv_total_cycles"]) == ("INT32", "0.0", "0")
    megahertz = int(row["aic_total_cycles"]) / float(row["aicore_time(us)"]) / 4
    assert megahertz == pytest.approx(outcome.case.chip.clock / 1e6, rel=0.002)
    share = float(row["aicore_time(us)"]) / float(row["Task Duration(us)"])
    assert float(row["cube_utilization(%)"]) == pytest.approx(100 * share * 4 / 24, rel=0.002)


def test_a_vector_kernel_worked_by_hand():
    row = row_of(outcome_of(STREAM), "=1+1")
    assert (row["Op Name"], row["OP Type"], row["Task Type"]) == ("'=1+1", "stream", "AI_VECTOR_CORE")
    assert (row["Task Duration(us)"], row["aiv_total_cycles"], row["aiv_vec_time(us)"]) == ("0.18", "180", "0.16")
    assert (row["aiv_vec_ratio"], row["aiv_mte2_ratio"]) == ("0.889", "0.444")


def test_a_mixed_kernel_on_the_950():
    row = row_of(outcome_of("svd_quant", "ascend950pr", dtype="bf16"))
    assert (row["Task Type"], int(row["Mix Block Dim"])) == ("MIX_AIC", 2 * int(row["Block Dim"]))
    assert row["Output Data Types"] == "DT_BF16;DT_BF16;DT_FLOAT4_E2M1;DT_FLOAT8_E8M0"
    assert list(row)[list(row).index("aic_mte2_ratio") + 1] == "aic_mte3_time(us)"


def test_insight_finds_it_and_a_spreadsheet_reads_its_names(tmp_path):
    scenario = {"kernel": "cast", "variants": {"\u5c0f\u5757": {"params.tile": 64}}}
    assert command("run", scenario, tmp_path).exit_code == 0
    (numbered,) = (path for path in (tmp_path / "out").iterdir() if re.fullmatch(r"op_summary_\d+\.csv", path.name))
    content = numbered.read_bytes()
    assert content == (tmp_path / "out/op_summary.csv").read_bytes()
    assert content.startswith(b"\xef\xbb\xbfDevice_id,") and "\u5c0f\u5757" in content.decode()
