"""snpcore: multi-locus GWAS on a Rust core.

The names of ``__init__.pyi`` load on first use, so that ``import snpcore`` pulls in no heavy library.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
