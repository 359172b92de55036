"""SVDQuant's offline steps, which turn a layer into the kernel's inputs (Li et al., arXiv:2411.05007)."""

from operator import call

import numpy as np

import perfmodel.lang as pl
from perfmodel.kernels.layer import Warn, given_bias, narrowed
from perfmodel.kernels.svd_quant.params import SvdQuantParams, stored_qmax
from perfmodel.kernels.threads import on_all_cores

OUTLIER_SHARE = 0.01
OUTLIER_GAIN = (10, 50)
MIGRATION = 0.5  # SmoothQuant's alpha: how much of the activations' range moves into the weight
POWER_ITERATIONS = 4
_LISTED = 8


def make_inputs(p: SvdQuantParams, warn: Warn, data: pl.Data) -> pl.Arrays:
    """Beside the tensors: `weight` and `smoothing` before any rounding, or upstream's golden files."""
    if data.dir:
        return _golden_files(p, data)
    if data.inputs:
        name = next(iter(data.inputs))
        raise pl.InputError("svd_quant takes `activations` and `weight`, or a `dir`", ("data", "inputs", name))
    given_x, given_weight = data.layer("activations", (p.m, p.k)), data.layer("weight", (p.k, p.n))
    activations, weight = on_all_cores(
        call,
        [
            lambda: outlier_activations(data.rng("x"), p.m, p.k) if given_x is None else given_x,
            lambda: _normal_weight(data.rng("weight"), p.k, p.n) if given_weight is None else given_weight,
        ],
    )
    x = narrowed(activations, p.dtype, "the activations", warn if data.activations else None)
    weight = narrowed(weight, pl.float32, "the weight", warn if data.weight else None)
    arrays = decomposed(p, x, weight, data.rng("svd"), warn)
    if (bias := given_bias(data, p.n, p.bias)) is not None:
        arrays["bias"] = narrowed(bias, pl.float32, "the bias")
    return arrays


def decomposed(
    p: SvdQuantParams, x: pl.Array, weight: pl.Array, rng: np.random.Generator, warn: Warn | None = None
) -> dict[str, pl.Array]:
    """The weight, smoothed for these activations, as a low-rank product and an MXFP4 rest."""
    arrays = {"x": x, "weight": weight}
    if p.smooth:
        arrays["smoothing"] = smoothing(p.dtype.decode(x), weight, warn)
        arrays["smooth_scale"] = narrowed(1 / arrays["smoothing"], p.dtype, "the smoothing factors")
        weight = weight * arrays["smoothing"][:, None]

    u, v = truncated_svd(weight, p.rank, rng)
    arrays["svd1"], arrays["svd2"] = narrowed(u, p.dtype, "the low-rank factor"), p.dtype.encode(v)
    low_rank = p.dtype.decode(arrays["svd1"]) @ p.dtype.decode(arrays["svd2"])
    codes, scales = pl.mx.quantise(np.subtract(weight, low_rank, out=low_rank).T, pl.mxfp4)
    arrays["w"], arrays["w_scale"] = codes.T, scales.T
    return arrays


def outlier_activations(rng: np.random.Generator, m: int, k: int) -> pl.Array:
    """Normal values, with a few channels tens of times larger, as a transformer's are."""
    gain = np.ones(k, np.float32)
    outliers = rng.choice(k, int(np.ceil(k * OUTLIER_SHARE)), replace=False)
    gain[outliers] = rng.uniform(*OUTLIER_GAIN, len(outliers))
    activations = rng.standard_normal((m, k), np.float32)
    activations *= gain
    return activations


def _normal_weight(rng: np.random.Generator, k: int, n: int) -> pl.Array:
    weight = rng.standard_normal((k, n), np.float32)
    weight /= np.float32(np.sqrt(k))
    return weight


def smoothing(x: pl.Array, weight: pl.Array, warn: Warn | None = None) -> pl.Array:
    """The factor s of each channel.

    A channel that is all zero on one side adds nothing to the product. It takes the limit of s, which shrinks its
    other side out of the MX blocks that it shares.
    """
    x_range, weight_range = np.maximum(abs(x.max(0)), abs(x.min(0))), np.maximum(abs(weight.max(1)), abs(weight.min(1)))
    for own, zero, other in ((weight_range, "weight", "activations"), (x_range, "activations", "weights")):
        if warn and len(dead := np.flatnonzero(own == 0)):
            listed = ", ".join(map(str, dead[:_LISTED])) + (", ..." if len(dead) > _LISTED else "")
            warn(f"dead channels, all zero in the {zero}: {len(dead):,} ({listed}). Smoothing shrinks their {other}")
    with np.errstate(divide="ignore", invalid="ignore"):
        factors = np.nan_to_num(x_range**MIGRATION / weight_range ** (1 - MIGRATION), nan=1)
    clipped: pl.Array = factors.clip(2.0**-14, 2.0**14).astype(np.float32)  # so that 1 / s is a normal float16
    return clipped


def truncated_svd(matrix: pl.Array, rank: int, rng: np.random.Generator) -> tuple[pl.Array, pl.Array]:
    """U, with the singular values folded in, and V, by subspace iteration (Halko et al., arXiv:0909.4061).

    Unlike ARPACK it takes any rank, and a fixed time on the flat spectrum of a weight.
    """
    k, n = matrix.shape
    basis = matrix @ rng.standard_normal((n, min(k, n, 2 * rank + 16)), np.float32)
    for _ in range(POWER_ITERATIONS):
        basis = matrix @ np.linalg.qr(matrix.T @ np.linalg.qr(basis)[0])[0]
    basis = np.linalg.qr(basis)[0]
    left, values, right = np.linalg.svd(basis.T @ matrix, full_matrices=False)
    u, v = basis @ left[:, :rank] * values[:rank], right[:rank]
    missing = rank - len(v)
    return np.pad(u, ((0, 0), (0, missing))), np.pad(v, ((0, missing), (0, 0)))


def _golden_files(p: SvdQuantParams, data: pl.Data) -> pl.Arrays:
    qmax = stored_qmax(data)
    if qmax is not None and np.float32(qmax) != np.float32(p.qmax):
        raise pl.InputError(f"params.qmax is {p.qmax:g}, but input/qmax.bin holds {qmax:g}", ("params", "qmax"))
    files = {
        "y_cpu": ((p.m, p.n), pl.float32),
        "y_golden": ((p.m, p.n), pl.float32),
        "quant_x": ((p.m, p.k), pl.mxfp4),
        "x_scale": ((p.m, pl.mx.scale_count(p.k)), pl.e8m0),
    }
    return {
        f"golden/{name}": data.binary(f"golden/{name}.bin", pl.Tensor(name, shape, type_, "output"))
        for name, (shape, type_) in files.items()
        if data.has(f"golden/{name}.bin")
    }
