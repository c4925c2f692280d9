# What susie.R and ldpred2_auto.R share. Their arguments are PREFIX TABLE OUT, and no call may be missing.
# The centred X'X of each 2 Mb stretch is kept in PREFIX.stretches.rds, as it serves every trait.
suppressMessages(library(bigsnpr))
arguments <- commandArgs(trailingOnly = TRUE)
cohort <- bed(paste0(arguments[1], ".bed"))
y <- read.delim(arguments[2])$y
y <- y - mean(y)
n <- length(y)
place <- paste(cohort$map$chromosome, (cohort$map$physical.pos - 1) %/% 2e6)
stretches <- unname(split(seq_along(place), factor(place, unique(place))))
kept <- paste0(arguments[1], ".stretches.rds")
if (!file.exists(kept)) {
  gram <- function(variants) {
    x <- cohort[, variants, drop = FALSE]
    crossprod(x) - tcrossprod(colSums(x)) / n
  }
  saveRDS(lapply(stretches, gram), paste0(kept, ".new"), compress = FALSE)
  invisible(file.rename(paste0(kept, ".new"), kept))
}
grams <- readRDS(kept)
xty <- bed_cprodVec(cohort, y)
