from .conversion import convert as convert
from .covariates import read_covariates as read_covariates
from .formats.joining import on_same_people as on_same_people
from .formats.loading import read_region as read_region
from .formats.plink import write_plink as write_plink, write_plink_files as write_plink_files
from .formats.sources import plink_paths as plink_paths
from .people import People as People, read_people as read_people
from .phenotypes import read_status as read_status
from .reading import read as read
