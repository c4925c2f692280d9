# Usage, in this folder: Rscript susie.R PREFIX TABLE OUT
# Fits susieR with L = 10 to each stretch of the odd chromosomes. OUT gets a line for each member of a 95% set:
# the set's number and the variant's, from 0.
source("stretches.R")
sets <- list()
for (at in seq_along(stretches)) {
  variants <- stretches[[at]]
  if (cohort$map$chromosome[variants[1]] %% 2 == 0) next
  fit <- susieR::susie_suff_stat(grams[[at]], xty[variants], sum(y^2), n, L = 10)
  sets <- c(sets, lapply(fit$sets$cs, function(set) variants[set]))
}
writeLines(paste(rep(seq_along(sets) - 1L, lengths(sets)), unlist(sets) - 1L), arguments[3])
