"""A folder that commands share, so that none loses its files to another."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from perfmodel.base.notices import notify
from perfmodel.base.outputs import OutputFolder

PAGE = "report.html"
EARLIER_PAGE = "earlier_report.html"

# A command has been here if its JSON is. That needs no record, so it holds for the folders of earlier releases.
_MARKS = {name: f"{name}.json" for name in ("explain", "sweep", "tune", "profile", "model")}
_MARKS |= {"run": "result.json", "validate": "validation.json"}
# The names that `model` has in common with another command, which keeps them.
_KEEPERS = {
    "roofline.png": "run",
    "results.csv": "sweep",
    "sweep.png": "sweep",
    "operators.csv": "profile",
    "operators.png": "profile",
    "scenarios": "profile",
}


class ReportFolder(OutputFolder):
    """A command's page is COMMAND.html. It is report.html too, unless that is a run's."""

    def __init__(self, path: Path, command: str) -> None:
        super().__init__(path)
        self.command, self.page = command, path / f"{command}.html"

    def claim(self, names: Iterable[str]) -> None:
        super().claim(place for name in names for place in self._places(name))

    def write(self, files: Mapping[str, bytes | None], replacing: str = "") -> None:
        with self._locked():
            placed = {place: content for name, content in files.items() for place in self._places(name)}
            moved = {self._aside(name): (self.path / name).read_bytes() for name in files if self._is_models(name)}
            earlier = {EARLIER_PAGE: (self.path / PAGE).read_bytes()} if self._page_may_be_anothers() else {}
            super().write(placed | moved | earlier, replacing)
            if earlier:
                notify(f"the page that an earlier release wrote in {self.path} is now {EARLIER_PAGE}")
            self._tell_of([name for name, content in (placed | moved).items() if content])

    def within(self, name: str) -> OutputFolder:
        """The command's own folder of that name. Ask for it before `write`."""
        with self._locked():
            if self._is_models(name) and not (aside := self.path / self._aside(name)).exists():
                (self.path / name).rename(aside)
                self._tell_of([aside.name])
            return OutputFolder(self.path / self._places(name)[0])

    def _tell_of(self, names: Iterable[str]) -> None:
        if aside := sorted(name for name in names if name.startswith(self._aside(""))):
            notify(f"{self.path} is shared with another command, so `model` has {', '.join(aside)}")

    def _page_may_be_anothers(self) -> bool:
        """In earlier releases report.html was the only page, of whichever command came last."""
        is_alone = (self.path / PAGE).exists() and not any(map(self._has_page, _MARKS))
        return is_alone and any(self._has(command) for command in _MARKS if command != self.command)

    def _has_page(self, command: str) -> bool:
        return (self.path / f"{command}.html").exists()

    def _places(self, name: str) -> list[str]:
        if name == PAGE:
            return [self.page.name, PAGE] if self.command == "run" or not self._has_page("run") else [self.page.name]
        yields = self.command == "model" and name in _KEEPERS and self._has(_KEEPERS[name])
        return [self._aside(name) if yields else name]

    def _is_models(self, name: str) -> bool:
        """`model` came first, and has a name that this command keeps."""
        first_time = _KEEPERS.get(name) == self.command and not self._has(self.command)
        return first_time and self._has("model") and (self.path / name).exists()

    def _has(self, command: str) -> bool:
        return (self.path / _MARKS[command]).exists()

    @staticmethod
    def _aside(name: str) -> str:
        return f"model_{name}"
