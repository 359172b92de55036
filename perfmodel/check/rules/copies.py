"""The fields of the copy instructions, and FixPipe's types."""

from collections.abc import Iterator

from perfmodel.base.arith import ceil_div
from perfmodel.check.rules.breach import Breach, split
from perfmodel.chip import Chip
from perfmodel.chip.rules import Fields
from perfmodel.numerics.layouts import BLOCK_BYTES
from perfmodel.program.storage import View
from perfmodel.program.tensors import Region
from perfmodel.program.tiles import Tile
from perfmodel.program.units import Memory, Pipe
from perfmodel.program.work import Copy


def check_copy(copy: Copy, chip: Chip) -> Iterator[Breach]:
    region, fields = copy.region, chip.rules.fields
    if copy.atomic and copy.dst.dtype.name not in chip.rules.atomic_types:
        types = ", ".join(chip.rules.atomic_types)
        yield Breach("atomic types", f"{chip.name} has no atomic {copy.atomic} of {copy.dst.dtype}, only of {types}")
    if copy.pipe is Pipe.FIX:
        yield from _fixpipe(copy, chip)
    elif any(isinstance(view, Tile) and view.buffer.raw for view in (copy.dst, copy.src)):
        return  # Ascend C gives the fields themselves, and they were checked as they came
    elif region and copy.dst.memory is Memory.L1:
        yield from _into_l1(copy, region, fields)
    elif region:
        yield from _between_gm_and_ub(copy, region, chip)
    elif copy.dst.memory is Memory.UB and (_strided(copy.dst) or _strided(copy.src)):
        yield from _block_count(copy, copy.dst.rows, fields)
    if region and copy.dst.memory is not Memory.L1 and not chip.rules.transposing_copies:
        layout = region.tensor.layout
        if layout.transposed and layout.fold == 1 and min(region.rows, region.columns) > 1:
            text = f"{region.name} is column-major, and {chip.name} cannot transpose it on this path"
            yield Breach("transposing copies", f"{text}. It is timed as a plain copy")


def _strided(view: View) -> bool:
    return isinstance(view, Tile) and view.pitch != view.stored[1]


def _fixpipe(copy: Copy, chip: Chip) -> Iterator[Breach]:
    src, dst, most = copy.src, copy.dst, chip.rules.fields.fixpipe_columns
    stored = chip.rules.fixpipe.get(copy.path, {}).get(src.dtype.name)
    if stored is not None and dst.dtype.name not in stored:
        yield Breach(
            "FixPipe types",
            f"FixPipe on {chip.name} cannot store {src.dtype} from L0C to {dst.memory} as {dst.dtype}, only as "
            f"{', '.join(stored)}. It is timed as if it could, without the cast that a vector core would add",
        )
    if src.columns > most:
        yield split(
            copy, ceil_div(src.columns, most), f"FixPipe's nSize field is at most {most:,}, not {src.columns:,}"
        )


def _between_gm_and_ub(copy: Copy, region: Region, chip: Chip) -> Iterator[Breach]:
    tile = copy.src if region is copy.dst else copy.dst
    assert isinstance(tile, Tile)
    (count, length), fields = region.bursts, chip.rules.fields
    count //= copy.repeats  # those of each instruction, if its strides take several
    gap, ub_pitch = region.pitch - length, tile.dtype.bytes(tile.pitch)
    if region.pattern and region.stored_pattern.scattered:  # each element is a row of its own
        ub_pitch = length
    padding = tile.dtype.bytes(tile.columns - copy.left - region.columns)
    if tile.size > region.size and (tile.rows > region.rows or padding > BLOCK_BYTES):
        text = "DataCopyPad pads at most 32 B after each row, and no further rows"
        yield Breach(
            "padding", f"{text}. The Duplicate that the rest of {tile.name} needs is not timed", forbidden=False
        )
    if count == 1 or (not gap and (tile.rows == 1 or ub_pitch == length)):  # one block
        return
    if (tile.rows > 1 or region.pattern) and ub_pitch % BLOCK_BYTES and not chip.rules.packed_rows:
        yield Breach(
            "packed rows",
            f"DataCopyPad on {chip.name} starts each row in UB on a 32 B block, but those of {tile.name} are "
            f"{ub_pitch} B apart. It is timed as if it could pack them",
        )
    if gap < 0 and not chip.rules.packed_rows:
        yield split(copy, count, f"the rows of a copy on {chip.name} cannot overlap or run backwards")
    elif copy.aligned:
        yield from _blocks(copy, count, gap, fields)
    elif gap > fields.pad_gap:
        yield split(copy, count, f"DataCopyPad's stride field is at most {fields.pad_gap:,} B, not {gap:,}")
    else:
        yield from _block_count(copy, count, fields)


def _into_l1(copy: Copy, region: Region, fields: Fields) -> Iterator[Breach]:
    (count, length), tensor = region.bursts, region.tensor
    count //= copy.repeats
    if count == 1:
        return
    if tensor.layout.align > 1:  # already in fractals
        if length != tensor.pitch:
            yield from _blocks(copy, count, tensor.pitch - length, fields)
        return
    columns, pitch = (size // tensor.dtype.bytes(1) for size in (length, region.pitch))
    if pitch > fields.nd2nz_pitch:
        limit = f"ND2NZ's pitch field, srcDValue, is at most {fields.nd2nz_pitch:,}, but {tensor.name}'s is {pitch:,}"
        yield split(copy, count * ceil_div(columns, fields.nd2nz_columns), limit)
    elif count > fields.nd2nz_rows or columns > fields.nd2nz_columns:
        limit = f"ND2NZ's nValue and dValue fields are at most {fields.nd2nz_rows:,} and {fields.nd2nz_columns:,}"
        pieces = ceil_div(count, fields.nd2nz_rows) * ceil_div(columns, fields.nd2nz_columns)
        yield split(copy, pieces, f"{limit}, not {count:,} and {columns:,}")


def _blocks(copy: Copy, count: int, gap: int, fields: Fields) -> Iterator[Breach]:
    """DataCopy, whose gaps count 32 B blocks."""
    if gap % BLOCK_BYTES or gap > fields.block_gap * BLOCK_BYTES:
        limit = f"DataCopy's gap field holds up to {fields.block_gap:,} whole blocks of 32 B"
        yield split(copy, count, f"{limit}, but these rows have {gap:,} B between them")
    else:
        yield from _block_count(copy, count, fields)


def _block_count(copy: Copy, count: int, fields: Fields) -> Iterator[Breach]:
    if count > fields.block_count:
        limit = f"a copy's blockCount field is at most {fields.block_count:,}, not {count:,}"
        yield split(copy, ceil_div(count, fields.block_count), limit)
