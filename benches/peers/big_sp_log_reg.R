# Usage: Rscript big_sp_log_reg.R PREFIX OUT
# Fits big_spLogReg to PREFIX.bed. OUT gets the seconds of the fit alone, then one weight a variant.
suppressMessages(library(bigsnpr))
arguments <- commandArgs(trailingOnly = TRUE)
options(bigstatsr.check.parallel.blas = FALSE)
cohort <- snp_attach(snp_readBed(paste0(arguments[1], ".bed"), backingfile = tempfile()))
set.seed(1)
seconds <- system.time(fit <- big_spLogReg(cohort$genotypes, cohort$fam$affection - 1, ncores = 2))[["elapsed"]]
weights <- numeric(ncol(cohort$genotypes))
weights[attr(fit, "ind.col")] <- summary(fit, best.only = TRUE)$beta[[1]]
writeLines(as.character(c(seconds, weights)), arguments[2])
