"""`matmul`: one product, or a batch of equal ones."""

from typing import Any, ClassVar

import perfmodel.lang as pl
from perfmodel.kernels.layer import sizes_of, stacked_width
from perfmodel.kernels.matmul.params import MAX_MATRICES, ProductParams
from perfmodel.kernels.matmul.program import record
from perfmodel.kernels.matmul.space import product_space
from perfmodel.kernels.tiling import refuse


class _Sizes(pl.Params):
    m: pl.Size = 1024
    """The rows of A and C."""
    batch: pl.Size | None = None
    """The number of products. With it, every tensor has a leading axis of so many."""


class MatmulParams(ProductParams, _Sizes):
    one_row: ClassVar[dict[str, Any]] = {"m": 1, "batch": None}

    @classmethod
    def implied_by(cls, data: pl.Data) -> dict[str, Any]:
        stacked = data.sizes("a", "batch", "m", "k")
        plain = data.sizes("b", "k", "n") | data.sizes("a", "m", "k")
        return plain | stacked | stacked_width(data, "b", stacked.get("k")) | sizes_of(data)

    @property
    def heights(self) -> tuple[int, ...]:
        if (self.batch or 1) > MAX_MATRICES:
            raise refuse("batch", f"{self.batch:,} is past the limit of {MAX_MATRICES:,}")
        return (self.m,) * (self.batch or 1)

    @property
    def counts(self) -> tuple[int | None, int | None]:
        return self.batch, self.batch


@pl.kernel
def matmul(launch: pl.Launch, p: MatmulParams) -> None:
    """C[m, n] = A[m, k] x B[k, n] + bias, by CATLASS's block matmul or the loops of the Ascend C samples."""
    launch.problem = (*filter(None, [p.batch]), p.m, p.n, p.k)
    record(launch, p)


matmul.search(product_space, fixed_work=True)
