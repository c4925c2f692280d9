"""Error control, power and prediction of the default run in small cohorts: `python benches/accuracy.py PART`.

Genotypes come from msprime, or are those of real mice. Nothing was tuned on seeds of 1,000 and up.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import accuracy_peers
import numpy as np
import polars as pl
import snpcore
from accuracy_biobank import chi2, numbers
from harness import DATA, print_rows
from panels import ARCHITECTURES, TRAINING, PowerPanel, as_cohort, panel
from snpcore.base.metrics import auc
from snpcore.data.genotypes import Genotypes
from snpcore.data.products import Standardized
from snpcore.data.traits import Quantitative

NULL_PEOPLE = 600
TRUE_R2 = 0.2
type Rng = np.random.Generator

_panel = cache(panel)


def _sibships(work: Path, rng: Rng, size: int = 4) -> tuple[np.ndarray, pl.DataFrame, np.ndarray]:
    """Children of random couples, and a liability of which half is their home's.

    Each chromosome stands for 1.5 Morgans, as a human one would.
    """
    haplotypes, variants = _panel(work, 2400, 10_000)
    couples = rng.permutation(len(haplotypes) // 2)[: 2 * NULL_PEOPLE // size].reshape(-1, 2)
    first = (variants["chrom"] != variants["chrom"].shift(1)).fill_null(True).to_numpy()
    crossover = np.where(first, 0.5, 1.5 * first.sum() / len(first))
    dosages = np.zeros((NULL_PEOPLE, len(first)), np.int8)
    for parent in np.repeat(couples, size, axis=0).T:
        second = np.logical_xor.accumulate(rng.random(dosages.shape, np.float32) < crossover, axis=1)
        dosages += np.where(second, haplotypes[2 * parent + 1], haplotypes[2 * parent])
    return (
        dosages,
        variants,
        np.repeat(rng.normal(size=NULL_PEOPLE // size), size) + rng.normal(size=NULL_PEOPLE),
    )


def _strangers(work: Path, rng: Rng, trait: Callable, populations: int = 1) -> snpcore.Cohort:
    """`trait` makes the values from each person's population."""
    haplotypes, variants = _panel(work, 2400, 10_000, populations)
    people = np.sort(rng.choice(2400, NULL_PEOPLE, replace=False))
    return as_cohort(haplotypes[2 * people] + haplotypes[2 * people + 1], variants, trait(people // 1200))


def _many_populations(work: Path, rng: Rng, fst: float = 0.05) -> snpcore.Cohort:
    """Balding and Nichols's model, at 5,000 variants without LD."""
    variants, population = _panel(work, 2400, 10_000)[1][::2], np.arange(1400) % 25
    share = rng.uniform(0.05, 0.5, variants.height)
    own = rng.beta(share * (1 - fst) / fst, (1 - share) * (1 - fst) / fst, (25, len(share))).astype(
        np.float32
    )
    dosages = (rng.random((2, len(population), len(share)), np.float32) < own[population]).sum(0, np.int8)
    return as_cohort(dosages, variants, rng.normal(size=25)[population] + rng.normal(size=len(population)))


@cache
def _mice() -> snpcore.Cohort:
    """The mice that have a CD8 share, at their placed variants."""
    mice = snpcore.read(DATA / "cohorts/mouse", DATA / "cohorts/mouse.traits.tsv", pheno_name="CD8")
    return mice.take((mice.variants["pos"] > 0).to_numpy(), mice.trait.known)


def _litters(work: Path, rng: Rng) -> snpcore.Cohort:
    family = np.unique(_mice().samples["FID"].to_numpy(), return_inverse=True)[1]
    values = 0.7 * rng.normal(size=family.max() + 1)[family] + rng.normal(size=len(family))
    return _mice().with_trait(Quantitative(values))


def _two_populations(work: Path, rng: Rng) -> snpcore.Cohort:
    prevalences = np.array([(0.3, 0.7), (0.05, 0.3)][rng.integers(2)])
    return _strangers(work, rng, lambda own: rng.random(NULL_PEOPLE) < prevalences[own], 2)


def _sibships_status(work: Path, rng: Rng) -> snpcore.Cohort:
    dosages, variants, liability = _sibships(work, rng)
    return as_cohort(dosages, variants, liability > 0)


NULLS: dict[str, Callable[[Path, Rng], snpcore.Cohort]] = {
    "random labels": lambda work, rng: _strangers(work, rng, lambda _: rng.random(NULL_PEOPLE) < 0.5),
    "one case to ten controls": lambda work, rng: _strangers(
        work, rng, lambda _: rng.random(NULL_PEOPLE) < 1 / 11
    ),
    "two populations": _two_populations,
    "sibships, a status": _sibships_status,
    "log-normal": lambda work, rng: _strangers(work, rng, lambda _: rng.lognormal(size=NULL_PEOPLE)),
    "sibships, a measurement": lambda work, rng: as_cohort(*_sibships(work, rng)),
    "25 populations": _many_populations,
    "mouse families": _litters,
}


def null(work: Path, seeds: range, options: argparse.Namespace) -> Iterator[dict]:
    """Traits that owe nothing to any variant. But for the mice, no id tells of a family."""
    for number, (name, make) in enumerate(NULLS.items()):
        if options.only and number not in options.only:
            continue
        cohorts = ((seed, make(work, np.random.default_rng([seed, number]))) for seed in seeds)
        runs = [snpcore.run(cohort, seed=seed, folds=options.folds).metrics for seed, cohort in cohorts]
        yield {
            "null trait": name,
            "runs": len(runs),
            "with a locus": sum(run["n_loci"] > 0 for run in runs),
            "p_value < 0.05": sum(run["p_value"] < 0.05 for run in runs) if options.folds else None,
            "mean λ": np.mean([run["lambda_gc"] for run in runs]),
            "h² interval holds 0": sum(run["h2_ci"][0] == 0 for run in runs),
        }


def true_loci(dosages: np.ndarray, leads: np.ndarray, causal: np.ndarray) -> np.ndarray:
    """Which leads have r² over 0.2 to a causal variant. Each of those counts for its first lead alone."""
    x = dosages[:, np.append(leads, causal)].astype(np.float32)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    r2, claimed, true = (
        (x[:, : len(leads)].T @ x[:, len(leads) :] / len(x)) ** 2,
        np.zeros(len(causal), bool),
        [],
    )
    for row in r2:
        free = np.where(claimed, 0, row)
        true.append(free.max() > TRUE_R2)
        claimed[free.argmax()] |= true[-1]
    return np.array(true, bool)


def _at_false_share(scans: list[tuple[np.ndarray, np.ndarray]], share: float) -> float:
    """The most true loci a trait that a threshold on p gives at this mean false share or less."""
    best = 0.0
    for threshold in np.unique(np.concatenate([p for p, _ in scans])):
        true, found = np.array([(own[p <= threshold].sum(), np.sum(p <= threshold)) for p, own in scans]).T
        if np.mean((found - true) / np.maximum(found, 1)) <= share:
            best = max(best, float(true.mean()))
    return best


def power(work: Path, seeds: range, options: argparse.Namespace) -> Iterator[dict]:
    people = PowerPanel(work)
    later = Genotypes.from_dosages(people.dosages[TRAINING:])
    later_x = Standardized.centered(later)
    for n_causal, heritability in ARCHITECTURES.items():
        rows, scans = [], []
        for seed in seeds:
            cohort, trait = people.study(n_causal, seed)
            status = trait.status[TRAINING:]
            study = snpcore.run(cohort, seed=seed, folds=options.folds, prevalence=0.5)
            new = as_cohort(people.dosages[TRAINING:, :1], people.variants[:1], status)
            scores = study.model.predict(replace(new, genotypes=later, variants=people.variants))
            reached, metrics = auc(status, scores["score"].to_numpy()), study.metrics
            true = true_loci(people.dosages, numbers(study.loci["variant_id"]), trait.causal)
            row = {
                "true loci": true.sum(),
                "false share": np.sum(~true) / max(len(true), 1),
                "true signals": true_loci(
                    people.dosages, numbers(study.signals["variant_id"]), trait.causal
                ).sum(),
                "AUC": reached,
                "auc_ci covers": options.folds and metrics["auc_ci"][0] <= reached <= metrics["auc_ci"][1],
                "h²": metrics["h2_liability"],
                "h2_ci covers": metrics["h2_liability_ci"][0]
                <= heritability
                <= metrics["h2_liability_ci"][1],
            }
            for peer in accuracy_peers.PEERS[: options.peers]:
                kept = work / f"peer{accuracy_peers.PEERS.index(peer)}-{n_causal}-{seed}.npy"
                weights = accuracy_peers.weights(peer, cohort, kept)
                row[peer] = auc(status, later_x.dot(weights[:, None])[:, 0])
            if options.scan:
                leads, p = accuracy_peers.clumped_leads(cohort, work / f"clumps-{n_causal}-{seed}.npy")
                scans.append((p, true_loci(people.dosages, leads, trait.causal)))
            rows.append({name: float(value) for name, value in row.items()})
        means = pl.DataFrame(rows).mean().row(0, named=True)
        if scans:
            means["plink2's true loci at that false share"] = _at_false_share(scans, means["false share"])
        yield {"causal": n_causal, "traits": len(seeds), **means}


def pedigree(work: Path, seeds: range, options: argparse.Namespace) -> Iterator[dict]:
    """30 effects on the mice's odd chromosomes explain 40% of a trait, and their families 10%."""
    mice, rows = snpcore.qc(_mice(), maf=0.05, hwe=0).cohort, []
    odd = mice.variants["chrom"].cast(int).to_numpy() % 2 == 1
    family = np.unique(mice.samples["FID"].to_numpy(), return_inverse=True)[1]
    for seed in seeds:
        rng = np.random.default_rng(seed)
        causal = np.sort(rng.choice(np.flatnonzero(odd), 30, replace=False))
        genetic = Standardized.unit(mice.genotypes.take(causal)).dot(rng.normal(size=(30, 1)))[:, 0]
        values = 0.4**0.5 * genetic / genetic.std() + 0.5**0.5 * rng.normal(size=len(family))
        values += 0.1**0.5 * rng.normal(size=family.max() + 1)[family]
        study = snpcore.run(mice.with_trait(Quantitative(values)), folds=0, seed=seed)
        statistic = chi2(study.variants)
        row = {
            "null χ²": np.nanmean(statistic[~odd]),
            "null p < 0.001, ‰": 1000 * np.mean(statistic[~odd] > 10.828),
            "causal χ²": np.nanmean(statistic[causal]),
            "h²": study.metrics["h2"],
        }
        if options.peers:
            snpcore.io.write_plink(mice, work / "mice")
            mice.samples.select("FID", "IID", y=values).write_csv(work / f"mice-{seed}.tsv", separator="\t")
            answer = accuracy_peers.answer(accuracy_peers.gemma, work / "mice", work / f"mice-{seed}.tsv")
            row["GEMMA's"] = np.nanmean(answer.values[causal])
        rows.append(row)
    yield {"traits": len(seeds), **pl.DataFrame(rows).mean().row(0, named=True)}


PARTS = {"null": (null, 100), "power": (power, 40), "pedigree": (pedigree, 10)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--work", type=Path, default=Path("target/bench"), help="keeps panels and answers")
    parser.add_argument("--first-seed", type=int, default=2000)
    parser.add_argument("--runs", type=int, help="of each kind (default: 100 null, 40 power, 10 pedigree)")
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--only", type=int, nargs="+", help=f"which of {list(NULLS)}, from 0")
    parser.add_argument("--peers", type=int, default=0, help=f"how many of {accuracy_peers.PEERS}, or GEMMA")
    parser.add_argument("--scan", action="store_true", help="compare the loci with plink2's clumps")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    part, runs = PARTS[options.part]
    print_rows(
        part(options.work, range(options.first_seed, options.first_seed + (options.runs or runs)), options)
    )


if __name__ == "__main__":
    main()
