"""Which candidates `tune` tries next.

The candidates that agree in their first parameter are a family, such as those of one tile. The value of any other
parameter is a trait, which tends to cost or save the same in every family.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from math import inf, prod

from perfmodel.lang.space import Candidate

_UNTRIED = 1.001  # so that one trait is changed at a time
_DOUBT = 0.06  # the share of a family's time after one try that other traits may yet remove


class Steering:
    def __init__(self, candidates: Sequence[Candidate]) -> None:
        choices = [list(map(repr, candidate.items())) for candidate in candidates]
        self.family = [own[0] if own else "" for own in choices]
        self.traits = [own[1:] for own in choices]

    def batch(self, left: Iterable[int], times: Mapping[int, float], size: int) -> list[int]:
        """Half opens new families, in the declared order. The rest is what promises most, by the `times` so far."""
        tries = Counter(self.family[number] for number in times)
        fastest: dict[str, float] = {}
        losses: dict[str, float] = {}
        for number, time in times.items():
            fastest[self.family[number]] = min(time, fastest.get(self.family[number], inf))
        for number, time in times.items():
            if tries[self.family[number]] == 1:  # there is nothing to compare it with
                continue
            for trait in self.traits[number]:
                losses[trait] = min(time / fastest[self.family[number]], losses.get(trait, inf))

        def loss(number: int, untried: float = 1) -> float:
            return prod(losses.get(trait, untried) for trait in self.traits[number])

        def hoped(number: int) -> float:
            return fastest[self.family[number]] * loss(number, _UNTRIED) * (1 - _DOUBT / tries[self.family[number]])

        new: dict[str, list[int]] = {}
        known = []
        for number in left:
            if self.family[number] in fastest:
                known.append(number)
            else:
                new.setdefault(self.family[number], []).append(number)
        openers = [min(family, key=loss) for family in islice(new.values(), max(size // 2, size - len(known)))]
        return openers + sorted(known, key=hoped)[: size - len(openers)]
