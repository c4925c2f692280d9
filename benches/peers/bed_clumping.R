# Usage: Rscript bed_clumping.R PREFIX OUT
# OUT gets the seconds that bed_clumping takes on PREFIX.bed, at its defaults.
suppressMessages(library(bigsnpr))
arguments <- commandArgs(trailingOnly = TRUE)
options(bigstatsr.check.parallel.blas = FALSE)
seconds <- system.time(bed_clumping(bed(paste0(arguments[1], ".bed")), ncores = 2))[["elapsed"]]
writeLines(as.character(seconds), arguments[2])
