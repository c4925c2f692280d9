"""The files that results are written to. This module loads nothing, so that any run can ask for them."""

ANNOTATION = ("annotation.html", "annotation.tsv", "locus_genes.tsv", "known_traits.tsv", "loci.vcf")
NETWORK = ("pathway_nodes.tsv", "pathway_edges.tsv", "pathway_modules.tsv")
ENRICHMENT = ("enrichment.html", "enrichment.tsv", "disease_overlap.tsv", *NETWORK)
STORED = "biology.json"
FILE_NAMES = (*ANNOTATION, *ENRICHMENT, STORED)
