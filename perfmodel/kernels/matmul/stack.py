"""The matrices of a batch, or of the groups, in one tensor."""

from dataclasses import dataclass

import numpy as np

import perfmodel.lang as pl

Place = tuple[pl.Span, pl.Span]


@dataclass(frozen=True)
class Stack:
    """Row-major matrices lie one below another. Those stored by columns lie side by side."""

    tensor: pl.Tensor
    matrix: pl.Tensor
    """All of them as one."""
    count: int
    shape: tuple[int, int]

    @classmethod
    def input(
        cls,
        launch: pl.Launch,
        name: str,
        count: int | None,
        shape: tuple[int, int],
        type_: pl.DType,
        layout: pl.Layout = pl.ROW_MAJOR,
        vector: bool = False,
    ) -> "Stack":
        """With no `count` the tensor is the one matrix. A `vector` is declared without its one row."""
        (rows, columns), leading = shape, (count,) if count else ()
        if vector:
            tensor = launch.input(name, (*leading, columns), type_)
        elif count and layout.transposed:  # a layout is that of the whole tensor, so this is declared as it is stored
            tensor = launch.input(name, (count, *layout.stored(rows, columns)), type_)
        else:
            tensor = launch.input(name, (*leading, rows, columns), type_, layout)
        if count and layout.transposed:
            columns = count * pl.round_up(columns, layout.fold)
        elif count:
            rows *= count
        whole = (
            tensor
            if (tensor.shape, tensor.layout) == ((rows, columns), layout)
            else tensor.view((rows, columns), layout=layout)
        )
        return cls(tensor, whole, count or 1, shape)

    @property
    def name(self) -> str:
        return self.tensor.name

    def place(self, number: int, rows: pl.Span, columns: pl.Span) -> Place:
        """Where a part of one matrix lies in `matrix`. A lone matrix serves every number."""
        number %= self.count
        if self.matrix.layout.transposed:
            return rows, pl.Span(number * self.matrix.shape[1] // self.count + columns.start, columns.size)
        return pl.Span(number * self.shape[0] + rows.start, rows.size), columns

    def held(self, matrices: pl.Array) -> pl.Array:
        """[count, rows, columns] in the tensor's shape."""
        if self.tensor.layout == self.matrix.layout:
            return matrices.reshape(self.tensor.shape)
        padded = np.pad(matrices, ((0, 0), (0, 0), (0, self.matrix.shape[1] // self.count - self.shape[1])))
        return self.tensor.from_bytes(self.matrix.to_bytes(np.concatenate(padded, axis=1)))

    def one(self, held: pl.Array, number: int) -> pl.Array:
        """One matrix of the tensor's values."""
        layout, type_ = self.matrix.layout, self.tensor.dtype
        if self.tensor.layout == layout:
            return np.asarray(held.reshape(self.count, *self.shape)[number])
        own = pl.ROW_MAJOR.to_bytes(held.reshape(self.count, *layout.stored(*self.shape))[number], type_)
        return layout.from_bytes(own, self.shape, type_)
