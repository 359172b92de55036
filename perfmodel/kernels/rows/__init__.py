"""The skeleton of the kernels that work along rows. A kernel gives its arithmetic, and the tiling follows."""

from perfmodel.kernels.rows.check import Expected, check_rows
from perfmodel.kernels.rows.codes import CodeType, store_result
from perfmodel.kernels.rows.params import RowParams, row_space
from perfmodel.kernels.rows.steps import Rows
from perfmodel.kernels.rows.values import Value

__all__ = ["CodeType", "Expected", "RowParams", "Rows", "Value", "check_rows", "row_space", "store_result"]
