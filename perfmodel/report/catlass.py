"""A cube kernel's tiling as the C++ that a CATLASS example declares."""

from collections.abc import Iterator
from typing import Any

from perfmodel.kernels.tiling import Stages
from perfmodel.study.results import Run

_TLA_ARCHITECTURE = 3510  # its examples write shapes as tla::Shape, and the older ones as GemmShape


def aliases(run: Run) -> str:
    """Empty for a kernel that is not CATLASS's."""
    return "\n".join(_lines(run.params, run.chip["architecture"])) if "l1_tile" in run.params else ""


def _lines(params: dict[str, Any], architecture: int) -> Iterator[str]:
    def shape(alias: str, m: int, n: int, k: int) -> str:
        if architecture == _TLA_ARCHITECTURE:
            return f"using {alias} = Shape<Int<{m}>, Int<{n}>, Int<{k}>>;  // or GemmShape<{m}, {n}, {k}>"
        return f"using {alias} = GemmShape<{m}, {n}, {k}>;"

    m, n, k = params["l1_tile"]
    number = "3" * ("mmad2_k" in params)
    if number:
        yield shape("L1TileShape2", m, n, params["mmad2_k"])
        yield shape("L0TileShape2", m, n, params["mmad2_l0_k"])
    yield shape(f"L1TileShape{number}", m, n, k)
    yield shape(f"L0TileShape{number}", m, n, params["l0_k"])

    schedule = params["schedule"]
    if schedule["order"] == "swizzle":
        yield "using BlockScheduler = Gemm::Block::GemmIdentityBlockSwizzle<{offset}, {direction}>;".format(**schedule)
    elif schedule["order"] == "aswt":
        yield "// ASWT needs a kernel that takes this scheduler, as those of examples 46, 53 and 54 do."
        yield f"using BlockScheduler = Gemm::Block::BlockSchedulerAswt<L1TileShape{number}, L0TileShape{number}>;"
    else:
        yield f"// CATLASS has no scheduler for plain {schedule['order']} order"

    yield "// For the dispatch policy:"
    stages = Stages.model_validate(params["stages"])
    counts = (f"{buffer[:2]}{buffer[2].upper()}Stages = {count}" for buffer, count in stages)
    yield f"constexpr uint32_t {', '.join(counts)};"
    if params.get("scale_factor_k"):
        yield f"constexpr uint32_t l1ScaleFactorK = {params['scale_factor_k']};"
    yield f"constexpr bool enableUnitFlag = {str(params['unit_flag']).lower()};"
