import numpy as np
import polars as pl
import pytest
from snpcore.base.errors import InputError
from snpcore.data.alleles import FATES, Policy, align, align_model
from snpcore.data.cohort import Cohort
from snpcore.data.genotypes import Genotypes

COMPLEMENT = dict(zip("ACGT", "TGCA", strict=True))
SCHEMA = {"chrom": pl.String, "pos": pl.Int64, "variant_id": pl.String, "a1": pl.String, "a2": pl.String}


def frame(*lines):
    rows = [line.split() for line in lines]
    return pl.DataFrame([(c, int(p), *rest) for c, p, *rest in rows], schema=SCHEMA, orient="row")


def fates(found):
    return [list(FATES)[code] for code in found.fate]


def panel(n=600, seed=0):
    rng = np.random.default_rng(seed)
    alleles = np.array([rng.choice(list("ACGT"), 2, replace=False) for _ in range(n)])
    return pl.DataFrame(
        {
            "chrom": np.sort(rng.integers(1, 23, n)).astype(str),
            "pos": 1000 * np.arange(1, n + 1),
            "variant_id": [f"rs{k}" for k in range(n)],
            "a1": alleles[:, 0],
            "a2": alleles[:, 1],
            "frequency": rng.uniform(0.02, 0.98, n),
        }
    )


def rewritten(variants, swap, flip):
    def allele(own, other):
        chosen = pl.when(pl.Series(swap)).then(other).otherwise(own)
        return pl.when(pl.Series(flip)).then(chosen.replace(COMPLEMENT)).otherwise(chosen)

    frequency = variants["frequency"].to_numpy()
    return variants.with_columns(
        a1=allele("a1", "a2"), a2=allele("a2", "a1"), frequency=np.where(swap, 1 - frequency, frequency)
    )


def palindromic(variants):
    return (variants["a1"].replace(COMPLEMENT) == variants["a2"]).to_numpy()


def test_smr_policy_uses_ids_alone_and_never_flips():
    ours = frame("1 1 a A G", "1 2 b A G", "1 3 c A G", "1 4 d A T", "1 5 e A G", "1 6 a A G", "1 7 f A G")
    theirs = frame("9 9 b g a", "1 1 a A G", "1 3 c T C", "1 4 d T A", "1 5 x A G", "1 7 f 0 G", "9 9 b A G")
    found = align(ours, theirs, Policy.SMR)
    assert found.row.tolist() == [1, 0, -1, 3, -1, -1, -1]
    assert found.swapped.tolist() == [False, True, False, True, False, False, False]
    assert fates(found) == ["matched", "matched", "alleles", "matched", "absent", "repeated", "alleles"]
    assert found.summary() == (
        "3 of 7 variants matched (2 with alleles swapped); "
        "dropped 1 absent, 2 with other alleles, 1 with a repeated id"
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("flip_share", [0, 1, 0.4])
@pytest.mark.parametrize("ids", ["same", "dots", "other", "shuffled"])
def test_any_rewriting_of_a_file_is_undone(seed, flip_share, ids):
    rng = np.random.default_rng(seed)
    ours = panel(seed=seed)
    swap, flip, order = rng.random(600) < 0.3, rng.random(600) < flip_share, rng.permutation(600)
    names = {
        "same": pl.col("variant_id"),
        "dots": pl.lit("."),
        "other": "x" + pl.col("variant_id"),
        "shuffled": pl.col("variant_id").shuffle(seed),
    }
    theirs = rewritten(ours, swap, flip).with_columns(chrom="chr" + pl.col("chrom"), variant_id=names[ids])
    found = align(ours, theirs[order])
    kept = found.matched
    assert (order[found.row[kept]] == np.flatnonzero(kept)).all()
    assert (found.swapped[kept] == swap[kept]).all() and (found.flipped[kept] == flip[kept]).all()
    undecidable = palindromic(ours) & (abs(ours["frequency"].to_numpy() - 0.5) < 0.1) & (flip_share == 0.4)
    assert kept[~undecidable].all()
    assert found.counts["ambiguous"] == (~kept).sum() >= undecidable.sum() * 0.8


def test_ambiguous_variants_are_dropped_when_nothing_settles_them():
    ours = panel()
    theirs = rewritten(ours, np.zeros(600, bool), np.arange(600) % 2 == 0).drop("frequency")
    assert (align(ours, theirs).matched == ~palindromic(ours)).all()


def test_frequencies_overrule_a_file_that_only_looks_uniform():
    ours = panel()
    flip = palindromic(ours) & (np.arange(600) % 2 == 0)
    found = align(ours, rewritten(ours, np.zeros(600, bool), flip))
    assert not found.swapped.any() and (found.flipped == flip & found.matched).all()


def test_one_stray_variant_in_a_uniform_file_is_turned():
    ours = panel()
    flip = np.arange(600) == np.flatnonzero(palindromic(ours) & (ours["frequency"] < 0.2).to_numpy())[0]
    found = align(ours, rewritten(ours, np.zeros(600, bool), flip))
    assert found.matched.all() and not found.swapped.any() and (found.flipped == flip).all()


def test_a_persons_rare_homozygotes_never_overrule_their_file():
    ours = panel()
    for dosages in drawn(ours, 150):
        found = align(ours, ours.with_columns(frequency=dosages / 2, n_alleles=2))
        assert found.matched.all() and not found.swapped.any()


def test_another_ancestry_does_not_overrule_a_uniform_file():
    ours = panel(3000)
    p, drift = ours["frequency"].to_numpy(), 1 / 0.15 - 1
    found = align(
        ours, ours.with_columns(frequency=np.random.default_rng(1).beta(p * drift, (1 - p) * drift))
    )
    assert found.matched.all() and not found.swapped.any()


def test_split_multiallelic_sites_and_indels_pair_by_alleles():
    ours = frame("1 5 rs1 C G", "1 5 rs1 A G", "1 9 . AT A", "1 9 . A AT", "1 20 x A C", "1 30 y A C")
    theirs = frame("1 5 rs1 A G", "1 5 rs1 C G", "1 9 . A AT", "1 9 . AT A", "1 20 x A C", "1 30 y A C")
    found = align(ours, theirs)
    assert found.row.tolist() == [1, 0, 3, 2, 4, 5] and not found.swapped.any()


def test_unplaced_variants_match_by_id_unless_it_is_repeated():
    ours = frame("0 0 a A G", "1 -9 b A G", "1 7 c A G", "0 0 . A G", "0 0 d A G")
    theirs = frame("0 0 . A G", "0 0 c G A", "2 5 a A G", "0 0 b A G", "0 0 d A G", "0 0 d A G")
    found = align(ours, theirs)
    assert found.row.tolist() == [2, 3, 1, -1, -1]
    assert fates(found)[3:] == ["absent", "repeated"] and not found.other_build


def test_unseen_alleles_agree_with_any_but_a_third_allele_does_not():
    ours = frame("1 1 a A G", "1 2 b A G", "1 3 c A G", "1 4 d A G", "1 5 e A G", "1 6 f A T", "1 7 g A G")
    theirs = frame("1 1 a 0 G", "1 2 b . A", "1 3 c 0 0", "1 4 d 0 C", "1 5 e A G", "1 6 f 0 A", "1 7 g A 0")
    found = align(ours, theirs)
    assert found.row.tolist() == [0, 1, -1, -1, 4, 5, 6]
    assert found.swapped.tolist() == [False, True, False, False, False, True, False]


def test_an_arrays_i_and_d_are_the_longer_and_the_shorter_allele():
    ours = frame("1 1 a AT A", "1 2 b A ATT", "1 3 c A AT", "1 4 d A G")
    theirs = frame("1 1 a I D", "1 2 b I D", "1 3 c 0 I", "1 4 d I D")
    for found in (align(ours, theirs), align(theirs, ours)):
        assert found.row.tolist() == [0, 1, 2, -1] and found.swapped.tolist() == [False, True, False, False]


def test_ids_that_the_reader_made_unique_still_match():
    theirs = frame("1 9 rs1@1:9:G:C C G", "1 9 rs1@1:9:G:A A G")
    assert align(frame("0 0 rs1 A G"), theirs).row.tolist() == [1]
    assert align(frame("0 0 rs1 G C"), theirs, Policy.SMR).row.tolist() == [0]


def test_23_is_x_only_in_a_human_shaped_set():
    assert align(frame("23 5 a A G"), frame("chrX 5 b A G")).row.tolist() == [0]
    cattle = frame("X 5 b A G", "23 5 c A G", "29 5 d A G")
    assert align(frame("23 5 a A G"), cattle).row.tolist() == [1]


def test_another_build_matches_by_id_and_never_by_a_chance_position():
    ours = panel().with_columns(chrom=pl.lit("1"))
    found = align(
        ours,
        ours.with_columns(pl.col("pos") + 1000 * (pl.col("pos") > 500_000) + 7 * (pl.col("pos") <= 500_000)),
    )
    assert found.other_build and found.row.tolist() == list(range(600))


@pytest.mark.parametrize("policy", Policy)
def test_empty_frames(policy):
    assert align(frame(), panel(), policy).row.size == 0
    assert align(panel(), frame(), policy).counts["absent"] == 600


def test_placeholders_do_not_pair_every_row_with_every_other():
    same = pl.concat([frame("1 1 snp A G")] * 2).sample(100_000, with_replacement=True)
    assert not align(same, same).matched.any()


def cohort_of(variants, dosages):
    people = pl.DataFrame({"IID": np.arange(len(dosages)).astype(str)})
    return Cohort(Genotypes.from_dosages(dosages), variants.drop("frequency"), people)


def drawn(variants, n, seed=0):
    return np.random.default_rng(seed).binomial(2, variants["frequency"].to_numpy(), (n, variants.height))


@pytest.mark.parametrize(("people", "flip_share"), [(1, 0), (1, 1), (1, 0.5), (300, 0.5)])
def test_a_model_gets_its_own_dosages_back(people, flip_share):
    model, rng = panel(), np.random.default_rng(3)
    truth = drawn(model, people)
    swap, flip = rng.random(600) < 0.3, rng.random(600) < flip_share
    dosages = np.where(swap, 2 - truth, truth)
    written = rewritten(model, swap, flip).with_columns(
        a1=pl.when(pl.Series(dosages.max(axis=0) == 0)).then(pl.lit("0")).otherwise("a1"),
        a2=pl.when(pl.Series(dosages.min(axis=0) == 2)).then(pl.lit(".")).otherwise("a2"),
    )
    found = align_model(model, np.ones(600), cohort_of(written, dosages))
    read = np.where(found.swapped, 2 - dosages[:, found.row], dosages[:, found.row])
    assert (read == truth)[:, found.matched].all()
    assert found.matched[~palindromic(model) | (flip_share != 0.5)].all()
    assert found.matched[palindromic(model)].mean() > 0.3


def test_another_build_is_refused_unless_allowed():
    model = panel()
    cohort = cohort_of(model.with_columns(pl.col("pos") + 123), drawn(model, 50))
    with pytest.raises(InputError, match="another genome build"):
        align_model(model, np.ones(600), cohort)
    assert align_model(model, np.ones(600), cohort, other_build=True).matched.all()


def test_too_little_weight_is_refused_and_uncalled_variants_count_as_missing():
    model = panel()
    dosages = drawn(model, 50)
    dosages[:, 0] = -1
    cohort, weight = cohort_of(model, dosages), np.r_[-599.0, np.ones(599)]
    with pytest.raises(InputError, match=r"hold 50% of the model's weight.*1 called in nobody"):
        align_model(model, weight, cohort)
    assert align_model(model, weight, cohort, min_weight=0.5).counts["uncalled"] == 1


def test_a_small_model_in_a_large_cohort_and_in_one_without_it():
    variants = panel()
    cohort = cohort_of(variants[:500], drawn(variants[:500], 50))
    assert align_model(variants[:20], np.ones(20), cohort).row.tolist() == list(range(20))
    assert align_model(variants[:0], [], cohort).row.size == 0
    with pytest.raises(InputError, match="hold 0%"):
        align_model(variants[550:], np.ones(50), cohort)


def test_padded_alleles_match_their_plain_form():
    ours = frame("1 5 a CTT C", "1 5 b C CTT", "1 21 c T G")
    theirs = frame("1 5 x C CTT", "1 5 y CTTTT CTT", "1 20 z ATC AGC")
    for found, rows in ((align(ours, theirs), [1, 0, 2]), (align(theirs, ours), [1, 0, 2])):
        assert found.row.tolist() == rows and not found.swapped.any()


def test_a_deletion_is_not_a_swapped_insertion_where_no_snp_is_swapped():
    snps = panel(40).drop("frequency").filter(~palindromic(panel(40)))
    ours, theirs = (pl.concat([frame(indel), snps]) for indel in ("1 7 . GA G", "1 7 . G GA"))
    assert fates(align(ours, theirs))[0] == "alleles"
    mixed = rewritten(
        theirs.with_columns(frequency=0.5), np.arange(len(theirs)) % 2 == 1, np.zeros(len(theirs), bool)
    )
    assert align(ours, mixed).swapped[0]


@pytest.mark.parametrize("autosomes", [19, 26, 29, 38])
def test_x_is_the_number_after_any_species_autosomes(autosomes):
    numbers = [f"{number} 5 . A G" for number in range(1, autosomes + 1)]
    spelled, numbered = (frame(*numbers, f"{x} 5 . A G") for x in ("chrX", autosomes + 1))
    assert align(spelled, numbered).row.tolist() == list(range(autosomes + 1))
    assert align(numbered[-4:], spelled).row.tolist() == list(range(autosomes - 3, autosomes + 1))


def test_ids_at_their_positions_are_not_another_build_under_other_chromosome_names():
    ours = panel()
    found = align(ours, ours.with_columns(chrom="NC_0000" + pl.col("chrom") + ".11"))
    assert found.matched.all() and not found.other_build
