"""Error control, power and prediction of the default run: `python benches/accuracy.py null|power`.

Genotypes come from msprime. Prediction was tuned on seeds below 1000, and error control on seeds below 2000.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import accuracy_peers
import numpy as np
import polars as pl
import snpcore
from panels import ARCHITECTURES, TRAINING, PowerPanel, as_cohort, panel
from snpcore.base.metrics import auc
from snpcore.data.genotypes import Genotypes
from snpcore.data.products import Standardized
from snpcore.structure import ancestry as structure

NULL_PEOPLE = 600
NULL_TRAITS = ["random labels", "one case to ten controls", "two populations", "families"]
TRUE_R2 = 0.2


def _sibships(
    haplotypes: np.ndarray, variants: pl.DataFrame, size: int, rng: np.random.Generator
) -> np.ndarray:
    """Children of random couples. Each chromosome stands for 1.5 Morgans, as a human one would."""
    couples = rng.permutation(len(haplotypes) // 2)[: 2 * NULL_PEOPLE // size].reshape(-1, 2)
    first = (variants["chrom"] != variants["chrom"].shift(1)).fill_null(True).to_numpy()
    crossover = np.where(first, 0.5, 1.5 * first.sum() / len(first))
    dosages = np.zeros((NULL_PEOPLE, len(first)), np.int8)
    for parent in np.repeat(couples, size, axis=0).T:
        second = np.logical_xor.accumulate(rng.random(dosages.shape, np.float32) < crossover, axis=1)
        dosages += np.where(second, haplotypes[2 * parent + 1], haplotypes[2 * parent])
    return dosages


def null_cohort(trait: str, work: Path, seed: int) -> snpcore.Cohort:
    """600 people × 10,000 variants whose status owes nothing to any variant. No id tells of a family."""
    rng = np.random.default_rng([seed, NULL_TRAITS.index(trait)])
    haplotypes, variants = panel(work, 2400, 10_000, 2 if trait == "two populations" else 1)
    if trait == "families":
        liability = np.repeat(rng.normal(size=NULL_PEOPLE // 4), 4) + rng.normal(size=NULL_PEOPLE)
        return as_cohort(_sibships(haplotypes, variants, 4, rng), variants, liability > 0)
    people = np.sort(rng.choice(2400, NULL_PEOPLE, replace=False))
    prevalences = [(0.3, 0.7), (0.05, 0.3)][seed % 2]
    risk = {"random labels": 0.5, "one case to ten controls": 1 / 11}.get(
        trait, np.take(prevalences, people // 1200)
    )
    return as_cohort(
        haplotypes[2 * people] + haplotypes[2 * people + 1], variants, rng.random(NULL_PEOPLE) < risk
    )


def null(work: Path, seeds: range) -> Iterator[dict]:
    for trait in NULL_TRAITS:
        runs = [snpcore.run(null_cohort(trait, work, seed), seed=seed).metrics for seed in seeds]
        yield {
            "null trait": trait,
            "runs": len(runs),
            "with a locus": sum(run["n_loci"] > 0 for run in runs),
            "p_value < 0.05": sum(run["p_value"] < 0.05 for run in runs),
            "median lambda": np.median([run["lambda_gc"] for run in runs]),
        }


def true_loci(dosages: np.ndarray, leads: np.ndarray, causal: np.ndarray) -> int:
    """Leads with r² over 0.2 to a causal variant. Each causal variant counts once, for its first lead."""
    r2 = np.corrcoef(dosages[:, np.append(leads, causal)].T)[: len(leads), len(leads) :] ** 2
    claimed = np.zeros(len(causal), bool)
    for row in r2:
        free = np.where(claimed, 0, row)
        claimed[free.argmax()] |= free.max() > TRUE_R2
    return int(claimed.sum())


def power(work: Path, seeds: range, peers: list[str]) -> Iterator[dict]:
    people = PowerPanel(work)
    later = Genotypes.from_dosages(people.dosages[TRAINING:])
    later_x = Standardized.centered(later)
    for n_causal in ARCHITECTURES:
        rows = []
        for seed in seeds:
            cohort, trait = people.study(n_causal, seed)
            status, study = trait.status[TRAINING:], snpcore.run(cohort, seed=seed)
            new = replace(
                as_cohort(people.dosages[TRAINING:, :1], people.variants[:1], status),
                genotypes=later,
                variants=people.variants,
            )
            reached = auc(status, study.model.predict(new)["score"].to_numpy())
            low, high = study.metrics["auc_ci"]
            leads = study.loci["variant_id"].str.slice(1).cast(pl.Int64).to_numpy()
            found = {"snpcore": (leads, reached, low <= reached <= high)}
            for peer in peers:
                kept = work / f"peer{accuracy_peers.PEERS.index(peer)}-{n_causal}-{seed}.npy"
                weights = accuracy_peers.weights(peer, cohort, kept)
                leads = np.flatnonzero(weights) if peer == accuracy_peers.PEERS[0] else None
                found[peer] = (leads, auc(status, later_x.dot(weights[:, None])[:, 0]), None)
            for method, (leads, value, covered) in found.items():
                true = None if leads is None else true_loci(people.dosages, leads, trait.causal)
                false = None if leads is None else (len(leads) - true) / max(len(leads), 1)
                rows.append(
                    {
                        "method": method,
                        "true loci": true,
                        "false share": false,
                        "AUC": value,
                        "covered": covered,
                    }
                )
        means = pl.DataFrame(rows).group_by("method", maintain_order=True).mean()
        yield from ({"causal": n_causal, "traits": len(seeds), **row} for row in means.iter_rows(named=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["null", "power"])
    parser.add_argument(
        "--work", type=Path, default=Path("target/bench"), help="keeps panels and the peers' answers"
    )
    parser.add_argument("--first-seed", type=int, default=2000)
    parser.add_argument("--runs", type=int, help="of each kind (default: 100 null, 20 power)")
    parser.add_argument("--peers", type=int, default=4, help=f"how many of {accuracy_peers.PEERS}")
    parser.add_argument("--streamed", action="store_true", help="take the path of a large cohort")
    options = parser.parse_args()
    if options.streamed:
        structure.EXPLICIT_SAMPLES = 0
    options.work.mkdir(parents=True, exist_ok=True)
    seeds = range(
        options.first_seed, options.first_seed + (options.runs or (100 if options.part == "null" else 20))
    )
    peers = accuracy_peers.PEERS[: options.peers]
    for number, row in enumerate(
        null(options.work, seeds) if options.part == "null" else power(options.work, seeds, peers)
    ):
        if number == 0:
            print("|", " | ".join(row), "|\n" + "|---" * len(row) + "|")
        cells = ["" if v is None else f"{v:.3f}" if isinstance(v, float) else str(v) for v in row.values()]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
