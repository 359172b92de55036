"""Finds the files that ship with the package, and the cache."""

import os
from pathlib import Path

from platformdirs import user_cache_path

_PACKAGE = Path(__file__).resolve().parents[1]


def shipped(folder: str) -> Path:
    """`configs` or `scenarios`: inside the package in a wheel, beside it in a checkout."""
    inside = _PACKAGE / folder
    return inside if inside.is_dir() else _PACKAGE.parent / folder


def cache_folder() -> Path:
    return Path(os.environ.get("PERFMODEL_CACHE") or user_cache_path("perfmodel")).absolute()
