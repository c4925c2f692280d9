"""`smr`: from the input files to the results."""

import logging
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from snpcore.base import compute
from snpcore.base.arrays import Array
from snpcore.base.errors import InputError
from snpcore.io import output, read
from snpcore.io.tables import Source, read_list, shown
from snpcore.jobs.smr.gwas import gwas_file, read_gwas, trait_name
from snpcore.jobs.smr.matching import describe, match_gwas, match_panel
from snpcore.jobs.smr.probes import ProbeTests
from snpcore.jobs.smr.qtl_tables import read_qtl
from snpcore.jobs.smr.results import SmrResults, Trait, table_names
from snpcore.jobs.smr.settings import Settings

log = logging.getLogger("snpcore")

_SNP_HEADERS = ["SNP", "rsid", "variant_id"]
_PROBE_HEADERS = ["probeID", "Probe", "Gene"]


def smr(
    gwas_summary: Source,
    beqtl_summary: Source,
    bfile: Any = None,
    *,
    out: output.PathLike | None = None,
    cis_wind: float = 2000,
    peqtl_smr: float = 5e-8,
    peqtl_heidi: float = 1.5654e-3,
    ld_lower_limit: float = 0.05,
    ld_upper_limit: float = 0.9,
    heidi_min_m: int = 3,
    heidi_max_m: int = 20,
    heidi_mtd: int = 1,
    heidi_off: bool = False,
    maf: float = 0,
    diff_freq: float = 0.2,
    diff_freq_prop: float = 0.05,
    match: str = "auto",
    smr_arithmetic: bool = False,
    keep: Source = None,
    remove: Source = None,
    extract_snp: Source = None,
    exclude_snp: Source = None,
    extract_probe: Source = None,
    exclude_probe: Source = None,
    network: Source = None,
    ids: Source = None,
    threads: int | None = None,
) -> SmrResults:
    """Tests whether the expression of each gene mediates a GWAS signal: SMR and HEIDI (Zhu 2016).

    Options have the names and defaults of the SMR program's.

    Args:
        gwas_summary: GWAS results: a .ma, GWAS-SSF, GWAS-VCF or PLINK file, a results folder or a frame.
            A list, or a dict by trait name, tests several against the one eQTL study.
        beqtl_summary: the prefix of BESD files, or a table: SMR's query text, eQTLGen's, GTEx's or the eQTL
            Catalogue's.
        bfile: genotypes of the same ancestry, for LD. Anything that `read` takes; unused with `heidi_off`.
        out: a prefix to save the results under.
        cis_wind: how far from its probe a variant may lie, in kb.
        peqtl_smr: a probe is tested if its top eQTL has at most this p.
        peqtl_heidi: HEIDI considers the eQTLs under this p.
        ld_lower_limit, ld_upper_limit: the range of r² with the top eQTL that HEIDI takes variants from.
        heidi_min_m, heidi_max_m: the fewest and most variants in HEIDI, the top one included.
        heidi_mtd: 0 is the original HEIDI, with no lower limit, pruning or most.
        maf: keeps the variants whose minor allele frequency in the panel is above this.
        diff_freq: drops a variant whose frequency differs by more than this between any two data sets.
        diff_freq_prop: stops if a larger share of variants than this is dropped so.
        match: "id" matches variants as the SMR program does; "position" by position and alleles, on either
            strand; "auto" by id, and by position where ids are absent.
        smr_arithmetic: computes HEIDI's p with the SMR program's approximate normal tail and fixed ridge.
        keep, remove: samples of the panel.
        extract_snp, exclude_snp: variant ids of the eQTL study, as a file or a list.
        extract_probe, exclude_probe: probe ids or gene names, as a file or a list.
        network: a gene network, as `prioritize` takes it, to draw the significant genes in.
        ids: a table of gene ids and symbols, where the network names genes otherwise than the probes do.
    """
    settings = Settings(
        cis_wind, peqtl_smr, peqtl_heidi, ld_lower_limit, ld_upper_limit, heidi_min_m, heidi_max_m, heidi_mtd,
        heidi_off, maf, diff_freq, diff_freq_prop, match, smr_arithmetic,
    )  # fmt: skip
    if bfile is None and not heidi_off:
        raise InputError("HEIDI needs genotypes for LD: give --bfile, or skip HEIDI with --heidi-off")
    if heidi_off and maf:
        log.warning("--maf filters by the LD panel, which --heidi-off does not use, so it has no effect")
    studies = dict(_studies(gwas_summary))
    inputs = [*studies.values(), extract_snp, exclude_snp, extract_probe, exclude_probe, ids]
    if out is not None:
        kind = SmrResults.KIND
        kind.check(out, [*inputs, beqtl_summary], names=[kind.page, kind.record, *table_names(list(studies))])

    with compute.limits(threads):
        qtl = read_qtl(beqtl_summary)
        log.info(
            "%s: %s probes and %s variants", qtl.name, f"{qtl.probes.height:,}", f"{qtl.variants.height:,}"
        )
        variants = _chosen([qtl.variants["variant_id"]], extract_snp, exclude_snp, _SNP_HEADERS, "snp")
        names = [qtl.probes["probe_id"], qtl.probes["gene"]]
        probes = np.flatnonzero(_chosen(names, extract_probe, exclude_probe, _PROBE_HEADERS, "probe"))
        interactions = None
        if network is not None:
            from snpcore.biology.network import read_network

            interactions = read_network(network, ids=ids)
            inputs += interactions.sources
        panel = None
        if not heidi_off:
            cohort = read(bfile, keep=keep, remove=remove)
            panel = match_panel(qtl, cohort, settings)
            inputs += cohort.sources
            del cohort
        traits: dict[str, Trait] = {}
        for name, source in studies.items():
            for gwas in read_gwas(source, name):
                matched = match_gwas(qtl, gwas, panel, variants, settings)
                log.info("%s: %s", gwas.name, describe(matched.counts))
                tests = ProbeTests(qtl, matched, panel, settings)
                label = _unused(gwas.trait, traits)
                traits[label] = Trait(label, gwas.name, tests, tests.run(probes), len(probes))
        paths = tuple(Path(item) for item in (*inputs, *qtl.sources) if isinstance(item, str | os.PathLike))
        results = SmrResults(traits, interactions, paths)
        if out is not None:
            results.save(out)
    return results


def _studies(given: Source) -> Iterator[tuple[str, Source]]:
    """Each GWAS with a name of its own. A dict of columns is one GWAS, and a dict of sources several."""
    if isinstance(given, Mapping) and not any(
        isinstance(v, list | tuple | np.ndarray | pl.Series) for v in given.values()
    ):
        named = [(str(name), gwas_file(source)) for name, source in given.items()]
    else:
        sources = map(gwas_file, given if isinstance(given, list | tuple) else [given])
        named = [(trait_name(source), source) for source in sources]
    if not named:
        raise InputError("--gwas-summary names no GWAS")
    taken: dict[str, Any] = {}
    for name, source in named:
        if isinstance(source, Path) and not source.exists():
            raise InputError(f"{source}: no such file")
        taken[_unused(name, taken)] = source
    yield from taken.items()


def _unused(name: str, taken: Mapping[str, Any]) -> str:
    """`name` as a part of a file name, numbered if it is taken in any letter case."""
    plain, used = re.sub(r"[^\w.+-]+", "_", name)[:100], {other.casefold() for other in taken}
    tries = (plain if n == 1 else f"{plain}_{n}" for n in range(1, len(used) + 2))
    return next(option for option in tries if option.casefold() not in used)


def _chosen(names: list[pl.Series], extract: Source, exclude: Source, headers: list[str], kind: str) -> Array:
    """Which rows are listed in `extract` under any of their names, and not in `exclude`."""

    def listed(source: Source) -> Array:
        items = pl.Series(read_list(source, headers), dtype=pl.String).implode()
        return np.any([column.is_in(items).fill_null(False).to_numpy() for column in names], axis=0)

    chosen = np.ones(len(names[0]), bool) if extract is None else listed(extract)
    if not chosen.any():
        raise InputError(
            f"--extract-{kind} names none of the eQTL study's, which are such as {shown(names[0], 3)}"
        )
    return chosen if exclude is None else chosen & ~listed(exclude)
