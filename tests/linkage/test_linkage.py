import numpy as np
import polars as pl
import pytest
import snpcore
from snpcore import _core
from snpcore.base import compute
from snpcore.linkage import edges

from tests import oracles
from tests.oracles import cohort_of, linked_dosages


def case(seed):
    rng = np.random.default_rng(seed)
    dosages = linked_dosages(rng, [30, 150, 400][seed % 3], 90, missing=[0, 0.1][seed % 2])
    return dosages, ["1"] * 50 + ["2"] * 40, np.cumsum(rng.integers(1, 3000, 90))


def number(ids):
    return [int(name[1:]) for name in ids]


@pytest.mark.parametrize("seed", range(6))
def test_ld_edges_equal_the_definition(seed, small_blocks):
    small_blocks([1000, 16][seed // 3])
    dosages, chrom, pos = case(seed)
    pos[[3, 60]] = 0, -9
    found = snpcore.ld_edges(cohort_of(dosages, chrom, pos), window_kb=20, min_r2=0.7)
    expected = oracles.ld_pairs(dosages, chrom, pos, 20_000, 0.7)
    assert list(zip(number(found["id_a"]), number(found["id_b"]), strict=True)) == list(expected)
    assert found["r2"].to_list() == pytest.approx(list(expected.values()))


@pytest.mark.parametrize("seed", range(6))
def test_dedup_equals_the_definition(seed):
    dosages, chrom, pos = case(seed)
    expected = {j: first for j, first in enumerate(oracles.first_copies(dosages)) if first != j}
    tags = snpcore.dedup(cohort_of(dosages, chrom, pos)).tags
    assert expected and dict(zip(number(tags["variant_id"]), number(tags["tag_id"]), strict=True)) == expected


@pytest.mark.parametrize("seed", range(12))
def test_pruning_equals_algorithm_2(seed, small_blocks):
    small_blocks([1000, 8][seed // 6])
    dosages, chrom, pos = case(seed)
    first = oracles.first_copies(dosages)
    tags = oracles.algorithm_2(oracles.ld_pairs(dosages, chrom, pos, 15_000, 0.8, sorted(set(first))))
    result = snpcore.prune(cohort_of(dosages, chrom, pos), window_kb=15, min_r2=0.8)
    assert result.links.tag.tolist() == [tags.get(copy, copy) for copy in first]
    assert snpcore.ld_edges(result.cohort, 15, 0.8).is_empty()
    for variant, tag, value in result.tags.iter_rows():
        expected = oracles.r2(*dosages[:, number([variant, tag])].T)
        assert np.isnan(expected) or value == pytest.approx(expected)


def test_the_order_of_a_file_changes_nothing():
    dosages, chrom, pos = case(1)
    pos[10:14], pos[20] = pos[10], 0
    cohort = cohort_of(dosages, chrom, pos)
    shuffled = cohort.take(np.random.default_rng(0).permutation(90))
    assert snpcore.ld_edges(shuffled).equals(snpcore.ld_edges(cohort))
    assert (
        snpcore.prune(shuffled).tags.sort("variant_id").equals(snpcore.prune(cohort).tags.sort("variant_id"))
    )


def test_a_placed_copy_represents_an_unplaced_one():
    dosages = np.repeat(np.array([[0], [1], [2], [1]]), 3, axis=1)
    tags = snpcore.dedup(cohort_of(dosages, ["1", "2", "1"], np.array([-9, 50, 900]))).tags
    assert tags["tag_id"].to_list() == ["v2", "v2"]


def test_singletons_are_never_compared_pair_by_pair(monkeypatch):
    n, p = 2000, 200_000
    carrier = np.random.default_rng(0).integers(n, size=p)
    rows = np.full((p, n // 4), 255, np.uint8)
    rows[np.arange(p), carrier // 4] ^= (1 << carrier % 4 * 2).astype(np.uint8)
    compared, identical = [], _core.identical
    monkeypatch.setattr(_core, "identical", lambda a, b: compared.append(a.n_variants) or identical(a, b))
    first = snpcore.linkage.duplicates.first_copies(snpcore.Genotypes.from_packed(rows, n))
    assert np.array_equal(first, np.unique(carrier, return_index=True)[1][carrier])
    assert sum(compared) == p - n


def test_a_placeholder_map_gets_a_window_of_variants():
    dosages = np.random.default_rng(0).binomial(2, 0.4, (300, 2 * edges.PLACEHOLDER_WINDOW))
    dosages[1:, [5, -1]] = dosages[1:, [0, 1]]
    dosages[0, [0, 1, 5, -1]] = 0, 0, 1, 1
    pos = np.arange(1, dosages.shape[1] + 1)
    assert snpcore.prune(cohort_of(dosages, pos=pos)).tags["variant_id"].to_list() == ["v5"]
    assert snpcore.prune(cohort_of(dosages, pos=10 * pos)).tags.height == 2


def test_too_many_pairs_are_refused(simulation):
    with compute.limits(memory="1M"), pytest.raises(snpcore.InputError, match="too many pairs"):
        snpcore.ld_edges(simulation.cohort, min_r2=0)


def test_ld_pairs_equal_plinks(array, peer, tmp_path):
    limits = ["--ld-window", 999999, "--ld-window-kb", 400, "--ld-window-r2", 0.9]
    peer("plink1.9", "--bfile", array, "--r2", *limits, "--out", tmp_path / "peer")
    rows = [line.split() for line in (tmp_path / "peer.ld").read_text().splitlines()[1:]]
    expected = {frozenset((row[2], row[5])): float(row[6]) for row in rows}
    found = {
        frozenset((a, b)): r2 for a, b, r2 in snpcore.ld_edges(array).select("id_a", "id_b", "r2").iter_rows()
    }
    assert len(found) == 183_752 and found.keys() == expected.keys()
    assert max(abs(found[pair] - expected[pair]) for pair in found) < 1e-6


def test_pruning_a_real_cohort_leaves_no_edge(array, cli, tmp_path):
    assert cli("prune", array, "--out", tmp_path / "p")[0] == 0
    kept, dropped = ((tmp_path / f"p.prune.{end}").read_text().split() for end in ("in", "out"))
    tags = pl.read_csv(tmp_path / "p.tags.tsv", separator="\t")
    assert len(kept) + len(dropped) == 256_751
    assert (
        tags["variant_id"].to_list() == dropped
        and set(tags["tag_id"]) <= set(kept)
        and tags["r2"].min() >= 0.9
    )
    assert snpcore.ld_edges(snpcore.read(array, extract=kept)).is_empty()
