from .conversion import convert as convert
from .covariates import read_covariates as read_covariates
from .people import People as People, read_people as read_people
from .plink import write_plink as write_plink, write_plink_files as write_plink_files
from .reading import read as read
from .sources import plink_paths as plink_paths
from .status import read_status as read_status
