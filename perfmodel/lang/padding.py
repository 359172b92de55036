"""DataCopyPad's left padding."""

from dataclasses import dataclass, field

import numpy as np

from perfmodel.program.instructions import Copy
from perfmodel.program.spans import Origin
from perfmodel.program.storage import Storage


@dataclass(slots=True, eq=False)
class LeftPaddedCopy(Copy):
    """Each row starts after `left` elements of the fill."""

    left: int = field(default=0, kw_only=True)

    def apply(self, storage: Storage, origin: Origin) -> None:
        whole = np.tile(self.dst.dtype.encode(np.array([self.fill])), (self.dst.rows, self.dst.columns))
        whole[: self.src.rows, self.left : self.left + self.src.columns] = storage.read(self.src, origin)
        storage.write(self.dst, origin, whole)
