"""A simulated SMR study, writers of its files, and SMR with HEIDI as a plain loop over probes."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import optimize, stats


@dataclass
class Study:
    """`eqtl` has a (variant rows, beta, se) for each probe; every effect is per copy of `a1`."""

    variants: pl.DataFrame
    dosages: np.ndarray
    gwas_beta: np.ndarray
    gwas_se: np.ndarray
    probes: pl.DataFrame
    eqtl: list

    def ma(self):
        z = self.gwas_beta / self.gwas_se
        return self.variants.select(
            SNP="variant_id", A1="a1", A2="a2", freq="frequency", b=self.gwas_beta, se=self.gwas_se,
            p=2 * stats.norm.sf(abs(z)), n=100_000,
        )  # fmt: skip

    def query(self):
        columns = {
            "SNP": "variant_id",
            "Chr": "chrom",
            "BP": "pos",
            "A1": "a1",
            "A2": "a2",
            "Freq": "frequency",
        }
        return pl.concat(
            self.variants[rows].select(
                **columns, Probe=pl.lit(name), Probe_Chr=pl.lit(chrom), Probe_bp=pos, Gene=pl.lit(gene),
                Orientation=pl.lit("+"), b=beta, SE=se, p=2 * stats.norm.sf(abs(beta / se).astype(float)),
            )
            for (name, chrom, pos, gene), (rows, beta, se) in zip(self.probes.rows(), self.eqtl, strict=True)
        )  # fmt: skip

    def write(self, prefix, layout=3):
        """The .ma, the panel and the BESD files, the last in the layout that its first word names."""
        from snpcore.data.genotypes import Genotypes

        plain = {"separator": "\t", "include_header": False}
        self.ma().write_csv(f"{prefix}.ma", separator="\t")
        listed = self.variants.select("chrom", "variant_id", pl.lit(0), "pos", "a1", "a2", "frequency")
        listed.write_csv(f"{prefix}.esi", **plain)
        listed.drop("frequency").write_csv(f"{prefix}.bim", **plain)
        self.probes.select("chrom", "id", pl.lit(0), "pos", "gene", strand=pl.lit("+")).write_csv(
            f"{prefix}.epi", **plain
        )
        with open(f"{prefix}.fam", "w") as fam:
            fam.writelines(f"p{k} p{k} 0 0 0 -9\n" for k in range(self.dosages.shape[1]))
        with open(f"{prefix}.bed", "wb") as bed:
            Genotypes.from_dosages(self.dosages.T).write_bed(bed)
        with open(f"{prefix}.besd", "wb") as besd:
            header = [layout, 2000, self.variants.height, self.probes.height, *[-9] * 12]
            np.array(header if layout in (3, 5) else [layout], "<i4").tofile(besd)
            if layout in (0, 5):
                for rows, beta, se in self.eqtl:
                    dense = np.full((2, self.variants.height), -9, "<f4")
                    dense[:, rows] = beta, se
                    dense.tofile(besd)
                return
            offsets = np.cumsum([0] + [len(rows) for rows, _, _ in self.eqtl for _ in "bs"])
            np.r_[offsets[-1], offsets].astype("<u8").tofile(besd)
            besd.writelines(np.tile(rows, 2).astype("<u4").tobytes() for rows, _, _ in self.eqtl)
            besd.writelines(np.r_[beta, se].astype("<f4").tobytes() for _, beta, se in self.eqtl)


def simulate(n_blocks=12, n_probes=24, block=100, people=300, reach=1, shared=0.5, missing=0.0, seed=0):
    """Independent LD blocks, each with one causal variant for the trait.

    A probe's eQTL is its block's causal variant with probability `shared`, and else another one nearby.
    It has results for `reach` blocks on either side too. z-scores are drawn from N(R lambda, R).
    """
    rng, n = np.random.default_rng(seed), n_blocks * block
    home = np.sort(rng.integers(0, n_blocks, n_probes))
    dosages, gwas_z, peaks = np.empty((n, people), np.int8), np.empty(n), []
    for index in range(n_blocks):
        # Variants split the haplotypes at similar cuts of an order that is reshuffled a little at each step.
        steps = rng.random((block, 2 * people), np.float32)
        last = np.maximum.accumulate(
            np.where(rng.random(steps.shape, np.float32) < 0.012, np.arange(block)[:, None], 0)
        )
        cuts = rng.choice(rng.uniform(0.15, 0.85, 8), block)[:, None]
        haplotypes = (np.take_along_axis(steps, last, 0) < cuts).astype(np.int8)
        own = dosages[index * block : (index + 1) * block] = haplotypes[:, ::2] + haplotypes[:, 1::2]
        unit = own - own.mean(axis=1, keepdims=True)
        unit /= np.linalg.norm(unit, axis=1, keepdims=True)
        causal = rng.integers(block // 4, 3 * block // 4)
        gwas_z[index * block : (index + 1) * block] = unit @ (
            rng.choice([-10, 10]) * unit[causal] + rng.normal(size=people)
        )
        for _ in range((home == index).sum()):
            source = (
                causal
                if rng.random() < shared
                else causal + rng.choice([-1, 1]) * rng.integers(10, block // 4)
            )
            peaks.append(unit @ (rng.uniform(7, 40) * unit[source] + rng.normal(size=people)))
    frequency = dosages.mean(axis=1) / 2
    spread, at = np.sqrt(2 * frequency * (1 - frequency)), np.arange(n)
    chrom = 1 + at // block * min(22, -(-n_blocks // 6)) // n_blocks
    variants = pl.DataFrame(
        {"chrom": chrom.astype(str), "pos": 3000 * (at + 1 - np.searchsorted(chrom, chrom))}
    )
    pairs = np.array([list(pair) for pair in ("AG", "GA", "CT", "TC", "AC", "GT", "AT", "CG")])[
        rng.integers(0, 8, n)
    ]
    variants = variants.with_columns(
        variant_id="rs" + pl.Series(at + 100).cast(pl.String),
        a1=pairs[:, 0],
        a2=pairs[:, 1],
        frequency=frequency,
    )
    eqtl = []
    for index, peak in zip(home, peaks, strict=True):
        rows = at[max(index - reach, 0) * block : (index + reach + 1) * block]
        rows = rows[chrom[rows] == chrom[index * block]]
        z, se = rng.normal(size=len(rows)), 1 / (spread[rows] * np.sqrt(2000))
        z[rows // block == index] = peak
        eqtl.append((rows, (z * se).astype(np.float32), se.astype(np.float32)))
    numbers = pl.int_range(pl.len()).cast(pl.String)
    probes = variants[home * block + block // 2].select(
        id="probe" + numbers, chrom="chrom", pos="pos", gene="GENE" + numbers
    )
    if missing:
        dosages[rng.random(dosages.shape) < missing] = -1
    gwas_se = 1 / (spread * np.sqrt(100_000))
    return Study(variants, dosages, gwas_z * gwas_se, gwas_se, probes, eqtl)


def naive_tail(total, weights):
    """P(sum of weight x chi-square > total), by saddlepoint."""
    shares, x = weights / weights.max(), total / weights.max()
    low = (
        0.499995 / shares.min()
        if shares.min() < -1e-6
        else -0.01
        if x > shares.sum()
        else -len(shares) / (2 * x)
    )
    t = optimize.brentq(lambda t: np.sum(shares / (1 - 2 * t * shares)) - x, low, 0.499995, xtol=1e-13)
    if abs(t) < 1e-4:
        scale = np.sum(weights**2) / weights.sum()
        return stats.chi2.sf(total / scale, weights.sum() / scale)
    w = np.sign(t) * np.sqrt(2 * t * x + np.sum(np.log(1 - 2 * t * shares)))
    v = t * np.sqrt(2 * np.sum((shares / (1 - 2 * t * shares)) ** 2))
    return stats.norm.sf(w + np.log(v / w) / w)


def naive_heidi(dosages, bx, sx, by, sy, top, least_chi2, method=1):
    """HEIDI's p and number of variants at the default limits. `dosages(rows)` is variants x samples."""
    z = bx / sx
    rows = np.flatnonzero(z**2 - least_chi2 > 1e-6)
    if method == 1 and len(rows) > 500:
        rows = rows[np.argsort(-abs(z[rows]), kind="stable")[:500]]
    if len(rows) < 3:
        return None, None
    g = dosages(rows).astype(float)
    g[g < 0] = np.nan
    r = np.corrcoef(np.where(np.isnan(g), np.nanmean(g, axis=1, keepdims=True), g))
    first = np.flatnonzero(rows == top)[0]
    if method == 0:
        kept = np.flatnonzero(r[first] ** 2 - 0.9 < 1e-6)
    else:
        kept = np.flatnonzero((r[first] ** 2 > 0.05) & (r[first] ** 2 < 0.9))
        a, b = np.nonzero(np.triu(r[np.ix_(kept, kept)] ** 2 > 0.9, 1))
        degree = np.bincount(np.r_[a, b], minlength=len(kept))
        kept = np.delete(kept, np.where(degree[a] >= degree[b], a, b))
        kept = kept[np.argsort(-abs(z[rows[kept]]), kind="stable")[:19]]
    kept = np.r_[first, kept]
    if len(kept) < 3:
        return None, None
    r, rows = r[np.ix_(kept, kept)], rows[kept]
    bx, sy, z, ratio = bx[rows], sy[rows], z[rows], by[rows] / bx[rows]
    both, zz = np.outer(ratio, ratio), np.outer(z, z)
    c = r * (np.outer(sy, sy) / np.outer(bx, bx) + both / zz) - both / zz**2
    contrast = np.c_[-np.ones(len(rows) - 1), np.eye(len(rows) - 1)]
    v = contrast @ c @ contrast.T + 1e-8 * np.eye(len(rows) - 1)
    sd = np.sqrt(np.diag(v))
    return naive_tail(np.sum((contrast @ ratio / sd) ** 2), np.linalg.eigvalsh(v / np.outer(sd, sd))), len(
        rows
    )


def naive_smr(study, method=1):
    """`probeID topSNP b_SMR se_SMR p_SMR p_HEIDI nsnp_HEIDI`, for data that need no harmonising."""
    results, pos, ids = [], study.variants["pos"].to_numpy(), study.variants["variant_id"]
    needed, least = stats.chi2.isf([5e-8, 1.5654e-3], 1)
    for (name, _, place, _), (rows, bx, sx) in zip(study.probes.iter_rows(), study.eqtl, strict=True):
        cis = abs(pos[rows] - place) <= 2_000_000
        rows, bx, sx = rows[cis], bx[cis].astype(float), sx[cis].astype(float)
        by, sy, z = study.gwas_beta[rows], study.gwas_se[rows], abs(bx / sx)
        top = np.flatnonzero(z > z.max() - 1e-6)[-1]
        if z[top] ** 2 < needed:
            continue
        zx2, zy2 = z[top] ** 2, (by[top] / sy[top]) ** 2
        chi2, effect = zx2 * zy2 / (zx2 + zy2), by[top] / bx[top]
        heidi = naive_heidi(
            lambda own, rows=rows: study.dosages[rows[own]], bx, sx, by, sy, top, least, method
        )
        results.append(
            (name, ids[int(rows[top])], effect, abs(effect) / np.sqrt(chi2), stats.chi2.sf(chi2, 1), *heidi)
        )
    names = ["probeID", "topSNP", "b_SMR", "se_SMR", "p_SMR", "p_HEIDI", "nsnp_HEIDI"]
    return pl.DataFrame(results, schema=names, orient="row", infer_schema_length=None)


def assert_same(ours, theirs, rtol=1e-6):
    """The two tables agree in the columns of `naive_smr`, but for the names of probes and variants."""
    assert ours.height == theirs.height > 0
    assert ours["nsnp_HEIDI"].to_list() == theirs["nsnp_HEIDI"].to_list()
    np.testing.assert_allclose(ours.select("b_SMR", "se_SMR"), theirs.select("b_SMR", "se_SMR"), rtol=rtol)
    for name in ("p_SMR", "p_HEIDI"):
        logs = (np.log(table[name].cast(pl.Float64).to_numpy()) for table in (ours, theirs))
        np.testing.assert_allclose(*logs, rtol=10 * rtol, atol=10 * rtol, err_msg=name)
