"""The ways through AscendAntiQuant. Each has its arithmetic type, and its register operations or passes."""

from dataclasses import dataclass

import perfmodel.lang as pl
from perfmodel.kernels.antiquant.params import FP8, AntiquantParams
from perfmodel.kernels.scaled import Step, has_registers

Ops = tuple[str, ...]

_E8M0_TO_BFLOAT16 = "logic", "compare", "compare", "logic", "logic"
_FLAT_WIDTH = 16  # rows this short run flat, with the scales repeated across a register


@dataclass(frozen=True)
class Path:
    p: AntiquantParams
    chip: pl.Chip

    @property
    def in_passes(self) -> bool:
        """The Atlas A2's scheme, which the 950's overloads without an offset share."""
        p = self.p
        return not has_registers(self.chip) or not (p.offset or p.fp4 or p.policy(self.chip) or p.api != "antiquant")

    @property
    def uses_temporary(self) -> bool:
        return self.in_passes or (self.p.fp4 and not self.p.policy(self.chip))

    @property
    def arithmetic(self) -> pl.DType:
        """What the sum and the product are each rounded to."""
        p, policy = self.p, self.p.policy(self.chip)
        if p.fp4:
            return pl.bfloat16 if policy else p.dst
        if p.api == "antiquantize" or p.src in FP8 or p.scale_dtype is pl.float32:
            return pl.float32
        if p.dst is pl.float16:
            return pl.float16
        down_columns = p.granularity == "per_channel" and not p.transposed and not self.in_passes
        return pl.bfloat16 if policy or down_columns else pl.float32

    def cost(self, step: Step) -> tuple[list[pl.Loop], int]:
        """The loops of one call, and the vector instructions that it launches."""
        if self.in_passes:
            return self._passes(step)
        return self._fp4_loops(step) if self.p.fp4 else self._loops(step), 1

    @property
    def _factors(self) -> int:
        return 2 if self.p.offset else 1

    @property
    def _lanes(self) -> int:
        return self.chip.vector.register_size // self.arithmetic.bytes(1)

    def _steps(self, step: Step) -> int:
        """Rows share no register, unless every register can have the same scales."""
        rows, columns = step.src.shape
        narrow = self.p.granularity == "per_channel" and step.factors[0].shape == (1, _FLAT_WIDTH) == (1, columns)
        if self.p.granularity == "per_tensor" or narrow:
            return pl.ceil_div(rows * columns, self._lanes)
        return rows * pl.ceil_div(columns, self._lanes)

    def _scale_loads(self, step: Step) -> int:
        """One for each strip of columns if they have their own scales, or else one for each scale."""
        scales = step.factors[0]
        return scales.rows * pl.ceil_div(scales.columns, self._lanes) if step.block[1] == 1 else scales.size

    def _widen(self) -> Ops:
        """From the source to the arithmetic type. Integers go through float16, and fp8 straight to float32."""
        p, arithmetic = self.p, self.arithmetic
        direct = p.src in FP8 or (p.src is pl.hifloat8 and p.scale_dtype is pl.float32)
        return ("cast_slow",) if direct or arithmetic is pl.float16 else ("cast_slow", "cast")

    def _narrow(self) -> Ops:
        return () if self.arithmetic is self.p.dst else ("cast",)

    def _loops(self, step: Step) -> list[pl.Loop]:
        p, factors = self.p, self._factors
        unpacks = (
            self.arithmetic is pl.float32 and p.src not in FP8 and p.api == "antiquant" and not p.policy(self.chip)
        )
        ops = self._widen()
        if unpacks:
            ops += ("interleave",)
        if p.offset:
            ops += ("add",)
        ops += ("mul", *self._narrow())
        loops = [pl.Loop(self._steps(step), 1, 1, ops)]
        if p.granularity != "per_tensor":
            widen = () if p.scale_dtype is self.arithmetic else ("cast",)
            loops.append(pl.Loop(self._scale_loads(step), factors, 0, widen * factors, widen))
        return loops

    def _fp4_loops(self, step: Step) -> list[pl.Loop]:
        p, policy = self.p, self.p.policy(self.chip)
        to_half = ("cast",) if p.dst is pl.float16 else ()
        if policy or not p.transposed:  # a policy converts the product, and the fixed form both operands
            chain = (*_E8M0_TO_BFLOAT16, *to_half, "mul")
            return [pl.Loop(self._steps(step), 2, 1, ("cast_slow", *chain, *(() if policy else to_half)), chain)]
        chain = ("cast_slow", *to_half, "mul")
        return [
            pl.Loop(pl.ceil_div(step.factors[0].size, self._lanes), 1, 1, _E8M0_TO_BFLOAT16 + to_half),
            pl.Loop(pl.ceil_div(step.src.size, 2 * self._lanes), 3, 2, ("interleave", *chain, *chain), chain),
        ]

    def _passes(self, step: Step) -> tuple[list[pl.Loop], int]:
        """An instruction repeats down one strip of columns, or over a whole tile if nothing changes along it."""
        scalar, factors = self.p.granularity == "per_tensor", self._factors
        wide = self.arithmetic is pl.float32
        steps, whole = self._steps(step), pl.ceil_div(step.src.size, self._lanes)
        strips = 1 if scalar else pl.ceil_div(step.src.columns, self._lanes)
        casts = self._widen() + self._narrow()
        arithmetic = (("adds", "muls") if scalar else ("add", "mul"))[-factors:]
        loops = [pl.Loop(steps if wide else whole, 1, 1, (op,)) for op in casts]
        loops += [pl.Loop(steps, 1 if scalar else 2, 1, (op,)) for op in arithmetic]
        groups = step.factors[0].rows if step.factors and step.block[1] == 1 else 1
        launches = len(casts) * (strips if wide else 1) + len(arithmetic) * strips * groups
        if wide and not scalar:
            loops += [pl.Loop(pl.ceil_div(step.factors[0].size, self._lanes), 1, 1, ("cast",))] * factors
            launches += factors
        return loops, launches
