"""Converting and reading genotypes, beside plink2 and plink1.9."""

import subprocess
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
import snpcore
from harness import THREADS, Result, time_call, time_process, time_snpcore
from imputed import PACKINGS, impute
from snpcore.io import write_plink

SIZES = {"small": (500, 20_000), "large": (10_000, 36_000)}
IMPUTED_SIZE = 10_000, 8_000
EXPORTS = {
    "bgzipped VCF": (".vcf.gz", "--vcf", ["vcf", "bgz", "id-paste=iid"]),
    "BCF": (".bcf", "--bcf", ["bcf", "id-paste=iid"]),
}


def _plink2(*arguments: object) -> None:
    subprocess.run(["plink2", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


def _cohort(work: Path, n_samples: int, n_variants: int) -> Path:
    """Common variants with 1% missing calls. Calls are independent, which is the hardest to compress."""
    prefix = work / f"inputs-{n_samples}x{n_variants}"
    if not prefix.with_suffix(".bed").exists():
        random = np.random.default_rng(1)
        calls = np.empty((n_variants, n_samples), np.int8)
        for rows in np.array_split(calls, calls.size // 4_000_000 + 1):
            frequency = random.uniform(0.01, 0.5, (len(rows), 1))
            draws = random.random(rows.shape, np.float32)
            rows[:] = (draws < frequency**2).view(np.int8) + (draws < 1 - (1 - frequency) ** 2)
            rows[random.random(rows.shape, np.float32) < 0.01] = -1
        row_number = pl.int_range(n_variants)
        variants = pl.select(
            chrom=row_number * 22 // n_variants + 1,
            pos=row_number * 70 + 1,
            variant_id=pl.format("rs{}", row_number),
            a1=pl.lit("A"),
            a2=pl.lit("G"),
        )
        write_plink(snpcore.read(calls.T, variants=variants), prefix)
    return prefix


def _exported(prefix: Path, ending: str, how: list[str]) -> Path:
    if not (path := prefix.with_suffix(ending)).exists():
        _plink2("--bfile", prefix, "--export", *how, "--out", prefix)
    return path


def _converting(feature: str, size: str, source: Path, *peer: object) -> Result:
    out = source.parent / "inputs-out"
    return Result(
        f"convert {feature}",
        size,
        time_call(lambda: snpcore.convert(source, out, threads=THREADS)),
        time_snpcore("convert", source, "--out", out, repeats=3),
        f"{peer[0]} --make-bed",
        time_process(*peer, "--make-bed", "--threads", THREADS, "--out", f"{out}-peer", repeats=2),
    )


def _raw_files(work: Path, n_people: int) -> Path:
    """Zipped files in 23andMe's layout, of a real chip's size."""
    folder = work / f"inputs-raw-{n_people}"
    if not folder.exists():
        folder.mkdir()
        cohort = snpcore.read(_cohort(work, n_people, 600_000))
        sites = cohort.variants.select("variant_id", "chrom", "pos")
        for index, copies in enumerate(cohort.genotypes.dosages()):
            calls = pl.Series("genotype", ["--", "GG", "AG", "AA"]).gather(copies + 1)
            text = sites.with_columns(calls).write_csv(separator="\t", include_header=False)
            with zipfile.ZipFile(
                folder / f"p{index}.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1
            ) as archive:
                archive.writestr("genome.txt", text)
    return folder


def _imputed(work: Path) -> Iterator[Result]:
    """Opening a file of dosages and decoding all of it once, for the frequencies and `info`."""
    n_samples, n_variants = IMPUTED_SIZE
    array, out = snpcore.read(_cohort(work, *IMPUTED_SIZE)), work / "inputs-dosages"
    inputs = {}
    for packing in PACKINGS:
        bgen = impute(array, n_variants, work / f"inputs-{packing}.bgen", packing)
        inputs[f"{packing} BGEN"] = bgen, "--bgen", bgen, "ref-first", "--sample", bgen.with_suffix(".sample")
    _plink2(*inputs["zstd BGEN"][1:], "--make-pgen", "--out", out)
    inputs[".pgen"] = out.with_suffix(".pgen"), "--pfile", out
    for name, ending, flag in (("bgzipped VCF", ".vcf.gz", "vcf"), ("BCF", ".bcf", "bcf")):
        if not (path := out.with_suffix(ending)).exists():
            how = [flag, *["bgz"] * (flag == "vcf"), "vcf-dosage=DS-force", "id-paste=iid"]
            _plink2("--pfile", out, "--export", *how, "--out", out)
        inputs[name] = path, f"--{flag}", path, "dosage=DS"
    for name, (source, *peer) in inputs.items():
        yield Result(
            f"moments of dosages in {name}",
            f"{n_samples:,} × {n_variants:,}",
            time_call(lambda source=source: snpcore.read(source).genotypes.moments(), 2),
            peer_name="plink2 --freq",
            peer=time_process("plink2", *peer, "--freq", "--threads", THREADS, "--out", f"{out}-peer"),
        )


def benchmarks(work: Path) -> Iterator[Result]:
    for n_samples, n_variants in SIZES.values():
        prefix, size = _cohort(work, n_samples, n_variants), f"{n_samples:,} × {n_variants:,}"
        for feature, (ending, flag, how) in EXPORTS.items():
            source = _exported(prefix, ending, how)
            yield _converting(feature, size, source, "plink2", flag, source)

    prefix, size = _cohort(work, 2_000, 36_000), "2,000 × 36,000"
    yield _converting(".ped", size, _exported(prefix, ".ped", ["ped"]), "plink1.9", "--file", prefix)
    prefix, size = _cohort(work, *SIZES["large"]), "10,000 × 36,000"
    _plink2("--bfile", prefix, "--make-pgen", "--out", prefix)
    yield _converting(".pgen", size, prefix.with_suffix(".pgen"), "plink2", "--pfile", prefix)

    yield from _imputed(work)

    for n_variants in (256_000, 10_000_000):
        prefix = _cohort(work, 4, n_variants)
        yield Result(
            "read .bed",
            f"{n_variants:,} variants",
            time_call(lambda prefix=prefix: snpcore.read(prefix, threads=THREADS)),
        )
    folder = _raw_files(work, 20)
    yield Result(
        "merge raw files", "20 zips × 600,000", time_call(lambda: snpcore.read(folder, threads=THREADS), 1)
    )
