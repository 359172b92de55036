"""Random chips, and random legal parameters of the cube kernels, all small."""

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st


def seeded(examples):
    return settings(
        max_examples=examples, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )


def one(*values):
    return st.sampled_from(values)


def _cycles(*values):
    return one(*(f"{value} cycles" for value in values))


chips = st.fixed_dictionaries(
    {
        "base": st.just("ascend950pr"),
        "cube_cores": one(3, 1, 2, 5),
        "vector_cores_per_cube": one(2, 1, 3),
        "hbm.bandwidth": one("1.6 TB/s", "50 GB/s"),
        "hbm.latency": one("130 ns", "0 ns"),
        "l2.bandwidth": one("5.2 TB/s", "120 GB/s"),
        "l2.capacity": one("128 MiB", "24 KiB"),
        "l2.piece": one("32 KiB", "1 KiB"),
        "paths.gm_to_l1.outstanding": one(128, 3, None),
        "hbm.write_buffer": one("2 MiB", "0 B"),
        "cube.latency": _cycles(67, 0),
        "scalar.instruction": _cycles(10, 0, 150),
        "scalar.flag": _cycles(1, 0, 40),
        "scalar.queue_depth": one(16, 1, 2),
        "sync.flag_latency": _cycles(11, 0, 90),
        "sync.cross_core_latency": _cycles(100, 0),
        "sync.all_cores_latency": _cycles(500, 0),
        "launch.per_core": one("0 ns", "30 ns"),
    }
)

_tails = one("auto", "none", "fit", "grow", "even", (2, 1))
schedules = st.one_of(
    st.fixed_dictionaries({"offset": st.integers(1, 4), "direction": one(0, 1), "tail": _tails}),
    st.fixed_dictionaries({"order": one("aswt", "row", "column"), "tail": _tails, "halves": st.booleans()}),
    st.fixed_dictionaries({"block": one((64, 96), (40, 56)), "inner_order": one("row", "column", "swizzle")}),
)

_slots = one(2, 1, 3)
stages = st.fixed_dictionaries({"l1a": _slots, "l1b": _slots, "l0a": _slots, "l0b": _slots, "l0c": one(1, 2)})
_tiles = st.tuples(one(32, 48, 64), one(32, 48, 64), one(64, 128, 192))
_layouts = one("row", "column", "nz")


@st.composite
def matmuls(draw):
    params = draw(
        st.fixed_dictionaries(
            {
                "m": one(97, 1, 17, 64, 130),
                "n": one(101, 1, 33, 96, 150),
                "k": one(331, 1, 65, 256, 416),
                "dtype": one("float16", "bfloat16", "float32", "int8", "mxfp8", "mxfp4"),
                "a_layout": _layouts,
                "b_layout": _layouts,
                "bias": st.booleans(),
                "l1_tile": _tiles,
                "l1_kb": one(None, 64, 256),
                "l0_k": one(None, 64),
                "stages": stages,
                "unit_flag": one(None, False),
                "schedule": schedules,
                "cores": one(None, None, 1, 7),
                "loop": one("pingpong", "plain", "refill"),
                "shuffle_k": st.booleans(),
                "a_resident": one(False, False, True),
                "keep_whole_strips": st.booleans(),
                "drain_each_tile": one(False, False, True),
            }
        )
    )
    if params["loop"] != "refill" and params["stages"]["l1b"] > 1:
        params["preload_next_tile"] = draw(st.booleans())
    if params["dtype"].startswith("mx") and not params["a_resident"]:
        params["scale_factor_k"] = draw(one(None, 1, 2))
    return params


svd_quant_problems = st.fixed_dictionaries(
    {
        "m": one(133, 1, 17, 64, 200),
        "n": one(75, 1, 33, 128),
        "k": one(331, 1, 96, 256),
        "rank": one(24, 1, 16, 70),
        "dtype": one("float16", "bfloat16"),
        "qmax": one(8, 6, 7),
        "smooth": st.booleans(),
        "bias": st.booleans(),
    }
)
svd_quant_tilings = st.fixed_dictionaries(
    {
        "l1_tile": _tiles,
        "l0_k": one(None, 64),
        "stages": stages,
        "unit_flag": one(None, False),
        "schedule": schedules,
        "scale_factor_k": one(8, 1, 2),
        "mmad1_tile": one((32, 128, 64), (32, 80, 128), None),
        "mmad2_k": one(128, 32),
    }
)
svd_quants = st.builds(dict.__or__, svd_quant_problems, svd_quant_tilings)
cube_kernels = st.tuples(st.just("matmul"), matmuls()) | st.tuples(st.just("svd_quant"), svd_quants)
