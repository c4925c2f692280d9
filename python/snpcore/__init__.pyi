from . import plots as plots
from ._core import __version__ as __version__
from .association.scanning import scan as scan
from .base.errors import InputError as InputError
from .biology import (
    annotate as annotate,
    enrich as enrich,
    liftover as liftover,
    pathway_network as pathway_network,
    resources as resources,
)
from .biology.network import read_network as read_network
from .data.cohort import Cohort as Cohort
from .data.genotypes import Genotypes as Genotypes
from .io import convert as convert, read as read
from .jobs.export.job import export as export
from .jobs.fusion import (
    ClinicalEncoder as ClinicalEncoder,
    FusionClassifier as FusionClassifier,
    GroupLassoMKL as GroupLassoMKL,
    VisualWords as VisualWords,
    fuse as fuse,
)
from .jobs.gwas.job import run as run
from .jobs.gwas.locus import locus as locus
from .jobs.gwas.studies import Studies as Studies
from .jobs.gwas.study import Study as Study
from .jobs.predict.job import predict as predict
from .jobs.prioritize import prioritize as prioritize, random_search as random_search
from .jobs.smr import smr as smr
from .linkage import dedup as dedup, ld_edges as ld_edges, prune as prune
from .prediction.estimators import PaperSVM as PaperSVM, StableSVM as StableSVM, StableSVR as StableSVR
from .prediction.model import Model as Model
from .quality import kinship as kinship, qc as qc
from .simulation.cohorts import simulate as simulate
from .simulation.demonstration import demo as demo
