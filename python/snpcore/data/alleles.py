"""The allele harmoniser: which row of one file is each variant of another, and which way round.

A frame of variants has `chrom pos variant_id a1 a2`, and may have `frequency` (of `a1`) and `n_alleles`
(how many alleles that frequency was counted from; two for one person).
"""

import logging
from dataclasses import dataclass, field, replace
from enum import Enum

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from snpcore.base.arrays import mask_of
from snpcore.base.errors import InputError
from snpcore.data.cohort import Cohort
from snpcore.data.genome import AUTOSOMES, GenomeMap, autosomes_of, plain_names
from snpcore.data.spellings import compare_alleles, trimmed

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

_NO_IDS = [".", "", "NA"]
_CHROMOSOME = 1 << 40  # a place is a chromosome's number times this, plus a position
_NEVER = 30_000  # a number of autosomes under which no numbered chromosome is X
_CROWD = 100  # an id or a position on more rows than this is a placeholder
_STRAY_STRAND = 0.01  # a file lies on one strand if at most this share of its variants lie on the other
_STRAND_ODDS = 100  # the odds at which a frequency settles a strand
_BEYOND_DOUBT = 20  # the log odds at which it overrules the rest of the file
_DRIFT_ALLELES = 60  # populations differ by about as much as samples of this many alleles do
_FREQUENCY_GAP = 0.2
_ORIENTED = (
    10  # so many SNPs, none of them swapped, show that two files agree on which allele is the reference
)
_FEWEST_AUTOSOMES = 18  # the pig's; fewer numbered chromosomes beside X are more likely a subset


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
    `frequency` is that of the target's a1 at each row, which `align_model` alone gives.
    """

    row: Rows
    swapped: Flags
    flipped: Flags
    fate: NDArray[np.int8]
    other_build: bool = False
    frequency: Floats = field(default_factory=lambda: np.zeros(0))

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
    target = with_frequencies(cohort, variants)
    found = align(variants, target)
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
    return replace(found, frequency=np.append(_column(target, "frequency"), np.nan)[found.row])


def with_frequencies(cohort: Cohort, wanted: pl.DataFrame) -> pl.DataFrame:
    """The cohort's variants, with frequencies for those that could be one of `wanted`."""
    table, rows = cohort.variants, np.arange(cohort.variants.height)
    if table.height > 2 * wanted.height:
        near = trimmed(table)["pos"].is_in(trimmed(wanted)["pos"].cast(table["pos"].dtype).implode())
        named = _ids(table).is_in(_ids(wanted).implode())
        rows = np.flatnonzero((near | named).fill_null(False).to_numpy())
    moments = cohort.genotypes.take(variants=rows).moments()
    frequencies, n_alleles = np.full((2, table.height), np.nan)
    frequencies[rows], n_alleles[rows] = moments.mean / 2, 2 * moments.called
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
    pairs = compare_alleles(pairs, variants, target).filter("straight", "complete")
    return _record(found, pairs, np.zeros(pairs.height, bool))


def _align_thoroughly(variants: pl.DataFrame, target: pl.DataFrame) -> Alignment:
    variants, target = trimmed(variants), trimmed(target)
    pairs, other_build = _candidates(variants, target)
    found = Alignment.of_nothing(variants.height, other_build)
    found.fate[pairs["i"]] = _ALLELES
    agreeing = _agreeing(pairs)

    # With no position to tell them apart, the rows of a repeated id could be any variant.
    placed, loose = agreeing.filter("in_place"), agreeing.filter(~pl.col("in_place"))
    found.fate[loose["i"]] = _REPEATED
    loose = loose.filter(pl.col("i").is_unique(), pl.col("j").is_unique() | ~pl.col("complete"))

    called = pl.Series(_column(target, "n_alleles") != 0)
    found.fate[pairs["i"].filter(~called.gather(pairs["j"]))] = _UNCALLED
    pairs = pl.concat([placed, loose])
    pairs = _best(pairs.filter(called.gather(pairs["j"])))
    found.fate[pairs["i"]] = _AMBIGUOUS
    flipped, known = _strands(pairs, variants, target)
    return _record(found, pairs.filter(known), flipped[known])


def _agreeing(pairs: pl.DataFrame) -> pl.DataFrame:
    """The pairs whose alleles agree, in a way that the rest of the file bears out."""
    straight, complete, indel, swapped = (
        pairs[name].to_numpy() for name in ("straight", "complete", "indel", "straight_swapped")
    )
    flipped = pairs["turned"].to_numpy() & ~straight
    # In a file on one strand, a lone allele that fits only when flipped is a third one.
    if complete.any():
        one_strand = (straight & complete).any() and not (flipped & complete).any()
    else:
        one_strand = flipped.sum() <= _STRAY_STRAND * straight.sum()
    # A>AT and AT>A are two variants, unless either file may have exchanged its alleles.
    snps = straight & complete & ~indel
    oriented = snps.sum() >= _ORIENTED and not swapped[snps].any()
    return pairs.filter((straight & ~(indel & swapped & oriented)) | (flipped & (not one_strand)))


def _best(pairs: pl.DataFrame) -> pl.DataFrame:
    """One pair for each variant."""
    rival = pl.Series(np.bincount(pairs["i"].to_numpy()) > 1).gather(pairs["i"])
    merits = [
        *map(pl.col, ("in_place", "complete", "straight")),
        ~pl.col("straight_swapped") | ~pl.col("indel"),
    ]
    merits += [pl.col("same_id"), ~pl.col("straight_swapped")]
    ranked = pairs.filter(rival).sort("i", *merits, "j", descending=[False, *[True] * len(merits), False])
    return pl.concat([pairs.filter(~rival), ranked.filter(pl.col("i").is_first_distinct())], rechunk=True)


def _candidates(variants: pl.DataFrame, target: pl.DataFrame) -> tuple[pl.DataFrame, bool]:
    """The pairs that share a place or an id, so far as each is to be trusted, and whether builds differ."""
    ours, theirs = places(variants, target)
    by_place = _sharing_place(ours, theirs)
    i, j = (by_place[name].to_numpy().astype(np.intp) for name in "ij")

    def alike(our_ids: pl.Series, their_ids: pl.Series) -> Flags:
        named = our_ids.is_not_null() & ~our_ids.hash().is_in(pl.Series(_NO_IDS).hash().implode())
        return (our_ids.hash().to_numpy()[i] == their_ids.hash().to_numpy()[j]) & named.to_numpy()[i]

    # Ids are cleaned and searched only if some variant is not at its place under its own id.
    same_id, by_id = (
        alike(*(frame["variant_id"].cast(pl.String) for frame in (variants, target))),
        by_place[:0],
    )
    if not (confirmed := mask_of(i[same_id], variants.height)).all():
        our_ids, their_ids = _ids(variants), _ids(target)
        confirmed = mask_of(i[same_id := alike(our_ids, their_ids)], variants.height)
        by_id = _sharing_id(our_ids.set(pl.Series(confirmed), None), their_ids)
    # Null where either is unplaced. One id at one position is together, whatever its chromosome is called.
    together = ours.gather(by_id["i"]) % _CHROMOSOME == theirs.gather(by_id["j"]) % _CHROMOSOME
    pairs = pl.concat(
        [
            by_place.with_columns(same_id=same_id, in_place=True),
            by_id.with_columns(same_id=True, in_place=False),
        ]
    )
    pairs = compare_alleles(pairs, variants, target)

    def among(chosen: pl.DataFrame) -> Flags:
        return np.bincount(chosen["i"], minlength=variants.height) > 0

    in_place = among(pairs.filter("in_place", pl.col("straight") | pl.col("turned")))
    confirmed |= among(by_id.filter(together))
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
    if not ambiguous.any():
        return ~straight, np.ones_like(straight)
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
    if "@" in (ids.str.join().item() or ""):
        ids = ids.str.replace(r"@[^:@]+:-?\d+:.*$", "")
    if not (ids.str.len_bytes() <= max(map(len, _NO_IDS))).any():
        return ids
    return ids.set(ids.is_in(_NO_IDS).fill_null(False), None)


def places(*frames: pl.DataFrame) -> list[pl.Series]:
    """Chromosome and position as one number that means the same in each frame; null if unplaced."""
    genomes = [
        frame.select(pl.col("chrom").cast(pl.String), pl.col("pos").cast(pl.Int64)) for frame in frames
    ]
    spelled = [set(genome["chrom"].rle().struct.field("value").fill_null("0").unique()) for genome in genomes]
    if (autosomes := next(filter(None, map(autosomes_of, frames)), None) or _autosomes(spelled)) is not None:
        genomes = [genome.with_columns(pl.lit(autosomes, pl.Int16).alias(AUTOSOMES)) for genome in genomes]
    codes = {"X": 0, "XY": 0, "PAR1": 0, "PAR2": 0}
    places = []
    for genome in map(GenomeMap, genomes):
        start = _CHROMOSOME * np.array(
            [codes.setdefault(name, len(codes)) for name in genome.names], np.int64
        )
        places.append(pl.Series(start[genome.chromosome] + genome.pos).set(pl.Series(~genome.placed), None))
    return places


def _autosomes(spelled: list[set[str]]) -> int | None:
    """The species' number of autosomes, where the chromosome names of one file show it for the others."""
    plain = [set(plain_names(list(names), _NEVER).values()) for names in spelled]
    numbers = [{int(name) for name in names if name.isdecimal()} - {0} for names in plain]
    highest = max(set().union(*numbers), default=0)
    for names, own in zip(plain, numbers, strict=True):
        # PLINK numbers X, Y, XY and MT on from the last autosome.
        if "X" in names and len(own) >= _FEWEST_AUTOSOMES and max(own) == len(own) >= highest - 4:
            return len(own)
    # If one side has an autosome 23, then 23 is not X on a side that shows fewer chromosomes either.
    many = any({"23", "24"} & set(plain_names(list(names)).values()) for names in spelled)
    return _NEVER if many else None


def _keyed(keys: pl.Series, row: str) -> pl.DataFrame:
    return keys.to_frame("key").with_row_index(row).drop_nulls()


def _sharing_place(ours: pl.Series, theirs: pl.Series) -> pl.DataFrame:
    """The pairs of rows that share a number which is neither null nor a placeholder."""
    left, right = _uncrowded(_keyed(ours, "i")), _uncrowded(_keyed(theirs, "j"))
    wanted, keys = left["key"].to_numpy(), right["key"].to_numpy()
    first = np.searchsorted(keys, wanted)
    # A search costs most, so the end of each run of equal keys is looked up instead.
    ends = np.flatnonzero(np.append(keys[1:] != keys[:-1], True)) + 1
    end = np.append(np.repeat(ends, np.diff(ends, prepend=0)), 0)[first]
    number = np.where(np.append(keys, 0)[first] == wanted, np.maximum(end - first, 0), 0) * (
        first < len(keys)
    )
    rows = np.repeat(first - (np.cumsum(number) - number), number) + np.arange(number.sum())
    return pl.DataFrame({"i": np.repeat(left["i"].to_numpy(), number), "j": right["j"].to_numpy()[rows]})


def _sharing_id(ours: pl.Series, theirs: pl.Series) -> pl.DataFrame:
    """As `_sharing_place`, for text."""
    if ours.count() < len(theirs) / 4:
        theirs = (
            theirs.set(~theirs.is_in(ours.drop_nulls().implode()).fill_null(False), None)
            if ours.count()
            else theirs[:0]
        )
    pairs = _sharing_place(
        *(ids.hash().set(ids.is_null(), None).reinterpret(signed=True) for ids in (ours, theirs))
    )
    return pairs.filter(ours.gather(pairs["i"]) == theirs.gather(pairs["j"]))


def _uncrowded(keyed: pl.DataFrame) -> pl.DataFrame:
    """The rows in the order of their keys, without those of a placeholder."""
    keyed = keyed if keyed["key"].is_sorted() else keyed.sort("key")
    keys = keyed["key"].to_numpy()
    crowded = pl.Series(keys[_CROWD:][keys[_CROWD:] == keys[:-_CROWD]])
    return keyed.filter(~pl.col("key").is_in(crowded.implode())) if len(crowded) else keyed
