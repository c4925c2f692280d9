from .annotation import Annotation as Annotation, annotate as annotate
from .chains import liftover as liftover
from .downloads import resources as resources
from .enrichment import Enrichment as Enrichment, enrich as enrich
from .gene_ids import GeneIds as GeneIds, read_gene_list as read_gene_list
from .gene_sets import read_gene_sets as read_gene_sets
from .genes import read_genes as read_genes
from .interpretation import Interpretation as Interpretation, References as References, interpret as interpret
from .pathways import PathwayNetwork as PathwayNetwork, pathway_network as pathway_network
from .references import read_references as read_references
from .network import Network as Network, read_network as read_network
