"""Predicted effects of variants: a VCF for VEP, and the output of VEP and RegulomeDB."""

import logging
import re
from dataclasses import dataclass

import polars as pl

from snpcore.base.errors import InputError
from snpcore.biology import builds
from snpcore.biology.intervals import holding
from snpcore.biology.placement import ADVICE, Placement
from snpcore.biology.text_files import PathLike, fields, first_lines, line_chunks, refuse
from snpcore.biology.variants import CHROM
from snpcore.data.genome import GenomeMap, plain_chrom
from snpcore.io.tables import read_chunks

log = logging.getLogger("snpcore")

# The Sequence Ontology terms that VEP gives, in Ensembl's order of severity.
SEVERITY = """transcript_ablation splice_acceptor_variant splice_donor_variant stop_gained frameshift_variant
stop_lost start_lost transcript_amplification feature_elongation feature_truncation inframe_insertion
inframe_deletion missense_variant protein_altering_variant splice_donor_5th_base_variant splice_region_variant
splice_donor_region_variant splice_polypyrimidine_tract_variant incomplete_terminal_codon_variant
start_retained_variant stop_retained_variant synonymous_variant coding_sequence_variant mature_miRNA_variant
5_prime_UTR_variant 3_prime_UTR_variant non_coding_transcript_exon_variant intron_variant
NMD_transcript_variant non_coding_transcript_variant coding_transcript_variant upstream_gene_variant
downstream_gene_variant TFBS_ablation TFBS_amplification TF_binding_site_variant regulatory_region_ablation
regulatory_region_amplification regulatory_region_variant intergenic_variant sequence_variant""".split()  # noqa: SIM905

# Each score's fields in VEP's output. A high score is harmful, except SIFT's.
_SCORES = {
    "sift": ("SIFT", "SIFT_score"),
    "polyphen": ("PolyPhen", "Polyphen2_HVAR_score"),
    "cadd_phred": ("CADD_PHRED", "CADD_phred"),
    "revel": ("REVEL", "REVEL_score"),
    "metalr": ("MetaLR_score",),
    "mutation_assessor": ("MutationAssessor_score",),
}
_TEXTS = ("Allele", "Consequence", "IMPACT", "SYMBOL", "Gene")
_FIELDS = (*_TEXTS, *(name for names in _SCORES.values() for name in names))
_EITHER = -1  # two bases at two positions are inserted between them, or replace them


def vcf_ids(ids: pl.Expr) -> pl.Expr:
    return ids.str.replace_all(r"[\s;]", "_")


def vcf_text(variants: pl.DataFrame, build: builds.Build) -> str:
    """The placed variants as a sorted VCF. REF is `a2`, flagged provisional as PLINK flags it."""
    rows = variants.select("variant_id", "chrom", "pos", "a1", "a2")
    rows = rows.filter(pl.col("pos") > 0, pl.struct(pl.all()).hash().is_first_distinct())
    if rows.height:
        genome = GenomeMap(rows)
        rows = rows.with_columns(
            chrom=plain_chrom(rows["chrom"]).replace("XY", "X"), along=genome.coordinate()
        )
        rows = (
            rows.filter(genome.placed)
            .sort("along", maintain_order=True)
            .with_columns(chrom=vcf_ids(pl.col("chrom")))
        )
    ref, alt = (pl.col(name).str.to_uppercase().str.extract("^([ACGT]+)$") for name in ("a2", "a1"))
    body = pl.format(
        "{}\t{}\t{}\t{}\t{}\t.\t.\tPR",
        "chrom",
        "pos",
        vcf_ids(pl.col("variant_id")),
        ref.fill_null("N"),
        alt.fill_null("."),
    )
    lines = [
        "##fileformat=VCFv4.2",
        *([f"##reference={build}"] if len(build.names) == 1 else []),
        *(f"##contig=<ID={name}>" for name in rows["chrom"].unique(maintain_order=True)),
        '##INFO=<ID=PR,Number=0,Type=Flag,Description="REF is provisional, not checked against the genome">',
        "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO",
    ]
    if rows.height:
        lines.append(rows.select(body.str.join("\n")).item())
    return "\n".join(lines) + "\n"


@dataclass(frozen=True)
class Effects:
    """The predictions that may concern the variants: `variant_id chrom pos`, and the file's fields."""

    name: str
    table: pl.DataFrame
    build: builds.Build

    def pairs(self, variants: pl.DataFrame, placement: Placement) -> pl.DataFrame:
        """The file's rows beside each variant's `row`, `a1` and `a2`, matched by id or else by position."""
        ours = variants.with_columns(vcf_ids(pl.col("variant_id")), row=pl.int_range(pl.len()))
        here = placement.on(self.build, ours)
        if not self.build and builds.moved(ours, self.table) is False:
            here = ours
        if builds.moved(here, self.table):
            raise InputError(
                f"{self.name}: its variants lie elsewhere than those of the same id, so it is on another "
                f"build; {ADVICE}"
            )
        rows, here = (
            self.table.with_row_index("entry"),
            here.select("row", "variant_id", "chrom", "pos", "a1", "a2"),
        )
        by_id = here.join(rows.drop("chrom", "pos"), on="variant_id")
        rest, placed = here.join(by_id, on="row", how="anti"), rows.drop_nulls("pos")
        hits = holding(rest, placed.select("chrom", start="pos", end="pos"))
        by_place = rest[hits.variant].hstack(placed[hits.feature].drop("variant_id", "chrom", "pos"))
        pairs = pl.concat([by_id, by_place]).sort("entry")
        if pairs.is_empty() and variants.height:
            log.warning("%s: none of the variants is in it", self.name)
        return pairs


def _wanted(rows: pl.DataFrame, near: pl.DataFrame) -> pl.DataFrame:
    """The rows that share an id or a position with `near`, or can tell the file's build."""
    ids = pl.concat([near.select(vcf_ids(pl.col("variant_id"))).to_series(), builds.landmark_ids()])
    return rows.filter(pl.col("variant_id").is_in(ids.implode()) | pl.col("pos").is_in(near["pos"].implode()))


def read_vep(path: PathLike, near: pl.DataFrame) -> Effects:
    """Read VEP's default, `--tab` or `--vcf` output, keeping what may concern the variants `near`."""
    top = first_lines(path, 1 << 22)
    remarks = "\n".join(line for line in top if line.startswith("##"))
    head = next((line.lstrip("#").split("\t") for line in top if not line.startswith("##")), [])
    csq = re.search(r'##INFO=<ID=(\w+),.*?VEP.*?Format: ([^"]+)"', remarks) or re.search(
        r'<ID=(CSQ),.*?Format: ([^"]+)"', remarks
    )
    if not csq and not {"Uploaded_variation", "Location", "Consequence"} <= set(head):
        raise InputError(
            f"{path}: this is not VEP output, which has a header #Uploaded_variation, or CSQ in a VCF"
        )
    parts = []
    for chunk in line_chunks(path):
        chunk = chunk.filter(~pl.col("line").str.contains("^(?:#|Uploaded_variation)"))
        parts.append(
            _vcf_rows(path, chunk, csq[1], csq[2].split("|"), near)
            if csq
            else _text_rows(path, chunk, head, near)
        )
    rows = pl.concat(parts)
    rows = rows.with_columns(
        (
            pl.col(name).replace([""] if name == "Allele" else ["-", ""], None)
            if name in rows
            else pl.lit(None, pl.String)
        ).alias(name)
        for name in _FIELDS
    )
    # The assembly that VEP read the genes from counts, even when the positions were on another.
    used = " ".join(re.findall(r'(?:assembly version |assembly="|Using cache in |cache=")\S+', remarks))
    build = builds.named_in(used, "by its header") or builds.of_ids(rows) or builds.declared(path, top)
    return Effects(str(path), rows.select("variant_id", "chrom", "pos", "replaced", *_FIELDS), build)


def _vcf_rows(
    path: PathLike, chunk: pl.DataFrame, key: str, names: list[str], near: pl.DataFrame
) -> pl.DataFrame:
    rows = fields(chunk, chrom=0, pos=1, variant_id=2, ref=3, alt=4, info=7).with_columns(
        pl.col("pos").cast(pl.Int64, strict=False)
    )
    refuse(
        path,
        rows,
        pl.col("pos").is_null() | pl.col("info").is_null(),
        "a VCF row needs a position and eight fields",
    )
    entries = pl.col("info").str.extract(rf"(?:^|;){key}=([^;]+)").str.split(",")
    rows = _wanted(rows, near).with_columns(entries).explode("info").drop_nulls("info")
    cells = pl.col("info").str.split("|")
    rows = rows.with_columns(
        cells.list.get(names.index(name), null_on_oob=True).alias(name) for name in _FIELDS if name in names
    )
    written = rows["Allele"] if "Allele" in rows else [None] * rows.height
    changes = list(map(_change, rows["ref"], rows["alt"], written, strict=True))
    schema = {"Allele": pl.String, "replaced": pl.Int64}
    return rows.with_columns(pl.DataFrame(changes, schema, orient="row"))


def _trimmed(one: str, other: str) -> tuple[str, str]:
    """Two alleles without the bases that they share at either end."""
    for step in (-1, 1):
        one, other = one[::step], other[::step]
        shared = next(
            (at for at, (x, y) in enumerate(zip(one, other, strict=False)) if x != y),
            min(len(one), len(other)),
        )
        one, other = one[shared:][::step], other[shared:][::step]
    return one, other


def _change(ref: str, alts: str, written: str | None) -> tuple[str | None, int | None]:
    """The bases that a CSQ entry's allele puts in, and how many of REF it replaces.

    VEP writes an indel without its first base, so its `Allele` alone cannot tell an insertion from an SNV.
    """
    listed = alts.upper().split(",")
    shortened = [alt for alt in listed if alt[:1] == ref[:1].upper() and (alt[1:] or "-") == written]
    whole = [alt for alt in listed if alt == written]
    if len(listed) > 1:
        listed = (
            shortened
            if len(shortened) and {alt[:1] for alt in listed} == {shortened[0][:1]}
            else whole or shortened
        )
    if not listed:
        return written, None
    old, new = _trimmed(ref.upper(), listed[0])
    return new or "-", len(old)


def _is_ours(a1: str | None, a2: str | None, allele: str | None, replaced: int | None) -> bool | None:
    """Whether an entry is of the variant with these alleles, in either order. None if they do not say."""
    if allele is None or replaced is None or a1 is None or a2 is None:
        return None
    new, pair = allele.upper().strip("-"), (a1.upper().strip("-"), a2.upper().strip("-"))
    if set(pair) == {"I", "D"}:
        return len(new) != replaced
    if not re.fullmatch("[ACGT]+", "".join(pair)):
        return None
    forms = (_trimmed(*pair), _trimmed(*pair)[::-1], pair, pair[::-1])
    return any(
        new == put and len(old) in ((0, 2) if replaced == _EITHER else (replaced,)) for put, old in forms
    )


def _text_rows(path: PathLike, chunk: pl.DataFrame, head: list[str], near: pl.DataFrame) -> pl.DataFrame:
    named = [name for name in ("Uploaded_variation", "Location", "Extra", *_FIELDS) if name in head]
    rows = fields(chunk, **{name: head.index(name) for name in named})
    refuse(path, rows, pl.any_horizontal(pl.all().is_null()), f"a row needs the header's {len(head)} fields")
    place = pl.col("Location").str.extract_groups(r"^(.+):(\d{1,11})(?:-(\d{1,11}))?$").struct
    start = place[1].cast(pl.Int64)
    span = place[2].cast(pl.Int64).fill_null(start) - start + 1
    allele = pl.col("Allele") if "Allele" in head else pl.lit(None, pl.String)
    # An insertion lies between two bases, and a deletion starts after the base that a VCF gives.
    deleted, inserted = (allele == "-").fill_null(False), (span == 2) & (allele != "-")
    rows = rows.with_columns(
        variant_id="Uploaded_variation",
        chrom=place[0],
        pos=start - deleted,
        replaced=pl.when(inserted & (allele.str.len_chars() != 2))
        .then(0)
        .when(inserted)
        .then(_EITHER)
        .otherwise(span),
    )
    extras = [name for name in _FIELDS if name not in head and "Extra" in head]
    return _wanted(rows, near).with_columns(
        pl.col("Extra").str.extract(rf"(?:^|;){name}=([^;]+)").alias(name) for name in extras
    )


def consequences(pairs: pl.DataFrame) -> pl.DataFrame:
    """For each `row`: its most severe consequence, and each score's most harmful value on any transcript.

    `deleterious` is the paper's rule, SIFT ≤ 0.05, and `flagged_by` names the scores past their usual limits.
    """
    alleles = pairs.select("a1", "a2", "Allele", "replaced").iter_rows()
    pairs = pairs.with_columns(ours=pl.Series([_is_ours(*row) for row in alleles], dtype=pl.Boolean))
    # A variant without alleles is taken for a change of one base, if the file has one there.
    snv = (
        (pl.col("replaced") == 1) & (pl.col("Allele").str.len_chars() == 1) & (pl.col("Allele") != "-")
    ).fill_null(False)
    terms = pl.col("Consequence").str.extract_all(r"[^,&]+")
    ranks = terms.list.eval(
        pl.element().replace_strict(SEVERITY, range(len(SEVERITY)), default=len(SEVERITY))
    )
    rows = pairs.filter(pl.col("ours").fill_null(snv | ~snv.any().over("row"))).with_columns(
        rank=ranks.list.min(), consequence=terms.list.get(ranks.list.arg_min(), null_on_oob=True)
    )

    def worst(score: str) -> pl.Expr:
        numbers = (
            pl.coalesce(_SCORES[score])
            .str.extract_all(r"-?\d*\.?\d+(?:[eE]-?\d+)?")
            .cast(pl.List(pl.Float64))
        )
        return numbers.list.min().min() if score == "sift" else numbers.list.max().max()

    summary = (
        rows.sort("rank", nulls_last=True, maintain_order=True)
        .group_by("row")
        .agg(
            pl.col("consequence").first(),
            impact=pl.col("IMPACT").first(),
            consequence_gene=pl.coalesce("SYMBOL", "Gene").first(),
            **{score: worst(score) for score in _SCORES},
            sift_word=pl.col("SIFT").drop_nulls().str.starts_with("deleterious").max(),
            polyphen_word=pl.col("PolyPhen").str.starts_with("probably").any(),
        )
    )
    limits = {
        "SIFT": pl.coalesce(pl.col("sift") <= 0.05, "sift_word"),
        "PolyPhen": (pl.col("polyphen") > 0.908) | pl.col("polyphen_word"),
        "CADD": pl.col("cadd_phred") >= 20,
        "REVEL": pl.col("revel") >= 0.5,
        "MetaLR": pl.col("metalr") > 0.5,
        "MutationAssessor": pl.col("mutation_assessor") > 1.935,
    }
    flags = pl.concat_str(
        (pl.when(past).then(pl.lit(name)) for name, past in limits.items()), separator=",", ignore_nulls=True
    )
    return summary.with_columns(deleterious=limits["SIFT"], flagged_by=flags.replace("", None)).drop(
        "sift_word", "polyphen_word"
    )


def read_regulomedb(path: PathLike, near: pl.DataFrame) -> Effects:
    """Read RegulomeDB's table (`chrom start end rsid ranking probability`, counted from 0)."""
    ids, ranks, scores = (
        ("rsid", "rsids", "dbSNP IDs"),
        ("ranking", "rank"),
        ("probability_score", "probability", "score"),
    )
    parts = []
    for table in read_chunks(path, [*CHROM, "start", *ids, *ranks, *scores]):
        named, score = table.find(*ids), table.find(*scores)
        rows = pl.DataFrame(
            {
                "variant_id": table.frame[named].str.extract(r"^([^\s,;]+)") if named else None,
                "chrom": table.frame[table.require(*CHROM)],
                "pos": table.integers(table.require("start")) + 1,
                "regulomedb_rank": table.frame[table.require(*ranks)],
                "regulomedb_score": table.numbers(score) if score else None,
            }
        )
        parts.append(_wanted(rows.cast({"variant_id": pl.String, "regulomedb_score": pl.Float64}), near))
    found = pl.concat(parts)
    return Effects(str(path), found, builds.of_ids(found) or builds.declared(path))


def regulatory_ranks(pairs: pl.DataFrame) -> pl.DataFrame:
    """For each `row`, RegulomeDB's strongest rank with its probability."""
    return (
        pairs.sort("regulomedb_rank", nulls_last=True, maintain_order=True)
        .unique("row", keep="first")
        .select("row", "regulomedb_rank", "regulomedb_score")
    )
