"""An operator as a kernel and its parameters, and as a scenario."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Literal, NamedTuple

from perfmodel.chip import Chip, load_chip
from perfmodel.chip.files import changes, with_value
from perfmodel.chip.model import LibraryOperator
from perfmodel.workloads.operators import Operand, Operator

# A family that has not been measured on a chip borrows the overheads of its nearest relative.
RELATIVES = {
    "matmul_int8": "matmul",
    "matmul_scaled": "matmul_int8",
    "matmul_weight_only": "matmul",
    "grouped_matmul": "matmul",
    "grouped_scaled": "grouped_matmul",
    "grouped_swiglu": "grouped_scaled",
    **dict.fromkeys(("attention_causal", "attention_ring", "attention_decode"), "attention"),
    "attention_wide": "attention_causal",
    "rms_norm_half_to_fp4": "rms_norm_quant",
    "quantize_half_to_fp4": "quantize_mx",
    "mla": "attention_decode",
    "mla_paged": "mla",
    "rms_norm_short": "activation",  # what a long row pays by itself, short ones share
    "layer_norm": "rms_norm",
    "rms_norm_quant": "rms_norm",
    "softmax_across": "softmax",
    "swiglu_quant": "swiglu",
    "quantize_mx": "quantize",
    "rope_with_tables": "rope",
    "swiglu_dequant": "swiglu_quant",
    "quantize_static": "quantize",
    **dict.fromkeys(("rope", "broadcast"), "pointwise"),
    **dict.fromkeys(("gather", "gating", "routing", "sort"), "stream"),
}
LIBRARY_VALUES = "hbm.efficiency", "hbm.latency_spread", "launch.init", "launch.completion"
_built_in = cache(load_chip)


@dataclass(frozen=True)
class Call:
    kernel: str
    params: Mapping[str, Any]
    family: str | None
    """Of the library's kernels, whose overheads it has."""
    l2_holds: tuple[str, ...] = ()
    l2_start: Literal["cold", "warm"] = "cold"
    guesses: Mapping[str, str] = field(default_factory=dict)
    """What was taken for each attribute that was left open."""
    notes: tuple[str, ...] = ()
    """How the kernel differs from the operator."""
    measured: bool = True
    """Its family's overheads have been fitted on the chip that it is placed on."""
    ours: bool = False
    """It is a row of a run's own op_summary.csv, and so nothing of the library applies."""

    @property
    def is_product(self) -> bool:
        return self.kernel in ("matmul", "grouped_matmul", "svd_quant")

    def changed(self, **params: Any) -> "Call":
        return replace(self, params={**self.params, **params})

    def moved(self, operator: Operator) -> int:
        """About how many bytes pass through L2."""
        if self.kernel == "stream":
            return int(sum(self.params.get(name, 0) for name in "xwy"))
        return sum(each.nbytes for each in (*operator.given, *operator.written))


class Placed(NamedTuple):
    """A call on a chip, which is all that a simulation needs."""

    call: Call
    chip: Chip

    def scenario(self) -> dict[str, Any]:
        call, own = self.call, changes(self.chip)
        settings = {"kernel": call.kernel, "chip": {"base": self.chip.base, **own} if own else self.chip.base}
        settings |= {"params": dict(call.params)} | ({"l2_start": "warm"} if call.l2_start == "warm" else {})
        return settings | ({"l2_holds": list(call.l2_holds)} if call.l2_holds else {})


class Library:
    """Runs calls as the vendor's library does on one chip."""

    def __init__(self, chip: Chip) -> None:
        self.chip = chip
        other = _with_library_value(_with_library_value(chip, "hbm.efficiency"), "hbm.latency_spread")
        self._ours = {"product": chip, "other": other}
        self._theirs = {
            kind: _with_library_value(_with_library_value(own, "launch.init"), "launch.completion")
            for kind, own in self._ours.items()
        }

    def __call__(self, call: Call, known: Mapping[str, LibraryOperator] | None = None) -> Placed:
        """`known` takes the place of the chip's own overheads."""
        known = self.chip.library.operators if known is None else known
        if call.ours or not call.family:
            return self.ours(call)
        family = nearest_family(call.family, known)
        if family != call.family:
            taken = f"those of {family}" if family else "none"
            note = f"the library's overheads for {call.family} are not known on this chip, so it has {taken}"
            call = replace(call, notes=(*call.notes, note), measured=False)
        return self.given(call, known[family]) if family else self.ours(call)

    def given(self, call: Call, values: LibraryOperator) -> Placed:
        overheads = {name: value for name, value in values if value and name != "stages"}
        params = {name: own for name, own in (("stages", values.stages), ("overheads", overheads)) if own}
        return Placed(call.changed(**params), self._theirs["product" if call.is_product else "other"])

    def ours(self, call: Call) -> Placed:
        """Our own kernel, in the library's place."""
        return Placed(call, self.chip if call.ours or call.is_product else self._ours["other"])


def nearest_family(family: str | None, known: Container[str]) -> str | None:
    while family and family not in known:
        family = RELATIVES.get(family)
    return family


def held(**tensors: Operand | None) -> tuple[str, ...]:
    """The names of those that L2 holds."""
    return tuple(name for name, operand in tensors.items() if operand and operand.held)


def _with_library_value(chip: Chip, path: str) -> Chip:
    value, usual = getattr(chip.library, path.replace(".", "_")), _built_in(chip.base).provenance[path]
    return chip if value is None or chip.provenance[path] != usual else with_value(chip, path, value)
