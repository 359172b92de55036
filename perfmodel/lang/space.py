"""What a kernel offers to `tune`: changes to its parameters."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice, product
from typing import Any

from perfmodel.base.errors import InputError, choices
from perfmodel.base.schema import validate
from perfmodel.chip import Chip
from perfmodel.lang import authors
from perfmodel.lang.params import Params

MAX_CANDIDATES = 100_000

Candidate = dict[str, Any]
Declaration = Callable[[Chip, Any], Mapping[str, Iterable[Any]] | Iterable[Mapping[str, Any] | list[Candidate]]]


@dataclass(frozen=True)
class Space:
    declaration: Declaration
    fixed_work: bool = False
    """All candidates do the same useful MACs, read every input whole, and write every output whole."""

    def __post_init__(self) -> None:
        try:
            inspect.signature(self.declaration).bind(None, None)
        except TypeError:
            raise self._refuse("is a function of two arguments, the chip and the parameters") from None

    def candidates(self, chip: Chip, params: Params) -> list[Candidate]:
        """In the declared order, each once, as a scenario would write them."""
        return [candidate for kin in self.kindreds(chip, params) for candidate in kin]

    def kindreds(self, chip: Chip, params: Params) -> list[list[Candidate]]:
        """The same, with those together that only deal the same work items in other ways."""
        declared = authors.call("the search space", partial(self.declaration, chip, params), ("params",))
        if isinstance(declared, Mapping):
            declared = self._crossed(declared)
        elif not isinstance(declared, Iterable):
            raise self._refuse(f"yields dicts of parameters, or returns a dict of lists, not {declared!r:.40}")
        first = islice(declared, MAX_CANDIDATES + 1)
        listed: list[object] = authors.call("the search space", partial(list, first), ("params",))
        groups = [each if isinstance(each, list) and each else [each] for each in listed]
        if sum(map(len, groups)) > MAX_CANDIDATES:
            raise self._refuse(f"has at most {MAX_CANDIDATES:,} candidates")
        seen, known = dict[str, Candidate](), dict[tuple[str, str], Any]()
        plain = ([self._plain(params, changes, known) for changes in kin] for kin in groups)
        new = ([c for c in kin if c and seen.setdefault(repr(sorted(c.items())), c) is c] for kin in plain)
        return list(filter(None, new))

    def _crossed(self, axes: Mapping[str, Iterable[Any]]) -> Iterable[Candidate]:
        for name, values in axes.items():
            if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
                raise self._refuse(f"gives a list of values for {name}, not {values!r:.40}")
        return (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))

    def _plain(self, params: Params, changes: object, known: dict[tuple[str, str], Any]) -> Candidate:
        """`known` has the values that are written already, of which a grid has few."""
        if not isinstance(changes, Mapping):
            raise self._refuse(f"yields dicts of parameters, not {changes!r:.40}")
        names = type(params).model_fields
        for name in changes:
            if name not in names:
                raise self._refuse(f"changes the kernel's parameters, and {name!r} is none. {choices(name, names)}")
        keys = {name: (name, repr(value)) for name, value in changes.items()}
        if not known.keys() >= set(keys.values()):
            try:
                written = changed(params, changes).model_dump(mode="json", exclude_unset=True)
            except InputError:
                return dict(changes)  # the search will find it illegal, and say why
            known |= {key: written[name] for name, key in keys.items()}
        return {name: known[key] for name, key in keys.items()}

    def _refuse(self, rule: str) -> InputError:
        return InputError(f"{authors.defined_at(self.declaration)}: a search space {rule}", ("kernel",))


def changed(params: Params, changes: Mapping[str, Any]) -> Params:
    """Raises InputError for a value that the parameter cannot take."""
    given = params.model_dump(mode="json", exclude_unset=True)
    return validate(type(params), given | dict(changes), ("params",))
