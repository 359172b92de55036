"""A chip that notes what a kernel reads of it. What the kernel records holds for every chip with those values."""

from collections.abc import Iterator
from typing import Any, cast

from pydantic import BaseModel

from perfmodel.chip import Chip

_Path = tuple[str, ...]


class Watch:
    def __init__(self, chip: Chip) -> None:
        self.real = chip
        self.parts: set[_Path] = set()
        """Those that were found to be there."""
        self.values: dict[_Path, Any] = {}
        self.chip = cast(Chip, _Part(self, ()))

    def move_to(self, chip: Chip) -> bool:
        """Unless it differs in anything that has been read."""
        alike = chip is self.real or (
            all(isinstance(_at(chip, path), BaseModel) for path in self.parts)
            and all(_at(chip, path) == value for path, value in self.values.items())
        )
        if alike:
            self.real = chip
        return alike


def _at(chip: Chip, path: _Path) -> Any:
    part: Any = chip
    for name in path:
        part = getattr(part, name, None)
    return part


class _Part:
    """Stands for the chip or a part of it. Anything but the reading of a value counts as reading all of it."""

    def __init__(self, watch: Watch, path: _Path) -> None:
        object.__setattr__(self, "_watch", watch)
        object.__setattr__(self, "_path", path)

    def __getattr__(self, name: str) -> Any:
        watch, path = self._watch, (*self._path, name)
        value = getattr(_at(watch.real, self._path), name)
        if isinstance(value, BaseModel):
            watch.parts.add(path)
            value = _Part(watch, path)
        elif callable(value) or name.startswith(("_", "model_")):
            return getattr(self._whole(), name)
        else:
            watch.values[path] = value
        object.__setattr__(self, name, value)  # so that the next reading costs nothing
        return value

    def _whole(self) -> Any:
        return self._watch.values.setdefault(self._path, _at(self._watch.real, self._path))

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(_at(self._watch.real, self._path))

    @property
    def __dict__(self) -> dict[str, Any]:  # type: ignore[override]
        return dict(vars(self._whole()))

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._whole(), name, value)

    def __eq__(self, other: object) -> bool:
        return bool(self._whole() == (other._whole() if type(other) is _Part else other))

    def __hash__(self) -> int:
        return hash(self._whole())

    def __iter__(self) -> Iterator[Any]:
        yield from self._whole()

    def __repr__(self) -> str:
        return repr(self._whole())

    def __str__(self) -> str:
        return str(self._whole())

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self._whole().__reduce_ex__(protocol)
