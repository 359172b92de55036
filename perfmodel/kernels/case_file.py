"""What a data folder's case.json says about a kernel's parameters."""

import json
from typing import Any

import perfmodel.lang as pl


def case_of(data: pl.Data) -> dict[str, Any]:
    """A data folder's case.json, which holds the sizes and types that its .bin files do not. It may be empty."""
    if not data.dir or not data.has("case.json"):
        return {}
    path = data.dir / "case.json"
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError, RecursionError) as error:
        raise pl.InputError(f"{path} is not a JSON object: {error}", ("data", "dir")) from None


def stated(case: Any, **paths: str) -> dict[str, Any]:
    """The entries of a case that are there, by dotted path: `stated(case, count="params.count")`."""
    found = {}
    for name, path in paths.items():
        value = case
        for key in path.split("."):
            entries = {str(i): entry for i, entry in enumerate(value)} if isinstance(value, list) else value
            value = entries.get(key) if isinstance(entries, dict) else None
        if value is not None:
            found[name] = value
    return found
