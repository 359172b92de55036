"""The call of each row of a profile, with what the user states and what the other rows tell."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from perfmodel.base.errors import InputError, choices
from perfmodel.base.schema import validate
from perfmodel.chip import DEFAULT_CHIP, Chip, chip_names, load_chip
from perfmodel.workloads.calls import Call
from perfmodel.workloads.lowering import is_ours, lower
from perfmodel.workloads.lowering.streams import plain_name, routed_buffer
from perfmodel.workloads.operators import Attributes, Operator
from perfmodel.workloads.profile_file import ProfileFile
from perfmodel.workloads.residency import Touches, follow

_COMMONEST = (DEFAULT_CHIP, "ascend910b2", "ascend910b3")  # of the chips that have as many cores

Variant = tuple[int, tuple[int, ...]]
"""An operator's number, and the places of its inputs that L2 holds."""


def guess_chip(profile: ProfileFile) -> tuple[str, str]:
    """Its name, and why. The clock only goes into the advice, since no prediction may depend on a measured time."""
    chips = [load_chip(name) for name in dict.fromkeys((*_COMMONEST, *chip_names()))]
    counts = {chip.cube_cores: profile.cube_cores[chip.cube_cores] for chip in chips}
    cores = max(counts, key=counts.__getitem__)
    if not counts[cores]:
        return (
            DEFAULT_CHIP,
            f"The file does not record the chip, so it is taken to be an {DEFAULT_CHIP}. State it with --chip.",
        )
    first, *others = (chip for chip in chips if chip.cube_cores == cores)
    text = f"The chip is taken to be an {first.name}, since the launches fill {cores} AI cores"
    text += f", as they would on an {' or '.join(chip.name for chip in others)}" if others else ""
    text += f". The counters give {profile.megahertz:,.0f} MHz" if profile.megahertz else ""
    return first.name, f"{text}. State it with --chip."


def stated(profile: ProfileFile, statements: Mapping[str, Any]) -> list[Operator | None]:
    """Each key is TYPE.ATTRIBUTE or NUMBER.ATTRIBUTE, with `all` for any type. Later ones win."""
    operators = [each.operator for each in profile.operators]
    for path, value in statements.items():
        which, _, name = path.strip().rpartition(".")
        if not which:
            raise InputError(f"--set {path}: expected TYPE.ATTRIBUTE, NUMBER.ATTRIBUTE, all.ATTRIBUTE or chip.KEY")
        try:
            given = validate(Attributes, {name: value}).model_dump(exclude_unset=True)
        except InputError as error:
            raise InputError(f"--set {path}: {error}") from None
        names = [
            ("all", str(number), each.type.lower(), plain_name(each.type))
            for number, each in enumerate(profile.operators, 1)
        ]
        if not (chosen := [number for number, own in enumerate(names) if which.lower() in own]):
            types = sorted({each.type for each in profile.operators})
            raise InputError(
                f"--set {path}: {which!r} is no type, and no number from 1 to {len(names)}. {choices(which, types)}"
            )
        for number in chosen:
            operators[number] = (operator := operators[number]) and operator.stating(**given)
    return operators


@dataclass
class Calls:
    """Of a profile on one chip."""

    profile: ProfileFile
    chip: Chip
    operators: list[Operator | None]
    of_rows: list[Variant] = field(init=False)
    calls: dict[Variant, Call | str] = field(init=False)
    """Or why there is none."""
    l2_rule: str = field(init=False)

    def __post_init__(self) -> None:
        self._guesses = _rows_in_use(self.operators)
        cold = [self._call((number, ())) for number in range(len(self.operators))]
        touches = [_touches(*pair) for pair in zip(self.operators, cold, strict=True)]
        numbers, capacity = self.profile.numbers, self.chip.l2.capacity
        if not self.profile.from_a_run or any(each and is_ours(each) for each in self.operators):
            self.l2_rule = "The rows are taken for single calls, each on a cold L2. State all.l2=warm if it was not."
            self.of_rows = [(number, ()) for number in numbers]
        elif self.profile.folded:
            self.l2_rule = (
                "The rows fold several launches, so an input is taken to be in L2 if any row writes one like it."
            )
            written = {tensor for each in touches if each.nbytes <= capacity for tensor in each.writes}
            places = [tuple(place for place, tensor in each.reads if tensor in written) for each in touches]
            self.of_rows = [(number, places[number]) for number in numbers]
        else:
            self.l2_rule = (
                "An input is taken to be in L2 if a launch shortly before it wrote a tensor of its size and type."
            )
            self.of_rows = list(zip(numbers, follow((touches[number] for number in numbers), capacity), strict=True))
        self.calls = {each: self._call(each) if each[1] else cold[each[0]] for each in dict.fromkeys(self.of_rows)}

    def _call(self, variant: Variant) -> Call | str:
        number, places = variant
        if not (operator := self.operators[number]):
            return str(self.profile.operators[number].reason)
        rows, guess = self._guesses.get(number, (operator.attributes.rows, None))
        try:
            call = lower(operator.holding(places).stating(rows=rows), self.chip)
        except InputError as error:
            return str(error)
        return replace(call, guesses={"rows": guess, **call.guesses}) if guess else call


def _touches(operator: Operator | None, call: Call | str) -> Touches:
    """A profile has no addresses, so tensors of one size and type are taken for the same."""
    if not operator:
        return Touches((), (), 0)
    reads = [
        (place, (each.elements, each.dtype.name)) for place, each in enumerate(operator.inputs) if each and each.shape
    ]
    nbytes = call.moved(operator) if isinstance(call, Call) else 0
    return Touches(reads, [(each.elements, each.dtype.name) for each in operator.written], nbytes)


def _rows_in_use(operators: list[Operator | None]) -> dict[int, tuple[int, str]]:
    """For the operators around the experts, whose buffers have room for every token and each of its experts."""
    known = [each for each in operators if each]
    buffers = {number: own.rows for number, each in enumerate(operators) if each and (own := routed_buffer(each))}
    experts = {each.given[0].width for each in known if plain_name(each.type).startswith("moegating") and each.given}
    found: dict[int, tuple[int, str]] = {}
    for number, rows in buffers.items():
        operator = operators[number]
        assert operator
        weights = operator.input(1) if plain_name(operator.type).startswith("groupedmatmul") else None
        if used := operator.attributes.rows or sum(operator.attributes.group_sizes or ()):
            found[rows] = used, f"{used:,} of its buffer's {rows:,} are in use, as in operator {number + 1}"
        elif (
            weights
            and len(experts) == 1
            and (here := weights.shape[0] if weights.shape else 0) < (whole := max(experts))
        ):
            used = max(1, rows * here // whole)
            found.setdefault(
                rows, (used, f"{used:,} of its buffer's {rows:,} are in use, since {here} of {whole} experts are here")
            )
    left_open = (
        n for n in buffers if (each := operators[n]) and not (each.attributes.rows or each.attributes.group_sizes)
    )
    return {number: found[buffers[number]] for number in left_open if buffers[number] in found}
