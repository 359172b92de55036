"""GroupedMatmul: each run of X's rows has its own weight, as the tokens of an expert do."""

from functools import partial
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

import perfmodel.lang as pl
from perfmodel.kernels.matmul.params import MAX_MATRICES, ProductParams
from perfmodel.kernels.matmul.program import record
from perfmodel.kernels.matmul.space import product_space
from perfmodel.kernels.tiling import CountList, refuse


class _Sizes(pl.Params):
    group_sizes: Annotated[CountList, Field(max_length=MAX_MATRICES)] = (96, 0, 300, 116)
    """The rows of each group, which may be none."""


class GroupedParams(ProductParams, _Sizes):
    names: ClassVar[tuple[str, str, str]] = "x", "w", "y"
    tiling: Literal["upstream", "auto"] = "auto"
    """Fitted to the shape, or upstream's tile for the chip and type."""

    @classmethod
    def implied_by(cls, data: pl.Data) -> dict[str, Any]:
        sizes = data.sizes("x", "rows", "k")
        weight = data.sizes("w", "groups", "first", "second")  # either may be k, by its layout
        others = [size for name, size in weight.items() if name != "groups" and size != sizes.get("k")]
        both = {"k": sizes["k"], "n": others[0] if others else sizes["k"]} if sizes and weight else {}
        return super().implied_by(data) | both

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


# An empty group's weight is never read.
grouped_matmul.search(partial(product_space, grouped_matmul, {"group_sizes": [1]}))
