"""The variants to interpret: loci with their proxies, and the variants that were tested."""

import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from snpcore.base.errors import InputError
from snpcore.biology import builds
from snpcore.biology.gene_ids import GENE
from snpcore.biology.intervals import MAX_POSITION
from snpcore.biology.text_files import first_lines, is_path
from snpcore.io.tables import Source, Table, read_list, read_table, shown

log = logging.getLogger("snpcore")

CHROM = (
    "chrom", "chr", "chromosome", "chr_id", "chr_name", "chromosome_name", "chromosome/scaffold name",
    "seqnames",
)  # fmt: skip
POS = ("pos", "bp", "position", "base_pair_location", "chr_pos", "chr_position", "genpos")
VARIANT_ID = (
    "variant_id", "rsid", "snp", "snps", "snp_id", "id", "marker_name", "marker", "variant", "lead_snp",
)  # fmt: skip
_A1 = ("effect_allele", "a1", "alt", "allele1", "ea")
_A2 = ("other_allele", "a2", "ref", "allele2", "allele0", "oa", "nea")
_P = ("p", "p_value", "pval")
_KNOWN = (*CHROM, *POS, *VARIANT_ID, *_A1, *_A2, *_P, "proxies", "fate", "tag_id")
ALLELE_COLUMNS = ("a1", "a2", "effect_allele", "other_allele", "ref", "alt")
SCHEMA = pl.Schema(
    {"variant_id": pl.String, "chrom": pl.String, "pos": pl.Int64, "a1": pl.String, "a2": pl.String}
)

_PASSED = ["kept", "duplicate", "proxy"]
_PLACE_IN_ID = r"^([^:]+):(\d{1,11})(?:[:_]([ACGTacgt]+)[:_/]([ACGTacgt]+))?(?:$|[-:_])"
_GTEX_ID = r"^(chr[^_]+|\d+|X)_(\d{1,11})_([ACGT]+)_([ACGT]+)(?:_b3[78])?$"


@dataclass(frozen=True)
class Loci:
    """`table` has a row for each locus. `members` has the leads, in that order, and then all the others.

    `members` and `tested` have the columns of `SCHEMA`. A member has its `locus` (a row of `table`) and its
    `role`: lead, signal (the lead of a further one), credible (in a signal's set) or proxy. A tested variant
    has the `tag_id` that stood in for it, if any. `ranked` says that the loci stand strongest first.
    """

    table: pl.DataFrame
    members: pl.DataFrame
    tested: pl.DataFrame | None
    build: builds.Build
    ranked: bool

    @property
    def everything(self) -> pl.DataFrame:
        """The largest set of variants that is known to lie on the loci's genome."""
        return self.members if self.tested is None else self.tested


def is_folder(source: Source) -> bool:
    return is_path(source) and Path(source).expanduser().is_dir()


def is_study(source: Source) -> bool:
    """Whether `source` is a `Study`, or the folder that one was saved in."""
    return is_folder(source) or (hasattr(type(source), "save") and hasattr(source, "loci"))


def read_loci(
    source: Source, tested: Source = None, build: str | None = None, signals: Source = None
) -> Loci:
    """The loci of a study, a results folder or a list of variants. `tested` places bare ids."""
    ranked = is_study(source)
    if is_folder(source):
        folder = Path(source).expanduser()
        if (folder / "traits.tsv").is_file():
            raise InputError(f"{source}: it holds several traits; give the folder of one of them")
        if not (folder / "loci.tsv").is_file():
            raise InputError(f"{source}: no loci.tsv here; give a folder that `snpcore run` wrote, or a file")
        if tested is None and (folder / "variants.tsv.gz").is_file():
            tested = folder / "variants.tsv.gz"
        signals = folder / "signals.tsv" if (folder / "signals.tsv").is_file() else None
        source = folder / "loci.tsv"
    elif is_study(source):
        signals = getattr(source, "signals", None)
        source, tested = source.loci, source.variants if tested is None else tested
    everything, pool_build = (
        read_variant_list(tested, whole=True) if tested is not None else (None, builds.Build())
    )
    table, own_build = read_variant_list(source)
    table = _placed(table, everything, _name(source))
    members = _members(table, everything, signals)
    found = build_of(members if everything is None else everything, build) or pool_build or own_build
    return Loci(table, members, None if everything is None else _passed(everything), found, ranked)


def build_of(variants: pl.DataFrame, stated: str | None) -> builds.Build:
    """The build that the user states, or else the one that the variants' ids or places show."""
    said, seen = builds.stated(stated), builds.of_ids(variants)
    builds.require_one([("the variants", seen), ("--build", said)], "correct or drop --build")
    return said or seen or builds.of_places(variants)


def lists_places(source: Source) -> bool:
    """Whether `source` is a table of variants with their positions, even if it names their genes too."""
    if not (is_path(source) or hasattr(source, "columns")):
        return False
    table = read_table(source, [*_KNOWN, *GENE], ragged=True)
    return bool(
        table.find(*POS) and (table.find(*VARIANT_ID) or not table.find(*GENE))
    ) or table.name.lower().endswith((".bim", ".map"))


def variant_frame(source: Source) -> pl.DataFrame:
    """A polars frame with `chrom` and `pos` as it is, or else the list of variants that `source` holds."""
    if isinstance(source, pl.DataFrame) and "chrom" in source and "pos" in source:
        return source
    return read_loci(source).table


def _name(source: Source) -> str:
    return os.fspath(source) if is_path(source) else "the variants"


def read_variant_list(source: Source, whole: bool = False) -> tuple[pl.DataFrame, builds.Build]:
    """The columns of `SCHEMA`, and any of `p proxies fate tag_id`. A `whole` set may be a cohort."""
    if whole and hasattr(source, "variants"):
        source = source.variants
    if is_path(source):
        if whole and is_folder(source):
            source = Path(source, "variants.tsv.gz")
        source = _variant_file(os.fspath(source))
    elif isinstance(source, pl.DataFrame) and all(
        source.schema.get(c) == SCHEMA[c] for c in list(SCHEMA)[:3]
    ):
        alleles = {"effect_allele": "a1", "other_allele": "a2"} if "a1" not in source else {}
        return _complete(source.rename(alleles, strict=False)), builds.Build()
    elif isinstance(source, pl.Series) or not (isinstance(source, dict) or hasattr(source, "columns")):
        return _from_ids(read_list(source)), builds.Build()
    table = read_table(source, _KNOWN, only_known=True, name="the variants")
    build = builds.declared(source, table.preamble)
    if table.has_header and table.find(*CHROM) and table.find(*POS):
        return _from_columns(table), build
    if not table.has_header and (names := _unnamed_layout(table)):
        return _from_columns(
            Table(table.name, table.frame.select(**names), table.lines, separator="\t")
        ), build
    return _from_ids(read_list(source, VARIANT_ID)), build


def _variant_file(path: str) -> str:
    """The file that lists the variants of a PLINK prefix, .bed or .pgen; any other path as it is."""
    stem = path.removesuffix(".bed").removesuffix(".pgen")
    given = Path(path).expanduser()
    if given.is_file() and (stem == path or not first_lines(path, 64)[0].startswith("l\x1b")):
        return path
    return next((stem + end for end in (".bim", ".pvar") if Path(stem + end).expanduser().is_file()), path)


def _unnamed_layout(table: Table) -> dict[str, pl.Expr] | None:
    """The columns of a table with no header: a .bim or .map, a BED, `id chrom pos`, or `chrom pos [id]`."""
    top = table.frame.head(200)
    shape = "".join(
        "n" if top[name].str.contains(r"^-?[0-9.]+([eE][+-]?[0-9]+)?$").all() else "t" for name in top.columns
    )
    cell = [pl.col(name) for name in top.columns]
    if len(shape) == 6 and shape[2:4] == "nn":
        return {"chrom": cell[0], "variant_id": cell[1], "pos": cell[3], "a1": cell[4], "a2": cell[5]}
    if shape[1:] in ("tnn", "nnn") and not table.name.lower().endswith((".bed", ".bed.gz")):
        return {"chrom": cell[0], "variant_id": cell[1], "pos": cell[3]}
    named = top.to_series().str.contains(r"(?i)^(chr.*|\d{1,2}|X|Y|XY|MT?)$").all()
    if shape[1:3] == "nn" and named:
        first = (cell[1].cast(pl.Int64, strict=False) + 1).cast(pl.String)
        return {"chrom": cell[0], "pos": first, **({"variant_id": cell[3]} if len(cell) > 3 else {})}
    if shape[2:3] == "n" and not named:
        return {"variant_id": cell[0], "chrom": cell[1], "pos": cell[2]}
    if shape[1:2] == "n" and named:
        return {"chrom": cell[0], "pos": cell[1], **({"variant_id": cell[2]} if len(cell) > 2 else {})}
    return None


def _from_columns(table: Table) -> pl.DataFrame:
    pos = table.integers(table.require(*POS))
    table.check((pos > MAX_POSITION).fill_null(False), table.require(*POS), "is too large for a position")
    texts = {"variant_id": VARIANT_ID, "a1": _A1, "a2": _A2}
    texts |= {name: (name,) for name in ("proxies", "fate", "tag_id")}
    columns = {name: table.frame[found] for name, aliases in texts.items() if (found := table.find(*aliases))}
    columns |= {name: columns[name].replace("NA", None) for name in ("proxies", "tag_id") if name in columns}
    if found := table.find(*_P):
        columns["p"] = table.numbers(found, strict=False)
    return _complete(
        pl.DataFrame({**columns, "chrom": chromosomes(table, table.require(*CHROM)), "pos": pos})
    )


def chromosomes(table: Table, column: str) -> pl.Series:
    """A column of chromosome names. pandas writes 1 as 1.0 in a column with a gap."""
    names = table.frame[column]
    floats = [name for name in names.unique().drop_nulls() if re.fullmatch(r"\d{1,3}[.,]0+", name)]
    return names.replace({name: name.rstrip("0")[:-1] for name in floats}) if floats else names


def _from_ids(ids: list[str]) -> pl.DataFrame:
    """Variants known by id alone. An id such as `1:12345:A:G` or `chr1_12345_A_G_b38` gives its own place."""
    frame = pl.DataFrame({"variant_id": pl.Series(ids, dtype=pl.String)})
    parts = {
        name: pl.coalesce(pl.col("variant_id").str.extract(form, group) for form in (_PLACE_IN_ID, _GTEX_ID))
        for group, name in enumerate(("chrom", "pos", "a2", "a1"), 1)
    }
    return _complete(frame.with_columns(**parts))


def _complete(frame: pl.DataFrame) -> pl.DataFrame:
    typed = (pl.col(name) if name in frame else pl.lit(None) for name in SCHEMA)
    extras = [name for name in ("p", "proxies", "fate", "tag_id") if name in frame]
    frame = frame.select(
        *(c.cast(kind).alias(name) for c, (name, kind) in zip(typed, SCHEMA.items(), strict=True)), *extras
    )
    nameless = pl.col("variant_id").is_null() | (pl.col("variant_id") == ".")
    if not frame.select(nameless.any()).item():
        return frame
    place = pl.concat_str("chrom", "pos", separator=":")
    return frame.with_columns(variant_id=pl.when(nameless).then(place).otherwise("variant_id"))


def _placed(table: pl.DataFrame, tested: pl.DataFrame | None, name: str) -> pl.DataFrame:
    """`table`, with the places of its ids taken from `tested` where it has none."""
    if tested is not None and table.height:
        same = tested.filter(pl.col("variant_id").is_in(table["variant_id"].implode())).select(*SCHEMA)
        if builds.moved(table, same):
            raise InputError(f"{name}: its variants lie elsewhere in --tested; give both on one genome build")
        wanted = table.filter(pl.col("pos").is_null())["variant_id"]
        found = same.filter(pl.col("variant_id").is_in(wanted.implode()))
        found = found.unique(["variant_id", "chrom", "pos"], keep="first")
        if len(repeated := found["variant_id"].filter(found["variant_id"].is_duplicated())):
            raise InputError(
                f"{name}: {shown(repeated.unique().sort())} names several places; give chrom and pos"
            )
        table = table.update(found, on="variant_id")
        # A cohort from a VCF has the reference as a2, whichever allele a locus calls its effect allele.
        swapped = same.select("variant_id", a1="a2", a2="a1", swapped=True).unique()
        table = table.join(
            swapped, on=["variant_id", "a1", "a2"], how="left", maintain_order="left"
        ).with_columns(
            a1=pl.when("swapped").then("a2").otherwise("a1"), a2=pl.when("swapped").then("a1").otherwise("a2")
        )
    lost = table.filter(pl.col("pos").is_null())["variant_id"]
    if len(lost) == table.height > 0:
        advice = (
            "give their .bim with --tested" if tested is None else "they are not among the tested variants"
        )
        raise InputError(
            f"{name}: no position is known for {shown(lost, 3)}; {advice}, or give chrom and pos"
        )
    if len(lost):
        log.warning("%s: no position is known for %d variants, such as %s", name, len(lost), shown(lost, 3))
    return table.drop("fate", "tag_id", "swapped", strict=False)


def _members(table: pl.DataFrame, tested: pl.DataFrame | None, signals: Source) -> pl.DataFrame:
    rows = table.with_columns(locus=pl.int_range(pl.len()))
    leads = rows.select(*SCHEMA, "locus", role=pl.lit("lead"))
    cells = {"proxy": rows.select("locus", "proxies")} if "proxies" in table else {}
    if signals is not None:
        found = read_table(
            signals, ["variant_id", "locus", "credible_set"], only_known=True, name="the signals"
        )
        own, lead, credible = (
            found.frame[found.require(name)] for name in ("variant_id", "locus", "credible_set")
        )
        listed = pl.DataFrame({"lead": lead, "signal": own, "credible": credible.replace("NA", None)})
        listed = listed.join(rows.select("locus", lead="variant_id"), on="lead", maintain_order="left")
        cells = {role: listed.select("locus", role) for role in ("signal", "credible")} | cells
    if not cells:
        return leads
    several = pl.nth(1).cast(pl.String).str.split(",")
    ids = pl.concat(
        frame.select("locus", variant_id=several, role=pl.lit(role)) for role, frame in cells.items()
    )
    ids = ids.explode("variant_id").filter(pl.col("variant_id") != "")
    ids = ids.unique(["locus", "variant_id"], keep="first", maintain_order=True)
    ids = ids.join(leads, on=["locus", "variant_id"], how="anti", maintain_order="left")
    known = _from_ids(ids["variant_id"].to_list()) if tested is None else tested
    known = known.filter(pl.col("variant_id").is_in(ids["variant_id"].implode())).unique(
        "variant_id", keep="first"
    )
    others = ids.join(known, on="variant_id", how="left", maintain_order="left")
    return pl.concat([leads, others.select(leads.columns)])


def _passed(variants: pl.DataFrame) -> pl.DataFrame:
    if "fate" in variants:
        variants = variants.filter(pl.col("fate").cast(pl.String).is_in(_PASSED))
    tag = pl.col("tag_id") if "tag_id" in variants else pl.lit(None)
    return variants.select(*SCHEMA, tag_id=tag.cast(pl.String))
