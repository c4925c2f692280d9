"""The allele harmoniser: which row of one file is each variant of another, and which way round.

A frame of variants has `chrom pos variant_id a1 a2`, and may have `frequency` (of `a1`) and `n_alleles`
(how many alleles that frequency was counted from; two for one person).
"""

import logging
from dataclasses import dataclass
from enum import Enum

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from snpcore.base.errors import InputError
from snpcore.data.cohort import Cohort
from snpcore.data.genome import GenomeMap, plain_names
from snpcore.data.genotypes import frequency

log = logging.getLogger("snpcore")

Flags = NDArray[np.bool_]
Rows = NDArray[np.int64]
Floats = NDArray[np.float64]

FATES = {
    "matched": "matched",
    "absent": "absent",
    "alleles": "with other alleles",
    "repeated": "with a repeated id",
    "ambiguous": "A/T or C/G of unknown strand",
    "uncalled": "called in nobody",
}
_MATCHED, _ABSENT, _ALLELES, _REPEATED, _AMBIGUOUS, _UNCALLED = range(len(FATES))

_UNSEEN_ALLELES = ["0", ".", ""]
_NO_IDS = [".", "", "NA"]
_CROWD = 100  # an id or a position on more rows than this is a placeholder
_STRAY_STRAND = 0.01  # a file lies on one strand if at most this share of its variants lie on the other
_STRAND_ODDS = 100  # the odds at which a frequency settles a strand
_BEYOND_DOUBT = 20  # the log odds at which it overrules the rest of the file
_DRIFT_ALLELES = 60  # populations differ by about as much as samples of this many alleles do
_FREQUENCY_GAP = 0.2


class Policy(Enum):
    """How variants are matched.

    `SMR` is the SMR program's way: by id alone, the first row of a repeated id, and no strand flips.
    `THOROUGH` matches by position and alleles or else by id, on either strand.
    """

    SMR = "smr"
    THOROUGH = "thorough"


@dataclass(frozen=True)
class Alignment:
    """For each variant, its `row` in the target (-1 if dropped) and its `fate` (an index into `FATES`).

    `swapped` says that the variant's a1 is the target's a2: negate an effect, or count 2 - dosage.
    `flipped` says that the target spells it on the other strand, which `swapped` already allows for.
    With `other_build`, ids agree but positions do not, and variants were matched by id alone.
    """

    row: Rows
    swapped: Flags
    flipped: Flags
    fate: NDArray[np.int8]
    other_build: bool = False

    @classmethod
    def of_nothing(cls, n: int, other_build: bool = False) -> Alignment:
        """The alignment of n variants that are all absent."""
        swapped, flipped = np.zeros((2, n), bool)
        return cls(np.full(n, -1), swapped, flipped, np.full(n, _ABSENT, np.int8), other_build)

    @property
    def matched(self) -> Flags:
        return self.row >= 0

    @property
    def counts(self) -> dict[str, int]:
        """How many variants met each fate, and how many of the matched are swapped and flipped."""
        fates = dict(zip(FATES, np.bincount(self.fate, minlength=len(FATES)).tolist(), strict=True))
        return {**fates, "swapped": int(self.swapped.sum()), "flipped": int(self.flipped.sum())}

    def summary(self) -> str:
        """The counts in one line."""
        counts = self.counts
        text = f"{counts['matched']:,} of {len(self.row):,} variants matched"
        turned = {"swapped": "with alleles swapped", "flipped": "on the other strand"}
        if how := [f"{counts[key]:,} {words}" for key, words in turned.items() if counts[key]]:
            text += f" ({', '.join(how)})"
        lost = [
            f"{counts[key]:,} {words}" for key, words in FATES.items() if key != "matched" and counts[key]
        ]
        return text + (f"; dropped {', '.join(lost)}" if lost else "")


def align(variants: pl.DataFrame, target: pl.DataFrame, policy: Policy = Policy.THOROUGH) -> Alignment:
    """Find each of `variants` in `target`. Letter case is ignored in alleles.

    Under `THOROUGH`, an unseen allele (`0` or `.`) agrees with any. A/T and C/G variants take the strand
    of the rest of the file if it has one, else the strand that their frequencies show, else are dropped.
    """
    if variants.is_empty() or target.is_empty():
        return Alignment.of_nothing(variants.height)
    return _align_ids(variants, target) if policy is Policy.SMR else _align_thoroughly(variants, target)


def align_model(
    variants: pl.DataFrame,
    weight: ArrayLike,
    cohort: Cohort,
    *,
    min_weight: float = 0.75,
    other_build: bool = False,
) -> Alignment:
    """Find a model's `variants` in a cohort that it is to score, or refuse.

    `weight` is each variant's share of the model, on any scale. The cohort is refused if it lies on another
    build, unless `other_build` allows matching by id alone, or if it holds under `min_weight` of the weight.
    Rows index `cohort.variants`; a variant that nobody has a call for counts as missing.
    """
    if not 0 <= min_weight <= 1:
        raise InputError(f"--min-weight is a share from 0 to 1, not {min_weight}")
    found = align(variants, with_frequencies(cohort, variants))
    if found.other_build and not other_build:
        raise InputError(
            "the genotypes are on another genome build than the model: variant ids agree but positions do "
            "not; give a chain file (--chain), or match by id alone (--other-build)"
        )
    share = np.abs(np.asarray(weight, dtype=np.float64))
    present = share[found.matched].sum() / share.sum() if share.sum() > 0 else 1.0
    if present < min_weight - 1e-9:
        raise InputError(
            f"the genotypes hold {np.floor(present * 1000) / 10:g}% of the model's weight, under the "
            f"{min_weight * 100:g}% needed ({found.summary()}); impute them, give a chain file (--chain) if "
            "they are on another build, or lower --min-weight"
        )
    log.info("%s; %.1f%% of the model's weight is present", found.summary(), 100 * present)
    return found


def with_frequencies(cohort: Cohort, wanted: pl.DataFrame) -> pl.DataFrame:
    """The cohort's variants, with frequencies for those that could be one of `wanted`."""
    table, rows = cohort.variants, np.arange(cohort.variants.height)
    if table.height > 2 * wanted.height:
        near = table["pos"].is_in(wanted["pos"].cast(table["pos"].dtype).implode())
        named = table["variant_id"].is_in(_ids(wanted).implode())
        rows = np.flatnonzero((near | named).fill_null(False).to_numpy())
    counts = cohort.genotypes.take(variants=rows).counts()
    frequencies, n_alleles = np.full((2, table.height), np.nan)
    frequencies[rows], n_alleles[rows] = frequency(counts), 2 * counts[:, :3].sum(axis=1)
    return table.with_columns(frequency=frequencies, n_alleles=n_alleles)


# From here on, `pairs` is a frame of possible matches: row `i` of the variants with row `j` of the target.


def _align_ids(variants: pl.DataFrame, target: pl.DataFrame) -> Alignment:
    found = Alignment.of_nothing(variants.height)
    ours = _keyed(_ids(variants), "i")
    first = ours.unique("key", keep="first")
    found.fate[ours["i"]] = _REPEATED
    found.fate[first["i"]] = _ABSENT
    pairs = first.join(_keyed(_ids(target), "j").unique("key", keep="first"), on="key")
    found.fate[pairs["i"]] = _ALLELES
    pairs = _compare_alleles(pairs, variants, target).filter("straight", "complete")
    return _record(found, pairs, np.zeros(pairs.height, bool))


def _align_thoroughly(variants: pl.DataFrame, target: pl.DataFrame) -> Alignment:
    pairs, other_build = _candidates(variants, target)
    found = Alignment.of_nothing(variants.height, other_build)
    found.fate[pairs["i"]] = _ALLELES
    whole = pairs.filter("complete")
    one_strand = whole["straight"].any() and not (whole["turned"] & ~whole["straight"]).any()
    # Where no whole pair of alleles is flipped, a lone allele that fits only when flipped is a third one.
    agreeing = pairs.filter(pl.col("straight") | (pl.col("turned") & (not one_strand)))

    # With no position to tell them apart, the rows of a repeated id could be any variant.
    placed, loose = agreeing.filter("in_place"), agreeing.filter(~pl.col("in_place"))
    found.fate[loose["i"]] = _REPEATED
    loose = loose.filter(pl.col("i").is_unique(), pl.col("j").is_unique() | ~pl.col("complete"))

    called = pl.Series(_column(target, "n_alleles") != 0)
    found.fate[pairs.filter(~called.gather(pairs["j"]))["i"]] = _UNCALLED
    pairs = pl.concat([placed, loose])
    merits = [*map(pl.col, ("in_place", "complete", "straight", "same_id")), ~pl.col("straight_swapped")]
    pairs = (
        pairs.filter(called.gather(pairs["j"]))
        .sort("i", *merits, "j", descending=[False, *[True] * len(merits), False])
        .filter(pl.col("i").is_first_distinct())
    )
    found.fate[pairs["i"]] = _AMBIGUOUS
    flipped, known = _strands(pairs, variants, target)
    return _record(found, pairs.filter(known), flipped[known])


def _candidates(variants: pl.DataFrame, target: pl.DataFrame) -> tuple[pl.DataFrame, bool]:
    """The pairs that share a place or an id, so far as each is to be trusted, and whether builds differ."""
    ours, theirs = places(variants, target)
    our_ids, their_ids = _ids(variants), _ids(target)
    by_id = _sharing(our_ids, their_ids).with_columns(same_id=True)
    together = ours.gather(by_id["i"]) == theirs.gather(by_id["j"])  # null where either is unplaced
    by_place = _sharing(ours, theirs)
    same_id = our_ids.gather(by_place["i"]) == their_ids.gather(by_place["j"])
    pairs = pl.concat(
        [
            by_place.with_columns(same_id=same_id.fill_null(False), in_place=True),
            by_id.filter(~together.fill_null(False)).with_columns(in_place=False),
        ]
    )
    pairs = _compare_alleles(pairs, variants, target)

    def among(chosen: pl.DataFrame) -> Flags:
        return np.bincount(chosen["i"], minlength=variants.height) > 0

    in_place = among(pairs.filter("in_place", pl.col("straight") | pl.col("turned")))
    confirmed = among(by_id.filter(together))
    moved = among(by_id.filter(~together)) & ~confirmed
    if (moved & ~in_place).sum() > in_place.sum():
        return pairs.filter("same_id"), True
    # Ids such as row numbers name other variants in the other file, and then only positions count.
    misleading_ids = (moved & in_place).sum() > 0.05 * confirmed.sum()
    return (pairs.filter("in_place") if misleading_ids else pairs), False


def _strands(pairs: pl.DataFrame, variants: pl.DataFrame, target: pl.DataFrame) -> tuple[Flags, Flags]:
    """Which pairs lie on opposite strands, and for which that is known."""
    straight, turned = pairs["straight"].to_numpy(), pairs["turned"].to_numpy()
    ambiguous = straight & turned & (pairs["straight_swapped"] != pairs["turned_swapped"]).to_numpy()
    telling = straight != turned
    n_telling, n_flipped = telling.sum(), (~straight).sum()
    # Most files are on the forward strand, so it takes more variants to believe that all are flipped.
    all_straight = n_telling >= 3 and n_flipped <= _STRAY_STRAND * n_telling
    all_flipped = n_telling >= 10 and n_flipped >= (1 - _STRAY_STRAND) * n_telling
    flipped = ~straight | (ambiguous & all_flipped)

    ours = _column(variants, "frequency")[pairs["i"]]
    theirs, n = (_column(target, name)[pairs["j"]] for name in ("frequency", "n_alleles"))
    theirs = np.where(_swapped(pairs, flipped), 1 - theirs, theirs)
    contrary = (ours - 0.5) * (theirs - 0.5) < 0
    log_odds = _strand_log_odds(ours, np.where(contrary, 1 - theirs, theirs), n)
    decisive = log_odds > np.log(_STRAND_ODDS)
    # Variants of known strand show how often a frequency misleads: seldom, unless ancestries differ.
    misleads = ((contrary & decisive & telling).sum() + 0.1) / ((decisive & telling).sum() + 4)
    settled = ambiguous & decisive
    # A file whose strands were mended by alleles alone looks uniform, but its A/T and C/G variants are not:
    # more of their frequencies are contrary than chance allows.
    by_chance = np.maximum(misleads, 1 / (1 + np.exp(log_odds[settled]))).sum()
    borne_out = (contrary & settled).sum() <= 1 + by_chance + 4 * np.sqrt(by_chance)
    if (all_straight or all_flipped) and borne_out:
        stray = ambiguous & contrary & (log_odds > _BEYOND_DOUBT) & (misleads < 0.01)
        return flipped ^ stray, np.ones_like(flipped)
    settled &= misleads < 0.05
    lone_heterozygote = (n == 2) & (theirs == 0.5)  # one copy of each allele, on either strand
    return flipped ^ (settled & contrary), ~ambiguous | settled | lone_heterozygote


def _strand_log_odds(p: Floats, q: Floats, n: Floats) -> Floats:
    """How much likelier a frequency q, counted from n alleles, is under p than under 1 - p; 0 if far from p.

    Odds of 100 need a minor allele frequency under about 0.4 in a large cohort, and under 0.08 in one person.
    """
    effective = 1 / (1 / _DRIFT_ALLELES + np.nan_to_num(1 / n))
    p = p.clip(1e-3, 1 - 1e-3)
    return np.where(np.abs(p - q) <= _FREQUENCY_GAP, effective * (2 * q - 1) * np.log(p / (1 - p)), 0)


def _swapped(pairs: pl.DataFrame, flipped: Flags) -> Flags:
    return np.where(flipped, pairs["turned_swapped"], pairs["straight_swapped"])


def _record(found: Alignment, pairs: pl.DataFrame, flipped: Flags) -> Alignment:
    i = pairs["i"].to_numpy()
    found.row[i], found.fate[i] = pairs["j"], _MATCHED
    found.swapped[i], found.flipped[i] = _swapped(pairs, flipped), flipped
    return found


def _column(frame: pl.DataFrame, name: str) -> Floats:
    return frame[name].cast(pl.Float64).to_numpy() if name in frame else np.full(frame.height, np.nan)


def _ids(frame: pl.DataFrame) -> pl.Series:
    """The ids as their file gave them: `read` makes a repeated id unique with `@chrom:pos:a2:a1`."""
    ids = frame["variant_id"].cast(pl.String)
    if ids.str.contains("@", literal=True).any():
        ids = ids.str.replace(r"@[^:@]+:-?\d+:.*$", "")
    return ids.set(ids.is_in(_NO_IDS).fill_null(False), None)


def places(*frames: pl.DataFrame) -> list[pl.Series]:
    """Chromosome and position as one number that means the same in each frame; null if unplaced."""
    spelled = [frame["chrom"].cast(pl.String).fill_null("0") for frame in frames]
    plain = [plain_names(chrom.unique().to_list()) for chrom in spelled]
    if any(name in {"23", "24"} for names in plain for name in names.values()):
        # One side has that many autosomes, so 23 is not X on the side that shows fewer chromosomes either.
        plain = [plain_names([name for names in plain for name in names])] * len(frames)
    codes = {"X": 0, "XY": 0, "PAR1": 0, "PAR2": 0}
    places = []
    for frame, chrom, names in zip(frames, spelled, plain, strict=True):
        code = {name: codes.setdefault(short, len(codes)) for name, short in names.items()}
        genome = GenomeMap(pl.DataFrame({"chrom": chrom, "pos": frame["pos"].cast(pl.Int64)}))
        number = chrom.replace_strict(code, return_dtype=pl.Int64).to_numpy()
        places.append(pl.Series((number << 40) + genome.pos).set(pl.Series(~genome.placed), None))
    return places


def _keyed(keys: pl.Series, row: str) -> pl.DataFrame:
    return keys.to_frame("key").with_row_index(row).drop_nulls()


def _sharing(ours: pl.Series, theirs: pl.Series) -> pl.DataFrame:
    """The pairs of rows that share a key which is neither null nor a placeholder."""
    left, right = (_keyed(*side).with_columns(pl.col("key").hash()) for side in ((ours, "i"), (theirs, "j")))
    if right.height > 4 * left.height:
        right = right.join(left, on="key", how="semi")
    pairs = _uncrowded(left).join(_uncrowded(right), on="key").select("i", "j")
    return pairs.filter(ours.gather(pairs["i"]) == theirs.gather(pairs["j"]))


def _uncrowded(keyed: pl.DataFrame) -> pl.DataFrame:
    keys = np.sort(keyed["key"].to_numpy())
    crowded = pl.Series(keys[_CROWD:][keys[_CROWD:] == keys[:-_CROWD]])
    return keyed.filter(~pl.col("key").is_in(crowded.implode())) if len(crowded) else keyed


def _compare_alleles(pairs: pl.DataFrame, variants: pl.DataFrame, target: pl.DataFrame) -> pl.DataFrame:
    """Add whether the alleles agree as written (`straight`) and on the other strand (`turned`), whether
    they are then swapped, and whether all four were seen (`complete`)."""
    sides = ((variants, pairs["i"]), (target, pairs["j"]))
    written = pl.concat([f[name].gather(rows).cast(pl.String) for f, rows in sides for name in ("a1", "a2")])
    written = written.fill_null("")
    spellings = pl.concat([pl.Series(["I", "D"]), written.unique()]).unique(maintain_order=True)
    upper = spellings.str.to_uppercase()
    opposite = upper.str.reverse().str.replace_many(list("ACGT"), list("TGCA"))
    opposite = opposite.zip_with(upper.str.contains("^[ACGT]+$"), upper)
    both = pl.concat([upper, opposite])
    # Alleles become numbers from 1, and 0 is an allele that was not seen.
    forward, reverse = (both.rank("dense") * ~both.is_in(_UNSEEN_ALLELES)).to_numpy().reshape(2, -1)
    a1, a2, b1, b2 = written.cast(pl.Enum(spellings)).to_physical().to_numpy().reshape(4, -1)
    if written.is_in(["I", "D"]).any():
        (a1, a2), (b1, b2) = _as_lettered(a1, a2, b1, b2, upper), _as_lettered(b1, b2, a1, a2, upper)
    a1, a2 = forward[a1], forward[a2]

    def pairs_up(x1: NDArray, x2: NDArray) -> Flags:
        first, second = (a1 == x1) & (a1 > 0), (a2 == x2) & (a2 > 0)
        return first & (second | (a2 == 0) | (x2 == 0)) | second & ((a1 == 0) | (x1 == 0))

    for name, code in (("straight", forward), ("turned", reverse)):
        same, crossed = pairs_up(code[b1], code[b2]), pairs_up(code[b2], code[b1])
        pairs = pairs.with_columns(**{name: same | crossed, f"{name}_swapped": crossed & ~same})
    return pairs.with_columns(complete=(a1 > 0) & (a2 > 0) & (forward[b1] > 0) & (forward[b2] > 0))


def _as_lettered(x1: Rows, x2: Rows, y1: Rows, y2: Rows, spellings: pl.Series) -> tuple[Rows, Rows]:
    """An indel x as I (its longer allele, row 0 of `spellings`) and D (row 1), where y is written so."""
    length = (spellings.str.len_bytes() * ~spellings.is_in(_UNSEEN_ALLELES)).to_numpy()
    indel = (np.minimum(y1, y2) < 2) & (length[x1] != length[x2]) & (length[x1] > 0) & (length[x2] > 0)
    return np.where(indel, length[x1] < length[x2], x1), np.where(indel, length[x2] < length[x1], x2)
