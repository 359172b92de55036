"""Dataclasses as arrays of records, whose fields are attributes to compiled code."""

from collections.abc import Sequence
from dataclasses import fields
from functools import cache
from operator import attrgetter
from typing import Any

import numpy as np


def packed(type_: type, records: Sequence[Any], copies: int = 1) -> Any:
    own = layout(type_)
    return np.array(list(map(attrgetter(*own.names), records)), own).repeat(copies)


@cache
def layout(type_: type) -> Any:
    return np.dtype([(each.name, np.float64 if each.type is float else np.int64) for each in fields(type_)])
