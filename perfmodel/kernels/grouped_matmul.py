"""GroupedMatmul: each run of X's rows has its own weight, as the tokens of an expert do."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

import perfmodel.lang as pl
from perfmodel.kernels.layer import stacked_width
from perfmodel.kernels.matmul.params import MAX_MATRICES, ProductParams
from perfmodel.kernels.matmul.program import record
from perfmodel.kernels.matmul.space import product_space
from perfmodel.kernels.tiling import CountList, refuse


class _Sizes(pl.Params):
    group_sizes: Annotated[CountList, Field(max_length=MAX_MATRICES)] = (96, 0, 300, 116)
    """The rows of each of up to 65,536 groups. A group may have none, and then its weight is not read."""


class GroupedParams(ProductParams, _Sizes):
    names: ClassVar[tuple[str, str, str]] = "x", "w", "y"
    one_row: ClassVar[dict[str, Any]] = {"group_sizes": [1]}
    tiling: Literal["upstream", "auto"] = "auto"
    """Fitted to the shape, or upstream's tile for the chip and type."""

    @classmethod
    def implied_by(cls, data: pl.Data) -> dict[str, Any]:
        k = data.sizes("x", "rows", "k").get("k")
        return super().implied_by(data) | ({"k": k} if k else {}) | stacked_width(data, "w", k)

    @property
    def heights(self) -> tuple[int, ...]:
        if not any(self.group_sizes):
            raise refuse("group_sizes", "every group is empty, so there is nothing to launch")
        return self.group_sizes

    @property
    def counts(self) -> tuple[int | None, int | None]:
        return None, len(self.group_sizes)


@pl.kernel
def grouped_matmul(launch: pl.Launch, p: GroupedParams) -> None:
    """y = x w[g] for the rows of each group g. The groups' tiles are dealt in turn, with no barrier."""
    launch.problem = len(p.heights), sum(p.heights), p.n, p.k
    record(launch, p)


grouped_matmul.search(product_space)  # its work is not fixed, since an empty group's weight is never read
