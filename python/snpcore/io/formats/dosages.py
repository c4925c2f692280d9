"""Hard calls from arrays of dosages, by the rule that the VCF reader applies."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from snpcore._core import formats
from snpcore.io.formats.vcf import report_dosages


@dataclass
class HardCaller:
    """Calls blocks of dosages, and counts those that it loses."""

    threshold: float
    present: int = 0
    exact: int = 0
    called: int = 0

    def __call__(self, block: NDArray[Any]) -> NDArray[np.int8]:
        """0, 1 and 2, with -1 for a dosage that is NaN, negative or too uncertain."""
        dosages = np.ascontiguousarray(block, np.float32)
        calls = formats.hard_calls(dosages.ravel(), self.threshold).reshape(dosages.shape)
        called = calls >= 0
        self.present += int(np.count_nonzero(dosages > -0.5))
        self.called += int(np.count_nonzero(called))
        self.exact += int(np.count_nonzero((dosages == calls) & called))
        return calls

    def report(self, name: object) -> None:
        """Logs the rule and the share lost, unless every dosage was a whole number."""
        if self.exact < self.present:
            report_dosages(name, self.threshold, self.present - self.called, self.present)
