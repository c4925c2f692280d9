"""Moving positions between genome builds with a UCSC or Ensembl chain file."""

import logging
from dataclasses import dataclass

import polars as pl

from snpcore.base import compute
from snpcore.base.errors import InputError
from snpcore.biology import builds
from snpcore.biology.downloads import locate
from snpcore.biology.intervals import MAX_POSITION, holding
from snpcore.biology.text_files import PathLike, read_lines, refuse
from snpcore.biology.variants import ALLELE_COLUMNS, variant_frame
from snpcore.data.genome import plain_chrom, plain_names
from snpcore.io.tables import Source

log = logging.getLogger("snpcore")


@dataclass(frozen=True)
class Chain:
    """The ungapped blocks of a chain file: `chrom start end` on the source build, and where each goes."""

    name: str
    blocks: pl.DataFrame
    source: builds.Build
    target: builds.Build

    def lift(self, variants: pl.DataFrame) -> pl.DataFrame:
        """`variants` on the target build, as `liftover` describes."""
        hits = holding(variants, self.blocks)
        best = (
            self.blocks[hits.feature]
            .with_columns(row=hits.variant, block=hits.feature)
            .sort("score", "block", descending=[True, False])
            .unique("row", keep="first")
        )
        rows = variants.select(pl.col("pos").cast(pl.Int64), row=pl.int_range(pl.len()))
        found = rows.join(best, on="row", how="left", maintain_order="left")
        along = pl.col("to_start") + pl.col("pos") - pl.col("start")
        pos = found.select(
            pl.when("reverse").then(pl.col("to_size") - along).otherwise(along + 1)
        ).to_series()
        reverse = found["reverse"].fill_null(False)
        alleles = {name: pl.col(name).cast(pl.String) for name in ALLELE_COLUMNS if name in variants}
        # On the other strand a longer allele starts elsewhere, with a base that only the reference can tell.
        longer = pl.any_horizontal(False, *(allele.str.len_chars() > 1 for allele in alleles.values()))
        mapped = pl.lit(pos.is_not_null()) & ~(longer.fill_null(False) & pl.lit(reverse))
        complement = dict(zip("ACGTacgt", "TGCAtgca", strict=True))
        return variants.with_columns(
            *(
                pl.when(mapped & pl.lit(reverse))
                .then(allele.replace(complement))
                .otherwise(allele)
                .alias(name)
                for name, allele in alleles.items()
            ),
            chrom=pl.when(mapped).then(pl.lit(_spelled_as(found["to_chrom"], variants["chrom"]))),
            pos=pl.when(mapped).then(pl.lit(pos)),
        )

    def lift_spans(self, spans: pl.DataFrame) -> pl.DataFrame:
        """The rows of `chrom start end` whose two ends map to one chromosome, with any `strand` to suit."""
        a, b = (self.lift(spans.select("chrom", pos=side)) for side in ("start", "end"))
        turned = a["pos"] > b["pos"]
        strand = pl.col("^strand$")
        return spans.with_columns(
            pl.when(turned).then(strand.replace({"+": "-", "-": "+"})).otherwise(strand),
            chrom=a["chrom"],
            start=pl.min_horizontal(a["pos"], b["pos"]),
            end=pl.max_horizontal(a["pos"], b["pos"]),
        ).filter(a["chrom"] == b["chrom"])

    def reversed(self) -> Chain:
        """The chain from the target back to the source."""
        start, length, to_start = pl.col("start"), pl.col("length"), pl.col("to_start")
        first = pl.when("reverse").then(pl.col("to_size") - to_start - length).otherwise(to_start)
        blocks = self.blocks.with_columns(
            chrom="to_chrom",
            size="to_size",
            start=first + 1,
            end=first + length,
            to_chrom="chrom",
            to_size="size",
            to_start=pl.when("reverse").then(pl.col("size") - pl.col("end")).otherwise(start - 1),
        )
        return Chain(self.name, blocks, self.target, self.source)


def _spelled_as(chrom: pl.Series, model: pl.Series) -> pl.Series:
    """Chromosome names in the spelling of `model`, such as `chr1` or `23`."""
    written = sorted(model.cast(pl.String).drop_nulls().unique().to_list())
    spelling = {plain: name for name, plain in plain_names(written).items()}
    prefix = "chr" if any(name.startswith("chr") for name in written) else ""
    plain = plain_names(chrom.drop_nulls().unique().to_list())
    return chrom.replace(
        {name: spelling.get(short, prefix + name.removeprefix("chr")) for name, short in plain.items()}
    )


def read_chain(path: PathLike) -> Chain:
    """Read a chain file, and check that each chain's blocks add up to its span."""
    (path,) = locate(path, 1)
    lines = read_lines(path).filter(~pl.col("line").str.starts_with("#"))
    words = lines.select("number", words=pl.col("line").str.extract_all(r"\S+"))

    def word(place: int) -> pl.Expr:
        return pl.col("words").list.get(place, null_on_oob=True)

    def whole(place: int) -> pl.Expr:
        value = word(place).cast(pl.Int64, strict=False)
        return pl.when(value.is_between(0, MAX_POSITION)).then(value)

    is_head = word(0) == "chain"
    words = words.with_columns(chain=is_head.cum_sum())
    if words.is_empty() or not words["chain"][0]:
        raise InputError(f"{path}: this is not a chain file, which starts with a line `chain ...`")
    heads = words.filter(is_head).select(
        "number",
        "chain",
        score=word(1).cast(pl.Float64, strict=False),
        chrom=word(2),
        size=whole(3),
        start=whole(5),
        span=whole(6) - whole(5),
        to_chrom=word(7),
        to_size=whole(8),
        reverse=word(9) == "-",
        to_start=whole(10),
    )
    refuse(path, heads, pl.any_horizontal(pl.all().is_null()), "a chain's first line needs its 12 fields")
    last = pl.col("words").list.len() == 1
    gaps = {name: pl.when(last).then(0).otherwise(whole(at)) for name, at in (("skip", 1), ("to_skip", 2))}
    rows = words.filter(~is_head).select("number", "chain", length=whole(0), **gaps)
    refuse(path, rows, pl.any_horizontal(pl.all().is_null()), "a block is one or three whole numbers")
    step, to_step = pl.col("length") + pl.col("skip"), pl.col("length") + pl.col("to_skip")
    covered = heads.join(rows.group_by("chain").agg(covered=step.sum()), on="chain", how="left").sort("chain")
    problem = "this chain's blocks do not add up to its span; the file is cut off or damaged"
    refuse(path, covered, pl.col("covered") != pl.col("span"), problem)

    blocks = rows.join(heads.drop("number"), on="chain", maintain_order="left").with_columns(
        start=pl.col("start") + step.cum_sum().over("chain") - step + 1,
        to_start=pl.col("to_start") + to_step.cum_sum().over("chain") - to_step,
    )
    source, target = (
        builds.of_length(next(iter(heads.filter(plain_chrom(heads[chrom]) == "1")[size]), 0))
        for chrom, size in (("chrom", "size"), ("to_chrom", "to_size"))
    )
    return Chain(str(path), blocks.with_columns(end=pl.col("start") + pl.col("length") - 1), source, target)


def liftover(variants: Source, chain: PathLike | Chain, *, threads: int | None = None) -> pl.DataFrame:
    """Variants on another build: the same rows and columns, with a new `chrom` and `pos`.

    `variants` is a frame with `chrom` and `pos` (1-based), or any list of variants that `annotate` reads.
    Where chains overlap, the one of highest score counts. On the other strand, alleles (`a1 a2`,
    `effect_allele other_allele`, `ref alt`) are complemented. A variant that does not map, or an indel that
    lands on the other strand, gets null for both. Variants that are not on the chain's source are refused.
    """
    with compute.limits(threads):
        links = chain if isinstance(chain, Chain) else read_chain(chain)
        frame = variant_frame(variants)
        if "variant_id" in frame:
            check_source(links, builds.of_ids(frame))
        lifted = links.lift(frame)
    log.info("%s of %s variants lifted by %s", f"{lifted['pos'].count():,}", f"{frame.height:,}", links.name)
    return lifted


def check_source(chain: Chain, build: builds.Build) -> None:
    """Refuse a chain that starts from another build than the variants'."""
    if not build.fits(chain.source):
        raise InputError(
            f"{chain.name}: it lifts from {chain.source}, but the variants are on {build} ({build.reason}); "
            f"give a chain that starts from {build}"
        )
