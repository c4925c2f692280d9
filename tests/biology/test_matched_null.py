"""Enrichment at loci, against the variants that were tested."""

import numpy as np
import polars as pl
import pytest
import snpcore
from polars.testing import assert_frame_equal
from scipy import stats
from snpcore.base.errors import InputError
from snpcore.biology import References, interpret, read_gene_sets, read_genes
from snpcore.biology.variants import read_loci
from snpcore.options.biology import Biology
from snpcore.simulation.references import simulate_biology

from tests.biology.oracles import inside, toy_genome

GENES, TESTED = toy_genome()
SYMBOLS = GENES["symbol"].to_list()
SETS = {"long": SYMBOLS[::20], "short": SYMBOLS[10::20], "cluster": SYMBOLS[1:19], "few": SYMBOLS[7::100]}


def at(loci, tested=TESTED, **options):
    return snpcore.enrich(loci, SETS, genes=GENES, tested=tested, **options)


def row_of(result, set_id):
    return result.table.filter(set_id=set_id).row(0, named=True)


def test_long_genes_fool_the_plain_test_only():
    loci = TESTED.sample(60, seed=1)
    assert row_of(at(loci, null="plain", background=1500), "long")["q"] < 1e-10
    assert at(loci).significant.is_empty()


@pytest.mark.parametrize("n_loci", [30, 600])
def test_the_expected_count_is_that_of_random_draws(n_loci):
    genes = read_genes(GENES)
    draws = (
        snpcore.enrich(TESTED.sample(n_loci, seed=seed), SETS, genes=genes, tested=TESTED)
        for seed in range(25)
    )
    rows = pl.concat(draw.table for draw in draws)
    for name in ("long", "short"):
        own = rows.filter(set_id=name)
        mean, expected = own["overlap"].sum() / 25, own["expected"].mean()
        assert abs(mean - expected) < 3 * np.sqrt(expected / 25)
        assert (own["p"] < 0.05).sum() <= 3


def test_a_few_loci_get_the_binomial_of_the_sets_share_of_variants():
    row = row_of(at(inside(TESTED, GENES, ["G7", "G107", "G500"])), "few")
    own = GENES.filter(pl.col("symbol").is_in(SETS["few"]))
    share = (
        TESTED.join(own, on="chrom").filter(pl.col("pos").is_between("start", "end")).height / TESTED.height
    )
    assert (row["overlap"], row["genes"]) == (2, "G107,G7")
    assert row["p"] == pytest.approx(stats.binom.sf(1, 3, share), rel=0.03)


def test_a_locus_counts_once_however_it_is_listed():
    spread = TESTED.filter(pl.col("chrom") == "1", pl.col("pos").is_between(2_000_001, 2_300_000))
    listed = at(spread)
    assert row_of(listed, "cluster")["overlap"] == 1
    assert_frame_equal(listed.table, at(spread.reverse()).table, rel_tol=1e-12)
    lead = spread.head(1).with_columns(proxies=pl.lit(",".join(spread["variant_id"][1:])))
    assert row_of(at(lead), "cluster")["genes"] == "G1"
    is_proxy = pl.col("variant_id").is_in(spread["variant_id"][1:].implode())
    row = row_of(
        at(lead, TESTED.with_columns(tag_id=pl.when(is_proxy).then(pl.lit(lead["variant_id"][0])))), "cluster"
    )
    assert (row["overlap"], row["genes"]) == (1, "G1,G2,G3")
    assert row["p"] > 0.05


def test_of_two_close_loci_the_stronger_counts():
    pair = inside(TESTED, GENES, ["G1", "G2"]).sort("pos")
    for p, gene in (([1e-9, 1e-5], "G1"), ([1e-5, 1e-9], "G2")):
        assert row_of(at(pair.with_columns(p=pl.Series(p))), "cluster")["genes"] == gene


def test_a_background_keeps_the_matched_null():
    loci = TESTED.sample(60, seed=1)
    result = at(loci, background=SYMBOLS[::2])
    assert result.null == "matched" and result.significant.is_empty()
    assert set(result.genes) <= set(SYMBOLS[::2])
    with pytest.raises(InputError, match="is for --null plain"):
        at(loci, background=1500)


def test_a_lead_that_was_pruned_has_the_proxies_of_its_tag():
    spread = TESTED.filter(pl.col("chrom") == "1", pl.col("pos").is_between(2_000_001, 2_300_000))
    in_group = pl.col("variant_id").is_in(spread["variant_id"].implode())
    tested = TESTED.with_columns(tag_id=pl.when(in_group).then(pl.lit(spread["variant_id"][0])))
    assert_frame_equal(at(spread.head(1), tested).table, at(spread.tail(1), tested).table, rel_tol=0.01)


def test_further_signals_and_credible_sets_are_annotated_and_leave_the_tests_alone(tmp_path):
    lead, second, credible, other = (inside(TESTED, GENES, [f"G{n}"]) for n in (1, 2, 3, 107))
    loci, (a, b, c, d) = pl.concat([lead, other]), pl.concat([lead, second, credible, other])["variant_id"]
    signals = pl.DataFrame(
        {"variant_id": [a, b, d], "locus": [a, a, d], "credible_set": [a, f"{c},{b}", None]}
    )
    references = References(Biology(genes=GENES, sets=SETS))
    found = interpret(loci, TESTED, references, signals=signals)
    assert found.annotation.table.select("variant_id", "role").rows() == [
        (a, "lead"),
        (b, "signal"),
        (c, "credible"),
        (d, "lead"),
    ]
    assert found.loci["genes"].to_list() == ["G1,G2,G3", "G107"]
    assert found.enrichment.table.equals(interpret(loci, TESTED, references).enrichment.table)
    for name, frame in {"loci": loci, "signals": signals, "tested": TESTED}.items():
        frame.write_csv(tmp_path / f"{name}.tsv", separator="\t", null_value="NA")
    assert snpcore.annotate(tmp_path, GENES, tested=tmp_path / "tested.tsv").table.equals(
        found.annotation.table
    )


def test_the_null_follows_what_was_tested():
    loci = inside(TESTED, GENES, SETS["few"][:5])
    assert at(loci).significant["set_id"].to_list() == ["few"]
    own = GENES.filter(pl.col("symbol").is_in(SETS["few"]))
    targeted = (
        TESTED.join(own, on="chrom").filter(pl.col("pos").is_between("start", "end")).select(TESTED.columns)
    )
    assert at(loci, targeted).significant.is_empty()
    failed = TESTED.with_columns(
        fate=pl.when(pl.col("variant_id").is_in(targeted["variant_id"].implode()))
        .then(pl.lit("kept"))
        .otherwise(pl.lit("maf"))
    )
    assert at(loci, failed).significant.is_empty()


def test_loci_need_their_tested_variants():
    with pytest.raises(InputError, match="--tested"):
        snpcore.enrich(TESTED.head(5), SETS, genes=GENES)
    with pytest.raises(InputError, match="many more tested variants"):
        at(TESTED.head(5), TESTED.head(5))
    with pytest.raises(InputError, match="--genes"):
        snpcore.enrich(TESTED.head(5), SETS, tested=TESTED)


def test_disease_genes_get_the_matched_p_beside_fishers():
    row = at(TESTED.sample(60, seed=1), disease_genes=SETS["long"]).disease.row(0, named=True)
    assert row["p_fisher"] < 1e-10 < 0.05 < row["p"]


def test_random_hlc_variants_give_nothing_and_a_planted_pathway_is_found(data):
    genes = read_genes(data / "genes/ensembl_genes_GRCh37.tsv.gz")
    sets = read_gene_sets(data / "genesets/go_bp_propagated_5to500.gmt.gz")
    hlc = snpcore.liftover(
        read_loci(data / "cohorts/hlc.bim").table, data / "liftover/NCBI35_to_GRCh37.chain.gz"
    )
    draws = [snpcore.enrich(hlc.sample(350, seed=seed), sets, genes=genes, tested=hlc) for seed in range(8)]
    assert sum(draw.significant.height > 0 for draw in draws) <= 1
    visual = inside(
        hlc, genes.table.select("symbol", "chrom", "start", "end"), sets[0].as_dict()["GO:0007601"]
    )
    loci = pl.concat([visual.sort("variant_id").sample(25, seed=0), hlc.sample(325, seed=0)])
    assert "GO:0007601" in snpcore.enrich(loci, sets, genes=genes, tested=hlc).significant["set_id"].head(3)


def test_interpret_finds_the_simulated_pathway():
    loci = TESTED.sample(12, seed=2).with_columns(weight=1.0)
    biology = simulate_biology(TESTED, loci["variant_id"])
    references = References(Biology(genes=biology.genes, sets=biology.sets))
    references.check(TESTED)
    found = interpret(loci, TESTED, references)
    assert found.loci.columns == [*loci.columns, "genes"]
    assert (found.annotation.loci["distance"] == 0).all()
    assert found.enrichment.table["set_id"][0] == "SIM:PLANTED"
    assert found.network.nodes.height > 2
    assert {"annotation.tsv", "enrichment.tsv", "pathway_modules.tsv", "loci.vcf"} <= set(found.files)
    nothing = interpret(loci.clear(), TESTED, references)
    assert nothing.loci.columns == found.loci.columns
    assert nothing.enrichment.table.is_empty()
    assert nothing.network is None


def test_references_refuse_unusable_sets_at_once():
    with pytest.raises(InputError, match="none of its genes"):
        References(Biology(genes=GENES, sets={"other": [f"X{n}" for n in range(20)]}))
    with pytest.raises(InputError, match="no set has 10 to 500"):
        References(Biology(genes=GENES, sets={"tiny": SYMBOLS[:3]}))


def test_a_table_of_loci_is_not_taken_for_a_list_of_genes():
    with pytest.raises(InputError, match="these are variants"):
        snpcore.enrich(TESTED.head(3).with_columns(genes=pl.lit("G1")), SETS)


def test_a_study_of_a_few_variants_keeps_its_annotation(caplog):
    found = interpret(TESTED.head(3), TESTED.head(6), References(Biology(genes=GENES, sets=SETS)))
    assert (found.loci["genes"].count(), found.enrichment) == (3, None)
    assert "gene sets were not tested" in caplog.text
