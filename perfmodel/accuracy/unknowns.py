"""The chip values that can be fitted, and the scale on which the fit moves them."""

from dataclasses import dataclass, replace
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
    architectures: tuple[int, ...] = ()
    """Those on which it is fitted by default."""
    tied: tuple[str, ...] = ()
    """Other values that then take the same, since the measurements cannot tell them apart."""

    @property
    def paths(self) -> tuple[str, ...]:
        return self.path, *self.tied

    def of(self, chip: Chip) -> float:
        """NaN where the chip has none."""
        return _value(chip, self.path)

    def scaled(self, value: float) -> float:
        return log(value + self._shift)

    def unscaled(self, x: float) -> float:
        """To three digits, which is all that a measurement can tell."""
        value = float(f"{exp(x) - self._shift:.3g}") if exp(x) > 1.001 * self._shift else 0.0
        return min(self.high, max(self.low, value))

    def matters_to(self, setup: Setup, prediction: Prediction) -> bool:
        """False only where the run cannot depend on it, which saves simulating that."""
        if self.tied:
            return True
        group, name = self.path.split(".")[:2]
        if setup.launches:  # those before it decide what it finds in L2
            return True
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


def _value(chip: Chip, path: str) -> float:
    value: Any = reduce(getattr, path.split("."), chip)
    return nan if value is None else float(value)


@cache
def _entries() -> Any:
    return read_yaml(shipped("configs") / "calibration.yaml").value


def usual(chip: Chip) -> list[Unknown]:
    """Those that are fitted unless others are named. A value that the user has given is tied to none."""
    architecture, found = load_chip(chip.base).architecture, []
    for unknown in unknowns():
        if architecture in unknown.architectures or (unknown.path.endswith("miss_time") and unknown.of(chip)):
            tied = [
                path for path, own in _entries().items() if own.get("tied", {}).get(str(architecture)) == unknown.path
            ]
            found.append(replace(unknown, tied=tuple(path for path in tied if not _given(chip, path))))
    return found


def _given(chip: Chip, path: str) -> bool:
    return path in chip.provenance and chip.provenance[path].basis == "user"


@cache
def unknowns() -> list[Unknown]:
    entries = _entries()
    low, high = (load_chip({path: own["bounds"][end] for path, own in entries.items()}) for end in (0, 1))
    return [
        Unknown(path, _value(low, path), _value(high, path), tuple(map(int, own.get("on", ()))))
        for path, own in entries.items()
    ]
