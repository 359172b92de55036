"""Quantities, which are always written with their unit."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainSerializer, WithJsonSchema

from perfmodel.base.notices import notify

_QUANTITY = re.compile(r"\s*([-+]?(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)(.*)", re.DOTALL)
_SPELLINGS = {"cycle": "cycles", "cyc": "cycles", "b/cyc": "b/cycle", "bytes": "b", "\u00b5s": "us", "\u03bcs": "us"}


class Dimension:
    """Parses and prints one kind of quantity. `units` gives each unit's size, the largest first."""

    def __init__(self, example: str, units: Mapping[str, int], also: Mapping[str, int] | None = None) -> None:
        self.example = example
        self.units = units
        self.sizes = {unit.lower(): size for unit, size in {**units, **(also or {})}.items()}
        self.schema = WithJsonSchema({"type": "string", "examples": [example]})

    def parse(self, text: Any) -> float:
        match = _QUANTITY.fullmatch(str(text))
        if not match:
            raise ValueError(f"expected a number and a unit, such as {self.example!r}, got {text!r:.60}")
        number, written = match[1].replace("_", ""), "".join(match[2].split())
        if re.match(r",\d", written):
            cause = f"the comma in {text!r:.60} could mark a fraction or thousands"
            raise ValueError(f"{cause}; expected a number and a unit, such as {self.example!r}")
        unit = _SPELLINGS.get(written.lower(), written.lower())
        if unit in ("kb", "mb", "gb") and "kib" in self.sizes:
            raise ValueError(f"{written} may be binary or decimal; write {number} {unit[0].upper()}iB, or a size in B")
        if unit not in self.sizes:
            fault = f"has the unit {written!r:.20}" if unit else "has no unit"
            raise ValueError(f"{text!r:.60} {fault}; use {', '.join(self.units)}, as in {self.example!r}")
        value = Decimal(number) * self.sizes[unit]
        if re.fullmatch("[KMGT]i?b(/[sS])?", written):  # all in lower case it is taken as careless
            value /= 8
            notify(f"{text.strip()} counts bits, so it is {self.show(float(value))}; bytes are B")
        return float(value)

    def parse_whole(self, text: Any) -> int:
        return round(self.parse(text))

    def show(self, value: float) -> str:
        """Text that parses back to exactly this value."""
        exact = Decimal(repr(value))
        for unit, size in self.units.items():
            number = exact / size
            if size == 1 or (number >= 1 and number == round(number, 3)):
                return f"{number.normalize():f} {unit}"
        raise AssertionError("the last unit has size 1")


_SIZE = Dimension("128 MiB", {"GiB": 2**30, "MiB": 2**20, "KiB": 2**10, "B": 1})
_FREQUENCY = Dimension("1650 MHz", {"GHz": 10**9, "MHz": 10**6, "Hz": 1})
_BANDWIDTH = Dimension(
    "1.6 TB/s", {"TB/s": 10**12, "GB/s": 10**9, "B/s": 1}, {"TiB/s": 2**40, "GiB/s": 2**30, "MB/s": 10**6}
)
_TIME = Dimension("0.5 us", {"us": 1000, "ns": 1})
_CYCLES = Dimension("30 cycles", {"cycles": 1})
_RATE = Dimension("256 B/cycle", {"B/cycle": 1})
_MACS = Dimension("4096 MAC/cycle", {"MAC/cycle": 1})

# The bounds are far from any chip. They keep the arithmetic on ticks finite.
Bytes = Annotated[
    int, Field(gt=0, le=2**50), BeforeValidator(_SIZE.parse_whole), PlainSerializer(_SIZE.show), _SIZE.schema
]
BytesOrZero = Annotated[
    int, Field(ge=0, le=2**50), BeforeValidator(_SIZE.parse_whole), PlainSerializer(_SIZE.show), _SIZE.schema
]
Hertz = Annotated[
    float, Field(ge=1, le=1e15), BeforeValidator(_FREQUENCY.parse), PlainSerializer(_FREQUENCY.show), _FREQUENCY.schema
]
BytesPerSecond = Annotated[
    float, Field(ge=1, le=1e24), BeforeValidator(_BANDWIDTH.parse), PlainSerializer(_BANDWIDTH.show), _BANDWIDTH.schema
]
Nanoseconds = Annotated[
    float, Field(ge=0, le=1e12), BeforeValidator(_TIME.parse), PlainSerializer(_TIME.show), _TIME.schema
]
Cycles = Annotated[
    float, Field(ge=0, le=1e12), BeforeValidator(_CYCLES.parse), PlainSerializer(_CYCLES.show), _CYCLES.schema
]
BytesPerCycle = Annotated[
    float, Field(ge=1e-3, le=1e12), BeforeValidator(_RATE.parse), PlainSerializer(_RATE.show), _RATE.schema
]
MacsPerCycle = Annotated[
    float, Field(ge=1e-3, le=1e12), BeforeValidator(_MACS.parse), PlainSerializer(_MACS.show), _MACS.schema
]
