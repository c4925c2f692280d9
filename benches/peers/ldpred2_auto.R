# Usage, in this folder: Rscript ldpred2_auto.R PREFIX TABLE OUT
# LDpred2-auto on a linear scan, with the cohort's own LD within each stretch. OUT gets one weight a variant:
# the mean of those of four chains that did not diverge.
source("stretches.R")
squares <- unlist(lapply(grams, diag))
beta <- xty / squares
scan <- data.frame(beta, beta_se = sqrt((sum(y^2) - beta * xty) / (n - 2) / squares), n_eff = n)
blocks <- lapply(grams, cov2cor)
ld_scores <- unlist(lapply(blocks, function(r) colSums(r^2)))
h2 <- snp_ldsc(ld_scores, length(beta), (beta / scan$beta_se)^2, n, blocks = NULL)[["h2"]]
ld <- as_SFBM(as(Matrix::bdiag(blocks), "generalMatrix"), compact = TRUE)
set.seed(1)
chains <- snp_ldpred2_auto(ld, scan, max(h2, 0.01), seq_log(1e-4, 0.2, 4), allow_jump_sign = FALSE)
reach <- sapply(chains, function(chain) diff(range(chain$corr_est)))
sound <- which(reach > 0.95 * quantile(reach, 0.95, na.rm = TRUE))
writeLines(as.character(rowMeans(sapply(chains[sound], function(chain) chain$beta_est))), arguments[3])
