"""The genes beneath a regional plot."""

import pytest
from snpcore.base.errors import InputError
from snpcore.biology import Interpretation, References, gene_track, interpret
from snpcore.options.biology import Biology

from tests.biology.oracles import variants_at, write
from tests.biology.test_annotate import PLAIN, STRUCTURED, gtf

VARIANTS = variants_at(10_100, 31_600)
ALPHA = ("ALPHA", None, 10_001, 12_000, "+", [[10_001, 10_500], [11_501, 12_000]])


@pytest.mark.parametrize("name", STRUCTURED)
def test_a_region_has_the_genes_that_overlap_it_with_their_exons(tmp_path, name):
    track = gene_track(Biology(genes=write(tmp_path / name, STRUCTURED[name])), VARIANTS)
    assert track.within("1", 12_000, 30_000).rows() == [ALPHA]
    assert track.within("chr1", -5, 30_001)["gene"].to_list() == ["ALPHA", "BETA"]
    assert track.within("2", 1, 99_000).is_empty()
    assert track.place_of("beta")[1:] == (30_001, 32_000)
    with pytest.raises(InputError, match="no gene named 'GAMMA'"):
        track.place_of("GAMMA")


def test_a_file_without_exons(tmp_path):
    track = gene_track(Biology(genes=write(tmp_path / "glist", PLAIN["glist-test"])), VARIANTS)
    assert track.within("1", 1, 20_000).rows() == [("ALPHA", None, 10_001, 12_000, None, None)]


@pytest.mark.parametrize(
    ("strand", "expected"),
    [
        ("+", ("ALPHA", None, 9_101, 11_100, "+", [[9_101, 9_600], [10_601, 11_100]])),
        ("-", ("ALPHA", None, 47_101, 49_100, "-", [[47_101, 47_600], [48_601, 49_100]])),
    ],
)
def test_a_chain_brings_the_genes_back_to_the_variants_build(tmp_path, strand, expected):
    chain = write(
        tmp_path / "c.chain", f"chain 9 chr5 70000 + 100 50100 chr1 60000 {strand} 1000 51000 1\n50000\n"
    )
    options = Biology(genes=write(tmp_path / "g.gtf", gtf()), chain=chain)
    track = gene_track(options, variants_at(200, chrom="5"))
    assert track.within("5", 1, 70_000).filter(gene="ALPHA").rows() == [expected]


def test_a_saved_study_keeps_the_genes_around_its_loci(tmp_path):
    references = References(Biology(genes=write(tmp_path / "g.gtf", gtf())))
    found = interpret(VARIANTS.head(1), VARIANTS, references)
    found.write(tmp_path)
    assert Interpretation.load(tmp_path, found.loci).genes.within("1", 1, 20_000).rows() == [ALPHA]
