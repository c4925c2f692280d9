from . import plots as plots
from ._core import __version__ as __version__
from .biology import (
    annotate as annotate,
    enrich as enrich,
    liftover as liftover,
    pathway_network as pathway_network,
    resources as resources,
)
from .cohort import Cohort as Cohort
from .demonstration import demo as demo
from .errors import InputError as InputError
from .fusion import (
    ClinicalEncoder as ClinicalEncoder,
    FusionClassifier as FusionClassifier,
    GroupLassoMKL as GroupLassoMKL,
    VisualWords as VisualWords,
    fuse as fuse,
)
from .genotypes import Genotypes as Genotypes
from .inputs import convert as convert, read as read
from .linkage import dedup as dedup, ld_edges as ld_edges, prune as prune
from .mendelian import smr as smr
from .model import Model as Model
from .network import prioritize as prioritize, random_search as random_search, read_network as read_network
from .pipeline import run as run
from .prediction import predict as predict
from .quality import kinship as kinship, qc as qc
from .selection.estimators import PaperSVM as PaperSVM, StableSVM as StableSVM
from .selection.logistic import scan as scan
from .simulation import simulate as simulate
from .study import Study as Study
