"""Calibration, power, fine-mapping, heritability and prediction on the cohorts of `biobank.py`.

`python benches/accuracy_biobank.py [--structured] [--peers]`. The five traits are studied in one run.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import accuracy_peers as peers
import numpy as np
import polars as pl
import snpcore
from biobank import PEOPLE, SEED, STRETCH_VARIANTS, TRAITS, VARIANTS, Biobank, Planted
from harness import print_rows
from scipy.special import ndtri_exp
from snpcore.data.products import Standardized
from snpcore.data.traits import KINDS

# A locus is true if a causal variant lies within this distance of it.
TRUE_BP = 250_000


def chi2(variants: pl.DataFrame) -> np.ndarray:
    """The χ² that has each variant's p."""
    return ndtri_exp(-np.log(10) * variants["log10p"].cast(float).to_numpy() - np.log(2)) ** 2


def numbers(ids: pl.Series) -> np.ndarray:
    return ids.str.slice(1).cast(pl.Int64).to_numpy()


def _ids(people: int = PEOPLE) -> pl.Series:
    return pl.Series("IID", [f"p{i}" for i in range(people)])


def _plain_scan(bank: Biobank, trait: Planted, study: snpcore.Study) -> float:
    """Mean χ² at the causal variants, with the run's components of ancestry as covariates."""
    components = [f"PC{k + 1}" for k in range(study.metrics["n_components"])]
    covar = study.samples.select("IID", *components) if components else None
    cohort = snpcore.read(bank.prefix, trait.table, covar).take(trait.causal)
    return float(np.nanmean(chi2(snpcore.scan(cohort))))


def false_share(loci: pl.DataFrame, causal: pl.DataFrame) -> float:
    near = (pl.col("at") >= pl.col("start") - TRUE_BP) & (pl.col("at") <= pl.col("end") + TRUE_BP)
    true = loci.join(causal.select("chrom", at="pos"), on="chrom").filter(near)["variant_id"].n_unique()
    return 1 - true / max(loci.height, 1)


def _effects(bank: Biobank, trait: Planted, study: snpcore.Study) -> dict:
    """A variant's true effect alone is its own, and what its LD with the other causal variants adds."""
    x = bank.dosages(trait.causal).astype(np.float32)
    fixed = np.column_stack(
        [np.ones(PEOPLE), *study.samples.select(r"^PC\d+$")[:, : study.metrics["n_components"]]]
    )
    x -= (fixed @ np.linalg.lstsq(np.nan_to_num(fixed), x)[0]).astype(np.float32)
    x = np.nan_to_num(x)
    stretch = trait.causal // STRETCH_VARIANTS
    gram = (x.T @ x) * (stretch[:, None] == stretch)
    alone = gram @ trait.effect / gram.diagonal()
    beta, se = study.variants[trait.causal].select("beta", "se").to_numpy().T
    known = np.isfinite(beta)
    return {
        "slope": np.polyfit(trait.effect[known], beta[known], 1, w=1 / se[known])[0],
        "covered": np.mean(np.abs(beta - alone)[known] < 1.96 * se[known]),
    }


def _row(bank: Biobank, name: str, trait: Planted, study: snpcore.Study, with_peers: bool) -> dict:
    statistic, share = chi2(study.variants), TRAITS[name][2]
    null, kind = statistic[(bank.chrom % 2 == 0) & np.isfinite(statistic)], KINDS[study.metrics["kind"]]
    sets = [numbers(own) for own in study.signals["credible_set"].drop_nulls().str.split(",")]
    true_sets = sum(np.isin(own, trait.causal).any() for own in sets)
    later, truth = snpcore.read(bank.later), kind(trait.values[PEOPLE:].astype(float))
    power, plain = np.nanmean(statistic[trait.causal]), _plain_scan(bank, trait, study)
    factor = kind(trait.values[:PEOPLE].astype(float)).liability_factor(share) or 1
    row = {
        "trait": name,
        "null χ²": null.mean(),
        "null p < 0.001, ‰": 1000 * np.mean(null > 10.828),
        "causal χ²": power,
        "over the plain scan": power / plain,
        "loci": study.loci.height,
        "false share": false_share(study.loci, study.variants[trait.causal]),
        "true sets": int(true_sets),
        "sets that hold a cause": true_sets / max(len(sets), 1),
        "h²": study.metrics["h2"] * factor,
        "AUC or R²": truth.accuracy(study.model.predict(later)["score"].to_numpy()),
        **(dict.fromkeys(["slope", "covered"]) if share else _effects(bank, trait, study)),
    }
    x = Standardized.centered(later.genotypes)
    for peer in peers.ON_BIOBANK if with_peers else ():
        row[peer.__name__] = None
        if peers.kept_path(peer, trait.table).exists():
            answer = peers.answer(peer, bank.prefix, trait.table)
            if peer is peers.susie:
                row[peer.__name__] = int(sum(np.isin(own, trait.causal).any() for own in answer.sets))
            elif peer is peers.bolt_lmm:
                row[peer.__name__] = np.nanmean(answer.values[trait.causal])
            else:
                row[peer.__name__] = truth.accuracy(x.dot(answer.values[:, None])[:, 0])
    return row


def rows(bank: Biobank, names: list[str], seed: int, with_peers: bool, hidden: bool) -> Iterator[dict]:
    traits = {name: bank.trait(name, seed) for name in names}
    table = pl.DataFrame({"IID": _ids(), **{name: trait.values[:PEOPLE] for name, trait in traits.items()}})
    cohort = snpcore.read(bank.prefix, table, pheno_name=names)
    if hidden:
        for name, trait in traits.items():
            rest = np.setdiff1d(np.arange(VARIANTS), trait.causal)
            loci = snpcore.run(snpcore.read(bank.prefix, trait.table).take(rest), folds=0, seed=seed).loci
            yield {
                "trait": name,
                "loci": loci.height,
                "false share": false_share(loci, cohort.variants[trait.causal]),
            }
        return
    found = snpcore.run(cohort, folds=0, seed=seed)
    for name, trait in traits.items():
        yield _row(bank, name, trait, found[name] if len(names) > 1 else found, with_peers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("target/bench"))
    parser.add_argument("--traits", nargs="+", default=list(TRAITS), choices=TRAITS)
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--structured", action="store_true", help="three populations, and sibships")
    parser.add_argument(
        "--peers", action="store_true", help="add the answers that accuracy_peers.py has kept"
    )
    parser.add_argument("--hidden", action="store_true", help="remove the causal variants from the file")
    options = parser.parse_args()
    bank = Biobank(options.work, options.structured)
    print_rows(rows(bank, options.traits, options.seed, options.peers, options.hidden))


if __name__ == "__main__":
    main()
