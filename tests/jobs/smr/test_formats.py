"""One study, written as each source writes it, gives one result."""

import gzip
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import snpcore
from snpcore.base.errors import InputError
from snpcore.jobs.smr import sumstats
from snpcore.jobs.smr.gwas import read_gwas
from snpcore.jobs.smr.qtl_tables import read_qtl

from tests.jobs.smr.oracles import assert_same

c = pl.col
COMPLEMENT = dict(zip("ACGT", "TGCA", strict=True))
SSF = "chromosome=chrom base_pair_location=pos effect_allele=A1 other_allele=A2"
# A layout lists its columns, each as its name or as name=source.
GWAS_LAYOUTS = {
    "odd_names.ma": "SNP inc=A1 dec=A2 maf=freq eff=b err=se sig=p size=n",
    "ratios_as_betas.ma": "SNP A1 A2 freq b=odds se p n",
    "ratios_as_betas_without_p.txt": "SNP A1 A2 beta=odds se",
    "ssf.tsv": f"{SSF} beta=b standard_error=se effect_allele_frequency=freq p_value=p rsid=SNP",
    "ssf_no_ids.tsv.gz": f"{SSF} odds_ratio=odds standard_error=se neg_log_10_p_value=log10p",
    "ssf_some_ids.tsv": f"{SSF} beta=b standard_error=se rsid=some_ids",
    "ssf_interval.tsv": f"{SSF} odds_ratio=odds ci_lower=lower ci_upper=upper",
    "ssf_blank_columns.tsv": f"{SSF} beta=NA odds_ratio=odds standard_error=NA ci_lower=NA ci_upper=NA p",
    "plink.assoc": "CHR=chrom SNP BP=pos A1 F_A=freq F_U=freq A2 P=p OR=odds",
    "plink.assoc.logistic": "CHR=chrom SNP BP=pos A1 TEST NMISS=n OR=odds STAT=z P=p",
    "plink2.glm.logistic": "#CHROM=chrom POS=pos ID=SNP REF ALT A1 TEST OR=odds LOG(OR)_SE=se Z_STAT=z P=p",
    "x.regenie": "CHROM=chrom GENPOS=pos ID=SNP ALLELE0=A2 ALLELE1=A1 A1FREQ=freq BETA=b SE=se LOG10P=log10p",
    "saige.txt": "MarkerID=SNP Allele1=A2 Allele2=A1 AF_Allele2=freq BETA=b SE=se p.value=p",
    "metal.txt": "MarkerName=SNP Allele1=small_A1 Allele2=small_A2 Effect=b StdErr=se",
    "saige_counts.txt": "CHR=chrom POS=pos Allele1=A2 Allele2=A1 AC_Allele2=n BETA=b SE=se",
    "saige_bare.txt": "SNPID=SNP Allele1=A2 Allele2=A1 BETA=b SE=se p.value=p",
    "saige_flags.txt": "ID=SNP Allele1=A2 Allele2=A1 BETA=b SE=se Is.SPA=TEST",
    "alleles_by_number.ma": "SNP Allele1=A1 Allele2=A2 maf=NA b se p n",
    "tested.txt": "SNP REF ALT Tested_Allele=small_A1 af_alt BETA=b SE=se",
    "coded.txt": "SNP Allele1=REF Allele2=ALT coded-allele=A1 AF_Allele2=af_alt BETA=b SE=se",
    "gemma.assoc.txt": "chr=chrom rs=SNP ps=pos allele1=A1 allele0=A2 af=freq beta=b se p_score=p",
    "bolt.txt": "SNP CHR=chrom BP=pos GENPOS=freq ALLELE1=A1 ALLELE0=A2 A1FREQ=freq BETA=b P_BOLT_LMM=p",
    "finngen.gz": "#chrom=chrom pos ref=A2 alt=A1 rsids=two_ids mlogp=log10p beta=b sebeta=se af_alt=freq",
    "two_ids_unplaced.txt": "rsids=two_ids ref=A2 alt=A1 beta=b sebeta=se",
    "float_chromosomes.txt": "CHR=float_chrom POS=pos A1 A2 BETA=b SE=se",
    "export/sumstats.tsv.gz": f"{SSF} beta=b standard_error=se effect_allele_frequency=freq "
    "neg_log_10_p_value=log10p rsid=NA variant_id=place info=freq n",
    "ids_are_places.txt": "SNP=place A1 A2 beta=b se",
    "results/variants.tsv.gz": "variant_id=SNP chrom pos effect_allele=A1 other_allele=A2 fate=TEST "
    "tag_id=some_ids frequency=freq beta=b se p log10p pip=freq info=freq n",
}
GTEX = "phenotype_id=Probe variant_id=coded tss_distance slope=b slope_se=SE"
EQTL_LAYOUTS = {
    "query.txt": "SNP Chr BP A1 A2 Freq Probe Probe_Chr Probe_bp Gene Orientation b SE p",
    "gtex_v8.txt.gz": f"{GTEX} maf pval_nominal=p",
    "gtex_v10.parquet": f"{GTEX} af=Freq",
    "catalogue.tsv.gz": "molecular_trait_id=Probe chromosome=Chr position=BP ref=A2 alt=A1 variant=coded maf "
    "beta=b se=SE ac an gene_id=Gene rsid=SNP",
}


def laid_out(frame, layout):
    return frame.select(c(word.split("=")[-1]).alias(word.split("=")[0]) for word in layout.split())


def as_gwas(gwas, layout):
    derived = gwas.with_columns(
        z=c("b") / c("se"),
        odds=c("b").exp(),
        lower=(c("b") - 1.959963985 * c("se")).exp(),
        upper=(c("b") + 1.959963985 * c("se")).exp(),
        log10p=-c("p").log10(),
        some_ids=pl.when(c("pos") % 9000 > 0).then("SNP").otherwise(pl.lit("#NA")),
        place=pl.format("chr{}:{}", "chrom", "pos"),
        small_A1=c("A1").str.to_lowercase(),
        small_A2=c("A2").str.to_lowercase(),
        REF=pl.min_horizontal("A1", "A2"),
        ALT=pl.max_horizontal("A1", "A2"),
        TEST=pl.lit("ADD"),
        NA=None,
        two_ids=pl.when(c("pos") % 6000 > 0).then("SNP").otherwise(pl.format("rs9{}1,{}", "pos", "SNP")),
        float_chrom=c("chrom").cast(float),
        af_alt=pl.when(c("A1") > c("A2")).then("freq").otherwise(1 - c("freq")),
    )
    return laid_out(derived, layout)


def as_eqtl(query, name):
    derived = query.with_columns(
        coded=pl.format("chr{}_{}_{}_{}_b38", "Chr", "BP", "A2", "A1"),
        tss_distance=c("BP") - c("Probe_bp"),
        maf=pl.min_horizontal(c("Freq"), 1 - c("Freq")),
        ac=(c("Freq") * 600).round(),
        an=600,
    )
    return laid_out(derived, EQTL_LAYOUTS[name])


def saved(frame, path, separator="\t"):
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".parquet":
        frame.write_parquet(path)
    else:
        text = frame.write_csv(separator=separator, null_value="NA").encode()
        path.write_bytes(gzip.compress(text, 1) if path.suffix == ".gz" else text)
    return path


def swapped(frame, frequency, seed=0):
    """`frame` with its rows shuffled, and a third of them given for the other allele."""
    swap = pl.Series(np.random.default_rng(seed).random(frame.height) < 0.3)
    other = {"A1": c("A2"), "A2": c("A1"), "b": -c("b"), frequency: 1 - c(frequency)}
    turned = frame.with_columns(
        pl.when(swap).then(value).otherwise(name).alias(name) for name, value in other.items()
    )
    return turned.sample(fraction=1, shuffle=True, seed=seed)


@pytest.fixture(scope="module")
def gwas(study):
    return swapped(study.ma().hstack(study.variants.select("chrom", "pos")), "freq")


def in_order(results):
    return results.table.sort(c("probeID").str.extract(r"(\d+)").cast(int))


@pytest.mark.parametrize("name", GWAS_LAYOUTS)
def test_gwas_layouts(gwas, prefix, truth, tmp_path, name):
    path = saved(as_gwas(gwas, GWAS_LAYOUTS[name]), tmp_path / name, " " if "plink." in name else "\t")
    assert_same(snpcore.smr(path.parent if "/" in name else path, prefix, prefix).table, truth)


def test_gwas_vcf_with_two_studies_mixed_formats_and_a_second_alt(gwas, prefix, truth, tmp_path):
    lines = ["##fileformat=VCFv4.2", "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tup\tdown"]
    for k, (snp, a1, a2, freq, b, se, _, _, chrom, pos) in enumerate(gwas.iter_rows()):
        layout, cell, alt = [
            ("ES:SE:AF", f"{{}}:{se}:{freq}", a1),
            ("SE:ES", f"{se}:{{}}", a1),
            ("ES:SE", f"{{}},0.1:{se},1", f"{a1},AAT"),
        ][k % 3]
        lines.append(
            f"{chrom}\t{pos}\t{snp};x\t{a2}\t{alt}\t.\tPASS\t.\t{layout}\t{cell.format(b)}\t{cell.format(-b)}"
        )
    (tmp_path / "g.vcf").write_text("\n".join(lines))
    table = snpcore.smr(tmp_path / "g.vcf", prefix, prefix).table
    assert_same(table.filter(trait="g.up"), truth)
    assert_same(table.filter(trait="g.down").with_columns(-c("b_SMR")), truth)


@pytest.mark.parametrize("name", EQTL_LAYOUTS)
@pytest.mark.parametrize("gwas_has", ["ids", "places"])
def test_eqtl_layouts(study, gwas, prefix, truth, tmp_path, name, gwas_has):
    query = swapped(study.query(), "Freq") if name == "query.txt" else study.query()
    path = saved(as_eqtl(query, name), tmp_path / name)
    results = snpcore.smr(gwas.drop(["chrom", "pos"] if gwas_has == "ids" else "SNP"), path, prefix)
    assert_same(in_order(results), truth)


def test_eqtlgen_z_scores_give_the_same_tests_and_effects_per_allele(study, prefix, truth):
    z = c("b").cast(float) / c("SE")
    layout = "Pvalue=p SNP SNPChr=Chr SNPPos=BP AssessedAllele=A1 OtherAllele=A2 Zscore Gene=Probe"
    layout += " GeneSymbol=Gene GeneChr=Probe_Chr GenePos=Probe_bp NrSamples"
    table = laid_out(study.query().with_columns(Zscore=z, NrSamples=2000 - z**2), layout)
    found = in_order(snpcore.smr(study.ma(), table, prefix))
    assert_same(found, truth, rtol=1e-4)
    assert found["Gene"][0] == "GENE0"


def test_a_gwas_of_z_scores(study, prefix, truth):
    table = study.ma().select(
        "SNP", "A1", "A2", "freq", Z=c("b") / c("se"), N=c("n") - (c("b") / c("se")) ** 2
    )
    assert_same(snpcore.smr(table, prefix, prefix).table, truth)


def test_metals_default_output_has_z_scores_and_no_frequency(gwas, prefix, truth, cli, tmp_path):
    z = c("b") / c("se")
    table = gwas.select(MarkerName="SNP", Allele1="A1", Allele2="A2", Weight=c("n") - z**2, Zscore=z)
    assert_same(snpcore.smr(table, prefix, prefix).table, truth)
    files = ("--gwas-summary", saved(table, tmp_path / "m.tbl"), "--beqtl-summary", prefix)
    assert (
        "m.tbl: the effect allele is column Allele1"
        in cli("smr", *files, "--heidi-off", "--out", tmp_path / "x")[2]
    )


def test_numbered_alleles_of_no_known_program_need_the_option(gwas, prefix, truth):
    table = as_gwas(gwas, "SNP Allele1=A2 Allele2=A1 BETA=b SE=se")
    with pytest.raises(InputError, match="METAL counts Allele1 and SAIGE counts Allele2"):
        snpcore.smr(table, prefix, prefix)
    assert_same(snpcore.smr(table, prefix, prefix, effect_allele="Allele2").table, truth)


def test_a_renamed_variant_and_a_second_alt_with_the_same_id_are_found_by_position(gwas, prefix, truth):
    tops = c("SNP").is_in(truth["topSNP"].implode())
    renamed = gwas.with_columns(SNP=pl.when(tops).then(c("SNP") + "77").otherwise("SNP"))
    second_alt = pl.concat([gwas.filter(tops).with_columns(A1=pl.lit("AAT"), b=9.0), gwas])
    for table in (renamed, second_alt):
        assert_same(snpcore.smr(table, prefix, prefix).table, truth)


def test_a_folder_of_several_traits(gwas, prefix, truth, tmp_path):
    for name, sign in {"HDL": 1, "LDL": -1}.items():
        table = as_gwas(gwas.with_columns(c("b") * sign), GWAS_LAYOUTS["results/variants.tsv.gz"])
        saved(table, tmp_path / name / "variants.tsv.gz")
    (tmp_path / "traits.tsv").write_text("trait\nHDL\nLDL\n")
    table = snpcore.smr(tmp_path, prefix, prefix).table
    assert_same(table.filter(trait="HDL"), truth)
    assert_same(table.filter(trait="LDL").with_columns(-c("b_SMR")), truth)


def test_a_table_read_in_pieces(study, prefix, truth, tmp_path, monkeypatch):
    monkeypatch.setattr(sumstats, "read_chunks", partial(sumstats.read_chunks, chunk_bytes=50_000))
    path = saved(swapped(study.query(), "Freq"), tmp_path / "q.txt")
    assert_same(in_order(snpcore.smr(saved(study.ma(), tmp_path / "g.txt"), path, prefix)), truth)


def test_rows_repeated_for_a_second_rsid_count_once(study, gwas, prefix):
    table = as_eqtl(study.query(), "catalogue.tsv.gz")
    doubled = pl.concat([table, table.with_columns(rsid=c("rsid") + "0000"), table])
    once, twice = (snpcore.smr(gwas, t, prefix, match="position", heidi_mtd=0) for t in (table, doubled))
    assert twice.table.equals(once.table)


def test_two_effects_of_one_variant_on_one_probe_are_refused(study):
    with pytest.raises(InputError, match="rs100 has two effects on probe probe0"):
        snpcore.smr(
            study.ma(),
            pl.concat([study.query(), study.query().head(1).with_columns(c("b") + 1)]),
            heidi_off=True,
        )


@pytest.mark.parametrize("layout", [3, 5, 0, 0x40400000])
def test_besd_layouts(study, truth, tmp_path, layout):
    study.write(tmp_path / "s.v1", layout)
    assert_same(snpcore.smr(study.ma(), tmp_path / "s.v1", tmp_path / "s.v1").table, truth)


@pytest.mark.parametrize("layout", [3, 5, 0x40400000])
@pytest.mark.parametrize(
    ("suffix", "damage", "message"),
    [
        (".besd", lambda data: data[:-5], "cut off"),
        (".besd", lambda data: data[:70], "cut off"),
        (".besd", lambda data: b"", "not a BESD"),
        (".besd", lambda data: b"\0\0\0\x40" + data[4:], "early BESD layout"),
        (".epi", lambda data: data.split(b"\n", 1)[1], "made together|does not belong"),
        (".esi", lambda data: data[: len(data) // 2].rsplit(b"\n", 1)[0], "made together|does not belong"),
        (".esi", lambda data: data[:-25], "line 1200"),
    ],
)
def test_damaged_besd_files_are_refused(study, tmp_path, layout, suffix, damage, message):
    study.write(tmp_path / "s", layout)
    path = tmp_path / f"s{suffix}"
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=message):
        snpcore.smr(study.ma(), tmp_path / "s", heidi_off=True)


@pytest.mark.parametrize("placed", [False, True])
def test_a_file_on_the_other_strand_is_mended_unless_matched_by_id(gwas, prefix, truth, placed):
    whole = gwas.with_columns(c("A1", "A2").replace(COMPLEMENT)).drop([] if placed else ["chrom", "pos"])
    assert_same(snpcore.smr(whole, prefix, prefix).table, truth)
    by_id = snpcore.smr(whole, prefix, prefix, match="id", diff_freq=1).counts["gwas"]
    assert by_id["GWAS: with other alleles"] == whole.filter(c("A1").replace(COMPLEMENT) != c("A2")).height
    assert sum(by_id.values()) == 2 * by_id["eQTL variants"]


def test_mixed_strands_turn_no_effect_round(study, gwas, prefix):
    mixed = gwas.drop("freq").with_columns(
        pl.when(c("pos") % 15_000 == 0).then(c(a).replace(COMPLEMENT)).otherwise(a) for a in ("A1", "A2")
    )
    matched = snpcore.smr(mixed, prefix, prefix).traits["gwas"].tests.gwas
    assert matched.used.sum() == gwas.filter(c("A1").replace(COMPLEMENT) != c("A2")).height
    np.testing.assert_allclose(matched.beta[matched.used], study.gwas_beta[matched.used])


def test_another_build_matches_by_id_and_without_ids_is_refused(gwas, prefix, truth):
    moved = gwas.with_columns(c("pos") + pl.when(c("pos") % 30_000 == 0).then(3000).otherwise(17))
    assert_same(snpcore.smr(moved, prefix, prefix, match="position").table, truth)
    with pytest.raises(InputError, match="different genome builds"):
        snpcore.smr(moved.drop("SNP"), prefix, prefix)
    with pytest.raises(InputError, match="shares no variant"):
        snpcore.smr(gwas.drop("SNP").with_columns(c("pos") + 17), prefix, prefix)


def test_zero_based_ssf_positions(gwas, prefix, truth, tmp_path):
    path = saved(
        as_gwas(gwas.with_columns(c("pos") - 1), GWAS_LAYOUTS["ssf_no_ids.tsv.gz"]), tmp_path / "g.tsv"
    )
    Path(f"{path}-meta.yaml").write_text("genome_assembly: GRCh38\ncoordinate_system: 0-based\n")
    assert_same(snpcore.smr(path, prefix, prefix).table, truth)


def test_p_values_too_small_for_a_float(tmp_path):
    (tmp_path / "g.txt").write_text("SNP A1 A2 beta p\na A G 0.99 1e-2134\nb A G 0.5 0\nc A G 0.1 0.05\n")
    (only,) = read_gwas(tmp_path / "g.txt", "g")
    np.testing.assert_allclose(
        only.variants["beta"] / only.variants["se"], [99.085, np.nan, 1.959964], rtol=1e-4
    )
    eqtl = {
        "SNP": ["a", "b"],
        "chr": [1, 1],
        "pos": [5, 6],
        "A1": ["A", "A"],
        "A2": ["G", "G"],
        "Probe": ["x", "y"],
        "b": [1, 1],
        "se": [0.01, 0.02],
    }
    gwas = {
        "SNP": ["a", "b"],
        "A1": ["A", "A"],
        "A2": ["G", "G"],
        "b": [0.99, 0.9],
        "se": [0.01, 0.01],
        "p": ["1e-2134", "0"],
    }
    results = snpcore.smr(gwas, eqtl, heidi_off=True, out=tmp_path / "out")
    assert results.table["p_SMR"].to_list() == [0, 0]
    np.testing.assert_allclose(results.table["neg_log10_p_SMR"], [1076.78, 416.58], rtol=1e-4)
    written = pl.read_csv(tmp_path / "out.smr", separator="\t", infer_schema=False)
    assert [p[:4] + p[8:] for p in written["p_GWAS"]] == ["1.00e-2134", "1.13e-1761"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SNP A1 A2 b se\nrs100 A G 0.1 0.1\nrs101 A G high 0.1", "line 3: 'high' in column b"),
        ("SNP A1 A2 freq b se\nrs100 A G 45 0.1 0.1", "line 2: '45' in column freq is not a frequency"),
        ("SNP A1 A2 b p\nrs100 A G 0.1 7.3", "not a p-value"),
        ("SNP A1 A2 OR se\nrs100 A G -0.1 0.1", "no odds ratio"),
        ("SNP A1 A2 p\nrs100 A G 0.1", "no column named 'beta'"),
        ("SNP A1 A2 b\nrs100 A G 0.1", "standard error"),
        ("SNP b se\nrs100 0.1 0.1", "effect allele"),
        ("A1 A2 b se\nA G 0.1 0.1", "names or places"),
        ("SNP A1 A2 b se\nrs100 A G NA 0.1", "no variant has both"),
        ("SNP A1 A2 b se\n", "no variant has both"),
        ("rs100 A G 0.2 0.1 0.1 0.3 100", "header"),
        (
            "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tx\n1\t1\t.\tA\tG\t.\t.\t.\tGT\t0/1",
            "no ES",
        ),
    ],
)
def test_bad_gwas_files_name_the_cause(prefix, tmp_path, text, message):
    (tmp_path / "g.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        snpcore.smr(tmp_path / "g.txt", prefix, heidi_off=True)


@pytest.mark.parametrize(
    ("program", "test", "ending"),
    [
        ("plink1.9", "--logistic --covar {0}.cov --ci 0.95", "assoc.logistic"),
        ("plink1.9", "--logistic beta", "assoc.logistic"),
        ("plink1.9", "--assoc", "assoc"),
        ("plink2", "--glm --covar {0}.cov", "PHENO1.glm.logistic.hybrid"),
        ("plink2", "--glm log10 allow-no-covars cols=+beta,+a1freq", "PHENO1.glm.logistic.hybrid"),
    ],
)
def test_plinks_own_output(study, prefix, peer, tmp_path, program, test, ending):
    rng, out = np.random.default_rng(0), tmp_path / "p"
    status = rng.random(300) < 0.2 + 0.2 * study.dosages[50]
    Path(f"{out}.phe").write_text("".join(f"p{k} p{k} {1 + case}\n" for k, case in enumerate(status)))
    Path(f"{out}.cov").write_text("".join(f"p{k} p{k} {rng.normal()}\n" for k in range(300)))
    peer(
        program,
        "--bfile",
        prefix,
        "--pheno",
        f"{out}.phe",
        "--allow-no-sex",
        *test.format(out).split(),
        "--out",
        out,
    )
    table = snpcore.smr(f"{out}.{ending}", prefix, prefix).table
    rows = table["topSNP"].str.slice(2).cast(int) - 100
    z = [np.corrcoef(study.dosages[row], status)[0, 1] * np.sqrt(300) for row in rows]
    assert table.height == 24
    np.testing.assert_allclose(table["b_GWAS"] / table["se_GWAS"], z, rtol=0.12, atol=0.2)


@pytest.mark.parametrize(
    ("program", "command", "file"),
    [
        ("gemma", "-bfile {0} -p {1}.y -lm 4 -outdir {1} -o g", "{1}/g.assoc.txt"),
        (
            "bolt",
            "--bfile {0} --phenoFile {1}.phe --phenoCol y --statsFile {1}.txt --verboseStats",
            "{1}.txt",
        ),
        ("plink2", "--bfile {0} --pheno {1}.phe --glm allow-no-covars --out {1}", "{1}.y.glm.linear"),
    ],
)
def test_effects_of_other_programs_are_the_slopes_on_the_eqtls_allele(
    study, prefix, peer, tmp_path, program, command, file
):
    y, out = study.dosages[50] + np.random.default_rng(0).normal(size=300), tmp_path / "p"
    Path(f"{out}.y").write_text("".join(f"{value}\n" for value in y))
    Path(f"{out}.phe").write_text(
        "FID IID y\n" + "".join(f"p{k} p{k} {value}\n" for k, value in enumerate(y))
    )
    peer(program, *command.format(prefix, out).split())
    table = snpcore.smr(file.format(prefix, out), prefix, prefix).table
    slopes = [np.polyfit(study.dosages[int(name[2:]) - 100], y, 1)[0] for name in table["topSNP"]]
    assert table.height == 24
    np.testing.assert_allclose(table["b_GWAS"], slopes, atol=1e-4)


def test_regenies_own_output_counts_allele1(data):
    (gwas,) = read_gwas(data / "regenie/test_bin_out_firth_Y1.regenie", "y")
    assert gwas.variants.row(0)[:8] == ("1", 1, "1", "1", "2", 0.214575, 0.0775674, 0.230001)


def test_real_files_of_each_kind(data):
    folder = data / "sumstats"
    results = snpcore.smr(
        folder / "LC_GWAS_subset.vcf.gz",
        folder / "BLUEPRINT_PE.T-cell_ge.nominal.sorted.tsv.gz",
        heidi_off=True,
        peqtl_smr=1e-3,
    )
    assert results.counts["LC_GWAS_subset"]["used"] > 1000 and "ENSG00000054219" in results.table["probeID"]
    gtex = read_qtl(folder / "Kidney_Cortex.v8.sqtl_signifpairs.txt.gz")
    assert gtex.variants.row(0) == ("chr1", 942934, "chr1_942934_G_C_b38", "C", "G", None)
    assert gtex.probes["pos"][0] == 959309
    assert (
        sum(len(effects.se) for effects in gtex.effects(range(gtex.probes.height))) == 42_401
    )  # distinct rows
    first_rows = {
        "gwas_ssf_0000123.tsv": ("1", 869388, None, "A", "G", 0.997221, -0.016619, 0.00806496),
        "MAGIC_FUSION_Results.txt.gz": ("2", 169093837, "rs2954939", "T", "C", 0.928, -0.018, 0.034),
        "myopia_pickrell2016_top_variants.tsv": (
            None,
            None,
            "rs5022942",
            "A",
            "G",
            None,
            -0.0866478067,
            0.0089808867,
        ),
    }
    for name, row in first_rows.items():
        assert read_gwas(folder / name, "x")[0].variants.row(0)[:8] == row
