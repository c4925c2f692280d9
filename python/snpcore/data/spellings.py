"""Whether two files' alleles are the same ones, however each spells them."""

import numpy as np
import polars as pl

from snpcore.base.arrays import Array

_UNSEEN_ALLELES = ["0", ".", "", "<NON_REF>", "<*>"]
_SINGLE = ["I", "D", *map(chr, range(128))]  # an array's insertion and deletion, then every one-letter allele


def trimmed(frame: pl.DataFrame) -> pl.DataFrame:
    """Variants without the bases that pad both alleles, as at a site of several: AT>ATT is A>AT."""
    alleles = pl.col("a1", "a2").cast(pl.String)
    rows = frame.select(pl.all_horizontal(alleles.str.len_bytes() > 1).arg_true()).to_series()
    if rows.is_empty():
        return frame
    padded = frame.select("pos", alleles)[rows].with_columns(alleles.str.to_uppercase(), row=rows)
    padded = padded.filter(pl.all_horizontal(alleles.str.contains("^[ACGTN]+$")))
    if padded.is_empty():
        return frame
    plain = []
    for pos, a1, a2, _ in padded.iter_rows():
        end = _shared_start(a1[::-1], a2[::-1])
        a1, a2 = a1[: len(a1) - end], a2[: len(a2) - end]
        start = _shared_start(a1, a2)
        plain.append((pos + start if pos and pos > 0 else pos, a1[start:], a2[start:]))
    columns = zip(frame.select("pos", alleles), zip(*plain, strict=True), strict=True)
    return frame.with_columns(column.clone().scatter(padded["row"], values) for column, values in columns)


def _shared_start(a: str, b: str) -> int:
    """How many bases both begin with, if each keeps one."""
    most = min(len(a), len(b)) - 1
    return next((place for place in range(most) if a[place] != b[place]), most)


def _numbered(written: pl.Series) -> tuple[Array, pl.Series]:
    """Each allele's row among some spellings, which begin with `_SINGLE`."""
    letter = written.cast(pl.Binary).bin.reinterpret(dtype=pl.UInt8)
    rows = np.array([_SINGLE.index(chr(byte)) for byte in range(128)], np.int32)[
        letter.fill_null(0).to_numpy()
    ]
    longer = written.filter(letter.is_null()).fill_null("")
    spellings = longer.unique()
    if len(longer):
        places = longer.cast(pl.Enum(spellings)).to_physical().to_numpy().astype(np.int32)
        rows[letter.is_null().to_numpy()] = len(_SINGLE) + places
    return rows, pl.concat([pl.Series(_SINGLE), spellings])


def compare_alleles(pairs: pl.DataFrame, variants: pl.DataFrame, target: pl.DataFrame) -> pl.DataFrame:
    """Add whether the alleles agree as written (`straight`) and on the other strand (`turned`), whether
    they are then swapped, whether all four were seen (`complete`), and whether both are an `indel`.

    `pairs` holds a row `i` of the variants and a row `j` of the target.
    """
    # Gathering text costs more than numbering it, unless few of a frame's rows are wanted.
    sides = [
        (frame[rows], slice(None))
        if 8 * len(rows) < frame.height
        else (frame, rows.to_numpy().astype(np.intp))
        for frame, rows in (
            (variants.select("a1", "a2"), pairs["i"]),
            (target.select("a1", "a2"), pairs["j"]),
        )
    ]
    columns = [(column.cast(pl.String), rows) for frame, rows in sides for column in frame]
    numbers, spellings = _numbered(pl.concat([column for column, _ in columns]))
    parts = np.split(numbers, np.cumsum([len(column) for column, _ in columns[:-1]]))
    a1, a2, b1, b2 = (part[rows] for part, (_, rows) in zip(parts, columns, strict=True))
    upper = spellings.str.to_uppercase()
    opposite = upper.str.reverse().str.replace_many(list("ACGT"), list("TGCA"))
    opposite = opposite.zip_with(upper.str.contains("^[ACGT]+$"), upper)
    both = pl.concat([upper, opposite])
    # Alleles become numbers from 1, and 0 is an allele that was not seen.
    forward, reverse = (both.rank("dense") * ~both.is_in(_UNSEEN_ALLELES)).to_numpy().reshape(2, -1)
    length = upper.str.len_bytes().to_numpy()
    indel = (length[a1] != length[a2]) & (length[b1] != length[b2])
    if (numbers < 2).any():
        (a1, a2), (b1, b2) = _as_lettered(a1, a2, b1, b2, upper), _as_lettered(b1, b2, a1, a2, upper)
    a1, a2 = forward[a1], forward[a2]
    seen1, seen2 = a1 > 0, a2 > 0

    def pairs_up(x1: Array, x2: Array) -> Array:
        first, second = (a1 == x1) & seen1, (a2 == x2) & seen2
        return first & (second | ~seen2 | (x2 == 0)) | second & (~seen1 | (x1 == 0))

    complete = seen1 & seen2 & (forward[b1] > 0) & (forward[b2] > 0)
    found = {"complete": complete, "indel": indel & complete}
    for name, code in (("straight", forward), ("turned", reverse)):
        x1, x2 = code[b1], code[b2]
        same, crossed = pairs_up(x1, x2), pairs_up(x2, x1)
        found |= {name: same | crossed, f"{name}_swapped": crossed & ~same}
    return pairs.hstack(pl.DataFrame(found))


def _as_lettered(x1: Array, x2: Array, y1: Array, y2: Array, spellings: pl.Series) -> tuple[Array, Array]:
    """An indel x as I (its longer allele, row 0 of `spellings`) and D (row 1), where y is written so."""
    length = (spellings.str.len_bytes() * ~spellings.is_in(_UNSEEN_ALLELES)).to_numpy()
    indel = (np.minimum(y1, y2) < 2) & (length[x1] != length[x2]) & (length[x1] > 0) & (length[x2] > 0)
    return np.where(indel, length[x1] < length[x2], x1), np.where(indel, length[x2] < length[x1], x2)
