"""The library calls that the built-in kernels port: the same bytes and the same time from either front end."""

import shutil

import ml_dtypes
import numpy as np
import pytest

import perfmodel
from tests.ascendc.library_cases import UNTOUCHED, Calls, uniform
from tests.support import GOLDEN, SHARED, needs_golden

CHIPS = "ascend950pr", "ascend910b4"

CALLS = Calls(
    partial="AscendDequant(bf.x, i.a, f.b, tmp, {4, 8, 4})",
    folded="AscendDequant(f.x, i.a, f.b, {1, 16, 8}); AscendDequant(f.y, i.a, 0.5f, {2, 8, 8})",
    cramped="AscendDequant(f.x, i.a, f.b, First(tmp, 320), {4, 8, 8})",
    ragged="AscendDequant(f.x, i.a, f.b, {4, 12, 12})",
    grouped="""static constexpr AscendDeQuantConfig config{false, 1};
        static constexpr auto policy = AscendDeQuantPolicy::PER_GROUP;
        AscendDequant<float, int32_t, float, config, policy>(f.x, i.a, f.b, f.c, {4, 64, 128, 32})""",
    offset="""static constexpr DequantizeConfig config{DequantizePolicy::PER_TOKEN, true};
        Dequantize<config>(f.x, i.a, f.b, f.c, {4, 8})""",
    antiquant="""AscendAntiQuant<int8_t, half, false>(h.x, First(s8.a, 1024), h.c, h.b, 8, {1, 128, 1, 128});
        AscendAntiQuant<int8_t, half, true>(h.y, First(s8.a, 1024), h.b, tmp, 64, {0, 0, 16, 2});
        AscendAntiQuant<int8_t, bfloat16_t, false>(bf.z, First(s8.a, 1024), 3, 0.5, 8)""",
    misshapen="AscendAntiQuant<int8_t, half, false>(h.x, First(s8.a, 1024), h.c, h.b, 8, {1, 64, 1, 64})",
    sizes="""uint32_t most[3], least[3];
        GetAscendDequantMaxMinTmpSize(ge::Shape({4, 8}), 4, most[0], least[0]);
        GetAscendAntiQuantMaxMinTmpSize(
            ge::Shape({64, 512}), ge::Shape({1, 512}), false, ge::DT_INT8, ge::DT_BF16, most[1], least[1]);
        GetTransposeMaxMinTmpSize(ge::Shape({1, 2, 64, 32}), 2, 1, most[2], least[2]);
        for (int n = 0; n < 3; ++n) u.x.SetValue(2 * n, most[n]), u.x.SetValue(2 * n + 1, least[n]);
        static_assert(sizeof(ConfusionTransposeTiling) == 72 && sizeof(optiling::SoftMaxTiling) == 64)""",
    transposes="""ConfusionTransposeTiling tiling;
        GetTransposeTilingInfo(ge::Shape({2, 2, 32, 32}), 512, 2, 1, tiling);
        Transpose(h.x, h.a, TransposeType::TRANSPOSE_NZ2ND_0213, tiling);
        GetTransposeTilingInfo(ge::Shape({2, 2, 32, 32}), 1024, 2, 4, tiling);
        Transpose(h.y, h.a, tmp, TransposeType::TRANSPOSE_NZ2ND_012_WITH_N, tiling);
        GetTransposeTilingInfo(ge::Shape({32, 48}), 0, 2, 7, tiling);
        Transpose(h.z, h.a, TransposeType::TRANSPOSE_ND2ND_ONLY, tiling)""",
    gathered="""ConfusionTransposeTiling tiling;
        GetTransposeTilingInfo(ge::Shape({3, 5, 7}), 0, 2, 15, tiling);
        Transpose(h.x, h.a, TransposeType::TRANSPOSE_ND2ND_210, tiling)""",
    untiled="Transpose(h.x, h.a, TransposeType::TRANSPOSE_NZ2ND_0213, ConfusionTransposeTiling())",
)


@needs_golden
@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("name", ["dequant", "transpose", "cast"])
def test_a_source_file_matches_its_port(tmp_path, name, chip):
    folder = shutil.copytree(GOLDEN / name, tmp_path / name, copy_function=shutil.copyfile)
    (folder / "output").chmod(0o755)
    result = perfmodel.run({"source": {"file": SHARED / "seeds" / f"{name}.asc", "cwd": folder}, "chip": chip})
    (source,), (port,) = result.runs, perfmodel.run({"kernel": name, "data": {"dir": folder}, "chip": chip}).runs
    assert (folder / "output/output.bin").read_bytes() == (folder / "output/golden.bin").read_bytes()
    assert source.traffic == port.traffic
    assert source.task_us == pytest.approx(port.task_us, rel=0.05)
    assert not any("estimated" in warning for warning in source.warnings)


@pytest.mark.parametrize("chip", CHIPS)
def test_dequant_pads_its_rows_and_differs_by_chip_past_the_count(tmp_path, chip):
    sums, scales = np.arange(32, dtype=np.int32).reshape(4, 8), np.float32([0.5, 1, 2, 4])
    got = CALLS.run(tmp_path, "partial", sums, scales, chip=chip)("x", (4, 16), ml_dtypes.bfloat16)
    assert np.array_equal(got[:, :4], sums[:, :4] * scales)
    if chip == "ascend910b4":
        assert np.array_equal(got[:, 4:8], sums[:, 4:])
    assert (got[:, 8 if chip == "ascend910b4" else 4 :].copy().view(np.uint8) == UNTOUCHED).all()


@pytest.mark.parametrize("chip", CHIPS)
def test_dequant_folds_a_lone_row_and_takes_a_number(tmp_path, chip):
    sums, scales = np.arange(16, dtype=np.int32), uniform(8)
    got = CALLS.run(tmp_path, "folded", sums, scales, chip=chip)
    assert np.array_equal(got("x", 16), sums.astype(np.float32) * np.tile(scales, 2))
    assert np.array_equal(got("y", 16), sums / 2)


def test_dequant_by_groups_covers_the_rows_of_its_count(tmp_path):
    sums, scales = np.arange(256, dtype=np.int32).reshape(4, 64), np.float32([[1, 2], [4, 8]])
    got = CALLS.run(tmp_path, "grouped", sums, scales)("x", (4, 64))
    assert np.array_equal(got[:2], sums[:2] * scales.repeat(32, 1))
    assert (got[2:].view(np.uint8) == UNTOUCHED).all()


@pytest.mark.parametrize("chip", CHIPS)
def test_antiquant_by_channel_by_group_and_by_tensor(tmp_path, chip):
    codes = uniform(1024, -128, 127, np.int8)
    scales, offsets = uniform(128, dtype=np.float16, seed=1), uniform(128, dtype=np.float16, seed=2)
    got = CALLS.run(tmp_path, "antiquant", codes, scales, offsets, chip=chip)
    halves = codes.astype(np.float16)
    assert np.array_equal(got("x", (8, 128), np.float16), (halves.reshape(8, 128) + offsets) * scales)
    assert np.array_equal(got("y", (32, 32), np.float16), halves.reshape(32, 32) * scales[:32, None])
    assert np.array_equal(got("z", 1024, ml_dtypes.bfloat16), (codes + 3.0) / 2)


def test_the_host_gets_the_published_sizes(tmp_path):
    assert CALLS.run(tmp_path, "sizes")("x", 6, np.uint32).tolist() == [448, 352, 20480, 20480, 2048, 512]


@pytest.mark.parametrize("chip", CHIPS)
def test_transpose_scenes(tmp_path, chip):
    heads = np.arange(4096, dtype=np.uint16).reshape(2, 2, 32, 32)
    stored = heads.reshape(2, 2, 32, 2, 16).swapaxes(2, 3).copy()
    got = CALLS.run(tmp_path, "transposes", stored, chip=chip)
    assert np.array_equal(got("x", (2, 32, 2, 32), np.uint16), heads.swapaxes(1, 2))
    assert np.array_equal(got("y", heads.shape, np.uint16), heads)
    assert np.array_equal(got("z", (48, 32), np.uint16), stored.ravel()[: 32 * 48].reshape(32, 48).T)


def test_transpose_of_three_axes_has_no_padding(tmp_path):
    values = np.arange(105, dtype=np.uint16).reshape(3, 5, 7)
    assert np.array_equal(CALLS.run(tmp_path, "gathered", values)("x", (7, 5, 3), np.uint16), values.T)


@pytest.mark.parametrize(
    ("name", "chip", "message"),
    [
        ("cramped", "ascend910b4", "a temporary of its own, of 352 B or more"),
        ("ragged", "ascend950pr", "AscendDequant's n: .*multiple of 8"),
        ("grouped", "ascend910b4", "AscendDequant, which .* does not have"),
        ("offset", "ascend950pr", "hasOffset = 1 is not modelled"),
        ("misshapen", "ascend950pr", r"scales for k = 8 and n = 128, not of shape \[1, 64\]"),
        ("gathered", "ascend910b4", "needs the 950"),
        ("untiled", "ascend950pr", "needs a tiling for TRANSPOSE_NZ2ND_0213"),
    ],
)
def test_misuse_is_refused(tmp_path, name, chip, message):
    with pytest.raises((perfmodel.InputError, perfmodel.KernelFault), match=message):
        CALLS.run(tmp_path, name, chip=chip)


@needs_golden
@pytest.mark.parametrize("chip", CHIPS)
def test_a_program_written_from_the_manual(tmp_path, chip):
    x, y = np.random.default_rng(0).standard_normal((2, 100_003), np.float32)
    for folder in ("input", "output"):
        (tmp_path / folder).mkdir()
    x.tofile(tmp_path / "input/x.bin")
    y.tofile(tmp_path / "input/y.bin")
    perfmodel.run({"source": {"file": SHARED / "programs/scaled_add_relu.asc", "cwd": tmp_path}, "chip": chip})
    assert np.array_equal(np.fromfile(tmp_path / "output/z.bin", np.float32), np.maximum(np.float32(0.75) * x + y, 0))
