"""The strings that stand under a class's attributes.

pydantic's `use_attribute_docstrings` would read them at every import, which takes a tenth of the start-up.
"""

import ast
import inspect
from contextlib import suppress
from functools import cache
from itertools import pairwise
from textwrap import dedent


def attribute_docstrings(described: type) -> dict[str, str]:
    """By name, with those of its bases. An attribute that is declared again does not keep its base's."""
    found: dict[str, str] = {}
    for own in reversed(described.__mro__):
        found |= dict.fromkeys(inspect.get_annotations(own), "") | _in_source(own)
    return {name: text for name, text in found.items() if text}


@cache
def _in_source(own: type) -> dict[str, str]:
    found = {}
    with suppress(OSError, TypeError, SyntaxError):  # it has no source of its own
        definition = ast.parse(dedent(inspect.getsource(own))).body[0]
        for pair in pairwise(definition.body if isinstance(definition, ast.ClassDef) else ()):
            match pair:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = inspect.cleandoc(text)
    return found
