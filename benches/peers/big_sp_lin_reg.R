# Usage: Rscript big_sp_lin_reg.R PREFIX TABLE OUT
# Fits big_spLinReg, at its defaults, to the column y of TABLE. OUT gets one weight a variant.
suppressMessages(library(bigsnpr))
arguments <- commandArgs(trailingOnly = TRUE)
cohort <- snp_attach(snp_readBed(paste0(arguments[1], ".bed"), backingfile = tempfile()))
set.seed(1)
fit <- big_spLinReg(cohort$genotypes, read.delim(arguments[2])$y)
weights <- numeric(ncol(cohort$genotypes))
weights[attr(fit, "ind.col")] <- summary(fit, best.only = TRUE)$beta[[1]]
writeLines(as.character(weights), arguments[3])
