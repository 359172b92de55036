"""The names of Ascend C, from the handlers and the headers."""

import re
from functools import partial

from docs.tables.markdown import table
from perfmodel.ascendc import calls
from perfmodel.ascendc.build import INCLUDE

_OURS = re.compile(r"namespace perfmodel(?:::\w+)? \{.*?\}  // namespace perfmodel|//[^\n]*", re.DOTALL)
_TYPE = re.compile(
    r"^(?:struct|class|using|enum class|enum|PERFMODEL_ENUM\(enum(?: class)?,) (\w+)\b(?!::)", re.MULTILINE
)
_FUNCTION = re.compile(r"^(?![#/ ]|PERFMODEL|using|template)[^(=\n]* \**(\w+)\(", re.MULTILINE)
_MACRO = re.compile(r"^#define (?!PERFMODEL)(\w+)", re.MULTILINE)


def handled(area):
    """By name: whether all, some or none of its overloads are estimated."""
    marks = {}
    for name, handler in calls.HANDLERS.items():
        own = name.partition("/")[0]
        function = handler.function
        if isinstance(function, partial):  # of the area's own function, or with it
            function = next(filter(callable, function.args), function.func)
        if f"{function.__module__}.".startswith(f"{area.__name__}.") and " " not in own:
            marks.setdefault(own, set()).add(handler.estimated)
    return {name: "†" if True in own else "" for name, own in marks.items()}


def declared(pattern):
    texts = (_OURS.sub("", header.read_text(encoding="utf-8")) for header in INCLUDE.rglob("*.h"))
    return {name: "" for text in texts for name in pattern.findall(text) if name not in ("namespace", "operator")}


def names():
    rows = {area.__doc__.partition("\n")[0].partition(". ")[0].rstrip("."): handled(area) for area in calls.AREAS}
    known = {name.rpartition(":")[2] for own in rows.values() for name in own}
    for title, pattern in (("Other functions", _FUNCTION), ("Types", _TYPE), ("Keywords and macros", _MACRO)):
        rows[title] = {name: mark for name, mark in declared(pattern).items() if name not in known}
    lines = [(title, ", ".join(f"`{name}`{own[name]}" for name in sorted(own))) for title, own in rows.items()]
    return table(("Area", "Names"), lines)
