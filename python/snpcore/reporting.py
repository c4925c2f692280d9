"""The page writer and the charts under all of snpcore's reports, for pages of your own."""

from snpcore.charts import *  # noqa: F403
from snpcore.charts import __all__ as __all__
