"""The description of a chip, read from YAML."""

from perfmodel.chip.files import DEFAULT_CHIP, chip_names, load_chip
from perfmodel.chip.model import Chip

__all__ = ["DEFAULT_CHIP", "Chip", "chip_names", "load_chip"]
