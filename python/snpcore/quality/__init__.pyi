from .job import QualityControl as QualityControl, kinship as kinship, qc as qc
