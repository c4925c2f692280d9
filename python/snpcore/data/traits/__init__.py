"""Traits. Each kind is a file here, and no other code asks which kind it has."""

from snpcore.data.traits.binary import Binary
from snpcore.data.traits.quantitative import Quantitative
from snpcore.data.traits.trait import Summary, Trait

KINDS: dict[str, type[Trait]] = {kind.kind: kind for kind in (Binary, Quantitative)}

__all__ = ["KINDS", "Binary", "Quantitative", "Summary", "Trait"]
