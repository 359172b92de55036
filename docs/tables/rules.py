"""The rules, from the chip files."""

import re
from collections import defaultdict

from docs.tables.markdown import table
from perfmodel.chip import load_chip

CHIPS = {"Ascend 950": "ascend950pr", "Atlas A2 (910B)": "ascend910b1"}
FIELDS = {
    "block_count": "DataCopy and DataCopyPad: blockCount",
    "block_gap": "DataCopy: a gap, in whole 32 B blocks",
    "pad_gap": "DataCopyPad: a gap in GM, in bytes",
    "nd2nz_rows": "ND2NZ: nValue",
    "nd2nz_columns": "ND2NZ: dValue",
    "nd2nz_pitch": "ND2NZ: srcDValue",
    "mmad_size": "Mmad: m, n and k",
    "fixpipe_columns": "FixPipe: nSize",
    "repeat_times": "A vector call with a mask: repeatTime",
    "repeat_stride": "A vector call with a mask: a repeat stride",
}
SHORT = (("bfloat", "bf"), ("hifloat", "hif"), (r"float[48]_|fnu?\b", ""), ("float", "f"), ("uint", "u"), ("int", "i"))
WARNING, SPLIT, REFUSED = "Warning", "Split, and a warning", "Refused"


def rules_of(chip):
    """By rule and key: the chip's value, and what happens to a kernel that breaks it."""
    rules = chip.rules
    for key, name in FIELDS.items():
        yield name, f"fields.{key}", f"at most {getattr(rules.fields, key):,}", SPLIT
    yield (
        "DataCopyPad packs rows in UB that are not whole blocks, and takes strides of any sign",
        "packed_rows",
        rules.packed_rows,
        WARNING,
    )
    yield "A column-major tensor, to or from UB or from L0C", "transposing_copies", rules.transposing_copies, WARNING
    order = "NZ: a part takes all rows" if rules.l0a_packs_rows else "ZZ: a part takes all of k"
    yield "Mmad on part of a tile in L0A (in L0B, a part takes all of n)", "l0a_packs_rows", order, WARNING
    yield "Mmad: types that may differ between A and B", "mmad_mixes", rules.mmad_mixes, WARNING
    yield "Mmad: types that take no bias", "mmad_without_bias", rules.mmad_without_bias, WARNING
    yield "Atomic stores", "atomic_types", rules.atomic_types, WARNING
    for path, pairs in rules.fixpipe.items():
        for src, dsts in pairs.items():
            yield f"FixPipe to {path.rpartition('_')[2].upper()}, from {_text((src,))}", "fixpipe", dsts, WARNING
    for call, types in rules.vector_types.items():
        yield call.title().replace("_Eq", " for equality").replace("_", ""), "vector_types", types, WARNING
    yield "Calls that only approximate", "approximate", rules.approximate, "Note"
    yield "Compare's count, in bytes", "compare_bytes", f"a multiple of {rules.compare_bytes}", WARNING
    yield "PipeBarrier between dependent vector calls", "vector_barriers", rules.vector_barriers, "Inserted, and a note"
    for src, dsts in rules.casts.items():
        yield f"Cast from {_text((src,))}", "casts", tuple(dsts), REFUSED
    for kind, events in rules.events.items():
        pipes = dict.fromkeys(pipe for event in events for pipe in event.split("_"))
        assert set(events) == {f"{a}_{b}" for a in pipes for b in pipes if a != b}
        yield f"Flags on an {kind.upper()}", "events", f"between any two of {', '.join(pipes)}", WARNING
    yield "Cross-core ids in mode 4", "mode_4_ids", f"0 to {rules.mode_4_ids - 1}" * bool(rules.mode_4_ids), WARNING
    yield "Cross-core modes that PIPE_S can set", "scalar_set_modes", rules.scalar_set_modes, WARNING


def _text(value):
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple):
        value = " ".join(map(str, value))
        for long, short in SHORT:
            value = re.sub(long, short, value)
    return value or "none"


def rules():
    values = defaultdict(dict)
    for column, name in CHIPS.items():
        for rule, key, value, outcome in rules_of(load_chip(name)):
            values[rule, key, outcome][column] = _text(value)
    rows = defaultdict(list)  # calls that take the same types share a row
    for (rule, key, outcome), own in values.items():
        cells = tuple(own.get(column, "none") for column in CHIPS)
        rows[rule * (key != "vector_types"), key, cells, outcome].append(rule)
    lines = [(", ".join(names), f"`{key}`", *cells, outcome) for (_, key, cells, outcome), names in rows.items()]
    return table(("Rule", "Key", *CHIPS, "If broken"), lines)
