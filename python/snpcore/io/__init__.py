"""Genotypes in every format, with the tables that describe their samples.

Names load on first use: converting a VCF takes less time than importing NumPy and polars.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
