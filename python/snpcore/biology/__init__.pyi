from .annotation import Annotation as Annotation, annotate as annotate
from .chains import liftover as liftover
from .downloads import resources as resources
from .enrichment import Enrichment as Enrichment, enrich as enrich
from .findings import PathwayNetwork as PathwayNetwork
from .gene_ids import GeneIds as GeneIds, read_gene_list as read_gene_list
from .gene_sets import read_gene_sets as read_gene_sets
from .gene_track import GeneTrack as GeneTrack, gene_track as gene_track
from .genes import read_genes as read_genes
from .interpretation import (
    Interpretation as Interpretation,
    References as References,
    interpret as interpret,
    read_references as read_references,
)
from .network import Network as Network, read_network as read_network
from .pathways import pathway_network as pathway_network
