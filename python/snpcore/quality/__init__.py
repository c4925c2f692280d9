"""Quality control after Marees 2018: of people, of variants, and of variants against a trait."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
