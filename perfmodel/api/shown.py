"""What every result can do: give a DataFrame and its figures, and show itself in a notebook."""

from functools import partial
from typing import TYPE_CHECKING, Self, cast

from pydantic import BaseModel

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from perfmodel.report.html import Section
    from perfmodel.report.painter import Plot


class Shown:
    def frame(self) -> "DataFrame":
        """Its main table."""
        raise NotImplementedError

    def figures(self) -> dict[str, "Figure"]:
        """Its plots by name, drawn anew. They belong to no window, and pyplot does not hold them."""
        return {name: displayable(plot()) for name, plot in self._plots().items()}

    def _plots(self) -> dict[str, "Plot"]:
        """A notebook shows the first."""
        raise NotImplementedError

    def _text(self) -> tuple[str, list["Section"]]:
        """The title, and what the terminal prints under it."""
        raise NotImplementedError

    def _brief(self) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._brief()}>"

    __str__ = __repr__

    def _repr_html_(self) -> str:
        from perfmodel.api.fragment import fragment

        return fragment(*self._text(), self._plots())


class ShownRecord(Shown, BaseModel, defer_build=True):
    @classmethod
    def of(cls, record: BaseModel, **changes: object) -> Self:
        """The same fields, in the class that shows them."""
        return cast(Self, cls.model_construct(record.model_fields_set, **vars(record) | changes))


def displayable(figure: "Figure") -> "Figure":
    """A notebook shows a bare Figure as text, until pyplot has been used."""
    from perfmodel.report.plotting import png

    vars(figure)["_repr_png_"] = partial(png, figure)
    return figure


def table(rows: list[dict[str, object]]) -> "DataFrame":
    from pandas import DataFrame

    return DataFrame(rows)
