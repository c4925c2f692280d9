import numpy as np
import pytest
import snpcore
from scipy.stats import hypergeom, norm
from snpcore.data.genotypes import Genotypes
from snpcore.data.traits import Binary, Quantitative
from snpcore.quality.fates import VariantFate
from snpcore.quality.missingness import Contrast, missing_sums
from snpcore.quality.screens import barred
from snpcore.quality.variants import VariantChecks, check_variants

from tests.quality.cohorts import checked, fates, named, screened, spread, unlinked


def ascertained(rng, case, share, penetrance):
    """Genotypes of cases and controls drawn from a population in equilibrium."""
    population = np.array([(1 - share) ** 2, 2 * share * (1 - share), share**2])
    sick, well = population * penetrance, population * (1 - np.array(penetrance))
    return np.where(case, *(rng.choice(3, len(case), p=side / side.sum()) for side in (sick, well)))


@pytest.mark.parametrize("n_cases", [700, 1500, 2600])
def test_a_strong_locus_may_be_out_of_equilibrium_and_a_faulty_assay_may_not(n_cases):
    rng, case = np.random.default_rng(n_cases), np.arange(3000) < n_cases
    dosages = unlinked(rng, 3000, 400)
    dosages[:, 0] = ascertained(rng, case, 0.15, [0.0005, 0.005, 0.05])
    dosages[:, 1] = ascertained(rng, case, 0.25, [0.002, 0.002, 0.05])
    dosages[:, 2] = ascertained(rng, case, 0.4, [0.01, 0.01, 0.95])
    dosages[:, 3] = ascertained(rng, case, 0.05, [0.0001, 0.03, 0.03])
    for column, batch in ((4, case | ~case), (5, ~case), (6, case)):
        dosages[batch, column] = 2 * rng.binomial(1, dosages[batch, column] / 2)
    dosages[:, 7] = np.where(dosages[:, 0] == 1, 2, dosages[:, 0])
    cohort = spread(dosages, status=case)
    assert len(set(fates(snpcore.qc(cohort, hwe=1e-6).variants)) & {0, 1, 2, 3}) >= 2
    assert named(screened(cohort)) == fates(snpcore.qc(cohort).variants)
    assert named(screened(cohort)) == dict.fromkeys([4, 5, 6, 7], "hardy_weinberg")


def test_a_locus_survives_the_choice_of_extreme_values():
    rng = np.random.default_rng(0)
    dosages = unlinked(rng, 8000, 50, least=0.4)
    value = dosages[:, 0] + rng.normal(size=8000)
    extreme = np.abs(value - value.mean()) > 1.5
    dosages[:, 1] = 2 * rng.binomial(1, 0.3, 8000)
    cohort = spread(dosages[extreme])
    assert set(fates(snpcore.qc(cohort).variants)) == {0, 1}
    assert named(screened(cohort, Quantitative(value[extreme]))) == {1: "hardy_weinberg"}


def test_the_sums_over_missing_calls_equal_a_plain_product():
    rng = np.random.default_rng(0)
    dosages, columns = rng.integers(-1, 3, (131, 70)), rng.normal(size=(131, 5)).astype(np.float32)
    assert missing_sums(Genotypes.from_dosages(dosages), columns) == pytest.approx(
        (dosages < 0).T @ columns, abs=1e-4
    )


@pytest.mark.parametrize(
    "cases, lacking, among_cases", [(500, 12, 11), (500, 80, 55), (30, 10, 3), (100, 40, 12)]
)
def test_the_z_of_missingness_is_near_that_of_the_exact_test(cases, lacking, among_cases):
    case = np.arange(1000) < cases
    contrast = Contrast.of(case * 1.0, case | ~case, np.zeros(1000))
    total = among_cases * contrast.values[0] + (lacking - among_cases) * contrast.values[-1]
    exact = norm.isf(hypergeom.sf(among_cases - 1, 1000, cases, lacking))
    assert contrast.beyond(np.array([lacking]), np.array([total]), 0.0)[0] == pytest.approx(exact, abs=0.2)


@pytest.mark.parametrize("uneven, most", [(False, 0.02), (True, 0.08)])
@pytest.mark.parametrize("offset", [0, -3])
def test_a_call_rate_that_all_variants_share_bars_no_locus(uneven, most, offset):
    rng = np.random.default_rng(1)
    dosages = unlinked(rng, 2000, 1500, least=0.25)
    case = rng.logistic(size=2000) < offset + 0.8 * (dosages - dosages.mean(axis=0))[:, ::150].sum(axis=1)
    rate = np.where(case, 0.03, 0.004)[:, None] * (rng.gamma(2, 0.5, 1500) if uneven else 1)
    dosages[rng.random(dosages.shape) < rate] = -1
    fate = screened(spread(dosages, status=case))
    assert not fate[::150].any() and np.mean(fate > 0) < most


def held_out_correlation(dosages, values, training, usable):
    """Of the trait with a score that weighs every usable variant by its effect in the training people."""
    x = np.where(dosages < 0, np.nan, dosages)[:, usable]
    x = np.nan_to_num((x - np.nanmean(x, axis=0)) / np.nanstd(x, axis=0))
    score = x[~training] @ (x[training].T @ (values[training] - values[training].mean()))
    return np.corrcoef(score, values[~training])[0, 1]


@pytest.mark.parametrize(
    "faulty, dropout, background, measured",
    [
        (0.08, 0.25, (0, 0), False),
        (0.3, 0.1, (0.02, 0.02), False),
        (0.1, 0.2, (0.03, 0.005), False),
        (0.1, 0.25, (0.01, 0.01), True),
    ],
)
def test_dropout_in_one_batch_does_not_predict_the_trait(faulty, dropout, background, measured):
    rng, n, p = np.random.default_rng(2), 2400, 2500
    dosages, batch, training = unlinked(rng, n, p, least=0.05), np.arange(n) % 2 == 0, np.arange(n) < n // 2
    trait = Quantitative(3 * batch + rng.normal(size=n)) if measured else Binary(batch * 1.0)
    dosages[(dosages > 0) & batch[:, None] & (rng.random(p) < faulty) & (rng.random((n, p)) < dropout)] = -1
    dosages[rng.random((n, p)) < np.where(batch, *background)[:, None]] = -1
    usable = screened(spread(dosages), trait, training) == 0
    assert held_out_correlation(dosages, trait.values, training, np.ones(p, bool)) > 0.15
    assert held_out_correlation(dosages, trait.values, training, usable) < 0.06
    assert usable.mean() > 0.88 - faulty


def faulty_cohort():
    rng = np.random.default_rng(3)
    dosages, case = unlinked(rng, 800, 600), np.arange(800) % 2 == 0
    dosages[:, 1] = ascertained(rng, case, 0.3, [0.001, 0.001, 0.1])
    dosages[:, 301] = 2 * rng.binomial(1, 0.3, 800)
    dosages[:, ::9][(rng.random((800, 67)) < 0.06) & case[:, None]] = -1
    dosages[rng.random(dosages.shape) < 0.01] = -1
    return spread(dosages, status=case)


def test_a_training_set_sees_its_own_labels_alone():
    *block, screen = checked(cohort := faulty_cohort())
    training, values = np.arange(800) < 600, cohort.trait.values
    other = Binary(np.where(training, values, 1 - values))
    ours, theirs = barred(*block, [screen(trait, training, trait.known) for trait in (cohort.trait, other)])
    assert np.array_equal(ours[0], theirs[0]) and not np.array_equal(ours[1], theirs[1])
    assert set(named(ours[0]).values()) == {"hardy_weinberg", "missing_by_status"} and ours[0, 1] == 0


def test_blocks_give_what_the_whole_does():
    genotypes, genome, checks, screen = checked(cohort := faulty_cohort())
    screens, blocks = [screen(cohort.trait)], [slice(0, 1), slice(1, 290), slice(290, 600)]
    parts = [(genotypes.take(block), genome.take(block)) for block in blocks]
    apart = [check_variants(*part, screens[0].context) for part in parts]
    assert VariantChecks.concat(apart).numbers().equals(checks.numbers())
    found = [barred(*part, own, screens)[0] for part, own in zip(parts, apart, strict=True)]
    assert np.array_equal(np.hstack(found), barred(genotypes, genome, checks, screens)[0])


def test_a_locus_is_not_lost_to_the_few_cases_whose_chip_lacks_it():
    rng, case = np.random.default_rng(4), np.arange(1200) < 500
    dosages = unlinked(rng, 1200, 900)
    dosages[:, 0] = ascertained(rng, case, 0.3, [0.01, 0.025, 0.06])
    dosages[:30, ::4] = -1
    assert list(named(screened(spread(dosages, status=case)))) == list(range(4, 900, 4))


def test_calls_on_x_and_y_are_compared_within_a_sex():
    rng, male = np.random.default_rng(5), np.arange(900) % 2 == 0
    dosages, case = unlinked(rng, 900, 660), rng.random(900) < np.where(male, 0.8, 0.2)
    dosages[male, 600:] = np.where(rng.random((450, 60)) < 0.06, -1, 2 * rng.binomial(1, 0.4, (450, 60)))
    dosages[~male, 645:] = -1
    dosages[np.flatnonzero(male & ~case)[:15], 659] = -1
    fate = screened(spread(dosages, ["X"] * 45 + ["Y"] * 15, status=case))
    assert fate[659] == VariantFate.missing_by_status and np.count_nonzero(fate) <= 3


@pytest.mark.parametrize("on_x", [24, 70])
def test_without_sex_x_is_barred_and_the_run_says_why(on_x):
    rng, male = np.random.default_rng(6), np.arange(700) % 2 == 0
    dosages, case = unlinked(rng, 700, 200 + on_x), rng.random(700) < np.where(male, 0.85, 0.15)
    dosages[male, 200:] = rng.binomial(1, dosages[male, 200:] / 2)
    study = snpcore.run(spread(dosages, ["X"] * on_x, status=case), folds=0)
    assert study.loci.filter(chrom="X").is_empty() and study.model.variants.filter(chrom="X").is_empty()
    assert set(study.variants.filter(chrom="X")["fate"]) == {"sex_unknown"}
    assert study.metrics["qc"]["n_barred"] == on_x and "sex column" in study.metrics["qc"]["notes"][-1]
    known = spread(dosages, ["X"] * on_x, status=case, sex=np.where(male, 1, 2))
    assert not screened(known).any()
