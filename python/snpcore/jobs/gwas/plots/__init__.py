"""Plots of a study, as `snpcore.run` and `Study.load` return it."""
