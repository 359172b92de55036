"""The names of a core's pipes and memories."""

from enum import StrEnum


class Pipe(StrEnum):
    S = "scalar"
    MTE2 = "MTE2"
    MTE1 = "MTE1"
    M = "cube"
    FIX = "FixPipe"
    V = "vector"
    MTE3 = "MTE3"


LANES = {pipe: lane for lane, pipe in enumerate(Pipe)}
"""The order in which data flows, and in which ties at shared memory break."""


class Memory(StrEnum):
    GM = "GM"
    L1 = "L1"
    L0A = "L0A"
    L0B = "L0B"
    L0A_MX = "L0A_MX"
    L0B_MX = "L0B_MX"
    L0C = "L0C"
    BIAS_TABLE = "bias table"
    FIXPIPE_BUFFER = "FixPipe buffer"
    UB = "UB"


class CoreKind(StrEnum):
    AIC = "AIC"
    AIV = "AIV"


PIPES = {CoreKind.AIC: (Pipe.MTE2, Pipe.MTE1, Pipe.M, Pipe.FIX), CoreKind.AIV: (Pipe.MTE2, Pipe.V, Pipe.MTE3)}

# Each copy that exists: its key in a chip's `paths`, and the core and pipe that make it.
ROUTES = {
    (Memory.GM, Memory.L1): ("gm_to_l1", CoreKind.AIC, Pipe.MTE2),
    (Memory.GM, Memory.UB): ("gm_to_ub", CoreKind.AIV, Pipe.MTE2),
    (Memory.UB, Memory.GM): ("ub_to_gm", CoreKind.AIV, Pipe.MTE3),
    (Memory.UB, Memory.L1): ("ub_to_l1", CoreKind.AIV, Pipe.MTE3),
    (Memory.UB, Memory.UB): ("ub_to_ub", CoreKind.AIV, Pipe.V),
    (Memory.L1, Memory.L0A): ("l1_to_l0a", CoreKind.AIC, Pipe.MTE1),
    (Memory.L1, Memory.L0B): ("l1_to_l0b", CoreKind.AIC, Pipe.MTE1),
    (Memory.L1, Memory.BIAS_TABLE): ("l1_to_bias_table", CoreKind.AIC, Pipe.MTE1),
    (Memory.L1, Memory.FIXPIPE_BUFFER): ("l1_to_fixpipe_buffer", CoreKind.AIC, Pipe.FIX),
    (Memory.L1, Memory.UB): ("l1_to_ub", CoreKind.AIC, Pipe.MTE1),
    (Memory.L0C, Memory.GM): ("l0c_to_gm", CoreKind.AIC, Pipe.FIX),
    (Memory.L0C, Memory.L1): ("l0c_to_l1", CoreKind.AIC, Pipe.FIX),
    (Memory.L0C, Memory.UB): ("l0c_to_ub", CoreKind.AIC, Pipe.FIX),
}
