"""`smr`: from the input files to the results."""

import logging
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from snpcore import biology
from snpcore.base import compute
from snpcore.base.arrays import Array
from snpcore.base.errors import InputError
from snpcore.io import output, read
from snpcore.io.tables import Source, read_list, shown
from snpcore.jobs.smr.findings import Findings
from snpcore.jobs.smr.gwas import gwas_files, read_gwas, trait_name
from snpcore.jobs.smr.matching import describe, match_gwas, match_panel
from snpcore.jobs.smr.probes import ProbeTests
from snpcore.jobs.smr.qtl_tables import read_qtl
from snpcore.jobs.smr.results import SmrResults, table_names
from snpcore.options import keywords
from snpcore.options.running import Threads
from snpcore.options.smr import Inputs, Settings, Subsets

log = logging.getLogger("snpcore")

_HEADERS = {"snp": ["SNP", "rsid", "variant_id"], "probe": ["probeID", "Probe", "Gene"]}


@keywords
def smr(
    gwas_summary: Source,
    beqtl_summary: Source,
    bfile: Any = None,
    *,
    out: output.PathLike | None = None,
    extras: Inputs,
    settings: Settings,
    subsets: Subsets,
    running: Threads,
) -> SmrResults:
    """Tests whether the expression of each gene mediates a GWAS signal: SMR and HEIDI (Zhu 2016).

    Options have the names and defaults of the SMR program's.

    Args:
        gwas_summary: GWAS results: a table or frame with named columns, GWAS-VCF, or a results folder.
            A list, or a dict by trait name, tests several against the one eQTL study.
        beqtl_summary: the prefix of BESD files, or a table: SMR's query text, eQTLGen's, GTEx's or the eQTL
            Catalogue's.
        bfile: genotypes of the same ancestry, for LD. Anything that `read` takes; unused with `heidi_off`.
        out: a prefix to save the results under.
    """
    if bfile is None and not settings.heidi_off:
        raise InputError("HEIDI needs genotypes for LD: give --bfile, or skip HEIDI with --heidi-off")
    studies = dict(_studies(gwas_summary))
    inputs = [*studies.values(), *vars(subsets).values(), extras.ids]
    if out is not None:
        kind = SmrResults.KIND
        kind.check(out, [*inputs, beqtl_summary], names=[kind.page, kind.record, *table_names(list(studies))])

    with compute.limits(running.threads):
        qtl = read_qtl(beqtl_summary)
        log.info(
            "%s: %s probes and %s variants", qtl.name, f"{qtl.probes.height:,}", f"{qtl.variants.height:,}"
        )
        variants = _chosen([qtl.variants["variant_id"]], subsets.extract_snp, subsets.exclude_snp, "snp")
        names = [qtl.probes["probe_id"], qtl.probes["gene"]]
        probes = np.flatnonzero(_chosen(names, subsets.extract_probe, subsets.exclude_probe, "probe"))
        interactions = None
        if extras.network is not None:
            interactions = biology.read_network(extras.network, ids=extras.ids)
            inputs += interactions.sources
        panel = None
        if not settings.heidi_off:
            cohort = read(bfile, keep=subsets.keep, remove=subsets.remove)
            panel = match_panel(qtl, cohort, settings)
            inputs += cohort.sources
            del cohort
        traits: dict[str, Findings] = {}
        for name, source in studies.items():
            for gwas in read_gwas(source, name, extras.effect_allele):
                matched = match_gwas(qtl, gwas, panel, variants, settings)
                log.info("%s: %s", gwas.name, describe(matched.counts))
                tests = ProbeTests(qtl, matched, panel, settings)
                label = _unused(gwas.trait, traits)
                traits[label] = Findings(
                    label, gwas.name, gwas.effect_column, tests, tests.run(probes), len(probes)
                )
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
        named = [(str(name), file) for name, source in given.items() for file in gwas_files(source)]
    else:
        sources = given if isinstance(given, list | tuple) else [given]
        named = [(trait_name(file), file) for source in sources for file in gwas_files(source)]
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


def _chosen(names: list[pl.Series], extract: Source, exclude: Source, kind: str) -> Array:
    """Which rows are listed in `extract` under any of their names, and not in `exclude`."""

    def listed(source: Source) -> Array:
        items = pl.Series(read_list(source, _HEADERS[kind]), dtype=pl.String).implode()
        return np.any([column.is_in(items).fill_null(False).to_numpy() for column in names], axis=0)

    chosen = np.ones(len(names[0]), bool) if extract is None else listed(extract)
    if not chosen.any():
        raise InputError(
            f"--extract-{kind} names none of the eQTL study's, which are such as {shown(names[0], 3)}"
        )
    return chosen if exclude is None else chosen & ~listed(exclude)
