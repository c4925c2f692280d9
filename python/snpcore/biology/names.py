"""The files that results are written to."""

from snpcore.results import Format, Kind

NETWORK = ("pathway_nodes.tsv", "pathway_edges.tsv", "pathway_modules.tsv")
ANNOTATION, ENRICHMENT = (
    Kind(
        command=command,
        format=Format(f"snpcore-{stem}"),
        record=f"{stem}.json",
        page=f"{stem}.html",
        files=(f"{stem}.tsv", *others),
        null="",
        headless=True,
    )
    for command, stem, others in (
        ("annotate", "annotation", ("locus_genes.tsv", "known_traits.tsv", "loci.vcf")),
        ("enrich", "enrichment", ("disease_overlap.tsv", *NETWORK)),
    )
)
STORED = "biology.json"
FILE_NAMES = (*ANNOTATION.names, *ENRICHMENT.names, STORED)
