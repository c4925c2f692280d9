import json

import polars as pl
import pytest
import snpcore
from snpcore.base.errors import InputError


@pytest.fixture
def run(cli, edges, tmp_path):
    (tmp_path / "edges.tsv").write_text("".join(f"{a}\t{b}\t{w}\n" for a, b, w in edges))

    def go(seeds, *extra):
        if isinstance(seeds, list):
            (tmp_path / "seeds.txt").write_text("\n".join(seeds))
            seeds = tmp_path / "seeds.txt"
        return cli(
            "prioritize", seeds, "--network", tmp_path / "edges.tsv", "--out", tmp_path / "out", *extra
        )

    return go


def written(path):
    return pl.read_csv(path, separator="\t")


def test_it_writes_ranked_candidates_with_their_support(run, graph, edges, known, tmp_path):
    status, out, error = run([*(gene.lower() for gene in known), "NOPE"])
    assert status == 0 and "Held-out AUC" in out and "'NOPE'" in error
    genes = written(tmp_path / "out/genes.tsv")
    assert genes.columns[:3] == ["gene", "score", "rank"] and {*genes["gene"]} == {*graph.genes} - {*known}
    assert genes["rank"].to_list() == list(range(1, genes.height + 1)) and genes["score"].is_sorted(
        descending=True
    )
    for gene, support, n in genes.head(10).select("gene", "support", "known_neighbours").iter_rows():
        neighbours = {end for a, b, _ in edges if gene in (a, b) for end in (a, b)} & {*known}
        assert (
            n == len(neighbours) and support.split(",")[0] in neighbours and {*support.split(",")} <= {*known}
        )
    metrics = json.loads((tmp_path / "out/metrics.json").read_text())
    assert metrics["format_version"] == 1 and metrics["folds"] == 10 and metrics["not_in_network"] == ["NOPE"]
    assert list(metrics["baselines"]) == ["random_walk", "degree"]
    assert written(tmp_path / "out/known_genes.tsv")["fold"].value_counts()["count"].to_list() == [2] * 10
    page = (tmp_path / "out/report.html").read_text()
    assert "ROC curve" in page and "The top 30 candidates" in page and genes["gene"][0] in page


@pytest.mark.parametrize("annotated_later", [False, True])
def test_a_results_folder_supplies_the_genes_and_a_locus_is_held_out_whole(
    run, known, tmp_path, annotated_later
):
    (folder := tmp_path / "results").mkdir()
    cells = [",".join(known[k : k + 2]) for k in range(0, 20, 2)]
    loci = pl.DataFrame({"variant_id": [f"rs{k}" for k in range(11)], "genes": [*cells, None]})
    loci.drop(["genes"] * annotated_later).write_csv(folder / "loci.tsv", separator="\t")
    if annotated_later:
        assert "snpcore annotate" in run(folder)[2]
        rows = loci.select("variant_id", lead_id="variant_id", gene=pl.col("genes").str.split(",")).explode(
            "gene"
        )
        rows.write_csv(folder / "annotation.tsv", separator="\t")
    assert run(folder if annotated_later else folder / "loci.tsv")[0] == 0
    held = written(tmp_path / "out/known_genes.tsv").sort("gene")
    assert held["gene"].to_list() == known and (held["fold"][::2] == held["fold"][1::2]).all()


def test_what_run_and_annotate_write_supplies_the_genes(graph, tmp_path):
    simulation = snpcore.simulate(600, 1500, causal=3, chromosomes=3)
    snpcore.run(simulation.cohort, folds=0).save(tmp_path)
    loci = written(tmp_path / "loci.tsv")
    genes = loci.select(
        "chrom", start=pl.col("pos") - 9, end=pl.col("pos") + 9, gene=graph.genes.head(loci.height)
    )
    snpcore.annotate(tmp_path, genes, out=tmp_path)
    assert sorted(snpcore.prioritize(tmp_path, graph).known_genes["gene"]) == genes["gene"].to_list() != []


@pytest.mark.parametrize(("n", "extra"), [(1, []), (4, []), (20, ["--folds", 0])])
def test_a_ranking_without_cross_validation_says_so(run, known, tmp_path, n, extra):
    status, out, _ = run(known[:n], *extra)
    assert status == 0 and "not cross-validated" in out
    assert json.loads((tmp_path / "out/metrics.json").read_text())["auc"] is None
    assert written(tmp_path / "out/genes.tsv")["known_neighbours"][0] > 0


def test_tiny_and_disconnected_networks():
    ranking = snpcore.prioritize(list("abcde"), [*zip("abcde", "vwxyz", strict=True), ("p", "q"), ("r", "r")])
    assert {*ranking.genes["gene"].head(5)} == {*"vwxyz"} and ranking.genes["score"].is_finite().all()
    assert ranking.genes["support"].null_count() == 3
    assert "do not trust" in repr(ranking) and "built around them" in repr(ranking)


@pytest.mark.parametrize(
    ("seeds", "extra", "message"),
    [
        (["1234", "5678"], "", "Entrez ids and it has symbols, so give a table of both with --ids"),
        (["rs1234", "rs5678"], "", "snpcore annotate"),
        ([f"G{k:03}" for k in range(598)], "", "nothing to rank"),
        (["G001"], "--folds 1", "--folds must be"),
        (["G001"], "--restart 1", "restart must be"),
        (["G001"], "--seed -1", "the seed must be"),
        (["G001"], "--min-score 5", "lower --min-score"),
    ],
)
def test_bad_input_writes_nothing(run, tmp_path, seeds, extra, message):
    status, _, error = run(seeds, *extra.split())
    assert status == 1 and message in error and not (tmp_path / "out").exists()


def test_proteins_without_names_and_no_genes():
    with pytest.raises(InputError, match="--protein-info"):
        snpcore.prioritize(["CFH"], [("9606.ENSP1", "9606.ENSP2")])
    with pytest.raises(InputError, match="no genes to start from"):
        snpcore.prioritize([], [("a", "b")])


def test_names_stay_text(edges, known, tmp_path):
    odd = [(name, gene, 1) for name in ("<img src=x>", "=SUM(A1)") for gene in known]
    snpcore.prioritize(known, edges + odd, out=tmp_path, folds=0)
    assert "<img src" not in (tmp_path / "report.html").read_text()
    assert "\n'=SUM(A1)\t" in (tmp_path / "genes.tsv").read_text()
