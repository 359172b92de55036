"""The chip values that can be fitted, and the scale on which the fit moves them."""

from dataclasses import dataclass
from functools import cache, reduce
from math import exp, log, nan
from typing import Any

from perfmodel.accuracy.predict import Prediction
from perfmodel.accuracy.tables import Setup
from perfmodel.base.resources import shipped
from perfmodel.base.yaml_file import read_yaml
from perfmodel.chip import Chip, load_chip

_ZERO_SHIFT = 0.1  # of the range, so that a value which may be zero has a logarithm


@dataclass(frozen=True)
class Unknown:
    path: str
    low: float
    high: float

    def of(self, chip: Chip) -> float:
        """NaN where the chip has none."""
        value: Any = reduce(getattr, self.path.split("."), chip)
        return nan if value is None else float(value)

    def scaled(self, value: float) -> float:
        return log(value + self._shift)

    def unscaled(self, x: float) -> float:
        """To three digits, which is all that a measurement can tell."""
        value = float(f"{exp(x) - self._shift:.3g}") if exp(x) > 1.001 * self._shift else 0.0
        return min(self.high, max(self.low, value))

    def matters_to(self, setup: Setup, prediction: Prediction) -> bool:
        """False only where the run cannot depend on it, which saves simulating that."""
        group, name = self.path.split(".")[:2]
        if self.path.endswith("same_address_cost") and setup.params.get("l2_mode", "default") == "default":
            return setup.kernel == "matmul" and name == "gm_to_l1" and setup.params.get("loop") != "plain"
        uses = {
            "paths": prediction.traffic.get(name),
            "cube": prediction.profile["mac_us"],
            "vector": prediction.profile["vec_us"],
            "scalar": name != "matmul_operations" or "library" in setup.params,
        }
        return bool(uses.get(group, True))

    @property
    def _shift(self) -> float:
        return 0 if self.low else _ZERO_SHIFT * self.high


@cache
def unknowns() -> list[Unknown]:
    bounds = read_yaml(shipped("configs") / "calibration.yaml").value
    low, high = (load_chip({path: pair[end] for path, pair in bounds.items()}) for end in (0, 1))
    return [Unknown(path, *(Unknown(path, 0, 0).of(chip) for chip in (low, high))) for path in bounds]
